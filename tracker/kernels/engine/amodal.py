"""Objects that slide behind something.

Their box narrows, which drags the filter's centre and speed off the object's. So each track also keeps a
slow estimate of the whole object: it coasts on while the visible part still fits inside it.
"""

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.engine.state import HEIGHT, WIDTH
from tracker.kernels.geometry.arithmetic import positive, smaller
from tracker.kernels.geometry.overlap import Box
from tracker.kernels.records import Record, X, Y

SIZE_SECONDS = 0.8  # the memory of the whole object's size
VELOCITY_SECONDS = 1.0  # and of its velocity
CUT_RANGE = 0.25  # how much further a box narrows from "perhaps cut" to "surely cut"


@inlined
def start_amodal(amodal: np.ndarray, axes: np.ndarray) -> None:
    """Set a track's (2,) AMODAL records from its (4,) filters."""
    for axis in (X, Y):
        whole = amodal[axis]
        whole.position, whole.velocity, whole.side = axes[axis].position, 0.0, axes[axis + 2].position


@inlined
def update_amodal(amodal: np.ndarray, axes: np.ndarray, unseen: float, age: float) -> None:
    """Until a track is as old as the memories, they are plain means over its life."""
    size_rate = unseen / (min(age, unseen + SIZE_SECONDS) + 1e-3)
    velocity_rate = 1 / (min(age, unseen + VELOCITY_SECONDS) + 1e-3)
    for axis in (X, Y):
        whole, centre, side = amodal[axis], axes[axis].position, axes[axis + 2].position
        whole_side = whole.side + size_rate * (side - whole.side)
        slack, coasted = max(whole_side - side, 0.0) / 2, whole.position + unseen * whole.velocity
        position = min(max(coasted, centre - slack), centre + slack)
        whole.velocity += velocity_rate * (position - coasted)
        whole.position, whole.side = position, whole_side


@inlined
def occluded_shares(settings: Record, amodal: np.ndarray, axes: np.ndarray) -> tuple[float, float]:
    """From 0 to 1, how surely the last box was cut in x and in y. One that only shrank keeps its shape."""
    narrowing = axes[WIDTH].position * amodal[Y].side / (axes[HEIGHT].position * amodal[X].side)
    return (
        min(max((settings.cut_below - narrowing) / CUT_RANGE, 0.0), 1.0),
        min(max((settings.cut_below - 1 / narrowing) / CUT_RANGE, 0.0), 1.0),
    )


@inlined
def predict_amodal(
    amodal: np.ndarray, predicted: np.ndarray, occluded: tuple[float, float], seconds: float
) -> None:
    """Move a lost track's predictions toward the whole object's, as far as it was cut."""
    for axis in (X, Y):
        whole, centre, size = amodal[axis], predicted[axis], predicted[axis + 2]
        centre.position += occluded[axis] * (whole.position + seconds * whole.velocity - centre.position)
        size.position += occluded[axis] * (whole.side - size.position)


@inlined
def completed(box: Box, expected: Box, occluded: tuple[float, float]) -> Box:
    """A box that may be the first part to come back into view, grown toward the expected one."""
    left, right = _stretched(box[0], box[2], expected[0], expected[2], occluded[X])
    top, bottom = _stretched(box[1], box[3], expected[1], expected[3], occluded[Y])
    return left, top, right, bottom


@inlined
def _stretched(start: float, end: float, to_start: float, to_end: float, share: float) -> tuple[float, float]:
    missing = positive(to_end - to_start - (end - start))
    before = smaller(positive(start - to_start), missing)
    return start - share * before, end + share * (missing - before)
