"""Rotated boxes. The engine moves a square on each one's long side, and here are its true sides and angle.

A detector may swap a box's sides or turn it by half a turn, so a box is first restated as its track has it.
"""

import math

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.engine.kalman import (
    by_axis,
    centre_and_size,
    predict_axes,
    set_state,
    update_axes,
    weakness_factor,
)
from tracker.kernels.engine.noise_model import add_sample, learn_model, scale_variances
from tracker.kernels.engine.state import ANGLE, BREADTH, LENGTH, Rotation
from tracker.kernels.geometry.overlap import Box
from tracker.kernels.geometry.rotated import Rotated, hull, rotated_shape
from tracker.kernels.lanes import Value, lanes_of, put, where
from tracker.kernels.records import Record

Form = tuple[float, float, float]  # a box without its place: by LENGTH, BREADTH and ANGLE

QUARTER_TURN = math.pi / 2


@inlined
def form_at(forms: np.ndarray, row: int) -> Form:
    return forms[row, LENGTH], forms[row, BREADTH], forms[row, ANGLE]


@inlined
def form_of(axes: Record) -> Form:
    return axes.position[LENGTH], axes.position[BREADTH], axes.position[ANGLE]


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
def set_form_variances(settings: Record, model: Record) -> None:
    measured, process = settings.side_measurement_noise, settings.side_process_noise
    scale_variances(
        model,
        by_axis(measured, measured, settings.angle_measurement_noise),
        by_axis(process, process, settings.angle_process_noise),
        0.0,
    )


@inlined
def start_form(settings: Record, model: Record, axes: Record, form: Form, confidence: float) -> None:
    measured, noise = _measurement(settings, model, form, confidence)
    set_state(axes, (measured, 0.0, noise, 0.0, 0.0))
    put(axes.innovation, 0.0)


@inlined
def predict_form(model: Record, axes: Record, predicted: Record, seconds: float) -> None:
    """Sides and angles wander, with no velocity: a turn that is carried on through a gap would spin a box."""
    noise = lanes_of(model.position_noise) * by_axis(axes.position[LENGTH], axes.position[BREADTH], 1.0) ** 2
    predict_axes(axes, predicted, 0.0, seconds, (noise, 0.0))


@inlined
def update_form(
    settings: Record,
    model: Record,
    predicted: Record,
    axes: Record,
    form: Form,
    confidence: float,
    is_sample: bool,
) -> None:
    """Take a restated `form` into the filters, and note a sample's innovations for the noise model."""
    measured, noise = _measurement(settings, model, form, confidence)
    innovation = measured - lanes_of(predicted.position)
    if is_sample:
        product = innovation * lanes_of(axes.innovation)
        agreement = where(product > 0, 1.0, where(product < 0, -1.0, 0.0))
        add_sample(model, innovation, lanes_of(predicted.variance) + noise, agreement)
    update_axes(predicted, axes, measured, noise)
    put(axes.innovation, innovation)


@inlined
def _measurement(settings: Record, model: Record, form: Form, confidence: float) -> tuple[Value, Value]:
    """A form and its variances. A side's noise is a share of itself."""
    deviations = weakness_factor(settings, confidence) * by_axis(form[LENGTH], form[BREADTH], 1.0)
    variances = lanes_of(model.measurement_noise) * deviations**2
    return by_axis(form[LENGTH], form[BREADTH], form[ANGLE]), variances


@inlined
def learn_form_noise(settings: Record, scene: Record, model: Record) -> None:
    learn_model(settings, scene, model, settings.form_innovation, settings.form_autocorrelation)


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
