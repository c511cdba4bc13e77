"""One-to-one assignment from a matrix of costs."""

import math
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from tracker.boxes.inputs import INT64, as_floats, as_number
from tracker.errors import InputError, unknown
from tracker.kernels.assignment import MATCHERS, new_graph
from tracker.kernels.compiler import bind
from tracker.kernels.cost_matrix import SCRATCH_ROWS, UNUSABLE, count_allowed, match_in_full, match_on_graph

SPARSE = 1 / 32  # With a smaller share of pairs allowed, the graph is quicker than the full matrix,
SMALL = 1000  # unless there are so few pairs that allocating it is the main cost.
_LARGEST_FLOAT = sys.float_info.max


def assign(
    cost: Any, max_cost: float = math.inf, matcher: str = "hungarian"
) -> tuple[np.ndarray, np.ndarray]:
    """Pair the rows of `cost` (N, M) with its columns, each at most once. Returns `(rows, columns)`, by row.

    Pairs that cost more than `max_cost`, or infinitely much, are left out of the problem. Of the rest,
    "hungarian" takes as many as can be taken together, at the least total cost; "greedy" takes the cheapest
    pair, then the cheapest that is still free, and so on. The same input always gives the same pairs.
    """
    cost = as_floats(cost, "cost")
    if cost.ndim != 2:
        if cost.shape != (0,):
            raise InputError(f"cost has shape {cost.shape}, not (N, M); pass one matrix at a time")
        cost = cost.reshape(0, 0)
    if type(max_cost) is not float or max_cost != max_cost:
        max_cost = as_number(max_cost, "max_cost")
    if matcher not in MATCHERS:
        raise unknown("matcher", matcher, MATCHERS)
    count, in_full, on_graph = _kernels()
    limit = max_cost if max_cost < _LARGEST_FLOAT else _LARGEST_FLOAT
    allowed = count(cost, limit)
    if allowed == UNUSABLE:
        return assign(*_scaled_down(cost, max_cost), matcher)

    exact, (height, width) = matcher == "hungarian", cost.shape
    pairs = height if height < width else width
    rows, columns = np.empty(pairs, INT64), np.empty(pairs, INT64)
    transposed = exact and height > width  # A search for a column is slowest where there is none to find.
    if transposed:
        cost, height, width = np.ascontiguousarray(cost.T), width, height
    if exact and (cost.size <= SMALL or allowed > SPARSE * cost.size):
        shape = SCRATCH_ROWS, width
        found = in_full(cost, limit, transposed, rows, columns, np.empty(shape), np.empty(shape, INT64))
    else:
        graph = new_graph(height, width, allowed)
        found = on_graph(cost, limit, transposed, rows, columns, graph, MATCHERS.index(matcher))
    return (rows, columns) if found == pairs else (rows[:found], columns[:found])


def _scaled_down(cost: np.ndarray, max_cost: float) -> tuple[np.ndarray, float]:
    """The same problem, with room to add up costs such as the largest float."""
    if not (cost > -math.inf).all():
        row, column = np.argwhere(~(cost > -math.inf))[0]
        raise InputError(f"cost[{row}, {column}] is {cost[row, column]}; use math.inf to forbid a pair")
    return cost * 2.0**-64, max_cost * 2.0**-64


@cache
def _kernels() -> tuple[Callable[..., int], Callable[..., int], Callable[..., int]]:
    """All at once, so that a sparser matrix never compiles in mid-stream."""
    cost, indices = np.empty((0, 0)), np.empty(0, INT64)
    common = cost, 0.0, False, indices, indices
    return (
        bind(count_allowed, cost, 0.0),
        bind(match_in_full, *common, cost, np.empty((0, 0), INT64)),
        bind(match_on_graph, *common, new_graph(0, 0, 0), 0),
    )
