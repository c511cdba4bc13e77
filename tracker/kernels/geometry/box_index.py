"""Which boxes can overlap a given one, found without looking at every box.

Each box's sides are rounded to 16-bit bins, so that a few vector instructions compare a query with a window
of 64 boxes. Boxes are sorted from left to right, so a query reads only the few windows near it.
"""

from typing import NamedTuple

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.geometry.overlap import Box, box_at
from tracker.kernels.lanes import LANES, WINDOW, at_most, count_bits, lowest_bit, where
from tracker.kernels.pinning import FixedRows

BIN_BITS = 15
LAST_BIN = 2**BIN_BITS - 2
BEYOND = LAST_BIN + 1  # No query reaches it.
WIDE_BINS = LAST_BIN // 8  # Every query reads the boxes that are wider.
BOXES_PER_STRIP, MAX_STRIPS = 4, 4096  # Sorting is by upright strips.
SAMPLE_SIZE = 64
LEFT, TOP, RIGHT, BOTTOM = range(4)

GRID = np.dtype(
    [(name, "f8") for name in ("left", "top", "bins_per_x", "bins_per_y")]
    + [(name, "i8") for name in ("strips", "wide_boxes")]
)


class BoxIndex(NamedTuple):
    grid: np.ndarray  # one GRID record
    spans: FixedRows  # (N, 4) the bins of each box's sides
    order: np.ndarray  # (N+,) the box at each place
    sides: np.ndarray  # (4, N+) the spans by place, with RIGHT and BOTTOM negated
    first_place: np.ndarray  # per strip, the first narrow box that ends in it or after
    end_place: np.ndarray  # per strip + 2, one past the last box that starts in it
    found: np.ndarray  # (N+,) the answers of queries


