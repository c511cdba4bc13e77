"""The motion model: four independent Kalman filters per track, for centre x and y, width and height.

With diagonal noise this equals the usual 8x8 filter. Time is in seconds, and noise is a share of the box's
side along the same axis, so neither the frame rate nor the unit of length matters. The four are in lanes.
"""

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.engine.state import HEIGHT, WIDTH
from tracker.kernels.geometry.arithmetic import larger
from tracker.kernels.geometry.overlap import Box
from tracker.kernels.lanes import Value, lanes_of, put
from tracker.kernels.records import Record, X, Y

ProcessNoise = tuple[Value, Value]  # the variances that position and velocity gain in a second
State = tuple[Value, Value, Value, Value, Value]  # the fields of FILTERS

MIN_SIZE_SHARE = 0.3  # of its last size: how far a prediction may shrink a box


@inlined
def centre_and_size(box: Box) -> Box:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, box[2] - box[0], box[3] - box[1]


@inlined
def square(x: float, y: float, side: float) -> Box:
    return x - side / 2, y - side / 2, x + side / 2, y + side / 2


@inlined
def corners(axes: Record) -> Box:
    """The box of one track's filters."""
    x, y = axes.position[X], axes.position[Y]
    half_width, half_height = axes.position[WIDTH] / 2, axes.position[HEIGHT] / 2
    return x - half_width, y - half_height, x + half_width, y + half_height


@inlined
def _state_of(axes: Record) -> State:
    position, velocity, variance = lanes_of(axes.position), lanes_of(axes.velocity), lanes_of(axes.variance)
    return position, velocity, variance, lanes_of(axes.covariance), lanes_of(axes.velocity_variance)


@inlined
def set_state(axes: Record, state: State) -> None:
    put(axes.position, state[0])
    put(axes.velocity, state[1])
    put(axes.variance, state[2])
    put(axes.covariance, state[3])
    put(axes.velocity_variance, state[4])


@inlined
def predict_axes(axes: Record, predicted: Record, travel: Value, seconds: float, noise: ProcessNoise) -> None:
    """Move for `travel` seconds while `seconds` of process noise gather."""
    position, velocity, variance, covariance, velocity_variance = _state_of(axes)
    carried, gathered = covariance + travel * velocity_variance, noise[1] * seconds
    spread = travel * (covariance + carried + gathered * travel * (1 / 3))
    put(predicted.position, position + travel * velocity)
    put(predicted.velocity, velocity)
    put(predicted.variance, variance + spread + noise[0] * seconds)
    put(predicted.covariance, carried + gathered * travel / 2)
    put(predicted.velocity_variance, velocity_variance + gathered)


@inlined
def update_axes(predicted: Record, axes: Record, measured: Value, measurement_noise: Value) -> None:
    """Blend a prediction with a measurement."""
    position, velocity, variance, covariance, velocity_variance = _state_of(predicted)
    innovation, precision = measured - position, 1 / (variance + measurement_noise)
    gain, velocity_gain = variance * precision, covariance * precision
    put(axes.position, position + gain * innovation)
    put(axes.velocity, velocity + velocity_gain * innovation)
    put(axes.variance, gain * measurement_noise)
    put(axes.covariance, velocity_gain * measurement_noise)
    put(axes.velocity_variance, abs(velocity_variance - velocity_gain * covariance))  # Rounding may dip.


@inlined
def weakness_factor(settings: Record, confidence: float) -> float:
    """How many times further a box of this confidence strays than a sure one."""
    return 1 + settings.weak_box_noise * (1 - confidence)


@inlined
def start(settings: Record, axes: Record, box: Box, confidence: float) -> None:
    """Set filters on a first box, at rest but with an unknown velocity."""
    measured = centre_and_size(box)
    sides = _sides(measured[WIDTH], measured[HEIGHT])
    deviation = settings.first_box_noise * weakness_factor(settings, confidence) * sides
    speed = by_centre_and_size(settings.first_speed, settings.first_growth) * sides
    set_state(axes, (lanes_of(measured), 0.0, deviation**2, 0.0, speed**2))


@inlined
def predict(
    settings: Record, model: Record, axes: Record, predicted: Record, seconds: float, lost: bool
) -> None:
    """Carry filters forward. A lost track keeps its size, and slows where motion is erratic."""
    sides, travel = _sides(axes.position[WIDTH], axes.position[HEIGHT]), by_centre_and_size(seconds, seconds)
    if lost:
        travel = by_centre_and_size(seconds, 0.0) / (1 + seconds * lanes_of(model.damping))
    in_position = lanes_of(model.position_noise) * sides**2
    in_velocity = lanes_of(model.velocity_noise) * sides**2
    in_velocity += lanes_of(model.speed_noise) * lanes_of(axes.velocity) ** 2
    predict_axes(axes, predicted, travel, seconds, (in_position, in_velocity))
    least = by_centre_and_size(-np.inf, MIN_SIZE_SHARE) * sides
    put(predicted.position, larger(least, lanes_of(predicted.position)))


@inlined
def measurement(settings: Record, model: Record, box: Box, confidence: float) -> tuple[Value, Value]:
    """A box's centre and size, and their variances."""
    measured, stray = centre_and_size(box), weakness_factor(settings, confidence)
    deviations = stray * _sides(measured[WIDTH], measured[HEIGHT])
    return lanes_of(measured), lanes_of(model.measurement_noise) * deviations**2


@inlined
def update(
    settings: Record, model: Record, predicted: Record, axes: Record, box: Box, confidence: float
) -> None:
    """Bring filters up to date from their predictions and the box that they matched."""
    measured, noise = measurement(settings, model, box, confidence)
    update_axes(predicted, axes, measured, noise)


@inlined
def widen_toward(predicted: Record, box: Box, unseen: float) -> None:
    """Make predictions so unsure that they will take up a far box, and the velocity that led to it."""
    position, _, variance, covariance, velocity_variance = _state_of(predicted)
    length = 2 * (lanes_of(centre_and_size(box)) - position)
    speed = length / by_centre_and_size(max(unseen, 1e-3), np.inf)
    put(predicted.variance, variance + length**2)
    put(predicted.covariance, covariance + length * speed)
    put(predicted.velocity_variance, velocity_variance + speed**2)


@inlined
def by_axis(first: float, second: float, last_two: float) -> Value:
    return lanes_of((first, second, last_two, last_two))


@inlined
def by_centre_and_size(for_centre: float, for_size: float) -> Value:
    return by_axis(for_centre, for_centre, for_size)


@inlined
def _sides(width: float, height: float) -> Value:
    """What each axis's noise is a share of."""
    return lanes_of((width, height, width, height))
