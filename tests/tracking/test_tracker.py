"""The contract of `Tracker`: its input, its result and its errors."""

import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest

from tests.tracking.scenes import box, busy_street, tables
from tracker import InputError, Tracker, Tracks
from tracker.limits import MAX_BOXES_PER_FRAME
from tracker.tracking.settings import PRESETS

SCENE = busy_street()


def test_result_has_the_documented_columns_and_outlives_later_calls():
    tracker = Tracker()
    tracks = tracker.update([[10, 20, 50, 120, 0.9, 3]])
    tables(tracker, SCENE)
    assert np.asarray(tracks).dtype == np.float64
    assert np.asarray(tracks).tolist() == [[10, 20, 50, 120, 1, 0.9, 3, 0]]
    assert tracks.boxes.tolist() == tracks.first_boxes.tolist() == [[10, 20, 50, 120]]
    assert (*tracks.ids, *tracks.scores, *tracks.classes, *tracks.detection_index) == (1, 0.9, 3, 0)
    rebuilt = Tracks.from_rows(tracks, ended=range(9))
    assert (np.asarray(rebuilt).tolist(), rebuilt.ended.tolist()) == (
        np.asarray(tracks).tolist(),
        [*range(9)],
    )


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("matcher", ["hungarian", "greedy"])
def test_ids_have_no_gaps_and_each_ends_once(preset, matcher):
    tracker, seen, ended = Tracker(preset, matcher=matcher), set(), []
    for rows in SCENE:
        tracks = tracker.update(rows)
        assert len(set(tracks.ids)) == len(set(tracks.detection_index)) == len(tracks)
        assert not set(tracks.ids) & set(ended)
        seen |= set(tracks.ids.tolist())
        ended += tracks.ended.tolist()
    ended += tracker.finish().ended.tolist()
    assert sorted(ended) == sorted(seen) == list(range(1, tracker.last_id + 1))
    assert tracker.last_id >= 20


def test_trackers_do_not_affect_each_other():
    other_scene = busy_street(seed=1)
    alone = tables(Tracker(), SCENE)
    first, second, in_turn = Tracker(), Tracker(), []
    for frame, (rows, other_rows) in enumerate(zip(SCENE, other_scene, strict=True)):
        in_turn += tables(first, [rows])
        second.update(other_rows)
        if frame == 50:
            second.reset()
    assert in_turn == alone
    second.reset()
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(tables, [Tracker(), second], [SCENE, SCENE])) == [alone, alone]


def test_one_tracker_shared_by_threads_stays_sound():
    tracker = Tracker()
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda seed: tables(tracker, busy_street(40, 80 * seed, seed)), range(1, 5)))
    assert {row[4] for result in results for table in result for row in table} == set(
        range(1, tracker.last_id + 1)
    )


def test_detection_index_points_at_the_callers_rows():
    tracker, random = Tracker(), np.random.default_rng(0)
    rows = np.array([box(0), box(300), box(600, score=0.001), box(900, width=-5)])
    with pytest.warns(UserWarning, match="invalid"):
        for _ in range(10):
            shuffled = random.permutation(rows)
            tracks = tracker.update(shuffled)
            assert len(tracks) == 2
            assert tracks.boxes == pytest.approx(shuffled[tracks.detection_index, :4])


