"""Assignment from an (N, M) matrix of costs, in which a pair is allowed if its cost is at most `max_cost`.

The `match_` kernels write the pairs into `rows` and `columns` and return their number.
"""

from typing import NamedTuple

import numpy as np

from tracker.kernels.assignment.dense import (
    COLUMN_OF,
    PRICE,
    ROW_OF,
    SCRATCH_ROWS,
    add_row,
    clear,
    solve_greedily,
)
from tracker.kernels.assignment.parts import (
    ALL,
    OF_COLUMNS,
    OF_ROWS,
    ONE,
    SETS,
    TALL,
    WIDE,
    find_parts,
    lowest_column,
)
from tracker.kernels.assignment.sparse import GREEDY, UNMATCHED, Graph, solve
from tracker.kernels.compiler import inlined, kernel, stack_array

LARGEST_COST = 1e290  # Sums along a path must not overflow.
UNUSABLE = -1
STRIP = 64  # rows that are transposed together
SMALL = 128  # the longest side whose scratch is on the stack
SMALL_CELLS, SMALL_WORDS = SMALL**2, (SMALL + SETS) * SMALL // 64
PARTNER, ROWS, COLUMNS, LISTS = range(2, 6)  # the rows of `lists` after those of the parts


class Scratch(NamedTuple):
    """L is the larger of N and M, or more."""

    bits: np.ndarray  # (N + SETS, words) as `mark_allowed` leaves them
    lists: np.ndarray  # (LISTS, L)
    links: np.ndarray  # (SCRATCH_ROWS, L)
    reals: np.ndarray  # (SCRATCH_ROWS, L)


def new_scratch(height: int, width: int) -> Scratch:
    longer = max(height, width)
    return Scratch(
        np.empty((height + SETS, (width + 63) >> 6), np.uint64),
        np.empty((LISTS, longer), np.int64),
        np.empty((SCRATCH_ROWS, longer), np.int64),
        np.empty((SCRATCH_ROWS, longer)),
    )


@kernel
def mark_allowed(cost: np.ndarray, max_cost: float, bits: np.ndarray) -> int:
    """How many pairs are allowed, or UNUSABLE if one is NaN or larger in size than LARGEST_COST."""
    allowed = unusable = 0
    for value in cost.flat:
        allowed += value <= max_cost
        unusable += not ((value > max_cost) | (abs(value) <= LARGEST_COST))
    for row in range(len(cost)):
        for word in range(bits.shape[1]):
            values = cost[row, word * 64 : word * 64 + 64]
            everything = ALL >> np.uint64(64 - len(values))
            bits[row, word] = everything if allowed == cost.size else _at_most(values, max_cost)
    return UNUSABLE if unusable else allowed


@inlined
def _at_most(values: np.ndarray, limit: float) -> np.uint64:
    bits = np.uint64(0)
    for bit in range(len(values)):
        bits |= np.uint64(values[bit] <= limit) << np.uint64(bit)
    return bits


@kernel
def match_small(
    cost: np.ndarray, max_cost: float, matcher: int, rows: np.ndarray, columns: np.ndarray
) -> int:
    """`mark_allowed` and `match_in_full` in one call that needs no scratch, for sides of up to SMALL."""
    sets, words = len(cost) + SETS, (cost.shape[1] + 63) >> 6
    scratch = Scratch(
        stack_array(1, SMALL_WORDS, np.uint64)[0, : sets * words].reshape(sets, words),
        stack_array(LISTS, SMALL, np.int64),
        stack_array(SCRATCH_ROWS, SMALL, np.int64),
        stack_array(SCRATCH_ROWS, SMALL, np.float64),
    )
    if mark_allowed(cost, max_cost, scratch.bits) == UNUSABLE:
        return UNUSABLE
    copy = stack_array(1, SMALL_CELLS, np.float64)[0]
    return match_in_full(cost, max_cost, matcher, rows, columns, scratch, copy)


@kernel
def match_in_full(
    cost: np.ndarray,
    max_cost: float,
    matcher: int,
    rows: np.ndarray,
    columns: np.ndarray,
    scratch: Scratch,
    copy: np.ndarray,
) -> int:
    """`copy` (N x M,) is scratch."""
    _, lists, links, reals = scratch
    if matcher == GREEDY:
        clear(cost, reals, links)
        solve_greedily(cost, max_cost, links)
        return _list_pairs(links[COLUMN_OF, : len(cost)], rows, columns)
    find_parts(scratch.bits, cost.shape[1], True, links, lists)
    _match_wide(cost, max_cost, scratch)
    _match_tall(cost, max_cost, scratch, copy)
    return _list_pairs(lists[PARTNER, : len(cost)], rows, columns)


