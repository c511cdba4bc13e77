"""How well a detection would continue a track.

A fit is measured for `columns`, which is one detection or a batch of them in lanes, so it has no branches on
their values. Few fits are above the `least_fit`, and only those go on to become an affinity.
"""

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.engine.amodal import completed
from tracker.kernels.engine.appearance import likeness
from tracker.kernels.engine.borders import is_cut, resized_at_cuts
from tracker.kernels.engine.expectation import expected_box
from tracker.kernels.engine.points import odds_at
from tracker.kernels.engine.poses import pose_likeness
from tracker.kernels.engine.shapes import NO_PADDING, compare
from tracker.kernels.engine.state import Engine
from tracker.kernels.geometry.overlap import Box, box_at, intersection
from tracker.kernels.lanes import Value, where
from tracker.kernels.records import Record, X, Y

# Scaling an affinity by this ranks it after all ordinary pairs, as a second round of matching would.
SECOND_ROUND = 1e-4
CLASS_CHANGE_SECONDS = 0.3  # After a gap this long, a first change of class costs the most.
CLASS_CHANGE_FACTOR = 3.0
HOPELESS = -1.0  # No look can save a fit this poor.


@inlined
def staged_affinity(engine: Engine, slot: int, own: Box, column: int) -> float:
    """By overlap alone, as in the classic trackers.

    Weak boxes go only to tracks just seen, and they and unconfirmed tracks get what the others leave.
    """
    settings, track, score = engine.settings[0], engine.tracks[slot], engine.detections[column].score
    overlap, _, _ = compare(engine, slot, own, column, box_at(engine.boxes, column), NO_PADDING)
    affinity = overlap * (1 - settings.score_fusion * (1 - score)) - settings.min_overlap
    if track.id == 0:
        affinity = (affinity - settings.tentative_cost) * settings.tentative_priority
    takes_weak = (track.id > 0) & (track.seen >= engine.scene[0].previous_time)
    weak_affinity = (overlap - settings.weak_overlap) * where(takes_weak, SECOND_ROUND, 0.0)
    return where(score < settings.weak_score, weak_affinity, affinity)


@inlined
def fit(engine: Engine, slot: int, expected: Record, columns: Value) -> Value:
    """By all cues but looks. That of a point is its odds, less 1."""
    settings, own, box = engine.settings[0], expected_box(expected), box_at(engine.boxes, columns)
    if engine.points is not None:
        return odds_at(expected.odds, _squared_deviations(expected, own, box)) - 1
    allowance = settings.allowance
    if expected.cuts[X] or expected.cuts[Y]:
        own = resized_at_cuts(own, box, expected.cuts)
    else:
        is_entering = is_cut(engine.borders, box) & (intersection(own, box) == 0)
        allowance = where(is_entering, 0.0, allowance)
        if expected.occluded[X] + expected.occluded[Y] > 0:
            box = completed(box, own, expected.occluded)
    overlap, changes, turn = compare(engine, slot, own, columns, box, expected.padding)
    penalty = _penalty(engine, slot, columns, expected.missed_seconds)
    for cue in range(len(changes)):
        penalty += engine.cues[cue].cost * changes[cue]
    penalty *= 1 + settings.clutter_cost * engine.scene[0].clutter
    margin, deviations = overlap - settings.min_overlap, np.sqrt(_squared_deviations(expected, own, box))
    total = margin + allowance - penalty - settings.distance_cost * deviations
    if engine.rotation is not None:
        total -= settings.turn_cost * min(turn, 1.0)
    return where(margin > 0, total, HOPELESS)


@inlined
def least_fit(engine: Engine, vectors: np.ndarray) -> float:
    return HOPELESS if engine.points is None and _has_looks(engine, vectors) else 0.0


@inlined
def affinity_of(
    engine: Engine, slot: int, expected: Record, column: int, fit: float, vectors: np.ndarray
) -> float:
    """That of boxes grows faster than its terms, so that one sure pair is not given up for two poor ones."""
    settings, looks = engine.settings[0], 0.0
    if _has_looks(engine, vectors):
        looks = settings.look_weight * likeness(engine, slot, column, vectors)
        looks += settings.pose_weight * pose_likeness(engine, slot, column)
    if engine.points is not None:
        penalty = _penalty(engine, slot, column, expected.missed_seconds)
        return np.log(1 + fit) + settings.point_cue_weight * (looks - penalty)
    if looks:  # They hardly save what boxes rule out.
        fit += looks * min(fit - HOPELESS, 1.0) if looks > 0 else looks
    priority = settings.tentative_priority if engine.tracks[slot].id == 0 else 1.0
    return priority * max(fit, 0.0) * (1 + fit)


@inlined
def _has_looks(engine: Engine, vectors: np.ndarray) -> bool:
    return len(vectors) > 0 or engine.poses is not None


@inlined
def _squared_deviations(expected: Record, own: Box, box: Box) -> Value:
    """The square of the Mahalanobis distance between the centres."""
    off_x, off_y = (box[0] + box[2] - own[0] - own[2]) / 2, (box[1] + box[3] - own[1] - own[3]) / 2
    return off_x**2 * expected.precision[X] + off_y**2 * expected.precision[Y]


@inlined
def _penalty(engine: Engine, slot: int, columns: Value, missed: float) -> Value:
    """For a weak score, a change of score or class, and time lost."""
    settings, track = engine.settings[0], engine.tracks[slot]
    confidence, label = engine.detections["confidence"][columns], engine.detections["label"][columns]
    penalty = settings.weak_cost * (1 - confidence)
    penalty += settings.score_change_cost * abs(confidence - track.confidence)
    penalty += settings.lost_cost * min(missed, 1.0)
    strangeness = min(missed / CLASS_CHANGE_SECONDS, 1.0) * (track.rival_label == track.label)
    class_cost = settings.class_cost * (1 + CLASS_CHANGE_FACTOR * strangeness)
    return penalty + where(label != track.label, class_cost, 0.0)
