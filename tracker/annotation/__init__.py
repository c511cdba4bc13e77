"""Clips to tracks that people can correct: detect once, track offline, export, and say where to look."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from tracker.annotation.clips import Clip, check_a_file_each, clip_folders, find_clips, shared_class_names
from tracker.annotation.drafts import working_in
from tracker.annotation.job import Outcome, run_job
from tracker.annotation.merging import MERGED, check_room_for_merging, merge_clips
from tracker.annotation.options import Options
from tracker.annotation.workers import local_processes, ray_cluster, run_jobs
from tracker.detectors.choice import detector_kind, pin_detector
from tracker.detectors.embedders import pin_embedder
from tracker.errors import InputError
from tracker.files import StrPath
from tracker.formats.exports.reader import MERGED_FOLDER
from tracker.formats.exports.shapes import Shape
from tracker.outputs.progress import Progress
from tracker.run.options import TrackingOptions
from tracker.settings import CommandSettings, load_settings

CACHE_FOLDER = ".detections"


def annotate(
    sources: StrPath | Iterable[StrPath],
    output: StrPath,
    formats: str | Iterable[str] = "cvat",
    *,
    shape: Shape | None = None,
    tolerance: float | None = None,
    review: bool = True,
    images: bool = False,
    redetect: bool = False,
    document_root: StrPath | None = None,
    jobs: int | None = None,
    ray: str | None = None,
    config: StrPath | None = None,
    report: Callable[[Outcome], None] | None = None,
    progress: Progress | None = None,
    **settings: Unpack[TrackingOptions],
) -> list[Outcome]:
    """Track every clip in `sources`, and export each to a folder of its own in `output`.

    For COCO, YOLO and Label Studio, `all-clips` in `output` gets them all as one.

    The keywords are the flags of `tracker annotate`, and any setting of `Tracker`. A clip that fails has the
    cause in its `Outcome`, and the others go on. `report` gets each outcome as it comes, and
    `progress(stage, done, total)` counts the frames of work done in this process.
    """
    folder, names = Path(output).resolve(), formats if isinstance(formats, str) else ",".join(formats)
    options = Options(
        _pinned(load_settings(config, **settings)),
        tuple(dict.fromkeys(filter(None, map(str.strip, names.lower().split(","))))),
        folder / CACHE_FOLDER,
        shape,
        tolerance,
        review,
        images,
        redetect,
        None if document_root is None else Path(document_root).resolve(),
    )
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs is {jobs}; give 1 or more")
    detections = options.settings.detections
    clips = find_clips([sources] if isinstance(sources, str | os.PathLike) else sources, folder, detections)
    if detections and len(clips) > 1:
        check_a_file_each(clips, detections)
        options = replace(options, class_names=shared_class_names(clips, detections))
    if merges := bool(MERGED.keys() & options.formats):
        check_room_for_merging(folder)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot make the folder {output}: {error.strerror}; choose another") from error
    outcomes = {}
    with working_in(folder, [options.cache, folder / MERGED_FOLDER, *clip_folders(folder)]):
        for outcome in _run(clips, options, jobs, ray, progress):
            outcomes[outcome.source] = outcome
            if report:
                report(outcome)
        done = [clip.folder for clip in clips if not outcomes[clip.source].error]
        if done and merges:
            merge_clips(folder, done)
    return [outcomes[clip.source] for clip in clips]


def _pinned(settings: CommandSettings) -> CommandSettings:
    """With paths that mean the same in every worker."""
    detector, embedder, detections = settings.detector, settings.embedder, settings.detections
    if detections and not detections.exists():
        raise InputError(f"{detections} does not exist; check the path")
    if detector is not None and not callable(detector):
        detector = pin_detector(str(detector))
    if embedder is not None and not callable(embedder):
        embedder = pin_embedder(str(embedder))
    detections = detections and detections.absolute()
    return settings.model_copy(update={"detector": detector, "embedder": embedder, "detections": detections})


def _run(
    clips: list[Clip], options: Options, jobs: int | None, ray: str | None, progress: Progress | None
) -> Iterator[Outcome]:
    at_once = min(jobs or (len(clips) if ray else 1), len(clips))
    if not ray and at_once <= 1:
        yield from (run_job(clip, options, progress) for clip in clips)
        return
    needs_gpu = detector_kind(options.settings.detector) != "motion" or options.settings.embedder is not None
    with ray_cluster(ray, needs_gpu) if ray else local_processes(at_once) as submit:
        yield from run_jobs(clips, options, submit, at_once)