@kernel
def match_on_graph(
    cost: np.ndarray,
    matcher: int,
    rows: np.ndarray,
    columns: np.ndarray,
    scratch: Scratch,
    pairs: np.ndarray,
    graph: Graph,
) -> int:
    """`pairs` (allowed, 2) is scratch. `graph` has room for them, and for L + 1 rows and columns."""
    (height, width), lists = cost.shape, scratch.lists
    find_parts(scratch.bits, width, matcher != GREEDY, scratch.links, lists)
    for row in range(height):
        lists[PARTNER, row] = UNMATCHED
    for part in (WIDE, TALL):
        sources, targets = (width, height) if part == TALL else (height, width)
        _link(cost, pairs[: _list_allowed(scratch, part, pairs)], part == TALL, graph)
        solve(graph, sources, targets, np.inf, matcher)
        for row in range(height):
            if lists[OF_ROWS, row] == part:
                lists[PARTNER, row] = graph.columns[row]["row"] if part == TALL else graph.rows[row]["column"]
    return _list_pairs(lists[PARTNER, :height], rows, columns)


@inlined
def _match_wide(cost: np.ndarray, max_cost: float, scratch: Scratch) -> None:
    """Where it lies, with the other columns priced out."""
    _, lists, links, reals = scratch
    clear(cost, reals, links)
    for column in range(cost.shape[1]):
        reals[PRICE, column] = 0.0 if lists[OF_COLUMNS, column] == WIDE else np.inf
    for row in range(len(cost)):
        if lists[OF_ROWS, row] == WIDE:
            add_row(cost, max_cost, row, reals, links)
    for row in range(len(cost)):
        lists[PARTNER, row] = links[COLUMN_OF, row]


@inlined
def _match_tall(cost: np.ndarray, max_cost: float, scratch: Scratch, copy: np.ndarray) -> None:
    """In a transposed copy."""
    _, lists, links, reals = scratch
    rows = lists[ROWS, : _list_tall(lists[OF_ROWS, : len(cost)], lists[ROWS])]
    columns = lists[COLUMNS, : _list_tall(lists[OF_COLUMNS, : cost.shape[1]], lists[COLUMNS])]
    transposed = copy[: len(rows) * len(columns)].reshape(len(columns), len(rows))
    _gather_transposed(cost, rows, columns, transposed)
    clear(transposed, reals, links)
    for column in range(len(columns)):
        add_row(transposed, max_cost, column, reals, links)
    for row in range(len(rows)):
        if links[ROW_OF, row] != UNMATCHED:
            lists[PARTNER, rows[row]] = columns[links[ROW_OF, row]]


@inlined
def _list_tall(parts: np.ndarray, members: np.ndarray) -> int:
    count = 0
    for index in range(len(parts)):
        members[count] = index
        count += parts[index] == TALL
    return count


@inlined
def _gather_transposed(cost: np.ndarray, rows: np.ndarray, columns: np.ndarray, out: np.ndarray) -> None:
    """A strip of rows at a time, which stays in the cache."""
    for start in range(0, len(rows), STRIP):
        strip = rows[start : start + STRIP]
        for column in range(len(columns)):
            source, target = cost[:, columns[column]], out[column, start:]
            for row in range(len(strip)):
                target[row] = source[np.uint64(strip[row])]


@inlined
def _list_allowed(scratch: Scratch, part: int, pairs: np.ndarray) -> int:
    bits, parts, count = scratch.bits, scratch.lists, 0
    for row in range(len(bits) - SETS):
        for word in range(bits.shape[1] if parts[OF_ROWS, row] == part else 0):
            marks = bits[row, word]
            while marks and count < len(pairs):  # Another thread may have been writing to the costs.
                column = lowest_column(marks, word)
                pairs[count, 0], pairs[count, 1] = row, column
                count, marks = count + (parts[OF_COLUMNS, column] == part), marks & (marks - ONE)
    return count


@inlined
def _link(cost: np.ndarray, pairs: np.ndarray, transposed: bool, graph: Graph) -> None:
    """An edge for each of (P, 2) pairs, put in order by a counting sort."""
    first_edge = graph.first_edge
    sources, targets = (pairs[:, 1], pairs[:, 0]) if transposed else (pairs[:, 0], pairs[:, 1])
    for source in range(len(first_edge)):
        first_edge[source] = 0
    for source in sources:
        first_edge[source + 2] += 1
    for source in range(2, len(first_edge)):
        first_edge[source] += first_edge[source - 1]
    for pair in range(len(pairs)):
        edge = graph.edges[first_edge[sources[pair] + 1]]
        edge["column"], edge["cost"] = targets[pair], cost[pairs[pair, 0], pairs[pair, 1]]
        first_edge[sources[pair] + 1] += 1


@inlined
def _list_pairs(partners: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> int:
    count = 0
    for row in range(len(partners)):
        if partners[row] != UNMATCHED:
            rows[count], columns[count] = row, partners[row]
            count += 1
    return count
