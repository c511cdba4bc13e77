"""Reading a file of detections."""

from typing import Self

import numpy as np

from tracker.columns import EMBEDDINGS
from tracker.data import DetectionTable
from tracker.errors import InputError
from tracker.files import StrPath
from tracker.formats.display import rows_as_html
from tracker.formats.embeddings import read_embeddings
from tracker.formats.tables.cells import Cells
from tracker.formats.tables.reader import read_cells
from tracker.formats.tables.rows import detections_in, read_frames
from tracker.limits import MAX_SCORE

STRAY_SHARE = 0.02  # So few scores outside 0 to 1 are slips, which the tracker refuses, and no other scale.


class DetectionFile(tuple[np.ndarray, dict[int, str]]):
    """The pair `rows, class_names`, and beside it the `table` of those rows."""

    rows: np.ndarray  # (R, 7) frame from 0, x1, y1, x2, y2, score, class; in order of frames
    class_names: dict[int, str]
    table: DetectionTable  # with any shapes, keypoints, masks and embeddings as extras

    def __new__(cls, table: DetectionTable, class_names: dict[int, str]) -> Self:
        pair = super().__new__(cls, (table.rows, class_names))
        pair.rows, pair.class_names, pair.table = table.rows, class_names, table
        return pair

    def __getnewargs__(self) -> tuple[DetectionTable, dict[int, str]]:
        return self.table, self.class_names

    def _repr_html_(self) -> str:
        return rows_as_html(self.table)


def read_detections(path: StrPath, first_frame: int | None = None, embeddings: bool = True) -> DetectionFile:
    """Read MOT text, CSV with a header, JSON Lines or Parquet, and the `embeddings` of a .npy beside it.

    The file's frames count from 1 unless it has a frame 0, or `first_frame` says otherwise. Scores on another
    scale are brought to 0 to 1.
    """
    cells = read_cells(path)
    if not cells.header and cells.columns.is_empty():
        raise InputError(f"{path} is empty; make it again, or give it a header if nothing was detected")
    return detections_to_track(cells, read_frames(cells, first_frame)[0], path if embeddings else None)


def detections_to_track(cells: Cells, frames: np.ndarray, path: StrPath | None = None) -> DetectionFile:
    """With scores from 0 to 1, and any embeddings that lie beside the file `path`."""
    vectors = None if path is None else read_embeddings(path, cells["frame"])
    detections, classes = detections_in(cells, frames, **({} if vectors is None else {EMBEDDINGS: vectors}))
    detections.scores = _from_0_to_1(detections.scores)
    return DetectionFile(detections, classes.names)


def _from_0_to_1(scores: np.ndarray) -> np.ndarray:
    """Raw scores, such as margins, logits and percentages, stretched so that the best are 1."""
    if np.count_nonzero((scores < 0) | (scores > MAX_SCORE)) <= STRAY_SHARE * len(scores):
        return scores
    lowest, best = min(np.nanmin(scores), 0), np.nanquantile(scores, 0.95)
    if lowest == 0 and best > 50 and np.nanmax(scores) <= 100:
        return scores / 100
    return np.minimum((scores - lowest) / (best - lowest), 1) if best > lowest else np.ones_like(scores)
