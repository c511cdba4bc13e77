"""With hindsight: smooths pieces of tracks from both ends, and finds which piece continues which."""

from typing import NamedTuple

import numpy as np

from tracker.kernels.adaptation import set_variances
from tracker.kernels.assignment import HUNGARIAN, Graph, solve
from tracker.kernels.compiler import inlined, kernel
from tracker.kernels.filter import corners, correct, forecast, start
from tracker.kernels.overlap import box_at
from tracker.kernels.report import shown_box
from tracker.kernels.state import HEIGHT, WIDTH, Engine, X, Y, record

END, START = range(2)

# What may follow a fragment: the one that the `online` pass put after it, the one that the `reverse` pass
# did, and any from `later` on.
FRAGMENT = record("start end", "label online reverse later")

MAX_JOINS = 8  # candidates kept for each fragment


class Path(NamedTuple):
    """Boxes ordered by fragment, then by time."""

    first_row: np.ndarray  # (F + 1,)
    times: np.ndarray  # (R,)
    boxes: np.ndarray  # (R, 4)
    confidences: np.ndarray  # (R,)


@kernel
def follow_links(links: np.ndarray, heads: np.ndarray, rows: np.ndarray, first_row: np.ndarray) -> None:
    """List in `rows` the chain from each head along `links`, and in `first_row` where each chain begins."""
    count = 0
    for chain in range(len(heads)):
        first_row[chain], row = count, heads[chain]
        while row >= 0:
            rows[count], row = row, links[row]
            count += 1
    first_row[len(heads)] = count


@kernel
def smooth(engine: Engine, path: Path, tips: np.ndarray, variances: np.ndarray, out: np.ndarray) -> None:
    """Filter each fragment forward, then backward, and weigh the two into out (R, 4) corners.

    `tips` (F, 2, 4) gets the filters at each END and, with time reversed, at each START.
    `variances` (R, 4) is scratch.
    """
    settings, ahead, blend = engine.settings[0], engine.forecasts[0], engine.forecasts[1]
    set_variances(settings, engine.habits)
    for fragment in range(len(tips)):
        first, last = path.first_row[fragment], path.first_row[fragment + 1] - 1
        for tip, origin, direction in ((END, first, 1), (START, last, -1)):
            axes = tips[fragment, tip]
            for row in range(origin, first + last - origin + direction, direction):
                box, confidence = box_at(path.boxes, row), path.confidences[row]
                if row == origin:
                    start(settings, axes, box, confidence)
                else:
                    seconds = abs(path.times[row] - path.times[row - direction])
                    forecast(settings, engine.habits, axes, ahead, seconds, False)
                    correct(settings, engine.habits, ahead, axes, box, confidence, seconds)
                for axis in range(4):
                    if tip == END:
                        out[row, axis], variances[row, axis] = axes[axis].position, axes[axis].variance
                    else:  # The forecast has not seen this row's box, which the forward filter has.
                        share = (
                            0.0
                            if row == origin
                            else variances[row, axis] / (variances[row, axis] + ahead[axis].variance)
                        )
                        blend[axis].position = out[row, axis] + share * (
                            ahead[axis].position - out[row, axis]
                        )
                if tip == START:
                    out[row, 0], out[row, 1], out[row, 2], out[row, 3] = shown_box(
                        settings, corners(blend), box, confidence
                    )


@kernel
def join(engine: Engine, fragments: np.ndarray, tips: np.ndarray, graph: Graph) -> None:
    """Match the ends of (F,) fragments, ordered by start, to starts in one assignment."""
    settings, edges = engine.settings[0], 0
    for before in range(len(fragments)):
        fragment, first_edge = fragments[before], edges
        graph.first_edge[before] = edges
        for after, vote in (
            (fragment.online, settings.online_vote),
            (fragment.reverse, settings.reverse_vote),
        ):
            if after >= 0:
                edges = _offer(
                    graph, first_edge, edges, after, vote - _join_cost(engine, fragments, tips, before, after)
                )
        for after in range(fragment.later, len(fragments)):
            gap = fragments[after].start - fragment.end
            if gap > settings.join_seconds:
                break
            if _within_reach(tips[before, END], tips[after, START], gap):
                edges = _offer(
                    graph, first_edge, edges, after, 1 - _join_cost(engine, fragments, tips, before, after)
                )
    graph.first_edge[len(fragments)] = edges
    solve(graph, len(fragments), len(fragments), 0.0, HUNGARIAN)


@inlined
def _offer(graph: Graph, first_edge: int, edges: int, column: int, worth: float) -> int:
    """Add an edge; once the row is full, in place of its worst if it is better."""
    if not worth > 0:
        return edges
    place = edges
    if edges - first_edge == MAX_JOINS:
        place = first_edge
        for edge in range(first_edge, edges):
            if graph.edges[edge]["cost"] > graph.edges[place]["cost"]:
                place = edge
        if graph.edges[place]["cost"] <= -worth:
            return edges
    graph.edges[place]["column"], graph.edges[place]["cost"] = column, -worth
    return max(edges, place + 1)


@inlined
def _within_reach(end: np.ndarray, begin: np.ndarray, gap: float) -> bool:
    near_x = (
        abs(end[X].position + gap * end[X].velocity - begin[X].position) < (2 + 2 * gap) * end[WIDTH].position
    )
    near_y = (
        abs(end[Y].position + gap * end[Y].velocity - begin[Y].position)
        < (2 + 2 * gap) * end[HEIGHT].position
    )
    return near_x & near_y


@inlined
def _join_cost(engine: Engine, fragments: np.ndarray, tips: np.ndarray, before: int, after: int) -> float:
    """How badly an end, carried over the gap, agrees with a start in place, pace and size."""
    settings, end, begin, ahead = (
        engine.settings[0],
        tips[before, END],
        tips[after, START],
        engine.forecasts[0],
    )
    gap, unlike = (
        fragments[after].start - fragments[before].end,
        fragments[before].label != fragments[after].label,
    )
    if unlike and settings.separate_classes:
        return np.inf
    forecast(settings, engine.habits, end, ahead, gap, True)
    cost = settings.join_gap_cost * min(gap, settings.join_seconds) + settings.class_cost * 2 * unlike
    for axis in (X, Y):
        a, b, side = ahead[axis], begin[axis], (ahead[axis + 2].position + begin[axis + 2].position) / 2
        offset, variance = a.position - b.position, a.variance + b.variance
        turn = (a.velocity + b.velocity) ** 2 / (
            a.velocity_variance + b.velocity_variance + (0.1 * side) ** 2
        )
        cost += settings.join_distance_cost * np.sqrt(
            offset**2 / variance
        ) + settings.join_turn_cost * np.sqrt(turn)
        cost += settings.join_offset_cost * min(abs(offset) / side, 3.0) / (1 + settings.join_slack * gap)
        growth = abs(ahead[axis + 2].position - begin[axis + 2].position) / side
        cost += (settings.join_height_cost if axis == Y else settings.join_width_cost) * growth
    return cost
