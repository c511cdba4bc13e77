"""Runs the kernels, with a slot in their arrays for each track."""

from collections.abc import Mapping
from math import inf, nan
from typing import Any

import numpy as np

from tracker.analytics.events import Event
from tracker.analytics.ground import Ground
from tracker.analytics.heat import HeatMap
from tracker.analytics.layout import new_scene, set_anchors, with_slots
from tracker.analytics.plan import Plan
from tracker.analytics.regions import ANCHORS
from tracker.analytics.reporter import Reporter, tidy_speed
from tracker.columns import ID, METRES, SCORE, SPEED_KMH
from tracker.data import Tracks
from tracker.errors import InputError
from tracker.kernels.analytics import state
from tracker.kernels.analytics.speed import LAG_SECONDS
from tracker.kernels.analytics.step import FrameOfTracks, move_tracks
from tracker.kernels.compiler import bind
from tracker.kernels.pinning import pinner

LONGEST_WAIT = 2.0  # Seconds that a crossing waits for the speed of a track whose box is cut.
_NO_ROWS, _NO_GRIDS = np.empty((0, 8)), np.empty((0, 0, 0))


class Follower:
    """Follows tracks over lines, through zones and across the ground. It forgets those that end."""

    def __init__(self, plan: Plan, camera: str, class_names: Mapping[int, str]) -> None:
        self.lines, self.zones = lines, zones = plan.lines, plan.zones
        ground, anchor = plan.ground, plan.anchor
        self._reporter = Reporter(lines, zones, camera, class_names)
        self.scene = new_scene(lines, zones, class_names)
        self.slots: dict[int, int] = {}  # by id
        self.size = 1.0, 1.0
        self.waiting: list[Any] = []  # crossings, for their speeds
        self._free: list[int] = []
        self._began = inf
        self._last_ids: bytes | None = None  # Most frames have the tracks of the one before, in its order.
        self._last_slots = np.empty(0, np.int64)
        self._anchor, self._has_ground = anchor, ground is not None
        self._measures = state.Measures(nan, ground.matrix if ground else _NO_ROWS, _NO_GRIDS)
        self._set_anchor(anchor or "bottom")
        self._bind()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | dict.fromkeys(("_pin", "_pinned", "_move"))

    def __setstate__(self, fields: dict[str, Any]) -> None:
        """A copy must not work on the arrays of its original."""
        vars(self).update(fields)
        self._bind()

    def fill(self, heat: HeatMap | None) -> None:
        self._measures = self._measures._replace(heat=heat.grids if heat else _NO_GRIDS)

    def move(self, tracks: Tracks, time: float, size: tuple[float, float]) -> tuple[list[Event], np.ndarray]:
        """The events of one frame, and the tracks' speeds, which are attached too if there is a ground."""
        rows, self.size = tracks.rows, size
        if time < self._began:
            self._start_clock(time)
        ids = rows[:, ID].tobytes() + tracks.identities.tobytes()
        if ids != self._last_ids:
            self._last_slots, self._last_ids = self._place(tracks, time), ids
        readings = np.empty((len(rows), 3)) if self._has_ground else _NO_ROWS
        events = self._run(FrameOfTracks(self._last_slots, rows, time, size), readings)
        return events, _attach(tracks, readings) if self._has_ground else readings

    def end(self, ids: list[int], time: float) -> list[Event]:
        if time < self._began:
            self._start_clock(time)
        slots = [self.slots.pop(id) for id in ids if id in self.slots]
        self._free += slots
        self._last_ids = None
        return self._run(FrameOfTracks(np.array(slots, np.int64), _NO_ROWS, time, self.size), _NO_ROWS)

    def locate(self, tracks: Tracks, ground: Ground) -> None:
        """Attach the positions of predicted boxes and the latest speeds, without moving any track."""
        readings = np.full((len(tracks), 3), nan)
        for row, id in enumerate(tracks.ids.tolist()):
            if id in self.slots:
                fit = self.scene.fits[self.slots[id]]
                readings[row] = fit.metres_x, fit.metres_y, fit.speed_kmh
        x1, y1, x2, y2 = tracks.boxes.T
        anchors = np.column_stack([(x1 + x2) / 2, y1 + self._measures.anchor * (y2 - y1)]) / self.size
        is_known = ~np.isnan(readings[:, 0])  # A prediction from a cut box is as short as that was.
        readings[is_known, :2] = ground.to_metres(anchors[is_known])
        _attach(tracks, readings)

    def describe(self, id: int) -> Event:
        return self._reporter.describe(self.scene, self.slots[id], self.size)

    def admit(self, id: int) -> int:
        """A cleared slot for a new track."""
        if not self._free:
            used = len(self.scene.tracks)
            self.scene = with_slots(self.scene, max(16, 2 * used))
            self._pinned = self._pin(self.scene)
            self._free += range(used, len(self.scene.tracks))
        slot = self.slots[id] = self._free.pop()
        self.scene.tracks[slot] = self.scene.fits[slot] = 0
        fit = self.scene.fits[slot]
        self.scene.tracks[slot].id, fit.metres_x, fit.metres_y, fit.speed_kmh = id, nan, nan, nan
        return slot

    def shift_clock(self, seconds: float) -> None:
        scene = self.scene
        for records in scene.sightings, scene.passes, scene.visit_ends, scene.fits:
            records["time"] += seconds
        scene.fits["since"] += seconds
        scene.tracks["rest_time"] += seconds
        self._began += seconds
        self.waiting = [
            crossing._replace(time=round(crossing.time + seconds, 3)) for crossing in self.waiting
        ]

    def forget_speeds(self) -> None:
        self.scene.fits["weight"], self.scene.fits["speed_kmh"] = 0, nan

    def _bind(self) -> None:
        example = FrameOfTracks(self._last_slots, np.empty((3, 8))[::2], 0.0, (1.0, 1.0))
        self._pin = pinner(self.scene)
        self._pinned = self._pin(self.scene)
        self._move = bind(move_tracks, self._pinned, self._measures, example, _NO_ROWS, 0)

    def _start_clock(self, time: float) -> None:
        """No track is older than this. Restored sightings without a time are taken to be from now."""
        self._began = time
        for times in self.scene.sightings["time"], self.scene.passes["time"]:
            times[np.isnan(times)] = time

    def _place(self, tracks: Tracks, time: float) -> np.ndarray:
        """The slots of a frame's tracks."""
        ids = tracks.ids.tolist()
        if len(set(ids)) < len(ids):
            raise InputError("two tracks of one frame have the same id; give each track its own")
        if ids and self._anchor is None:
            self._anchor = "bottom" if tracks.box_format == "xyxy" else "centre"
            self._set_anchor(self._anchor)
        for row, id in enumerate(ids):
            if id not in self.slots:
                self._begin(self.admit(id), tracks, row, time)
        slots = np.array([self.slots[id] for id in ids], np.int64)
        self.scene.tracks["identity"][slots] = tracks.identities
        return slots

    def _begin(self, slot: int, tracks: Tracks, row: int, time: float) -> None:
        x1, y1, x2, y2 = tracks.first_boxes[row].tolist()
        (width, height), age = self.size, float(tracks.ages[row])
        born = max(time - age, self._began) if age > 0 else time
        corners = x1 / width, y1 / height, x2 / width, y2 / height
        self.scene.sightings[slot, state.FIRST] = born, *corners, tracks.rows[row, SCORE]

    def _set_anchor(self, anchor: str) -> None:
        set_anchors(self.scene, self.lines, self.zones, anchor)
        self._measures = self._measures._replace(anchor=ANCHORS[anchor])

    def _run(self, frame: FrameOfTracks, readings: np.ndarray) -> list[Event]:
        events: list[Event] = []
        done = 0
        while done < len(frame.slots):
            done, count = self._move(self._pinned, self._measures, frame, readings, done)
            if count:
                events += self._reporter.events(self.scene, count, self.size)
        if self.waiting or (events and self._has_ground):
            return self._with_speeds(events, frame.time)
        return events

    def _with_speeds(self, events: list[Event], time: float) -> list[Event]:
        """A crossing waits until the fit is of the way on both sides of its line, or its track has ended."""
        last_speeds = {event.track: event.speed_kmh for event in events if event.type == "ended"}
        crossings, self.waiting = self.waiting + [event for event in events if event.type == "crossed"], []
        ready = []
        for crossing in crossings:
            has_ended = crossing.track in last_speeds
            speed = last_speeds[crossing.track] if has_ended else self._speed_of(crossing.track)
            if has_ended or abs(time - crossing.time) >= (LONGEST_WAIT if speed is None else LAG_SECONDS):
                ready.append(crossing if speed is None else crossing._replace(speed_kmh=speed))
            else:
                self.waiting.append(crossing)
        return ready + [event for event in events if event.type != "crossed"]

    def _speed_of(self, id: int) -> float | None:
        return tidy_speed(self.scene.fits["speed_kmh"].item(self.slots[id]))


def _attach(tracks: Tracks, readings: np.ndarray) -> np.ndarray:
    speeds = readings[:, 2]
    tracks.attach(**{METRES: readings[:, :2], SPEED_KMH: speeds})
    return speeds
