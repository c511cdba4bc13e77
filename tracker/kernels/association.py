"""Which detection continues which track: the worth of each nearby pair, and one assignment over them all."""

import numpy as np

from tracker.kernels.assignment import Graph
from tracker.kernels.candidates import BoxIndex, find_near
from tracker.kernels.compiler import inlined, subroutine
from tracker.kernels.filter import centre_and_size, corners
from tracker.kernels.lifecycle import is_overdue
from tracker.kernels.overlap import Box, box_at, box_iou
from tracker.kernels.state import HEIGHT, WIDTH, X, Y, Record

# Scaling a pair's worth by this ranks it after all ordinary pairs, as a second round of matching would.
SECOND_ROUND = 1e-4


@subroutine
def link_candidates(
    settings: Record,
    scene: Record,
    tracks: np.ndarray,
    filters: np.ndarray,
    forecasts: np.ndarray,
    detections: np.ndarray,
    boxes: np.ndarray,
    nearby: BoxIndex,
    graph: Graph,
) -> bool:
    """Fill the graph with every pair worth more than nothing. False if its edges ran out."""
    edges = 0
    for slot in range(scene.tracks):
        track, ahead = tracks[slot], forecasts[slot]
        graph.first_edge[slot] = edges
        if is_overdue(settings, scene, track, scene.time):
            continue
        expected, missed = corners(ahead), scene.previous_time - track.seen
        pad_x = pad_y = 0.0
        if settings.max_padding > 0:
            pad_x, pad_y = _padding(settings, ahead, X), _padding(settings, ahead, Y)
        may_leap = (
            track.hits == 1
            and missed == 0
            and settings.leap > 0
            and track.confidence > settings.leap_confidence
        )
        reach = settings.leap if may_leap else 0.0
        search = _padded(
            expected,
            max(2 * pad_x, reach * ahead[WIDTH].position),
            max(2 * pad_y, reach * ahead[HEIGHT].position),
        )
        found = find_near(nearby, search)
        if edges + found > len(graph.edges):
            return False
        for candidate in range(found):
            column = nearby.found[candidate]
            box, detection = box_at(boxes, column), detections[column]
            if settings.separate_classes and detection.label != track.label:
                continue
            overlap = box_iou(_padded(expected, pad_x, pad_y), _padded(box, pad_x, pad_y))
            if settings.weigh_cues:
                worth = overlap - settings.min_overlap + settings.allowance
                worth -= _doubt(settings, track, detection, missed)
                if worth > 0:
                    worth -= _mismatch(settings, ahead, expected, box)
                    if settings.last_box > 0 and worth > -settings.last_box:
                        worth += settings.last_box * (box_iou(corners(filters[slot]), box) - overlap)
                if overlap <= 0:
                    worth = 0.0
                if may_leap and worth <= 0:
                    worth = _leap_worth(settings, track, ahead, detection, box) * SECOND_ROUND
                elif track.id == 0:
                    worth *= settings.tentative_priority
                elif missed > 0:
                    worth *= settings.lost_priority
            else:
                worth = _staged_worth(settings, track, detection, overlap, missed)
            graph.edges[edges]["column"], graph.edges[edges]["cost"] = column, -worth
            edges += worth > 0
    graph.first_edge[scene.tracks] = edges
    return True


@inlined
def _padding(settings: Record, ahead: np.ndarray, axis: int) -> float:
    """The less sure the forecast, the more both boxes are padded before they are compared."""
    side = ahead[axis + 2].position
    return min(
        settings.min_padding * side + settings.padding * np.sqrt(ahead[axis].variance),
        settings.max_padding * side,
    )


@inlined
def _padded(box: Box, x: float, y: float) -> Box:
    return box[0] - x, box[1] - y, box[2] + x, box[3] + y


@inlined
def _staged_worth(settings: Record, track: Record, detection: Record, overlap: float, missed: float) -> float:
    """By overlap alone. Weak boxes and unconfirmed tracks get what the others leave."""
    if detection.score < settings.weak_score:
        return (overlap - settings.weak_overlap) * SECOND_ROUND if track.id > 0 and missed == 0 else 0.0
    worth = overlap * (1 - settings.score_fusion * (1 - detection.score)) - settings.min_overlap
    return worth if track.id > 0 else (worth - settings.tentative_cost) * settings.tentative_priority


@inlined
def _doubt(settings: Record, track: Record, detection: Record, missed: float) -> float:
    weakness = 1 - detection.confidence
    doubt = settings.weak_cost * weakness + settings.score_change_cost * abs(
        detection.confidence - track.confidence
    )
    if missed > 0:
        doubt += settings.lost_cost * min(missed, 1.0) + settings.lost_weak_cost * weakness
    if track.id == 0:
        doubt += settings.tentative_cost
    if detection.label != track.label:
        doubt += settings.class_cost
    return doubt


@inlined
def _difference(a: float, b: float) -> float:
    return abs(a - b) / max(a, b)


@inlined
def _mismatch(settings: Record, ahead: np.ndarray, expected: Box, box: Box) -> float:
    x, y, width, height = centre_and_size(box)
    cost = settings.height_cost * _difference(height, ahead[HEIGHT].position)
    cost += settings.width_cost * _difference(width, ahead[WIDTH].position)
    cost += (
        settings.foot_cost * abs(box[3] - expected[3]) + settings.head_cost * abs(box[1] - expected[1])
    ) / ahead[HEIGHT].position
    distance = (x - ahead[X].position) ** 2 / (ahead[X].variance + (settings.distance_floor * width) ** 2)
    distance += (y - ahead[Y].position) ** 2 / (ahead[Y].variance + (settings.distance_floor * height) ** 2)
    return cost + settings.distance_cost * np.sqrt(distance)


@inlined
def _leap_worth(settings: Record, track: Record, ahead: np.ndarray, detection: Record, box: Box) -> float:
    """A track seen once has no velocity yet, so a lookalike some sides away may be the same fast object."""
    if detection.label != track.label or detection.confidence <= settings.leap_confidence:
        return 0.0
    x, y, width, height = centre_and_size(box)
    unlike = _difference(width, ahead[WIDTH].position) + _difference(height, ahead[HEIGHT].position)
    sides = np.sqrt(((x - ahead[X].position) / width) ** 2 + ((y - ahead[Y].position) / height) ** 2)
    return 1 - sides / (settings.leap + 1) - settings.leap_unlike_cost * unlike
