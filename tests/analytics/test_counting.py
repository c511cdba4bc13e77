"""People as a detector would see them, through the default tracker, over lines and into zones."""

import os
import pickle
from itertools import pairwise

import numpy as np
import pytest

from tests.analytics.footage import vtest_crossings
from tracker import Tracker
from tracker.analytics import Analytics, Line, Zone
from tracker.analytics.drawing import draw_regions
from tracker.video.drawing import Painter

SIZE = 640, 480
UPRIGHT = Line("door", (0.5, 0, 0.5, 1))
YARD = Zone("yard", (0.4, 0.3, 0.9, 0.3, 0.9, 1, 0.4, 1), dwell=2)


def walk(*stops, speed=4):
    """Positions of the feet, one for each frame."""
    legs = pairwise(stops)
    return np.vstack([np.linspace(a, b, round(np.hypot(*np.subtract(b, a)) / speed)) for a, b in legs])


def follow(path, lines=(), zones=(), missed=(), width=40, height=100, score=0.9, size=SIZE):
    tracker, analytics, events = Tracker(), Analytics(lines, zones), []
    for frame, (x, y) in enumerate([(None, None)] * 2 + list(path) + [(None, None)] * 60):
        boxes = []
        if x is not None and frame - 2 not in missed:
            corners = np.clip([x - width / 2, y - height, x + width / 2, y], 0, size * 2)
            boxes = [[*corners, score]]
        events += analytics.update(tracker.update(boxes), frame / 30, size)
    events += analytics.update(tracker.finish(), frame / 30, size)
    assert [event.type for event in events].count("ended") == 1
    return events


def directions(events):
    return [event.direction for event in events if event.type == "crossed"]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("width", [12, 40, 150])
@pytest.mark.parametrize("approach", [True, False])
def test_wobbling_on_a_line_then_walking_in_and_out_is_one_in_and_one_out(seed, width, approach):
    wobble = np.c_[320 + np.random.default_rng(seed).uniform(-3, 3, 300), np.full(300, 400)]
    arrival = walk((200, 400), (320, 400), speed=2) if approach else np.empty((0, 2))
    path = np.vstack([arrival, wobble, walk((320, 400), (450, 400), (150, 400), speed=2)])
    assert directions(follow(path, [UPRIGHT], width=width, height=2.5 * width)) == ["in", "out"]


def test_passing_beyond_the_end_of_a_line_is_no_crossing():
    short = Line("door", (0.5, 0, 0.5, 0.7))  # It meets the walker's body, but not the feet.
    assert directions(follow(walk((200, 360), (450, 360)), [short])) == []
    assert directions(follow(walk((200, 360), (450, 360), (450, 300), (200, 300)), [short])) == ["out"]


def test_a_crossing_during_missed_frames_counts():
    assert directions(follow(walk((200, 300), (440, 300)), [UPRIGHT], missed=range(29, 32))) == ["in"]


def test_a_crossing_before_confirmation_counts():
    assert directions(follow(walk((318, 300), (440, 300)), [UPRIGHT], score=0.7)) == ["in"]


@pytest.mark.parametrize(
    ("line", "stops", "expected"),
    [
        ((0.5, 0, 0.5, 1), [(200, 530), (450, 530)], ["in"]),
        ((0.5, 1, 0.5, 0), [(200, 530), (450, 530)], ["out"]),
        ((0.5, 0, 0.5, 1), [(200, 50), (450, 50)], ["in"]),
        ((0, 0.98, 1, 0.98), [(300, 300), (300, 520), (300, 300)], ["out", "in"]),
        ((0.97, 0, 0.97, 1), [(500, 300), (648, 300)], ["in"]),
    ],
)
def test_a_box_cut_by_the_edge_of_the_frame_counts(line, stops, expected):
    assert directions(follow(walk(*stops), [Line("edge", line)])) == expected


def test_vanishing_through_a_door_just_past_the_line_counts():
    assert directions(follow(walk((200, 300), (325, 300)), [UPRIGHT])) == ["in"]


def test_a_car_parked_on_a_line_never_counts():
    jitter = np.random.default_rng(0).uniform(-0.05, 0.05, (3000, 2)) * (200, 100)
    path = np.vstack([walk((150, 300), (320, 300)), jitter + np.array([320, 300])])
    assert directions(follow(path, [UPRIGHT], width=200)) == []


def test_a_track_that_ends_in_a_zone_leaves_it_once_with_its_dwell_time():
    path = np.vstack([walk((100, 300), (400, 300)), np.tile((400, 300), (60, 1))])
    events = follow(path, zones=[YARD])
    assert [event.type for event in events] == ["started", "entered", "dwelled", "left", "ended"]
    assert events[2].dwell == pytest.approx(2, abs=0.04)
    assert events[3].dwell == pytest.approx((path[:, 0] > 0.4 * 640).sum() / 30, abs=0.1)


def test_wobbling_on_the_border_of_a_zone_is_one_visit():
    wobble = np.c_[256 + np.random.default_rng(0).uniform(-3, 3, 300), np.full(300, 300)]
    events = follow(np.vstack([wobble, walk((256, 300), (100, 300))]), zones=[Zone("yard", YARD.points)])
    assert [event.type for event in events] == ["started", "entered", "left", "ended"]


def test_memory_stays_flat_over_short_tracks_with_trails_and_zones():
    """One track for every ten frames. FULL_SCENARIOS=1 runs the whole million."""
    frames = 1_000_000 if os.environ.get("FULL_SCENARIOS") else 30_000
    tracker, analytics, painter = Tracker(), Analytics([UPRIGHT], [YARD]), Painter()
    image = np.zeros((96, 128, 3), np.uint8)
    for frame in range(frames):
        x, y = 49 + 3 * (frame % 10), 12 * (frame // 10 % 8)
        tracks = tracker.update([[x - 5, y, x + 5, y + 8, 0.9]])
        analytics.update(tracks, frame / 30, (128, 96))
        painter.draw(image, tracks, frame / 30)
    draw_regions(image, analytics)
    assert tracker.last_id > frames / 20
    assert len(pickle.dumps((tracker, analytics.state(), painter))) < 20_000
    assert len(analytics._follower.scene.tracks) == 16


def test_crossings_on_vtest_are_within_a_tenth_of_the_truth(shared):
    """Towards the frame's edges, the truth leaves out people whom the detector sees."""
    counted, true = vtest_crossings(shared, np.arange(5, 91, 5) / 100)
    assert counted == pytest.approx(true, rel=0.1, abs=1)
    counted, true = vtest_crossings(shared, np.arange(1, 50) / 50)
    assert (abs(counted - true) <= np.maximum(true / 10, 1)).sum() >= 45
