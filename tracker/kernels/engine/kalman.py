"""The motion model: four independent Kalman filters per track, for centre x and y, width and height.

With diagonal noise this equals the usual 8x8 filter. Time is in seconds, and noise is a share of the box's
side along the same axis, so neither the frame rate nor the unit of length matters.
"""

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.engine.state import HEIGHT, WIDTH
from tracker.kernels.geometry.overlap import Box
from tracker.kernels.records import Record, X, Y

ProcessNoise = tuple[float, float]  # the variances that position and velocity gain in a second

MIN_SIZE_SHARE = 0.3  # of its last size: how far a prediction may shrink a box


@inlined
def centre_and_size(box: Box) -> Box:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, box[2] - box[0], box[3] - box[1]


@inlined
def square(x: float, y: float, side: float) -> Box:
    return x - side / 2, y - side / 2, x + side / 2, y + side / 2


@inlined
def corners(axes: np.ndarray) -> Box:
    """The box of one track's (4,) filters."""
    x, y = axes[X].position, axes[Y].position
    half_width, half_height = axes[WIDTH].position / 2, axes[HEIGHT].position / 2
    return x - half_width, y - half_height, x + half_width, y + half_height


@inlined
def predict_axis(axis: Record, predicted: Record, travel: float, seconds: float, noise: ProcessNoise) -> None:
    """Move for `travel` seconds while `seconds` of process noise gather."""
    position, velocity, covariance = axis.position, axis.velocity, axis.covariance
    carried, gathered = covariance + travel * axis.velocity_variance, noise[1] * seconds
    spread = travel * (covariance + carried + gathered * travel * (1 / 3))
    predicted.position, predicted.velocity = position + travel * velocity, velocity
    predicted.variance = axis.variance + spread + noise[0] * seconds
    predicted.covariance = carried + gathered * travel / 2
    predicted.velocity_variance = axis.velocity_variance + gathered


@inlined
def update_axis(predicted: Record, axis: Record, innovation: float, measurement_noise: float) -> None:
    """Blend a prediction with a measurement that is `innovation` away from it."""
    covariance, precision = predicted.covariance, 1 / (predicted.variance + measurement_noise)
    gain, velocity_gain = predicted.variance * precision, covariance * precision
    axis.position = predicted.position + gain * innovation
    axis.velocity = predicted.velocity + velocity_gain * innovation
    axis.variance, axis.covariance = gain * measurement_noise, velocity_gain * measurement_noise
    remaining = predicted.velocity_variance - velocity_gain * covariance
    axis.velocity_variance = abs(remaining)  # Rounding may dip.


@inlined
def weakness_factor(settings: Record, confidence: float) -> float:
    """How many times further a box of this confidence strays than a sure one."""
    return 1 + settings.weak_box_noise * (1 - confidence)


@inlined
def start(settings: Record, axes: np.ndarray, box: Box, confidence: float) -> None:
    """Set (4,) filters on a first box, at rest but with an unknown velocity."""
    measured = centre_and_size(box)
    measurement_noise = settings.first_box_noise * weakness_factor(settings, confidence)
    for axis in range(4):
        state, side = axes[axis], measured[WIDTH + axis % 2]
        state.position, state.velocity, state.covariance = measured[axis], 0.0, 0.0
        state.variance = (measurement_noise * side) ** 2
        state.velocity_variance = (
            (settings.first_speed if axis < WIDTH else settings.first_growth) * side
        ) ** 2


@inlined
def predict(
    settings: Record, models: np.ndarray, axes: np.ndarray, predicted: np.ndarray, seconds: float, lost: bool
) -> None:
    """Carry (4,) filters forward. A lost track keeps its size, and slows where motion is erratic."""
    for axis in (X, Y):
        centre, size, side = axes[axis], axes[axis + 2], axes[axis + 2].position
        travel, growth = (seconds / (1 + seconds * models[axis].damping), 0.0) if lost else (seconds, seconds)
        in_position, in_velocity = _process_noise(models[axis], side)
        in_velocity += models[axis].speed_noise * centre.velocity**2
        predict_axis(centre, predicted[axis], travel, seconds, (in_position, in_velocity))
        predict_axis(size, predicted[axis + 2], growth, seconds, _process_noise(models[axis + 2], side))
        predicted[axis + 2].position = max(predicted[axis + 2].position, MIN_SIZE_SHARE * side)


@inlined
def _process_noise(model: Record, side: float) -> ProcessNoise:
    return model.position_noise * side**2, model.velocity_noise * side**2


@inlined
def update(
    settings: Record, models: np.ndarray, predicted: np.ndarray, axes: np.ndarray, box: Box, confidence: float
) -> None:
    """Bring (4,) filters up to date from their predictions and the box that they matched."""
    measured, stray = centre_and_size(box), weakness_factor(settings, confidence)
    for axis in range(4):
        noise = models[axis].measurement_noise * (stray * measured[WIDTH + axis % 2]) ** 2
        update_axis(predicted[axis], axes[axis], measured[axis] - predicted[axis].position, noise)


@inlined
def widen_toward(predicted: np.ndarray, box: Box, unseen: float) -> None:
    """Make (4,) predictions so unsure that they will take up a far box, and the velocity that led to it."""
    measured = centre_and_size(box)
    for axis in range(4):
        state = predicted[axis]
        length = 2 * (measured[axis] - state.position)
        speed = length / max(unseen, 1e-3) if axis < WIDTH else 0.0
        state.variance += length * length
        state.covariance += length * speed
        state.velocity_variance += speed * speed
