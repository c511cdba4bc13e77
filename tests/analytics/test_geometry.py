"""Where and when tracks meet lines and zones."""

from itertools import product

import numpy as np
import pytest

from tests.analytics.footage import DOOR_TIMES, door_crossings
from tests.analytics.paths import SIZE, boxes_on, of_type, play, tracks_of
from tracker import InputError
from tracker.analytics import Analytics, Line, Zone
from tracker.columns import IDENTITIES, POINTS, ROTATED_BOXES

LOWER_HALF = 0, 0.5, 1, 0.5, 1, 1, 0, 1
MIDDLE = 0, 0.5, 1, 0.5
FAULTS = (0, 0, 0, 20), (0, 0, 0, 60), (0, 0, 0, 400), (0, 20, 0, 20), (0, 90, 0, 90)


def told(events, *types):
    return [(event.direction or event.type, event.time) for event in of_type(events, *types)]


def test_bent_lines_are_crossed_where_shapely_says():
    shapely = pytest.importorskip("shapely")
    random, checked = np.random.default_rng(0), 0
    for _ in range(150):
        corners, (start, end) = random.uniform(100, 900, (4, 2)), random.uniform(5, 995, (2, 2))
        line, path = shapely.LineString(corners), shapely.LineString([start, end])
        meetings = shapely.get_parts(line & path) if line.intersects(path) else []
        shares = sorted(path.project(point, normalized=True) for point in meetings)
        between = path.interpolate(np.convolve([0, *shares, 1], [0.5, 0.5], "valid"), normalized=True)
        is_plain = line.distance([*between, path.boundary]).min() > 20 and path.distance(line.boundary) > 20
        if not (line.is_simple and is_plain):
            continue
        events = play(
            Analytics([Line("bent", corners / 1000)]), boxes_on(np.linspace(start, end, 201)), fps=200
        )
        assert [event.time for event in of_type(events, "crossed")] == pytest.approx(shares, abs=0.001)
        checked += len(shares)
    assert checked > 30


@pytest.mark.parametrize(
    ("stops", "expected"), [([(500, 900), (500, 300)], "in"), ([(500, 300), (500, 900)], "out")]
)
def test_a_step_through_the_very_corner_of_a_line_counts_once(stops, expected):
    analytics = Analytics([Line("tip", (0.45, 0.1, 0.5, 0.6, 0.55, 0.1))])
    assert told(play(analytics, boxes_on(stops)), "crossed") == [(expected, 0.05)]


@pytest.mark.parametrize("frames", [2, 7, 100])
def test_visits_are_timed_at_the_border_at_any_frame_rate(frames):
    """The zone is thinner than a step, and than the box's margin."""
    band = Zone("band", (0.1, 0.5, 0.9, 0.5, 0.9, 0.51, 0.1, 0.51))
    boxes = boxes_on(np.linspace((500, 200), (500, 1000), frames), 140, 180)
    entered, left = of_type(play(Analytics(zones=[band]), boxes, fps=(frames - 1) / 8), "entered", "left")
    assert (entered.time, left.time, left.dwell) == (3, 3.1, 0.1)
    assert (entered.box, left.box) == ((430, 320, 570, 500), (430, 330, 570, 510))
    assert (entered.occupancy, left.occupancy) == (1, 0)


def test_events_at_a_tracks_end_have_the_times_at_which_they_happened():
    analytics = Analytics([Line("door", MIDDLE)], [Zone("hall", (0, 0, 1, 0, 1, 0.7, 0, 0.7), dwell=0.25)])
    events = play(analytics, boxes_on([(500, y) for y in range(607, 480, -10)], 80, 200), start=0.2)
    assert told(events, "started", "entered", "dwelled", "crossed", "left", "ended") == [
        *[("started", 0.2), ("entered", 0.2), ("dwelled", 0.45), ("in", 1.27), ("left", 1.4), ("ended", 1.4)]
    ]


@pytest.mark.parametrize("fps", [3, 10, 30])
@pytest.mark.parametrize(("bad_frame", "fault"), list(product([1, 10, 19], FAULTS)))
def test_one_bad_box_crosses_no_line_and_enters_no_zone(fps, bad_frame, fault):
    boxes = boxes_on([(200 + 25 * frame, 490) for frame in range(20)], 240, 120)
    boxes[bad_frame] += fault
    thin = Zone("thin", (0, 0.5, 1, 0.5, 1, 0.505, 0, 0.505))
    events = play(Analytics([Line("kerb", MIDDLE)], [Zone("yard", LOWER_HALF), thin]), boxes, fps)
    assert [event.type for event in events] == ["started", "ended"]


