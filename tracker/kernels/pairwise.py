"""The loops behind `iou`, `iou_matrix` and `convert_boxes`. Each kind of overlap compiles on its first use.

They read and compute float64, and write float64 or float32.
"""

from collections.abc import Callable
from functools import cache

import numpy as np
from numba import config

from tracker.kernels.compiler import bind, inlined, kernel
from tracker.kernels.overlap import Box, box_at, from_corners, to_corners
from tracker.kernels.tiles import (
    LANES,
    TILE_ROWS,
    TILE_WIDTH,
    flat_shape_at,
    put_shape,
    solid_shape_at,
    stack_array,
)
from tracker.kernels.variants import KINDS, shape_maker

THREADS: int = config.NUMBA_NUM_THREADS

ByDtype = dict[np.dtype, Callable[..., None]]  # A kernel for each dtype of `out`.
_BOXES, _STARTS = np.empty((0, 4)), np.empty(0, np.int64)


@inlined
def _solid_at(rows: np.ndarray, row: int) -> Box:
    return rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3], rows[row, 4], rows[row, 5]


@cache
def matrix_kernel(kind: str, coordinates: int) -> ByDtype:
    values_at, shape_at = (box_at, flat_shape_at) if coordinates == 4 else (_solid_at, solid_shape_at)
    make_shape, overlap = shape_maker(kind, coordinates), KINDS[kind]

    def fill_matrix(a: np.ndarray, b: np.ndarray, box_format: int, out: np.ndarray) -> None:
        """(N, coordinates) against (M, coordinates), into (N, M). If M is small, vectors run down `a`."""
        tile, strip = (
            stack_array(TILE_ROWS, TILE_WIDTH, np.float64),
            stack_array(1, TILE_WIDTH, np.float64)[0],
        )
        narrow = len(b) < 3 * LANES < len(a)
        tiled, others = (a, b) if narrow else (b, a)
        for start in range(0, len(tiled), TILE_WIDTH):
            count = min(TILE_WIDTH, len(tiled) - start)
            for position in range(count):
                put_shape(tile, position, make_shape(values_at(tiled, start + position), box_format))
            for other in range(len(others)):
                shape = make_shape(values_at(others, other), box_format)
                if narrow:
                    for position in range(count):
                        strip[position] = overlap(shape_at(tile, position), shape)
                    column = out[start:]
                    for position in range(count):
                        column[position, other] = strip[position]
                else:
                    row = out[other, start:]
                    for position in range(count):
                        row[position] = overlap(shape, shape_at(tile, position))

    return _bind_each_dtype(fill_matrix, f"{kind}_{coordinates}", _BOXES, _BOXES, 0)


@cache
def paired_kernel(kind: str, coordinates: int) -> ByDtype:
    values_at = box_at if coordinates == 4 else _solid_at
    make_shape, overlap = shape_maker(kind, coordinates), KINDS[kind]

    def fill_pairs(
        a: np.ndarray,
        a_starts: np.ndarray,
        a_step: int,
        b: np.ndarray,
        b_starts: np.ndarray,
        b_step: int,
        box_format: int,
        out: np.ndarray,
    ) -> None:
        """Each row of (R, M) `out` walks along `a` and `b` from their (R,) starts. A step of 0 broadcasts."""
        for row in range(len(out)):
            for column in range(out.shape[1]):
                first = make_shape(values_at(a, a_starts[row] + column * a_step), box_format)
                second = make_shape(values_at(b, b_starts[row] + column * b_step), box_format)
                out[row, column] = overlap(first, second)

    return _bind_each_dtype(fill_pairs, f"{kind}_{coordinates}", _BOXES, _STARTS, 0, _BOXES, _STARTS, 0, 0)


@cache
def conversion_kernel() -> ByDtype:
    def convert(boxes: np.ndarray, source: int, target: int, out: np.ndarray) -> None:
        """(N, 4+) into the same shape."""
        for row in range(len(boxes)):
            box = from_corners(to_corners(box_at(boxes, row), source), target)
            out[row, 0], out[row, 1], out[row, 2], out[row, 3] = box
            for column in range(4, boxes.shape[1]):
                out[row, column] = boxes[row, column]

    return _bind_each_dtype(convert, "boxes", _BOXES, 0, 0)


def _bind_each_dtype(loop: Callable[..., None], variant: str, *examples: object) -> ByDtype:
    """Both at once, so that a change of dtype never compiles in mid-stream."""
    loop.__qualname__ = f"{loop.__name__}_{variant}"  # Numba names its cache files after this.
    compiled = kernel(loop)
    outs = np.empty((0, 0), np.float64), np.empty((0, 0), np.float32)
    return {out.dtype: bind(compiled, *examples, out) for out in outs}
