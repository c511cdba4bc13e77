"""Which of a detector's boxes are wanted: by class, by place and by size."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from tracker.columns import POINTS, ROTATED_BOXES
from tracker.data import Detections, DetectionTable, Frame
from tracker.detectors import Detector
from tracker.errors import InputError
from tracker.points import Points, check_polygon, read_points
from tracker.video import cv2

Found = TypeVar("Found", Detections, DetectionTable)


class BoxFilter:
    """`ignore` holds polygons and rectangles. A size is a width and a height, or one number for both.

    All are in fractions of the frame, as numbers or as text.
    """

    def __init__(self, ignore: Any = None, min_size: Any = None, max_size: Any = None) -> None:
        self._ignored = [np.array(area, np.float32) for area in read_areas("ignored region", ignore)]
        self._least, self._greatest = _size("min-size", min_size, 0), _size("max-size", max_size, 1)
        if (self._least >= self._greatest).any():
            raise InputError("no box fits between min-size and max-size; lower the first or raise the second")
        self.keeps_all = not self._ignored and min_size is None and max_size is None

    def keep(self, found: Found, frame: tuple[int, int]) -> Found:
        """The rows that pass in a frame of this width and height.

        An upright box stands at its bottom centre, and a rotated one at its centre. A point has no size.
        """
        if self.keeps_all:
            return found
        boxes = found.boxes.clip(0, frame * 2)
        sizes = ((boxes[:, 2:] - boxes[:, :2]) / frame).astype(np.float32)
        has_sizes = POINTS not in found.extras
        misfits = ((sizes < self._least) | (sizes > self._greatest)).any(axis=1) & has_sizes
        if ROTATED_BOXES in found.extras:
            places = found.extras[ROTATED_BOXES][:, :2].clip(0, frame)
        else:
            places = np.column_stack([boxes[:, ::2].mean(axis=1), boxes[:, 3]])
        return found.select(~(misfits | self.ignores(places / frame)))

    def ignores(self, points: np.ndarray) -> np.ndarray:
        """Which of (N, 2) points, in fractions of the frame, lie in an ignored region or on its edge."""
        inside = np.zeros(len(points), bool)
        for polygon in self._ignored:
            inside |= np.array(
                [cv2.pointPolygonTest(polygon, xy, False) >= 0 for xy in points.tolist()], bool
            )
        return inside


class FilteredDetector(Detector):
    """Reports only some of another detector's boxes. Classes keep their numbers, and None stands for all."""

    def __init__(self, detector: Detector, classes: list[int] | None, boxes: BoxFilter) -> None:
        self.class_names = detector.class_names
        self.detector, self.classes, self._boxes = detector, classes, boxes

    @property
    def has_given_up(self) -> bool:
        return self.detector.has_given_up

    def forget(self) -> None:
        self.detector.forget()

    def detect(self, frame: Frame) -> Detections:
        found = self._boxes.keep(self.detector.detect(frame), frame.size)
        return found if self.classes is None else found.select(np.isin(found.classes, self.classes))


def filtered(detector: Detector, classes: list[int] | None, boxes: BoxFilter) -> Detector:
    return detector if classes is None and boxes.keeps_all else FilteredDetector(detector, classes, boxes)


def refiltered(detector: Detector, boxes: BoxFilter) -> Detector:
    """The same detector, with all that it has learnt, under `boxes` in place of its last filter."""
    if isinstance(detector, FilteredDetector):
        return filtered(detector.detector, detector.classes, boxes)
    return filtered(detector, None, boxes)


def read_areas(what: str, given: Any) -> list[Points]:
    """Polygons for one or several polygons and rectangles. Errors call each `what`, with its number."""
    return [_polygon(f"{what} {number}", each) for number, each in enumerate(listed_areas(given), 1)]


def listed_areas(regions: Any) -> Sequence[Any]:
    """Regions may have names, as zones do, and one may stand without a list around it."""
    if isinstance(regions, Mapping):
        return list(regions.values())
    if not isinstance(regions, list | tuple):
        return [] if regions is None else [regions]
    first = regions[0] if regions else None
    is_point = isinstance(first, list | tuple) and len(first) == 2 and isinstance(first[0], Real)
    return [regions] if is_point or isinstance(first, Real) else regions


def _polygon(owner: str, given: Any) -> Points:
    points = read_points(owner, given)
    if len(points) == 2:
        (left, top), (right, bottom) = points
        if left == right or top == bottom:
            raise InputError(f"{owner} has no area; give a rectangle's opposite corners, as in 0,0,1,0.1")
        return (left, top), (right, top), (right, bottom), (left, bottom)
    check_polygon(owner, points)
    return points


def _size(name: str, given: Any, default: float) -> np.ndarray:
    numbers = default if given is None else given.split(",") if isinstance(given, str) else given
    try:
        size = np.broadcast_to(np.array(numbers, np.float32), 2)
        if ((size >= 0) & (size <= 1)).all():
            return size
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(
        f"{name} is a width and a height in fractions of the frame, from 0 to 1; "
        "write it like 0.05,0.1, or one number for both"
    )
