"""CVAT's "MOT 1.1" zip, which holds every box."""

import io
import zipfile
from pathlib import Path

import numpy as np
import polars as pl

from tracker.errors import InputError
from tracker.files import replacing
from tracker.formats.exports.annotations import Annotations, Export, as_lines, as_table, in_batches
from tracker.formats.exports.shapes import track_table
from tracker.formats.keyframes import by_frame
from tracker.limits import MAX_COORDINATE, MAX_FRAME

BOXES_FILE, LABELS_FILE = "gt/gt.txt", "gt/labels.txt"
MAX_MEMBER_BYTES = 1 << 30


def write_cvat_mot(path: Path, annotations: Annotations) -> None:
    columns = [pl.col("frame") + 1, "id", "x1", "y1", "width", "height", pl.lit(1), pl.col("label") + 1]
    with (
        replacing(path) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        # Members opened by name carry no date, so the same tracks give the same bytes.
        with archive.open(BOXES_FILE, "w", force_zip64=True) as file:
            for batch in in_batches(annotations.tracks):
                file.write(as_lines(as_table(batch).select(columns), line_terminator=",1\n"))
        with archive.open(LABELS_FILE, "w") as file:
            file.write("".join(f"{label}\n" for label in annotations.labels).encode())


def read_cvat_mot(archive: zipfile.ZipFile, name: str) -> Export:
    """Rows that are marked as ignored are left out."""
    if LABELS_FILE not in archive.namelist():
        raise InputError(
            f"{name} has no {LABELS_FILE}, so it is not CVAT's; unpack it, and give {BOXES_FILE}"
        )
    if max(archive.getinfo(member).file_size for member in (BOXES_FILE, LABELS_FILE)) > MAX_MEMBER_BYTES:
        raise InputError(f"{name} unpacks to over {MAX_MEMBER_BYTES >> 30} GiB; export it in parts")
    try:
        labels = archive.read(LABELS_FILE).decode("utf-8-sig").splitlines()
        text = archive.read(BOXES_FILE).strip()
        rows = (
            np.loadtxt(io.BytesIO(text), delimiter=",", usecols=range(8), ndmin=2)
            if text
            else np.empty((0, 8))
        )
    except ValueError as error:
        raise InputError(f'{name} is not sound; export the task from CVAT as "MOT 1.1" again') from error
    frames, ids, x, y, width, height, consider, classes = rows.T
    sound = (abs(rows) <= MAX_COORDINATE).all(axis=1) & (frames >= 1) & (frames <= MAX_FRAME) & (ids >= 0)
    sound &= (classes >= 1) & (classes <= len(labels)) & (rows[:, [0, 1, 7]] % 1 == 0).all(axis=1)
    if not sound.all():
        raise InputError(
            f"{name}, row {sound.argmin() + 1}: not a tracked box with a label; mend or delete it"
        )
    tracks = track_table(frames - 1, np.column_stack([x, y, x + width, y + height]), ids, 1, classes - 1)
    return Export(by_frame(tracks.select(consider != 0)), dict(enumerate(labels)))
