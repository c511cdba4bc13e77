"""IoU and its relatives, for pairs of boxes and for each box against each."""

from collections.abc import Callable
from threading import Thread
from typing import Any

import numpy as np

from tracker.boxes.inputs import (
    FLOAT32,
    FLOAT64,
    FORMATS,
    SOLID,
    as_boxes,
    as_numbers,
    broadcast,
    is_tensor,
    new_result,
)
from tracker.errors import InputError, unknown
from tracker.kernels.pairwise import THREADS, matrix_kernel, paired_kernel
from tracker.kernels.variants import KINDS

PAIRS_PER_THREAD = 300_000  # Fewer are done before a thread has started.
_FROM_ZERO = np.zeros(1, np.int64)


def iou(a: Any, b: Any, box_format: str = "xyxy", kind: str = "iou", *, out: np.ndarray | None = None) -> Any:
    """The overlap of each box in `a` with its partner in `b`.

    Two boxes give a float. Batches `(..., 4)` are broadcast and give `(...)`. The other arguments, tensors
    and the result's type are as for `iou_matrix`.
    """
    coordinates, format_code = _check_options(box_format, kind)
    if type(a) is not np.ndarray or type(b) is not np.ndarray:
        if is_tensor(a) or is_tensor(b):
            return _of_tensors(iou, a, b, box_format, kind, out)
        a, b = as_numbers(a, "a"), as_numbers(b, "b")
    a, b, dtype = _check_arrays(a, b, coordinates, False)
    shape = broadcast(a.shape[:-1], b.shape[:-1], True)
    result = _result(shape, dtype, out, a, b)
    if result.size:
        fill = paired_kernel(kind, coordinates)[result.dtype]
        _fill_pairs(fill, a, b, format_code, result)
    if out is None:
        return result if shape else float(result)
    return _deliver(result, out)


def iou_matrix(
    a: Any, b: Any, box_format: str = "xyxy", kind: str = "iou", *, out: np.ndarray | None = None
) -> Any:
    """The overlap of each box in `a` (..., N, 4) with each in `b` (..., M, 4), as (..., N, M).

    `box_format` is "xyxy", "xywh", "cxcywh", or "xyzxyz" for 3D boxes. `kind` is "iou", "giou", "diou",
    "ciou", or "ioa" (intersection over the area of the box in `a`). Two float32 inputs give float32,
    others float64; `out` is an array to fill instead. PyTorch tensors give a tensor on their device, with
    gradients. An empty or inverted box overlaps nothing, and a NaN in a box gives NaN.
    """
    coordinates, format_code = _check_options(box_format, kind)
    if type(a) is not np.ndarray or type(b) is not np.ndarray:
        if is_tensor(a) or is_tensor(b):
            return _of_tensors(iou_matrix, a, b, box_format, kind, out)
        a, b = as_numbers(a, "a"), as_numbers(b, "b")
    a, b, dtype = _check_arrays(a, b, coordinates, True)
    if a.ndim == b.ndim == 2:
        result = _result((len(a), len(b)), dtype, out, a, b)
        _fill_matrix(matrix_kernel(kind, coordinates)[result.dtype], a, b, format_code, result)
    else:
        batch = broadcast(a.shape[:-2], b.shape[:-2], False)
        result = _result((*batch, a.shape[-2], b.shape[-2]), dtype, out, a, b)
        a, b = np.broadcast_to(a, batch + a.shape[-2:]), np.broadcast_to(b, batch + b.shape[-2:])
        fill = matrix_kernel(kind, coordinates)[result.dtype]
        for item in np.ndindex(batch):
            _fill_matrix(fill, a[item], b[item], format_code, result[item])
    return result if out is None else _deliver(result, out)


def _check_options(box_format: str, kind: str) -> tuple[int, int]:
    """The numbers in a box, and the kernels' code for the format."""
    if box_format not in FORMATS:
        if str(box_format) in KINDS:
            raise InputError(f"{box_format!r} is not a box_format; pass it by name: kind={box_format!r}")
        raise unknown("box_format", box_format, FORMATS)
    if not isinstance(kind, str) or kind not in KINDS:
        raise unknown("kind", kind, KINDS)
    if box_format != SOLID:
        return 4, FORMATS.index(box_format)
    if kind == "ciou":
        raise InputError("kind 'ciou' compares aspect ratios, which 3D boxes do not have; use 'diou'")
    return 6, 0


