"""One live source followed without end: its tracks, its events and whether it is up."""

import threading
import time
from collections import deque
from typing import NamedTuple

from tracker.analytics import Analytics, Event, HeatMap
from tracker.data import Detections, Frame
from tracker.detectors.choice import detector_kind
from tracker.detectors.filters import BoxFilter, refiltered
from tracker.errors import InputError, TrackerError, log
from tracker.outputs.blur import Blur
from tracker.outputs.presenter import Presenter
from tracker.pipeline import Observation, Pipeline, Step
from tracker.settings import Settings
from tracker.tracking.tracker import Tracker
from tracker.video.live import LiveSource
from tracker.watch.blindness import CAUSES, Blindness, Cause
from tracker.watch.clock import EARLIEST, WallClock
from tracker.watch.detector_thread import DetectorThread
from tracker.watch.meter import Meter
from tracker.watch.rest import RestingNetwork

_GAP_MARGIN = 0.75  # The tracker forgives a track a frame or so beyond `lost_seconds`.


class Update(NamedTuple):
    """Its frames are blurred already."""

    shown: Step | None  # The newest frame with its tracks. None if no frame came.
    detected: Step | None  # The frame behind the events, which is an older one where detection runs aside.
    events: list[Event]  # Timed by the wall clock.


class Camera:
    """Call `step` again and again, from one thread at a time, while `source` is open.

    With `keeps_pace`, as with `detect_every`, frames do not wait for the detector, and show predictions.
    Where objects are blurred they do wait, or a newcomer would be shown before the detector found them.
    """

    def __init__(
        self,
        name: str,
        source: LiveSource,
        pipeline: Pipeline,
        keeps_pace: bool = False,
        blur: Blur | None = None,
        settings: Settings | None = None,
    ) -> None:
        self.name, self.source, self.pipeline = name, source, pipeline
        self._keeps_pace, self._presenter = keeps_pace, Presenter(pipeline, blur)
        self.heat = self.analytics.heat = HeatMap()
        self.settings = settings or Settings()
        self._replans: deque[tuple[Settings, threading.Event]] = deque()
        self.meter, self.blindness, self.clock = Meter(), Blindness(), WallClock()
        self.heat_since = self.clock.now()
        self.up: bool | None = None  # Whether frames come and are tracked. None until it is known.
        self.blind: Cause | None = None
        self.blind_since = 0.0
        self._why_down: str | None = None
        self.size: tuple[int, int] | None = None
        self.track_count = 0
        self._events: list[Event] = []
        self._patience = 3 * source.timeout  # For connecting and detecting, which take longer than a frame.
        self._last: Frame | None = None
        self._silent_since: float | None = None
        self._has_lost_sight = False
        # On the tracker's time, an outage is long enough to end moving tracks but not parked ones.
        self._tracker_time = 0.0
        self._longest_gap = max(pipeline.tracker.settings["lost_seconds"], 1) + _GAP_MARGIN
        self.seen_at: float | None = None  # The last frame's time on the wall clock, of an earlier run too.
        self._offset: float | None = None  # The wall clock's, as the analytics know it.
        self._detecting = DetectorThread()
        self.is_light = settings is not None and _is_light(settings)
        self._spare_tracker: Tracker | None = None  # Until a saved one has taken detections.

    @property
    def analytics(self) -> Analytics:
        assert self.pipeline.analytics
        return self.pipeline.analytics

    @property
    def state(self) -> str:
        """`starting`, `ok`, `down`, or a cause of blindness."""
        return "starting" if self.up is None else (self.blind or "ok") if self.up else "down"

    @property
    def problem(self) -> str | None:
        return CAUSES[self.blind] if self.up and self.blind else self._why_down

    def step(self, wait: float = 0.25) -> Update:
        """Track the newest frame, waiting up to `wait` seconds for one."""
        self._silent_since = self._silent_since or time.monotonic()
        frame = self.source.read(wait)
        self._catch_up()
        if frame is None:
            self._check_silence(time.monotonic() - self._silent_since)
            return self._update()
        self._silent_since = None
        if self._last is None:
            self._lose_sight()  # A restart is an outage too.
        now = self._wall_time(frame.time)
        rewound = self.source.file and self._last and frame.index <= self._last.index
        if rewound or frame.size != self.size:
            self._end_tracks(now)
        self._advance_time(frame)
        self.size, self.seen_at, self._has_lost_sight = frame.size, now, False
        self.blindness.see(timed := frame._replace(time=self._tracker_time))
        shown, detected = self._track(timed, now)
        if detected:
            self._come_up(now)
            self.track_count = len(detected.tracks)
            self._events += detected.events
            has_given_up = self.pipeline.detector.has_given_up
            self.blindness.note_detection(detected.frame, self.pipeline.detect_every, has_given_up)
        elif self._detecting.busy_seconds >= self._patience:
            self._go_down("its detector does not answer")
        if self.up and self.blindness.cause != self.blind:
            self._change_sight(now)
        self.meter.add(time.monotonic() - self.source.arrived)
        return self._update(shown._replace(frame=shown.frame._replace(time=frame.time)), detected)

    def check_plan(self, settings: Settings) -> None:
        """Raise if `replan` would."""
        Analytics(class_names=self.pipeline.detector.class_names, **vars(settings.regions()))
        settings.box_filter()

    def replan(self, settings: Settings) -> threading.Event:
        """Take the regions and filters of `settings` at the next step, which sets the event. Thread-safe."""
        self.check_plan(settings)
        self._replans.append((settings, adopted := threading.Event()))
        return adopted

    def clear_heat(self) -> None:
        """For any thread."""
        self.heat.grids.fill(0)
        self.heat_since = self.clock.now()

    def carry_on_with(self, saved: Tracker) -> None:
        """Use the tracker of an earlier run, with today's settings."""
        saved.configure(**self.pipeline.tracker.settings)
        self._spare_tracker, self.pipeline.tracker = self.pipeline.tracker, saved

    def carry_on_from(self, seen_at: float | None) -> None:
        """Give the time of an earlier run's last frame, after restoring the analytics."""
        outage, self.seen_at = self.clock.now() - seen_at if seen_at else 0, seen_at
        if outage < 0 or (seen_at and seen_at < EARLIEST):  # The clock has been set meanwhile.
            self._shift_clock(outage)
        self._offset = self.clock.offset()

    def abandon_tracks(self, last_id: int) -> list[Event]:
        """End those of an earlier run, whose ids went up to `last_id`."""
        log.warning("%s: its saved tracks cannot be used, and end.", self.name)
        self.pipeline.tracker.continue_ids_after(last_id)
        return self.analytics.end_all(self.seen_at or self.clock.now())

    def finish(self) -> Update:
        """End every track."""
        self._catch_up()
        self._end_tracks(self.clock.now())
        return self._update()

    def step_past_end(self) -> Update:
        """A recording that has ended is a camera that stays down."""
        self._catch_up()
        self._end_tracks(self.clock.now())
        self._go_down(self.source.problem or "it is closed")
        return self._update()

    def fail(self, error: Exception) -> Update:
        """Mark the camera as down because `step` raised."""
        self._go_down(f"tracking failed: {error if isinstance(error, TrackerError) else repr(error)}")
        return self._update()

    def close(self) -> None:
        """Let the detector's thread end. The tracks stay, for another camera to carry on with."""
        self._detecting.close()

    def _update(self, shown: Step | None = None, detected: Step | None = None) -> Update:
        events, self._events = self._events, []
        return Update(shown, detected, events)

    def _catch_up(self) -> None:
        """With the wall clock's steps, and with new settings."""
        offset = self.clock.offset()
        if self._offset is not None and offset != self._offset:
            self._shift_clock(offset - self._offset)
        self._offset = offset
        while self._replans:
            settings, adopted = self._replans.popleft()
            if settings.model_dump() != self.settings.model_dump():
                self._adopt(settings)
            adopted.set()

    def _shift_clock(self, seconds: float) -> None:
        self.analytics.shift_clock(seconds)
        self.seen_at = self.seen_at and self.seen_at + seconds

    def _wall_time(self, frame_time: float) -> float:
        return round((self._offset or 0) + self.source.started + frame_time, 3)

    def _adopt(self, settings: Settings) -> None:
        self.settings, pipeline = settings, self.pipeline
        analytics = self.analytics.with_plan(settings.regions())
        self._events += self.analytics.closing_events(analytics, self.clock.now())
        pipeline.analytics = analytics
        if isinstance(pipeline.detector, RestingNetwork):
            pipeline.detector.refilter(settings.box_filter(), BoxFilter(settings.ignore))
        else:
            pipeline.detector = refiltered(pipeline.detector, settings.box_filter())

    def _end_tracks(self, now: float) -> None:
        self._forget_view()
        self.track_count = 0
        self._events += self.pipeline.finish(now)

    def _forget_view(self) -> None:
        self._detecting.disregard()
        self._presenter.forget()

    def _check_silence(self, seconds: float) -> None:
        patience = self.source.timeout if self._last else self._patience
        if (self.source.problem or seconds > patience) and not self.source.ended:
            self._go_down(self.source.problem or "it sends no frames")

    def _lose_sight(self) -> None:
        """End the moving tracks where they were last seen, by an empty frame after their time has run out."""
        if self._has_lost_sight:
            return
        tracker, self._has_lost_sight = self.pipeline.tracker, True
        self._forget_view()
        self.blindness.interrupt()
        self._tracker_time = max(self._tracker_time, tracker.time or 0) + self._longest_gap
        if tracker.time is not None and self.size:
            empty = Observation(0, self._tracker_time, self.size, Detections.from_columns())
            self._events += self.pipeline.advance(empty, self.seen_at or self.clock.now())[1]

    def _advance_time(self, frame: Frame) -> None:
        if self._last and not self._has_lost_sight:
            self._tracker_time += min(frame.time - self._last.time, self._longest_gap)
        self._last = frame

    def _come_up(self, now: float) -> None:
        if self.up is False:
            log.warning("%s is up again.", self.name)
            self._events.append(Event("camera_up", now, self.name))
        self.up, self._why_down = True, None

    def _go_down(self, problem: str) -> None:
        now = self.clock.now()
        if self._why_down is None:  # Also after a restart, which knows that it was down but not why.
            log.warning("%s is down: %s.", self.name, problem)
            self._lose_sight()
        if self.up is not False:
            self._events.append(Event("camera_down", now, self.name))
        self.up, self._why_down, self.track_count = False, problem, 0
        self._events += self.analytics.pass_time(now)

    def _change_sight(self, now: float) -> None:
        was, self.blind = self.blind, self.blindness.cause
        if was:
            self._events.append(Event("camera_recovered", now, self.name, name=was))
        if self.blind:
            self.blind_since = (
                now if was else round(now - max(self._tracker_time - self.blindness.since, 0), 3)
            )
            log.warning("%s is blind: %s.", self.name, CAUSES[self.blind])
            self._events.append(Event("camera_blind", self.blind_since, self.name, name=self.blind))
        else:
            log.warning("%s sees again.", self.name)

    def _track(self, frame: Frame, now: float) -> tuple[Step, Step | None]:
        if self.is_light:  # Handing the frame to another thread would cost more than detecting in it.
            step = self._advance(frame, self.pipeline.observe(frame), now)
            return step, None if step.detections is None else step
        if self._presenter.blurs_objects or (self.pipeline.detect_every == 1 and not self._keeps_pace):
            if detected := self._take_detections(self._patience if self._offer(frame) else 0, now):
                return detected, detected
        else:
            detected = self._take_detections(0, now)
            self._offer(frame)
        return self._advance(frame, Observation(frame.index, frame.time, frame.size), now), detected

    def _offer(self, frame: Frame) -> bool:
        """Give the detector this frame, if one is due and it is free."""
        if is_taken := self.pipeline.takes_turn(self._detecting.is_free):
            self._detecting.begin(self.pipeline.detect, frame)
        return is_taken

    def _take_detections(self, wait: float, now: float) -> Step | None:
        observed = self._detecting.take(wait)
        return self._advance(*observed, now) if observed else None

    def _advance(self, frame: Frame, seen: Observation, now: float) -> Step:
        try:
            tracks, events = self.pipeline.advance(seen, now)
        except InputError:  # As when another detector gives another shape than the saved tracks have.
            if self._spare_tracker is None:
                raise
            last_id = self.pipeline.tracker.last_id
            self.pipeline.tracker, self._spare_tracker = self._spare_tracker, None
            self._events += self.abandon_tracks(last_id)
            tracks, events = self.pipeline.advance(seen, now)
        if seen.detections:
            self._spare_tracker = None
        return self._presenter.present(Step(frame, seen.detections, tracks, events))


def _is_light(settings: Settings) -> bool:
    """Whether a frame takes about a millisecond, in code that cannot hang."""
    heavy_parts = settings.embedder, settings.camera_motion, settings.blur, settings.blur_region
    return detector_kind(settings.detector) == "motion" and not any(heavy_parts)
