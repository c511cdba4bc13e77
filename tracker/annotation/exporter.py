"""The files in one clip's folder."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from urllib.parse import quote

import polars as pl

from tracker.annotation import footage
from tracker.annotation.cache import fingerprint
from tracker.annotation.doubts import find_doubts, write_doubts
from tracker.annotation.merging import MERGED, keep_for_merging
from tracker.annotation.options import Options, held_by
from tracker.annotation.storage import digest
from tracker.annotation.tracks import ClipTracks
from tracker.data import Frame, TrackTable
from tracker.detectors.classes import class_numbers
from tracker.errors import InputError, log
from tracker.files import check_distinct, link_or_copy, write_text
from tracker.formats.exports.annotations import Annotations, assign_labels
from tracker.formats.exports.coco_writer import TASKS, coco_task, write_coco
from tracker.formats.exports.cvat_mot import write_cvat_mot
from tracker.formats.exports.cvat_writer import write_cvat_labels, write_cvat_xml
from tracker.formats.exports.label_studio_writer import (
    MIN_FPS,
    label_studio_keyframes,
    write_label_studio,
    write_labelling_config,
)
from tracker.formats.exports.reader import EXPORT_FILES, mark_latest
from tracker.formats.exports.reduction import reduce_to_keyframes
from tracker.formats.exports.yolo import write_yolo
from tracker.formats.sequences import DETECTIONS_FILE, write_sequence
from tracker.formats.tracks import write_tracks
from tracker.outputs.progress import Progress, reading
from tracker.video.reader import Video


class Exporter:
    def __init__(
        self, folder: Path, video: Video, tracks: ClipTracks, options: Options, progress: Progress | None
    ) -> None:
        self._folder, self._video, self._tracks = folder, video, tracks
        self._options, self._progress = options, progress
        self.keyframe_count: int | None = None

    @cached_property
    def annotations(self) -> Annotations:
        video, tracks = self._video, self._tracks
        refined, frame_count = tracks.refined.table, len(tracks.refined.times)
        table = TrackTable(refined.rows.copy(), refined.extras)
        chosen = class_numbers(self._options.settings.classes, tracks.class_names)
        table.classes, labels = assign_labels(table.classes, tracks.class_names, chosen)
        images, size = [file.name for file in video.files], (video.width, video.height)
        whole = Annotations(
            table, labels, video.path, *size, frame_count, video.fps, images, self._folder.name
        )
        whole = whole.keeping(*tracks.shapes)
        # Some detectors box the part of an object that is out of view, and then so do the tracks.
        seen = tracks.detections.boxes
        overhangs = (seen < -1).any() or (seen[:, 2:] > (video.width + 1, video.height + 1)).any()
        return whole if overhangs else whole.inside_frame()

    @cached_property
    def doubts(self) -> pl.DataFrame:
        refined, every = self._tracks.refined, self._options.settings.detect_every
        return find_doubts(self.annotations.sized_tracks(), refined.joins, refined.times, every)

    def write(self) -> None:
        folder, annotations, options = self._folder, self.annotations, self._options
        exporters: dict[str, Callable[[Annotations], None]] = {
            "cvat": self._cvat,
            "cvat-mot": self._cvat_mot,
            "label-studio": self._label_studio,
            "coco": lambda _: self._coco(annotations),  # It holds every shape at once.
            "yolo": partial(write_yolo, folder),
            "mot": lambda held: write_tracks(self._file("mot"), held.tracks.rows, held.fps),
        }
        tables = {"cvat": folder / DETECTIONS_FILE, "mot": self._file("mot")}
        check_distinct([self._tracks.detections_file], map(tables.get, options.formats))
        self._for_tuning()
        for name in options.formats:
            exporters[name](annotations.keeping(held_by(name, self._tracks.shapes) or "box"))
        mark_latest(folder, options.formats)
        if {"cvat", "cvat-mot"}.intersection(options.formats):
            self._for_cvat_task()
        write_doubts(folder / "doubts.csv", self.doubts, annotations.tracks, annotations.labels)
        if options.images:
            self._once("images", "saving images", partial(footage.write_images, annotations))
        if MERGED.keys() & options.formats:
            keep_for_merging(folder, annotations, has_images=self._is_made("images"))
        if options.review:
            exported = self._tracks.refined._replace(table=annotations.tracks)
            draw = partial(footage.write_review, self._video, exported, annotations.labels, self.doubts)
            self._once("review.mp4", "drawing", draw, (digest(annotations.tracks), annotations.labels))

    def _file(self, format_name: str) -> Path:
        return self._folder / EXPORT_FILES[format_name]

    def _for_tuning(self) -> None:
        tracks, table = self._tracks, self._folder / DETECTIONS_FILE
        is_input = tracks.detections_file and table.exists() and table.samefile(tracks.detections_file)
        if self._options.settings.detect_every == 1 and not is_input:
            write_sequence(self._folder, self.annotations, tracks.detections, tracks.class_names)

    def _cvat(self, annotations: Annotations) -> None:
        keyframes = reduce_to_keyframes(annotations.sized_tracks(), self._options.tolerance)
        self.keyframe_count = len(keyframes.tracks)
        write_cvat_xml(self._file("cvat"), annotations, keyframes)
        write_cvat_labels(self._folder / "cvat-labels.json", annotations)

    def _coco(self, annotations: Annotations) -> None:
        """The folder becomes a data set too: Datumaro opens COCO only as annotations/ beside images/."""
        write_coco(file := self._file("coco"), [annotations])
        if not (self._folder / "images").exists():
            self._stamp("images", None)[0].unlink(missing_ok=True)
            (self._folder / "images").mkdir()
        (self._folder / "annotations").mkdir(exist_ok=True)
        names = {task: self._folder / f"annotations/{task}_default.json" for task in TASKS}
        link_or_copy(file, names.pop(coco_task(annotations)))
        for of_earlier_shape in names.values():
            of_earlier_shape.unlink(missing_ok=True)

    def _cvat_mot(self, annotations: Annotations) -> None:
        write_cvat_mot(self._file("cvat-mot"), annotations)
        if "cvat" not in self._options.formats:
            write_cvat_labels(self._folder / "cvat-labels.json", annotations)

    def _for_cvat_task(self) -> None:
        """CVAT sorts images by their letters unless it is told otherwise, and so puts 10.jpg before 2.jpg."""
        names = list(self.annotations.images)
        if names != sorted(names):
            footage.write_images_in_order(self._video.files, path := self._folder / "cvat-images.zip")
            log.warning(
                "CVAT would sort the images of %s in another order. Make the task from %s, "
                "or set its sorting method to Natural.",
                *(self._video.path, path),
            )

    def _label_studio(self, annotations: Annotations) -> None:
        video, times = self._video, self._tracks.refined.times
        annotations = replace(annotations, fps=max(annotations.fps, MIN_FPS))
        is_timed_alike = not self._options.settings.fps and annotations.fps == video.fps
        suits = is_timed_alike and footage.suits_label_studio(video, times)
        shown = video.path if suits else self._folder / "label-studio.mp4"
        root = self._options.document_root or Path(shown.anchor)
        if not shown.is_relative_to(root):
            raise InputError(
                f"Label Studio cannot serve {shown} from {root}; give a --document-root that holds it"
            )
        if not suits:
            self._once(
                shown.name, "copying", partial(footage.write_steady_copy, annotations), annotations.fps
            )
        keyframes = label_studio_keyframes(annotations, self._options.tolerance)
        self.keyframe_count = len(keyframes.tracks)
        url = f"/data/local-files/?d={quote(shown.relative_to(root).as_posix(), errors='surrogateescape')}"
        write_label_studio(self._file("label-studio"), annotations, keyframes, url)
        write_labelling_config(self._folder / "label-studio-config.xml", annotations)

    def _once(
        self, name: str, task: str, write: Callable[[Path, Iterable[Frame]], None], content: object = None
    ) -> None:
        """Make an output that takes a pass over the video, unless an earlier run made the same."""
        if not self._is_made(name, content):
            stamp_file, stamp = self._stamp(name, content)
            stamp_file.unlink(missing_ok=True)
            with reading(self._video, f"{self._video.path.name}: {task}", self._progress) as frames:
                write(self._folder / name, frames)
            write_text(stamp_file, stamp)

    def _is_made(self, name: str, content: object = None) -> bool:
        stamp_file, stamp = self._stamp(name, content)
        return (
            (self._folder / name).exists()
            and stamp_file.exists()
            and stamp_file.read_bytes() == stamp.encode()
        )

    def _stamp(self, name: str, content: object) -> tuple[Path, str]:
        return self._folder / f".{name}.stamp", fingerprint(self._tracks.video_key, self._video.fps, content)
