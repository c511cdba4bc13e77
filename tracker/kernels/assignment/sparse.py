"""One-to-one matching of rows and columns on a sparse graph: exact, or greedy.

Fill `first_edge` and `edges`, call `solve`, and read `rows["column"]` and `columns["row"]`.
"""

from typing import NamedTuple

import numpy as np

from tracker.kernels.compiler import inlined, subroutine
from tracker.limits import MATCHERS

HUNGARIAN, GREEDY = range(len(MATCHERS))
UNMATCHED = -1

EDGE = np.dtype([("cost", "f8"), ("column", "i8")])
ROW = np.dtype([("column", "i8"), ("cost", "f8")])
COLUMN = np.dtype(
    [
        ("row", "i8"),
        ("price", "f8"),  # the dual variable: what rows have bid the column up to
        ("distance", "f8"),  # from the row being added, in reduced costs
        ("via_row", "i8"),
        ("via_cost", "f8"),
        ("search", "i8"),  # the row whose search last reached this column
    ]
)


class Graph(NamedTuple):
    first_edge: np.ndarray  # (R + 1,) row r owns edges[first_edge[r]:first_edge[r + 1]]
    edges: np.ndarray  # EDGE records
    rows: np.ndarray  # ROW records: each row's match and its cost
    columns: np.ndarray  # COLUMN records
    reached: np.ndarray  # (C,) the columns of one search: settled ones, then the frontier


def new_graph(rows: int, columns: int, edges: int) -> Graph:
    """Room for a problem of up to this size."""
    return Graph(
        first_edge=np.zeros(rows + 1, np.int64),
        edges=np.empty(edges, EDGE),
        rows=np.empty(rows, ROW),
        columns=np.empty(columns, COLUMN),
        reached=np.empty(columns, np.int64),
    )


@inlined
def solve(graph: Graph, rows: int, columns: int, unmatched_cost: float, matcher: int) -> None:
    """Hungarian: the least total, where a row left alone costs `unmatched_cost`. Greedy: cheapest pair first.

    An infinite `unmatched_cost` asks for as many pairs as possible, and then the least total.
    Greedy ties go to the lower row, then the lower column. Hungarian ties depend only on the edges' order.
    """
    for column in range(columns):
        graph.columns[column]["row"] = UNMATCHED
    for row in range(rows):
        graph.rows[row]["column"] = UNMATCHED
    match_rest(graph, rows, columns, unmatched_cost, matcher)


@subroutine
def match_rest(graph: Graph, rows: int, columns: int, unmatched_cost: float, matcher: int) -> None:
    """As `solve`, for the rows that have no match yet. Their edges must lead to columns that have none."""
    for column in range(columns):
        graph.columns[column]["price"], graph.columns[column]["search"] = 0.0, UNMATCHED
    for row in range(rows):
        if graph.rows[row]["column"] != UNMATCHED:
            continue
        if matcher == GREEDY:
            _claim_cheapest(graph, row)
        elif not _take_if_uncontested(graph, row, unmatched_cost):
            _augment(graph, row, unmatched_cost)


@inlined
def _pair(graph: Graph, row: int, column: int, cost: float) -> None:
    graph.rows[row]["column"], graph.rows[row]["cost"] = column, cost
    graph.columns[column]["row"] = row


@inlined
def _claim_cheapest(graph: Graph, row: int) -> None:
    """Take the cheapest column not held at less; whoever held it chooses again.

    This stable matching is the one that sorting all edges would give, without the sort.
    """
    while row != UNMATCHED:
        best, best_cost = UNMATCHED, np.inf
        for edge in range(graph.first_edge[row], graph.first_edge[row + 1]):
            cost, column = graph.edges[edge]["cost"], graph.edges[edge]["column"]
            if cost < best_cost or (cost == best_cost and column < best):
                holder = graph.columns[column]["row"]
                if holder == UNMATCHED or (cost, row) < (graph.rows[holder]["cost"], holder):
                    best, best_cost = column, cost
        if best == UNMATCHED:
            graph.rows[row]["column"] = UNMATCHED
            return
        displaced = graph.columns[best]["row"]
        _pair(graph, row, best, best_cost)
        row = displaced


