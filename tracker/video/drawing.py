"""Shapes, labels and trails, scaled to the frame."""

import colorsys
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import repeat
from math import isnan, nan

import cv2
import numpy as np

from tracker.columns import KEYPOINTS, MASKS, POINTS, ROTATED_BOXES, SPEED_KMH
from tracker.data import Tracks
from tracker.video.canvas import Canvas, Colour, Point, paste, polyline
from tracker.video.shapes import (
    Placement,
    draw_boxes,
    draw_keypoints,
    draw_masks,
    draw_points,
    draw_rotated_boxes,
    line_width,
)
from tracker.video.yuv import YuvImage

TRAIL_SECONDS = 1.5
_TRAIL_POINTS = 12
_LONGEST_LABEL = 80
_MOST_KEPT_APART = 30
_AS_IT_IS = Placement()
_GOLDEN_RATIO = (5**0.5 - 1) / 2


class Painter:
    """Draws tracks on one video's frames, and remembers their recent paths."""

    def __init__(self, class_names: Mapping[int, str] | None = None) -> None:
        self.class_names = class_names or {}
        self._trails: dict[int, _Trail] = {}
        self._shape: tuple[int, ...] = ()

    def draw(self, image: Canvas, tracks: Tracks, time: float, placement: Placement = _AS_IT_IS) -> None:
        """Draw on `image` itself. `time` is the frame's, in seconds."""
        self._forget(image, time)
        if not len(tracks):
            return
        extras, identities = tracks.extras, tracks.identities.tolist()
        colours, width = list(map(colour_of, identities)), max(2, line_width(image) - 1)
        if MASKS in extras:
            draw_masks(image, extras[MASKS], colours, placement)
        if ROTATED_BOXES in extras:
            anchors = draw_rotated_boxes(image, extras[ROTATED_BOXES], colours, placement)
        elif POINTS in extras:
            anchors = draw_points(image, extras[POINTS], colours, placement)
        else:
            anchors = draw_boxes(image, tracks.boxes, colours, placement)
        for track, point, colour in zip(tracks.ids.tolist(), anchors.trails, colours, strict=True):
            if track not in self._trails:
                self._trails[track] = _Trail(point, time)
            polyline(image, self._trails[track].extend(point, time), False, colour, width)
        if KEYPOINTS in extras:
            draw_keypoints(image, extras[KEYPOINTS], colours, placement)
        # Labels go last, so that no line strikes through one.
        speeds = extras[SPEED_KMH].tolist() if SPEED_KMH in extras else repeat(nan)
        labels = map(self._label, identities, tracks.classes.tolist(), speeds)
        for label, corner, colour in zip(labels, anchors.labels, colours, strict=True):
            draw_label(image, label, corner, colour)

    def _label(self, identity: int, kind: int, speed_kmh: float) -> str:
        name = f"{self.class_names[kind]} {identity}" if kind in self.class_names else str(identity)
        return name if isnan(speed_kmh) else f"{name} · {speed_kmh:.0f} km/h"

    def _forget(self, image: Canvas, time: float) -> None:
        if image.shape != self._shape:
            self._shape, self._trails = image.shape, {}
        self._trails = {
            track: trail
            for track, trail in self._trails.items()
            if 0 <= time - trail.times[-1] <= TRAIL_SECONDS
        }


class _Trail:
    """A few points of a track's recent path, and then where it is now."""

    def __init__(self, point: Point, time: float) -> None:
        self.times, self._points = [time], np.array([point, point], np.int32)

    def extend(self, point: Point, time: float) -> np.ndarray:
        self._points[-1] = point
        if time - self.times[-1] >= TRAIL_SECONDS / _TRAIL_POINTS:
            self.times.append(time)
            self._points = np.concatenate([self._points, self._points[-1:]])
        while time - self.times[0] > TRAIL_SECONDS:
            self.times, self._points = self.times[1:], self._points[1:]
        return self._points


@lru_cache(maxsize=4096)
def colour_of(track: int) -> Colour:
    """A bright BGR colour that depends on the id alone, and is far from those of the ids next to it."""
    red, green, blue = colorsys.hsv_to_rgb(track * _GOLDEN_RATIO % 1, (0.75, 0.55)[track // 8 % 2], 1)
    return round(255 * blue), round(255 * green), round(255 * red)


def label_height(image: Canvas) -> int:
    return _label_height(image.shape)


def draw_label(image: Canvas, text: str, corner: Point, colour: Colour, scale: float = 1) -> None:
    """Text on a coloured plate whose bottom left is `corner`, moved if need be to stay in the frame."""
    plate = _plate_for(image, text, colour, scale)
    top, left, _, _ = _bounds(plate, corner, image)
    paste(image, plate, (left, top))


def draw_labels(image: Canvas, labels: Sequence[tuple[str, Point, Colour]]) -> None:
    """A label that would hide an earlier one goes under it, unless there are too many to keep apart."""
    taken: list[tuple[int, int, int, int]] = []
    for text, corner, colour in labels:
        plate = _plate_for(image, text, colour)
        top, left, bottom, right = _bounds(plate, corner, image)
        for other_top, other_left, other_bottom, other_right in sorted(taken):
            if top < other_bottom and other_top < bottom and left < other_right and other_left < right:
                top, bottom = other_bottom, other_bottom + bottom - top
        if len(labels) <= _MOST_KEPT_APART:
            taken.append((top, left, bottom, right))
        draw_label(image, text, (left, bottom), colour)


def _bounds(plate: Canvas, corner: Point, image: Canvas) -> tuple[int, int, int, int]:
    """Top, left, bottom and right."""
    (height, width, _), (rows, columns) = plate.shape, image.shape[:2]
    top, left = max(0, min(corner[1], rows) - height), max(0, min(corner[0], columns - width))
    return top, left, top + height, left + width


def _plate_for(image: Canvas, text: str, colour: Colour, scale: float = 1) -> Canvas:
    matrix = image.matrix if isinstance(image, YuvImage) else None
    return _plate(text[:_LONGEST_LABEL], colour, image.shape[:2], scale, matrix)


@lru_cache(maxsize=1024)
def _plate(text: str, colour: Colour, shape: tuple[int, int], scale: float, matrix: int | None) -> Canvas:
    """Setting type costs far more than copying it, and a track keeps its label."""
    from tracker.video.text import set_text  # Jobs that draw nothing need not load Pillow.

    height = round(_label_height(shape) * scale)
    letters, margin = set_text(text, height), height // 4
    cover = cv2.copyMakeBorder(letters, 0, 0, margin, margin, cv2.BORDER_CONSTANT)
    brightness = np.dot(colour, (0.114, 0.587, 0.299))
    ink = 20 if brightness > 125 else 255
    plate = cv2.merge([cv2.convertScaleAbs(cover, None, (ink - level) / 255, level) for level in colour])
    plate = plate[: shape[0], : shape[1]]
    return YuvImage.from_image(plate, matrix) if matrix else plate


def _label_height(shape: tuple[int, ...]) -> int:
    return max(14, round(min(shape[:2]) / 36))
