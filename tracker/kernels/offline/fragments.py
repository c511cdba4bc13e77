"""With hindsight: finds which piece of a track continues which."""

from typing import NamedTuple

import numpy as np

from tracker.kernels.assignment.sparse import HUNGARIAN, Graph, solve
from tracker.kernels.compiler import inlined, kernel
from tracker.kernels.engine.appearance import add_look, compare_looks
from tracker.kernels.engine.cues import EDGES
from tracker.kernels.engine.motion import predict_filters
from tracker.kernels.engine.state import NORM, Engine
from tracker.kernels.engine.vectors import set_centre, squared_length, unit_scale
from tracker.kernels.offline.smoothing import END, START
from tracker.kernels.records import Record, X, Y, record

# What may follow a fragment: the one that the `online` pass put after it, the one that the `reverse` pass
# did, and any from `later` on.
FRAGMENT = record("start end", "label online reverse later")
TIP_LOOK = record(f"look_weight {NORM}")

MAX_JOINS = 8  # candidates kept for each fragment
REACH_SIDES = 2.0  # how far a start may be from where an end was heading, and as much again each second
MAX_OFFSET_SIDES = 3.0  # A greater offset costs no more.


class TipLooks(NamedTuple):
    """Empty where there are no looks to go by."""

    means: np.ndarray  # (F, 2, W) float32, by START and END
    norms: np.ndarray  # (F, 2) TIP_LOOK


@kernel
def add_views(engine: Engine, looks: TipLooks, tip: int, vectors: np.ndarray, clearness: np.ndarray) -> None:
    """Add one of vectors (F, W) to that tip of each fragment."""
    scene = engine.scene[0]
    scene.mean_squares = squared_length(engine.mean_look)
    for fragment in range(len(vectors)):
        mean, norm, scale = (
            looks.means[fragment, tip],
            looks.norms[fragment, tip],
            unit_scale(vectors[fragment]),
        )
        if scale > 0:
            add_look(norm, mean, vectors[fragment], scale, clearness[fragment])
            set_centre(norm, mean, engine.mean_look, scene)


@kernel
def join(engine: Engine, fragments: np.ndarray, tips: np.ndarray, looks: TipLooks, graph: Graph) -> None:
    """Match the ends of (F,) fragments, ordered by start, to starts in one assignment."""
    settings, edges = engine.settings[0], 0
    for before in range(len(fragments)):
        fragment, first_edge = fragments[before], edges
        graph.first_edge[before] = edges
        proposals = (fragment.online, settings.online_vote), (fragment.reverse, settings.reverse_vote)
        for after, vote in proposals:
            if after >= 0:
                affinity = vote - _join_cost(engine, fragments, tips, looks, before, after)
                edges = _offer(graph, first_edge, edges, after, affinity)
        for after in range(fragment.later, len(fragments)):
            gap = fragments[after].start - fragment.end
            if gap > settings.join_seconds:
                break
            if _within_reach(tips[before, END], tips[after, START], gap):
                affinity = 1 - _join_cost(engine, fragments, tips, looks, before, after)
                edges = _offer(graph, first_edge, edges, after, affinity)
    graph.first_edge[len(fragments)] = edges
    solve(graph, len(fragments), len(fragments), 0.0, HUNGARIAN)


@inlined
def _offer(graph: Graph, first_edge: int, edges: int, column: int, affinity: float) -> int:
    """Add an edge; once the row is full, in place of its worst if it is better."""
    if not affinity > 0:
        return edges
    place = edges
    if edges - first_edge == MAX_JOINS:
        place = first_edge
        for edge in range(first_edge, edges):
            if graph.edges[edge]["cost"] > graph.edges[place]["cost"]:
                place = edge
        if graph.edges[place]["cost"] <= -affinity:
            return edges
    graph.edges[place]["column"], graph.edges[place]["cost"] = column, -affinity
    return max(edges, place + 1)


@inlined
def _within_reach(end: Record, start: Record, gap: float) -> bool:
    near = True
    for axis in (X, Y):
        offset = end.position[axis] + gap * end.velocity[axis] - start.position[axis]
        near &= abs(offset) < REACH_SIDES * (1 + gap) * end.position[axis + 2]
    return near


@inlined
def _join_cost(
    engine: Engine, fragments: np.ndarray, tips: np.ndarray, looks: TipLooks, before: int, after: int
) -> float:
    """How badly an end, carried over the gap, agrees with a start in place, size and look."""
    settings, predicted, start = engine.settings[0], engine.predictions[0], tips[after, START]
    gap = fragments[after].start - fragments[before].end
    cost = settings.join_gap_cost * min(gap, settings.join_seconds)
    if fragments[before].label != fragments[after].label:
        cost += np.inf if settings.separate_classes else 2 * settings.class_cost
    predict_filters(engine, tips[before, END], predicted, gap, True)
    for axis in (X, Y):
        growth_cost = settings.join_size_cost * engine.cues[EDGES + axis].cost
        side = (predicted.position[axis + 2] + start.position[axis + 2]) / 2
        offset = abs(predicted.position[axis] - start.position[axis])
        deviation = np.sqrt(predicted.variance[axis] + start.variance[axis])
        cost += settings.join_distance_cost * offset / deviation
        sides = min(offset / side, MAX_OFFSET_SIDES)
        cost += settings.join_offset_cost * sides / (1 + gap / 2)
        cost += growth_cost * abs(predicted.position[axis + 2] - start.position[axis + 2]) / side
    if len(looks.norms):
        cost -= settings.join_look_weight * _likeness(engine, looks, before, after, gap)
    return cost


@inlined
def _likeness(engine: Engine, looks: TipLooks, before: int, after: int, gap: float) -> float:
    end, start = looks.norms[before, END], looks.norms[after, START]
    return compare_looks(engine, end, looks.means[before, END], start, looks.means[after, START], gap)
