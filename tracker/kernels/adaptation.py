"""What the tracker learns of the footage from its own residuals: camera jolts, jitter and agility."""

import numpy as np

from tracker.kernels.assignment import UNMATCHED
from tracker.kernels.compiler import inlined, subroutine
from tracker.kernels.filter import measurement_error
from tracker.kernels.state import X, Y, Record


@subroutine
def follow_jolt(
    settings: Record,
    scene: Record,
    habits: np.ndarray,
    tracks: np.ndarray,
    forecasts: np.ndarray,
    detections: np.ndarray,
    boxes: np.ndarray,
    matches: np.ndarray,
    axis: int,
) -> tuple[float, float]:
    """The shift that the matched tracks share along an axis, and its size in mean sides."""
    shift = total = sides = 0.0
    count = 0
    for attempt in range(2):
        total = moment = sides = 0.0
        count = 0
        for slot in range(scene.tracks):
            column, track = matches[slot]["column"], tracks[slot]
            if column == UNMATCHED or track.hits < 3 or track.seen < scene.previous_time:
                continue
            ahead, side = forecasts[slot, axis], forecasts[slot, axis + 2].position
            residual = (boxes[column, axis] + boxes[column, axis + 2]) / 2 - ahead.position
            variance = (
                ahead.variance
                + measurement_error(settings, detections[column].confidence) * side**2 * habits[axis].noise
            )
            weight = 1 / (variance + attempt * settings.jolt_robustness * (residual - shift) ** 2)
            total += weight
            moment += weight * residual
            sides += weight * side
            count += 1
        if count < 3:
            return 0.0, 0.0
        shift = moment / total
    significance = shift * shift * total
    shift *= (
        settings.jolt
        * significance
        / (significance + settings.jolt_doubt)
        * count
        / (count + settings.jolt_count)
    )
    return shift, abs(shift) * total / sides


@inlined
def learn_habits(settings: Record, scene: Record, habits: np.ndarray) -> None:
    for axis in range(4):
        habit = habits[axis]
        if habit.samples > 0:
            rate = settings.learning_rate * habit.samples / (habit.samples + settings.learning_samples)
            rate *= 1 + settings.early_learning / (scene.frames + 5)
            surprise = habit.surprise / habit.samples / settings.usual_surprise
            habit.noise = _nudged(habit.noise, rate * (surprise - 1) / (surprise + 1), settings.noise_range)
            persistence = habit.persistence / habit.samples - (
                settings.usual_persistence if axis < 2 else settings.size_persistence
            )
            habit.agility = _nudged(
                habit.agility, rate * settings.agility_rate * persistence, settings.agility_range
            )
            habit.surprise = habit.persistence = habit.samples = 0.0


@inlined
def learn_speed(settings: Record, habits: np.ndarray, axes: np.ndarray) -> None:
    """New tracks are expected to move as fast as earlier ones did at the same age."""
    for axis in (X, Y):
        expected = (
            settings.first_speed * (settings.first_vertical if axis == Y else 1.0) * axes[axis + 2].position
        )
        seen = (settings.speed_margin * axes[axis].velocity / expected) ** 2
        habits[axis].speed = min(
            max(
                habits[axis].speed
                + settings.speed_rate * (min(seen, 20 * habits[axis].speed) - habits[axis].speed),
                0.02,
            ),
            100.0,
        )


@inlined
def _nudged(value: float, change: float, limit: float) -> float:
    return min(max(value * (1 + max(change, -0.5)), 1 / limit), limit)
