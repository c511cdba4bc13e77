"""A clip's detections as a MOTChallenge sequence, which lacks only its truth to be tuned on."""

from pathlib import Path

import numpy as np
import polars as pl

from tracker.formats.exports.annotations import BATCH_ROWS, Annotations, as_lines, new_file, write_text
from tracker.formats.sequences import DETECTIONS_FILE, INFO_FILE


def write_sequence(folder: Path, annotations: Annotations, detections: np.ndarray) -> None:
    """`detections` are (D, 7), with frames from 0."""
    names = ["frame", "x1", "y1", "x2", "y2", "score", "class"]
    whole = (pl.col("frame") + 1).cast(pl.Int64), pl.col("class").cast(pl.Int64)
    for part in ("det", "gt"):
        (folder / part).mkdir(exist_ok=True)
    with new_file(folder / DETECTIONS_FILE) as file:
        file.write(f"{','.join(names)}\n".encode())
        for start in range(0, len(detections), BATCH_ROWS):
            table = pl.DataFrame(detections[start : start + BATCH_ROWS], names, orient="row")
            file.write(as_lines(table.with_columns(*whole).cast({pl.Float64: pl.Float32})))
    info = {
        "frameRate": annotations.fps,
        "seqLength": annotations.frame_count,
        "imWidth": annotations.width,
        "imHeight": annotations.height,
    }
    write_text(
        folder / INFO_FILE, "[Sequence]\n" + "".join(f"{key}={value}\n" for key, value in info.items())
    )