def new_index(capacity: int, found_before: int = 0) -> BoxIndex:
    """Room for up to `capacity` boxes, and for a query's answer after so many others."""
    strips = min(capacity // BOXES_PER_STRIP + 1, MAX_STRIPS)
    return BoxIndex(
        grid=np.zeros(1, GRID),
        spans=np.empty((capacity, 4), np.int16),
        order=np.zeros(capacity + WINDOW + 1, np.uint32),
        sides=np.empty((4, capacity + WINDOW), np.int16),
        first_place=np.empty(strips + 1, np.int32),
        end_place=np.empty(strips + 2, np.int32),
        found=np.zeros(found_before + capacity + LANES, np.uint32),
    )


@inlined
def build_index(index: BoxIndex, boxes: np.ndarray, count: int) -> None:
    """Index the first `count` rows of (N, 4+) corners."""
    grid = index.grid[0]
    grid["left"], grid["bins_per_x"] = _fit_axis(boxes, count, LEFT)
    grid["top"], grid["bins_per_y"] = _fit_axis(boxes, count, TOP)
    if count > WINDOW:
        grid["strips"] = min(count // BOXES_PER_STRIP, MAX_STRIPS)
        _put_from_left(index, boxes, count)
    else:  # One window holds them all, in any order.
        grid["strips"], grid["wide_boxes"], index.first_place[0], index.end_place[1] = 1, 0, 0, count
        for box in range(count):
            _put(index, box, box, _span(grid, box_at(boxes, box)))
    for place in range(WINDOW):
        index.sides[LEFT, count + place] = BEYOND


@inlined
def find_near(index: BoxIndex, box: Box) -> int:
    """Put in `index.found` every box that overlaps `box`, and maybe some near it. Returns how many."""
    return add_near(index, box, 0)


@inlined
def add_near(index: BoxIndex, box: Box, count: int) -> int:
    """The same after the first `count` in `index.found`. Returns the new count."""
    grid, sides = index.grid[0], index.sides
    left, top, right, bottom = _span(grid, box)
    first, end = index.first_place[_strip(grid, left)], index.end_place[_strip(grid, right) + 1]
    place = 0 if grid["wide_boxes"] else first
    while place < end:
        bits = at_most(sides[LEFT], place, right) & at_most(sides[RIGHT], place, -left)
        bits &= at_most(sides[TOP], place, bottom) & at_most(sides[BOTTOM], place, -top)
        count = _add_bits(index, bits, place, count)
        place += WINDOW
        if place >= grid["wide_boxes"]:
            place = max(place, first)
    return count


@inlined
def _add_bits(index: BoxIndex, bits: int, first_place: int, count: int) -> int:
    """Eight are written whether they are there or not, which is faster than an unpredictable branch."""
    total = count + count_bits(bits)
    while True:
        for lane in range(LANES):
            index.found[count + lane] = index.order[first_place + lowest_bit(bits)]
            bits &= bits - 1
        count += LANES
        if count >= total:
            return total


@inlined
def _fit_axis(boxes: np.ndarray, count: int, axis: int) -> tuple[float, float]:
    """Origin and bins per unit, from a sample less its extremes: one stray box must not stretch the bins."""
    lowest = low = np.inf
    highest = high = -np.inf
    for box in range(0, count, count // SAMPLE_SIZE + 1):
        start, end = boxes[box, axis], boxes[box, axis + 2]
        low, lowest = min(low, max(lowest, start)), min(lowest, start)
        high, highest = max(high, min(highest, end)), max(highest, end)
    return (low, LAST_BIN / (high - low)) if high > low else (0.0, 0.0)


@inlined
def _bin(position: float) -> int:
    inside = where(position > 0, position, 0.0)  # NaN lands in bin 0.
    return int(where(inside < LAST_BIN, inside, LAST_BIN))


@inlined
def _span(grid: np.void, box: Box) -> tuple[int, int, int, int]:
    return (
        _bin((box[LEFT] - grid["left"]) * grid["bins_per_x"]),
        _bin((box[TOP] - grid["top"]) * grid["bins_per_y"]),
        _bin((box[RIGHT] - grid["left"]) * grid["bins_per_x"]),
        _bin((box[BOTTOM] - grid["top"]) * grid["bins_per_y"]),
    )


@inlined
def _strip(grid: np.void, bin_: int) -> int:
    return bin_ * grid["strips"] >> BIN_BITS


@inlined
def _sort_key(index: BoxIndex, box: int) -> int:
    """0 for a wide box, else its left strip + 1."""
    left, right = index.spans[box, LEFT], index.spans[box, RIGHT]
    return 0 if right - left > WIDE_BINS else _strip(index.grid[0], left) + 1


@inlined
def _put(index: BoxIndex, place: int, box: int, span: tuple[int, int, int, int]) -> None:
    sides, index.order[place] = index.sides, box
    sides[LEFT, place], sides[TOP, place] = span[LEFT], span[TOP]
    sides[RIGHT, place], sides[BOTTOM, place] = -span[RIGHT], -span[BOTTOM]


@inlined
def _put_from_left(index: BoxIndex, boxes: np.ndarray, count: int) -> None:
    """A counting sort, which also finds the range of places that each strip needs."""
    grid, spans, first_place, end_place = index.grid[0], index.spans, index.first_place, index.end_place
    for key in range(grid["strips"] + 1):
        end_place[key], first_place[key] = 0, count
    for box in range(count):
        spans[box, LEFT], spans[box, TOP], spans[box, RIGHT], spans[box, BOTTOM] = _span(
            grid, box_at(boxes, box)
        )
        end_place[_sort_key(index, box) + 1] += 1
    start = 0
    for key in range(1, grid["strips"] + 1):
        start += end_place[key]
        end_place[key] = start
    for box in range(count):
        key, last_strip = _sort_key(index, box), _strip(grid, spans[box, RIGHT])
        place = end_place[key]
        end_place[key] += 1
        _put(index, place, box, box_at(spans, box))
        if key > 0:
            first_place[last_strip] = min(first_place[last_strip], place)
    for strip in range(grid["strips"] - 1, -1, -1):
        first_place[strip] = min(first_place[strip], first_place[strip + 1])
    grid["wide_boxes"] = end_place[0]
