"""With hindsight: filters pieces of tracks from both ends, and weighs the two into smooth boxes."""

from typing import NamedTuple

import numpy as np

from tracker.kernels.compiler import inlined, kernel
from tracker.kernels.engine.kalman import centre_and_size, corners
from tracker.kernels.engine.lifecycle import is_stationary, note_place
from tracker.kernels.engine.motion import predict_filters, start_filters, update_filters
from tracker.kernels.engine.noise_model import set_variances
from tracker.kernels.engine.report import shown_box
from tracker.kernels.engine.rotation import (
    form_at,
    form_of,
    predict_form,
    restated,
    shown_form,
    start_form,
    update_form,
)
from tracker.kernels.engine.state import Engine, Rotation
from tracker.kernels.geometry.overlap import box_at
from tracker.kernels.records import Record

END, START = range(2)


class Path(NamedTuple):
    """Boxes ordered by fragment, then by time."""

    first_row: np.ndarray  # (F + 1,)
    times: np.ndarray  # (R,)
    values: np.ndarray  # (R, 4) corners, or (R, 3) the sides and angles of rotated boxes
    confidences: np.ndarray  # (R,)


@kernel
def smooth(
    engine: Engine,
    rotation: Rotation | None,
    path: Path,
    tips: np.ndarray,
    variances: np.ndarray,
    out: np.ndarray,
) -> None:
    """Smooth corners or, with a `rotation`, sides and angles. `variances` is scratch, shaped as `out` is.

    `tips` (F, 2) gets each fragment's filters at its END and, with time reversed, at its START.
    """
    set_variances(engine.settings[0], engine.noise_model[0])
    spare = engine.predictions if rotation is None else rotation.predictions
    predicted, blend = spare[0], spare[1]
    for fragment in range(len(tips)):
        first, last = path.first_row[fragment], path.first_row[fragment + 1] - 1
        forward, backward = tips[fragment, END], tips[fragment, START]
        for row in range(first, last + 1):
            _filter_row(engine, rotation, path, forward, predicted, row, max(row - 1, first))
            for axis in range(out.shape[1]):
                out[row, axis], variances[row, axis] = forward.position[axis], forward.variance[axis]
        for row in range(last, first - 1, -1):
            _filter_row(engine, rotation, path, backward, predicted, row, min(row + 1, last))
            for axis in range(out.shape[1]):
                position, variance = out[row, axis], variances[row, axis]
                blend.position[axis] = _weighed(position, variance, predicted, axis, row < last)
            _show_row(engine.settings[0], rotation, path, blend, row, out)


@kernel
def mark_stationary(
    first_row: np.ndarray, times: np.ndarray, boxes: np.ndarray, scratch: np.ndarray, out: np.ndarray
) -> None:
    """Set `out` (R,) by the online rule, for boxes (R, 4) ordered by track. `scratch` is one TRACK."""
    track = scratch[0]
    for chain in range(len(first_row) - 1):
        track.still_x = np.inf
        for row in range(first_row[chain], first_row[chain + 1]):
            x, y, width, height = centre_and_size(box_at(boxes, row))
            track.seen = times[row]
            note_place(track, x, y, width, height)
            out[row] = is_stationary(track)


@inlined
def _filter_row(
    engine: Engine,
    rotation: Rotation | None,
    path: Path,
    axes: Record,
    predicted: Record,
    row: int,
    previous: int,
) -> None:
    """Take one row into the filters. They start anew if there is no other `previous` row."""
    settings, values, confidence = engine.settings[0], path.values, path.confidences[row]
    seconds = abs(path.times[row] - path.times[previous])
    if rotation is None:
        if row == previous:
            start_filters(engine, axes, box_at(values, row), confidence)
        else:
            predict_filters(engine, axes, predicted, seconds, False)
            update_filters(engine, predicted, axes, box_at(values, row), confidence)
    elif row == previous:
        start_form(settings, rotation.noise_model[0], axes, form_at(values, row), confidence)
    else:
        if row > previous:  # The way back finds each form as this leaves it.
            values[row, 0], values[row, 1], values[row, 2] = restated(form_at(values, row), form_of(axes))
        predict_form(rotation.noise_model[0], axes, predicted, seconds)
        update_form(
            settings, rotation.noise_model[0], predicted, axes, form_at(values, row), confidence, False
        )


@inlined
def _show_row(
    settings: Record, rotation: Rotation | None, path: Path, axes: Record, row: int, out: np.ndarray
) -> None:
    if rotation is None:
        shown = shown_box(settings, corners(axes), box_at(path.values, row), path.confidences[row])
        out[row, 0], out[row, 1], out[row, 2], out[row, 3] = shown
    else:
        out[row, 0], out[row, 1], out[row, 2] = shown_form(settings, form_of(axes), form_at(path.values, row))


@inlined
def _weighed(position: float, variance: float, backward: Record, axis: int, has_future: bool) -> float:
    """The forward filter with the backward prediction, since the first has already counted this row's box."""
    if not (has_future and variance > 0):
        return position
    return position + variance / (variance + backward.variance[axis]) * (backward.position[axis] - position)
