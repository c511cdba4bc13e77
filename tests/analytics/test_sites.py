"""Rooms, alarms and turns, and carrying them over a restart."""

import json
import pickle
import random
import time
from copy import deepcopy
from datetime import datetime

import numpy as np
import pytest

from tests.analytics.paths import SIZE, boxes_on, of_type, play, standing_at, tracks_of
from tests.analytics.test_ground import OVERHEAD
from tests.damage import with_odd_values
from tracker import InputError
from tracker.analytics import Alarm, Analytics, HeatMap, Line, Room, Zone

WEST, EAST = Line("west", (0.3, 0, 0.3, 1)), Line("east", (0.7, 0, 0.7, 1))
HALL = Zone("hall", (0.3, 0, 0.7, 0, 0.7, 1, 0.3, 1))
SHOP = Room("shop", doors="west", outward="east")


def walk(analytics, *stops, start=0):
    return play(analytics, boxes_on([(x, 500) for x in stops]), fps=1, start=start)


def alarms_in(events):
    return [(event.type, event.time) for event in of_type(events, "alarm_raised", "alarm_cleared")]


def test_a_room_counts_its_doors_and_never_falls_below_zero():
    analytics, seen = Analytics([WEST, EAST], rooms=[SHOP]), []
    for stops in (500, 100), (100, 500), (900, 500), (500, 900), (100, 900):
        seen += [event.occupancy for event in of_type(walk(analytics, *stops), "occupancy")]
    assert seen == [1, 2, 1, 2, 1]
    assert analytics.occupancy() == {"shop": 1}


