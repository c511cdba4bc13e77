"""The two matchers again, for an (N, M) matrix in which most pairs cost at most `max_cost`.

There, sweeping whole rows is several times quicker than following the edges of a graph.
"""

from typing import Any

import numpy as np

from tracker.kernels.assignment.sparse import UNMATCHED
from tracker.kernels.compiler import inlined
from tracker.kernels.geometry.arithmetic import smaller

SCRATCH_ROWS = 5  # Of `reals` and of `links`, whose width is the larger of N and M, or more.
PRICE, DISTANCE, SETTLED_PRICE, SETTLED_DISTANCE = range(4)
ROW_OF, COLUMN_OF, VIA_ROW, PREFERENCE, SETTLED = range(5)
CHAIN = VIA_ROW  # The greedy matcher has no other use for it.
TAKEN, FARTHER = 1 << 60, 1 << 61  # Added to a column's number, these put it behind the others.
LAST = np.iinfo(np.int64).max


@inlined
def clear(cost: np.ndarray, reals: np.ndarray, links: np.ndarray) -> None:
    """Before either matcher. They leave the pairs in `links[COLUMN_OF]` and `links[ROW_OF]`."""
    for row in range(len(cost)):
        links[COLUMN_OF, row] = UNMATCHED
    for column in range(cost.shape[1]):
        links[ROW_OF, column], links[PREFERENCE, column], reals[PRICE, column] = UNMATCHED, column, 0.0


@inlined
def solve_greedily(cost: np.ndarray, max_cost: float, links: np.ndarray) -> None:
    """Follow each one's cheapest free partner until two choose each other, as sorting all pairs would.

    The chain is kept, so each row and column is searched only a few times.
    """
    row_of, column_of, chain = links[ROW_OF], links[COLUMN_OF], links[CHAIN]
    for first in range(len(cost)):
        depth, chain[0] = 0, first
        while column_of[first] == UNMATCHED:
            row = chain[depth]
            column = _cheapest_free(cost[row], max_cost, row_of)
            if column == UNMATCHED:
                break
            choice = _cheapest_free(cost[:, column], max_cost, column_of)
            if choice in (row, UNMATCHED) or depth + 1 == len(cost):  # Only `row`, unless `cost` is changing.
                row_of[column], column_of[row] = row, column
                depth -= 1
            else:
                depth += 1
                chain[depth] = choice


@inlined
def _cheapest_free(costs: np.ndarray, max_cost: float, partners: np.ndarray) -> int:
    best, least = UNMATCHED, np.inf
    for index in range(len(costs)):
        if costs[index] < least and partners[index] == UNMATCHED:
            best, least = index, costs[index]
    return best if least <= max_cost else UNMATCHED


@inlined
def add_row(cost: np.ndarray, max_cost: float, row: int, reals: np.ndarray, links: np.ndarray) -> None:
    """The exact matcher's step, along the shortest path to a free column. There must be one."""
    for column in range(cost.shape[1]):
        reals[DISTANCE, column] = np.inf
    settled, offset, shortest = 0, 0.0, 0.0
    while True:
        end = _nearest_column(cost, max_cost, row, offset, reals, links)
        if reals[DISTANCE, end] == np.inf:  # Only if another thread is writing to `cost`.
            end = UNMATCHED
            break
        row, shortest, price = links[ROW_OF, end], reals[DISTANCE, end], reals[PRICE, end]
        if row == UNMATCHED:
            links[PREFERENCE, end] += TAKEN
            break
        links[SETTLED, settled], reals[SETTLED_PRICE, settled] = end, price
        reals[SETTLED_DISTANCE, settled] = shortest
        reals[PRICE, end] = reals[DISTANCE, end] = np.inf  # Takes it out of this search without a branch.
        settled += 1
        offset = shortest - price - cost[row, end]
    for position in range(settled):
        rise = shortest - reals[SETTLED_DISTANCE, position]
        reals[PRICE, links[SETTLED, position]] = reals[SETTLED_PRICE, position] + rise
    augment(links, end)


@inlined
def augment(links: np.ndarray, end: int) -> None:
    """Each row on the path that a search found to column `end` moves on to its next column."""
    while end != UNMATCHED:
        row = links[ROW_OF, end] = links[VIA_ROW, end]
        links[COLUMN_OF, row], end = end, links[COLUMN_OF, row]


@inlined
def _nearest_column(
    cost: np.ndarray, max_cost: float, row: int, offset: float, reals: np.ndarray, links: np.ndarray
) -> int:
    """After shortening the paths that lead through `row`. Among equals a free column comes first."""
    count, costs = cost.shape[1], cost[row]
    prices, distances = reals[PRICE], reals[DISTANCE]
    via_rows, preferences = links[VIA_ROW], links[PREFERENCE]
    least = best = LAST
    for column in range(count):
        known, via_row, value = distances[column], via_rows[column], costs[column]
        distance = offset + prices[column] + (value if value <= max_cost else np.inf)
        via_rows[column] = via_row + (row - via_row) * (distance < known)  # A masked store would be slow.
        distances[column] = distance = smaller(distance, known)
        least = min(least, _sortable(distance))
    for column in range(count):
        best = min(best, preferences[column] + FARTHER * (_sortable(distances[column]) != least))
    return best & (TAKEN - 1)


@inlined
def _sortable(value: float) -> int:
    """An integer in the same order as the floats. A minimum of floats would not vectorise."""
    bits: Any = np.float64(value).view(np.int64)
    return bits ^ ((bits >> 63) & LAST)
