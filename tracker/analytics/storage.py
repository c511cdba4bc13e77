"""The state of `Analytics`, to and from a form that JSON can hold."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import isfinite, nan
from typing import Any

import numpy as np

from tracker.analytics.alarms import LatchState
from tracker.analytics.events import Event
from tracker.analytics.follower import Follower
from tracker.analytics.regions import Line
from tracker.errors import InputError
from tracker.kernels.analytics import state

Saved = dict[str, Any]
LARGEST = 1e100  # Kernels multiply what is saved.
_MISFITS = ValueError, TypeError, LookupError, AttributeError, OverflowError


@dataclass
class State:
    """Release 0.1 had none of the fields that have defaults."""

    counts: list[tuple[tuple[str, str | int, str], int]]
    visits: dict[str, int]
    tracks: list[Saved]
    size: tuple[float, float] = (1, 1)
    waiting: list[Event] = field(default_factory=list)
    turns: list[tuple[tuple[str, str, str | int], int]] = field(default_factory=list)
    origins: list[tuple[int, str]] = field(default_factory=list)
    rooms: dict[str, tuple[int, float]] = field(default_factory=dict)
    alarms: dict[str, LatchState] = field(default_factory=dict)


def read_state(given: Saved, follower: Follower) -> State:
    """Check a state, and put its tracks in a new follower, whose lines and zones may be others."""
    import msgspec

    try:
        whole = msgspec.convert(given, State)
        for saved in whole.tracks:
            is_current = "sightings" in saved
            _restore_track(follower, saved if is_current else _from_first_release(saved, follower.lines))
        if not all(0 < side < LARGEST for side in whole.size):
            raise ValueError(f"the frame's size is {whole.size}")
    except (msgspec.ValidationError, *_MISFITS) as error:
        raise InputError(f"the state is damaged ({error!r:.200}); give one from state()") from error
    names = {line.name for line in follower.lines}
    follower.size = whole.size
    follower.waiting = [each for each in whole.waiting if each.name in names and each.track in follower.slots]
    return whole


def save_tracks(follower: Follower) -> list[Saved]:
    """Each table is taken for all tracks at once: `watch` saves at every event."""
    scene, slots = follower.scene, list(follower.slots.values())
    keys = list(map(_key, follower.lines))
    tables = scene.tracks, scene.fits, scene.sightings, scene.passages
    tracks = [
        {
            "track": track,
            "fit": fit,
            "sightings": sightings,
            "lines": {key: {"passage": passage} for key, passage in zip(keys, passages, strict=True)},
            "zones": {},
        }
        for track, fit, sightings, passages in zip(*(_fields(table[slots]) for table in tables), strict=True)
    ]
    for row, line in np.argwhere(scene.passages["pending"][slots]).tolist():
        tracks[row]["lines"][keys[line]]["pass"] = _fields(scene.passes[slots[row], line])
    for row, zone in np.argwhere(scene.presence[slots]).tolist():
        tracks[row]["zones"][follower.zones[zone].name] = {
            "presence": scene.presence.item(slots[row], zone),
            "visit": _fields(scene.visits[slots[row], zone]),
            "ends": _fields(scene.visit_ends[slots[row], zone]),
        }
    return tracks


def _restore_track(follower: Follower, saved: Saved) -> None:
    if (id := saved["track"]["id"]) in follower.slots or not isinstance(id, int):
        raise ValueError(f"the id {id} is given twice, or is no whole number")
    slot = follower.admit(id)
    scene = follower.scene
    _fill(scene.tracks[slot], saved["track"] | {"is_located": False})
    _fill(scene.fits[slot], saved["fit"])
    _fill(scene.sightings[slot], saved["sightings"])
    for index, line in enumerate(follower.lines):
        if passage := saved["lines"].get(_key(line)):
            _fill(scene.passages[slot, index], passage["passage"])
            _fill(scene.passes[slot, index], passage.get("pass", {}))
    for index, zone in enumerate(follower.zones):
        if visit := saved["zones"].get(zone.name):
            if not (visit["presence"] in range(state.OVERSTAYED + 1) and scene.tracks[slot].sightings > 0):
                raise ValueError(f"track {id} cannot be in {zone.name!r} so")
            scene.presence[slot, index] = visit["presence"]
            scene.occupancy[index] += visit["presence"] >= state.INSIDE
            _fill(scene.visits[slot, index], visit["visit"])
            _fill(scene.visit_ends[slot, index], visit["ends"])


def _fields(records: Any) -> Any:
    """By name, so that later releases can add some. JSON has no NaN."""
    names = records.dtype.names

    def named(values: Any) -> Any:
        if isinstance(values, list):
            return list(map(named, values))
        if not isfinite(sum(values)):
            values = [value if isfinite(value) else None for value in values]
        return dict(zip(names, values, strict=True))

    return named(records.tolist())


def _fill(records: Any, saved: Any) -> None:
    if isinstance(saved, list):
        for record, fields in zip(records, saved, strict=True):
            _fill(record, fields)
    else:
        for name, value in saved.items():
            if value is not None and abs(value) > LARGEST:
                raise ValueError(f"{name} is {value}")
            records[name] = nan if value is None else value


def _key(line: Line) -> str:
    """A pass through a line means nothing once the line is moved, so lines are known by their points."""
    return str(line.points)


def _from_first_release(saved: Saved, lines: Sequence[Line]) -> Saved:
    """Release 0.1 kept a track's anchor and its sides of the lines, and neither boxes nor their times."""
    id, class_id, x, y, is_moving, _ = saved["track"]
    stays = {name: stay for name, (_, stay) in saved["zones"].items()}
    unseen = dict.fromkeys(state.SIGHTING.names or (), nan)
    last = unseen | {"time": max((until for _, until in stays.values()), default=nan)}
    track = {"id": id, "identity": id, "class_id": class_id, "sightings": 1, "x": x, "top": y}
    track |= {"rest_x": x, "rest_y": y, "rest_time": nan if is_moving else 0.0, "velocity_x": nan}
    passages = {}
    for line in lines:
        side, has_passed = saved["lines"].get(_key(line), (0, False))
        (x1, y1), (x2, y2) = line.points[:2]
        now = 1 if (x - x1) * (y2 - y1) > (y - y1) * (x2 - x1) else -1
        passage = {
            "pending": now if has_passed and now != side else 0,
            "is_placed": side != 0,
            "sightings": state.SURE_SIGHTINGS,
        }
        passages[_key(line)] = {"passage": passage, "pass": unseen}
    zones = {
        name: {
            "presence": presence + 1,  # TOUCHED has come in before INSIDE.
            "visit": {"is_within": True},
            "ends": [unseen | {"time": time} for time in stays[name]],
        }
        for name, (presence, _) in saved["zones"].items()
    }
    return {"track": track, "fit": {}, "sightings": [last] * 4, "lines": passages, "zones": zones}
