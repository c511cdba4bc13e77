"""How each shape is read, compared and reported. The engine works on an upright box that stands for it.

Only the branch of the engine's own shape is compiled, so one shape costs the others nothing.
"""

import numpy as np

from tracker.columns import NO_DETECTION
from tracker.kernels.compiler import inlined
from tracker.kernels.engine.cues import Changes, changes_between
from tracker.kernels.engine.kalman import centre_and_size, square
from tracker.kernels.engine.rotation import form_at, form_of, placed, restated, show_rotated, shown_form
from tracker.kernels.engine.state import ANGLE, BREADTH, LENGTH, Engine
from tracker.kernels.geometry.overlap import Box, area, box_at, box_iou, intersection, to_corners
from tracker.kernels.geometry.rotated import (
    Rotated,
    rotated_area,
    rotated_intersection,
    rotated_iou,
    seen_from,
)
from tracker.kernels.records import X, Y
from tracker.limits import MAX_COORDINATE

MIN_SIDE = 1e-12  # Below it, squares of squares vanish.
NO_PADDING = (0.0, 0.0)


@inlined
def shape_columns(engine: Engine) -> int:
    return 5 if engine.rotation is not None else 2 if engine.points is not None else 4


@inlined
def pose_columns(engine: Engine) -> int:
    return 0 if engine.poses is None else 3 * engine.poses.detected.shape[1]


@inlined
def take_shape(engine: Engine, rows: np.ndarray, row: int, box_format: int) -> tuple[Box, bool]:
    """The box that stands for a row, and False if that is flat, inverted, NaN or astronomical."""
    if engine.points is not None:
        x, y = rows[row, X], rows[row, Y]
        return (x, y, x, y), (abs(x) < MAX_COORDINATE) & (abs(y) < MAX_COORDINATE)
    if engine.rotation is not None:
        length, breadth, angle = form = rows[row, 2], rows[row, 3], rows[row, 4]
        (
            engine.rotation.detected[row, LENGTH],
            engine.rotation.detected[row, BREADTH],
            engine.rotation.detected[row, ANGLE],
        ) = form
        box = square(rows[row, X], rows[row, Y], max(length, breadth, 0.0))
        has_form = (length > MIN_SIDE) & (breadth > MIN_SIDE) & (abs(angle) < MAX_COORDINATE)
        return box, has_form & _is_proper(box)
    box = to_corners(box_at(rows, row), box_format)
    return box, _is_proper(box)


@inlined
def _is_proper(box: Box) -> bool:
    return (
        (box[2] - box[0] > MIN_SIDE)
        & (box[3] - box[1] > MIN_SIDE)
        & (min(box[0], box[1]) > -MAX_COORDINATE)
        & (max(box[2], box[3]) < MAX_COORDINATE)
    )


@inlined
def compare(
    engine: Engine, slot: int, own: Box, column: int, box: Box, padding: tuple[float, float]
) -> tuple[float, Changes, float]:
    """A track's box beside a detection's: their IoU when padded, their changes, and the turn in deviations.

    The changes of a rotated box are along and across the track's.
    """
    if engine.rotation is None:
        return box_iou(padded(own, padding), padded(box, padding)), changes_between(own, box), 0.0
    predicted = engine.rotation.predictions[slot]
    form = restated(form_at(engine.rotation.detected, engine.detections[column].row), form_of(predicted))
    expected, found = placed(form_of(predicted), own), placed(form, box)
    margin = (padding[X] + padding[Y]) / 2
    variance = predicted.variance[ANGLE] + engine.rotation.noise_model[0].measurement_noise[ANGLE]
    return (
        rotated_iou(_widened(expected, margin), _widened(found, margin)),
        changes_between(_unturned(seen_from(expected, expected)), _unturned(seen_from(expected, found))),
        abs(form[ANGLE] - predicted.position[ANGLE]) / np.sqrt(variance),
    )


@inlined
def padded(box: Box, by: tuple[float, float]) -> Box:
    return box[0] - by[X], box[1] - by[Y], box[2] + by[X], box[3] + by[Y]


@inlined
def _widened(box: Rotated, margin: float) -> Rotated:
    return Rotated(box.x, box.y, box.half_width + margin, box.half_height + margin, box.cos, box.sin)


@inlined
def _unturned(box: Rotated) -> Box:
    return box.x - box.half_width, box.y - box.half_height, box.x + box.half_width, box.y + box.half_height


@inlined
def areas_of(engine: Engine, column: int, other: int) -> tuple[float, float, float]:
    """What two detections share, and each one's area."""
    box, other_box = box_at(engine.boxes, column), box_at(engine.boxes, other)
    if engine.rotation is None:
        return intersection(box, other_box), area(box), area(other_box)
    a = placed(form_at(engine.rotation.detected, engine.detections[column].row), box)
    b = placed(form_at(engine.rotation.detected, engine.detections[other].row), other_box)
    return rotated_intersection(a, b), rotated_area(a), rotated_area(b)


@inlined
def outline(engine: Engine, place: int, slot: int, row: int, box: Box) -> Box:
    """What to report at `place` for a track's `box`: itself, a hull or a point. `row` is its detection."""
    if engine.points is not None:
        x, y, _, _ = centre_and_size(box)
        return x, y, x, y
    if engine.rotation is not None:
        form = form_of(engine.rotation.filters[slot])
        if row != NO_DETECTION:
            form = shown_form(
                engine.settings[0], form, restated(form_at(engine.rotation.detected, row), form)
            )
        return show_rotated(engine.rotation, place, form, box)
    return box
