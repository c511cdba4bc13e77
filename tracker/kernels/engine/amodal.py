"""Objects that slide behind something.

Their box narrows, which drags the filter's centre and speed off the object's. So each track also keeps a
slow estimate of the whole object: it coasts on while the visible part still fits inside it.
"""

from tracker.kernels.compiler import inlined
from tracker.kernels.engine.state import HEIGHT, WIDTH
from tracker.kernels.geometry.arithmetic import positive, smaller
from tracker.kernels.geometry.overlap import Box
from tracker.kernels.records import Record, X, Y

SIZE_SECONDS = 0.8  # the memory of the whole object's size
VELOCITY_SECONDS = 1.0  # and of its velocity
CUT_RANGE = 0.25  # how much further a box narrows from "perhaps cut" to "surely cut"


@inlined
def start_amodal(amodal: Record, axes: Record) -> None:
    for axis in (X, Y):
        amodal.position[axis], amodal.side[axis] = axes.position[axis], axes.position[axis + 2]
        amodal.velocity[axis] = 0.0


@inlined
def update_amodal(amodal: Record, axes: Record, unseen: float, age: float) -> None:
    """Until a track is as old as the memories, they are plain means over its life."""
    size_rate = unseen / (min(age, unseen + SIZE_SECONDS) + 1e-3)
    velocity_rate = 1 / (min(age, unseen + VELOCITY_SECONDS) + 1e-3)
    for axis in (X, Y):
        centre, side = axes.position[axis], axes.position[axis + 2]
        whole_side = amodal.side[axis] + size_rate * (side - amodal.side[axis])
        slack = max(whole_side - side, 0.0) / 2
        coasted = amodal.position[axis] + unseen * amodal.velocity[axis]
        position = min(max(coasted, centre - slack), centre + slack)
        amodal.velocity[axis] += velocity_rate * (position - coasted)
        amodal.position[axis], amodal.side[axis] = position, whole_side


@inlined
def occluded_shares(settings: Record, amodal: Record, axes: Record) -> tuple[float, float]:
    """From 0 to 1, how surely the last box was cut in x and in y. One that only shrank keeps its shape."""
    narrowing = axes.position[WIDTH] * amodal.side[Y] / (axes.position[HEIGHT] * amodal.side[X])
    return (
        min(max((settings.cut_below - narrowing) / CUT_RANGE, 0.0), 1.0),
        min(max((settings.cut_below - 1 / narrowing) / CUT_RANGE, 0.0), 1.0),
    )


@inlined
def predict_amodal(amodal: Record, predicted: Record, occluded: tuple[float, float], seconds: float) -> None:
    """Move a lost track's predictions toward the whole object's, as far as it was cut."""
    for axis in (X, Y):
        centre, side = amodal.position[axis] + seconds * amodal.velocity[axis], amodal.side[axis]
        predicted.position[axis] += occluded[axis] * (centre - predicted.position[axis])
        predicted.position[axis + 2] += occluded[axis] * (side - predicted.position[axis + 2])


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
