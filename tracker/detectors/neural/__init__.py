"""Detectors that run a trained network, on ONNX Runtime, OpenCV or transformers."""

from collections.abc import Mapping

import numpy as np

from tracker.boxes.inputs import FlatFormat
from tracker.boxes.suppression import nms
from tracker.columns import ROTATED_BOXES
from tracker.data import Detections

# Weak boxes are kept: the tracker starts no track from them, but follows half-hidden objects with them.
MIN_SCORE = 0.1
DUPLICATE_IOU = 0.7

Outputs = Mapping[str, np.ndarray]


def tidy(found: Detections, frame: tuple[int, int], duplicate_iou: float = DUPLICATE_IOU) -> Detections:
    """Without duplicates or what is outside a frame of this width and height, best first.

    Upright boxes are cut at the frame's edges.
    """
    is_rotated = ROTATED_BOXES in found.extras
    shapes = found.extras.get(ROTATED_BOXES, found.boxes)
    box_format: FlatFormat = "cxcywha" if is_rotated else "xyxy"
    kept = found.select(nms(shapes, found.scores, duplicate_iou, found.classes, box_format=box_format))
    in_view = kept.boxes.clip(0, frame * 2)
    if not is_rotated:
        kept.boxes = in_view
    x1, y1, x2, y2 = in_view.T
    return kept.select((x2 > x1) & (y2 > y1))


def first_line(error: BaseException) -> str:
    """The gist of a library's error, which may run to a page."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300]
