"""Writes a frame's result in the layout that `Tracks` reads, on a bytearray that Python slices."""

import numpy as np

from tracker.columns import (
    AGE,
    CLASS,
    DETECTION_INDEX,
    ENDED_COUNT,
    ID,
    ROW_BYTES,
    SCORE,
    STATIONARY,
    TRACK_COUNT,
    VELOCITY_X,
    VELOCITY_Y,
)
from tracker.kernels.compiler import inlined
from tracker.kernels.engine.kalman import weakness_factor
from tracker.kernels.engine.lifecycle import is_stationary
from tracker.kernels.geometry.overlap import Box
from tracker.kernels.records import Record, X, Y


@inlined
def shown_box(settings: Record, filtered: Box, detected: Box, confidence: float) -> Box:
    """The detection moved toward the filter's box, but not so far that a lagging filter would show."""
    limit = settings.max_smoothing * weakness_factor(settings, confidence)
    x, y = limit * (detected[2] - detected[0]), limit * (detected[3] - detected[1])
    share = settings.smoothing
    return (
        detected[0] + min(max(share * (filtered[0] - detected[0]), -x), x),
        detected[1] + min(max(share * (filtered[1] - detected[1]), -y), y),
        detected[2] + min(max(share * (filtered[2] - detected[2]), -x), x),
        detected[3] + min(max(share * (filtered[3] - detected[3]), -y), y),
    )


@inlined
def report_track(
    report: np.ndarray, place: int, track: Record, axes: Record, box: Box, row: int, now: float
) -> None:
    public, details = report[1 + 2 * place], report[2 + 2 * place]
    public[0], public[1], public[2], public[3] = box
    public[ID], public[SCORE] = track.id, track.score
    public[CLASS], public[DETECTION_INDEX] = track.label, row
    details[0], details[1] = track.first_x1, track.first_y1
    details[2], details[3] = track.first_x2, track.first_y2
    details[VELOCITY_X], details[VELOCITY_Y] = axes.velocity[X], axes.velocity[Y]
    details[AGE], details[STATIONARY] = now - track.born, is_stationary(track)


@inlined
def report_ended(report: np.ndarray, tracks: int, place: int, track_id: int) -> None:
    report[1 + 2 * tracks + (place >> 3), place & 7] = track_id


@inlined
def close_report(report: np.ndarray, tracks: int, ended: int) -> int:
    """Returns the number of bytes in use."""
    report[0, TRACK_COUNT], report[0, ENDED_COUNT] = tracks, ended
    return report_bytes(report)


@inlined
def report_bytes(report: np.ndarray) -> int:
    return ROW_BYTES * (1 + 2 * int(report[0, TRACK_COUNT]) + (int(report[0, ENDED_COUNT]) + 7 >> 3))
