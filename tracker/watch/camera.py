"""One live source followed without end: its tracks, its events and whether it is up."""

import logging
import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from tracker.analytics import Analytics, Event, Line, Zone
from tracker.detectors.protocol import class_names_of
from tracker.errors import TrackerError
from tracker.pipeline import Pipeline, Step
from tracker.video.frames import Frame
from tracker.video.live import LiveSource
from tracker.watch.meter import Meter

_GAP_MARGIN = 0.75  # The tracker forgives a track a frame or so beyond `lost_seconds`.

log = logging.getLogger("tracker")


class Progress(NamedTuple):
    shown: Step | None  # The newest frame with its tracks. None if no frame came.
    detected: Step | None  # The frame behind the events, which is an older one where detection runs aside.
    events: list[Event]  # Timed by the wall clock.


class Camera:
    """Call `step` again and again, from one thread, while `source` is open."""

    def __init__(
        self,
        name: str,
        source: LiveSource,
        pipeline: Pipeline,
        lines: Iterable[Line] = (),
        zones: Iterable[Zone] = (),
    ) -> None:
        self.name, self.source, self.pipeline = name, source, pipeline
        self.class_names = class_names_of(pipeline.detector)
        self.analytics = Analytics(lines, zones, name, self.class_names)
        self.meter = Meter()
        self.up: bool | None = None  # None until it is known.
        self.problem: str | None = None
        self.size: tuple[int, int] | None = None
        self.track_count = 0
        self._last: Frame | None = None
        self._silent_since: float | None = None
        self._clock = self._longest_gap = 0.0
        self._detector_thread = ThreadPoolExecutor(1, "detector")
        self._detecting: tuple[Frame, Future] | None = None
        self._frames_to_skip = 0

    def step(self, wait: float = 0.25) -> Progress:
        """Track the newest frame, waiting up to `wait` seconds for one."""
        self._silent_since = self._silent_since or time.monotonic()
        frame = self.source.read(wait)
        if frame is None:
            return Progress(None, None, self._check_silence())
        self._silent_since = None
        now = time.time() - (time.monotonic() - self.source.started - frame.time)
        size = frame.image.shape[1], frame.image.shape[0]
        rewound = self.source.file and self._last and frame.index <= self._last.index
        events = self.finish(now) if rewound or size != self.size else []
        self.size = size
        shown, detected = self._track(frame._replace(time=self._advance_clock(frame)))
        if self.up is False:
            log.warning("%s is up again.", self.name)
            events.append(Event("camera_up", round(now, 3), self.name))
        self.up, self.problem, self.track_count = True, None, len(shown.tracks)
        if detected:
            events += self.analytics.update(detected.tracks, round(now, 3), size)
        self.meter.add(time.monotonic() - self.source.arrived)
        return Progress(shown._replace(frame=frame), detected, events)

    def finish(self, now: float) -> list[Event]:
        """End every track."""
        self._detecting, self.track_count = None, 0
        return self.analytics.update(self.pipeline.tracker.finish(), round(now, 3), self.size or (1, 1))

    def fail(self, error: Exception) -> list[Event]:
        """Mark the camera as down because `step` raised."""
        cause = str(error) if isinstance(error, TrackerError) else repr(error)
        return self._go_down(f"tracking failed: {cause}")

    def _check_silence(self) -> list[Event]:
        if self.source.ended:
            return self.finish(time.time()) + self._go_down(self.source.problem or "it is closed")
        patience = self.source.timeout * (1 if self._last else 3)
        if self.source.problem or time.monotonic() - (self._silent_since or 0) > patience:
            return self._go_down(self.source.problem or "it sends no frames")
        return []

    def _go_down(self, problem: str) -> list[Event]:
        was_down, self.up, self.problem, self.track_count = self.up is False, False, problem, 0
        if was_down:
            return []
        log.warning("%s is down: %s.", self.name, problem)
        return [Event("camera_down", round(time.time(), 3), self.name)]

    def _advance_clock(self, frame: Frame) -> float:
        """The tracker's time, on which an outage is long enough to end moving tracks but not parked ones."""
        if self._last is None:
            tracker = self.pipeline.tracker
            self._longest_gap = max(tracker.settings["lost_seconds"], 1) + _GAP_MARGIN
            self._clock = (tracker.time or 0) + self._longest_gap
        else:
            self._clock += min(frame.time - self._last.time, self._longest_gap)
        self._last = frame
        return self._clock

    def _track(self, frame: Frame) -> tuple[Step, Step | None]:
        if self.pipeline.detect_every == 1:
            step = self.pipeline.step(frame)
            return step, step
        # The detector works aside, so that the picture does not halt for it.
        tracker, detected = self.pipeline.tracker, None
        if self._detecting and self._detecting[1].done():
            (earlier, job), self._detecting = self._detecting, None
            boxes, motion = job.result()
            detected = Step(earlier, boxes, tracker.update(boxes, earlier.time, motion), [])
        self._frames_to_skip -= 1
        if not self._detecting and self._frames_to_skip <= 0:
            self._detecting = frame, self._detector_thread.submit(self.pipeline.observe, frame)
            self._frames_to_skip = self.pipeline.detect_every
        return Step(frame, None, tracker.predict(frame.time), []), detected
