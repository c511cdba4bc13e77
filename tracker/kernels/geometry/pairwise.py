"""The loops behind `iou`, `iou_matrix` and `convert_boxes`. Each kind of overlap compiles on its first use.

They read and compute float64, and write float64 or float32.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from tracker.kernels.compiler import bind, inlined, kernel, stack_array
from tracker.kernels.geometry.overlap import Box, box_at, from_corners, to_corners
from tracker.kernels.geometry.rotated import hull, rotated_at
from tracker.kernels.geometry.tiles import (
    TILE_ROWS,
    TILE_WIDTH,
    put_rotated,
    put_shape,
    rotated_in,
    shape_at,
    touching_bits,
    whole_lanes,
)
from tracker.kernels.geometry.variants import ROTATED_KINDS, formulas
from tracker.kernels.lanes import lowest_bit

ByDtype = dict[np.dtype, Callable[..., None]]  # A kernel for each dtype of `out`.
QUEUE = TILE_WIDTH + 128  # pairs of rotated boxes: a batch, and room for one more row
_BOXES, _STARTS = np.empty((0, 4)), np.empty(0, np.int64)


@inlined
def _values_at(rows: np.ndarray, row: int, like: Box) -> Box:
    """As many numbers as `like` has."""
    if len(like) == 6:
        return rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3], rows[row, 4], rows[row, 5]
    if len(like) == 5:
        return rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3], rows[row, 4]
    return box_at(rows, row)


@cache
def matrix_kernel(kind: str, coordinates: int) -> ByDtype:
    if coordinates == 5:
        return _rotated_matrix_kernel(kind)
    (make_shape, overlap), like = formulas(kind, coordinates), (0.0,) * coordinates

    def fill_matrix(a: np.ndarray, b: np.ndarray, box_format: int, out: np.ndarray) -> None:
        """(N, coordinates) against (M, coordinates), into (N, M)."""
        tile, cells = stack_array(TILE_ROWS, TILE_WIDTH, np.float64), out.reshape(out.size)
        for start in range(0, len(b), TILE_WIDTH):
            count = min(TILE_WIDTH, len(b) - start)
            # A row that ends in mid-vector may run on into the next, as long as that is written afterwards.
            padded = whole_lanes(count) if start == 0 else count
            for column in range(padded):
                values = _values_at(b[start:], min(column, count - 1), like)
                put_shape(tile, column, make_shape(values, box_format))
            for row in range(len(a)):
                shape = make_shape(_values_at(a, row, like), box_format)
                rest = cells[row * len(b) + start :]
                for column in range(min(padded, len(rest))):
                    rest[column] = overlap(shape, shape_at(tile, column, like))

    return _bind_each_dtype(fill_matrix, f"{kind}_{coordinates}", _BOXES, _BOXES, 0)


def _rotated_matrix_kernel(kind: str) -> ByDtype:
    overlap = ROTATED_KINDS[kind]

    def fill_matrix(a: np.ndarray, b: np.ndarray, box_format: int, out: np.ndarray) -> None:
        """(N, 5) against (M, 5), into (N, M). Pairs whose hulls touch queue up, to be done in vectors."""
        hulls, others = stack_array(4, TILE_WIDTH, np.float64), stack_array(6, TILE_WIDTH, np.float64)
        queue, places = stack_array(13, QUEUE, np.float64), stack_array(1, QUEUE, np.int64)[0]
        firsts, seconds, values, cells, queued = queue[:6], queue[6:12], queue[12], out.reshape(out.size), 0
        for start in range(0, len(b), TILE_WIDTH):
            count = min(TILE_WIDTH, len(b) - start)
            for column in range(count):
                box = rotated_at(b, start + column)
                hulls[0, column], hulls[1, column], hulls[2, column], hulls[3, column] = hull(box)
                put_rotated(others, column, box)
            for row in range(len(a)):
                box, rest = rotated_at(a, row), cells[row * len(b) + start :]
                for column in range(count):
                    rest[column] = 0
                for first in range(0, count, 64):
                    bits = touching_bits(hulls, first, min(64, count - first), hull(box))
                    while bits:
                        column = first + lowest_bit(bits)
                        put_rotated(firsts, queued, box)
                        put_rotated(seconds, queued, rotated_in(others, column))
                        places[queued] = row * len(b) + start + column
                        queued, bits = queued + 1, bits & (bits - np.uint64(1))
                if queued > QUEUE - TILE_WIDTH or row == len(a) - 1:
                    for pair in range(queued):
                        values[pair] = overlap(rotated_in(firsts, pair), rotated_in(seconds, pair))
                    for pair in range(queued):
                        cells[places[pair]] = values[pair]
                    queued = 0

    return _bind_each_dtype(fill_matrix, f"{kind}_5", _BOXES, _BOXES, 0)


@cache
def paired_kernel(kind: str, coordinates: int) -> ByDtype:
    (make_shape, overlap), like = formulas(kind, coordinates), (0.0,) * coordinates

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
                first = make_shape(_values_at(a, a_starts[row] + column * a_step, like), box_format)
                second = make_shape(_values_at(b, b_starts[row] + column * b_step, like), box_format)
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
    """Both at once, so that a change of dtype never compiles in mid-stream.

    `loop` may close over formulas and plain values. A compiled function there would defeat the disk cache.
    """
    loop.__qualname__ = f"{loop.__name__}_{variant}"  # Numba names its cache files after this.
    compiled = kernel(loop)
    outs = np.empty((0, 0), np.float64), np.empty((0, 0), np.float32)
    return {out.dtype: bind(compiled, *examples, out) for out in outs}
