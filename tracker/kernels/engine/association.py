"""Which detection may continue which track. The assignment maximises the sum of their affinities."""

import numpy as np

from tracker.kernels.assignment.sparse import Graph
from tracker.kernels.compiler import inlined
from tracker.kernels.engine.affinity import affinity_of, fit, least_fit, staged_affinity
from tracker.kernels.engine.expectation import expect, expected_box
from tracker.kernels.engine.kalman import corners
from tracker.kernels.engine.lifecycle import is_overdue
from tracker.kernels.engine.shapes import padded
from tracker.kernels.engine.state import GROUP_CANDIDATES, GROUP_TRACKS, Engine
from tracker.kernels.geometry.box_index import add_near
from tracker.kernels.lanes import LANES, as_bits, lanes_from, lowest_bit, store


@inlined
def link(engine: Engine, vectors: np.ndarray) -> bool:
    """Fill the graph, by all cues or by overlap alone as the classic trackers do. False if edges ran out.

    Each step takes a whole group of tracks. The processor can overlap the turns of such short loops.
    """
    settings, graph, tracks = engine.settings[0], engine.graph, engine.scene[0].tracks
    first = edges = 0
    while first < tracks:
        count = _find_candidates(engine, first, min(tracks - first, GROUP_TRACKS))
        if edges + engine.expectations[count - 1].end_candidate > len(graph.edges):
            return False
        if settings.weigh_cues:
            _measure_fits(engine, first, count)
            edges = _link_by_fits(engine, first, count, edges, vectors)
        else:
            edges = _link_by_overlap(engine, first, count, edges)
        first += count
    graph.first_edge[tracks] = edges
    return True


@inlined
def _find_candidates(engine: Engine, first: int, count: int) -> int:
    """For so many tracks from the slot `first`. Returns how many had room."""
    settings, scene, candidates = engine.settings[0], engine.scene[0], 0
    for place in range(count if settings.weigh_cues else 0):
        expect(engine, first + place, engine.expectations[place])
    for place in range(count):
        slot, expected = first + place, engine.expectations[place]
        if not is_overdue(settings, scene, engine.tracks[slot], scene.time):
            if settings.weigh_cues:
                reach = padded(padded(expected_box(expected), expected.padding), expected.padding)
            else:
                reach = corners(engine.predictions[slot])
            candidates = add_near(engine.nearby, reach, candidates)
        expected.end_candidate = candidates
        if candidates > GROUP_CANDIDATES:
            return place + 1
    return count


@inlined
def _measure_fits(engine: Engine, first: int, count: int) -> None:
    """Lanes beyond a track's last candidate are written over by the next track's."""
    found, start = engine.nearby.found, 0
    for place in range(count):
        expected = engine.expectations[place]
        while start < expected.end_candidate:
            columns = lanes_from(found, start) if engine.rotation is None else found[start]
            store(engine.fits, start, fit(engine, first + place, expected, columns))
            start += LANES if engine.rotation is None else 1
        start = expected.end_candidate


@inlined
def _link_by_fits(engine: Engine, first: int, count: int, edges: int, vectors: np.ndarray) -> int:
    least, start = least_fit(engine, vectors), 0
    for place in range(count):
        slot, expected = first + place, engine.expectations[place]
        engine.graph.first_edge[slot] = edges
        while start < expected.end_candidate:
            hopeful = as_bits(lanes_from(engine.fits, start) > least)
            hopeful &= (1 << min(expected.end_candidate - start, LANES)) - 1
            while hopeful:
                candidate, hopeful = start + lowest_bit(hopeful), hopeful & hopeful - 1
                column = engine.nearby.found[candidate]
                affinity = affinity_of(engine, slot, expected, column, engine.fits[candidate], vectors)
                edges = _add_overlap(engine, edges, slot, column, affinity)
            start += LANES
        start = expected.end_candidate
    return edges


@inlined
def _link_by_overlap(engine: Engine, first: int, count: int, edges: int) -> int:
    start = 0
    for place in range(count):
        slot, end = first + place, engine.expectations[place].end_candidate
        engine.graph.first_edge[slot], own = edges, corners(engine.predictions[slot])
        for candidate in range(start, end):
            column = engine.nearby.found[candidate]
            edges = _add_overlap(engine, edges, slot, column, staged_affinity(engine, slot, own, column))
        start = end
    return edges


@inlined
def _add_overlap(engine: Engine, edges: int, slot: int, column: int, affinity: float) -> int:
    if engine.settings[0].separate_classes and engine.detections[column].label != engine.tracks[slot].label:
        return edges
    return add_edge(engine.graph, edges, column, affinity)


@inlined
def add_edge(graph: Graph, edges: int, column: int, affinity: float) -> int:
    """The edge is always written, and kept by counting it: that is faster than an unpredictable branch."""
    edge = graph.edges[edges]
    edge["column"], edge["cost"] = column, -affinity
    return edges + (affinity > 0)
