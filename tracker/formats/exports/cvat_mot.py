"""CVAT's "MOT 1.1" zip, which holds every box."""

import zipfile
from pathlib import Path

import numpy as np
import polars as pl

from tracker.errors import InputError
from tracker.files import replacing
from tracker.formats.exports.annotations import Annotations, as_lines, as_table, in_batches
from tracker.formats.exports.export import Export
from tracker.formats.tables.reader import parse_cells
from tracker.formats.tables.rows import read_frames, tracks_in

BOXES_FILE, LABELS_FILE = "gt/gt.txt", "gt/labels.txt"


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
    labels = archive.read(LABELS_FILE).decode("utf-8-sig").splitlines()
    cells = parse_cells(f"{name} ({BOXES_FILE})", archive.read(BOXES_FILE))
    tracks = tracks_in(cells, read_frames(cells, 1)[0])
    if len(tracks):
        if "class" not in cells:
            raise InputError(f'{cells.name} has no labels; export the task from CVAT as "MOT 1.1" again')
        cells.refuse(cells["id"] < 0, "id", "so it is not a tracked box; mend or delete the row")
        is_listed = np.isin(cells["class"], range(1, len(labels) + 1))
        cells.refuse(~is_listed, "class", f"which {LABELS_FILE} lacks; mend or delete the row")
    tracks.classes -= 1
    tracks = tracks.select(tracks.scores != 0)
    tracks.scores = 1
    return Export(tracks, dict(enumerate(labels)))
