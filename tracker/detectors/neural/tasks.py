"""Boxes, rotated boxes, poses and masks, brought from a network's pixels to the frame's."""

from dataclasses import dataclass

import cv2
import numpy as np

from tracker.boxes.conversion import convert_boxes
from tracker.columns import KEYPOINTS, MASKS
from tracker.data import Detections
from tracker.detectors.neural import DUPLICATE_IOU, Outputs, tidy
from tracker.detectors.neural.preparation import Placement, Size
from tracker.masks import Mask

TAILS = "tails"  # The extra in which a decoder hands on the numbers that follow each box and its class.
MIN_KEYPOINT_CONFIDENCE = 0.25


@dataclass(frozen=True)
class Detect:
    duplicate_iou: float = DUPLICATE_IOU

    def fits(self, tail_length: int, outputs: Outputs) -> bool:
        """Whether a model's outputs are what this task reads."""
        return True

    def finish(self, found: Detections, outputs: Outputs, placement: Placement, frame: Size) -> Detections:
        return Detections(self._in_frame(found, placement, frame).rows)

    def _in_frame(self, found: Detections, placement: Placement, frame: Size) -> Detections:
        found.boxes = placement.to_frame(found.boxes, frame)
        return tidy(found, frame, self.duplicate_iou)


class Rotate(Detect):
    """The box is given as if upright, and its tail is its angle."""

    def fits(self, tail_length: int, outputs: Outputs) -> bool:
        return tail_length == 1

    def finish(self, found: Detections, outputs: Outputs, placement: Placement, frame: Size) -> Detections:
        centred = convert_boxes(placement.to_frame(found.boxes, frame), "xyxy", "cxcywh")
        rotated = np.column_stack([centred, found.extras[TAILS]])
        return tidy(Detections.from_rotated(rotated, found.scores, found.classes), frame, self.duplicate_iou)


@dataclass(frozen=True)
class Pose(Detect):
    """The tail is x, y and perhaps a confidence, for each keypoint."""

    count: int = 17
    numbers_each: int = 3

    def fits(self, tail_length: int, outputs: Outputs) -> bool:
        return self.numbers_each in (2, 3) and tail_length == self.count * self.numbers_each

    def finish(self, found: Detections, outputs: Outputs, placement: Placement, frame: Size) -> Detections:
        kept = self._in_frame(found, placement, frame)
        keypoints = np.ones((len(kept), self.count, 3))
        keypoints[..., : self.numbers_each] = kept.extras[TAILS].reshape(-1, self.count, self.numbers_each)
        places, confidences = placement.to_frame(keypoints[..., :2], frame), keypoints[..., 2]
        is_seen = (confidences >= MIN_KEYPOINT_CONFIDENCE) & ((places >= 0) & (places <= frame)).all(axis=2)
        return Detections(kept.rows, {KEYPOINTS: np.dstack([places, np.where(is_seen, confidences, 0)])})


class Segment(Detect):
    """The tail weighs the second output's prototypes, as in YOLACT. A mask is where the sum is positive."""

    def fits(self, tail_length: int, outputs: Outputs) -> bool:
        return len(outputs) > 1 and _prototypes(outputs).shape[:-2] == (tail_length,)

    def finish(self, found: Detections, outputs: Outputs, placement: Placement, frame: Size) -> Detections:
        kept, prototypes = self._in_frame(found, placement, frame), _prototypes(outputs)
        corner, far_corner = placement.to_frame(np.array([(0, 0), placement.canvas]), frame)
        cell = (far_corner - corner) / prototypes.shape[:0:-1]
        masks = (
            _mask_in(box, weights, prototypes, corner, cell)
            for box, weights in zip(kept.boxes, kept.extras[TAILS], strict=True)
        )
        return Detections(kept.rows, {MASKS: np.fromiter(masks, object, len(kept))})


def _prototypes(outputs: Outputs) -> np.ndarray:
    return list(outputs.values())[1]


def _mask_in(
    box: np.ndarray, weights: np.ndarray, prototypes: np.ndarray, corner: np.ndarray, cell: np.ndarray
) -> Mask:
    """The prototypes' grid starts at `corner` of the frame. Only the box's part is summed and enlarged."""
    left, top, right, bottom = map(round, box.tolist())
    if left == right or top == bottom:
        return Mask()
    first, last = (((left + 0.5, top + 0.5), (right - 0.5, bottom - 0.5)) - corner) / cell - 0.5
    column, row = (max(int(place), 0) for place in first)
    window = prototypes[:, row : int(last[1]) + 2, column : int(last[0]) + 2]
    logits = np.einsum("p,pyx->yx", weights, window)
    to_grid = np.array([[1 / cell[0], 0, first[0] - column], [0, 1 / cell[1], first[1] - row]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    enlarged = cv2.warpAffine(
        logits, to_grid, (right - left, bottom - top), None, flags, cv2.BORDER_REPLICATE
    )
    return Mask.from_array(enlarged > 0, (left, top))