@inlined
def _take_if_uncontested(graph: Graph, row: int, unmatched_cost: float) -> bool:
    """Most rows need no search: their best choice is a free column, or none."""
    best, least = UNMATCHED, unmatched_cost
    for edge in range(graph.first_edge[row], graph.first_edge[row + 1]):
        cost = graph.edges[edge]["cost"] + graph.columns[graph.edges[edge]["column"]]["price"]
        if cost < least:
            best, least = graph.edges[edge]["column"], cost
    if best == UNMATCHED:
        return True
    if graph.columns[best]["row"] != UNMATCHED:
        return False
    _pair(graph, row, best, least)  # A free column has no price.
    return True


@inlined
def _augment(graph: Graph, new_row: int, unmatched_cost: float) -> None:
    """Add a row along the shortest path (Dijkstra) to a free column, or to a row that gives its column up."""
    columns, reached = graph.columns, graph.reached
    settled = count = 0
    row, offset = new_row, 0.0
    quitter, quitter_offset, shortest, end = new_row, 0.0, unmatched_cost, UNMATCHED
    while True:
        count = _relax(graph, new_row, row, offset, shortest, count)
        if settled == count:
            break
        _bring_nearest_forward(graph, settled, count)
        nearest = columns[reached[settled]]
        if nearest["distance"] >= shortest:
            break
        if nearest["row"] == UNMATCHED:
            shortest, end = nearest["distance"], reached[settled]
            break
        settled += 1
        nearest["search"] = _settled_mark(new_row)
        row = nearest["row"]
        offset = nearest["distance"] - nearest["price"] - graph.rows[row]["cost"]
        if offset < quitter_offset:
            quitter, quitter_offset, shortest = row, offset, offset + unmatched_cost
    if shortest == np.inf and settled:
        shortest = columns[reached[settled - 1]]["distance"]  # Enough to keep prices valid, and finite.
    for position in range(settled):
        columns[reached[position]]["price"] += shortest - columns[reached[position]]["distance"]
    if end == UNMATCHED:
        end, graph.rows[quitter]["column"] = graph.rows[quitter]["column"], UNMATCHED
    while end != UNMATCHED:
        row = columns[end]["via_row"]
        freed = graph.rows[row]["column"]
        _pair(graph, row, end, columns[end]["via_cost"])
        end = freed


@inlined
def _settled_mark(search: int) -> int:
    return UNMATCHED - 1 - search


@inlined
def _relax(graph: Graph, search: int, row: int, offset: float, shortest: float, count: int) -> int:
    """Shorten the paths that lead through `row`. Returns the new number of reached columns."""
    for edge in range(graph.first_edge[row], graph.first_edge[row + 1]):
        cost, column = graph.edges[edge]["cost"], graph.edges[edge]["column"]
        record = graph.columns[column]
        distance = offset + cost + record["price"]
        if record["search"] != search:
            if record["search"] == _settled_mark(search) or not distance < shortest:
                continue
            record["search"], graph.reached[count] = search, column
            count += 1
        elif distance >= record["distance"]:
            continue
        record["distance"], record["via_row"], record["via_cost"] = distance, row, cost
    return count


@inlined
def _bring_nearest_forward(graph: Graph, settled: int, count: int) -> None:
    """Among equals a free column comes first, since it ends the search."""
    reached, nearest, least = graph.reached, settled, np.inf
    for position in range(settled, count):
        record = graph.columns[reached[position]]
        if record["distance"] < least or (record["distance"] == least and record["row"] == UNMATCHED):
            nearest, least = position, record["distance"]
    reached[settled], reached[nearest] = reached[nearest], reached[settled]
