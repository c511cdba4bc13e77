"""Where overlaps are written: the caller's `out`, or a new array if there is memory for it."""

import math
import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from tracker.boxes.inputs import FLOAT32, FLOAT64
from tracker.errors import InputError
from tracker.kernels.compiler import THREADS

SURELY_FITS = 1 << 24  # Values. For fewer, the size of memory is not worth asking.
HUGE_PAGE, ALIGNED_FROM = 1 << 21, 1 << 24  # Bytes.
FEW_THREADS, FEW_BYTES = 2, 80 << 20  # With more, waiting while one thread fetches the pages costs more.


class TooLargeError(InputError, MemoryError):
    """A result that does not fit in memory."""


def result_array(
    shape: tuple[int, ...], dtype: np.dtype, out: np.ndarray | None, a: np.ndarray, b: np.ndarray
) -> np.ndarray:
    """The array for the kernel to fill: `out` itself if that is safe."""
    if out is None:
        return _new_array(shape, dtype)
    if not isinstance(out, np.ndarray) or out.shape != shape or out.dtype not in (FLOAT32, FLOAT64):
        found = f"{out.dtype} of shape {out.shape}" if isinstance(out, np.ndarray) else type(out).__name__
        raise InputError(f"out must be a float32 or float64 array of shape {shape}, not {found}")
    if not out.flags.writeable:
        raise InputError("out is read-only; pass a writable array")
    if out.flags.carray and not np.may_share_memory(out, a) and not np.may_share_memory(out, b):
        return np.asarray(out)
    return _new_array(shape, out.dtype)


def deliver(result: np.ndarray, out: np.ndarray) -> np.ndarray:
    if result is not out:
        out[...] = result
    return out


def _new_array(shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    check_fits(shape, dtype.itemsize)
    try:
        size = math.prod(shape) * dtype.itemsize
        return (
            np.empty(shape, dtype) if size < ALIGNED_FROM else _whole_pages(size).view(dtype).reshape(shape)
        )
    except MemoryError:
        raise too_large(shape, dtype.itemsize) from None


def _whole_pages(size: int) -> np.ndarray:
    """Bytes that lie in huge pages alone. The small pages at a large array's ends are slow to touch."""
    memory = np.empty(size + 2 * HUGE_PAGE, np.uint8)
    start = -memory.ctypes.data % HUGE_PAGE
    pages = memory[start : start + size]
    if THREADS <= FEW_THREADS and size <= FEW_BYTES:
        # This core gets back the pages that it freed. Another gets pages that a virtual machine may have
        # handed to its host, which take a hundred times as long.
        pages[::HUGE_PAGE] = 0
    return pages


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