def _of_tensors(function: Callable[..., Any], a: Any, b: Any, box_format: str, kind: str, out: object) -> Any:
    from tracker.boxes import tensors

    if out is not None:
        raise InputError("out is for NumPy input; with tensors, leave it out and use the returned tensor")
    a, b = tensors.alike(a, b)
    if tensors.kernels_can_read(a) and tensors.kernels_can_read(b):
        return tensors.from_array(function(a.numpy(), b.numpy(), box_format, kind), a)
    return tensors.overlap(a, b, *_check_options(box_format, kind), kind, function is iou_matrix)


def _check_arrays(
    a: np.ndarray, b: np.ndarray, coordinates: int, matrix: bool
) -> tuple[np.ndarray, np.ndarray, np.dtype]:
    """Both as contiguous float64, and the result's type."""
    if a.ndim < 2 or a.shape[-1] != coordinates or a.dtype.kind != "f":
        a = as_boxes(as_numbers(a, "a"), coordinates, "a", matrix)
    if b.ndim < 2 or b.shape[-1] != coordinates or b.dtype.kind != "f":
        b = as_boxes(as_numbers(b, "b"), coordinates, "b", matrix)
    dtype = FLOAT32 if a.dtype.type is b.dtype.type is np.float32 else FLOAT64
    return np.ascontiguousarray(a, FLOAT64), np.ascontiguousarray(b, FLOAT64), dtype


def _result(
    shape: tuple[int, ...], dtype: np.dtype, out: np.ndarray | None, a: np.ndarray, b: np.ndarray
) -> np.ndarray:
    """The array for the kernel to fill: `out` itself if that is safe."""
    if out is None:
        return new_result(shape, dtype)
    if not isinstance(out, np.ndarray) or out.shape != shape or out.dtype not in (FLOAT32, FLOAT64):
        found = f"{out.dtype} of shape {out.shape}" if isinstance(out, np.ndarray) else type(out).__name__
        raise InputError(f"out must be a float32 or float64 array of shape {shape}, not {found}")
    if not out.flags.writeable:
        raise InputError("out is read-only; pass a writable array")
    if out.flags.carray and not np.may_share_memory(out, a) and not np.may_share_memory(out, b):
        return np.asarray(out)
    return new_result(shape, out.dtype)


def _deliver(result: np.ndarray, out: np.ndarray) -> np.ndarray:
    if result is not out:
        out[...] = result
    return out


def _fill_matrix(fill: Callable[..., None], a: np.ndarray, b: np.ndarray, code: int, out: np.ndarray) -> None:
    if out.size < 2 * PAIRS_PER_THREAD:
        return fill(a, b, code, out)
    step = -(-len(a) // min(THREADS, out.size // PAIRS_PER_THREAD))
    # Threads of its own, not a pool: they survive a fork, and callers on other threads do not queue.
    threads = [
        Thread(target=fill, args=(a[start : start + step], b, code, out[start : start + step]))
        for start in range(step, len(a), step)
    ]
    for thread in threads:
        thread.start()
    fill(a[:step], b, code, out[:step])
    for thread in threads:
        thread.join()
    return None


def _fill_pairs(fill: Callable[..., None], a: np.ndarray, b: np.ndarray, code: int, out: np.ndarray) -> None:
    """Broadcasts by telling the kernel where to read, so that no box is copied."""
    a_rows, b_rows = a.reshape(-1, a.shape[-1]), b.reshape(-1, b.shape[-1])
    if len(a_rows) in (1, out.size) and len(b_rows) in (1, out.size):
        a_step, b_step = len(a_rows) > 1, len(b_rows) > 1
        fill(a_rows, _FROM_ZERO, a_step, b_rows, _FROM_ZERO, b_step, code, out.reshape(1, -1))
    else:
        fill(a_rows, *_runs(a, out.shape), b_rows, *_runs(b, out.shape), code, out.reshape(-1, out.shape[-1]))


def _runs(boxes: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, bool]:
    """For each run along the last axis of `shape`, the number of its first box; and whether runs advance."""
    numbers = np.arange(boxes[..., 0].size, dtype=np.int64).reshape(boxes.shape[:-1])
    return np.broadcast_to(numbers, shape)[..., 0].flatten(), boxes.shape[-2] > 1
