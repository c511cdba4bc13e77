"""Tracks in, events and counts out."""

from collections import Counter
from collections.abc import Iterable
from math import isfinite
from operator import attrgetter
from typing import Any

import numpy as np

from tracker.analytics.alarms import Alarm, Latch
from tracker.analytics.events import Event
from tracker.analytics.follower import Follower
from tracker.analytics.ground import Ground
from tracker.analytics.heat import HeatMap
from tracker.analytics.plan import Plan
from tracker.analytics.regions import Line, Zone, as_names
from tracker.analytics.rooms import Headcount, Room
from tracker.analytics.storage import read_state, save_tracks
from tracker.data import ClassNames, Tracks, names_by_number
from tracker.errors import InputError
from tracker.kernels.analytics.state import ENTRY, EXIT, INSIDE, LAST


class Analytics:
    """Turns the tracks of one tracker into events and counts. It keeps nothing about a track that has ended.

    `counts[line, class, direction]` is the number of crossings, `visits[zone]` that of entries, and
    `turns[from line, to line, class]` that of turns. The keyword `turns` is True, or names some lines.
    """

    def __init__(
        self,
        lines: Iterable[Line] = (),
        zones: Iterable[Zone] = (),
        camera: str = "",
        class_names: ClassNames = (),
        *,
        ground: Ground | None = None,
        rooms: Iterable[Room] = (),
        alarms: Iterable[Alarm] = (),
        turns: bool | Iterable[str] = False,
        anchor: str | None = None,
        heat: HeatMap | None = None,
    ) -> None:
        self.lines, self.zones = tuple(lines), tuple(zones)
        self.rooms, self.alarms = tuple(rooms), tuple(alarms)
        self.camera, self.ground = camera, ground
        turns = turns if isinstance(turns, bool) else as_names(turns)
        self._plan = Plan(self.lines, self.zones, self.rooms, self.alarms, ground, turns, anchor)
        self._class_names = names_by_number(class_names)
        self.counts: Counter[tuple[str, str | int, str]] = Counter()
        self.visits: Counter[str] = Counter()
        self.turns: Counter[tuple[str, str, str | int]] = Counter()
        self._follower = Follower(self._plan, camera, self._class_names)
        self._headcounts = {room.name: Headcount(room, camera) for room in self.rooms}
        self._latches = [Latch(alarm, camera) for alarm in self.alarms]
        self._zone_indices = {zone.name: index for index, zone in enumerate(self.zones)}
        self._turning_lines = self._plan.turning_lines()
        self._origins: dict[int, str] = {}  # The last of those that each track crossed.
        self.heat = heat

    @property
    def heat(self) -> HeatMap | None:
        return self._heat

    @heat.setter
    def heat(self, heat: HeatMap | None) -> None:
        self._heat = heat
        self._follower.fill(heat)

    def update(self, tracks: Tracks, time: float, size: tuple[float, float]) -> list[Event]:
        """The events caused by one result of `Tracker.update` or `finish`. `size` is (width, height).

        With a ground, the tracks gain the extras `metres` and `speed_kmh`.
        """
        if not (len(size) == 2 and size[0] > 0 and size[1] > 0):
            raise InputError(f"the frame's size is {size}; give its (width, height) in the boxes' units")
        if not isfinite(time := float(time)):
            raise InputError(f"the frame's time is {time}; give it in seconds")
        events = self._reset_rooms(time) if self._headcounts else []
        found, speeds = self._follower.move(tracks, time, (float(size[0]), float(size[1])))
        if ended := tracks.ended.tolist():
            found += self._follower.end(ended, time)
        if found:
            events += self._tally(found, time)
        for latch in self._latches:
            events += self._watch(latch, tracks, speeds, time)
        return events

    def locate(self, tracks: Tracks) -> Tracks:
        """With a ground, give a result of `Tracker.predict` its `metres` and the latest `speed_kmh`."""
        if self.ground:
            self._follower.locate(tracks, self.ground)
        return tracks

    def end_all(self, time: float) -> list[Event]:
        """End every track and clear every alarm, for when the tracker is gone."""
        time = float(time)
        events = self._tally(self._follower.end(list(self._follower.slots), time), time)
        return events + [event for latch in self._latches for event in latch.release(time, at_once=True)]

    def with_regions(self, lines: Iterable[Line], zones: Iterable[Zone]) -> "Analytics":
        """The same tracks and counts under other lines and zones, without what needs those that are gone."""
        return self.with_plan(self._plan.with_regions(tuple(lines), tuple(zones)))

    def with_plan(self, plan: Plan) -> "Analytics":
        """The same tracks and counts under another plan."""
        changed = Analytics(camera=self.camera, class_names=self._class_names, heat=self.heat, **vars(plan))
        changed.restore(self.state())
        if (plan.ground, plan.anchor) != (self.ground, self._plan.anchor):
            changed._follower.forget_speeds()  # Every position leaps.
        return changed

    def closing_events(self, heir: "Analytics", time: float) -> list[Event]:
        """The ends of the visits and the alarms that `heir`, which takes over, does not carry on."""
        events = []
        for zone, dwells in self.occupants().items():
            for gone, (id, dwell) in enumerate({} if zone in heir._zone_indices else dwells.items(), 1):
                left = self._follower.describe(id)._replace(type="left", name=zone)
                events.append(left._replace(dwell=round(dwell, 3), occupancy=len(dwells) - gone))
        cleared = [name for name in self.raised() if name not in heir.raised()]
        return events + [Event("alarm_cleared", round(time, 3), self.camera, name=name) for name in cleared]

    def pass_time(self, time: float) -> list[Event]:
        """What happens by itself while no frames come: rooms are reset, and alarms cleared."""
        events = self._reset_rooms(time) + self._tally(self._follower.end([], time), time)
        for latch in self._latches:
            if latch.alarm.over is not None and self._occupancy_of(latch.alarm) > latch.alarm.over:
                continue
            events += latch.release(time)
        return events

    def shift_clock(self, seconds: float) -> None:
        """Call it when the clock of `update` has stepped, so that dwell times, speeds and alarms do not."""
        self._follower.shift_clock(seconds)
        for headcount in self._headcounts.values():
            headcount.shift_clock(seconds)
        for latch in self._latches:
            latch.shift_clock(seconds)

    def occupants(self) -> dict[str, dict[int, float]]:
        """For each zone, the ids in it and the seconds that each has been there."""
        scene = self._follower.scene
        found: dict[str, dict[int, float]] = {zone.name: {} for zone in self.zones}
        slots, zones = (scene.presence >= INSIDE).nonzero()
        ends, last_seen = scene.visit_ends["time"][slots, zones], scene.sightings["time"][slots, LAST]
        dwells = np.where(scene.visits["is_within"][slots, zones], last_seen, ends[:, EXIT]) - ends[:, ENTRY]
        for zone, id, dwell in zip(
            zones.tolist(), scene.tracks["id"][slots].tolist(), dwells.tolist(), strict=True
        ):
            found[self.zones[zone].name][id] = dwell
        return found

    def occupancy(self) -> dict[str, int]:
        """How many are in each zone and each room."""
        zones = dict(zip(self._zone_indices, self._follower.scene.occupancy.tolist(), strict=True))
        return zones | {name: headcount.occupancy for name, headcount in self._headcounts.items()}

    def raised(self) -> dict[str, float]:
        """The alarms that are raised now, and since when."""
        return {latch.alarm.name: time for latch in self._latches if (time := latch.raised) is not None}

    def totals(self) -> dict[str, Counter[str]]:
        """For each line, the crossings of all classes by direction."""
        totals: dict[str, Counter[str]] = {line.name: Counter() for line in self.lines}
        for (name, _, direction), count in dict(self.counts).items():  # Another thread may be counting.
            totals[name][direction] += count
        return totals

    def turn_totals(self) -> Counter[str]:
        """The turns of all classes, under names such as "north to east"."""
        totals: Counter[str] = Counter()
        for (origin, line, _), count in dict(self.turns).items():
            totals[f"{origin} to {line}"] += count
        return totals

    def summary(self) -> list[str]:
        """The totals as text, one entry for each line, zone, room, turn and alarm."""
        return [
            *(f"{name}: {total['in']} in, {total['out']} out" for name, total in self.totals().items()),
            *(f"{zone.name}: {self.visits[zone.name]} entered" for zone in self.zones),
            *(f"{name}: {headcount.occupancy} inside" for name, headcount in self._headcounts.items()),
            *(f"{turn}: {count} turned" for turn, count in sorted(self.turn_totals().items())),
            *(f"{latch.alarm.name}: {latch.times_raised} raised" for latch in self._latches),
        ]

    def state(self) -> dict[str, Any]:
        """The counts, the alarms and where each current track stands, in a form that JSON can hold."""
        return {
            "counts": list(self.counts.items()),
            "visits": dict(self.visits),
            "turns": list(self.turns.items()),
            "origins": list(self._origins.items()),
            "rooms": {name: (each.occupancy, each.changed) for name, each in self._headcounts.items()},
            "alarms": {latch.alarm.name: latch.state() for latch in self._latches},
            "size": self._follower.size,
            "waiting": list(self._follower.waiting),
            "tracks": save_tracks(self._follower),
        }

    def restore(self, state: dict[str, Any]) -> None:
        """Carry on from a `state()`, whose lines, zones, rooms and alarms may differ from these.

        One that is damaged is refused, and changes nothing.
        """
        follower = Follower(self._plan, self.camera, self._class_names)
        saved, self._follower = read_state(state, follower), follower
        follower.fill(self.heat)
        names, turning = {line.name for line in self.lines}, self._turning_lines
        self.counts = Counter({key: count for key, count in saved.counts if key[0] in names})
        self.visits = Counter({zone.name: saved.visits.get(zone.name, 0) for zone in self.zones})
        self.turns = Counter({key: count for key, count in saved.turns if turning >= set(key[:2])})
        self._origins = {id: line for id, line in saved.origins if line in turning}
        for name, headcount in self._headcounts.items():
            headcount.occupancy, headcount.changed = saved.rooms.get(name, (0, 0.0))
        for latch in self._latches:
            latch.restore(saved.alarms.get(latch.alarm.name, (None, 0.0, 0, [])))

    def _reset_rooms(self, time: float) -> list[Event]:
        due = [headcount for headcount in self._headcounts.values() if time >= headcount.next_reset]
        return [event for headcount in due for event in headcount.reset_if_due(time)]

    def _tally(self, found: list[Any], time: float) -> list[Event]:
        """Count the tracks' own events. Returns them in order of time, with those that they cause."""
        events = []
        for event in sorted(found, key=attrgetter("time")):
            events.append(event)
            if event.type == "crossed":
                events += self._tally_crossing(event, time)
            elif event.type == "entered":
                self.visits[event.name] += 1
            elif event.type == "ended":
                self._origins.pop(event.track, None)
        return events

    def _tally_crossing(self, crossing: Any, time: float) -> list[Event]:
        events = []
        self.counts[crossing.name, crossing.class_name, crossing.direction] += 1
        if crossing.name in self._turning_lines:
            if (origin := self._origins.get(crossing.track)) is not None:
                self.turns[origin, crossing.name, crossing.class_name] += 1
                events.append(crossing._replace(type="turned", origin=origin, direction=None))
            self._origins[crossing.track] = crossing.name
        for headcount in self._headcounts.values():
            events += headcount.count(crossing)
        for latch in self._latches:
            if latch.alarm.is_broken_by(crossing):
                events += latch.trip(crossing, time)
        return events

    def _watch(self, latch: Latch, tracks: Tracks, speeds: np.ndarray, time: float) -> list[Event]:
        """Raise or clear an alarm by what lasts: a crowd, or a speed."""
        alarm = latch.alarm
        if alarm.over is not None:
            occupancy = self._occupancy_of(alarm)
            if latch.overdue([None] if occupancy > alarm.over else [], time):
                return latch.trip(Event("", round(time, 3), self.camera, occupancy=occupancy), time)
        elif alarm.line is None:
            missed = self._missed(latch.onsets, tracks) if latch.onsets else ()
            if overdue := latch.overdue(self._speeders(alarm, tracks, speeds), time, missed):
                return latch.trip(self._follower.describe(overdue[0]), time)
        return latch.release(time)

    def _occupancy_of(self, alarm: Alarm) -> int:
        if alarm.zone is None:
            return self._headcounts[alarm.place[1]].occupancy
        return self._follower.scene.occupancy.item(self._zone_indices[alarm.zone])

    def _missed(self, ids: Iterable[int], tracks: Tracks) -> set[int]:
        """Those that have not ended, and yet are not among a frame's tracks."""
        return (self._follower.slots.keys() & ids).difference(tracks.ids.tolist())

    def _speeders(self, alarm: Alarm, tracks: Tracks, speeds: np.ndarray) -> list[int]:
        rows = (speeds > alarm.speed_kmh).nonzero()[0]
        if not len(rows):
            return []
        slots, presence = self._follower.slots, self._follower.scene.presence
        ids = [id for id in tracks.ids[rows].tolist() if id in slots]
        if alarm.zone is None:
            return ids
        return [id for id in ids if presence[slots[id], self._zone_indices[alarm.zone]] >= INSIDE]
