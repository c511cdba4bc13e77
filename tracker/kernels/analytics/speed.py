"""Speed over the ground: the slope of a straight fit to a track's positions, in which older ones fade."""

from math import exp, hypot, nan

import numpy as np

from tracker.kernels.analytics.sightings import Point
from tracker.kernels.compiler import inlined, subroutine
from tracker.kernels.records import Record

FADE_SECONDS = 0.4
LAG_SECONDS = 0.5  # The fit is of the past, so it tells the speed of about so long ago.
SHORTEST_FIT = 0.25  # Seconds.
STALE_SECONDS = 1.0  # A speed outlasts the last position for so long.
NEAREST_HORIZON = 0.1  # Beyond ten times the distance of the farthest given point, a pixel is too long.
KMH = 3.6


@inlined
def on_ground(to_metres: np.ndarray, point: Point) -> Point:
    """NaN near the horizon and above it. The mapping's divisor is 1 at the farthest given point."""
    x, y = point
    divisor = to_metres[2, 0] * x + to_metres[2, 1] * y + to_metres[2, 2]
    if divisor < NEAREST_HORIZON:
        return nan, nan
    return (
        (to_metres[0, 0] * x + to_metres[0, 1] * y + to_metres[0, 2]) / divisor,
        (to_metres[1, 0] * x + to_metres[1, 1] * y + to_metres[1, 2]) / divisor,
    )


@subroutine
def measure(fit: Record, metres: Point, time: float) -> None:
    """Add a position, which is NaN where it is unknown."""
    x, y = metres
    if np.isnan(x):
        if time - fit.time > STALE_SECONDS:
            fit.speed_kmh, fit.weight = nan, 0.0
        return
    if fit.weight == 0:
        fit.time = fit.since = time
        fit.t = fit.tt = fit.x = fit.y = fit.tx = fit.ty = 0.0
    _age(fit, time)
    fit.weight, fit.x, fit.y = fit.weight + 1, fit.x + x, fit.y + y
    spread = fit.weight * fit.tt - fit.t * fit.t
    if time - fit.since >= SHORTEST_FIT and spread > 0:
        rise_x, rise_y = fit.weight * fit.tx - fit.t * fit.x, fit.weight * fit.ty - fit.t * fit.y
        fit.speed_kmh = KMH * hypot(rise_x, rise_y) / spread


@inlined
def _age(fit: Record, time: float) -> None:
    """Fade the sums, and count their times from a new one."""
    gap = max(time - fit.time, 0.0)
    kept = exp(-min(gap, STALE_SECONDS) / FADE_SECONDS)
    fit.tt = kept * (fit.tt - 2 * gap * fit.t + gap * gap * fit.weight)
    fit.tx, fit.ty = kept * (fit.tx - gap * fit.x), kept * (fit.ty - gap * fit.y)
    fit.t = kept * (fit.t - gap * fit.weight)
    fit.weight, fit.x, fit.y, fit.time = kept * fit.weight, kept * fit.x, kept * fit.y, time
