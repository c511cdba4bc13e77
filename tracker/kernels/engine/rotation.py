"""Rotated boxes. The engine moves a square on each one's long side, and here are its true sides and angle.

A detector may swap a box's sides or turn it by half a turn, so a box is first restated as its track has it.
"""

import math

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.engine.kalman import centre_and_size, predict_axis, update_axis, weakness_factor
from tracker.kernels.engine.noise_model import MAX_INNOVATION, learn_model, learning_rate
from tracker.kernels.engine.state import ANGLE, BREADTH, LENGTH, Rotation
from tracker.kernels.geometry.overlap import Box
from tracker.kernels.geometry.rotated import Rotated, hull, rotated_shape
from tracker.kernels.records import Record

Form = tuple[float, float, float]  # a box without its place: by LENGTH, BREADTH and ANGLE

QUARTER_TURN = math.pi / 2


@inlined
def form_at(forms: np.ndarray, row: int) -> Form:
    return forms[row, LENGTH], forms[row, BREADTH], forms[row, ANGLE]


@inlined
def form_of(axes: np.ndarray) -> Form:
    """Of one track's (3,) filters."""
    return axes[LENGTH].position, axes[BREADTH].position, axes[ANGLE].position


@inlined
def placed(form: Form, square: Box) -> Rotated:
    """The rotated box with that square's centre."""
    x, y, _, _ = centre_and_size(square)
    return rotated_shape((x, y, form[LENGTH], form[BREADTH], form[ANGLE]), 0)


@inlined
def wrapped(angle: float, period: float) -> float:
    """The nearest to 0 of the angles that differ from this one by whole periods."""
    return angle - period * np.rint(angle / period)


@inlined
def restated(form: Form, like: Form) -> Form:
    """Of all the ways to write one box, the nearest to `like`."""
    length, breadth, angle = form
    turn = wrapped(angle - like[ANGLE], math.pi)
    misfit = abs(length - like[LENGTH]) + abs(breadth - like[BREADTH])
    misfit -= abs(breadth - like[LENGTH]) + abs(length - like[BREADTH])
    if misfit / (length + breadth) + abs(turn) > (QUARTER_TURN - abs(turn)):
        return breadth, length, like[ANGLE] + turn - math.copysign(QUARTER_TURN, turn)
    return length, breadth, like[ANGLE] + turn


@inlined
def _unit(form: Form, axis: int) -> float:
    """What an axis's noise is a share of."""
    return 1.0 if axis == ANGLE else form[axis]


@inlined
def set_form_variances(settings: Record, models: np.ndarray) -> None:
    for axis in range(3):
        model = models[axis]
        measurement = settings.angle_measurement_noise if axis == ANGLE else settings.side_measurement_noise
        process = settings.angle_process_noise if axis == ANGLE else settings.side_process_noise
        model.measurement_noise = measurement**2 * model.scale
        model.position_noise = process**2 * model.scale * model.process_scale


@inlined
def start_form(settings: Record, models: np.ndarray, axes: np.ndarray, form: Form, confidence: float) -> None:
    for axis in range(3):
        state = axes[axis]
        state.position, state.velocity = form[axis], 0.0
        state.variance = _measurement_noise(settings, models, form, axis, confidence)
        state.covariance = state.velocity_variance = state.innovation = 0.0


@inlined
def predict_form(models: np.ndarray, axes: np.ndarray, predicted: np.ndarray, seconds: float) -> None:
    """Sides and angles wander, with no velocity: a turn that is carried on through a gap would spin a box."""
    for axis in range(3):
        noise = models[axis].position_noise * _unit(form_of(axes), axis) ** 2
        predict_axis(axes[axis], predicted[axis], 0.0, seconds, (noise, 0.0))


@inlined
def update_form(
    settings: Record,
    models: np.ndarray,
    predicted: np.ndarray,
    axes: np.ndarray,
    form: Form,
    confidence: float,
    is_sample: bool,
) -> None:
    """Take a restated `form` into (3,) filters, and note a sample's innovations for the noise models."""
    for axis in range(3):
        model, innovation = models[axis], form[axis] - predicted[axis].position
        noise = _measurement_noise(settings, models, form, axis, confidence)
        if is_sample:
            model.innovations += min(innovation**2 / (predicted[axis].variance + noise), MAX_INNOVATION)
            model.autocorrelation += np.sign(innovation * axes[axis].innovation)
            model.samples += 1
        update_axis(predicted[axis], axes[axis], innovation, noise)
        axes[axis].innovation = innovation


@inlined
def _measurement_noise(
    settings: Record, models: np.ndarray, form: Form, axis: int, confidence: float
) -> float:
    return models[axis].measurement_noise * (weakness_factor(settings, confidence) * _unit(form, axis)) ** 2


@inlined
def learn_form_noise(settings: Record, scene: Record, models: np.ndarray) -> None:
    if models[0].samples:
        rate = learning_rate(settings, scene, models[0].samples)
        for axis in range(3):
            learn_model(models[axis], rate, settings.form_innovation, settings.form_autocorrelation)


@inlined
def shown_form(settings: Record, filtered: Form, detected: Form) -> Form:
    """The restated detection moved toward the filter's form, further than a place is: it is steadier."""
    share = min(settings.smoothing * settings.form_smoothing, 1.0)
    return (
        detected[LENGTH] + share * (filtered[LENGTH] - detected[LENGTH]),
        detected[BREADTH] + share * (filtered[BREADTH] - detected[BREADTH]),
        detected[ANGLE] + share * (filtered[ANGLE] - detected[ANGLE]),
    )


@inlined
def show_rotated(rotation: Rotation, place: int, form: Form, square: Box) -> Box:
    """Write a row of `rotation.shown`. Returns its hull."""
    box, row = placed(form, square), rotation.shown[place]
    row[0], row[1], row[2], row[3] = box.x, box.y, form[LENGTH], form[BREADTH]
    row[4] = wrapped(form[ANGLE], 2 * math.pi)
    return hull(box)
