"""Non-maximum suppression. Each kernel puts the kept boxes' indices in `kept` and returns their number.

`boxes` is (N, 4), and `classes` is (N,), or (0,) if all boxes compete.
"""

from typing import NamedTuple

import numpy as np

from tracker.kernels.compiler import inlined, kernel, stack_array
from tracker.kernels.geometry.box_index import BoxIndex, build_index, find_near
from tracker.kernels.geometry.overlap import Box, box_at, box_iou, intersection, to_corners
from tracker.kernels.geometry.rotated import hull, rotated_area, rotated_at, rotated_iou
from tracker.kernels.geometry.tiles import (
    LANES,
    TILE_ROWS,
    put_rotated,
    put_shape,
    rotated_in,
    shape_at,
    whole_lanes,
)
from tracker.kernels.geometry.variants import flat_shape, plain_iou

FEW = 384  # Up to here, comparing all pairs in vector registers beats sorting and building an index.
FLAT = (0.0,) * 4
CLASS_STRIPS = 128
COMPARISONS_PER_INDEX = 64  # for each box in it, after which it is built anew
NAN_SCORE, TOO_CROWDED = -1, -2


class Problem(NamedTuple):
    boxes: np.ndarray
    classes: np.ndarray
    box_format: int
    threshold: float


@kernel
def suppress_few(
    boxes: np.ndarray,
    classes: np.ndarray,
    box_format: int,
    threshold: float,
    scores: np.ndarray,
    kept: np.ndarray,
) -> int:
    """For N up to FEW."""
    count, padded = len(scores), whole_lanes(len(scores))
    tile, numbers = stack_array(TILE_ROWS, FEW, np.float64), stack_array(2, FEW, np.float64)
    labels, suppressed = numbers[0], numbers[1]
    if not _order_by_counting(scores, kept):
        return NAN_SCORE
    for rank in range(padded):
        box = kept[min(rank, count - 1)]
        put_shape(tile, rank, flat_shape(box_at(boxes, box), box_format))
        labels[rank], suppressed[rank] = _class_of(classes, box), 0.0
    total = 0
    for rank in range(count):
        if not suppressed[rank]:
            kept[total] = kept[rank]
            total += 1
            winner, label = shape_at(tile, rank, FLAT), labels[rank]
            # Whole vectors also cover some boxes that are already decided, which does no harm.
            for other in range(np.uint64((rank + 1) & -LANES), np.uint64(padded)):
                duplicate = plain_iou(winner, shape_at(tile, other, FLAT)) > threshold
                suppressed[other] += duplicate & (labels[other] == label)
    return total


@kernel
def suppress_many(
    boxes: np.ndarray,
    classes: np.ndarray,
    box_format: int,
    threshold: float,
    scores: np.ndarray,
    kept: np.ndarray,
    index: BoxIndex,
    places: np.ndarray,
    dropped: np.ndarray,
    comparisons: int,
    rotated: np.ndarray | None,
) -> int:
    """`kept` comes in as the argsort of -scores. `places` (N, 4) and `dropped` (N,) are scratch.

    For rotated boxes, `boxes` and `rotated` are as `prepare_rotated` leaves them.
    """
    if np.isnan(scores[kept[-1]]):
        return NAN_SCORE
    _order_ties(scores, kept, index.order, index.found)  # The index is not built yet, so its arrays are free.
    problem, total, left = Problem(boxes, classes, box_format, threshold), 0, len(boxes)
    while left:  # In a crowd most boxes soon go, and an index without them is quicker to ask.
        waiting, rank, enough = kept[total : total + left], 0, comparisons - COMPARISONS_PER_INDEX * left
        _place_classes_apart(problem, waiting, places)
        build_index(index, places, left)
        for place in range(left):
            dropped[place] = False
        while rank < left and comparisons > enough:
            if not dropped[rank]:
                near = find_near(index, box_at(places, rank))
                comparisons -= near
                if comparisons < 0:
                    return TOO_CROWDED
                _drop_duplicates(problem, rotated, waiting, rank, index.found[:near], dropped)
            rank += 1
        total += _move_up(waiting[:rank], dropped[:rank], kept[total:])
        left = _move_up(waiting[rank:], dropped[rank:], kept[total:])
    return total


