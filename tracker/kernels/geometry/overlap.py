"""The overlap formulas. A box is a tuple of corners: x1, y1, x2, y2, then z1, z2 if it is solid.

An empty or inverted box overlaps nothing. A NaN in a box makes its overlaps NaN.
"""

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.geometry.arithmetic import Value, larger, nonzero, positive, smaller
from tracker.limits import BOX_FORMATS

Box = tuple[Value, ...]

XYXY, XYWH, CXCYWH = range(len(BOX_FORMATS))
UPRIGHT, ROTATED, POINT = "xyxy", "cxcywha", "xy"  # the shapes, each by a `box_format` of its own


@inlined
def box_at(rows: np.ndarray, row: int) -> Box:
    """The first four columns of a row of (N, 4+)."""
    return rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3]


@inlined
def to_corners(box: Box, box_format: int) -> Box:
    x, y, width, height = box
    if box_format == XYWH:
        return x, y, x + width, y + height
    if box_format == CXCYWH:
        return x - width / 2, y - height / 2, x + width / 2, y + height / 2
    return box


@inlined
def from_corners(box: Box, box_format: int) -> Box:
    x1, y1, x2, y2 = box
    if box_format == XYWH:
        return x1, y1, x2 - x1, y2 - y1
    if box_format == CXCYWH:
        return (x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1
    return box


@inlined
def area(box: Box) -> Value:
    """The volume, for a solid box."""
    flat = positive(box[2] - box[0]) * positive(box[3] - box[1])
    if len(box) == 6:
        return flat * positive(box[5] - box[4])
    return flat


@inlined
def intersection(a: Box, b: Box) -> Value:
    x1, y1, x2, y2 = larger(a[0], b[0]), larger(a[1], b[1]), smaller(a[2], b[2]), smaller(a[3], b[3])
    if len(a) == 6:
        return area((x1, y1, x2, y2, larger(a[4], b[4]), smaller(a[5], b[5])))
    return area((x1, y1, x2, y2))


@inlined
def iou_of_areas(shared: Value, a: Value, b: Value) -> Value:
    """An empty `a` shares nothing, so any divisor will do. Mending `a` alone is free in a loop over `b`."""
    return shared / (nonzero(a) + b - shared)


@inlined
def box_iou(a: Box, b: Box) -> Value:
    return iou_of_areas(intersection(a, b), area(a), area(b))
