"""One-to-one assignment from a matrix of costs."""

import sys
from functools import cache
from math import inf
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy import empty

from tracker.boxes.inputs import INT64, Indices, Matcher, as_floats, as_number
from tracker.errors import InputError, unknown
from tracker.kernels.assignment import cost_matrix
from tracker.kernels.assignment.cost_matrix import SMALL, UNUSABLE, new_scratch
from tracker.kernels.assignment.sparse import GREEDY, Graph, new_graph
from tracker.kernels.compiler import bind
from tracker.limits import MATCHERS

SPARSE = 1 / 64  # With a smaller share of pairs allowed, the graph is quicker than the full matrix.
_LARGEST_FLOAT = sys.float_info.max
_CODES = {name: code for code, name in enumerate(MATCHERS)}


def assign(cost: Any, max_cost: float = inf, matcher: Matcher = "hungarian") -> tuple[Indices, Indices]:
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
    try:
        code = _CODES[matcher]
    except (KeyError, TypeError):
        raise unknown("matcher", matcher, MATCHERS) from None
    limit = _LARGEST_FLOAT if max_cost is inf else min(as_number(max_cost, "max_cost"), _LARGEST_FLOAT)
    height, width = cost.shape
    pairs = height if height < width else width
    rows, columns = empty(pairs, INT64), empty(pairs, INT64)
    match = _kernels().small if height <= SMALL and width <= SMALL else _match_large
    found = match(cost, limit, code, rows, columns)
    if found == pairs:
        return rows, columns
    if found == UNUSABLE:
        return assign(*_scaled_down(cost, limit), matcher)
    return rows[:found], columns[:found]


def _match_large(cost: np.ndarray, limit: float, matcher: int, rows: np.ndarray, columns: np.ndarray) -> int:
    kernels = _kernels()
    scratch = new_scratch(*cost.shape)
    allowed = kernels.mark_allowed(cost, limit, scratch.bits)
    if allowed == UNUSABLE:
        return UNUSABLE
    if allowed > SPARSE * cost.size:
        return kernels.in_full(cost, limit, matcher, rows, columns, scratch, empty(cost.size))
    return kernels.on_graph(cost, matcher, rows, columns, scratch, *_graph(max(cost.shape), allowed))


def _graph(longer_side: int, allowed: int) -> tuple[np.ndarray, Graph]:
    return empty((allowed, 2), INT64), new_graph(longer_side + 1, longer_side, allowed)


def _scaled_down(cost: np.ndarray, max_cost: float) -> tuple[np.ndarray, float]:
    """The same problem, with room to add up costs such as the largest float."""
    if not (cost > -inf).all():
        row, column = np.argwhere(~(cost > -inf))[0]
        raise InputError(f"cost[{row}, {column}] is {cost[row, column]}; use math.inf to forbid a pair")
    return cost * 2.0**-64, max_cost * 2.0**-64


@cache
def _kernels() -> SimpleNamespace:
    """All at once, so that a larger or sparser matrix never compiles in mid-stream."""
    cost, indices, scratch = empty((0, 0)), empty(0, INT64), new_scratch(0, 0)
    return SimpleNamespace(
        mark_allowed=bind(cost_matrix.mark_allowed, cost, 0.0, scratch.bits),
        in_full=bind(cost_matrix.match_in_full, cost, 0.0, GREEDY, indices, indices, scratch, empty(0)),
        small=bind(cost_matrix.match_small, cost, 0.0, GREEDY, indices, indices),
        on_graph=bind(cost_matrix.match_on_graph, cost, GREEDY, indices, indices, scratch, *_graph(0, 0)),
    )
