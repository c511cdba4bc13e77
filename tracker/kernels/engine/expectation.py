"""What a track looks for in this frame."""

import numpy as np

from tracker.kernels.compiler import inlined
from tracker.kernels.engine.amodal import occluded_shares
from tracker.kernels.engine.borders import cut_sides
from tracker.kernels.engine.kalman import corners, square
from tracker.kernels.engine.lifecycle import last_box
from tracker.kernels.engine.points import point_prospects
from tracker.kernels.engine.state import Engine
from tracker.kernels.geometry.overlap import Box
from tracker.kernels.records import Record, X, Y

MIN_DEVIATION = 0.03  # in sides: no prediction counts as surer than this


@inlined
def expect(engine: Engine, slot: int, expected: Record) -> None:
    """Fill an EXPECTATION. Its pairs are for x and y.

    Both boxes get `padding` before they are compared. `precision` is 1 / the centre's variance. `cuts` are by
    the frame's edge, and `occluded` is of amodal.py. `odds` are for a point that is just where expected.
    """
    settings, track, predicted = engine.settings[0], engine.tracks[slot], engine.predictions[slot]
    missed = engine.scene[0].previous_time - track.seen
    if engine.points is not None:
        variance, expected.odds, reach = point_prospects(engine, engine.points[0], slot)
        box = square(predicted.position[X], predicted.position[Y], 0.0)
        for axis in (X, Y):
            expected.padding[axis], expected.precision[axis] = reach / 2, 1 / variance
    else:
        box, padding = (
            corners(predicted),
            (_padding(settings, predicted, X), _padding(settings, predicted, Y)),
        )
        precision = _precision(predicted, X), _precision(predicted, Y)
        cuts = cut_sides(engine.borders, last_box(track), box)
        occluded = (
            occluded_shares(settings, engine.amodal[slot], engine.filters[slot]) if missed > 0 else (0.0, 0.0)
        )
        for axis in (X, Y):
            expected.padding[axis], expected.precision[axis] = padding[axis], precision[axis]
            expected.cuts[axis], expected.occluded[axis] = cuts[axis], occluded[axis]
    expected.x1, expected.y1, expected.x2, expected.y2 = box
    expected.missed_seconds = missed


@inlined
def expected_box(expected: Record) -> Box:
    return expected.x1, expected.y1, expected.x2, expected.y2


@inlined
def _padding(settings: Record, predicted: Record, axis: int) -> float:
    """The less sure the prediction, the more of it."""
    deviation = np.sqrt(predicted.variance[axis])
    return min(settings.padding * deviation, settings.max_padding * predicted.position[axis + 2])


@inlined
def _precision(predicted: Record, axis: int) -> float:
    return 1 / (predicted.variance[axis] + (MIN_DEVIATION * predicted.position[axis + 2]) ** 2)
