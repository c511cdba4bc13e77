"""Steps and points against the straight segments that lines and zones are made of."""

from math import sqrt

import numpy as np

from tracker.kernels.analytics.sightings import TINY, Margin, Point
from tracker.kernels.compiler import inlined

NO_PASS = -1.0


@inlined
def point_at(points: np.ndarray, index: int) -> Point:
    return points[index, 0], points[index, 1]


@inlined
def leftness(a: Point, b: Point, point: Point) -> float:
    """Positive if a point is to the left of someone who walks from a to b, as the picture shows it."""
    return (point[0] - a[0]) * (b[1] - a[1]) - (point[1] - a[1]) * (b[0] - a[0])


@inlined
def left_normal(a: Point, b: Point) -> Point:
    length = sqrt((b[0] - a[0]) ** 2 + (b[1] - a[1]) ** 2)
    return (b[1] - a[1]) / length, (a[0] - b[0]) / length


@inlined
def pass_through(a: Point, b: Point, start: Point, end: Point) -> tuple[float, int]:
    """The share of a step at which it meets a segment, or NO_PASS, and 1 if it goes leftwards, else -1.

    A step through the corner between two segments meets one of them.
    """
    before, after = leftness(a, b, start), leftness(a, b, end)
    if (before > 0) == (after > 0) or (leftness(start, end, a) > 0) == (leftness(start, end, b) > 0):
        return NO_PASS, 0
    return before / (before - after), 1 if after > 0 else -1


@inlined
def clearance(a: Point, b: Point, point: Point, margin: Margin) -> tuple[float, float, float]:
    """In margins: a point's distance from a segment, and how far left of its line it is.

    The third is the share of the segment at which the point is nearest.
    """
    x, y = (point[0] - a[0]) / margin.x, (point[1] - a[1]) / margin.y
    along_x, along_y = (b[0] - a[0]) / margin.x, (b[1] - a[1]) / margin.y
    square = max(along_x * along_x + along_y * along_y, TINY * TINY)
    share = min(max((x * along_x + y * along_y) / square, 0.0), 1.0)
    distance = sqrt((x - share * along_x) ** 2 + (y - share * along_y) ** 2)
    return distance, (x * along_y - y * along_x) / sqrt(square), share
