"""Situations that break other trackers, each with default settings."""

import pickle

import numpy as np
import pytest

from tests.tracking.scenes import CAR, PERSON, TRUCK, box, ids_by_object, jittered, only_id
from tracker import Tracker


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("people_stay", [True, False])
def test_one_frame_boxes_use_up_no_ids(seed, people_stay):
    random, scene = np.random.default_rng(seed), []
    for frame in range(90):
        present = [n for n in range(3) if 30 * n <= frame and (people_stay or frame < 30 * n + 10)]
        scene.append({n: box(100 + 2 * frame, 100 + 300 * n) for n in present})
        if frame < 60 and frame % 30 >= 10:
            scene[-1]["false"] = box(*random.uniform([500, 0], [1800, 900]), score=random.uniform(0.4, 0.7))
    tracker = Tracker()
    ids = ids_by_object(tracker, scene)
    assert [only_id(ids[n]) for n in range(3)] == [1, 2, 3]
    assert tracker.last_id == 3


@pytest.mark.parametrize("seconds_standing", [1, 120])
def test_newcomer_on_the_same_spot_gets_a_new_id(seconds_standing):
    tracker = Tracker()
    for _ in range(30 * seconds_standing):
        tracker.update([box(100)])
    for empty in [[], np.empty(0), np.empty((0, 6))] * 600:
        assert np.asarray(tracker.update(empty)).shape == (0, 8)
    assert only_id(ids_by_object(tracker, [{"new": box(100)}] * 5)["new"]) == 2


@pytest.mark.parametrize("pace", [30, 5, *(f"gaps {seed}" for seed in range(10))])
def test_walker_keeps_one_id_and_expires_on_time_at_any_frame_rate(pace):
    if isinstance(pace, str):
        times = np.cumsum(np.random.default_rng(int(pace[-1])).uniform(0.02, 0.6, 40))
    else:
        times = np.arange(5 * pace) / pace
    tracker = Tracker()
    assert only_id(ids_by_object(tracker, [{0: box(100 * time)} for time in times], times)[0]) == 1
    waits = np.arange(0.01, 5, 0.1)
    expiry = next(wait for wait in waits if len(tracker.update([], times[-1] + wait).ended))
    assert expiry == pytest.approx(tracker.settings["lost_seconds"], abs=0.11)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("trucks_first", [False, True])
def test_van_with_a_flickering_class_is_one_car(seed, trucks_first):
    random, scene = np.random.default_rng(seed), []
    truck_frames = set(range(30)) if trucks_first else {0, *random.permutation(100)[:29]}
    for frame in range(100):
        labels = [TRUCK, CAR] if frame in truck_frames else [CAR, TRUCK]
        van = [jittered(box(300 + 3 * frame, 200, 200, 120, 0.85, label), 0.01, random) for label in labels]
        scene.append({"van": van[0], "walker": box(700 - 3 * frame, 215, 50, 120, 0.9, PERSON)})
        if frame % 7 < 2:
            scene[-1]["double"] = [*van[1][:4], 0.8, van[1][5]]
        if 48 <= frame < 54:
            scene[-1] = {"walker": scene[-1]["walker"]}
    tracker = Tracker()
    walker = only_id(ids_by_object(tracker, scene)["walker"])
    assert tracker.last_id == 2
    last = tracker.predict()
    assert dict(zip(last.ids, last.classes, strict=True)) == {walker: PERSON, 3 - walker: CAR}


def test_unlike_class_does_not_inherit_a_lost_track():
    scene = [{"car": box(100, label=CAR)}] * 20 + [{}] * 5 + [{"person": box(112, 190, 32, 115)}] * 10
    ids = ids_by_object(Tracker(), scene)
    assert (only_id(ids["car"]), only_id(ids["person"])) == (1, 2)


