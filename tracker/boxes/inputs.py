"""Callers' values, checked and brought to the one type that kernels are compiled for."""

import math
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from tracker.errors import InputError, unknown
from tracker.kernels.overlap import BOX_FORMATS

FLOAT32, FLOAT64, INT64 = np.dtype(np.float32), np.dtype(np.float64), np.dtype(np.int64)
SOLID = "xyzxyz"
FORMATS = (*BOX_FORMATS, SOLID)
SURELY_FITS = 1 << 24  # Values. For fewer, the size of memory is not worth asking.


class TooLargeError(InputError, MemoryError):
    """A result that does not fit in memory."""


def is_tensor(value: object) -> bool:
    """Without importing PyTorch: whoever has a tensor has imported it."""
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def as_numbers(values: Any, name: str) -> np.ndarray:
    """An array of the caller's own numeric type."""
    if is_tensor(values):
        values = values.detach().cpu()
        values = values.double() if values.is_floating_point() and values.itemsize < 4 else values
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = np.vectorize(float, otypes=[FLOAT64])(array)  # `astype` would read None as NaN.
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold only numbers, in rows of equal length") from error
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name} must hold real numbers, not {array.dtype.name}; convert it to float")
    return array


def as_floats(values: Any, name: str) -> np.ndarray:
    """Contiguous float64, of at least one dimension."""
    if type(values) is not np.ndarray or values.dtype.kind != "f":
        values = as_numbers(values, name)
    return np.ascontiguousarray(values, FLOAT64)


def as_number(value: Any, name: str) -> float:
    with suppress(TypeError, ValueError):
        if not math.isnan(value):
            return float(value)
    raise InputError(f"{name} must be a number, not {value!r}")


def flat_format(box_format: str) -> int:
    """The kernels' code for a format of 2D boxes."""
    if box_format in BOX_FORMATS:
        return BOX_FORMATS.index(box_format)
    if box_format == SOLID:
        raise InputError(f"only iou and iou_matrix take {SOLID!r} boxes; use one of {', '.join(BOX_FORMATS)}")
    raise unknown("box_format", box_format, BOX_FORMATS)


def as_boxes(array: Any, coordinates: int, name: str, batch: bool = False) -> Any:
    """An array or tensor of (..., coordinates), or (..., N, coordinates) if `batch`. `[]` is no boxes."""
    shape = tuple(array.shape)
    if shape == (0,):
        return array.reshape(0, coordinates)
    if len(shape) > batch and shape[-1] == coordinates:
        return array
    if shape == (coordinates,):
        cure = "put a single box in a list"
    elif shape[-1:] == (6,):
        cure = f"pass {name}[..., :4] to leave out score and class, or box_format={SOLID!r} for 3D overlap"
    elif coordinates == 4 and shape[-1:] == (5,):
        cure = f"pass {name}[..., :4] to leave out the score"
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


def new_result(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    check_fits(shape, dtype.itemsize)
    try:
        return np.empty(shape, dtype)
    except MemoryError:
        raise too_large(shape, dtype.itemsize) from None


def check_fits(shape: tuple[int, ...], itemsize: int) -> None:
    """The system may grant more than it has, and kill the process when that is filled in."""
    if math.prod(shape) > SURELY_FITS and math.prod(shape) * itemsize > _memory_bytes():
        raise too_large(shape, itemsize)


def too_large(shape: tuple[int, ...], itemsize: int) -> TooLargeError:
    return TooLargeError(
        f"{' x '.join(f'{length:,}' for length in shape)} overlaps need "
        f"{math.prod(shape) * itemsize / 1e9:,.1f} GB or more, and there is not so much memory; "
        "pass the boxes in slices"
    )


def _memory_bytes() -> float:
    limit = math.inf
    if hasattr(os, "sysconf"):  # Windows has none, and grants no more than it has.
        limit = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    with suppress(OSError, ValueError):  # A container's share, if one is set.
        limit = min(limit, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return limit
