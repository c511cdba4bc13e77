"""The motion model: four independent Kalman filters per track, for centre x and y, width and height.

With diagonal noise this equals the usual 8x8 filter. Time is in seconds, and noise is a share of the box's
side along the same axis, so neither the frame rate nor the unit of length matters.
"""

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.overlap import CXCYWH, Box, to_corners
from tracker.kernels.state import HEIGHT, WIDTH, X, Y, Record

MIN_SIZE_SHARE = 0.3  # of its last size: how far a forecast may shrink a box


@inlined
def centre_and_size(box: Box) -> Box:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, box[2] - box[0], box[3] - box[1]


@inlined
def corners(axes: np.ndarray) -> Box:
    """The box of one track's (4,) filters."""
    return to_corners(
        (axes[X].position, axes[Y].position, axes[WIDTH].position, axes[HEIGHT].position), CXCYWH
    )


@inlined
def start_axis(axis: Record, position: float, variance: float, velocity_variance: float) -> None:
    axis.position, axis.velocity, axis.residual = position, 0.0, 0.0
    axis.variance, axis.covariance, axis.velocity_variance = variance, 0.0, velocity_variance


@inlined
def predict_axis(
    axis: Record, ahead: Record, travel: float, seconds: float, drift: float, push: float
) -> None:
    """Move for `travel` seconds while `seconds` of noise gather: `drift` in position, `push` in velocity."""
    carried = axis.covariance + travel * axis.velocity_variance
    pushed = push * seconds
    ahead.position, ahead.velocity = axis.position + travel * axis.velocity, axis.velocity
    ahead.variance = (
        axis.variance
        + travel * (axis.covariance + carried)
        + drift * seconds
        + pushed * travel * travel * (1 / 3)
    )
    ahead.covariance = carried + pushed * travel / 2
    ahead.velocity_variance = axis.velocity_variance + pushed


@inlined
def correct_axis(ahead: Record, axis: Record, measured: float, error: float) -> float:
    """Blend a forecast with a measurement of variance `error`. Returns the residual's precision."""
    precision = 1 / (ahead.variance + error)
    residual, gain, velocity_gain = (
        measured - ahead.position,
        ahead.variance * precision,
        ahead.covariance * precision,
    )
    axis.position = ahead.position + gain * residual
    axis.velocity = ahead.velocity + velocity_gain * residual
    axis.velocity_variance = max(ahead.velocity_variance - velocity_gain * ahead.covariance, 0.0)
    axis.variance, axis.covariance = gain * error, velocity_gain * error
    return precision


@inlined
def measurement_error(settings: Record, confidence: float) -> float:
    """The variance of a detection's edge, in squared sides."""
    return (settings.box_noise * (1 + settings.weak_box_noise * (1 - confidence))) ** 2


@inlined
def start(settings: Record, habits: np.ndarray, axes: np.ndarray, box: Box, confidence: float) -> None:
    measured, error = centre_and_size(box), measurement_error(settings, confidence) * settings.first_noise
    for axis in (X, Y):
        size, habit = measured[axis + 2], habits[axis]
        speed = settings.first_speed * (settings.first_vertical if axis == Y else 1.0)
        start_axis(axes[axis], measured[axis], error * size**2, (speed * size) ** 2 * habit.speed)
        start_axis(
            axes[axis + 2], size, error * size**2 * settings.size_noise, (settings.first_growth * size) ** 2
        )
        axes[axis].usual, axes[axis + 2].usual = 0.0, size


@inlined
def forecast(
    settings: Record,
    habits: np.ndarray,
    axes: np.ndarray,
    ahead: np.ndarray,
    unseen: float,
    missed: float,
    parked: bool,
) -> None:
    """Carry (4,) filters `unseen` seconds forward, of which the track went `missed` without a box."""
    travel, growth, settling = unseen, unseen, 0.0
    if missed > 0:
        travel = unseen - missed + missed / (1 + settings.lost_drag * missed)
        growth = (unseen - missed) * settings.lost_growth
        settling = missed / (missed + settings.settle_seconds)
        if parked:
            travel, growth, unseen = 0.0, 0.0, min(unseen, 0.2)
    for axis in (X, Y):
        centre, size = axes[axis], axes[axis + 2]
        scale = size.position**2 * habits[axis].noise * habits[axis].agility
        if axis == Y:
            scale *= settings.vertical**2
        push = settings.centre_push**2 * scale + (settings.speed_push * centre.velocity) ** 2
        predict_axis(centre, ahead[axis], travel, unseen, settings.centre_drift**2 * scale, push)
        scale = size.position**2 * habits[axis + 2].noise * habits[axis + 2].agility
        if axis == Y:
            scale *= settings.vertical_size**2
        predict_axis(
            size,
            ahead[axis + 2],
            growth,
            unseen,
            settings.size_drift**2 * scale,
            settings.size_push**2 * scale,
        )
        ahead[axis + 2].position = max(ahead[axis + 2].position, MIN_SIZE_SHARE * size.position)
        if missed > 0:
            ahead[axis].position += (
                travel * settling * settings.usual_velocity * (centre.usual - centre.velocity)
            )
            ahead[axis + 2].position += settling * settings.usual_size * (size.usual - size.position)


@inlined
def correct(
    settings: Record,
    habits: np.ndarray,
    ahead: np.ndarray,
    axes: np.ndarray,
    box: Box,
    confidence: float,
    unseen: float,
    age: float,
    steady: bool,
) -> None:
    measured, error = centre_and_size(box), measurement_error(settings, confidence)
    rate = min(unseen / (unseen + min(age - unseen, settings.usual_seconds) + 1e-9), 1.0)
    for axis in range(4):
        habit, state = habits[axis], axes[axis]
        side = measured[WIDTH + axis % 2]
        scale = side * side * habit.noise
        if axis >= WIDTH:
            scale *= settings.size_noise
        if axis % 2:
            scale *= settings.vertical_noise
        residual = measured[axis] - ahead[axis].position
        precision = correct_axis(ahead[axis], state, measured[axis], error * scale)
        if settings.learning_rate > 0:
            if steady:
                habit.surprise += min(residual * residual * precision, settings.surprise_cap)
                habit.persistence += np.sign(residual * state.residual)
                habit.samples += 1
            state.residual = residual
            state.usual += rate * ((state.position if axis >= WIDTH else state.velocity) - state.usual)


@inlined
def move_with_camera(axes: np.ndarray, camera: np.ndarray) -> None:
    """Apply a (2, 3) affine map. Sizes follow its scale and not its turn, which would inflate them."""
    x, y = axes[X], axes[Y]
    x.position, y.position = map_point(camera, x.position, y.position, 1.0)
    x.velocity, y.velocity = map_point(camera, x.velocity, y.velocity, 0.0)
    zoom = np.sqrt(camera[0, 0] * camera[1, 1] - camera[0, 1] * camera[1, 0])
    for axis in (WIDTH, HEIGHT):
        axes[axis].position *= zoom
        axes[axis].usual *= zoom


@inlined
def map_point(camera: np.ndarray, x: float, y: float, shift: float) -> tuple[float, float]:
    return (
        camera[0, 0] * x + camera[0, 1] * y + camera[0, 2] * shift,
        camera[1, 0] * x + camera[1, 1] * y + camera[1, 2] * shift,
    )
