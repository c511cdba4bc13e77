"""Callers' values, checked and brought to the one type that kernels are compiled for."""

import math
import sys
from typing import Any, Literal, Protocol, TypeVar

import numpy as np
from numpy import ascontiguousarray, ndarray  # Reaching through `np.` would show in the time of a small call.
from numpy.typing import NDArray

from tracker.errors import InputError, unknown
from tracker.kernels.geometry.overlap import POINT, ROTATED
from tracker.limits import BOX_FORMATS

FLOAT32, FLOAT64, INT64 = np.dtype(np.float32), np.dtype(np.float64), np.dtype(np.int64)
NUMERIC = "fiub"  # Kinds of dtype.
SOLID = "xyzxyz"
COORDINATES = {**dict.fromkeys(BOX_FORMATS, 4), SOLID: 6, ROTATED: 5, POINT: 2}  # the numbers in a shape
FORMATS = (*BOX_FORMATS, SOLID, ROTATED)  # that have an overlap
DETECTION_FORMATS = (*BOX_FORMATS, ROTATED, POINT)

UprightFormat = Literal["xyxy", "xywh", "cxcywh"]
FlatFormat = Literal[UprightFormat, "cxcywha"]
OverlapFormat = Literal[FlatFormat, "xyzxyz"]
DetectionFormat = Literal[FlatFormat, "xy"]
Kind = Literal["iou", "giou", "diou", "ciou", "ioa"]
Matcher = Literal["hungarian", "greedy"]
Floats = NDArray[np.floating]
Indices = NDArray[np.int64]


class _Tensor(Protocol):
    """What tells a type checker that a value is PyTorch's, whether or not that is installed."""

    def detach(self) -> Any: ...


TensorT = TypeVar("TensorT", bound=_Tensor)


def is_tensor(value: object) -> bool:
    """Without importing PyTorch: whoever has a tensor has imported it."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, getattr(torch, "Tensor", ()))


def as_array(values: Any, name: str) -> np.ndarray:
    """An array of the caller's own numeric type."""
    if type(values) is ndarray and values.dtype.kind in NUMERIC:
        return values
    if is_tensor(values):
        values = values.detach().cpu()
        values = values.double() if values.is_floating_point() and values.itemsize < 4 else values
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = np.vectorize(float, otypes=[FLOAT64])(array)  # `astype` would read None as NaN.
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must hold only numbers, in rows of equal length") from error
    if array.dtype.kind not in NUMERIC:
        raise InputError(f"{name} must hold real numbers, not {array.dtype.name}; convert it to float")
    return array


def as_floats(values: Any, name: str) -> np.ndarray:
    """Contiguous float64, of at least one dimension."""
    if type(values) is ndarray and values.dtype is FLOAT64:
        return ascontiguousarray(values)
    return ascontiguousarray(as_array(values, name), FLOAT64)


def as_number(value: Any, name: str) -> float:
    try:
        if not math.isnan(value):
            return float(value)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name} must be a number, not {value!r}")


def flat_format(box_format: str) -> int:
    """The kernels' code for a format of upright 2D boxes."""
    if box_format in BOX_FORMATS:
        return BOX_FORMATS.index(box_format)
    if box_format in (SOLID, ROTATED):
        takers = "iou and iou_matrix" if box_format == SOLID else "iou, iou_matrix and nms"
        raise InputError(f"only {takers} take {box_format!r} boxes; use one of {', '.join(BOX_FORMATS)}")
    raise unknown("box_format", box_format, BOX_FORMATS)


def as_boxes(array: Any, coordinates: int, name: str, batch: bool = False) -> Any:
    """An array or tensor of (..., coordinates), or (..., N, coordinates) if `batch`. `[]` is no boxes."""
    if array.ndim > batch and array.shape[-1] == coordinates:
        return array
    shape = tuple(array.shape)
    if shape == (0,):
        return array.reshape(0, coordinates)
    if shape == (coordinates,):
        cure = "put a single box in a list"
    elif coordinates == 5 and shape[-1:] in ((6,), (7,)):
        cure = f"pass {name}[..., :5] to leave out score and class"
    elif shape[-1:] == (6,):
        cure = f"pass {name}[..., :4] to leave out score and class, or box_format={SOLID!r} for 3D overlap"
    elif coordinates == 4 and shape[-1:] == (5,):
        cure = f"pass {name}[..., :4] to leave out the score, or box_format={ROTATED!r} if that is an angle"
    else:
        cure = f"give each box as a row of {coordinates} numbers"
    raise InputError(f"{name} has shape {shape}, not ({'N' if batch else '...'}, {coordinates}); {cure}")


def broadcast(a: tuple[int, ...], b: tuple[int, ...], paired: bool) -> tuple[int, ...]:
    """The batch dimensions that two sets of boxes share."""
    if a == b:
        return a
    try:
        return np.broadcast_shapes(a, b)
    except ValueError:
        cure = (
            "use iou_matrix to compare each box with each" if paired else "make them equal, or one of them 1"
        )
        raise InputError(f"batches of shape {tuple(a)} and {tuple(b)} do not pair up; {cure}") from None