def test_invalid_boxes_are_counted_and_warned_of_once():
    tracker = Tracker()
    bad = [box(500, width=0), box(700, width=-30), box(np.nan), box(np.inf), box(900, score=np.nan)]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for _ in range(5):
            assert tracker.update([box(0), *bad, box(200)]).ids.tolist() == [1, 2]
    assert (len(caught), tracker.invalid_detections) == (1, 25)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([box(0)], 0.5), "backwards.*reset"),
        (([box(0)], np.nan), "finite"),
        (([box(0)], -np.inf), "finite"),
        (([box(0)], "noon"), "seconds"),
        ((np.ones((2, 3)),), r"shape.*\(2, 3\)"),
        ((np.ones((2, 7)),), r"shape.*\(2, 7\)"),
        ((box(0),), "wrap a single box"),
        ((None,), "shape"),
        (([box(0), box(0)[:5]],), "rows of one length"),
        (([box(0), box(99, score=87)],), "detection 1 has score 87.*divide"),
        (([box(0, score=-2.3)], None, [[1, 0, 50], [0, 1, 0]]), "sigmoid"),
        (([box(0, score=1, label=0.83)],), "score, class"),
        (([box(0)], None, np.eye(3)), "2x3"),
        (([box(0)], None, np.zeros((2, 3))), "flatten"),
        ((np.tile(box(0), (MAX_BOXES_PER_FRAME, 1)),), "pairs.*nms"),
        ((np.zeros((MAX_BOXES_PER_FRAME + 1, 4)),), "limit"),
    ],
)
def test_refused_frame_names_the_cause_and_changes_nothing(arguments, cause):
    tracker, untouched = Tracker(), Tracker()
    assert tables(tracker, SCENE[:60]) == tables(untouched, SCENE[:60])
    with pytest.raises(InputError, match=cause):
        tracker.update(*arguments)
    assert tables(tracker, SCENE[60:]) == tables(untouched, SCENE[60:])


def test_boxes_that_all_overlap_are_tracked_up_to_a_limit():
    random = np.random.default_rng(0)
    pile = np.array([0, 0, 100, 100]) + random.uniform(0, 9, (2100, 4))
    tracker = Tracker("iou")
    assert (
        tracker.update(pile[:300]).ids.tolist() == tracker.update(pile[:300]).ids.tolist() == [*range(1, 301)]
    )
    tracker.reset()
    tracker.update(pile)
    with pytest.raises(InputError, match=r"pairs.*nms"):
        tracker.update(pile)
    assert tracker.update(pile[:2]).ids.tolist() == [1, 2]


def test_sizes_passed_as_corners_name_box_format():
    with pytest.raises(InputError, match="box_format"):
        Tracker().update([[400, 300, 40, 100], [800, 200, 50, 120], [10, 20, 40, 100]])


@pytest.mark.parametrize("box_format", ["xywh", "cxcywh"])
def test_box_formats_give_the_same_tracks(box_format):
    converted = [rows.copy() for rows in SCENE]
    for rows in converted:
        rows[:, 2:4] -= rows[:, :2]
        rows[:, :2] += rows[:, 2:4] / 2 * (box_format == "cxcywh")
    expected = np.vstack(tables(Tracker(), SCENE))
    assert np.vstack(tables(Tracker(box_format=box_format), converted)) == pytest.approx(expected)


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("height", [1920, 1080])
def test_normalised_coordinates_give_the_same_ids(preset, height):
    scaled = [rows / [1920, height, 1920, height, 1, 1] for rows in SCENE]
    pixels, fractions = (
        [row for table in tables(Tracker(preset), scene) for row in table] for scene in (SCENE, scaled)
    )
    assert [row[4:] for row in pixels] == [row[4:] for row in fractions]


def read_only(rows):
    return np.frombuffer(rows.tobytes()).reshape(rows.shape)


@pytest.mark.parametrize(
    "convert",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        read_only,
        lambda rows: rows[::-1].copy()[::-1],
        lambda rows: np.repeat(rows, 2, axis=1)[:, ::2],
        *(lambda rows, dtype=dtype: rows.astype(dtype) for dtype in ("f2", "f4", ">f8", "i2", "u8", object)),
    ],
)
def test_any_type_and_layout_gives_the_same_tracks_and_is_left_alone(convert):
    scene = [(rows[:, :4] + 300).round().clip(0, 2040) for rows in SCENE[:20]]
    given = [convert(rows.copy()) for rows in scene]
    assert tables(Tracker(), given) == tables(Tracker(), scene)
    assert all(np.array_equal(a, b) for a, b in zip(given, scene, strict=True))


