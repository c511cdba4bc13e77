"""With hindsight: filters pieces of tracks from both ends, and weighs the two into smooth boxes."""

from typing import NamedTuple

import numpy as np

from tracker.kernels.adaptation import set_variances
from tracker.kernels.compiler import inlined, kernel
from tracker.kernels.filter import corners, correct, forecast, start
from tracker.kernels.overlap import box_at
from tracker.kernels.report import shown_box
from tracker.kernels.state import Engine

END, START = range(2)


class Path(NamedTuple):
    """Boxes ordered by fragment, then by time."""

    first_row: np.ndarray  # (F + 1,)
    times: np.ndarray  # (R,)
    boxes: np.ndarray  # (R, 4)
    confidences: np.ndarray  # (R,)


@kernel
def smooth(engine: Engine, path: Path, tips: np.ndarray, variances: np.ndarray, out: np.ndarray) -> None:
    """Write (R, 4) corners to `out`. `variances` (R, 4) is scratch.

    `tips` (F, 2, 4) gets each fragment's filters at its END and, with time reversed, at its START.
    """
    settings, ahead, blend = engine.settings[0], engine.forecasts[0], engine.forecasts[1]
    set_variances(settings, engine.habits)
    for fragment in range(len(tips)):
        first, last = path.first_row[fragment], path.first_row[fragment + 1] - 1
        forward, backward = tips[fragment, END], tips[fragment, START]
        for row in range(first, last + 1):
            _filter_row(engine, path, forward, ahead, row, max(row - 1, first))
            for axis in range(4):
                out[row, axis], variances[row, axis] = forward[axis].position, forward[axis].variance
        for row in range(last, first - 1, -1):
            _filter_row(engine, path, backward, ahead, row, min(row + 1, last))
            # The backward forecast is used, since the forward filter has already counted this row's box.
            for axis in range(4):
                position, variance = out[row, axis], variances[row, axis]
                if row < last:
                    share = variance / (variance + ahead[axis].variance)
                    position += share * (ahead[axis].position - position)
                blend[axis].position = position
            shown = shown_box(settings, corners(blend), box_at(path.boxes, row), path.confidences[row])
            out[row, 0], out[row, 1], out[row, 2], out[row, 3] = shown


@inlined
def _filter_row(
    engine: Engine, path: Path, axes: np.ndarray, ahead: np.ndarray, row: int, previous: int
) -> None:
    """Take one row's box into (4,) filters. They start anew if there is no other `previous` row."""
    settings, box, confidence = engine.settings[0], box_at(path.boxes, row), path.confidences[row]
    if row == previous:
        start(settings, axes, box, confidence)
    else:
        seconds = abs(path.times[row] - path.times[previous])
        forecast(settings, engine.habits, axes, ahead, seconds, False)
        correct(settings, engine.habits, ahead, axes, box, confidence, seconds)
