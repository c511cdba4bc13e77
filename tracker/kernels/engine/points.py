"""Points. They have no size to measure motion by, so each track's side is a multiple of its usual innovation.

A point's velocity fades at a learnt rate: not at all for a ball, and at once for a cell that only jiggles
(an Ornstein-Uhlenbeck process). A pair's affinity is the log of its odds against a newcomer in that place.
Every length is learnt, so the unit does not matter, and the rates are per frame.
"""

import numpy as np

from tracker.kernels.assignment.sparse import UNMATCHED
from tracker.kernels.compiler import inlined
from tracker.kernels.engine.kalman import by_axis, by_centre_and_size, set_state, update_axes, weakness_factor
from tracker.kernels.engine.lifecycle import last_box
from tracker.kernels.engine.state import HEIGHT, NO_SIGNS, WIDTH, Engine
from tracker.kernels.records import Record, X, Y

SIDE_DEVIATIONS = 16.0  # So a point that only jitters stays within a quarter of its side, and is stationary.
TAILS = 2.0  # the degrees of freedom of the innovations, with which the odds are a plain square
FIRST_SAMPLES = 32  # points that the first lengths are measured on
LONE_SPACING_STEPS = 100.0  # in place of the spacing, for a point without neighbours
SPACING_SAMPLES, MOTION_SAMPLES, BIRTH_SAMPLES = 50.0, 300.0, 3000.0  # the memories
FIRST_MOTION_SAMPLES, MAX_RATE = 10.0, 0.5  # what the first guess counts for, and the most that a frame does
RARE_BIRTHS = 0.003  # as a share of the points
MIN_DRAG, MAX_DRAG = 0.01, 3.0
MIN_JITTER, MAX_JITTER = 1e-3, 100.0
MAX_REACH_SPACINGS = 10.0
SEARCH_BUDGET = 1e6  # square spacings that all tracks together may search


