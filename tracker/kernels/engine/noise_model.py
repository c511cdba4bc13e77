"""Fits the filters' noise to the footage, axis by axis, from their own innovations.

Innovations that are larger than expected raise all noise. Innovations that keep their sign from frame to
frame mean that the filters lag, and raise the process noise against the measurement noise.
"""

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.engine.kalman import centre_and_size, weakness_factor
from tracker.kernels.engine.state import NO_SIGNS, WIDTH
from tracker.kernels.geometry.overlap import Box
from tracker.kernels.records import Record, X, Y

MAX_FACTOR = 25.0  # how far learning may take a variance from the preset's, either way
MAX_INNOVATION = 4.0  # One wrong match must not outweigh the rest.
HALF_RATE_SAMPLES = 2.0  # A frame with this many tracks teaches half as much as a crowded one.
FIRST_RATE, FIRST_FRAMES = 0.6, 10.0  # Learning is quick at first, and half as quick after these frames.


@inlined
def set_variances(settings: Record, models: np.ndarray) -> None:
    """Each of the (4,) noise models gets the preset's variances, times what it has learnt."""
    measurement = settings.measurement_noise_x, settings.measurement_noise_y, settings.measurement_noise_size
    position = settings.position_noise_x, settings.position_noise_y, settings.position_noise_size
    velocity = settings.velocity_noise_x, settings.velocity_noise_y, settings.velocity_noise_size
    for axis in range(4):
        model, kind = models[axis], min(axis, WIDTH)
        model.measurement_noise = measurement[kind] ** 2 * model.scale
        model.position_noise = position[kind] ** 2 * model.scale * model.process_scale
        model.velocity_noise = velocity[kind] ** 2 * model.scale * model.process_scale
    for axis in (X, Y):
        models[axis].speed_noise = settings.speed_noise**2 * models[axis].process_scale
        models[axis].damping = settings.damping * np.sqrt(models[axis].velocity_noise)


@inlined
def note_innovations(
    settings: Record, models: np.ndarray, predicted: np.ndarray, track: Record, box: Box, confidence: float
) -> None:
    measured, stray = centre_and_size(box), weakness_factor(settings, confidence)
    signs, has_signs = 0, track.innovation_signs != NO_SIGNS
    for axis in range(4):
        model, innovation = models[axis], measured[axis] - predicted[axis].position
        noise = model.measurement_noise * (stray * measured[WIDTH + axis % 2]) ** 2
        model.innovations += min(innovation * innovation / (predicted[axis].variance + noise), MAX_INNOVATION)
        signs |= (innovation > 0) << axis
        model.autocorrelation += has_signs * (1 - 2 * ((signs ^ track.innovation_signs) >> axis & 1))
        model.samples += 1
    track.innovation_signs = signs


@inlined
def learn_noise(settings: Record, scene: Record, models: np.ndarray) -> None:
    """Nudge each model by this frame's innovations."""
    samples = models[0].samples
    if samples == 0:
        return
    scene.noise_samples += samples / (samples + HALF_RATE_SAMPLES)
    rate = learning_rate(settings, scene, samples)
    for axis in range(4):
        aim = settings.centre_autocorrelation if axis < WIDTH else settings.size_autocorrelation
        aim += settings.clutter_autocorrelation * scene.clutter
        learn_model(models[axis], rate, settings.usual_innovation, aim)


@inlined
def learning_rate(settings: Record, scene: Record, samples: float) -> float:
    share = samples / (samples + HALF_RATE_SAMPLES)
    return share * (settings.learning_rate + FIRST_RATE * FIRST_FRAMES / (FIRST_FRAMES + scene.noise_samples))


@inlined
def learn_model(model: Record, rate: float, usual_innovation: float, autocorrelation: float) -> None:
    """Nudge a model toward the two aims, and clear its sums."""
    usual, lag = usual_innovation * model.samples, model.autocorrelation / model.samples - autocorrelation
    model.scale = _nudged(model.scale, rate * (model.innovations - usual) / (model.innovations + usual))
    model.process_scale = _nudged(model.process_scale, rate * lag)
    model.innovations = model.autocorrelation = model.samples = 0.0


@inlined
def _nudged(factor: float, change: float) -> float:
    return min(max(factor * (1 + max(change, -0.5)), 1 / MAX_FACTOR), MAX_FACTOR)
