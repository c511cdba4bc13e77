"""Tracks, lines and zones on a frame, for every picture that a job shows or writes."""

from collections.abc import Mapping

import numpy as np

from tracker.analytics import Analytics
from tracker.analytics.drawing import draw_regions
from tracker.data import Frame, Tracks
from tracker.video import cv2, shrink
from tracker.video.canvas import Canvas
from tracker.video.drawing import Painter
from tracker.video.shapes import Placement


class Overlay:
    """Draws on a copy of at most `longest_side`, or without that on the frame's own image."""

    def __init__(self, class_names: Mapping[int, str], longest_side: int | None = None) -> None:
        self.mirrored, self._longest_side, self._painter = False, longest_side, Painter(class_names)

    def toggle_mirror(self) -> None:
        """Only the picture turns. The tracker sees the same scene, so no id or count changes."""
        self.mirrored, self._painter = not self.mirrored, Painter(self._painter.class_names)

    def draw(self, frame: Frame, tracks: Tracks, analytics: Analytics | None = None) -> np.ndarray:
        image = shrink(frame.image, self._longest_side) if self._longest_side else frame.image
        image = cv2.flip(image, 1) if self.mirrored else image
        self.draw_on(image, frame, tracks, analytics)
        return image

    def draw_on(self, image: Canvas, frame: Frame, tracks: Tracks, analytics: Analytics | None) -> None:
        """`image` shows the frame at any size."""
        width = image.shape[1]
        if analytics:
            draw_regions(image, analytics, self.mirrored)
        placement = Placement(width / frame.size[0], width if self.mirrored else None)
        self._painter.draw(image, tracks, frame.time, placement)


def to_jpeg(image: np.ndarray) -> bytes:
    return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, 80))[1].tobytes()
