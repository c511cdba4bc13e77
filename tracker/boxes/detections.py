"""Brings detections, in whatever form a caller or a detector gives them, to rows of float64."""

from typing import Any

import numpy as np

from tracker.errors import InputError
from tracker.kernels.overlap import XYXY, from_corners

NO_ROWS = np.empty((0, 6))


def as_numbers(values: Any, what: str) -> np.ndarray:
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{what} must be numbers, in rows of one length: {error}") from None


def detection_rows(detections: Any, box_format: int = XYXY) -> np.ndarray:
    """Any array-like, tensor, supervision `Detections` or Ultralytics `Boxes`, as float64 rows."""
    if not isinstance(detections, np.ndarray | list):
        detections = (
            _rows_of_object(detections, box_format) if hasattr(detections, "xyxy") else _on_cpu(detections)
        )
    rows = as_numbers(detections, "detections")
    if rows.ndim == 2:
        return rows
    if rows.shape == (0,):
        return NO_ROWS
    raise shape_error(rows.shape)


def shape_error(shape: tuple[int, ...]) -> InputError:
    cure = "wrap a single box in a list, and give [] for none" if len(shape) < 2 else "give one row per box"
    return InputError(
        f"detections must have shape (N, 4), (N, 5) or (N, 6), x1, y1, x2, y2[, score[, class]], "
        f"not {shape}; {cure}"
    )


def _rows_of_object(detections: Any, box_format: int) -> np.ndarray:
    """Other libraries' objects are known by their attributes, so that none has to be imported."""
    corners = _on_cpu(detections.xyxy)
    rows = np.empty((len(corners), 6))
    rows[:, :4] = corners
    if box_format != XYXY:
        rows[:, :4] = np.column_stack(from_corners(tuple(rows[:, :4].T), box_format))
    names = ("conf", "cls") if hasattr(detections, "conf") else ("confidence", "class_id")
    scores, classes = (_on_cpu(getattr(detections, name)) for name in names)
    rows[:, 4], rows[:, 5] = 1 if scores is None else scores, 0 if classes is None else classes
    return rows


def _on_cpu(values: Any) -> Any:
    return values.detach().cpu().double().numpy() if hasattr(values, "detach") else values
