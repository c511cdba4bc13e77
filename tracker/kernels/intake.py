"""Checks a frame's rows and copies the usable ones into the engine."""

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.overlap import Box, box_at, to_corners
from tracker.kernels.state import Record

# Why a frame was not tracked. The step returns one of these in place of the report's length.
NEEDS_ROOM, NEEDS_EDGES, BAD_SHAPE, BAD_TIME, BAD_SCORE, BAD_CLASS, BAD_FORMAT = range(-7, 0)

# Beyond these, squares of squares overflow or vanish.
MAX_COORDINATE = 1e12
MIN_SIDE = 1e-12
MAX_SECONDS = 1e12
MAX_SCORE = 1.001  # Leaves room for a detector's rounding.

SCORE_MEMORY = 2000.0  # in detections of full score
LOWEST_USUAL_SCORE = 0.3  # However poor the recent boxes were, noise is not promoted to the norm.


@inlined
def take_detections(
    settings: Record, scene: Record, rows: np.ndarray, detections: np.ndarray, boxes: np.ndarray
) -> tuple[int, int, float, float]:
    """Rows (N, 4..6) to `detections` and `boxes`.

    Returns a refusal or 0, the number of invalid rows, and the score statistics with this frame added.
    The caller stores those, since a frame that is refused later must leave no trace.
    """
    count = invalid = inverted = 0
    mass, moment = scene.score_mass, scene.score_moment
    for row in range(len(rows)):
        box = to_corners(box_at(rows, row), settings.box_format)
        score = rows[row, 4] if rows.shape[1] > 4 else 1.0
        label = rows[row, 5] if rows.shape[1] > 5 else 0.0
        if not (_is_proper(box) & (score >= 0) & (score <= MAX_SCORE) & _is_whole(label)):
            scene.culprit = row
            if score < 0 or score > MAX_SCORE:
                return BAD_SCORE, 0, mass, moment
            if np.isfinite(label) and not _is_whole(label):
                return BAD_CLASS, 0, mass, moment
            invalid += 1
            inverted += 0 < box[2] < box[0] or 0 < box[3] < box[1]
            continue
        mass += score * score
        moment += score * score * score
        detection = detections[count]
        detection.row, detection.score, detection.label = row, score, int(label)
        boxes[count, 0], boxes[count, 1], boxes[count, 2], boxes[count, 3] = box
        count += score >= settings.min_score
    # A stray inverted box in a sound stream is only skipped.
    if inverted > scene.valid_detections + len(rows) - invalid:
        return BAD_FORMAT, 0, mass, moment
    usual_score = max(moment / mass, LOWEST_USUAL_SCORE) if mass > 0 else 1.0
    full_score = usual_score * settings.score_headroom if settings.relative_scores else 1.0
    scene.detections = _keep_confident(detections, boxes, count, 1 / full_score, settings.min_confidence)
    fading = min(SCORE_MEMORY / mass, 1.0) if mass > 0 else 1.0
    return 0, invalid, mass * fading, moment * fading


@inlined
def _is_proper(box: Box) -> bool:
    """False for a box that is flat, inverted, NaN or astronomical."""
    return (
        (box[2] - box[0] > MIN_SIDE)
        & (box[3] - box[1] > MIN_SIDE)
        & (min(box[0], box[1]) > -MAX_COORDINATE)
        & (max(box[2], box[3]) < MAX_COORDINATE)
    )


@inlined
def _is_whole(label: float) -> bool:
    return (abs(label) < 2.0**53) & (label == np.floor(label))


@inlined
def _keep_confident(detections: np.ndarray, boxes: np.ndarray, count: int, scale: float, least: float) -> int:
    """Confidence is the score as a share of what this detector gives a clear object."""
    kept = 0
    for source in range(count):
        found, target = detections[source], detections[kept]
        target.row, target.score, target.label = found.row, found.score, found.label
        target.confidence = min(found.score * scale, 1.0)
        boxes[kept, 0], boxes[kept, 1], boxes[kept, 2], boxes[kept, 3] = box_at(boxes, source)
        kept += target.confidence >= least
    return kept
