"""Overlap, conversion, suppression and assignment of boxes: each checks its input and calls a kernel."""

from tracker.boxes.assignment import assign
from tracker.boxes.conversion import convert_boxes
from tracker.boxes.overlap import iou, iou_matrix
from tracker.boxes.suppression import nms

__all__ = ["assign", "convert_boxes", "iou", "iou_matrix", "nms"]
