"""Objects and regions made unrecognisable, before anything is drawn on a frame or made of it."""

from collections.abc import Sequence
from functools import cached_property
from math import inf
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from tracker.boxes.overlap import iou_matrix
from tracker.columns import NO_DETECTION
from tracker.data import ClassNames, Detections, Frame, Tracks, names_by_number
from tracker.detectors.choice import detector_kind
from tracker.detectors.classes import Classes, class_numbers
from tracker.detectors.filters import read_areas
from tracker.errors import InputError, log
from tracker.points import Points
from tracker.video import cv2

if TYPE_CHECKING:
    from tracker.settings import Settings

ALL = "all"
BLIND_SECONDS = 1.0  # So long after the detector last looked, anyone could be anywhere.
HOLD_SECONDS = 1.0  # A missed track stays covered so long, or until the tracker gives it up.
UNTRACKED_HOLD_SECONDS = 0.3
_MARGIN = 0.12  # Of a box's width and height, on each side: detectors cut off heads and hands.
# How fast the cover of an unseen object spreads, in its longer side a second.
_DRIFT, _DRIFT_WITHOUT_VELOCITY = 0.5, 3.0
_VELOCITY_SECONDS = 0.5  # A younger track's velocity is not yet to be trusted.
_SAME_OBJECT_IOU = 0.5
# All that is left of a covered area is the mean colours of so many cells along its longer side.
_CELLS, _SMALLEST_CELL_PIXELS = 3, 12

_NO_ID = 0
_SIGHTING = np.dtype([("id", "i8"), ("time", "f8"), ("box", "f8", 4), ("velocity", "f8", 2), ("drift", "f8")])


class Blur:
    """Call it with each frame of one video in turn, and use the frame that it returns.

    `objects` is "all", some classes or None. `regions` are polygons and rectangles in fractions of the frame.
    """

    def __init__(self, objects: Classes = ALL, regions: Any = None, class_names: ClassNames = None) -> None:
        wanted = [objects] if isinstance(objects, str | int) else list(objects or ())
        self.covers_objects = bool(wanted)
        self._classes = None if ALL in wanted else class_numbers(wanted, names_by_number(class_names))
        self._regions = read_areas("blurred region", regions)
        self.forget()

    @classmethod
    def from_settings(cls, settings: "Settings", class_names: ClassNames) -> Self | None:
        if not settings.blur and settings.blur_region is None:
            return None
        blur = cls(settings.blur, settings.blur_region, class_names)
        tracked = class_numbers(settings.classes, names_by_number(class_names))
        if tracked and set(blur._classes or ()) - set(tracked):
            raise InputError("only what is tracked can be blurred; add the classes of --blur to --classes")
        if blur.covers_objects and not settings.detections and detector_kind(settings.detector) == "motion":
            log.warning("What the motion detector misses is not blurred; `--detector objects` misses less.")
        return blur

    def __call__(
        self, frame: Frame, detections: Detections | None, tracks: Tracks, lost: Tracks | None = None
    ) -> Frame:
        """The frame, blurred in a copy when its image is first asked for.

        `detections` is None if the detector skipped it. `lost` is `Tracker.lost`.
        """
        boxes = np.empty((0, 4))
        if self.covers_objects:
            if detections is not None:
                self._remember(detections, tracks, frame.time)
            if frame.time - self._looked_at > BLIND_SECONDS:
                boxes = np.array([[0.0, 0.0, *frame.size]])
            else:
                expected = [self._expected(each) for each in (tracks, lost) if each is not None]
                boxes = np.concatenate([self._reaches(frame.time), *expected])
        margins = _MARGIN * (boxes[:, 2:] - boxes[:, :2]) + 2
        rectangles = _grown(boxes, margins).clip(0, frame.size * 2).round().astype(int)
        return frame._replace(image=_BlurredPicture(frame, rectangles, self._regions))

    def forget(self) -> None:
        """For when the view has changed. All is covered until the detector has looked again."""
        self._sightings, self._looked_at = np.empty(0, _SIGHTING), -inf

    def _is_wanted(self, found: Detections | Tracks) -> np.ndarray:
        is_named = True if self._classes is None else np.isin(found.classes, self._classes)
        return is_named & np.isfinite(found.boxes).all(axis=1)

    def _expected(self, tracks: Tracks) -> np.ndarray:
        """The boxes that were predicted or filled in."""
        return tracks.boxes[self._is_wanted(tracks) & (tracks.detection_index == NO_DETECTION)]

    def _remember(self, detections: Detections, tracks: Tracks, time: float) -> None:
        if detections.box_format == "xy":
            raise InputError("points have no size to blur; blur a region, or use a detector that gives boxes")
        new, old = self._sight(detections, tracks, time), self._sightings
        is_untracked = old["id"] == _NO_ID
        is_seen_again = ~is_untracked & np.isin(old["id"], new["id"])
        overlaps = iou_matrix(old["box"][is_untracked], new["box"])
        is_seen_again[is_untracked] = overlaps.max(axis=1, initial=0) > _SAME_OBJECT_IOU
        is_recent = abs(time - old["time"]) <= np.where(is_untracked, UNTRACKED_HOLD_SECONDS, HOLD_SECONDS)
        self._sightings, self._looked_at = np.concatenate([old[is_recent & ~is_seen_again], new]), time

    def _sight(self, detections: Detections, tracks: Tracks, time: float) -> np.ndarray:
        """The wanted tracks, each with its detection, then the wanted detections that none of them took."""
        is_track = self._is_wanted(tracks) & (tracks.detection_index != NO_DETECTION)
        taken, is_spare = tracks.detection_index[is_track], self._is_wanted(detections)
        boxes = _enclosing(tracks.boxes[is_track], detections.boxes[taken])
        is_spare[taken] = False

        sightings = np.zeros(len(boxes) + is_spare.sum(), _SIGHTING)
        sightings["time"], sightings["drift"] = time, _DRIFT_WITHOUT_VELOCITY
        sightings["box"] = np.concatenate([boxes, detections.boxes[is_spare]])
        tracked = sightings[: len(boxes)]
        tracked["id"], tracked["velocity"] = tracks.ids[is_track], np.nan_to_num(tracks.velocities[is_track])
        tracked["drift"][tracks.ages[is_track] >= _VELOCITY_SECONDS] = _DRIFT
        return sightings

    def _reaches(self, time: float) -> np.ndarray:
        """Boxes round wherever each object can be by now, whether it went on, stopped or turned."""
        seen = self._sightings
        boxes, seconds = seen["box"], abs(time - seen["time"])[:, None]
        sides = abs(boxes[:, 2:] - boxes[:, :2]).max(axis=1, keepdims=True)
        paths = _enclosing(boxes, boxes + np.tile(seen["velocity"] * seconds, 2))
        return _grown(paths, seen["drift"][:, None] * seconds * sides)


