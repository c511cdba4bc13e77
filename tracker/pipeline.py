"""The stages of every job, joined: frames to detections to tracks to events."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from tracker.analytics import Analytics, Event
from tracker.columns import NO_DETECTION
from tracker.data import Detections, DetectionTable, Frame, Tracks, TrackTable
from tracker.detectors import Detector, DetectorFunction, as_detector
from tracker.detectors.choice import detector_from_settings
from tracker.detectors.embedders import load_embedder
from tracker.errors import InputError
from tracker.formats.keyframes import by_track, interpolate, span_ends
from tracker.tracking.looks import Embedder, Looks
from tracker.tracking.pace import Pace
from tracker.tracking.playback import tracks_by_frame
from tracker.tracking.sequence import table_and_joins
from tracker.tracking.tracker import Tracker
from tracker.video.camera_motion import CameraMotionEstimator
from tracker.video.cuts import CutDetector
from tracker.video.reader import Video

if TYPE_CHECKING:
    from tracker.settings import Settings


class Observation(NamedTuple):
    """All that is kept of a frame's pixels. If the detector skipped it, `detections` is None."""

    index: int  # type: ignore[assignment]
    time: float
    size: tuple[int, int]
    detections: Detections | None = None
    camera_motion: np.ndarray | None = None  # 2x3, from the last frame that was not skipped
    is_cut: bool = False  # It begins a new shot of an edited video.


# Many observations as columns: a record of this type for each, beside one `DetectionTable` by frame index.
OBSERVED = np.dtype(
    [("index", "<i8"), ("time", "<f8"), ("detected", "?"), ("camera_motion", "<f8", (2, 3)), ("is_cut", "?")]
)


class Step(NamedTuple):
    """What became of one frame. If the detector skipped it, `detections` is None and `tracks` estimated."""

    frame: Frame
    detections: Detections | None
    tracks: Tracks
    events: list[Event]


class OfflineTracks(NamedTuple):
    table: TrackTable
    joins: np.ndarray  # (J, 3) id, last frame before, first frame after
    times: np.ndarray  # by frame index, of lost frames too
    detections: Sequence[Detections | None] = ()  # likewise

    def play(self, frames: Iterable[Frame]) -> Iterator[tuple[Frame, Tracks]]:
        """Each frame with its tracks, as far as those go."""
        numbered = enumerate(tracks_by_frame(self.table, self.times, self.detections))
        for frame in frames:
            if frame.index >= len(self.times):
                return
            yield frame, next(tracks for index, tracks in numbered if index == frame.index)