def test_rider_and_bicycle_are_both_tracked():
    scene = [
        {"rider": box(5 * n, 100, 60, 150), "bicycle": box(5 * n, 150, 60, 120, 0.8, 1)} for n in range(20)
    ]
    ids = ids_by_object(Tracker(), scene)
    assert {only_id(ids["rider"]), only_id(ids["bicycle"])} == {1, 2}


@pytest.mark.parametrize("step", [(25, 0), (0, 25), (-18, 18)])
@pytest.mark.parametrize("score", [0.9, 0.6])
@pytest.mark.parametrize("calm_frames", [0, 300])
def test_small_fast_balls_keep_their_ids(step, score, calm_frames):
    scene = [{"bystander": box(-900, score=score)}] * calm_frames
    for frame in range(40):
        x, y = np.multiply(step, frame)
        scene.append({n: box(x + 160 * n, y + 120 * n, 10, 10, score) for n in range(2)})
    ids = ids_by_object(Tracker(), scene)
    assert only_id(ids[0]) != only_id(ids[1])


@pytest.mark.parametrize("noise", ["uniform", "normal"])
@pytest.mark.parametrize("fps", [5, 30])
def test_parked_car_outlasts_a_dropout_and_a_passing_car(noise, fps):
    random, tracker = np.random.default_rng(1), Tracker(fps=fps)
    shape = (3600 * fps, 4)
    errors = random.uniform(-0.05, 0.05, shape) if noise == "uniform" else random.normal(0, 0.05, shape)
    scene = [{"parked": [*row, 0.85, CAR]} for row in [500, 300, 660, 390] + errors * [160, 90, 160, 90]]
    scene[1800 * fps : 1820 * fps] = [{} for _ in range(20 * fps)]
    for name, second in (("passing", 900), ("passing in the dropout", 1805)):
        for frame in range(6 * fps):
            scene[second * fps + frame][name] = box(200 * frame / fps, 320, 160, 90, 0.9, CAR)
    ids = ids_by_object(tracker, scene)
    assert [only_id(ids[name]) for name in ids] == [1, 2, 3]
    assert tracker.predict().stationary.tolist() == [True]


def test_moving_object_is_not_stationary():
    tracker = Tracker()
    assert not any(tracker.update([box(frame)]).stationary.any() for frame in range(300))


@pytest.mark.parametrize("returns", ["whole", "gradually"])
@pytest.mark.parametrize("speed", [4, 8, 12])
def test_car_that_narrows_behind_a_bus_comes_back_as_itself(returns, speed):
    tracker, ids, bus = Tracker(), [], 600
    vanishes = (bus - 15) // speed
    for frame in range(vanishes + 45):
        left, right = speed * frame, speed * frame + 120
        if frame < vanishes:
            right = min(right, bus)
        elif frame < vanishes + 15:
            tracker.update([])
            assert (tracker.lost.boxes[:, 2:] > tracker.lost.boxes[:, :2]).tolist() == [[True, True]]
            continue
        elif returns == "gradually":
            left = max(left, speed * (vanishes + 15) + 100)
        ids += tracker.update([[left, 300, right, 360, 0.9, CAR]]).ids.tolist() or [0]
    assert set(ids) == {1}


@pytest.mark.parametrize("scores", [(0.45, 0.4, 0.35), (0.48, 0.35, 0.25), (0.35, 0.3, 0.28)])
def test_detector_with_low_scores_has_every_object_tracked(scores):
    random = np.random.default_rng(0)
    scene = [
        {
            n: jittered(box(2 * frame, 200 * n, score=score + random.uniform(-0.02, 0.02)), 0.02, random)
            for n, score in enumerate(scores)
        }
        for frame in range(60)
    ]
    ids = ids_by_object(Tracker(), scene)
    assert {only_id(ids[n], warm_up=20) for n in range(3)} == {1, 2, 3}


def test_missed_person_is_lost_then_found_then_ended_once():
    tracker, ended = Tracker(), []
    for frame in range(200):
        seen = frame < 20 or 25 <= frame < 40
        tracks = tracker.update([box(3 * frame)] if seen else [])
        ended += tracks.ended.tolist()
        assert tracks.ids.tolist() == [1] * seen
        assert tracker.lost.ids.tolist() == [1] * (not seen and not ended)
    assert ended == [1]