@pytest.fixture
def prague(monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("the time zone cannot be set")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize("restarts", [False, True])
def test_a_room_is_emptied_once_at_its_local_time_even_as_the_clocks_change(prague, restarts):
    evening, reset = datetime(2030, 3, 30, 22).timestamp(), datetime(2030, 3, 31, 4).timestamp()
    analytics, events = Analytics([WEST, EAST], rooms=[SHOP]), []
    walk(analytics, 100, 500, start=evening)
    for now in reset - 1, reset + 3600, reset + 3601:
        if restarts:
            analytics = analytics.with_regions(analytics.lines, ())
        events += analytics.update(standing_at([]), now, SIZE)
        assert analytics.occupancy() == {"shop": now < reset}
    assert [event.as_dict() for event in events] == [
        {"type": "occupancy", "time": evening + 5 * 3600, "camera": "", "name": "shop", "occupancy": 0}
    ]


@pytest.mark.parametrize(("reset", "start"), [("never", 1.9e9), ("04:00", 0)])
def test_a_room_is_not_emptied_without_a_reset_or_a_time_of_day(reset, start):
    analytics = Analytics([WEST], rooms=[Room("shop", "west", reset=reset)])
    walk(analytics, 100, 500, start=start)
    analytics.update(standing_at([]), start + 200_000, SIZE)
    assert analytics.occupancy() == {"shop": 1}


@pytest.mark.parametrize("place", [{"zone": "hall"}, {"room": "shop"}])
def test_a_crowd_raises_one_alarm_and_clears_it_once(place):
    """A third person is in for 3 s, then from second 10 to 30 but for a moment."""
    analytics = Analytics(
        [WEST, EAST], [HALL], rooms=[SHOP], alarms=[Alarm("crowd", over=2, seconds=5, **place)]
    )
    events = analytics.update(standing_at([(100, 500)] * 3), 0, SIZE)
    for now in range(1, 40):
        is_in = 2 <= now < 5 or 10 <= now < 20 or 22 <= now < 30
        events += analytics.update(standing_at([(500, 500)] * 2 + [(500 if is_in else 100, 500)]), now, SIZE)
        assert analytics.raised() == ({"crowd": 15} if 15 <= now < 33 else {})
    assert alarms_in(events) == [("alarm_raised", 15), ("alarm_cleared", 33)]
    assert of_type(events, "alarm_raised")[0].occupancy == 3


def test_the_wrong_way_raises_an_alarm_with_its_track():
    analytics = Analytics([WEST, EAST], alarms=[Alarm("wrong way", line="west", direction="out")])
    assert alarms_in(walk(analytics, 100, 900, 500)) == []
    events = walk(analytics, 500, 100, 500, 100, start=100)
    assert alarms_in(events) == [("alarm_raised", 100.5), ("alarm_cleared", 133)]
    [raised] = of_type(events, "alarm_raised")
    assert (raised.name, raised.track, raised.box) == ("wrong way", 1, (299, 498, 301, 500))


@pytest.mark.parametrize(("place", "when"), [({}, 0.8), ({"zone": "hall"}, 1.6), ({"line": "east"}, 3)])
@pytest.mark.parametrize("limit", [35, 37])
def test_a_speed_over_the_limit_raises_an_alarm(limit, place, when):
    analytics = Analytics([EAST], [HALL], ground=OVERHEAD, alarms=[Alarm("fast", speed_kmh=limit, **place)])
    events = play(analytics, boxes_on([(x, 500) for x in range(100, 900, 20)], 80, 40))
    assert alarms_in(events) == ([("alarm_raised", when), ("alarm_cleared", 33.9)] if limit < 36 else [])
    assert all((event.track, event.speed_kmh) == (1, 36) for event in of_type(events, "alarm_raised"))


def test_ending_every_track_clears_the_alarms():
    analytics = Analytics(zones=[HALL], alarms=[Alarm("intruder", zone="hall", over=0)])
    events = [event for now in (0, 1) for event in analytics.update(standing_at([(500, 500)]), now, SIZE)]
    assert alarms_in(events + analytics.end_all(2)) == [("alarm_raised", 1), ("alarm_cleared", 2)]


def test_turns_go_from_one_line_to_the_next():
    between = Line("between", (0.5, 0, 0.5, 1))
    analytics = Analytics([EAST, between, WEST], class_names=["car"], turns=["west", "east"])
    [turn] = of_type(walk(analytics, 100, 900), "turned")
    assert (turn.origin, turn.name, turn.time) == ("west", "east", 0.75)
    for stops in (900, 100), (100, 900), (100, 600, 100), (100, 600), (600, 900):
        walk(analytics, *stops)
    assert analytics.turns == {
        ("west", "east", "car"): 2,
        ("east", "west", "car"): 1,
        ("west", "west", "car"): 1,
    }


def everything():
    alarms = [
        Alarm("crowd", zone="hall", over=9, seconds=0.3, clear_seconds=0.1),
        Alarm("wrong way", line="west", direction="out", clear_seconds=0.1),
        Alarm("fast", speed_kmh=22, seconds=0.2, clear_seconds=0.1),
    ]
    return Analytics([WEST, EAST], [HALL], ground=OVERHEAD, rooms=[SHOP], alarms=alarms, turns=True)


def test_a_restored_state_gives_the_events_of_an_unbroken_run():
    paths = 500 + np.random.default_rng(2).normal(0, 25, (120, 12, 2)).cumsum(axis=0)
    whole, broken, types = everything(), everything(), set()
    for frame, feet in enumerate(paths):
        state, broken = json.loads(json.dumps(broken.state(), allow_nan=False)), everything()
        broken.restore(state)
        events = whole.update(tracks_of(boxes_on(feet, 60, 120)), frame / 10, SIZE)
        assert broken.update(tracks_of(boxes_on(feet, 60, 120)), frame / 10, SIZE) == events
        types |= {event.type for event in events}
    assert broken.end_all(12) == whole.end_all(12) and broken.summary() == whole.summary()
    assert types >= {"crossed", "entered", "left", "turned", "occupancy", "alarm_raised", "alarm_cleared"}


def crowded(analytics, frames):
    paths = 500 + np.random.default_rng(2).normal(0, 45, (frames.stop, 4, 2)).cumsum(axis=0)
    for frame in frames:
        analytics.update(tracks_of(boxes_on(paths[frame], 60, 120)), frame / 10, SIZE)
    return analytics


def test_restoring_replaces_the_tracks_that_were_there():
    analytics = crowded(everything(), range(6))
    occupancy = analytics.occupancy()
    analytics.restore(analytics.state())
    assert analytics.occupancy() == occupancy and occupancy["hall"]


@pytest.mark.parametrize("copied", [deepcopy, lambda whole: pickle.loads(pickle.dumps(whole))])
def test_a_copy_goes_on_by_itself(copied):
    analytics = crowded(everything(), range(6))
    copy, before = copied(analytics), analytics.state()
    crowded(copy, range(6, 30))
    assert analytics.state() == before != copy.state()
    assert crowded(analytics, range(6, 30)).state() == copy.state()


def test_a_damaged_state_is_refused_whole_or_can_be_carried_on(rounds=150):
    analytics, chance, refused = crowded(everything(), range(30)), random.Random(0), 0
    sound = json.dumps(analytics.state())
    for _ in range(rounds):
        analytics.heat, before = HeatMap(), analytics.state()
        try:
            analytics.restore(with_odd_values(json.loads(sound), chance))
        except InputError:
            refused += 1
            assert analytics.state() == before
            continue
        crowded(analytics, range(30, 33)).end_all(4)
        assert analytics.summary() and analytics.occupancy()["hall"] == 0
    assert 0 < refused < rounds


def test_the_state_of_the_first_release_carries_on():
    """Track 1 entered the hall at second 90, and is past the west line but not yet clear of it."""
    track = {
        "track": [1, 0, 0.305, 0.5, True, True],
        "lines": {"((0.3, 0.0), (0.3, 1.0))": [-1, True]},
        "zones": {"hall": [1, [90.0, 95.0]]},
    }
    analytics = Analytics([WEST], [HALL])
    analytics.restore({"counts": [[["west", 0, "in"], 4]], "visits": {"hall": 2}, "tracks": [track]})
    assert analytics.occupants() == {"hall": {1: 5}}
    events = walk(analytics, 500, 900, start=100)
    assert [(event.type, event.time, event.dwell) for event in events] == [
        *[("crossed", 100, None), ("left", 100.5, 10.5), ("ended", 101, None)]
    ]
    assert analytics.summary() == ["west: 5 in, 0 out", "hall: 2 entered"]


def test_what_needs_a_removed_line_goes_with_it():
    changed = everything().with_regions([EAST], [HALL])
    assert (changed.rooms, [alarm.name for alarm in changed.alarms]) == ((), ["crowd", "fast"])
    assert changed.ground is OVERHEAD and changed.with_regions((), ()).summary() == ["fast: 0 raised"]


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        (lambda: {"rooms": [Room("shop", "wets")]}, "room 'shop': unknown line 'wets'; did you mean 'west'"),
        (lambda: {"rooms": [Room("shop")]}, "has no doors"),
        (lambda: {"rooms": [Room("shop", "west", "west")]}, "2 doors of room 'shop' are named 'west'"),
        (lambda: {"rooms": [Room("hall", "west")]}, "a zone and a room are both named"),
        (lambda: {"rooms": [Room("shop", "west", reset="24:00")]}, "resets at 24:00"),
        (lambda: {"alarms": [Alarm("a", zone="hall")]}, "needs one cause"),
        (lambda: {"alarms": [Alarm("a", line="west", over=3)]}, "needs one cause"),
        (lambda: {"alarms": [Alarm("a", line="west", direction="left")]}, "unknown direction"),
        (lambda: {"alarms": [Alarm("a", line="west", direction="in", seconds=2)]}, "leave out `seconds`"),
        (lambda: {"alarms": [Alarm("a", zone="hall", over=-1)]}, "-1 for `over`"),
        (lambda: {"alarms": [Alarm("a", room="shop", over=1)]}, "there are no rooms"),
        (lambda: {"alarms": [Alarm("a", speed_kmh=50)]}, "add a ground"),
        (lambda: {"turns": ["west", "north"]}, "unknown line 'north'"),
        (lambda: {"anchor": "centr"}, "did you mean 'centre'"),
    ],
)
def test_mistakes_are_refused_with_the_cause(keywords, message):
    with pytest.raises(InputError, match=message):
        Analytics([WEST], [HALL], **keywords())


def test_a_speeder_who_is_missed_now_and_then_raises_the_alarm():
    analytics, events = Analytics(ground=OVERHEAD, alarms=[Alarm("fast", speed_kmh=35)]), []
    for frame in range(20):
        feet = [] if frame % 4 == 2 else [(100 + 20 * frame, 500)]
        events += analytics.update(tracks_of(boxes_on(feet, 80, 40)), frame / 10, SIZE)
    assert alarms_in(events) == [("alarm_raised", 0.8)]
