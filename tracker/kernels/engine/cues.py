"""Which of a box's edges and sides tell objects apart in this footage.

Walkers keep their height and their bottom edge, and bees keep neither. So each cue weighs the more, the less
it changes from a track's prediction to its own box.
"""

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.geometry.arithmetic import larger
from tracker.kernels.geometry.overlap import Box
from tracker.kernels.records import Record

Changes = tuple[float, float, float, float, float, float]  # left, top, right, bottom, width, height
EDGES = 4
MAX_CHANGE = 0.5  # One wrong match must not outweigh the rest.
FEWEST_SAMPLES, MOST_SAMPLES = 40.0, 1000.0  # that the mean change is taken over


@inlined
def changes_between(a: Box, b: Box) -> Changes:
    """Each as a share of the larger box's side."""
    widths, heights = (a[2] - a[0], b[2] - b[0]), (a[3] - a[1], b[3] - b[1])
    per_x, per_y = 1 / larger(widths[0], widths[1]), 1 / larger(heights[0], heights[1])
    return (
        abs(a[0] - b[0]) * per_x,
        abs(a[1] - b[1]) * per_y,
        abs(a[2] - b[2]) * per_x,
        abs(a[3] - b[3]) * per_y,
        abs(widths[0] - widths[1]) * per_x,
        abs(heights[0] - heights[1]) * per_y,
    )


@inlined
def note_changes(scene: Record, cues: np.ndarray, changes: Changes) -> None:
    scene.cue_samples = min(scene.cue_samples + 1, MOST_SAMPLES)
    rate = 1 / (scene.cue_samples + FEWEST_SAMPLES)
    for cue in range(len(changes)):
        cues[cue].usual_change += rate * (min(changes[cue], MAX_CHANGE) - cues[cue].usual_change)


@inlined
def weigh_cues(settings: Record, cues: np.ndarray) -> None:
    """Set the costs of the (6,) cues. They all count less where every box changes much, as a fish's does."""
    total = usual = 0.0
    for cue in range(6):
        cues[cue].cost = 1 / (cues[cue].usual_change + settings.least_change) ** 4
        total += cues[cue].cost
    for cue in range(6):
        cues[cue].cost *= (settings.edge_cost if cue < EDGES else settings.size_cost) * (6 / total)
        usual += cues[cue].cost * cues[cue].usual_change
    for cue in range(6 if usual > settings.usual_cost else 0):
        cues[cue].cost *= (settings.usual_cost / usual) ** 2
