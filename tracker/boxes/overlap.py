"""IoU and its relatives, for pairs of boxes and for each box against each."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, overload

import numpy as np
from numpy import ascontiguousarray, empty, ndarray
from numpy.typing import ArrayLike

from tracker.boxes.inputs import (
    COORDINATES,
    FLOAT32,
    FLOAT64,
    FORMATS,
    ROTATED,
    SOLID,
    Floats,
    Kind,
    OverlapFormat,
    TensorT,
    as_array,
    as_boxes,
    broadcast,
    is_tensor,
)
from tracker.boxes.results import deliver, result_array
from tracker.errors import InputError, unknown
from tracker.kernels.compiler import THREADS
from tracker.kernels.geometry.pairwise import matrix_kernel, paired_kernel
from tracker.kernels.geometry.variants import KINDS, ROTATED_KINDS

THREADED_FROM = 600_000  # Pairs. Fewer are done before another thread has woken.
FEWEST_PAIRS, MOST_PAIRS = 125_000, 1_000_000  # In a band. Its fresh pages should stay in the cache.
FEWEST_ROWS = 64  # In a band, since each band lays out all of `b` again.
BANDS_PER_THREAD = 4  # In thinner bands, threads meet in a fresh page and each of them clears it.
_OPTIONS = {
    (name, kind): (COORDINATES[name], code)
    for code, name in enumerate(FORMATS)
    for kind in (ROTATED_KINDS if name == ROTATED else KINDS)
    if (name, kind) != (SOLID, "ciou")
}
_ZERO = np.zeros(1, np.int64)


@overload
def iou(a: TensorT, b: TensorT | ArrayLike, box_format: OverlapFormat = ..., kind: Kind = ...) -> TensorT: ...
@overload
def iou(a: ArrayLike, b: TensorT, box_format: OverlapFormat = ..., kind: Kind = ...) -> TensorT: ...
@overload
def iou(  # type: ignore[overload-overlap]
    a: Sequence[float], b: Sequence[float], box_format: OverlapFormat = ..., kind: Kind = ...
) -> float: ...
@overload
def iou(
    a: ArrayLike, b: ArrayLike, box_format: OverlapFormat = ..., kind: Kind = ..., *, out: Floats | None = ...
) -> Floats: ...
def iou(
    a: Any, b: Any, box_format: OverlapFormat = "xyxy", kind: Kind = "iou", *, out: np.ndarray | None = None
) -> Any:
    """The overlap of each box in `a` with its partner in `b`.

    Two boxes give a float. Batches `(..., 4)` are broadcast and give `(...)`. The other arguments, tensors
    and the result's type are as for `iou_matrix`.
    """
    coordinates, format_code = _check_options(box_format, kind)
    if is_tensor(a) or is_tensor(b):
        return _of_tensors(iou, a, b, box_format, kind, out)
    a, b, dtype = _check_arrays(a, b, coordinates, False)
    if a.ndim == b.ndim == 1 and out is None:
        result = empty((1, 1), dtype)
        paired_kernel(kind, coordinates)[dtype](a[None], _ZERO, 0, b[None], _ZERO, 0, format_code, result)
        return result.item()
    shape = broadcast(a.shape[:-1], b.shape[:-1], True)
    result = result_array(shape, dtype, out, a, b)
    if result.size:
        fill = paired_kernel(kind, coordinates)[result.dtype]
        _fill_pairs(fill, a, b, format_code, result)
    return result if out is None else deliver(result, out)


@overload
def iou_matrix(
    a: TensorT, b: TensorT | ArrayLike, box_format: OverlapFormat = ..., kind: Kind = ...
) -> TensorT: ...
@overload
def iou_matrix(a: ArrayLike, b: TensorT, box_format: OverlapFormat = ..., kind: Kind = ...) -> TensorT: ...
@overload
def iou_matrix(
    a: ArrayLike, b: ArrayLike, box_format: OverlapFormat = ..., kind: Kind = ..., *, out: Floats | None = ...
) -> Floats: ...
def iou_matrix(
    a: Any, b: Any, box_format: OverlapFormat = "xyxy", kind: Kind = "iou", *, out: np.ndarray | None = None
) -> Any:
    """The overlap of each box in `a` (..., N, 4) with each in `b` (..., M, 4), as (..., N, M).

    `box_format` is "xyxy", "xywh", "cxcywh", "cxcywha" for rotated boxes, or "xyzxyz" for 3D boxes. `kind` is
    "iou", "giou", "diou", "ciou", or "ioa" (intersection over the area of the box in `a`). Two float32 inputs
    give float32, others float64; `out` is an array to fill instead. PyTorch tensors give a tensor on their
    device, with gradients. An empty or inverted box overlaps nothing, and a NaN in a box gives NaN.
    """
    coordinates, format_code = _check_options(box_format, kind)
    if type(a) is type(b) is ndarray:
        # The usual call goes straight to the kernel, which for a few boxes is quicker than the checks below.
        dtype = a.dtype
        if (
            out is None
            and (dtype is FLOAT64 or dtype is FLOAT32)
            and b.dtype is dtype
            and a.ndim == b.ndim == 2
        ):
            (rows, a_size), (columns, b_size) = a.shape, b.shape
            if a_size == b_size == coordinates and rows * columns < THREADED_FROM:
                fill, result = matrix_kernel(kind, coordinates)[dtype], empty((rows, columns), dtype)
                fill(ascontiguousarray(a, FLOAT64), ascontiguousarray(b, FLOAT64), format_code, result)
                return result
    elif is_tensor(a) or is_tensor(b):
        return _of_tensors(iou_matrix, a, b, box_format, kind, out)
    a, b, dtype = _check_arrays(a, b, coordinates, True)
    if a.ndim == b.ndim == 2:
        result = result_array((len(a), len(b)), dtype, out, a, b)
        _fill_matrix(matrix_kernel(kind, coordinates)[result.dtype], a, b, format_code, result)
    else:
        batch = broadcast(a.shape[:-2], b.shape[:-2], False)
        result = result_array((*batch, a.shape[-2], b.shape[-2]), dtype, out, a, b)
        a, b = np.broadcast_to(a, batch + a.shape[-2:]), np.broadcast_to(b, batch + b.shape[-2:])
        fill = matrix_kernel(kind, coordinates)[result.dtype]
        for item in np.ndindex(batch):
            _fill_matrix(fill, a[item], b[item], format_code, result[item])
    return result if out is None else deliver(result, out)


def _check_options(box_format: str, kind: str) -> tuple[int, int]:
    """The numbers in a box, and the kernels' code for the format."""
    try:
        return _OPTIONS[box_format, kind]
    except (KeyError, TypeError):
        raise _bad_option(box_format, kind) from None


