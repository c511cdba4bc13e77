"""The overlap formulas. A box is a tuple of corners: x1, y1, x2, y2."""

import numpy as np

from tracker.kernels.compiler import inlined

Box = tuple[float, float, float, float]

BOX_FORMATS = ("xyxy", "xywh", "cxcywh")
XYXY, XYWH, CXCYWH = range(3)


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
def area(box: Box) -> float:
    return max(box[2] - box[0], 0.0) * max(box[3] - box[1], 0.0)


@inlined
def intersection(a: Box, b: Box) -> float:
    return area((max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])))


@inlined
def box_iou(a: Box, b: Box) -> float:
    shared = intersection(a, b)
    return shared / (area(a) + area(b) - shared) if shared > 0 else 0.0
