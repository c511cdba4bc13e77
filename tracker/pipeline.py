"""The one loop that joins the stages: frames to detections to tracks to events."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tracker.analytics import Analytics, Event
from tracker.detectors.protocol import Detector
from tracker.detectors.replay import Replay
from tracker.errors import InputError
from tracker.tracking.tracker import Tracker
from tracker.tracking.tracks import Tracks
from tracker.video.camera_motion import CameraMotionEstimator
from tracker.video.frames import Frame


class Step(NamedTuple):
    """What became of one frame. Where the detector was skipped, `detections` is None and `tracks` predicted."""

    frame: Frame
    detections: np.ndarray | None
    tracks: Tracks
    events: list[Event]


class Pipeline:
    """One video's stages. It reads nothing ahead, and any stage may be replaced between frames."""

    def __init__(
        self,
        detector: Detector | Replay,
        tracker: Tracker,
        *,
        analytics: Analytics | None = None,
        camera_motion: bool = False,
        detect_every: int = 1,
    ) -> None:
        if detect_every < 1:
            raise InputError(f"detect_every is {detect_every}; give 1 or more")
        self.detector, self.tracker, self.analytics = detector, tracker, analytics
        self.detect_every = detect_every
        self.estimate_motion = CameraMotionEstimator() if camera_motion else None
        self.last_motion: np.ndarray | None = None
        self._steps = 0
        self._time, self._size = 0.0, (1, 1)

    def run(self, frames: Iterable[Frame]) -> Iterator[Step]:
        return map(self.step, frames)

    def step(self, frame: Frame) -> Step:
        skipped = self._steps % self.detect_every
        self._steps += 1
        self._time, self._size = frame.time, (frame.image.shape[1], frame.image.shape[0])
        self.last_motion = None
        if skipped:
            return Step(frame, None, self.tracker.predict(frame.time), [])
        detections = self._detect(frame)
        if self.estimate_motion:
            self.last_motion = self.estimate_motion(frame.image)
        tracks = self.tracker.update(detections, frame.time, self.last_motion)
        return Step(frame, detections, tracks, self._analyse(tracks))

    def finish(self) -> list[Event]:
        """End every track, and give the events that follow from it."""
        return self._analyse(self.tracker.finish())

    def _detect(self, frame: Frame) -> np.ndarray:
        return (
            self.detector.at(frame.index) if isinstance(self.detector, Replay) else self.detector(frame.image)
        )

    def _analyse(self, tracks: Tracks) -> list[Event]:
        return self.analytics.update(tracks, self._time, self._size) if self.analytics else []
