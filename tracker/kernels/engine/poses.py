"""Keypoints as a cue: a track remembers where each was about its centre, and expects them there again.

A pose that is alike speaks for a pair. One that is not says nothing against it, since poses are often wrong.
"""

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.engine.kalman import centre_and_size
from tracker.kernels.engine.state import Engine
from tracker.kernels.geometry.overlap import box_at
from tracker.kernels.records import X, Y
from tracker.limits import MAX_COORDINATE

FADING = 0.85  # of a hidden keypoint's confidence, with each sighting


@inlined
def take_pose(engine: Engine, rows: np.ndarray, row: int, first: int) -> None:
    """Read x, y and confidence from column `first` on. A keypoint that is absent or not finite is hidden."""
    if engine.poses is None:
        return
    for joint in range(engine.poses.detected.shape[1]):
        point, column = engine.poses.detected[row, joint], first + 3 * joint
        point.x = point.y = point.confidence = 0.0
        if column < rows.shape[1]:
            x, y, confidence = rows[row, column], rows[row, column + 1], rows[row, column + 2]
            if abs(x) + abs(y) < MAX_COORDINATE and confidence > 0:
                point.x, point.y, point.confidence = x, y, min(confidence, 1.0)


@inlined
def remember_pose(engine: Engine, slot: int, column: int) -> None:
    """Before the sighting is noted. A hidden keypoint stays where it was, and counts less."""
    if engine.poses is None:
        return
    centre, row = centre_and_size(box_at(engine.boxes, column)), engine.detections[column].row
    for joint in range(engine.poses.detected.shape[1]):
        kept, seen = engine.poses.remembered[slot, joint], engine.poses.detected[row, joint]
        kept.confidence *= FADING if engine.tracks[slot].hits else 0.0
        if seen.confidence >= kept.confidence:
            kept.x, kept.y, kept.confidence = seen.x - centre[X], seen.y - centre[Y], seen.confidence


@inlined
def pose_likeness(engine: Engine, slot: int, column: int) -> float:
    """From 0 to 1, by the keypoints that both have. Their moves are measured against their spread."""
    if engine.poses is None:
        return 0.0
    centre, row = centre_and_size(box_at(engine.boxes, column)), engine.detections[column].row
    weights = moves = spread = 0.0
    for joint in range(engine.poses.detected.shape[1]):
        kept, seen = engine.poses.remembered[slot, joint], engine.poses.detected[row, joint]
        x, y, weight = seen.x - centre[X], seen.y - centre[Y], kept.confidence * seen.confidence
        weights += weight
        moves += weight * ((x - kept.x) ** 2 + (y - kept.y) ** 2)
        spread += weight * (x**2 + y**2 + kept.x**2 + kept.y**2)
    usual = spread * engine.settings[0].pose_change ** 2
    return weights / (weights + 1) * usual / (usual + moves) if usual > 0 else 0.0
