"""From what the kernels report to events, with names and with numbers that are rounded for people."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import isfinite
from typing import Any

import numpy as np

from tracker.analytics.events import Event
from tracker.analytics.regions import Line, Zone
from tracker.kernels.analytics import state

# The boxes of a smaller frame are in other units, such as fractions, and need more digits.
LEAST_PIXELS = 100

Size = tuple[float, float]


class Reporter:
    def __init__(
        self, lines: Sequence[Line], zones: Sequence[Zone], camera: str, class_names: Mapping[int, str]
    ) -> None:
        self._camera, self._class_names = camera, class_names
        line_names, zone_names = [line.name for line in lines], [zone.name for zone in zones]
        # The type, the direction, the names of the regions, and whether it has a dwell and an occupancy.
        self._kinds: dict[int, tuple[str, str | None, Sequence[str | None], bool, bool]] = {
            state.STARTED: ("started", None, [None], False, False),
            state.CROSSED_IN: ("crossed", "in", line_names, False, False),
            state.CROSSED_OUT: ("crossed", "out", line_names, False, False),
            state.ENTERED: ("entered", None, zone_names, False, True),
            state.DWELLED: ("dwelled", None, zone_names, True, True),
            state.LEFT: ("left", None, zone_names, True, True),
            state.ENDED: ("ended", None, [None], False, False),
        }

    def events(self, scene: state.Scene, count: int, size: Size) -> list[Event]:
        return self._events(scene.events[:count].tolist(), scene.moments[:count], size)

    def describe(self, scene: state.Scene, slot: int, size: Size) -> Event:
        """An event of no type yet, for a track as it was last seen."""
        track, speed = scene.tracks[slot], scene.fits[slot].speed_kmh.item()
        report = 0.0, speed, state.ENDED, track.id.item(), track.identity.item(), track.class_id.item(), 0, 0
        [event] = self._events([report], scene.sightings[slot, state.NEW :], size)
        return event._replace(type="")

    def _events(self, reports: list[tuple[Any, ...]], sightings: np.ndarray, size: Size) -> list[Event]:
        """From the fields of each EVENT, and its SIGHTING."""
        to_steps, steps = _rounding(size)
        numbers = sightings.view(np.float64).reshape(-1, 6)
        moments = (np.floor(numbers * to_steps + 0.5) / steps).tolist()  # np.rint would give -0.0.
        events = []
        for report, (time, x1, y1, x2, y2, score) in zip(reports, moments, strict=True):
            dwell, speed, kind, id, identity, class_id, region, occupancy = report
            type, direction, names, has_dwell, has_occupancy = self._kinds[kind]
            fields = (
                type,
                time,
                self._camera,
                id,
                self._class_names.get(class_id, class_id),
                names[region],
                direction,
                round(1000 * dwell) / 1000 if has_dwell and isfinite(dwell) else None,
                identity,
                (x1, y1, x2, y2) if isfinite(x1 + y2) else None,
                score if isfinite(score) else None,
                tidy_speed(speed),
                None,
                occupancy if has_occupancy else None,
            )
            events.append(tuple.__new__(Event, fields))  # Event(*fields) takes three times as long.
        return events


def tidy_speed(kmh: float) -> float | None:
    return round(10 * kmh) / 10 if isfinite(kmh) else None


@lru_cache(maxsize=64)
def _rounding(size: Size) -> tuple[np.ndarray, np.ndarray]:
    """For each field of a sighting: the factor to the steps that it is rounded to, and those in a unit."""
    parts = 10 if max(size) >= LEAST_PIXELS else 10_000
    steps = np.array([1000, parts, parts, parts, parts, 1000.0])
    return steps * (1, *size, *size, 1), steps
