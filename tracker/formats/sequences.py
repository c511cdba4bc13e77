"""A MOTChallenge folder: sequences with seqinfo.ini, det/det.txt and gt/gt.txt."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from tracker.columns import KEYPOINTS
from tracker.data import DetectionTable
from tracker.errors import InputError, log
from tracker.files import StrPath, new_file, write_text
from tracker.formats.dataframes import as_series, named_classes
from tracker.formats.detections import detections_to_track
from tracker.formats.exports.annotations import Annotations, assign_labels
from tracker.formats.exports.reader import EXPORT_SUFFIXES, export_in
from tracker.formats.seqinfo import INFO_FILE, read_info
from tracker.formats.sources import is_export, read_clips, read_table
from tracker.formats.tables.cells import Cells
from tracker.formats.tables.extras import extra_columns, shape_columns
from tracker.formats.tables.reader import read_cells
from tracker.formats.text import as_text
from tracker.formats.tracks import shortened
from tracker.formats.truth import LABELS_FILE, Truth, align, read_truth

TRUTH_FILE, DETECTIONS_FILE = "gt/gt.txt", "det/det.txt"
# A folder's one file is looked for in this order, since notes may lie beside it.
_SUFFIXES_IN_TURN = ((".csv", ".xml", ".zip"), (".jsonl", ".parquet", *EXPORT_SUFFIXES), (".txt",))


class Sequence(NamedTuple):
    name: str
    fps: float
    length: int  # in frames
    table: DetectionTable  # as `read_detections` gives it
    truth: Truth
    folder: Path

    @property
    def detections(self) -> np.ndarray:
        """(R, 7) frame, x1, y1, x2, y2, score, class."""
        return self.table.rows


def find_sequences(folder: StrPath) -> dict[Path, Path]:
    """Each sequence's folder and its truth: `folder` itself if it is a sequence, else those in it."""
    candidates = _candidates(folder)
    # `annotate` leaves gt/ empty until the clip is corrected.
    if labelled := [each for each in candidates if any(each.glob("gt/[!.]*"))]:
        if left_out := sum((each / "gt").is_dir() for each in candidates) - len(labelled):
            log.warning(
                "%s: %d of %d sequences have nothing in gt/, and are left out.",
                *(folder, left_out, left_out + len(labelled)),
            )
        return {each: _truth_file(each) for each in labelled}
    if exports := {each: file for each in candidates if (file := export_in(each))}:
        log.warning(
            "%s has nothing in gt/, so the truth is the %s of annotate, which nobody may have corrected.",
            *(folder, next(iter(exports.values())).name),
        )
        return exports
    if empty := [each for each in candidates if (each / "gt").is_dir()]:
        raise _no_truth(empty[0])
    raise InputError(f"{folder} has no sequence; give a folder that holds NAME/{TRUTH_FILE}")


def detections_file(sequence: Path) -> Path:
    """det/det.txt, or else the one table in det/."""
    return _only_file(sequence / DETECTIONS_FILE) or sequence / DETECTIONS_FILE


def read_sequences(
    folder: StrPath,
    fps: float | None = None,
    rules: str = "auto",
    first_frame: int | None = None,
    truth: StrPath | None = None,
) -> list[Sequence]:
    """Every sequence's detections and truth.

    `fps` stands in for the frame rate of seqinfo.ini, and the file `truth`, of one clip or many, for gt/.
    """
    sequences = []
    for path, source in (_with_truth(folder, truth) if truth else find_sequences(folder)).items():
        rate = fps or read_info(path, "frameRate")
        if rate is None:
            raise InputError(f"{path} has no frame rate; put frameRate in its {INFO_FILE}, or give --fps")
        cells = read_cells(file := detections_file(path))
        labelled, frames = align(read_truth(read_table(source, path.name), rules), cells, first_frame)
        last = max(frames.max(initial=0), labelled.frames.max(initial=0))
        length = int(max(read_info(path, "seqLength") or 0, last + 1))
        table = detections_to_track(cells, frames, file).table
        sequences.append(Sequence(path.name, rate, length, table, labelled, path))
    return sequences


def _candidates(folder: StrPath) -> list[Path]:
    """`folder` itself if it is a sequence, else the folders in it."""
    root = Path(folder)
    if not root.is_dir():
        raise InputError(f"{folder} is not a folder; give one of sequences, each with {TRUTH_FILE}")
    is_clip = (root / DETECTIONS_FILE).exists() or export_in(root)
    if (root / "gt").is_dir() or (is_clip and not any(root.glob("*/gt/"))):
        return [root.resolve()]
    return sorted(root.glob("*/"))


def _with_truth(folder: StrPath, truth: StrPath) -> dict[Path, Cells]:
    """The sequences that one file has the truth of."""
    sequences = {each.name: each for each in _candidates(folder) if detections_file(each).exists()}
    only = next(iter(sequences.values())) if len(sequences) == 1 else None
    clips = read_clips(truth, only) if is_export(truth) else {Path(truth).stem: read_table(truth)}
    if only and len(clips) == 1:
        return dict(zip([only], clips.values(), strict=True))
    if not sequences.keys() & clips.keys():
        names = ", ".join(clips)[:120]
        raise InputError(
            f"{folder} has no NAME/{DETECTIONS_FILE} for {names!r} of {truth}; give its own folder"
        )
    return {path: clips[name] for name, path in sequences.items() if name in clips}


def _truth_file(sequence: Path) -> Path:
    if (file := _only_file(sequence / TRUTH_FILE)) is None:
        raise _no_truth(sequence)
    return file


def _no_truth(sequence: Path) -> InputError:
    return InputError(f"cannot tell the truth of {sequence}; put gt.txt, or one table or export, in gt/")


def _only_file(usual: Path) -> Path | None:
    """`usual` if it exists, else the one file beside it that can stand in."""
    if usual.exists():
        return usual
    files = [file for file in usual.parent.glob("[!.]*") if file.name != LABELS_FILE]
    for suffixes in _SUFFIXES_IN_TURN:
        if found := [file for file in files if file.suffix.lower() in suffixes]:
            return found[0] if len(found) == 1 else None
    return None


def write_sequence(
    folder: Path, annotations: Annotations, detections: DetectionTable, class_names: Mapping[int, str]
) -> None:
    """A clip's detections as a sequence, which lacks only its truth to be tuned on."""
    shape = shortened(shape_columns(detections.boxes, detections.extras))
    scores = detections.scores.astype(np.float32)
    table = pl.DataFrame(
        {"frame": detections.frames + 1, **shape, "score": scores, "class": detections.classes}
    )
    positions, labels = assign_labels(detections.classes, class_names)  # as the exports name them
    table = table.with_columns(named_classes(positions, dict(enumerate(map(as_text, labels)))))
    if KEYPOINTS in detections.extras:  # They take part in matching.
        table = table.with_columns(
            as_series(shortened(extra_columns({KEYPOINTS: detections.extras[KEYPOINTS]})))
        )
    for part in ("det", "gt"):
        (folder / part).mkdir(exist_ok=True)
    with new_file(folder / DETECTIONS_FILE) as file:
        table.write_csv(file)
    rate, length = annotations.fps, annotations.frame_count
    info = f"frameRate={rate}\nseqLength={length}\nimWidth={annotations.width}\nimHeight={annotations.height}"
    write_text(folder / INFO_FILE, f"[Sequence]\n{info}\n")