class _BlurredPicture:
    def __init__(self, frame: Frame, rectangles: np.ndarray, regions: Sequence[Points]) -> None:
        self.size, self.rectangles, self._frame, self._regions = frame.size, rectangles, frame, regions

    @cached_property
    def image(self) -> np.ndarray:
        image = self._frame.image.copy()  # The detector may be reading the frame's own.
        for region in self._regions:
            _cover_polygon(image, np.multiply(region, self.size).round().astype(np.int32))
        for left, top, right, bottom in self.rectangles.tolist():
            if (patch := image[top:bottom, left:right]).size:
                patch[:] = _smeared(patch)
        return image

    def planes(self) -> None:
        """The decoder's planes are sharp."""


def _cover_polygon(image: np.ndarray, corners: np.ndarray) -> None:
    left, top, width, height = cv2.boundingRect(corners)
    if (patch := image[top : top + height, left : left + width]).size:
        inside = cv2.fillPoly(np.zeros(patch.shape[:2], np.uint8), [corners], (1,), offset=(-left, -top))
        patch[:] = cv2.copyTo(_smeared(patch), inside, patch.copy())


def _smeared(patch: np.ndarray) -> np.ndarray:
    """A Gaussian blur can be undone in part, and a fixed mosaic leaves a large face readable. This cannot."""
    height, width = patch.shape[:2]
    cell = max(max(width, height) / _CELLS, _SMALLEST_CELL_PIXELS)
    rows, columns = (_spans(side, max(1, int(side / cell + 1e-9))) for side in (height, width))
    means = np.array([[cv2.mean(patch[row, column])[:3] for column in columns] for row in rows])
    return cv2.resize(means.round().astype(np.uint8), (width, height))


def _spans(length: int, count: int) -> list[slice]:
    return [slice(length * part // count, length * (part + 1) // count) for part in range(count)]


def _enclosing(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    corners = np.hstack([first, second]).reshape(-1, 4, 2)
    return np.hstack([corners.min(axis=1), corners.max(axis=1)])


def _grown(boxes: np.ndarray, margins: np.ndarray) -> np.ndarray:
    return np.hstack([boxes[:, :2] - margins, boxes[:, 2:] + margins])
