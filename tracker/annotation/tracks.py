"""One clip's refined tracks, from observations that are made once and kept."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from math import nan
from pathlib import Path
from typing import NamedTuple

from tracker.annotation.cache import Scan, Scanner, fingerprint
from tracker.annotation.clips import detections_file, renumbered
from tracker.annotation.options import Options
from tracker.annotation.storage import digest
from tracker.data import Detections, DetectionTable, Frame
from tracker.detectors import Detector
from tracker.detectors.choice import NETWORKS, detector_files, detector_from_settings, detector_kind
from tracker.detectors.classes import class_numbers, keep_classes
from tracker.detectors.embedders import embedder_files
from tracker.detectors.filters import filtered
from tracker.detectors.replay import Replay
from tracker.errors import InputError, TrackerError
from tracker.formats.embeddings import embeddings_file
from tracker.formats.exports.shapes import Shape
from tracker.outputs.progress import Progress, reading
from tracker.pipeline import Observation, OfflineTracks, Pipeline
from tracker.settings import FILTER_KEYS
from tracker.video.reader import Video, open_video


class DetectorError(TrackerError):
    """A detector that would fail on every clip, so the batch stops."""


class ClipTracks(NamedTuple):
    refined: OfflineTracks
    detections: DetectionTable
    class_names: Mapping[int, str]
    lost_frames: int
    video_key: str
    detections_file: Path | None
    shapes: list[Shape]  # to export, the most detailed first


class ClipTracker:
    def __init__(self, video: Video, name: str, options: Options, progress: Progress | None) -> None:
        self._video, self._name, self._options, self._progress = video, name, options, progress
        self._settings = settings = options.settings
        self._file = settings.detections and detections_file(settings.detections, name)
        self._kind = "file" if self._file else detector_kind(settings.detector)
        self._size = video.width, video.height
        self._shapes: list[Shape] = []

    def track(self) -> ClipTracks:
        video, settings, options = self._video, self._settings, self._options
        video_key, key = fingerprint(files=video.files or [video.path]), self._detector_key()
        path = options.cache / f"{fingerprint(video_key, key, settings.detect_every)}.npz" if key else None
        if path and options.redetect:
            path.unlink(missing_ok=True)
        scan = Scan.load(path) if path else Scan()
        pipeline = self._pipeline(scan.replay(), embedder=None)  # It only tracks, so it loads no network.
        by_looks = pipeline.tracker.uses_appearance
        if task := self._pass_needed(scan, by_looks):
            scan = self._observe(scan, task, path)
            scan = scan._replace(looks_key=self._looks_key(scan) if by_looks else "")
            if path:
                scan.save(path)
        found = self._chosen(scan)
        self._settle_shapes(found)
        described = DetectionTable(found.rows, {**found.extras, **(scan.looks if by_looks else {})})
        if settings.fps or video.files:
            scan.frames["time"] = scan.frames["index"] / video.fps
        if not settings.camera_motion:
            scan.frames["camera_motion"] = nan
        refined = pipeline.refine_columns(scan.frames, described)
        lost = max(video.frame_count, len(refined.times)) - len(scan.frames)
        return ClipTracks(
            refined, found, scan.class_names, lost, video_key, self._file, self._shapes or ["box"]
        )

    def _pipeline(self, detector: Detector, **changes: object) -> Pipeline:
        settings = self._settings.model_copy(update=changes)
        return Pipeline.from_settings(
            settings, self._name, self._video, detector=detector, wants_events=False
        )

    def _pass_needed(self, scan: Scan, by_looks: bool) -> str | None:
        """What the video must be read for, if anything."""
        if not scan.complete:
            return "reading" if self._file else "detecting"
        if by_looks and not (scan.looks_key and scan.looks_key == self._looks_key(scan)):
            return "reading"
        return "following the camera" if self._settings.camera_motion and not scan.has_camera_motion else None

    def _chosen(self, scan: Scan) -> DetectionTable:
        if len(scan.detections) and abs(scan.detections.boxes).max() <= 1:
            raise InputError("the detector gives fractions of the frame; make it return pixels")
        found = self._settings.box_filter().keep(scan.detections, self._size)
        return keep_classes(found, scan.class_names, self._settings.classes)

    def _settle_shapes(self, found: Detections | DetectionTable | None) -> None:
        """At the first detection, so that a format that cannot hold it costs no pass."""
        if found and not self._shapes:
            with self._failing_every_clip():
                self._shapes = self._options.shapes(found.extras)

    def _detector_key(self) -> str | None:
        settings, name = self._settings, str(self._settings.detector)
        if self._file:
            given = filter(None, (self._file, embeddings_file(self._file)))
            return fingerprint(self._kind, settings.first_frame, self._options.class_names, files=given)
        if callable(settings.detector):  # Nothing tells whether it is the same as last time.
            return None
        files = detector_files(settings.detector)
        # What its files do not tell.
        details = {
            "motion": (settings.fps, self._video.fps),
            "python": (name.rpartition(":")[2], settings.box_format),
        }
        return fingerprint(self._kind, details.get(self._kind, "" if files else name), files=files)

    def _looks_key(self, scan: Scan) -> str:
        """Empty for a callable, since nothing tells whether it is the same as last time."""
        settings = self._settings
        if callable(settings.embedder):
            return ""
        boxes = digest(DetectionTable(self._chosen(scan).rows))
        return fingerprint(
            boxes, settings.fps, self._video.fps, settings.embedder, files=embedder_files(settings.embedder)
        )

    def _load_detector(self) -> Detector:
        """For all boxes, so that what is kept serves any choice of them."""
        if self._file:
            file = Replay.load(self._file, self._video, first_frame=self._settings.first_frame)
            return Replay(*renumbered(file.table, file.class_names, self._options.class_names))
        changes: dict[str, object] = {"classes": [], **dict.fromkeys(FILTER_KEYS)}
        return detector_from_settings(self._settings.model_copy(update=changes), self._video)

    def _observe(self, earlier: Scan, task: str, path: Path | None) -> Scan:
        video, settings = self._video, self._settings
        with self._failing_every_clip():
            scanner = Scanner(earlier, earlier.replay() if earlier.complete else self._load_detector())
            classes = class_numbers(settings.classes, scanner.class_names)
            pipeline = self._pipeline(filtered(scanner, classes, settings.box_filter()))
        if settings.fps and not video.files and self._kind != "motion":
            video = open_video(video.path)  # Its own times are kept, so another --fps detects nothing anew.
        # Only a detector that keeps no state can go on from where it was interrupted.
        checkpoint = path if self._kind in NETWORKS else None
        with reading(video, f"{video.path.name}: {task}", self._progress) as frames:
            return scanner.gather(self._observations(pipeline, video, frames), checkpoint)

    def _observations(
        self, pipeline: Pipeline, video: Video, frames: Iterable[Frame]
    ) -> Iterator[Observation]:
        fps = self._settings.fps
        for frame in frames:
            if video.changes_size:  # A labelling tool would show each frame at its own size.
                raise InputError(f"{video.path} changes its size; split it where it does")
            seen = pipeline.observe(frame._replace(time=frame.index / fps) if fps else frame)
            self._settle_shapes(seen.detections)
            yield seen._replace(time=frame.time)

    @contextmanager
    def _failing_every_clip(self) -> Iterator[None]:
        """Unless each has its own file of detections."""
        try:
            yield
        except TrackerError as error:
            if self._file:
                raise
            raise DetectorError(str(error)) from error