def _bad_option(box_format: object, kind: object) -> InputError:
    if str(box_format) not in FORMATS:
        if str(box_format) in KINDS:
            return InputError(f"{box_format!r} is not a box_format; pass it by name: kind={box_format!r}")
        return unknown("box_format", box_format, FORMATS)
    if str(kind) not in KINDS:
        return unknown("kind", kind, KINDS)
    if box_format == ROTATED:
        return InputError(f"kind {kind!r} is for upright boxes; use {' or '.join(map(repr, ROTATED_KINDS))}")
    return InputError("kind 'ciou' compares aspect ratios, which 3D boxes do not have; use 'diou'")


def _of_tensors(function: Callable[..., Any], a: Any, b: Any, box_format: str, kind: str, out: object) -> Any:
    from tracker.boxes import tensors

    if out is not None:
        raise InputError("out is for NumPy input; with tensors, leave it out and use the returned tensor")
    a, b = tensors.alike(a, b)
    if tensors.kernels_can_read(a) and tensors.kernels_can_read(b):
        return tensors.from_array(function(a.numpy(), b.numpy(), box_format, kind), a)
    return tensors.overlap(a, b, *_check_options(box_format, kind), kind, function is iou_matrix)


def _check_arrays(a: Any, b: Any, coordinates: int, matrix: bool) -> tuple[np.ndarray, np.ndarray, np.dtype]:
    """Both as contiguous float64, and the result's type."""
    a = as_boxes(as_array(a, "a"), coordinates, "a", matrix)
    b = as_boxes(as_array(b, "b"), coordinates, "b", matrix)
    dtype = FLOAT32 if a.dtype.type is b.dtype.type is np.float32 else FLOAT64
    return ascontiguousarray(a, FLOAT64), ascontiguousarray(b, FLOAT64), dtype


def _fill_matrix(fill: Callable[..., None], a: np.ndarray, b: np.ndarray, code: int, out: np.ndarray) -> None:
    wanted = max(BANDS_PER_THREAD * THREADS, out.size // MOST_PAIRS)
    bands = min(wanted, out.size // FEWEST_PAIRS, len(a) // FEWEST_ROWS)
    if out.size < THREADED_FROM or bands < 2:
        fill(a, b, code, out)
    else:
        in_bands(lambda rows: fill(a[rows], b, code, out[rows]), len(a), bands)


def _fill_pairs(fill: Callable[..., None], a: np.ndarray, b: np.ndarray, code: int, out: np.ndarray) -> None:
    """Broadcasts by telling the kernel where to read, so that no box is copied."""
    a_rows, b_rows = a.reshape(-1, a.shape[-1]), b.reshape(-1, b.shape[-1])
    if len(a_rows) in (1, out.size) and len(b_rows) in (1, out.size):
        a_step, b_step = len(a_rows) > 1, len(b_rows) > 1
        fill(a_rows, _ZERO, a_step, b_rows, _ZERO, b_step, code, out.reshape(1, -1))
    else:
        fill(a_rows, *_runs(a, out.shape), b_rows, *_runs(b, out.shape), code, out.reshape(-1, out.shape[-1]))


def _runs(boxes: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, bool]:
    """For each run along the last axis of `shape`, the number of its first box; and whether runs advance."""
    numbers = np.arange(boxes[..., 0].size, dtype=np.int64).reshape(boxes.shape[:-1])
    return np.broadcast_to(numbers, shape)[..., 0].flatten(), boxes.shape[-2] > 1


def in_bands(work: Callable[[slice], None], length: int, count: int) -> None:
    """Call `work`, a kernel that releases the GIL, on `count` slices that cover `length`.

    Threads take them as they come free. The caller is one of them, so it never waits for a busy pool.
    """
    bands = iter([slice(length * band // count, length * (band + 1) // count) for band in range(count)])

    def take_bands() -> None:
        for band in bands:
            work(band)

    others: list[Future[None]] = []
    with suppress(RuntimeError):  # Pools refuse work once the main thread has ended.
        others.extend(_pool().submit(take_bands) for _ in range(min(THREADS, count) - 1))
    take_bands()
    for other in others:
        if not other.cancel():
            other.result()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(THREADS - 1, "tracker-iou")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # A child has none of the pool's threads.
