"""The second round of association: tracks that were just seen, and good boxes that nobody took.

Cues rank rivals, and must not forbid a plain match. So a track may leap to a box that plainly overlaps it,
however oddly it has moved, or to a lookalike as far away as its speed allows.
"""

import numpy as np

from tracker.kernels.assignment.sparse import UNMATCHED, match_rest
from tracker.kernels.compiler import inlined
from tracker.kernels.engine.appearance import likeness
from tracker.kernels.engine.association import add_edge
from tracker.kernels.engine.borders import is_cut
from tracker.kernels.engine.cues import EDGES, changes_between
from tracker.kernels.engine.kalman import corners
from tracker.kernels.engine.lifecycle import is_overdue, last_box
from tracker.kernels.engine.poses import pose_likeness
from tracker.kernels.engine.shapes import padded
from tracker.kernels.engine.state import HEIGHT, WIDTH, Engine
from tracker.kernels.geometry.box_index import find_near
from tracker.kernels.geometry.overlap import Box, box_at, box_iou
from tracker.kernels.records import Record, X, Y

NO_ROOM = -1  # for more edges
PLAIN_OVERLAP, OTHER_CLASS_OVERLAP = 0.2, 0.35  # A box of another class needs the second on top.
PLAIN_CONFIDENCE_SHARE = 0.6  # of the track's own
RULED_OUT = 1.2  # Only an embedding that speaks this strongly against a plain match takes from it.
MAX_FIRST_MISSES = 2  # A track that was confirmed on its one box may leap after so short a gap too.


@inlined
def match_leftovers(engine: Engine, vectors: np.ndarray) -> int:
    """Add to the matches. Returns NO_ROOM, or the number of edges, which replace the first round's."""
    settings, scene, graph = engine.settings[0], engine.scene[0], engine.graph
    if not (settings.leap_sides and _has_free_box(engine)):
        return 0
    edges = 0
    for slot in range(scene.tracks):
        graph.first_edge[slot] = edges
        if graph.rows[slot]["column"] == UNMATCHED and _may_leap(engine, slot):
            if edges + scene.detections > len(graph.edges):
                return NO_ROOM
            edges = _link_leaps(engine, slot, edges, vectors)
    graph.first_edge[scene.tracks] = edges
    if edges:
        match_rest(graph, scene.tracks, scene.detections, 0.0, settings.matcher)
    return edges


@inlined
def has_leapt(engine: Engine, slot: int) -> bool:
    """Of a matched track, after a second round that had edges."""
    return engine.graph.first_edge[slot + 1] > engine.graph.first_edge[slot]


@inlined
def _has_free_box(engine: Engine) -> bool:
    for column in range(engine.scene[0].detections):  # noqa: SIM110  Kernels have no generators.
        if _is_free(engine, column):
            return True
    return False


@inlined
def _is_free(engine: Engine, column: int) -> bool:
    is_left = engine.graph.columns[column]["row"] == UNMATCHED
    return is_left and engine.detections[column].score >= engine.settings[0].start_score


@inlined
def _may_leap(engine: Engine, slot: int) -> bool:
    track, scene = engine.tracks[slot], engine.scene[0]
    is_young = track.id > 0 and track.hits == 1 and track.misses <= MAX_FIRST_MISSES
    return (track.misses == 0 or is_young) and not is_overdue(engine.settings[0], scene, track, scene.time)


@inlined
def _link_leaps(engine: Engine, slot: int, edges: int, vectors: np.ndarray) -> int:
    settings, track, predicted = engine.settings[0], engine.tracks[slot], engine.predictions[slot]
    expected, reach = (
        corners(predicted),
        _reach(settings, track, predicted, engine.scene[0].time - track.seen),
    )
    stretch = 1 + _most_likeness(engine, vectors)
    area = padded(_hull(expected, last_box(track)), (stretch * reach[X], stretch * reach[Y]))
    candidates, rival = find_near(engine.nearby, area), 0.0
    for candidate in range(candidates):
        column = engine.nearby.found[candidate]
        if engine.graph.columns[column]["row"] != UNMATCHED:
            rival = max(rival, box_iou(expected, box_at(engine.boxes, column)))
    for candidate in range(candidates):
        column = engine.nearby.found[candidate]
        if _is_free(engine, column):
            looks = settings.leap_look_weight * likeness(engine, slot, column, vectors)
            looks += settings.leap_pose_weight * pose_likeness(engine, slot, column)
            affinity = _affinity(engine, track, expected, reach, column, looks) - settings.rival_cost * rival
            edges = add_edge(engine.graph, edges, column, affinity)
    return edges


@inlined
def _most_likeness(engine: Engine, vectors: np.ndarray) -> float:
    """What looks and poses can add to an affinity, and so to the reach."""
    settings = engine.settings[0]
    of_looks = settings.leap_look_weight * engine.scene[0].look_trust if len(vectors) else 0.0
    return of_looks if engine.poses is None else of_looks + settings.leap_pose_weight


@inlined
def _affinity(
    engine: Engine, track: Record, expected: Box, reach: tuple[float, float], column: int, looks: float
) -> float:
    """A box on the frame's edge is most likely a newcomer, unless the track was there a frame ago."""
    settings, detection = engine.settings[0], engine.detections[column]
    box, last, is_alike = box_at(engine.boxes, column), last_box(track), detection.label == track.label
    is_entering = is_cut(engine.borders, box)
    if (is_entering and track.misses > 0) or (settings.separate_classes and not is_alike):
        return 0.0
    plain = lookalike = 0.0
    if track.id > 0 and detection.confidence > PLAIN_CONFIDENCE_SHARE * track.confidence:
        plain = max(box_iou(expected, box), box_iou(last, box)) - PLAIN_OVERLAP
        plain += min(looks + RULED_OUT, 0.0) * engine.scene[0].has_embeddings
    are_sure = min(detection.confidence, track.confidence) > settings.leap_confidence
    if is_alike and are_sure and (is_cut(engine.borders, last) or not is_entering):
        distance = min(_distance(expected, box, reach), _distance(last, box, reach))
        lookalike = 1 - distance - settings.leap_unlike_cost * _unlikeness(expected, box) + looks
    return max(plain, 0.0) + max(lookalike, 0.0) - OTHER_CLASS_OVERLAP * (not is_alike)


@inlined
def _hull(a: Box, b: Box) -> Box:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


@inlined
def _reach(settings: Record, track: Record, predicted: Record, unseen: float) -> tuple[float, float]:
    """How far a lookalike may be along x and y. A track seen once has no velocity, and gets the most."""
    width, height = predicted.position[WIDTH], predicted.position[HEIGHT]
    step = unseen * np.sqrt((predicted.velocity[X] / width) ** 2 + (predicted.velocity[Y] / height) ** 2)
    sides = np.inf if track.hits == 1 else settings.leap_slack + settings.leap_steps * step
    return min(sides, settings.leap_sides) * width, min(sides, settings.leap_sides) * height


@inlined
def _unlikeness(a: Box, b: Box) -> float:
    """A change of both sides counts more, since a cut changes only one."""
    width, height = changes_between(a, b)[EDGES:]
    return width + height + min(width, height)


@inlined
def _distance(a: Box, b: Box, reach: tuple[float, float]) -> float:
    """Between the centres, as a share of the reach."""
    x, y = (a[0] + a[2] - b[0] - b[2]) / reach[X], (a[1] + a[3] - b[1] - b[3]) / reach[Y]
    return np.sqrt(x * x + y * y) / 2
