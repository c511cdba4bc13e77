"""The motion detector on whole clips."""

import pytest

from tests.conftest import ROOT
from tracker import InputError, track_video
from tracker.evaluation import evaluate


@pytest.fixture(scope="module")
def benchmark_script():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT / "benchmarks")
        import motion
    return motion


def test_the_street_scene_counts_the_same_in_grey(benchmark_script):
    (colour, ids), (grey, grey_ids) = map(benchmark_script.street_counts, (False, True))
    assert (grey, ids) == (colour, 11)
    assert colour.total() > 15
    assert grey_ids <= 15


@pytest.mark.parametrize(
    ("clip", "fewest", "most"),
    [
        ("one-by-one.mp4", 6, 8),
        ("webcam-book.mkv", 1, 5),
        ("webcam-walk.mkv", 1, 5),
        ("car-detection.mp4", 4, 4),
        ("highway.avi", 5, 5),
    ],
)
def test_ids_on_real_clips(shared, clip, fewest, most):
    assert fewest <= track_video(shared / "videos" / clip).tracks <= most


def test_accuracy_on_real_clips(shared, tmp_path, benchmark_script):
    track_video(shared / "videos/vtest.avi", tracks=tmp_path / "t.txt")
    assert evaluate(shared / "data/mot15/PETS09-S2L1/gt/gt.txt", tmp_path / "t.txt").hota > 55
    assert benchmark_script.cdnet_f1(shared / "data/cdnet/highway") > 82
    assert benchmark_script.cdnet_f1(shared / "data/cdnet/fall") > 40


def test_people_in_a_busy_street_are_not_one_growing_group(shared, tmp_path):
    clip = shared / "data/pixels/MOT17-09"
    track_video(clip / "video.mp4", tracks=tmp_path / "t.txt")
    assert evaluate(clip / "gt/gt.txt", tmp_path / "t.txt").hota > 14


def test_real_cameras_are_told_fixed_or_moving(shared, caplog):
    for name in ("MOT17-11.mp4", "dashcam-solidWhiteRight.mp4"):
        with pytest.raises(InputError, match="camera is moving"):
            track_video(shared / "videos" / name)
    assert track_video(shared / "data/pixels/MOT20-01/video.mp4").tracks > 10
    assert "camera moves" not in caplog.text
