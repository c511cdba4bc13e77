"""With hindsight: filters pieces of tracks from both ends, and weighs the two into smooth boxes."""

from collections.abc import Callable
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
from tracker.kernels.engine.state import Engine, Record
from tracker.kernels.geometry.overlap import box_at

END, START = range(2)


class Path(NamedTuple):
    """Boxes ordered by fragment, then by time."""

    first_row: np.ndarray  # (F + 1,)
    times: np.ndarray  # (R,)
    values: np.ndarray  # (R, 4) corners, or (R, 3) the sides and angles of rotated boxes
    confidences: np.ndarray  # (R,)


@kernel
def smooth_boxes(
    engine: Engine, path: Path, tips: np.ndarray, variances: np.ndarray, out: np.ndarray
) -> None:
    """Write (R, 4) corners to `out`. `variances` (R, 4) is scratch.

    `tips` (F, 2, 4) gets each fragment's filters at its END and, with time reversed, at its START.
    """
    set_variances(engine.settings[0], engine.noise_models)
    _smooth_boxes(engine, path, tips, engine.predictions, variances, out)


@kernel
def smooth_forms(
    engine: Engine, path: Path, tips: np.ndarray, variances: np.ndarray, out: np.ndarray
) -> None:
    """The same for sides and angles, with 3 in the place of 4. They are restated along each fragment."""
    _smooth_forms(engine, path, tips, engine.rotation.predictions, variances, out)  # type: ignore[union-attr]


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


def _smoother(take_row: Callable[..., None], show_row: Callable[..., None]) -> Callable[..., None]:
    """The two passes, for one kind of filter."""

    @inlined
    def smooth(
        engine: Engine,
        path: Path,
        tips: np.ndarray,
        spare: np.ndarray,
        variances: np.ndarray,
        out: np.ndarray,
    ) -> None:
        predicted, blend = spare[0], spare[1]
        for fragment in range(len(tips)):
            first, last = path.first_row[fragment], path.first_row[fragment + 1] - 1
            forward, backward = tips[fragment, END], tips[fragment, START]
            for row in range(first, last + 1):
                take_row(engine, path, forward, predicted, row, max(row - 1, first))
                for axis in range(len(forward)):
                    out[row, axis], variances[row, axis] = forward[axis].position, forward[axis].variance
            for row in range(last, first - 1, -1):
                take_row(engine, path, backward, predicted, row, min(row + 1, last))
                for axis in range(len(backward)):
                    position, variance = out[row, axis], variances[row, axis]
                    blend[axis].position = _weighed(position, variance, predicted[axis], row < last)
                show_row(engine.settings[0], path, blend, row, out)

    return smooth


@inlined
def _take_box(
    engine: Engine, path: Path, axes: np.ndarray, predicted: np.ndarray, row: int, previous: int
) -> None:
    """Take one row into the filters. They start anew if there is no other `previous` row."""
    box, confidence = box_at(path.values, row), path.confidences[row]
    if row == previous:
        start_filters(engine, axes, box, confidence)
    else:
        seconds = abs(path.times[row] - path.times[previous])
        predict_filters(engine, axes, predicted, seconds, False)
        update_filters(engine, predicted, axes, box, confidence)


@inlined
def _show_box(settings: Record, path: Path, axes: np.ndarray, row: int, out: np.ndarray) -> None:
    shown = shown_box(settings, corners(axes), box_at(path.values, row), path.confidences[row])
    out[row, 0], out[row, 1], out[row, 2], out[row, 3] = shown


@inlined
def _take_form(
    engine: Engine, path: Path, axes: np.ndarray, predicted: np.ndarray, row: int, previous: int
) -> None:
    settings, forms, confidence = engine.settings[0], path.values, path.confidences[row]
    models = engine.rotation.noise_models  # type: ignore[union-attr]
    if row > previous:
        forms[row, 0], forms[row, 1], forms[row, 2] = restated(form_at(forms, row), form_of(axes))
    if row == previous:
        start_form(settings, models, axes, form_at(forms, row), confidence)
    else:
        predict_form(models, axes, predicted, abs(path.times[row] - path.times[previous]))
        update_form(settings, models, predicted, axes, form_at(forms, row), confidence, False)


@inlined
def _show_form(settings: Record, path: Path, axes: np.ndarray, row: int, out: np.ndarray) -> None:
    out[row, 0], out[row, 1], out[row, 2] = shown_form(settings, form_of(axes), form_at(path.values, row))


@inlined
def _weighed(position: float, variance: float, backward: Record, has_future: bool) -> float:
    """The forward filter with the backward prediction, since the first has already counted this row's box."""
    if not (has_future and variance > 0):
        return position
    return position + variance / (variance + backward.variance) * (backward.position - position)


_smooth_boxes, _smooth_forms = _smoother(_take_box, _show_box), _smoother(_take_form, _show_form)