class Pipeline:
    """One video's stages. It reads nothing ahead, and any stage may be replaced between frames."""

    def __init__(
        self,
        detector: DetectorFunction,
        tracker: Tracker,
        *,
        analytics: Analytics | None = None,
        camera_motion: bool = False,
        detect_every: int = 1,
        embedder: Embedder | None = None,
        cuts: bool = True,
    ) -> None:
        if detect_every < 1:
            raise InputError(f"detect_every is {detect_every}; give 1 or more")
        self.tracker, self.analytics, self.detect_every = tracker, analytics, detect_every
        self.detector = detector
        self.estimate_motion = CameraMotionEstimator() if camera_motion else None
        self._looks, self._is_cut = Looks(embedder), CutDetector() if cuts else None
        self._frames_to_skip = 0
        self._time, self._pace = 0.0, Pace()

    @classmethod
    def from_settings(
        cls,
        settings: "Settings",
        name: str,
        video: Video | None = None,
        *,
        detector: Detector | None = None,
        wants_events: bool = True,
    ) -> Self:
        """For `video`, or else for a live source. Events have `name` as their camera."""
        plan = settings.regions()  # A mistake in them shows before a network is loaded.
        detector, analytics = detector or detector_from_settings(settings, video), None
        if plan.lines or plan.zones or plan.ground or wants_events:
            analytics = Analytics(camera=name, class_names=detector.class_names, **vars(plan))
        return cls(
            detector,
            Tracker(**settings.for_tracker(video.fps if video else None)),
            analytics=analytics,
            camera_motion=settings.camera_motion,
            detect_every=settings.detect_every,
            embedder=settings.embedder and load_embedder(settings.embedder, settings.provider),
            cuts=video is not None,
        )

    @property
    def detector(self) -> Detector:
        return self._detector

    @detector.setter
    def detector(self, detector: DetectorFunction) -> None:
        self._detector = as_detector(detector, self.tracker.settings["box_format"])

    def run(self, frames: Iterable[Frame]) -> Iterator[Step]:
        return map(self.step, frames)

    def step(self, frame: Frame) -> Step:
        observation = self.observe(frame)
        return Step(frame, observation.detections, *self.advance(observation))

    def observe(self, frame: Frame) -> Observation:
        if self._is_cut and self._is_cut(frame):  # Nothing that was seen before says what is there now.
            self.detector.forget()
            self._frames_to_skip = self.detect_every
            return self.detect(frame)._replace(is_cut=True)
        return self.detect(frame) if self.takes_turn() else Observation(frame.index, frame.time, frame.size)

    def takes_turn(self, is_free: bool = True) -> bool:
        """Count a frame, and tell whether the detector is to run on it. A turn waits until it is free."""
        self._frames_to_skip -= 1
        if is_taken := is_free and self._frames_to_skip <= 0:
            self._frames_to_skip = self.detect_every
        return is_taken

    def detect(self, frame: Frame) -> Observation:
        """Observe a frame whose turn it is. Another thread may `advance` meanwhile."""
        motion = self.estimate_motion(frame.image) if self.estimate_motion else None
        try:
            found = self.describe(frame, self.detector.detect(frame))
        except InputError as error:
            raise InputError(f"frame {frame.index + 1}: {error}") from None
        return Observation(frame.index, frame.time, frame.size, found, motion)

    def describe(self, frame: Frame, detections: Detections) -> Detections:
        """The detections with how they look among their extras, if the tracker goes by that."""
        return self._looks(frame, detections) if self.tracker.uses_appearance else detections

    def advance(self, seen: Observation, event_time: float | None = None) -> tuple[Tracks, list[Event]]:
        """Track and count. Events have the frame's time, unless there is another clock for them."""
        if seen.detections is None:
            tracks = self.tracker.predict(seen.time)
            return self.analytics.locate(tracks) if self.analytics else tracks, []
        cut_off = self.tracker.finish().ended if seen.is_cut and self.tracker.uses_appearance else ()
        try:
            tracks = self.tracker.update(seen.detections, seen.time, seen.camera_motion).end(cut_off)
        except InputError as error:
            raise InputError(f"frame {seen.index + 1}: {error}") from None
        if self.detect_every > 1:
            self._pace.note(seen.detections, tracks.detection_index[tracks.ages > 0])
        return tracks, self._count(tracks, seen.time if event_time is None else event_time, seen.size)

    def finish(self, event_time: float | None = None) -> list[Event]:
        """End every track, and give the events that follow from it."""
        self.tracker.finish()
        self._pace.judge()
        time = self._time if event_time is None else event_time
        return self.analytics.end_all(time) if self.analytics else []  # Replayed tracks are in no tracker.

    def refine(self, observations: Iterable[Observation]) -> OfflineTracks:
        """Track with the whole recording in view. Boxes on skipped and lost frames are interpolated."""
        every = list(observations)
        if all(seen.detections is None for seen in every):
            raise InputError("there is nothing to refine; give the observations of one frame or more")
        refined = self.refine_columns(*as_columns(every))
        detections = {seen.index: seen.detections for seen in every}
        return refined._replace(detections=list(map(detections.get, range(len(refined.times)))))

    def refine_columns(self, observed: np.ndarray, found: DetectionTable) -> OfflineTracks:
        """The same for what `as_columns` gives. The result has no `detections`."""
        turns = observed[observed["detected"]]
        indices, motions = turns["index"], turns["camera_motion"]
        if indices[-1] >= len(indices):  # To the tracker, the frames that the detector saw are consecutive.
            found = DetectionTable(found.rows.copy(), found.extras)
            found.frames = indices.searchsorted(found.frames)
        settings = self.tracker.settings
        settings |= {"box_format": "xyxy", "fps": settings["fps"] / self.detect_every}
        tracks, joins = table_and_joins(
            found,
            offline=True,
            cuts=np.flatnonzero(turns["is_cut"] & self.tracker.uses_appearance),
            timestamps=turns["time"],
            camera_motions=None if np.isnan(motions).all() else motions,
            **settings,
        )
        if self.detect_every > 1:
            self._pace.note_recording(found, tracks)
        ids, before, after = joins.T
        return OfflineTracks(
            _spread(tracks, indices),
            np.column_stack([ids, indices[before], indices[after]]),
            np.interp(np.arange(observed["index"][-1] + 1), observed["index"], observed["time"]),
        )

    def replay(self, refined: OfflineTracks, frames: Iterable[Frame]) -> Iterator[Step]:
        """Go through the frames again, and count the refined tracks."""
        for frame, tracks in refined.play(frames):
            events = self._count(tracks, frame.time, frame.size)
            yield Step(frame, refined.detections[frame.index], tracks, events)

    def _count(self, tracks: Tracks, time: float, size: tuple[int, int]) -> list[Event]:
        self._time = time
        return self.analytics.update(tracks, time, size) if self.analytics else []


def as_columns(observations: Sequence[Observation]) -> tuple[np.ndarray, DetectionTable]:
    """(F,) OBSERVED, in which a camera motion that was not measured is NaN, and all the detections."""
    unmeasured, nothing = np.full((2, 3), np.nan), Detections.from_columns()
    records = [
        (index, time, found is not None, unmeasured if motion is None else motion, is_cut)
        for index, time, _, found, motion, is_cut in observations
    ]
    observed = np.array(records, OBSERVED)
    parts = [nothing if seen.detections is None else seen.detections for seen in observations]
    frames, joined = observed["index"].repeat(list(map(len, parts))), Detections.joined(parts)
    return observed, DetectionTable(np.column_stack([frames, joined.rows]), joined.extras)


def _spread(table: TrackTable, indices: np.ndarray) -> TrackTable:
    """From the frames that the detector saw, which have these indices, to every frame."""
    if indices[-1] == len(indices) - 1:
        return table
    keys = by_track(table)
    continues, turns = ~span_ends(keys), keys.frames
    keys.frames = indices[turns]
    lengths = np.where(continues, np.diff(indices, append=0)[turns], 1)
    spread = interpolate(keys, lengths, continues)
    spread.detection_index = np.where(np.isin(spread.frames, indices), spread.detection_index, NO_DETECTION)
    return spread
