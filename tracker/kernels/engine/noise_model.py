"""Fits the filters' noise to the footage, axis by axis, from their own innovations.

Innovations that are larger than expected raise all noise. Innovations that keep their sign from frame to
frame mean that the filters lag, and raise the process noise against the measurement noise.
"""

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.engine.kalman import by_axis, by_centre_and_size, measurement
from tracker.kernels.engine.state import NO_SIGNS
from tracker.kernels.geometry.arithmetic import larger, smaller
from tracker.kernels.geometry.overlap import Box
from tracker.kernels.lanes import Value, as_bits, lanes_of, put, where
from tracker.kernels.records import Record

MAX_FACTOR = 25.0  # how far learning may take a variance from the preset's, either way
MAX_INNOVATION = 4.0  # One wrong match must not outweigh the rest.
HALF_RATE_SAMPLES = 2.0  # A frame with this many tracks teaches half as much as a crowded one.
FIRST_RATE, FIRST_FRAMES = 0.6, 10.0  # Learning is quick at first, and half as quick after these frames.


@inlined
def set_variances(settings: Record, model: Record) -> None:
    """The model gets the preset's variances, times what it has learnt."""
    measured = by_axis(
        settings.measurement_noise_x, settings.measurement_noise_y, settings.measurement_noise_size
    )
    position = by_axis(settings.position_noise_x, settings.position_noise_y, settings.position_noise_size)
    velocity = by_axis(settings.velocity_noise_x, settings.velocity_noise_y, settings.velocity_noise_size)
    scale_variances(model, measured, position, velocity)
    put(model.speed_noise, by_centre_and_size(settings.speed_noise**2, 0.0) * lanes_of(model.process_scale))
    put(model.damping, settings.damping * np.sqrt(lanes_of(model.velocity_noise)))


@inlined
def scale_variances(model: Record, measured: Value, position: Value, velocity: Value) -> None:
    """From the preset's deviations."""
    scale, process_scale = lanes_of(model.scale), lanes_of(model.process_scale)
    put(model.measurement_noise, measured**2 * scale)
    put(model.position_noise, position**2 * scale * process_scale)
    put(model.velocity_noise, velocity**2 * scale * process_scale)


@inlined
def note_innovations(
    settings: Record, model: Record, predicted: Record, track: Record, box: Box, confidence: float
) -> None:
    measured, noise = measurement(settings, model, box, confidence)
    innovation, before = measured - lanes_of(predicted.position), track.innovation_signs
    track.innovation_signs = as_bits(innovation > 0)
    flips = before ^ track.innovation_signs
    agreement = where(lanes_of((flips & 1, flips & 2, flips & 4, flips & 8)) > 0, -1.0, 1.0)
    add_sample(model, innovation, lanes_of(predicted.variance) + noise, agreement * (before != NO_SIGNS))


@inlined
def add_sample(model: Record, innovation: Value, variance: Value, agreement: Value) -> None:
    """`agreement` is 1 where the innovation has kept its sign, and -1 where it has flipped."""
    put(model.innovations, lanes_of(model.innovations) + smaller(innovation**2 / variance, MAX_INNOVATION))
    put(model.autocorrelation, lanes_of(model.autocorrelation) + agreement)
    model.samples += 1


@inlined
def learn_noise(settings: Record, scene: Record, model: Record) -> None:
    """Nudge the model by this frame's innovations."""
    scene.noise_samples += _frame_weight(model)
    aim = by_centre_and_size(settings.centre_autocorrelation, settings.size_autocorrelation)
    aim += settings.clutter_autocorrelation * scene.clutter
    learn_model(settings, scene, model, settings.usual_innovation, aim)


@inlined
def learn_model(
    settings: Record, scene: Record, model: Record, usual_innovation: float, autocorrelation: Value
) -> None:
    """Nudge a model toward the two aims, and clear its sums."""
    if model.samples == 0:
        return
    rate = settings.learning_rate + FIRST_RATE * FIRST_FRAMES / (FIRST_FRAMES + scene.noise_samples)
    rate *= _frame_weight(model)
    innovations, usual = lanes_of(model.innovations), usual_innovation * model.samples
    _nudge(model.scale, rate * (innovations - usual) / (innovations + usual))
    _nudge(model.process_scale, rate * (lanes_of(model.autocorrelation) / model.samples - autocorrelation))
    put(model.innovations, 0.0)
    put(model.autocorrelation, 0.0)
    model.samples = 0.0


@inlined
def _frame_weight(model: Record) -> float:
    return model.samples / (model.samples + HALF_RATE_SAMPLES)


@inlined
def _nudge(factors: np.ndarray, change: Value) -> None:
    put(factors, smaller(larger(lanes_of(factors) * (1 + larger(change, -0.5)), 1 / MAX_FACTOR), MAX_FACTOR))
