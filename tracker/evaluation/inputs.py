"""Which result goes with which truth, and how their frames line up."""

import os
from collections.abc import Mapping
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tracker.data import DetectionTable, TrackTable
from tracker.errors import InputError
from tracker.formats.dataframes import has_named_columns
from tracker.formats.exports.reader import EXPORT_SUFFIXES, export_in
from tracker.formats.seqinfo import read_info
from tracker.formats.sequences import DETECTIONS_FILE, TRUTH_FILE, detections_file, find_sequences
from tracker.formats.sources import folder_of, is_export, pick_clip, read_clips, read_table
from tracker.formats.tables.cells import Cells
from tracker.formats.tables.header import SEGMENTATION
from tracker.formats.tracks import SUFFIXES
from tracker.formats.truth import CONVINCING, Truth, better_fit, read_truth
from tracker.limits import MAX_FRAME


class Job(NamedTuple):
    name: str
    truth: Any  # a file, its cells, or a data frame
    folder: Path | None = None  # of the clip, if the truth lies in one
    length: float | None = None  # in frames, if seqinfo.ini gives it
    aliases: tuple[str, ...] = ()  # street/cvat.xml goes by its folder's name too, or the one that it holds
    result: Any = None  # a file, its cells, or rows in memory

    @property
    def has_result_in_memory(self) -> bool:
        return not (is_path(self.result) or isinstance(self.result, Cells))

    def read_truth(self, rules: str, first_frame: int | None) -> Truth:
        """Two sides in memory number their frames alike, unless `first_frame` describes the result."""
        as_given = has_named_columns(self.truth) and self.has_result_in_memory and first_frame is None
        return read_truth(read_table(self.truth, self.name), rules, 0 if as_given else None)

    def read_result(self) -> Cells | None:
        """The cells of a file, without masks, which play no part. None for rows in memory."""
        if self.has_result_in_memory:
            return None
        return read_table(self.result, self.name, self.folder).without(SEGMENTATION)


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def list_jobs(truth: Any, result: Any, detections: bool = False) -> list[Job]:
    """One job for each clip of a file of truth, or for each sequence of a folder."""
    jobs = _jobs_of(truth, folder_of(result) if is_path(result) else None)
    alone = len(jobs) == 1
    if isinstance(result, Mapping):
        if missing := [job.name for job in jobs if job.name not in result]:
            raise InputError(f"there is no result for sequence {missing[0]!r}; give one for each sequence")
        return [job._replace(result=result[job.name]) for job in jobs]
    if is_path(result) and Path(result).is_dir():
        return [job._replace(result=_result_in(Path(result), job, alone, detections)) for job in jobs]
    if is_path(result) and is_export(result):
        clips = read_clips(result, jobs[0].folder if alone else None)
        if not alone or len(clips) > 1:
            return [job._replace(result=pick_clip(clips, result, job.name, *job.aliases)) for job in jobs]
        (result,) = clips.values()
    if not alone:
        raise InputError(
            f"the truth has several sequences; give a folder of results, such as {jobs[0].name}.txt"
        )
    return [jobs[0]._replace(result=result)]


def counted_from_zero(
    job: Job, given: TrackTable | DetectionTable, truth: Truth, first_frame: int | None
) -> np.ndarray:
    """The frames of a caller's rows, checked and counted from 0."""
    frames = given.rows[:, 0] - (first_frame or 0)
    if (frames != np.floor(frames).clip(0, MAX_FRAME)).any():
        raise InputError(f"the result's frames are not whole numbers from {first_frame or 0}; put them first")
    if (
        first_frame is None
        and frames.min(initial=1) > 0
        and frames.max(initial=0) == truth.frames.max(initial=0) + 1
    ):
        raise InputError(
            "the result ends a frame after the truth, as if counted from 1; give first_frame=0 or 1"
        )
    if first_frame is None and (has_named_columns(job.truth) or has_named_columns(job.result)):
        _check_in_step(frames, given.boxes, truth, has_named_columns(job.truth))
    return frames


def _check_in_step(frames: np.ndarray, boxes: np.ndarray, truth: Truth, is_truth_as_given: bool) -> None:
    """A data frame that was loaded from a file still counts from 1, which only its boxes can show."""

    def fits_better(shift: int) -> bool:
        return better_fit(truth, boxes, frames + shift, frames) > CONVINCING

    if frames.all() and fits_better(-1):
        raise InputError("the result fits a frame earlier, as if counted from 1; give first_frame=0 or 1")
    if is_truth_as_given and truth.frames.all() and fits_better(1):
        raise InputError(
            "the result fits a frame later, as if only the truth counted from 1; give first_frame=0 or 1,"
            " as the result counts"
        )


def check_length(job: Job, frames: np.ndarray, name: str) -> None:
    if job.length and (last := int(frames.max(initial=0)) + 1) > job.length:
        raise InputError(
            f"{name} reaches frame {last}, but {job.name} has {job.length:.0f} frames; check the file"
        )


def _jobs_of(truth: Any, result_folder: Path | None) -> list[Job]:
    if has_named_columns(truth):
        return [Job("truth", truth)]
    if not is_path(truth):
        raise InputError(
            f"the truth is a {type(truth).__name__}; give a file, a folder or a data frame with named columns"
        )
    if Path(truth).is_dir():
        found = find_sequences(truth).items()
        return [Job(folder.name, file, folder, read_info(folder, "seqLength")) for folder, file in found]
    file, folder = Path(truth).absolute(), folder_of(truth)
    name = folder.name if file.match(TRUTH_FILE) else file.stem
    if not is_export(truth):
        return [Job(name, truth, folder, aliases=(folder.name,))]
    clips = read_clips(truth, result_folder)
    if len(clips) == 1:
        return [Job(name, cells, folder, aliases=(clip, folder.name)) for clip, cells in clips.items()]
    return [Job(clip, cells) for clip, cells in clips.items()]


def _result_in(folder: Path, job: Job, alone: bool, detections: bool) -> Path:
    """A file named after the sequence, or else one from its own folder, as `annotate` makes them."""
    names = job.name, *job.aliases
    for name, suffixes in product(names, (SUFFIXES, EXPORT_SUFFIXES)):
        places = [folder / below / f"{name}{suffix}" for below in ("", "data") for suffix in suffixes]
        if found := [place for place in places if place.is_file()]:
            break
    else:
        clips = [*(folder / name for name in names), *[folder] * alone]
        files = [detections_file(clip) for clip in clips if detections] + list(map(export_in, clips))
        found = [file for file in files if file and file.is_file()][:1]
    if not found:
        wanted = f"{job.name}/{DETECTIONS_FILE}" if detections else f"{job.name}.txt"
        raise InputError(
            f"{folder} has no result for sequence {job.name}; add {wanted}, empty if nothing was found"
        )
    if len(found) > 1:
        raise InputError(f"both {found[0]} and {found[1]} could be the result for {job.name}; keep one")
    return found[0]