@pytest.mark.parametrize("growth", [5, 14, 28])
def test_truck_entering_from_the_edge_is_followed_without_overshoot(growth):
    smoothed, exact = Tracker(), Tracker(smoothing=0)
    for frame in range(90):
        front = 20 + growth * frame
        truck = [max(front - 300, 0), 100, front, 250]
        tracks = smoothed.update([[*truck, 0.9]])
        assert tracks.ids.tolist() == [1]
        assert tracks.boxes[0] == pytest.approx(truck, abs=0.05 * min(front, 300))
        assert tracks.boxes[0, 2] - tracks.boxes[0, 0] < 1.03 * 300
        assert exact.update([[*truck, 0.9]]).boxes.tolist() == [truck]


@pytest.mark.parametrize("preset", ["default", "bytetrack", "sort", "iou"])
@pytest.mark.filterwarnings("ignore:skipped")
def test_vanishing_box_and_odd_timestamps_leave_the_state_finite(preset):
    tracker = Tracker(preset)
    for frame in range(200):
        side = 100 * 0.85**frame
        tracks = tracker.update([box(0, 0, side, side), box(500)], frame // 3 / 10 + 3600 * (frame > 150))
        assert np.isfinite(tracks).all() and np.isfinite(tracker.lost).all()
        assert (tracks.boxes[:, 2:] > tracks.boxes[:, :2]).all()
    assert tracks.ids[tracks.detection_index == 1] > 2  # An hour later, it is someone else.


def test_one_frame_every_five_seconds_still_tracks():
    assert only_id(ids_by_object(Tracker(fps=0.2), [{0: box(3 * frame)} for frame in range(10)])[0]) == 1


def test_camera_jolt_is_followed_from_the_boxes_alone():
    sizes = [(150, 300)] * 8 + [(25, 60)]
    scene = [
        {n: box(300 * n + 45 * (frame >= 30), 100, *size) for n, size in enumerate(sizes)}
        for frame in range(40)
    ]
    assert [only_id(ids) for ids in ids_by_object(Tracker(), scene).values()] == [*range(1, 10)]
    assert ids_by_object(Tracker(weights={"follow_camera": 0}), scene)[8][-1] == 10


@pytest.mark.parametrize("turn", [(0, -1), (0, 1), (-1, 0), (0, 0)])
@pytest.mark.parametrize(("size", "speed"), [((40, 100), 4), ((40, 100), 8), ((30, 30), 5), ((120, 60), 12)])
@pytest.mark.parametrize("first_leg", [(1, 0), (0.02, -0.02)])
def test_sharp_turn_after_a_long_calm_keeps_the_id(turn, size, speed, first_leg):
    steps = speed * np.array([first_leg] * 600 + [turn] * 30 + [(1, 0)] * 30)
    scene = [{0: box(*corner, *size)} for corner in np.cumsum(steps, axis=0)]
    assert only_id(ids_by_object(Tracker(), scene)[0]) == 1


def test_lost_parked_car_stays_put_while_a_queue_drives_off():
    scene = []
    for frame in range(1500):
        distance = 40 * max(frame / 30 - 30, 0) ** 2
        scene.append({n: box(200 * n + distance, 500, 160, 90) for n in range(4) if distance < 1500})
        if not 850 <= frame < 1450:
            scene[-1]["parked"] = box(300, 100, 160, 90)
    assert only_id(ids_by_object(Tracker(), scene)["parked"])


def test_unconfirmed_tracks_do_not_pile_up_while_the_clock_stands_still():
    tracker, sizes = Tracker(confirm_hits=5), []
    for frame in range(100):
        tracker.update([box(1000 * frame, score=0.7)], 0)
        sizes.append(len(pickle.dumps(tracker)))
    assert sizes[-1] == sizes[10]
