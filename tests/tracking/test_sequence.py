"""`track_sequence`, online and offline."""

import numpy as np
import pytest

from tests.tracking.scenes import CAR, TRUCK, as_rows, box, busy_street, jittered
from tracker import InputError, Tracker, refine_sequence, track_sequence
from tracker.tracking import chains, playback
from tracker.tracking.sequence import track_table
from tracker.tracking.settings import PRESETS


def frame_by_frame(tracker, scene, times=None, motions=None):
    rows = []
    for frame, detections in enumerate(scene):
        extras = [None if each is None else each[frame] for each in (times, motions)]
        rows += [[frame, *row] for row in tracker.update(detections, *extras)]
    return rows


@pytest.mark.parametrize("preset", PRESETS)
def test_online_equals_update_on_every_frame(preset):
    scene = busy_street(60, 300) + [[]] * 5 + busy_street(20) + [[]] * 500 + busy_street(60, seed=1)
    rows = as_rows(scene)
    later_first = rows[np.argsort(-rows[:, 0], kind="stable")]
    assert track_sequence(later_first, 25, preset=preset).tolist() == frame_by_frame(
        Tracker(preset, 25), scene
    )


def test_timestamps_and_camera_motions_are_looked_up_by_frame():
    scene, random = busy_street(40, 200), np.random.default_rng(0)
    times, motions = np.cumsum(random.uniform(0, 0.1, 40)), np.eye(2, 3) + random.normal(0, 0.002, (40, 2, 3))
    result = track_sequence(as_rows(scene), timestamps=times, camera_motions=motions)
    assert result.tolist() == frame_by_frame(Tracker(), scene, times, motions)


@pytest.mark.parametrize("offline", [False, True])
def test_far_apart_frames_cost_nothing(offline):
    rows = [[first + frame, *box(0)] for first in (0, 2_000_000_000) for frame in range(20)]
    assert track_sequence(rows, offline=offline)[:, 5].tolist() == [1] * 20 + [2] * 20


@pytest.mark.parametrize("offline", [False, True])
@pytest.mark.filterwarnings("ignore:no box")
@pytest.mark.parametrize("rows", [[], np.empty((0, 7)), [[3, *box(0, score=0.001)]]])
def test_nothing_to_track_gives_nine_columns(rows, offline):
    assert track_sequence(rows, offline=offline).shape == (0, 9)


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        ([[0, 1, 2, 3]], {}, "5 to 7 columns"),
        ([[0.5, *box(0)]], {}, "row 0 has frame 0.5"),
        ([[np.nan, *box(0)]], {}, "whole numbers"),
        ([[0, *box(0)], [7, *box(0, score=90)]], {}, "frame 7.*score 90"),
        ([[5, *box(0)]], {"timestamps": [0, 1]}, "each frame from 0 to 5"),
        ([[0, *box(0)], [1, *box(0)]], {"timestamps": [2, 1]}, "backwards"),
    ],
)
def test_bad_input_names_the_cause(rows, options, cause):
    with pytest.raises(InputError, match=cause):
        track_sequence(rows, **options)


def with_bystander(scene):
    return as_rows([[*rows, box(0, 900)] for rows in scene])


def only_track(rows):
    """The rows of the one track that is not the bystander."""
    rows = rows[rows[:, 2] < 800]
    assert len(set(rows[:, 5])) == 1
    return rows


def test_offline_restores_first_boxes_fills_a_gap_and_drops_a_blip():
    scene = [[box(3 * frame, score=0.55 if frame < 14 else 0.9)] for frame in range(90)]
    scene[:10], scene[40:50] = [[]] * 10, [[]] * 10
    scene[70] = [box(900, score=0.95), *scene[70]]
    assert track_sequence(with_bystander(scene))[:, 5].max() == 3
    walker = only_track(track_sequence(with_bystander(scene), offline=True))
    assert walker[:, 0].tolist() == [*range(10, 90)]
    assert walker[:, 1] == pytest.approx(3 * walker[:, 0], abs=1)
    assert walker[:, 8].tolist() == [0] * 30 + [-1] * 10 + [0] * 20 + [1] + [0] * 19


