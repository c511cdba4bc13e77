import json
import re
from inspect import signature

import cv2
import numpy as np
import pytest

from tests.analytics.paths import SIZE, standing_at
from tests.conftest import ROOT
from tracker import InputError
from tracker.analytics import Analytics, Event, Ground, HeatMap, Line, Zone, parse_regions
from tracker.analytics.drawing import ALARM_COLOUR, LINE_COLOUR, ZONE_COLOUR, draw_regions
from tracker.settings import load_settings


def test_zones_agree_with_opencv_for_random_polygons():
    random = np.random.default_rng(0)
    zones = [Zone(str(number), random.random((random.integers(3, 9), 2))) for number in range(100)]
    analytics = Analytics(zones=zones)
    for time in 0, 2, 4:
        feet = random.uniform(1, 999, (200, 2))
        analytics.update(standing_at(feet), time, SIZE)
        analytics.update(standing_at(feet), time + 1, SIZE)
        for zone, inside in zip(zones, analytics.occupants().values(), strict=True):
            corners = np.float32(zone.points) * 1000
            depths = np.array([cv2.pointPolygonTest(corners, point, True) for point in feet.tolist()])
            assert (
                set(np.flatnonzero(depths > 0.01) + 1)
                <= set(inside)
                <= set(np.flatnonzero(depths > -8.01) + 1)
            )


def test_lines_agree_with_solving_for_the_intersection():
    random = np.random.default_rng(1)
    lines = [Line(str(number), random.random(4)) for number in range(70)]
    before, after = random.uniform(1, 999, (2, 100, 2))
    analytics = Analytics(lines)
    analytics.update(standing_at(before), 0, SIZE)
    found = {
        (event.track, event.name): event.direction for event in analytics.update(standing_at(after), 1, SIZE)
    }
    for line in lines:
        start, end = np.array(line.points) * 1000
        for track, (a, b) in enumerate(zip(before, after, strict=True), 1):
            matrix = np.c_[end - start, a - b]
            shares = np.linalg.solve(matrix, a - start)
            if abs(np.linalg.det(np.c_[end - start, b - start])) > 8.01 * np.hypot(*(end - start)):
                direction = "in" if np.linalg.det(matrix) > 0 else "out"
                crosses = ((shares >= 0) & (shares <= 1)).all()
                assert found.get((track, line.name)) == (direction if crosses else None)
    assert len(found) > 300


def test_the_grid_hides_no_line_or_border_from_a_step():
    random = np.random.default_rng(2)
    lines = [Line(str(number), random.integers(0, 33, 6) / 32) for number in range(70)]
    zones = [Zone(str(number), random.random((4, 2))) for number in range(70)]
    quick, thorough, count = Analytics(lines, zones), Analytics(lines, zones), 0
    for frame, feet in enumerate(np.linspace(*random.uniform(-50, 1050, (2, 5, 2)), 100)):
        thorough._follower.scene.tracks["is_located"] = False
        events = quick.update(standing_at(feet), frame / 10, SIZE)
        assert events == thorough.update(standing_at(feet), frame / 10, SIZE)
        count += len(events)
    assert count > 300


def test_events_and_counts_name_the_class():
    analytics = Analytics([Line("door", "0.5,0,0.5,1")], camera="hall", class_names={2: "car"})
    for track, kind in ((1, 2), (2, 7)):
        analytics.update(standing_at([(100, 500)], [track], kind), 0, SIZE)
        [event] = analytics.update(standing_at([(900, 500)], [track], kind), 1.5, SIZE)
    expected = {"type": "crossed", "time": 0.75, "camera": "hall", "track": 2, "class": 7, "name": "door"}
    details = {"identity": 2, "box": [499, 498, 501, 500], "score": 1}
    assert json.loads(event.to_json()) == expected | {"direction": "in"} | details
    assert analytics.counts == {("door", "car", "in"): 1, ("door", 7, "in"): 1}
    assert analytics.summary() == ["door: 2 in, 0 out"]


def test_moving_a_line_past_a_track_is_no_crossing():
    analytics = Analytics([Line("door", (0.2, 0, 0.2, 1))])
    analytics.update(standing_at([(100, 500)]), 0, SIZE)
    analytics.update(standing_at([(500, 500)]), 1, SIZE)
    moved = analytics.with_regions([Line("door", (0.8, 0, 0.8, 1))], ())
    assert moved.update(standing_at([(500, 500)]), 2, SIZE) == []


