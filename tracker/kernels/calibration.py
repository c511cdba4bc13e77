"""Turns any detector's scores into confidence, by the level and the spread of its recent scores.

Both are taken with each score weighted by its square, so that a flood of junk near zero changes neither.
"""

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.overlap import box_at
from tracker.kernels.state import Record

Sums = tuple[float, float, float]  # of the scores' squares, cubes and fourth powers

MEMORY = 2000.0  # in detections of full score
LOWEST_LEVEL = 0.3  # However poor the recent boxes were, noise is not promoted to the norm.
AVERAGE_LEVEL, AVERAGE_SPREAD = 0.85, 0.17
PRIOR_WEIGHT = 5.0  # The spread starts as the average one, with the weight of this many detections.


@inlined
def with_score(sums: Sums, score: float) -> Sums:
    square = score * score
    return sums[0] + square, sums[1] + square * score, sums[2] + square * square


@inlined
def faded(sums: Sums) -> Sums:
    share = MEMORY / max(sums[0], MEMORY)
    return sums[0] * share, sums[1] * share, sums[2] * share


@inlined
def calibrate(settings: Record, sums: Sums, detections: np.ndarray, boxes: np.ndarray, count: int) -> int:
    """Give the first `count` detections their confidence, and drop the hopeless. Returns how many remain."""
    level, spread = _level_and_spread(sums)
    scale, least = 1 / (level * settings.score_headroom), settings.min_confidence
    # Where most scores are high and alike, one that falls short says more than where they are all over.
    strictness = settings.strictness * np.exp(
        settings.level_strictness * (level - AVERAGE_LEVEL)
        - settings.spread_leniency * (spread - AVERAGE_SPREAD)
    )
    kept = 0
    for source in range(count):
        found, target = detections[source], detections[kept]
        share = min(found.score * scale, 1.0)
        confidence = share / (share + (1 - share) * strictness)
        target.row, target.score, target.confidence, target.label = (
            found.row,
            found.score,
            confidence,
            found.label,
        )
        boxes[kept, 0], boxes[kept, 1], boxes[kept, 2], boxes[kept, 3] = box_at(boxes, source)
        kept += confidence >= least
    return kept


@inlined
def _level_and_spread(sums: Sums) -> tuple[float, float]:
    """The weighted mean of the scores, and their deviation as a share of it."""
    squares, cubes, fourths = sums
    if cubes < 1e-30:
        return LOWEST_LEVEL, AVERAGE_SPREAD
    spread = np.sqrt(max(fourths * squares / cubes**2 - 1, 0.0))
    return (
        max(cubes / squares, LOWEST_LEVEL),
        (spread * squares + AVERAGE_SPREAD * PRIOR_WEIGHT) / (squares + PRIOR_WEIGHT),
    )
