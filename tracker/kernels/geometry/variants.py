"""The relatives of IoU. They compare shapes: boxes with all that can be worked out per box, not per pair."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from tracker.kernels.compiler import inlined
from tracker.kernels.geometry.arithmetic import Value, larger, nonzero, slope_angle, smaller
from tracker.kernels.geometry.overlap import Box, area, intersection, iou_of_areas, to_corners
from tracker.kernels.geometry.rotated import rotated_ioa, rotated_iou, rotated_shape


class Shape(NamedTuple):
    box: Box
    area: Value
    aspect: Value  # The diagonal's angle from the vertical, in right angles. Only CIoU has it filled in.


@inlined
def flat_shape(values: Box, box_format: int) -> Shape:
    """An inverted side shrinks to nothing, which keeps the box's centre inside any enclosing box."""
    x1, y1, x2, y2 = to_corners(values, box_format)
    box = x1, y1, larger(x1, x2), larger(y1, y2)
    return Shape(box, area(box), 0.0)


@inlined
def _shape_with_aspect(values: Box, box_format: int) -> Shape:
    box, size, _ = flat_shape(values, box_format)
    return Shape(box, size, slope_angle(box[2] - box[0], box[3] - box[1]) * (2 / math.pi))


@inlined
def _solid_shape(values: Box, box_format: int) -> Shape:
    x1, y1, z1, x2, y2, z2 = values
    box = x1, y1, larger(x1, x2), larger(y1, y2), z1, larger(z1, z2)
    return Shape(box, area(box), 0.0)


@inlined
def _enclosing(a: Box, b: Box) -> Box:
    x1, y1, x2, y2 = smaller(a[0], b[0]), smaller(a[1], b[1]), larger(a[2], b[2]), larger(a[3], b[3])
    if len(a) == 6:
        return x1, y1, x2, y2, smaller(a[4], b[4]), larger(a[5], b[5])
    return x1, y1, x2, y2


@inlined
def _enclosing_area(a: Box, b: Box) -> Value:
    """No side can be negative, and each step that `area` would add costs a gradient's time."""
    hull = _enclosing(a, b)
    flat = (hull[2] - hull[0]) * (hull[3] - hull[1])
    if len(a) == 6:
        return flat * (hull[5] - hull[4])
    return flat


@inlined
def _centre_penalty(a: Box, b: Box) -> Value:
    """The squared distance of the centres over the squared diagonal of the enclosing box."""
    hull = _enclosing(a, b)
    distance = ((a[0] + a[2]) - (b[0] + b[2])) ** 2 + ((a[1] + a[3]) - (b[1] + b[3])) ** 2
    diagonal = (hull[2] - hull[0]) ** 2 + (hull[3] - hull[1]) ** 2
    if len(a) == 6:
        distance = distance + ((a[4] + a[5]) - (b[4] + b[5])) ** 2
        diagonal = diagonal + (hull[5] - hull[4]) ** 2
    return distance / 4 / nonzero(diagonal)


@inlined
def plain_iou(a: Shape, b: Shape) -> Value:
    return iou_of_areas(intersection(a.box, b.box), a.area, b.area)


@inlined
def generalised_iou(a: Shape, b: Shape) -> Value:
    shared, hull = intersection(a.box, b.box), _enclosing_area(a.box, b.box)
    union = a.area + b.area - shared
    return shared / nonzero(union) - (hull - union) / nonzero(hull)


@inlined
def distance_iou(a: Shape, b: Shape) -> Value:
    return plain_iou(a, b) - _centre_penalty(a.box, b.box)


@inlined
def complete_iou(a: Shape, b: Shape) -> Value:
    iou, mismatch = plain_iou(a, b), (a.aspect - b.aspect) ** 2
    return iou - _centre_penalty(a.box, b.box) - mismatch**2 / nonzero(1 - iou + mismatch)


@inlined
def intersection_over_area(a: Shape, b: Shape) -> Value:
    return intersection(a.box, b.box) / nonzero(a.area)


KINDS = {
    "iou": plain_iou,
    "giou": generalised_iou,
    "diou": distance_iou,
    "ciou": complete_iou,
    "ioa": intersection_over_area,
}
ROTATED_KINDS = {"iou": rotated_iou, "ioa": rotated_ioa}


def formulas(kind: str, coordinates: int) -> tuple[Callable[[Box, int], Any], Callable[[Any, Any], Value]]:
    """What makes a shape from a box of so many numbers, and what compares two such shapes."""
    if coordinates == 5:
        return rotated_shape, ROTATED_KINDS[kind]
    if coordinates == 6:
        return _solid_shape, KINDS[kind]
    return _shape_with_aspect if kind == "ciou" else flat_shape, KINDS[kind]