@pytest.mark.parametrize("typed", ["0.5,0,0.5,1", " .5, 0 .5, 1", "(0.5,0),(0.5,1)", [[0.5, 0], [0.5, 1]]])
def test_a_line_is_read_however_it_is_typed(typed):
    assert parse_regions([typed], None) == ([Line("line1", ((0.5, 0), (0.5, 1)))], [])


@pytest.mark.parametrize(
    ("lines", "zones", "message"),
    [
        (["320,0,320,480"], [], "320; give fractions"),
        (["0.5,0,0.5"], [], "x,y pairs"),
        (["0,5;0;0,5;1"], [], "x,y pairs"),
        (["nan,0,1,1"], [], "nan"),
        (["1,1,1,1"], [], "two different points"),
        ([[[0, 0, 1], [1, 1, 0]]], [], "x,y pairs"),
        ([None], [], "x,y pairs"),
        ([], ["0,0,1,1"], "3 to 1000 corners"),
        ([], ["0,0,.5,.5,1,1"], "enclose an area"),
        (["a=0,0,1,1", "a=0,1,1,0"], [], "2 lines are named 'a'"),
        (["0,0,1,1"] * 1001, [], "limit of 1000"),
    ],
)
def test_bad_regions_are_refused_with_the_cause(lines, zones, message):
    with pytest.raises(InputError, match=message):
        Analytics(*parse_regions(lines, zones))


def test_what_is_past_a_limit_is_refused():
    points = np.random.default_rng(0).random((1001, 2))
    for make, limit in (
        (lambda count: Line("a", points[:count]), 1000),
        (lambda count: Zone("a", points[:count]), 1000),
        (lambda count: Ground(points[:count], 50 * points[:count]), 100),
        (lambda count: HeatMap(count, 1), 4096),
        (lambda count: load_settings(lines={"a" * count: "0,0,1,1"}), 100),
    ):
        make(limit)
        with pytest.raises(InputError, match=str(limit)):
            make(limit + 1)


def test_a_repeated_id_is_refused():
    with pytest.raises(InputError, match="same id"):
        Analytics().update(standing_at([(5, 5), (9, 9)], [1, 1]), 0, SIZE)


def test_lines_zones_and_alarms_are_drawn_where_they_are():
    analytics = Analytics(
        [Line("a", (0.2, 0, 0.2, 1))], [Zone("b", (0.6, 0.2, 0.9, 0.2, 0.9, 0.8, 0.6, 0.8), 5)]
    )
    analytics.update(standing_at([(700, 500)]), 0, SIZE)
    for time, border, mirrored in ((1, ZONE_COLOUR, False), (6, ALARM_COLOUR, True)):
        image = np.zeros((1001, 1001, 3), np.uint8)
        analytics.update(standing_at([(700, 500)]), time, SIZE)
        draw_regions(image, analytics, mirrored)
        row = image[700, ::-1] if mirrored else image[700]
        assert (tuple(row[200]), tuple(row[600])) == (LINE_COLOUR, border)
        assert row[750].any() and not row[400].any()


def test_an_image_shape_is_refused_as_a_size():
    with pytest.raises(InputError, match=r"give its \(width, height\)"):
        Analytics().update(standing_at([]), 0, (480, 640, 3))


def test_a_label_does_not_hide_another():
    image = np.zeros((720, 1280, 3), np.uint8)
    zone = Zone("hall", (0.51, 0, 0.9, 0, 0.9, 1, 0.51, 1))
    draw_regions(image, Analytics([Line("door", (0.5, 0, 0.5, 1))], [zone]))
    for colour, rows in (ZONE_COLOUR, slice(0, 20)), (LINE_COLOUR, slice(20, 40)):
        assert (image[rows, 660:700] == colour).all(axis=2).mean() > 0.5


def test_the_reference_names_all_that_is_public():
    reference = (ROOT / "docs/analytics.md").read_text("utf-8").partition("## Reference")[2]
    names = {*dir(Analytics()), *signature(Analytics).parameters, *Event._fields}
    assert [name for name in names if name[0] != "_" and not re.search(rf"`{name}\b", reference)] == []
