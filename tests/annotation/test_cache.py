"""What is kept between runs gives the tracks that a first run gives."""

import random

import numpy as np
import pytest

from tests.annotation.clips import FIND_BLOCK, write_clip
from tracker.annotation import annotate
from tracker.annotation.cache import Scan
from tracker.annotation.storage import load_arrays, packed, save_arrays, unpacked
from tracker.columns import EMBEDDINGS, KEYPOINTS, MASKS, SIGNATURES
from tracker.data import DetectionTable
from tracker.masks import Mask
from tracker.pipeline import OBSERVED, Pipeline
from tracker.run.job import track_video

EMBEDDER = (
    "import numpy as np\ndef embed(crops): return np.array([crop.mean(axis=(0, 1)) + {} for crop in crops])"
)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    rows = [
        f"{frame},{x},30,{x + 60},90,0.9,{name}\n"
        for frame in range(1, 31)
        for x, name in ((10, "a"), (40, "b"))
    ]
    (folder / "boxes.csv").write_text("frame,x1,y1,x2,y2,score,class\n" + "".join(rows))
    return write_clip(folder / "clip.mp4")


def passes(clip, output, **options):
    stages = set()
    (outcome,) = annotate(
        clip, output, "mot", review=False, progress=lambda stage, *_: stages.add(stage), **options
    )
    assert outcome.error is None
    return {stage.split(": ")[1] for stage in stages}


def test_extras_come_back_without_pickles(tmp_path):
    masks = np.array([Mask.from_array(np.eye(9), (3, 4)), 0, Mask.from_array(np.ones((2, 11)))], object)
    extras = {MASKS: masks, KEYPOINTS: np.ones((3, 5, 3), np.float32), "names": np.array(["a", "b", "c"])}
    save_arrays(tmp_path / "kept.npz", packed("some", extras | {"objects": np.array([{}, {}, {}])}))
    read = unpacked("some", load_arrays(tmp_path / "kept.npz"))
    assert read.pop(MASKS).tolist() == [masks[0], Mask(), masks[2]]
    np.testing.assert_equal(read, {name: extras[name] for name in (KEYPOINTS, "names")})


def test_a_damaged_cache_is_read_as_it_was_or_not_at_all(tmp_path, rounds=200):
    found = DetectionTable(np.ones((700, 7)), {KEYPOINTS: np.ones((700, 1, 3))})
    sound = Scan(np.zeros(2, OBSERVED), found, {0: "car"}, True, {SIGNATURES: np.ones((700, 1))})
    sound.save(path := tmp_path / "kept.npz")
    whole, chance, one = path.read_bytes(), random.Random(0), np.float64(1).tobytes()
    headers = [place for place in range(len(whole)) if one not in whole[place : place + 15]]
    for place in chance.choices(headers, k=rounds):
        path.write_bytes(whole[:place] + chance.randbytes(1) + whole[place + 1 :])
        if (scan := Scan.load(path)).complete:
            np.testing.assert_equal(vars(scan.detections), vars(found))
            np.testing.assert_equal(scan._replace(detections=None), sound._replace(detections=None))
        else:
            assert not len(scan.frames)


@pytest.mark.parametrize("embeds", [False, True])
def test_the_tracker_is_given_what_run_gives_it_whatever_was_kept(clip, tmp_path, monkeypatch, embeds):
    given, refine = [], Pipeline.refine_columns

    def noting(pipeline, observed, found):
        given.append([found.rows, dict(found.extras), observed[["time", "is_cut"]].tolist()])
        return refine(pipeline, observed, found)

    monkeypatch.setattr(Pipeline, "refine_columns", noting)
    monkeypatch.setattr("tracker.pipeline.CutDetector", lambda: lambda frame: frame.index == 12)
    (tmp_path / "mine.py").write_text(EMBEDDER.format(0))
    options = {
        "detections": clip.with_name("boxes.csv"),
        "embedder": f"{tmp_path}/mine.py:embed" if embeds else None,
    }
    for choice in {}, {"classes": "a"}, {"classes": "a", "fps": 5}:
        given.clear()
        track_video(clip, offline=True, **options, **choice)
        assert [passes(clip, tmp_path / "out", **options, **choice) for _ in range(2)] == [{"reading"}, set()]
        assert (EMBEDDINGS if embeds else SIGNATURES) in given[0][1] and given[0][2][12][1]
        np.testing.assert_equal(given[1:], given[:1] * 2)
    given.clear()
    assert passes(clip, tmp_path / "out", detections=options["detections"], appearance=False) == set()
    assert given[0][1] == {}


def test_another_embedder_reads_the_video_again_but_detects_nothing(clip, tmp_path):
    options = {"detector": FIND_BLOCK, "embedder": f"{tmp_path}/mine.py:embed"}
    assert passes(clip, tmp_path, detector=FIND_BLOCK, appearance=False) == {"detecting"}
    for offset in range(2):
        (tmp_path / "mine.py").write_text(EMBEDDER.format(offset))
        assert [passes(clip, tmp_path, **options) for _ in range(2)] == [{"reading"}, set()]
    (kept,) = (tmp_path / ".detections").iterdir()
    assert list(Scan.load(kept).looks) == [EMBEDDINGS]
    options["embedder"] = lambda crops: np.ones((len(crops), 3))
    assert [passes(clip, tmp_path, **options) for _ in range(2)] == [{"reading"}] * 2
