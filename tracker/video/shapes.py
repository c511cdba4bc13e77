"""The outline of each kind of shape, on a picture that may be smaller than its frame, or mirrored."""

from collections.abc import Sequence
from functools import cache
from math import cos, degrees, sin
from typing import NamedTuple

import cv2
import numpy as np

from tracker.formats.skeleton import COCO_KEYPOINTS, COCO_SKELETON, visible_keypoints
from tracker.masks import compact_masks
from tracker.video.canvas import Canvas, Colour, Point, dot, polyline, tint

_MASK_OPACITY = 0.4
_FAR = 1 << 15  # Beyond every frame, and well within OpenCV's integers.
_RIM, _JOINT = (20, 20, 20), (255, 255, 255)
# A box's columns for its corners, clockwise from the picture's top left: as it is, and mirrored.
_CORNERS = np.array([[0, 1], [2, 1], [2, 3], [0, 3]]), np.array([[2, 1], [0, 1], [0, 3], [2, 3]])
_INWARDS = np.array([[1, 1], [-1, 1], [-1, -1], [1, -1]], np.int32)
_BONES = np.array(COCO_SKELETON)


class Placement(NamedTuple):
    """How a frame lies on its picture."""

    scale: float = 1
    mirror_width: int | None = None  # The picture's width, if left is right in it.

    def pixels(self, points: np.ndarray) -> np.ndarray:
        """Whole pixels of the picture for (..., 2) points of the frame."""
        placed = points * float(self.scale)
        if self.mirror_width is not None:
            placed[..., 0] = self.mirror_width - placed[..., 0]
        return np.rint(np.maximum(np.minimum(placed, _FAR), -_FAR)).astype(np.int32)


class Anchors(NamedTuple):
    """For each shape that was drawn, where its trail begins and its label stands."""

    trails: list[Point]
    labels: list[Point]


def line_width(image: Canvas) -> int:
    """At least two pixels, since video stores colour at half size."""
    return max(2, round(min(image.shape[:2]) / 360))


def draw_boxes(image: Canvas, boxes: np.ndarray, colours: Sequence[Colour], placement: Placement) -> Anchors:
    """Thin rectangles, one inside the other: square, and quicker than thick lines."""
    outlines = placement.pixels(boxes.take(_CORNERS[placement.mirror_width is not None], axis=1))
    corners, insets = _spiral(line_width(image))
    for spiral, colour in zip(outlines.take(corners, axis=1) + insets, colours, strict=True):
        polyline(image, spiral, False, colour, style=cv2.LINE_8)
    diagonals = outlines[:, ::2].reshape(-1, 4).tolist()
    feet = [((left + right) // 2, bottom) for left, _, right, bottom in diagonals]
    return Anchors(feet, [(left, top) for left, top, _, _ in diagonals])


def draw_rotated_boxes(
    image: Canvas, boxes: np.ndarray, colours: Sequence[Colour], placement: Placement
) -> Anchors:
    """A label stands on the outline straight above the centre. On a corner it would jump as the box turns."""
    anchors = Anchors([], [])
    for (x, y, width, height, angle), colour in zip(boxes.tolist(), colours, strict=True):
        corners = placement.pixels(cv2.boxPoints(((x, y), (width, height), degrees(angle))))
        polyline(image, corners, True, colour, line_width(image))
        rise = min(height / max(abs(cos(angle)), 1e-9), width / max(abs(sin(angle)), 1e-9)) / 2
        centre, above = placement.pixels(np.array([(x, y), (x, y - rise)])).tolist()
        anchors.trails.append(centre)
        anchors.labels.append(above)
    return anchors


def draw_points(
    image: Canvas, points: np.ndarray, colours: Sequence[Colour], placement: Placement
) -> Anchors:
    radius, places = 2 * line_width(image) + 1, placement.pixels(points).tolist()
    for place, colour in zip(places, colours, strict=True):
        dot(image, place, radius + 1, _RIM)
        dot(image, place, radius, colour)
    return Anchors(places, [(x + radius, y - radius) for x, y in places])


def draw_keypoints(
    image: Canvas, keypoints: np.ndarray, colours: Sequence[Colour], placement: Placement
) -> None:
    """Those that can be seen. Seventeen are taken for a person's, and joined."""
    width, is_person = line_width(image), keypoints.shape[1] == len(COCO_KEYPOINTS)
    places = placement.pixels(np.nan_to_num(keypoints[..., :2].astype(np.float32)))
    for joints, is_seen, colour in zip(places, visible_keypoints(keypoints), colours, strict=True):
        if is_person:
            for bone in joints[_BONES[is_seen[_BONES].all(axis=1)]]:
                polyline(image, bone, False, colour, width)
        for joint in joints[is_seen].tolist():
            dot(image, joint, width, _JOINT)


def draw_masks(image: Canvas, masks: np.ndarray, colours: Sequence[Colour], placement: Placement) -> None:
    pieces = [
        (placement.pixels(polygon), colour)
        for mask, colour in zip(compact_masks(masks), colours, strict=True)
        for polygon in (mask.polygons() if mask else ())
    ]
    tint(image, pieces, _MASK_OPACITY)
    for corners, colour in pieces:
        polyline(image, corners, True, colour)


@cache
def _spiral(width: int) -> tuple[np.ndarray, np.ndarray]:
    """A way `width` times round a box: which corner each point is at, and its steps inwards from there."""
    corners, rounds = np.tile([0, 1, 2, 3, 0], width), np.arange(width, dtype=np.int32).repeat(5)
    return corners, _INWARDS[corners] * rounds[:, None]
