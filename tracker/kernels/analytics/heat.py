"""Heat maps: grids over the frame, of the seconds spent in each cell and of the passes through it."""

import numpy as np

from tracker.kernels.analytics.sightings import Point, cell_of, in_frame
from tracker.kernels.compiler import inlined, subroutine

STANDING, PASSING = range(2)
LONGEST_GAP = 5.0  # Seconds. A longer one between two sightings is an outage.


@subroutine
def add_stand(heat: np.ndarray, start: Point, end: Point, seconds: float) -> None:
    """Spread over the way, or the time behind a pillar would make a hot spot beside it."""
    (row, column), (end_row, end_column) = _cell(heat, start), _cell(heat, end)
    cells = max(abs(end_row - row), abs(end_column - column), 1)
    for cell in range(cells):
        back = cell / cells
        point = end[0] + back * (start[0] - end[0]), end[1] + back * (start[1] - end[1])
        if in_frame(point) == point:  # Or those who stand beyond the frame would pile up on its edge.
            row, column = _cell(heat, point)
            heat[STANDING, row, column] += min(max(seconds, 0.0), LONGEST_GAP) / cells


@subroutine
def add_path(heat: np.ndarray, start: Point, end: Point) -> None:
    """One pass for each cell on the way, but the first, which the path before has had."""
    (row, column), (end_row, end_column) = _cell(heat, start), _cell(heat, end)
    cells = max(abs(end_row - row), abs(end_column - column))
    for cell in range(1, cells + 1):
        share = cell / cells
        heat[
            PASSING, row + round(share * (end_row - row)), column + round(share * (end_column - column))
        ] += 1


@inlined
def _cell(heat: np.ndarray, point: Point) -> tuple[int, int]:
    return cell_of(point, heat.shape[1], heat.shape[2])
