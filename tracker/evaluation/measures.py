"""How alike a true shape and a result's are: IoU, rotated IoU, or the nearness of points."""

import math
from collections.abc import Mapping
from typing import NamedTuple, Protocol, Self

import numpy as np

from tracker.columns import KEYPOINTS, ROTATED_BOXES
from tracker.errors import InputError, log
from tracker.formats.skeleton import LEAST_CONFIDENCE
from tracker.formats.tables.extras import boxes_round
from tracker.formats.truth import Truth

# The default distance is the least of these shares: of the way to the nearest neighbour, so that the
# similarity is 0 halfway there, and of the diagonal of the area that the objects visit.
SHARE_OF_SPACING, SHARE_OF_EXTENT = 0.25, 0.02
SAMPLE_POINTS = 500
SHARE_OF_SKELETON = 0.25  # of the median skeleton's length
_SHAPE_NAMES = {"xyxy": "upright boxes", "cxcywha": "rotated boxes", "xy": "points"}


class _Shapes(Protocol):
    @property
    def boxes(self) -> np.ndarray: ...

    @property
    def extras(self) -> Mapping[str, np.ndarray]: ...


class Measure(NamedTuple):
    box_format: str  # in which both sides are compared
    distance: float | None = None  # at which points are as alike as boxes with an IoU of a half
    least_side: float | None = None  # of the boxes round keypoints, if those are what is compared

    @classmethod
    def choose(cls, truth: Truth, result_format: str | None, distance: float | None = None) -> Self:
        """The two sides' own shape, or what both have: hulls or centres. An empty side has no format."""
        least_side = _least_side(truth) if truth.by_keypoints else None
        if distance is not None:
            if not 0 < distance < math.inf:
                raise InputError(f"the distance is {distance}; give one above 0, in the truth's units")
            return cls("xy", distance, least_side)
        truth_format = truth.box_format if len(truth.frames) else result_format or truth.box_format
        formats = truth_format, result_format or truth_format
        common = "xy" if "xy" in formats else "xyxy" if "xyxy" in formats else "cxcywha"
        if formats[0] != formats[1]:
            compared = "centres" if common == "xy" else "the upright boxes round them"
            names = map(_SHAPE_NAMES.get, formats)
            log.warning("%s has %s and the result has %s, so %s are compared.", truth.name, *names, compared)
        return cls(common, default_distance(truth) if common == "xy" else None, least_side)

    def shapes(self, table: _Shapes) -> np.ndarray:
        """As `find_overlaps` takes them."""
        boxes = table.boxes if self.least_side is None else _widened(_keypoint_boxes(table), self.least_side)
        if self.distance:
            return _centres(boxes) / (2 * self.distance)
        if self.box_format == "cxcywha":
            return np.array(table.extras.get(ROTATED_BOXES, np.empty((0, 5))), np.float64, order="C")
        return np.require(boxes, np.float64, ["C", "A", "W"])


def default_distance(truth: Truth) -> float:
    """From the truth alone, so that all results are held to one distance, in any unit. It has two digits."""
    order = np.argsort(truth.frames, kind="stable")
    frames, points = truth.frames[order], _centres(truth.boxes)[order]
    spacings = []
    for row in range(0, len(points), len(points) // SAMPLE_POINTS + 1):
        start, end = frames.searchsorted([frames[row], frames[row] + 1])
        ways = np.hypot(*(points[start:end] - points[row]).T)
        spacings.append(ways[ways > 0].min(initial=np.inf))
    extent = math.hypot(*np.ptp(points, axis=0)) if len(points) else 0
    if not extent:
        if len(points):
            raise InputError(f"{truth.name} has all its points in one place; give --distance")
        return 1.0  # Nothing can match.
    return float(f"{min(SHARE_OF_SPACING * np.median(spacings), SHARE_OF_EXTENT * extent):.2g}")


def describe_distances(distances: dict[str, float]) -> str:
    """A line to go under a table of scores, if any sequence was scored by distance."""
    if not distances:
        return ""
    least, most = min(distances.values()), max(distances.values())
    within = f"{least:g}" if least == most else f"{least:g} to {most:g}, by sequence"
    return f"\nPoints match within a distance of {within}; --distance sets it."


def _keypoint_boxes(table: _Shapes) -> np.ndarray:
    """The boxes round the keypoints, and for a row without any its own box."""
    if KEYPOINTS not in table.extras:
        return table.boxes
    tight = boxes_round(table.extras[KEYPOINTS], LEAST_CONFIDENCE)
    return np.where(np.isnan(tight), table.boxes, tight)


def _least_side(truth: Truth) -> float:
    """A lone keypoint, or several in a row, would have no area to overlap with."""
    boxes = _keypoint_boxes(truth)
    longer_sides = (boxes[:, 2:] - boxes[:, :2]).max(axis=1)
    return SHARE_OF_SKELETON * float(np.median(longer_sides)) if len(boxes) else 0


def _widened(boxes: np.ndarray, least_side: float) -> np.ndarray:
    centres, sides = _centres(boxes), np.maximum(boxes[:, 2:] - boxes[:, :2], least_side)
    return np.hstack([centres - sides / 2, centres + sides / 2])


def _centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:]) / 2
