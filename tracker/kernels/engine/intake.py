"""Checks a frame's rows and copies the usable ones into the engine."""

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.engine.calibration import Sums, calibrate, faded, lowest_level, with_score
from tracker.kernels.engine.poses import take_pose
from tracker.kernels.engine.shapes import pose_columns, shape_columns, take_shape
from tracker.kernels.engine.state import Engine
from tracker.kernels.geometry.box_index import BoxIndex, find_near
from tracker.kernels.geometry.overlap import box_at
from tracker.kernels.records import Record
from tracker.limits import MAX_SCORE

# Why a frame was not tracked. The step returns one of these in place of the report's length.
NEEDS_ROOM, NEEDS_EDGES, PILE, BAD_SHAPE, BAD_TIME, BAD_SCORE, BAD_CLASS, BAD_FORMAT = range(-9, -1)
HAS_NOTICE = -1  # The frame was tracked, and the scene has one of its NOTICES set.
MANY_BOXES = 50

MAX_SECONDS = 1e12
MAX_NEIGHBOURS = 2**25  # pairs of boxes in one frame that lie on or beside each other
PILE_SAMPLES = 256


@inlined
def has_columns(engine: Engine, columns: int) -> bool:
    """Whether rows so wide are a shape, then maybe a score, a class and the keypoints."""
    after_shape = columns - shape_columns(engine)
    return 0 <= after_shape <= 2 or after_shape == 2 + pose_columns(engine)


@inlined
def take_detections(engine: Engine, rows: np.ndarray) -> tuple[int, int, Sums]:
    """Rows to the engine's `detections` and `boxes`. Returns a refusal or 0, and what `accept` needs."""
    settings, scene, detections, boxes = engine.settings[0], engine.scene[0], engine.detections, engine.boxes
    size = shape_columns(engine)
    count = invalid = inverted = 0
    sums = scene.score_squares, scene.score_cubes
    box_format, min_score, lowest = settings.box_format, settings.min_score, lowest_level(settings)
    for row in range(len(rows)):
        box, is_proper = take_shape(engine, rows, row, box_format)
        score = rows[row, size] if rows.shape[1] > size else 1.0
        label = rows[row, size + 1] if rows.shape[1] > size + 1 else 0.0
        take_pose(engine, rows, row, size + 2)
        if not (is_proper & (score >= 0) & (score <= MAX_SCORE) & _is_whole(label)):
            scene.culprit = row
            if score < 0 or score > MAX_SCORE:
                return BAD_SCORE, 0, sums
            if np.isfinite(label) and not _is_whole(label):
                return BAD_CLASS, 0, sums
            invalid += 1
            inverted += 0 < box[2] < box[0] or 0 < box[3] < box[1]
            continue
        sums = with_score(sums, score, lowest)
        detection = detections[count]
        detection.row, detection.label = row, int(label)
        detection.score, detection.confidence = score, min(score, 1.0)
        detection.serial = detection.id = 0
        boxes[count, 0], boxes[count, 1], boxes[count, 2], boxes[count, 3] = box
        count += score >= min_score
    if inverted > scene.valid_detections + len(rows) - invalid:  # In a sound stream, strays are only skipped.
        return BAD_FORMAT, 0, sums
    if settings.relative_scores:
        steepness = (
            settings.level_strictness if engine.rotation is None else settings.rotated_level_strictness
        )
        count = calibrate(settings, steepness, sums, detections, boxes, count)
    scene.detections = count
    return 0, invalid, sums


@inlined
def is_pile(nearby: BoxIndex, boxes: np.ndarray, count: int) -> bool:
    """Whether so many boxes lie on each other that comparing them would take seconds."""
    pairs, stride = 0, count // PILE_SAMPLES + 1
    for box in range(0, count if count * count > MAX_NEIGHBOURS else 0, stride):
        pairs += stride * find_near(nearby, box_at(boxes, box))
        if pairs > MAX_NEIGHBOURS:
            return True
    return False


@inlined
def accept(settings: Record, scene: Record, rows: int, invalid: int, unreadable: int, sums: Sums) -> None:
    """Count the frame in. This comes last, since a frame that is refused must leave no trace."""
    scene.period = max(scene.time - scene.previous_time if scene.frames else 0.0, 1 / settings.fps)
    scene.frames += 1
    scene.first_invalid = invalid > 0 and scene.invalid_detections == 0
    scene.first_unreadable = unreadable > 0 and scene.invalid_embeddings == 0
    becomes_many = scene.valid_detections < MANY_BOXES <= scene.valid_detections + rows - invalid
    scene.none_good = becomes_many and scene.serials == 0
    scene.valid_detections += rows - invalid
    scene.invalid_detections += invalid
    scene.invalid_embeddings += unreadable
    scene.score_squares, scene.score_cubes = faded(sums)


@inlined
def _is_whole(label: float) -> bool:
    return (abs(label) < 2.0**53) & (label == np.floor(label))