@pytest.mark.parametrize("steps", [(300,), (150, 150), (100, 100, 100), (80, 80, 80, 200), (130, 130, 80)])
def test_a_fast_track_crosses_in_its_last_step_whatever_the_length_of_that(steps):
    feet = [(500, y) for y in np.cumsum([230, *steps])]
    events = play(Analytics([Line("kerb", MIDDLE)]), boxes_on(feet, 60, 60))
    assert [event.direction for event in of_type(events, "crossed")] == ["out"]


@pytest.mark.parametrize(("offset", "every", "crossings"), [(30, 4, 1), (30, 1, 2), (120, 4, 2)])
def test_a_seldom_seen_track_on_top_of_another_is_its_duplicate(offset, every, crossings):
    analytics = Analytics([Line("gate", MIDDLE)])
    for frame, y in enumerate(range(200, 800, 10)):
        feet = [(500, y), (500 + offset, y)][: 1 + (frame % every == 0)]
        analytics.update(tracks_of(boxes_on(feet, 80, 200)), frame / 10, SIZE)
    assert analytics.counts.total() == crossings


def test_a_track_of_one_box_makes_no_visit():
    events = play(Analytics(zones=[Zone("yard", LOWER_HALF)]), boxes_on([(500, 800)], 40, 100))
    assert [event.type for event in events] == ["started", "ended"]


@pytest.mark.parametrize("inset", [0.01, 0.03, 0.06])
@pytest.mark.parametrize("edge", ["left", "right", "top", "bottom"])
@pytest.mark.parametrize("anchor", ["centre", "bottom"])
def test_a_line_by_any_edge_counts_an_object_in_and_out(edge, inset, anchor):
    """It is detected while a quarter of it is in view."""
    low, across = edge in ("left", "top"), edge in ("top", "bottom")
    depths = np.r_[-50:400:10, 400:-51:-10]
    centres = np.c_[depths if low else 1000 - depths, np.full(len(depths), 500)][:, :: -1 if across else 1]
    place = inset if low else 1 - inset
    if (edge, anchor) == ("top", "bottom"):
        place += 0.1  # The feet are the first part in view.
    line = Line("edge", (0, place, 1, place) if across else (place, 0, place, 1), anchor=anchor)
    events = of_type(play(Analytics([line]), boxes_on(centres + np.array([0, 100]), 200, 200)), "crossed")
    assert [event.direction for event in events] == (["in", "out"] if low != across else ["out", "in"])
    truth = np.flatnonzero(
        np.diff(centres[:, int(across)] + 100 * (across and anchor == "bottom") > 1000 * place)
    )
    assert [event.time for event in events] == pytest.approx(truth / 10, abs=1)


def test_a_fast_object_whose_last_box_is_cut_has_crossed():
    boxes = boxes_on([(x, 500) for x in (620, 750, 880, 1010)], 200, 100)
    assert told(play(Analytics([Line("edge", (0.945, 0, 0.945, 1))]), boxes), "crossed") == [("in", 0.25)]


def test_someone_close_who_stops_just_past_a_door_line_is_counted_at_once():
    feet = [(500, y) for y in range(1400, 930, -40)] + [(500, 930 + 15 * (frame % 3)) for frame in range(50)]
    analytics = Analytics([Line("door", (0.1, 0.95, 0.9, 0.95))])
    for frame, box in enumerate(boxes_on(feet, 250, 800)):
        analytics.update(tracks_of([box]), frame / 10, SIZE)
        assert analytics.counts == ({("door", 0, "in"): 1} if frame >= 13 else {})


@pytest.mark.parametrize("detector", ["motion", "yolox-nano"])
def test_door_lines_count_the_six_who_walk_in(shared, detector):
    for events in door_crossings(shared, detector).values():
        assert [event.direction for event in events] == ["in"] * 6
        assert [event.time for event in events] == pytest.approx(DOOR_TIMES, abs=1)


