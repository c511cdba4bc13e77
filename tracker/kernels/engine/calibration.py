"""Turns any detector's scores into confidence, by the level of its recent good scores.

The level is their mean, each weighted by its square. Junk has no say, so a quiet night lowers no standard.
"""

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.geometry.overlap import box_at
from tracker.kernels.records import Record

Sums = tuple[float, float]  # of the good scores' squares and cubes

MEMORY = 2000.0  # in detections of full score
AVERAGE_LEVEL = 0.85
USUAL_STRAYS = 0.1  # for each tracked box
FEWEST_BOXES, MOST_BOXES = 50.0, 3000.0  # that the strays are counted over


@inlined
def junk_score(settings: Record) -> float:
    """What a detector may give to anything. A low `start_score` tells of one whose scores are all low."""
    return min(max(settings.start_score, 0.05), 0.25)


@inlined
def lowest_level(settings: Record) -> float:
    return 2 * junk_score(settings)


@inlined
def with_score(sums: Sums, score: float, lowest: float) -> Sums:
    weight = score**2 * (score >= lowest)
    return sums[0] + weight, sums[1] + weight * score


@inlined
def faded(sums: Sums) -> Sums:
    share = MEMORY / max(sums[0], MEMORY)
    return sums[0] * share, sums[1] * share


@inlined
def learn_clutter(scene: Record, boxes: int, tracked: int) -> None:
    """Count a frame's boxes. The more of them no track reports, the more a match must prove."""
    kept = MOST_BOXES / max(scene.stray_boxes + scene.tracked_boxes, MOST_BOXES)
    scene.stray_boxes = kept * scene.stray_boxes + boxes - tracked
    scene.tracked_boxes = kept * scene.tracked_boxes + tracked
    strays = scene.stray_boxes + USUAL_STRAYS * FEWEST_BOXES
    scene.clutter = strays / (strays + USUAL_STRAYS * (scene.tracked_boxes + FEWEST_BOXES)) - 0.5


@inlined
def calibrate(
    settings: Record, steepness: float, sums: Sums, detections: np.ndarray, boxes: np.ndarray, count: int
) -> int:
    """Give the first `count` detections their confidence, and drop the hopeless. Returns how many remain."""
    level = sums[1] / sums[0] if sums[0] > 0 else lowest_level(settings)
    scale, least = 1 / level, settings.min_confidence
    # From a detector that is usually sure, a score that falls short says more than from a timid one.
    strictness = settings.strictness * np.exp(steepness * (level - AVERAGE_LEVEL))
    kept = 0
    for source in range(count):
        found, target = detections[source], detections[kept]
        share = min(found.score * scale, 1.0)
        confidence = share / (share + (1 - share) * strictness)
        target.row, target.label = found.row, found.label
        target.score, target.confidence = found.score, confidence
        boxes[kept, 0], boxes[kept, 1], boxes[kept, 2], boxes[kept, 3] = box_at(boxes, source)
        kept += confidence >= least
    return kept
