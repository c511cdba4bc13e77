"""How things move where they enter. A new track starts with the velocity of those that began near it."""

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.engine.state import HEIGHT, WIDTH, Engine
from tracker.kernels.records import Record, X, Y

ENTRY_HITS = 4  # By then a track knows its velocity.
NEAR_SIDES = 2.0


@inlined
def note_entry(engine: Engine, track: Record, axes: np.ndarray) -> None:
    """Remember a young track and its (4,) filters, in place of the oldest entry."""
    scene = engine.scene[0]
    entry = engine.entries[scene.entries % len(engine.entries)]
    entry.x, entry.y = (track.first_x1 + track.first_x2) / 2, (track.first_y1 + track.first_y2) / 2
    entry.velocity_x, entry.velocity_y = axes[X].velocity, axes[Y].velocity
    entry.per_x, entry.per_y = (
        1 / (NEAR_SIDES * axes[WIDTH].position),
        1 / (NEAR_SIDES * axes[HEIGHT].position),
    )
    scene.entries += 1


@inlined
def expect_entry(engine: Engine, x: Record, y: Record) -> None:
    """Mix the entries' velocities into a new track's filters. Where they disagree, it stays unsure."""
    total, sum_x, sum_y, squares_x, squares_y = 1.0, 0.0, 0.0, x.velocity_variance, y.velocity_variance
    for place in range(min(engine.scene[0].entries, len(engine.entries))):
        entry = engine.entries[place]
        distance = ((entry.x - x.position) * entry.per_x) ** 2 + ((entry.y - y.position) * entry.per_y) ** 2
        weight = engine.settings[0].entry_weight / (1 + distance) ** 2
        total += weight
        sum_x, squares_x = sum_x + weight * entry.velocity_x, squares_x + weight * entry.velocity_x**2
        sum_y, squares_y = sum_y + weight * entry.velocity_y, squares_y + weight * entry.velocity_y**2
    x.velocity, y.velocity = sum_x / total, sum_y / total
    x.velocity_variance = abs(squares_x / total - x.velocity**2)
    y.velocity_variance = abs(squares_y / total - y.velocity**2)