def test_each_region_has_its_own_anchor_or_the_common_one():
    lines = [
        Line("feet", MIDDLE, anchor="bottom"),
        Line("common", MIDDLE),
        Line("head", MIDDLE, anchor="top"),
    ]
    analytics = Analytics(lines, [Zone("yard", LOWER_HALF, anchor="top")], anchor="centre")
    events = play(analytics, boxes_on([(500, y) for y in range(300, 900, 10)], 80, 200))
    assert [(event.name, event.time) for event in of_type(events, "crossed", "entered")] == [
        *[("feet", 2), ("common", 3), ("yard", 4), ("head", 4)]
    ]


@pytest.mark.parametrize(("shape", "size"), [(ROTATED_BOXES, 200), (POINTS, 0)])
def test_rotated_boxes_and_points_stand_at_their_centres(shape, size):
    analytics, events = Analytics([Line("gate", MIDDLE)], [Zone("yard", LOWER_HALF)]), []
    for frame, y in enumerate(range(305, 700, 10)):
        tracks = tracks_of(boxes_on([(500, y + size / 2)], size, size))
        tracks.attach(**{shape: np.array([[500, y, size, size, 0][: 5 if size else 2]])})
        events += analytics.update(tracks, frame / 10, SIZE)
    assert sorted(told(events, "crossed", "entered")) == [("entered", 1.95), ("out", 1.95)]


@pytest.mark.parametrize(("kind", "expected"), [(0, {"people"}), (1, {"traffic", "road"}), (2, {"traffic"})])
def test_regions_count_only_their_classes(kind, expected):
    lines = [Line("people", MIDDLE, "person"), Line("traffic", MIDDLE, ["Car", 2])]
    analytics = Analytics(
        lines, [Zone("road", LOWER_HALF, classes="car")], class_names=["person", "car", "bus"]
    )
    events = play(analytics, boxes_on([(500, y) for y in range(300, 900, 50)]), kind=kind)
    assert {event.name for event in events} - {None} == expected


def test_a_misspelt_class_is_refused():
    with pytest.raises(InputError, match="line 'gate': unknown class 'persn'; did you mean 'person'"):
        Analytics([Line("gate", MIDDLE, "persn")], class_names=["person"])


def test_events_carry_the_latest_identity():
    analytics, events = Analytics([Line("gate", MIDDLE)]), []
    for time, (y, identity) in enumerate([(100, 9), (300, 4), (700, 4)]):
        tracks = tracks_of(boxes_on([(500, y)]), [9]).attach(**{IDENTITIES: np.array([identity])})
        events += analytics.update(tracks, time, SIZE)
    assert [(event.track, event.identity) for event in events + analytics.end_all(3)] == [
        (9, 9),
        (9, 4),
        (9, 4),
    ]


def test_boxes_that_are_not_numbers_are_skipped():
    boxes = boxes_on([(500, y) for y in range(300, 900, 100)])
    boxes[0], boxes[2] = np.nan, np.inf
    assert told(play(Analytics([Line("gate", MIDDLE)]), boxes), "crossed") == [("out", 0.2)]


@pytest.mark.parametrize("stride", [25, 200, 350, 700])
def test_a_dwell_is_reported_where_and_when_it_ran_out_at_any_frame_rate(stride):
    zone = Zone("hall", (0.4, 0, 0.6, 0, 0.6, 1, 0.4, 1), dwell=1.6)
    boxes = boxes_on([(x, 500) for x in range(100, 801, stride)])
    events = of_type(play(Analytics(zones=[zone]), boxes, fps=100 / stride), "entered", "dwelled", "left")
    assert [(event.type, event.time, event.box[0] + 1) for event in events] == [
        ("entered", 3, 400),
        ("dwelled", 4.6, 560),
        ("left", 5, 600),
    ]


@pytest.mark.parametrize("is_upright", [True, False])
@pytest.mark.parametrize("way", [1, -1])
def test_a_visit_is_timed_right_when_frames_fall_exactly_on_the_borders(is_upright, way):
    zone = Zone("square", (0.25, 0.25, 0.75, 0.25, 0.75, 0.75, 0.25, 0.75), anchor="top")
    feet = [(along, 500) if is_upright else (500, along) for along in range(125, 876, 125)[::way]]
    events = of_type(play(Analytics(zones=[zone]), boxes_on(feet, 0, 0), fps=1), "entered", "left")
    assert [event.time for event in events] == [1, 5]