def test_supervision_detections_go_in_and_get_their_ids():
    sv = pytest.importorskip("supervision")
    rows, tracker = np.array([box(0, score=0.01), box(300, label=2)]), Tracker()
    detections = sv.Detections(rows[:, :4], confidence=rows[:, 4], class_id=rows[:, 5].astype(int))
    tracked = tracker.update(detections).label(detections)
    assert (tracked.xyxy.tolist(), *tracked.tracker_id, *tracked.class_id) == ([box(300)[:4]], 1, 2)
    assert len(tracker.update(sv.Detections.empty()).label(sv.Detections.empty())) == 0
    assert (
        Tracker(box_format="xywh").update(sv.Detections(rows[:, :4])).boxes.tolist() == rows[:, :4].tolist()
    )


def test_ultralytics_style_boxes_of_tensors_go_in():
    rows = pytest.importorskip("torch").tensor([box(300, score=0.875, label=2)], requires_grad=True)
    boxes = SimpleNamespace(xyxy=rows[:, :4], conf=rows[:, 4], cls=rows[:, 5])
    assert tables(Tracker(), [boxes]) == tables(Tracker(), [rows]) == [[[300, 200, 340, 300, 1, 0.875, 2, 0]]]


def test_predict_follows_the_motion_and_changes_nothing():
    tracker, untouched = Tracker(), Tracker()
    for each in (tracker, untouched):
        tables(each, [[box(4 * frame)] for frame in range(61)])
    ahead = tracker.predict(2.25)
    assert ahead.boxes[0] == pytest.approx(box(270)[:4], abs=1)
    assert ahead.velocities[0] == pytest.approx([120, 0], abs=3)
    assert (*ahead.ids, *ahead.detection_index, *ahead.ages) == (1, -1, 2.25)
    assert len(tracker.predict(60)) == 0
    assert tables(tracker, SCENE[:9]) == tables(untouched, SCENE[:9])


def test_camera_motion_carries_tracks_through_a_whip_pan():
    tracker, spots = Tracker(), np.array([100.0, 300.0])
    for frame in range(20):
        pan = 200.0 * (frame % 3 - 1)
        spots += pan
        tracks = tracker.update([box(x) for x in spots], camera_motion=[[1, 0, pan], [0, 1, 0]])
        assert (tracks.ids.tolist(), tracks.detection_index.tolist()) == ([1, 2], [0, 1])


def test_separate_classes_never_share_a_track():
    tracker = Tracker(separate_classes=True)
    assert tracker.update([box(0, label=1), box(0, label=2)]).ids.tolist() == [1, 2]
    assert tracker.update([box(0, label=3)]).ids.tolist() == [3]


def test_configure_keeps_the_tracks_and_the_clock():
    tracker = Tracker(fps=10)
    tables(tracker, [[box(0)]] * 11)
    tracker.configure(matcher="greedy", fps=2)
    assert tracker.update([box(0)]).ids.tolist() == [1]
    assert (tracker.time, tracker.settings["matcher"]) == (1.5, "greedy")


@pytest.mark.parametrize(
    ("settings", "cure"),
    [
        ({"preset": "bytetrak"}, "'bytetrack'"),
        ({"matcher": "gredy"}, "'greedy'"),
        ({"lost_second": 2}, "'lost_seconds'"),
        ({"weights": {"weak_costs": 1}}, "'weak_cost'"),
        ({"weights": 3}, "map names"),
        ({"fps": 0}, "fps must be a number"),
        ({"fps": float("nan")}, "fps must be a number"),
        ({"fps": 10**400}, "fps must be a number"),
        ({"min_score": "0.5"}, "min_score must be a number"),
        ({"separate_classes": "no"}, "true or false"),
    ],
)
def test_bad_setting_names_the_cure(settings, cure):
    with pytest.raises(InputError, match=cure):
        Tracker(**settings)


def test_import_is_light():
    code = (
        "import sys; from tracker import Tracker; print(*{'cv2', 'av', 'polars', 'typer'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
