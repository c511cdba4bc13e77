"""How things move where they enter. A new track starts with the velocity of those that began near it."""

from tracker.kernels.compiler import inlined
from tracker.kernels.engine.state import HEIGHT, WIDTH, Engine
from tracker.kernels.records import Record, X, Y

ENTRY_HITS = 4  # By then a track knows its velocity.
NEAR_SIDES = 2.0


@inlined
def note_entry(engine: Engine, track: Record, axes: Record) -> None:
    """Remember a young track and its filters, in place of the oldest entry."""
    scene = engine.scene[0]
    entry = engine.entries[scene.entries % len(engine.entries)]
    entry.x, entry.y = (track.first_x1 + track.first_x2) / 2, (track.first_y1 + track.first_y2) / 2
    entry.velocity_x, entry.velocity_y = axes.velocity[X], axes.velocity[Y]
    entry.per_x, entry.per_y = (
        1 / (NEAR_SIDES * axes.position[WIDTH]),
        1 / (NEAR_SIDES * axes.position[HEIGHT]),
    )
    scene.entries += 1


@inlined
def expect_entry(engine: Engine, axes: Record) -> None:
    """Mix the entries' velocities into a new track's filters. Where they disagree, it stays unsure."""
    x, y, total, sum_x, sum_y = axes.position[X], axes.position[Y], 1.0, 0.0, 0.0
    squares_x, squares_y = axes.velocity_variance[X], axes.velocity_variance[Y]
    for place in range(min(engine.scene[0].entries, len(engine.entries))):
        entry = engine.entries[place]
        distance = ((entry.x - x) * entry.per_x) ** 2 + ((entry.y - y) * entry.per_y) ** 2
        weight = engine.settings[0].entry_weight / (1 + distance) ** 2
        total += weight
        sum_x, squares_x = sum_x + weight * entry.velocity_x, squares_x + weight * entry.velocity_x**2
        sum_y, squares_y = sum_y + weight * entry.velocity_y, squares_y + weight * entry.velocity_y**2
    axes.velocity[X], axes.velocity[Y] = sum_x / total, sum_y / total
    axes.velocity_variance[X] = abs(squares_x / total - axes.velocity[X] ** 2)
    axes.velocity_variance[Y] = abs(squares_y / total - axes.velocity[Y] ** 2)
