"""Assignment from an (N, M) matrix of costs, in which a pair is allowed if its cost is at most `max_cost`.

The `match_` kernels write the pairs into `rows` and `columns` and return their number. If `transposed`, the
matrix is the transpose of the caller's, and the pairs are the caller's.
"""

from typing import Any

import numpy as np

from tracker.kernels.assignment import UNMATCHED, Graph, solve
from tracker.kernels.compiler import inlined, kernel

LARGEST_COST = 1e290  # Sums along a path must not overflow.
UNUSABLE = -1
SCRATCH_ROWS = 5
PRICE, DISTANCE, SETTLED_PRICE, SETTLED_DISTANCE = range(4)
ROW_OF, COLUMN_OF, VIA_ROW, PREFERENCE, SETTLED = range(5)
LAST = np.iinfo(np.int64).max


@kernel
def count_allowed(cost: np.ndarray, max_cost: float) -> int:
    """UNUSABLE if a cost is NaN, or is allowed and larger in size than LARGEST_COST."""
    allowed = unusable = 0
    for value in cost.flat:
        allowed += value <= max_cost
        unusable += not ((value > max_cost) | (abs(value) <= LARGEST_COST))
    return UNUSABLE if unusable else allowed


@kernel
def match_on_graph(
    cost: np.ndarray,
    max_cost: float,
    transposed: bool,
    rows: np.ndarray,
    columns: np.ndarray,
    graph: Graph,
    matcher: int,
) -> int:
    edge = 0
    for row in range(len(cost)):
        for column in range(cost.shape[1]):
            value = cost[row, column]
            if value <= max_cost and edge < len(graph.edges):  # Another thread may be writing to `cost`.
                graph.edges[edge]["cost"], graph.edges[edge]["column"] = value, column
                edge += 1
        graph.first_edge[row + 1] = edge
    solve(graph, len(cost), cost.shape[1], np.inf, matcher)
    return _list_pairs(graph.columns["row"] if transposed else graph.rows["column"], rows, columns)


@kernel
def match_in_full(
    cost: np.ndarray,
    max_cost: float,
    transposed: bool,
    rows: np.ndarray,
    columns: np.ndarray,
    reals: np.ndarray,
    links: np.ndarray,
) -> int:
    """The shortest paths of `solve`, for N <= M, by sweeping whole rows in vector registers.

    Where most pairs are allowed, that is several times quicker than following edges.
    `reals` and `links` are (SCRATCH_ROWS, M).
    """
    for column in range(cost.shape[1]):
        reals[PRICE, column], links[PREFERENCE, column] = 0.0, column
        links[ROW_OF, column] = links[COLUMN_OF, column] = UNMATCHED
    for row in range(len(cost)):
        _add_row(cost, max_cost, row, reals, links)
    return _list_pairs(links[ROW_OF] if transposed else links[COLUMN_OF], rows, columns)


@inlined
def _list_pairs(partners: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> int:
    count = 0
    for row in range(len(partners)):
        if partners[row] != UNMATCHED:
            rows[count], columns[count] = row, partners[row]
            count += 1
    return count


@inlined
def _add_row(cost: np.ndarray, max_cost: float, row: int, reals: np.ndarray, links: np.ndarray) -> None:
    """Along the shortest path to a free column or, if there is none, to the row that is best left out."""
    for column in range(cost.shape[1]):
        reals[DISTANCE, column] = np.inf
    settled, offset, shortest, quitter, quitter_offset = 0, 0.0, 0.0, row, 0.0
    while True:
        end = _nearest_column(cost, max_cost, row, offset, reals, links)
        if reals[DISTANCE, end] == np.inf:
            end, links[COLUMN_OF, quitter] = links[COLUMN_OF, quitter], UNMATCHED
            break
        row, shortest, price = links[ROW_OF, end], reals[DISTANCE, end], reals[PRICE, end]
        if row == UNMATCHED:
            links[PREFERENCE, end] += cost.shape[1]
            break
        links[SETTLED, settled], reals[SETTLED_PRICE, settled] = end, price
        reals[SETTLED_DISTANCE, settled] = shortest
        reals[PRICE, end] = reals[DISTANCE, end] = np.inf  # Takes it out of this search without a branch.
        settled += 1
        offset = shortest - price - cost[row, end]
        if offset < quitter_offset:
            quitter, quitter_offset = row, offset
    for position in range(settled):
        rise = shortest - reals[SETTLED_DISTANCE, position]
        reals[PRICE, links[SETTLED, position]] = reals[SETTLED_PRICE, position] + rise
    while end != UNMATCHED:
        row = links[ROW_OF, end] = links[VIA_ROW, end]
        links[COLUMN_OF, row], end = end, links[COLUMN_OF, row]


@inlined
def _nearest_column(
    cost: np.ndarray, max_cost: float, row: int, offset: float, reals: np.ndarray, links: np.ndarray
) -> int:
    """After shortening the paths that lead through `row`. Among equals a free column comes first."""
    count, costs = cost.shape[1], cost[row]
    prices, distances, via_rows, preferences = (
        reals[PRICE],
        reals[DISTANCE],
        links[VIA_ROW],
        links[PREFERENCE],
    )
    least = best = LAST
    for column in range(count):
        known, via_row, distance = (
            distances[column],
            via_rows[column],
            offset + costs[column] + prices[column],
        )
        shorter = (distance < known) & (costs[column] <= max_cost)
        distance = distance if shorter else known
        distances[column], via_rows[column] = distance, row if shorter else via_row
        least = min(least, _sortable(distance))
    for column in range(count):
        preference = preferences[column]
        best = min(best, preference if _sortable(distances[column]) == least else LAST)
    return best - count if best >= count else best


@inlined
def _sortable(value: float) -> int:
    """An integer in the same order as the floats. A minimum of floats would not vectorise."""
    bits: Any = np.float64(value).view(np.int64)
    return bits ^ ((bits >> 63) & LAST)
