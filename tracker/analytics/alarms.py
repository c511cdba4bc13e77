"""Named alarms, each of which is raised once and cleared once, however long its cause lasts."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import inf
from typing import Any, TypeVar

from tracker.analytics.events import Event
from tracker.errors import InputError, unknown

DIRECTIONS = "in", "out"
# What sets off an alarm, and the places that it can be tied to.
_CAUSES = {"over": ("zone", "room"), "direction": ("line",), "speed_kmh": ("line", "zone", "")}
SPEEDING_SECONDS = 0.5  # A speed is too noisy to go by one frame.

Culprit = TypeVar("Culprit", int, None)  # A track's id, or None for a crowd.
LatchState = tuple[float | None, float, int, list[tuple[int | None, float]]]


@dataclass(frozen=True)
class Alarm:
    """One of three kinds, by the keyword that is given:

    - `over`: more than so many are in a `zone` or a `room`, for `seconds`;
    - `direction`: a track crosses a `line` this way, which is the wrong one;
    - `speed_kmh`: a track is faster over a `line`, or for `seconds` in a `zone` or anywhere.

    It is cleared once it has had no cause for `clear_seconds`.
    """

    name: str
    zone: str | None = None
    room: str | None = None
    line: str | None = None
    over: int | None = None
    direction: str | None = None
    speed_kmh: float | None = None
    seconds: float | None = None
    clear_seconds: float = 3.0

    def __post_init__(self) -> None:
        owner = f"alarm {self.name!r}"
        causes = [cause for cause in _CAUSES if getattr(self, cause) is not None]
        if len(causes) != 1 or len(self._places()) > 1 or self.place[0] not in _CAUSES[causes[0]]:
            raise InputError(
                f"{owner} needs one cause: `over` with a zone or a room, `direction` with a line, "
                "or `speed_kmh` with a line, a zone or neither"
            )
        if self.direction is not None and self.direction not in DIRECTIONS:
            raise InputError(f"{owner}: {unknown('direction', self.direction, DIRECTIONS)}")
        if self.line is not None and self.seconds is not None:
            raise InputError(f"{owner} is on a line, and a crossing takes no time; leave out `seconds`")
        for key in "over", "speed_kmh", "seconds", "clear_seconds":
            if not 0 <= (value := getattr(self, key) or 0) < inf:
                raise InputError(f"{owner} has {value} for `{key}`; give 0 or more")

    @property
    def place(self) -> tuple[str, str]:
        """What it is tied to, as ("zone", NAME), or ("", "") for anywhere."""
        return next(iter(self._places().items()), ("", ""))

    def is_broken_by(self, crossing: Event) -> bool:
        if crossing.name != self.line:
            return False
        if self.speed_kmh is None:
            return crossing.direction == self.direction
        return (crossing.speed_kmh or 0) > self.speed_kmh

    def _places(self) -> dict[str, str]:
        return {what: name for what in ("zone", "room", "line") if (name := getattr(self, what)) is not None}


class Latch:
    """One alarm's state."""

    def __init__(self, alarm: Alarm, camera: str) -> None:
        self.alarm, self._camera = alarm, camera
        self.raised: float | None = None  # when it was, while it is
        self.last_cause, self.times_raised = 0.0, 0
        self.onsets: dict[Any, float] = {}  # since when each culprit has been one
        is_speeding = alarm.speed_kmh is not None and alarm.line is None
        self._wait = alarm.seconds if alarm.seconds is not None else SPEEDING_SECONDS * is_speeding

    def state(self) -> LatchState:
        return self.raised, self.last_cause, self.times_raised, list(self.onsets.items())

    def restore(self, state: LatchState) -> None:
        self.raised, self.last_cause, self.times_raised, onsets = state
        self.onsets = dict(onsets)

    def shift_clock(self, seconds: float) -> None:
        self.raised = None if self.raised is None else self.raised + seconds
        self.last_cause += seconds
        self.onsets = {culprit: onset + seconds for culprit, onset in self.onsets.items()}

    def overdue(self, culprits: list[Culprit], time: float, unseen: Iterable[int] = ()) -> list[Culprit]:
        """Those of the present culprits that have been so for long enough. The `unseen` keep their onsets."""
        if not (culprits or self.onsets):
            return culprits
        onsets = {culprit: self.onsets.get(culprit, time) for culprit in culprits}
        self.onsets = onsets | {id: self.onsets[id] for id in unseen}
        if culprits:
            self.last_cause = time
        return [culprit for culprit, onset in onsets.items() if time - onset >= self._wait - 1e-6]

    def trip(self, cause: Event, time: float) -> list[Event]:
        """Raise the alarm with the details of `cause`, unless it is raised."""
        self.last_cause = time
        if self.raised is not None:
            return []
        self.raised, self.times_raised = cause.time, self.times_raised + 1
        return [cause._replace(type="alarm_raised", name=self.alarm.name)]

    def release(self, time: float, at_once: bool = False) -> list[Event]:
        """Clear the alarm, if it is raised and its time has come."""
        if self.raised is None or not (at_once or time - self.last_cause > self.alarm.clear_seconds):
            return []
        self.raised, self.onsets = None, {}
        return [Event("alarm_cleared", round(time, 3), self._camera, name=self.alarm.name)]
