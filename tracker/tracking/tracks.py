"""The result of tracking one frame."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from tracker.kernels import report as layout
from tracker.kernels.state import ROW_BYTES

_COUNTS = struct.Struct("dd")  # of tracks and of ended ids
_EVERY_OTHER_ROW = (2 * ROW_BYTES, 8)


class Tracks:
    """One frame's tracks, by column. As an array: `x1, y1, x2, y2, id, score, class, detection_index`."""

    __slots__ = ("_report",)

    def __init__(self, report: bytearray) -> None:
        self._report = report  # Columns are cut from it only when asked for.

    @classmethod
    def from_rows(cls, rows: ArrayLike, ended: ArrayLike = ()) -> "Tracks":
        """Tracks from their eight columns, such as one frame of `track_sequence` less its first column."""
        table, ids = np.reshape(rows, (-1, 8)), np.ravel(ended)
        tracks = cls(bytearray(ROW_BYTES * (1 + 2 * len(table)) + 8 * len(ids)))
        _COUNTS.pack_into(tracks._report, 0, len(table), len(ids))
        tracks._table[:], tracks._ended[:] = table, ids
        tracks.first_boxes[:] = tracks.boxes
        return tracks

    @property
    def boxes(self) -> np.ndarray:
        """(M, 4) corners."""
        return self._table[:, :4]

    @property
    def ids(self) -> np.ndarray:
        return self._table[:, layout.ID].astype(np.int64)

    @property
    def scores(self) -> np.ndarray:
        return self._table[:, layout.SCORE]

    @property
    def classes(self) -> np.ndarray:
        """Each track's class, voted over its life."""
        return self._table[:, layout.CLASS].astype(np.int64)

    @property
    def detection_index(self) -> np.ndarray:
        """The row of the detections that each track took, or -1 for a predicted box."""
        return self._table[:, layout.DETECTION_INDEX].astype(np.int64)

    @property
    def ended(self) -> np.ndarray:
        """The ids that ended in this call. Each id is listed once, ever."""
        return self._ended.astype(np.int64)

    @property
    def first_boxes(self) -> np.ndarray:
        """(M, 4) corners where each track was first seen, which can be before it got its id."""
        return self._details[:, :4]

    @property
    def velocities(self) -> np.ndarray:
        """(M, 2) of the box's centre, per second."""
        return self._details[:, layout.VELOCITY_X : layout.VELOCITY_Y + 1]

    @property
    def ages(self) -> np.ndarray:
        """Seconds since each track was first seen."""
        return self._details[:, layout.AGE]

    @property
    def stationary(self) -> np.ndarray:
        """Whether each track has stayed in one place for two seconds or more."""
        return self._details[:, layout.STATIONARY] > 0

    def label(self, detections: Any) -> Any:
        """The tracked rows of the supervision `Detections` given to `update`, with `tracker_id` set."""
        detected = self.detection_index >= 0
        tracked = detections[self.detection_index[detected]]
        tracked.tracker_id = self.ids[detected]
        return tracked

    def __len__(self) -> int:
        return int(_COUNTS.unpack_from(self._report)[layout.TRACK_COUNT])

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return self._table if copy is False else np.array(self._table, dtype)

    def __getitem__(self, key: Any) -> Any:
        return self._table[key]

    def __iter__(self) -> Iterator[np.ndarray]:
        return iter(self._table)

    def __repr__(self) -> str:
        return f"Tracks(ids={self.ids.tolist()}, ended={self.ended.tolist()})"

    @property
    def _table(self) -> np.ndarray:
        return self._rows_from(1)

    @property
    def _details(self) -> np.ndarray:
        return self._rows_from(2)

    @property
    def _ended(self) -> np.ndarray:
        tracks, ended = map(int, _COUNTS.unpack_from(self._report))
        return np.frombuffer(self._report, np.float64, ended, ROW_BYTES * (1 + 2 * tracks))

    def _rows_from(self, first: int) -> np.ndarray:
        if count := len(self):
            return np.ndarray((count, 8), np.float64, self._report, ROW_BYTES * first, _EVERY_OTHER_ROW)
        return np.empty((0, 8))
