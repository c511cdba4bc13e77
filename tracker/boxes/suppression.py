"""Non-maximum suppression."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy import empty

from tracker.boxes.inputs import (
    INT64,
    ROTATED,
    FlatFormat,
    Indices,
    as_boxes,
    as_floats,
    as_number,
    flat_format,
)
from tracker.errors import InputError
from tracker.kernels.compiler import bind
from tracker.kernels.geometry.box_index import new_index
from tracker.kernels.geometry.overlap import XYXY
from tracker.kernels.geometry.suppression import (
    FEW,
    NAN_SCORE,
    TOO_CROWDED,
    prepare_rotated,
    suppress_few,
    suppress_many,
)

MAX_BOXES = 1_000_000
MAX_COMPARISONS = 1_000_000_000
_NO_CLASSES = np.empty(0)
_EXAMPLES = empty((0, 4)), _NO_CLASSES, XYXY, 0.5, empty(0), empty(0, INT64)  # of the kernels' arguments


def nms(
    boxes: Any, scores: Any, threshold: float, classes: Any = None, *, box_format: FlatFormat = "xyxy"
) -> Indices:
    """The indices of the boxes to keep, best first; of equal scores, the earlier box comes first.

    A box is dropped if its IoU with a better box that is kept exceeds `threshold`. With `classes`, a number
    for each box, only boxes of one class compete. Tensors are read from any device.
    """
    boxes, scores = as_floats(boxes, "boxes"), as_floats(scores, "scores")
    is_rotated = box_format == ROTATED
    format_code = XYXY if is_rotated or box_format == "xyxy" else flat_format(box_format)
    count, size = len(boxes), 5 if is_rotated else 4
    if boxes.shape != (count, size):
        boxes = as_boxes(boxes, size, "boxes", batch=True)
        if boxes.ndim > 2:
            raise InputError(f"boxes has shape {boxes.shape}, not (N, {size}); call nms once for each image")
    if scores.shape != (count,):
        scores = _one_per_box(scores, count, "scores")
    classes = (
        _NO_CLASSES if classes is None else _one_per_box(as_floats(classes, "classes"), count, "classes")
    )
    if type(threshold) is not float:
        threshold = as_number(threshold, "threshold")
    if not 0.0 <= threshold <= 1.0:
        raise InputError(f"threshold is an IoU, so it must be from 0 to 1, not {threshold:g}")
    if count == 0 or (count <= FEW and not is_rotated):
        kept = empty(count, INT64)
        total = _kernels()[0](boxes, classes, format_code, threshold, scores, kept)
    elif count <= MAX_BOXES:
        kept = (-scores).argsort().astype(INT64, copy=False)
        problem = classes, format_code, threshold, scores, kept, *_scratch(count), MAX_COMPARISONS
        total = _suppress_rotated(boxes, problem) if is_rotated else _kernels()[1](boxes, *problem, None)
    else:
        raise InputError(f"{count:,} boxes are over the limit of {MAX_BOXES:,}; drop low scores first")
    if total == NAN_SCORE:
        raise InputError(f"scores[{np.isnan(scores).argmax()}] is NaN; drop the boxes that have no score")
    if total == TOO_CROWDED:
        raise InputError(f"boxes overlap in over {MAX_COMPARISONS:,} comparisons; drop low scores first")
    return kept[:total]


def _suppress_rotated(boxes: np.ndarray, problem: tuple[object, ...]) -> int:
    prepare, suppress = _rotated_kernels()
    hulls, rotated = empty((len(boxes), 4)), empty((6, len(boxes)))
    prepare(boxes, hulls, rotated)
    return suppress(hulls, *problem, rotated)


def _one_per_box(values: np.ndarray, count: int, name: str) -> np.ndarray:
    if values.shape == (count,):
        return values
    if values.shape == (count, 1):
        return values.ravel()
    raise InputError(f"{name} has shape {values.shape} for {count} boxes; give one number for each box")


def _scratch(count: int) -> tuple[object, ...]:
    return new_index(count), np.empty((count, 4)), np.empty(count, np.bool_)


@cache
def _kernels() -> tuple[Callable[..., int], Callable[..., int]]:
    """Both at once, so that a crowded frame never compiles in mid-stream."""
    return bind(suppress_few, *_EXAMPLES), bind(suppress_many, *_EXAMPLES, *_scratch(0), 0, None)


@cache
def _rotated_kernels() -> tuple[Callable[..., None], Callable[..., int]]:
    rows = _EXAMPLES[0]
    return bind(prepare_rotated, rows, rows, rows), bind(suppress_many, *_EXAMPLES, *_scratch(0), 0, rows)
