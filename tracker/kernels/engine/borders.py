"""The frame's edges, learnt from the boxes that they cut. A box that is cut has not changed its size.

A side of the hull round a frame's boxes that stays exactly put, while the hull changes, is such a border.
"""

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.engine.state import NO_BORDER
from tracker.kernels.geometry.arithmetic import larger, smaller
from tracker.kernels.geometry.overlap import Box
from tracker.kernels.records import Record, X, Y

Sides = tuple[float, float]  # for x and y: -1 if the low side is cut, 1 if the high one, 0 if neither or both

EXACT_SHARE, BEYOND_SHARE = 1e-5, 0.005  # of the hull's size
NEAR_SIDES = 0.02


@inlined
def learn_borders(borders: np.ndarray, boxes: np.ndarray, count: int) -> None:
    """Update (4,) BORDER from the first `count` corners."""
    if count == 0:
        return
    left = top = right = bottom = np.inf
    for box in range(count):
        left, top = min(left, boxes[box, 0]), min(top, boxes[box, 1])
        right, bottom = min(right, -boxes[box, 2]), min(bottom, -boxes[box, 3])
    hull, sizes = (left, top, right, bottom), (-right - left, -bottom - top)
    for axis in (X, Y):
        low, high, exact = borders[axis], borders[axis + 2], EXACT_SHARE * sizes[axis]
        low_stays, high_stays = abs(hull[axis] - low.hull) < exact, abs(hull[axis + 2] - high.hull) < exact
        _learn_border(low, hull[axis], low_stays and not high_stays, sizes[axis])
        _learn_border(high, hull[axis + 2], high_stays and not low_stays, sizes[axis])


@inlined
def _learn_border(border: Record, hull: float, is_pinned: bool, size: float) -> None:
    if hull < border.position - BEYOND_SHARE * size:
        border.position = NO_BORDER
    elif is_pinned and border.position == NO_BORDER:
        border.position = hull
    border.hull = hull


@inlined
def is_cut(borders: np.ndarray, box: Box) -> bool:
    (left, right), (top, bottom) = _touched(borders, box, box, X), _touched(borders, box, box, Y)
    return (left ^ right) | (top ^ bottom)


@inlined
def cut_sides(borders: np.ndarray, last: Box, predicted: Box) -> Sides:
    """Where a track's last box touched a border, or its predicted one does."""
    (left, right), (top, bottom) = (
        _touched(borders, last, predicted, X),
        _touched(borders, last, predicted, Y),
    )
    return 1.0 * right - 1.0 * left, 1.0 * bottom - 1.0 * top


@inlined
def _touched(borders: np.ndarray, last: Box, predicted: Box, axis: int) -> tuple[bool, bool]:
    """The low border and the high one."""
    near = NEAR_SIDES * (last[axis + 2] - last[axis])
    low, high = smaller(last[axis], predicted[axis]), larger(last[axis + 2], predicted[axis + 2])
    return low - near < borders[axis].position, -high - near < borders[axis + 2].position


@inlined
def resized_at_cuts(predicted: Box, box: Box, cuts: Sides) -> Box:
    """The predicted box with each cut side moved, so that it is as long as `box`."""
    wider = box[2] - box[0] - (predicted[2] - predicted[0])
    taller = box[3] - box[1] - (predicted[3] - predicted[1])
    return (
        predicted[0] + wider * min(cuts[X], 0.0),
        predicted[1] + taller * min(cuts[Y], 0.0),
        predicted[2] + wider * max(cuts[X], 0.0),
        predicted[3] + taller * max(cuts[Y], 0.0),
    )


@inlined
def resize_at_cuts(predicted: Record, box: Box, cuts: Sides) -> None:
    """The same for filters, which then learn the velocity of the side that is in view."""
    for axis in (X, Y):
        if cuts[axis]:
            size, length = axis + 2, box[axis + 2] - box[axis]
            predicted.position[axis] += cuts[axis] * (length - predicted.position[size]) / 2
            predicted.position[size], predicted.velocity[size] = length, 0.0