def test_offline_joins_fragments_and_reports_where():
    scene = [[] if 60 <= frame < 126 else [box(2 * frame)] for frame in range(200)]
    assert track_sequence(with_bystander(scene))[:, 5].max() == 3
    refined = refine_sequence(with_bystander(scene))
    assert refined.joins.tolist() == [[only_track(refined.rows)[0, 5], 59, 126]]


def test_offline_gives_a_track_one_class():
    scene = [[box(3 * frame, label=TRUCK if frame < 30 else CAR)] for frame in range(100)]
    assert set(track_sequence(as_rows(scene), offline=True)[:, 7]) == {CAR}


def test_offline_smooths_unless_told_not_to():
    random = np.random.default_rng(0)
    rows = as_rows([[jittered(box(3 * frame), 0.05, random)] for frame in range(200)])
    truth = np.array([box(3 * frame)[:4] for frame in range(200)])
    assert (
        abs(track_sequence(rows, offline=True)[:, 1:5] - truth).mean()
        < 0.7 * abs(rows[:, 1:5] - truth).mean()
    )
    assert track_sequence(rows, offline=True, smoothing=0)[:, 1:5].tolist() == rows[:, 1:5].tolist()


@pytest.mark.parametrize("preset", PRESETS)
def test_offline_result_is_well_formed(preset):
    scene = busy_street(150, 60)
    scene[9][0, :4] = np.nan
    with pytest.warns(UserWarning, match="invalid"):
        rows = track_sequence(as_rows(scene), offline=True, preset=preset, smoothing=0)
    assert len(np.unique(rows[:, [0, 5]], axis=0)) == len(rows) > 3000
    assert list(dict.fromkeys(rows[:, 5])) == [*range(1, int(rows[:, 5].max()) + 1)]
    for frame, *corners, _, score, _, index in rows[rows[:, 8] >= 0]:
        assert [*corners, score] == scene[int(frame)][int(index), :5].tolist()


def test_offline_follows_the_camera_through_a_gap():
    pans = 40.0 * (np.arange(60) % 3 - 1)
    motions = np.tile(np.eye(2, 3), (60, 1, 1))
    motions[:, 0, 2] = pans
    scene = [[box(x, 900)] + [box(x)] * (not 20 <= frame < 30) for frame, x in enumerate(np.cumsum(pans))]
    rows = only_track(track_sequence(as_rows(scene), offline=True, camera_motions=motions))
    assert rows[:, 1] == pytest.approx(np.cumsum(pans), abs=1)


def test_offline_fills_frames_without_any_box_under_a_pan():
    motions = np.tile([[1.0, 0, 10], [0, 1, 0]], (60, 1, 1))
    scene = [[box(10 * frame)] * (not 20 <= frame < 35) for frame in range(60)]
    rows = track_sequence(as_rows(scene), offline=True, camera_motions=motions)
    assert rows[:, 1] == pytest.approx(10 * np.arange(60), abs=1)


def test_offline_keeps_a_brief_sure_track_and_a_long_faint_one():
    fast = [[box(60 * frame, width=200, score=0.95)] * (20 <= frame < 26) for frame in range(60)]
    faint = [[box(frame, score=0.55)] for frame in range(60)]
    assert [
        len(only_track(track_sequence(with_bystander(each), offline=True))) for each in (fast, faint)
    ] == [6, 60]


def test_offline_keeps_a_track_that_was_sure_and_then_long_faint():
    scene = [[box(frame, score=0.9 if frame < 70 else 0.45)] for frame in range(900)]
    assert len(only_track(track_sequence(with_bystander(scene), offline=True))) == 900


@pytest.mark.parametrize("box_format", ["xyxy", "xy"])
def test_working_in_batches_changes_nothing(box_format, monkeypatch):
    def played():
        table = track_table(rows, offline=True, box_format=box_format)
        frames = playback.tracks_by_frame(table, np.arange(200) / 30)
        return [
            (each.rows, each.first_boxes, each.velocities, each.stationary, each.ended) for each in frames
        ]

    rows = as_rows(busy_street(200))[:, : 3 if box_format == "xy" else None]
    whole = played()
    monkeypatch.setattr(chains, "BATCH_ROWS", 50)
    monkeypatch.setattr(playback, "BLOCK_ROWS", 7)
    np.testing.assert_equal(played(), whole)
