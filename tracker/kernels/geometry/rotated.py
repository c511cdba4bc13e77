"""The exact overlap of rotated boxes, with no polygon to clip and so no special case at edges that touch.

Seen from `a`, which is then upright, push each point of `b`'s outline to the nearest point of `a`. The curve
that results encloses just what they share, and its area is a sum over `b`'s four edges (Green's theorem).
"""

from typing import NamedTuple

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.geometry.arithmetic import (
    Value,
    cosine,
    larger,
    nonzero,
    positive,
    sine,
    smaller,
)
from tracker.kernels.geometry.overlap import Box, iou_of_areas

Point = tuple[Value, Value]


class Rotated(NamedTuple):
    x: Value
    y: Value
    half_width: Value
    half_height: Value
    cos: Value
    sin: Value


@inlined
def rotated_shape(values: Box, box_format: int = 0) -> Rotated:
    """From `cx, cy, w, h, angle`. A negative side has no length, and a NaN anywhere spoils the hull too."""
    x, y, width, height, angle = values
    angle = angle + 0 * (x + y + width + height)
    return Rotated(x, y, positive(width) / 2, positive(height) / 2, cosine(angle), sine(angle))


@inlined
def rotated_at(rows: np.ndarray, row: int) -> Rotated:
    """The first five columns of a row of (N, 5+)."""
    return rotated_shape((rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3], rows[row, 4]), 0)


@inlined
def reach(box: Rotated) -> Point:
    """How far the box extends from its centre, along x and along y."""
    cos, sin = abs(box.cos), abs(box.sin)
    return box.half_width * cos + box.half_height * sin, box.half_width * sin + box.half_height * cos


@inlined
def hull(box: Rotated) -> Box:
    x, y = reach(box)
    return box.x - x, box.y - y, box.x + x, box.y + y


@inlined
def seen_from(viewer: Rotated, box: Rotated) -> Rotated:
    """`box` in the coordinates that have `viewer` upright at their origin."""
    x, y, cos, sin = box.x - viewer.x, box.y - viewer.y, viewer.cos, viewer.sin
    return Rotated(
        x * cos + y * sin,
        y * cos - x * sin,
        box.half_width,
        box.half_height,
        box.cos * cos + box.sin * sin,
        box.sin * cos - box.cos * sin,
    )


@inlined
def rotated_area(box: Rotated) -> Value:
    return 4 * box.half_width * box.half_height


@inlined
def _clamped(value: Value, limit: Value) -> Value:
    return smaller(limit, larger(-limit, value))


@inlined
def _mean_above_zero(start: Value, end: Value) -> Value:
    """The mean of max(value, 0) as the value goes evenly from `start` to `end`."""
    above = positive(start) + positive(end)
    return above / 2 * (above / nonzero(abs(start) + abs(end)))


@inlined
def _swept(a: Rotated, start: Point, end: Point) -> Value:
    """The signed area of upright `a` that lies to the left of an edge."""
    first_y, last_y = _clamped(start[1], a.half_height), _clamped(end[1], a.half_height)
    before, within, after = abs(first_y - start[1]), last_y - first_y, abs(end[1] - last_y)
    slope = (end[0] - start[0]) / nonzero(before + abs(within) + after)
    first_x, last_x = start[0] + slope * before, end[0] - slope * after
    past_left = _mean_above_zero(first_x + a.half_width, last_x + a.half_width)
    past_right = _mean_above_zero(first_x - a.half_width, last_x - a.half_width)
    return within * (past_left - past_right)


@inlined
def _reaches_into(a: Rotated, seen: Rotated) -> Value:
    """Whether neither of `a`'s axes parts it from a box that is seen from it."""
    x, y = reach(seen)
    return (abs(seen.x) < a.half_width + x) & (abs(seen.y) < a.half_height + y)


@inlined
def rotated_intersection(a: Rotated, b: Rotated) -> Value:
    seen = seen_from(a, b)
    along_x, along_y = seen.half_width * seen.cos, seen.half_width * seen.sin
    across_x, across_y = -seen.half_height * seen.sin, seen.half_height * seen.cos
    first = seen.x + along_x + across_x, seen.y + along_y + across_y
    second = seen.x - along_x + across_x, seen.y - along_y + across_y
    third = seen.x - along_x - across_x, seen.y - along_y - across_y
    fourth = seen.x + along_x - across_x, seen.y + along_y - across_y
    shared = _swept(a, first, second) + _swept(a, second, third)
    shared = shared + _swept(a, third, fourth) + _swept(a, fourth, first)
    # Rounding must not make boxes that are apart overlap, nor a box share more than it has.
    touch = _reaches_into(a, seen) & _reaches_into(b, seen_from(b, a))
    return smaller(smaller(rotated_area(a), rotated_area(b)), positive(shared)) * touch


@inlined
def rotated_iou(a: Rotated, b: Rotated) -> Value:
    return iou_of_areas(rotated_intersection(a, b), rotated_area(a), rotated_area(b))


@inlined
def rotated_ioa(a: Rotated, b: Rotated) -> Value:
    return rotated_intersection(a, b) / nonzero(rotated_area(a))
