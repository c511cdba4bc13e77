"""A recording's finished tracks, handed out frame by frame with all that online tracks have."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, repeat

import numpy as np

from tracker.columns import ID
from tracker.data import Detections, Tracks, TrackTable
from tracker.kernels.engine.state import TRACK
from tracker.kernels.offline.smoothing import mark_stationary
from tracker.tracking.chains import Chains, links_of

VELOCITY_ROWS = 2  # A velocity is measured from this many boxes before to this many after.
BLOCK_ROWS = 8192


def tracks_by_frame(
    table: TrackTable, times: np.ndarray, detections: Sequence[Detections | None] | None = None
) -> Iterator[Tracks]:
    """For rows in order of frames, the `Tracks` of each frame in `times`. An id ends with its last box."""
    details = _Details(table, times)
    spans = pairwise(details.frames.searchsorted(np.arange(len(times) + 1)).tolist())
    block, columns = range(0), details.of(range(0))
    for (start, end), found in zip(spans, detections or repeat(None), strict=False):
        if end > block.stop:
            block = range(start, min(max(end, start + BLOCK_ROWS), len(table)))
            columns = details.of(block)
        own = {name: values[start - block.start : end - block.start] for name, values in columns.items()}
        rows, extras = table.of_frame[start:end], {name: v[start:end] for name, v in table.extras.items()}
        yield Tracks.from_rows(rows, rows[details.is_last[start:end], ID], found, **own).attach(**extras)


class _Details:
    """What `Tracks` has beyond its rows. It would be larger than the table, so it is worked out in blocks."""

    def __init__(self, table: TrackTable, times: np.ndarray) -> None:
        self.frames, self._boxes, self._times, ids = table.frames, table.boxes, times, table.ids
        self._tracks = tracks = Chains.from_links(links_of(ids), ids > 0)
        self._places = np.empty(len(table), np.int64)
        self._places[tracks.rows] = np.arange(len(table))
        self.is_last, self._stationary = np.zeros((2, len(table)), bool)
        self.is_last[tracks.tails] = True
        for _, (rows, first_row) in tracks.batches():
            marks = np.empty(len(rows), bool)
            mark_stationary(first_row, self._seconds(rows), self._boxes[rows], np.zeros(1, TRACK), marks)
            self._stationary[rows] = marks

    def of(self, block: range) -> dict[str, np.ndarray]:
        rows, (chained, first_row) = np.arange(block.start, block.stop), self._tracks
        places = self._places[rows]
        owners = first_row.searchsorted(places, "right") - 1
        first, last = first_row[owners], first_row[owners + 1] - 1
        before = chained[np.maximum(places - VELOCITY_ROWS, first)]
        after = chained[np.minimum(places + VELOCITY_ROWS, last)]
        seconds = (self._seconds(after) - self._seconds(before))[:, None]
        return {
            "first_boxes": self._boxes[chained[first]],
            "velocities": (self._centres(after) - self._centres(before))
            / np.where(seconds > 0, seconds, np.inf),
            "ages": self._seconds(rows) - self._seconds(chained[first]),
            "stationary": self._stationary[rows],
        }

    def _seconds(self, rows: np.ndarray) -> np.ndarray:
        return self._times[self.frames[rows]]

    def _centres(self, rows: np.ndarray) -> np.ndarray:
        return (self._boxes[rows, :2] + self._boxes[rows, 2:]) / 2