@inlined
def measure_first_lengths(engine: Engine, motion: Record) -> None:
    """Until some point has moved, nothing is known. Then the way to the nearest point is the first guess."""
    scene, logs, count = engine.scene[0], 0.0, 0
    if motion.step > 0 or scene.detections == 0:
        return
    for slot in range(0, scene.tracks, scene.tracks // FIRST_SAMPLES + 1):
        last = last_box(engine.tracks[slot])
        distance = _nearest(engine, last[X], last[Y], UNMATCHED)
        if distance > 0:
            logs, count = logs + np.log(distance), count + 1
    if count:
        motion.step = motion.deviation = np.exp(logs / count)
        motion.period = (scene.time - scene.previous_time) or 1 / engine.settings[0].fps
        _note_spacing(engine, motion, FIRST_SAMPLES)
        for slot in range(scene.tracks):
            axes = engine.filters[slot]
            start_point(engine.settings[0], motion, axes, axes.position[X], axes.position[Y], 1.0)


@inlined
def _nearest(engine: Engine, x: float, y: float, other_than: int) -> float:
    least = np.inf
    for column in range(engine.scene[0].detections):
        squares = (engine.boxes[column, X] - x) ** 2 + (engine.boxes[column, Y] - y) ** 2
        least = min(least, squares if column != other_than else np.inf)
    return np.sqrt(least)


@inlined
def _note_spacing(engine: Engine, motion: Record, samples: int) -> None:
    """The geometric mean of the distances between nearest neighbours, from a few points in turn."""
    count = engine.scene[0].detections
    for sample in range(min(samples, count)):
        column = (engine.scene[0].frames + sample * count // min(samples, count)) % count
        distance = _nearest(engine, engine.boxes[column, X], engine.boxes[column, Y], column)
        distance = distance if 0 < distance < np.inf else LONE_SPACING_STEPS * motion.step
        motion.spacing_samples = min(motion.spacing_samples + 1, SPACING_SAMPLES)
        motion.spacing *= (distance / motion.spacing) ** (1 / motion.spacing_samples)


@inlined
def _note_births(engine: Engine, motion: Record) -> None:
    """Where newcomers are rare, a point that nobody expected is more likely a lost one."""
    count, strangers = engine.scene[0].detections, 0
    for column in range(count):
        strangers += engine.graph.columns[column]["row"] == UNMATCHED
    motion.birth_samples = min(motion.birth_samples + count, BIRTH_SAMPLES)
    motion.births += (strangers - count * motion.births) / (max(motion.birth_samples, count) + FIRST_SAMPLES)
    engine.scene[0].closedness = max(1 - (motion.births / RARE_BIRTHS) ** 2, 0.0)


@inlined
def _jitter(settings: Record, motion: Record, side: float, confidence: float) -> float:
    """The variance of a measurement."""
    deviation = weakness_factor(settings, confidence) * side / SIDE_DEVIATIONS
    return motion.jitter / (1 + motion.jitter) * deviation**2


@inlined
def start_point(
    settings: Record, motion: Record, axes: Record, x: float, y: float, confidence: float
) -> None:
    side = SIDE_DEVIATIONS * motion.deviation
    speed = settings.point_first_steps * max(motion.step, motion.deviation) / motion.period
    variance = by_centre_and_size(_jitter(settings, motion, side, confidence), 0.0)
    set_state(axes, (by_axis(x, y, side), 0.0, variance, 0.0, by_centre_and_size(speed**2, 0.0)))


@inlined
def predict_point(settings: Record, motion: Record, axes: Record, predicted: Record, seconds: float) -> None:
    """Both axes have the same variances. A fast point is less sure to keep its course."""
    side, drag = axes.position[WIDTH], motion.drag
    memory = motion.period / drag  # the seconds in which a velocity fades
    kept = np.exp(-seconds / memory)
    travel = memory * (1 - kept)
    change = (side * (1 + drag) / (SIDE_DEVIATIONS * motion.period)) ** 2 / (1 + motion.jitter)
    change += settings.point_speed_noise**2 * (axes.velocity[X] ** 2 + axes.velocity[Y] ** 2)
    speeds = change / (2 * drag)  # the variance of the velocity in the long run
    carried = axes.covariance[X] + travel * axes.velocity_variance[X]
    variance = axes.variance[X] + travel * (axes.covariance[X] + carried)
    variance += speeds * abs(2 * memory * (seconds - travel) - travel**2)
    covariance = kept * carried + speeds * travel * (1 - kept)
    velocity_variance = kept**2 * axes.velocity_variance[X] + speeds * (1 - kept**2)
    for axis in (X, Y):
        predicted.position[axis] = axes.position[axis] + travel * axes.velocity[axis]
        predicted.velocity[axis] = kept * axes.velocity[axis]
        predicted.variance[axis], predicted.covariance[axis] = variance, covariance
        predicted.velocity_variance[axis], predicted.position[axis + 2] = velocity_variance, side


@inlined
def update_point(
    settings: Record,
    motion: Record,
    predicted: Record,
    axes: Record,
    x: float,
    y: float,
    confidence: float,
) -> None:
    side = predicted.position[WIDTH]
    update_axes(predicted, axes, by_axis(x, y, side), _jitter(settings, motion, side, confidence))


@inlined
def point_prospects(engine: Engine, motion: Record, slot: int) -> tuple[float, float, float]:
    """For a track: the variance of its innovation, its odds if that is 0, and how far they stay over even."""
    settings, scene, track = engine.settings[0], engine.scene[0], engine.tracks[slot]
    predicted = engine.predictions[slot]
    variance = predicted.variance[X] + _jitter(settings, motion, predicted.position[WIDTH], 1.0)
    spacing = max(motion.spacing, motion.step)
    births = motion.births + settings.point_least_births
    odds = settings.point_odds * spacing**2 / (variance * births)
    if track.misses:
        odds *= (
            settings.point_lost_odds / track.misses**settings.point_lost_power
            + settings.point_returns / births
        )
    if track.id == 0:
        odds *= settings.tentative_priority
    reach = variance * TAILS * (np.sqrt(odds) - 1)
    farthest = spacing**2 * min(MAX_REACH_SPACINGS**2, SEARCH_BUDGET / scene.tracks)
    return variance, odds, np.sqrt(min(max(reach, 0.0), farthest))


@inlined
def odds_at(odds: float, squared_deviations: float) -> float:
    """By Student's t, whose heavy tails allow for sudden moves."""
    return odds / (1 + squared_deviations / TAILS) ** 2


@inlined
def follow_point(engine: Engine, motion: Record, slot: int, column: int, is_sample: bool) -> None:
    """Update a track's filters. Its side follows its own innovations, and returns to that of all points."""
    settings, axes, predicted = engine.settings[0], engine.filters[slot], engine.predictions[slot]
    x, y, side = engine.boxes[column, X], engine.boxes[column, Y], predicted.position[WIDTH]
    confidence = engine.detections[column].confidence
    variance = predicted.variance[X] + _jitter(settings, motion, side, confidence)
    squares = ((x - predicted.position[X]) ** 2 + (y - predicted.position[Y]) ** 2) / variance
    excess = 2 * squares / (TAILS + squares) - 1  # 0 on average, if the variance is right
    if is_sample:
        _note_sample(motion, engine.tracks[slot], predicted, x, y, excess)
    update_point(settings, motion, predicted, axes, x, y, confidence)
    side *= 1 + settings.point_own_rate * excess
    side += settings.point_shared_rate * (SIDE_DEVIATIONS * motion.deviation - side)
    axes.position[WIDTH] = axes.position[HEIGHT] = side


@inlined
def _note_sample(motion: Record, track: Record, predicted: Record, x: float, y: float, excess: float) -> None:
    """A point that has not moved at all says nothing of how far points move."""
    step = np.sqrt((x - track.last_x1) ** 2 + (y - track.last_y1) ** 2)
    if step == 0:
        return
    off_x, off_y = x - predicted.position[X], y - predicted.position[Y]
    signs = (off_x > 0) + 2 * (off_y > 0)
    if track.innovation_signs != NO_SIGNS:
        flips = signs ^ track.innovation_signs
        motion.autocorrelation += 1 - (flips & 1) - (flips >> 1)
    track.innovation_signs = signs
    motion.overshoot -= np.sign(off_x * predicted.velocity[X] + off_y * predicted.velocity[Y])
    motion.excess += excess
    motion.steps += step
    motion.samples += 1


@inlined
def learn_motion(engine: Engine, motion: Record) -> None:
    """Innovations that keep their sign lower the jitter, and those against the velocity raise the drag."""
    settings, samples = engine.settings[0], motion.samples
    if motion.step > 0 and settings.learning_rate > 0:
        _note_spacing(engine, motion, 1)
        _note_births(engine, motion)
    if samples == 0:
        return
    motion.learnt = min(motion.learnt + samples, MOTION_SAMPLES)
    rate = min(settings.point_rate / (motion.learnt + FIRST_MOTION_SAMPLES), MAX_RATE / samples)
    motion.step += (motion.steps - samples * motion.step) / max(motion.learnt, samples)
    deviation = motion.deviation * (1 + rate * motion.excess)
    jitter = motion.jitter * (1 - rate * (motion.autocorrelation - settings.point_autocorrelation * samples))
    drag = motion.drag * (1 + rate * (motion.overshoot - settings.point_overshoot * samples))
    motion.deviation = max(deviation, settings.point_least_deviation * motion.step)
    motion.jitter, motion.drag = min(max(jitter, MIN_JITTER), MAX_JITTER), min(max(drag, MIN_DRAG), MAX_DRAG)
    motion.samples = motion.steps = motion.excess = motion.autocorrelation = motion.overshoot = 0.0
