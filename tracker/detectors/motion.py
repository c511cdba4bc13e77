"""Finds what moves in front of a fixed camera."""

import cv2
import numpy as np

from tracker.video.frames import shrink


class MotionDetector:
    def __init__(self, fps: float = 30, strict: bool = True) -> None:
        self.class_names: dict[int, str] = {}
        self._model = cv2.createBackgroundSubtractorMOG2()

    def __call__(self, image: np.ndarray) -> np.ndarray:
        small = shrink(image, 384)
        mask = (self._model.apply(small) == 255).astype(np.uint8)
        mask = cv2.morphologyEx(mask, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
        mask = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((5, 3), np.uint8))
        stats = cv2.connectedComponentsWithStats(mask)[2][1:]
        stats = stats[(stats[:, 4] > 60) & (stats[:, 4] < mask.size / 2)]
        boxes = (
            np.column_stack([stats[:, :2], stats[:, :2] + stats[:, 2:4]]) * image.shape[1] / small.shape[1]
        )
        return np.column_stack([boxes, np.full(len(boxes), 0.9), np.zeros(len(boxes))])
