"""Lines, dots, tints and patches on a BGR image or, alike, on the planes that an encoder takes."""

from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from tracker.video.yuv import YuvImage, from_bgr

Canvas = np.ndarray | YuvImage
Colour = tuple[int, int, int]
Point = tuple[int, int]

_HALVINGS = 0, 1, 1  # of the sides of Y, U and V


def polyline(
    image: Canvas,
    points: np.ndarray,
    is_closed: bool,
    colour: Colour,
    width: int = 1,
    style: int = cv2.LINE_AA,
) -> None:
    """Through (N, 2) whole pixels."""
    if not isinstance(image, YuvImage):
        cv2.polylines(image, [points], is_closed, colour, width, style)
        return
    (y, u, v), (luma, blue, red) = image.layers, _in_yuv(colour, image.matrix)
    halved, half_width = [points >> 1], (width + 1) // 2
    cv2.polylines(y, [points], is_closed, luma, width, style)
    cv2.polylines(u, halved, is_closed, blue, half_width, style)
    cv2.polylines(v, halved, is_closed, red, half_width, style)


def dot(image: Canvas, centre: Point, radius: int, colour: Colour) -> None:
    for layer, value, halving in _inked(image, colour):
        cv2.circle(layer, centre, radius, value, cv2.FILLED, cv2.LINE_AA, halving)


def tint(image: Canvas, polygons: Sequence[tuple[np.ndarray, Colour]], opacity: float) -> None:
    """Colour the inside of each polygon, so that the picture shows through."""
    if not polygons:
        return
    every_corner = np.concatenate([corners for corners, _ in polygons]).clip(0)
    for inks in zip(*(_inked(image, colour) for _, colour in polygons), strict=True):
        layer, _, halving = inks[0]
        left, top, width, height = cv2.boundingRect(every_corner >> halving)
        if (patch := layer[top : top + height, left : left + width]).size:
            filled = patch.copy()
            for (corners, _), (_, value, _) in zip(polygons, inks, strict=True):
                cv2.fillPoly(filled, [corners >> halving], value, offset=(-left, -top))
            cv2.addWeighted(filled, opacity, patch, 1 - opacity, 0, patch)


def paste(image: Canvas, patch: Canvas, corner: Point) -> None:
    """`patch` is of the image's kind, and fits in it with its top left at `corner`."""
    for layer, part, halving in zip(_layers(image), _layers(patch), _HALVINGS, strict=False):
        left, top = corner[0] >> halving, corner[1] >> halving
        layer[top : top + part.shape[0], left : left + part.shape[1]] = part


def _layers(image: Canvas) -> list[np.ndarray]:
    return image.layers if isinstance(image, YuvImage) else [image]


def _inked(image: Canvas, colour: Colour) -> list[tuple[np.ndarray, Sequence[int], int]]:
    """Each layer, with the colour's value in it and how often its size is halved."""
    if isinstance(image, YuvImage):
        return list(zip(image.layers, _in_yuv(colour, image.matrix), _HALVINGS, strict=True))
    return [(image, colour, 0)]


@lru_cache(maxsize=4096)
def _in_yuv(colour: Colour, matrix: int) -> list[tuple[int]]:
    return [(round(value),) for value in (from_bgr(matrix) @ (*colour, 1)).tolist()]