@inlined
def _drop_duplicates(
    problem: Problem,
    rotated: np.ndarray | None,
    waiting: np.ndarray,
    rank: int,
    near: np.ndarray,
    dropped: np.ndarray,
) -> None:
    """Of the `near` ranks in `waiting`, those that the box of this rank suppresses."""
    box, rivals = waiting[rank], 0
    for other in near:  # First without a look at their boxes, which are all over memory.
        near[rivals] = other
        rivals += (other > rank) & ~dropped[other]
    winner, label = _corners_of(problem, box), _class_of(problem.classes, box)
    for position in range(rivals):
        other = waiting[near[position]]
        corners = _corners_of(problem, other)
        if rotated is None:
            duplicate = box_iou(winner, corners) > problem.threshold
        else:
            duplicate = _overlaps_more(rotated, box, other, intersection(winner, corners), problem.threshold)
        dropped[near[position]] = duplicate & (_class_of(problem.classes, other) == label)


@inlined
def _move_up(boxes: np.ndarray, dropped: np.ndarray, out: np.ndarray) -> int:
    count = 0
    for place in range(len(boxes)):
        out[count] = boxes[place]
        count += not dropped[place]
    return count


@kernel
def prepare_rotated(boxes: np.ndarray, hulls: np.ndarray, rotated: np.ndarray) -> None:
    """From rotated boxes (N, 5) to their hulls (N, 4) and a tile (6, N)."""
    for row in range(len(boxes)):
        box = rotated_at(boxes, row)
        hulls[row, 0], hulls[row, 1], hulls[row, 2], hulls[row, 3] = hull(box)
        put_rotated(rotated, row, box)


@inlined
def _overlaps_more(rotated: np.ndarray, box: int, other: int, at_most: float, threshold: float) -> bool:
    """The area that they share is `at_most`, which rules out most pairs."""
    a, b = rotated_in(rotated, box), rotated_in(rotated, other)
    may_exceed = at_most > threshold * (rotated_area(a) + rotated_area(b) - at_most)
    return may_exceed and rotated_iou(a, b) > threshold


@inlined
def _corners_of(problem: Problem, box: int) -> Box:
    return to_corners(box_at(problem.boxes, box), problem.box_format)


@inlined
def _class_of(classes: np.ndarray, box: int) -> float:
    return classes[box] if len(classes) else 0.0


@inlined
def _order_by_counting(scores: np.ndarray, order: np.ndarray) -> bool:
    """A box's rank is the number of better scores: a sort without branches. False if a score is NaN."""
    count, padded = len(scores), whole_lanes(len(scores))
    values, tallies = stack_array(1, FEW, np.float64)[0], stack_array(2, FEW, np.int64)
    better, tied = tallies[0], tallies[1]
    for box in range(padded):
        values[box], better[box], tied[box] = scores[box] if box < count else -np.inf, 0, 0
    for first in range(0, padded, LANES):
        for box in range(padded):
            for rival in range(LANES):
                better[box] += values[first + rival] > values[box]
    for box in range(count):
        if np.isnan(scores[box]):
            return False
        order[better[box] + tied[better[box]]] = box
        tied[better[box]] += 1
    return True


@inlined
def _order_ties(scores: np.ndarray, order: np.ndarray, run_of: np.ndarray, placed: np.ndarray) -> None:
    """Put each run of equal scores in the boxes' own order. NumPy's stable sort is several times slower."""
    start = 0
    for rank in range(len(order)):
        if scores[order[rank]] != scores[order[start]]:
            start = rank
        run_of[order[rank]], placed[rank] = start, 0
    for box in range(len(order)):
        order[run_of[box] + placed[run_of[box]]] = box
        placed[run_of[box]] += 1


@inlined
def _place_classes_apart(problem: Problem, waiting: np.ndarray, places: np.ndarray) -> None:
    """Corners for the index only, with each class moved to a strip of its own so that few others are near."""
    left, right = np.inf, -np.inf
    for rank in range(len(waiting)):
        x1, _, x2, _ = corners = _corners_of(problem, waiting[rank])
        places[rank, 0], places[rank, 1], places[rank, 2], places[rank, 3] = corners
        if np.isfinite(x2 - x1):
            left, right = min(left, x1), max(right, x2)
    for rank in range(len(waiting) if len(problem.classes) else 0):
        label = problem.classes[waiting[rank]]
        strip = label - np.floor(label / CLASS_STRIPS) * CLASS_STRIPS  # `%` on floats is slow.
        shift = strip * (right - left)
        if np.isfinite(shift):
            places[rank, 0] += shift
            places[rank, 2] += shift
