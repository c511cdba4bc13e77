"""Tracking a whole recording in one call."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tracker.errors import InputError
from tracker.kernels.sequence import CURSOR, run_frames
from tracker.kernels.state import new_engine
from tracker.tracking.inputs import as_numbers, camera_matrices
from tracker.tracking.refusals import make_room, warn_of_invalid
from tracker.tracking.settings import pack, resolve

MAX_FRAME = 2**31 - 1


def track_sequence(
    rows: ArrayLike,
    fps: float = 30,
    offline: bool = False,
    *,
    timestamps: ArrayLike | None = None,
    camera_motions: ArrayLike | None = None,
    preset: str = "default",
    **settings: Any,
) -> np.ndarray:
    """Track rows of `frame, x1, y1, x2, y2[, score[, class]]`, in any order.

    Returns (R, 9): the frame, then the columns of `Tracks`; `detection_index` counts within the frame.
    Online, this equals `Tracker.update` on every frame from the first to the last. `offline` also uses the
    future. `timestamps` (seconds) and `camera_motions` (2x3 each) are indexed by frame number.
    """
    engine = new_engine(pack(resolve(preset, {"fps": fps, **settings})))
    table = _sorted_rows(rows)
    if not len(table):
        return np.empty((0, 9))
    first, last = int(table[0, 0]), int(table[-1, 0])
    times = (
        np.empty(0)
        if timestamps is None
        else _per_frame(as_numbers(timestamps, "timestamps"), 1, last, "timestamps")
    )
    cameras = np.empty((0, 2, 3))
    if camera_motions is not None:
        cameras = _per_frame(camera_matrices(camera_motions, ndim=3), 3, last, "camera_motions")
    progress, out = np.zeros(1, CURSOR), np.empty((len(table), 9))
    cursor = progress[0]
    cursor.frame, cursor.last_frame, cursor.camera_frame = first, last, -1
    while refusal := run_frames(engine, progress, table, times, cameras, out):
        try:
            now = times[cursor.frame] if len(times) else 0.0
            engine = make_room(engine, refusal, table[cursor.row : cursor.end_row, 1:], now)
        except InputError as error:
            raise InputError(f"frame {cursor.frame}: {error}") from None
    if engine.scene[0].invalid_detections:
        warn_of_invalid(engine.scene[0].invalid_detections)
    return out[: cursor.written]


def _sorted_rows(rows: ArrayLike) -> np.ndarray:
    table = as_numbers(rows, "rows")
    if table.ndim and not len(table):
        return np.empty((0, 7))
    if table.ndim != 2 or not 5 <= table.shape[1] <= 7:
        raise InputError(
            f"rows must have 5 to 7 columns, frame, x1, y1, x2, y2[, score[, class]], not shape {table.shape}"
        )
    frames = np.ascontiguousarray(table[:, 0])
    if not (sound := (frames >= 0) & (frames <= MAX_FRAME) & (frames == np.floor(frames))).all():
        row = sound.argmin()
        raise InputError(
            f"row {row} has frame {frames[row]:g}, but frames are whole numbers from 0 to {MAX_FRAME:,}"
        )
    if (frames[1:] < frames[:-1]).any():
        table = table[np.argsort(frames, kind="stable")]
    return np.require(table, requirements="CAW")


def _per_frame(values: np.ndarray, ndim: int, last_frame: int, name: str) -> np.ndarray:
    if values.ndim != ndim or len(values) <= last_frame:
        raise InputError(
            f"{name} needs one entry for each frame from 0 to {last_frame}, not shape {values.shape}"
        )
    return np.require(values, requirements="CAW")
