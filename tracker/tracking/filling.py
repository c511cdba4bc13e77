"""Fills a track's gaps with straight lines, where the object can hardly have been anywhere else."""

import numpy as np

from tracker.columns import NO_DETECTION
from tracker.data import TrackTable
from tracker.kernels.engine.state import Engine
from tracker.kernels.records import X, Y
from tracker.tracking.sightings import Sightings

MAX_GAP_FRAMES = 10_000
SAME_PLACE_SIDES = 0.15  # A gap of any length is filled if no edge moved further than this.


def fill_gaps(seen: Sightings, found: TrackTable, times: np.ndarray) -> TrackTable:
    """What to add to rows that are ordered by track and frame, and were seen at these times."""
    engine, missing, boxes = seen.engine, np.diff(found.frames) - 1, found.boxes
    gaps = np.flatnonzero((np.diff(found.ids) == 0) & (missing > 0) & (missing <= MAX_GAP_FRAMES))
    gaps = gaps[_are_safe(engine, boxes[gaps], boxes[gaps + 1], times[gaps + 1] - times[gaps])]
    counts = missing[gaps]
    before = np.repeat(gaps, counts)
    filled, after = found.select(before), found.select(before + 1)
    frames = filled.frames + 1 + np.arange(len(before)) - np.repeat(np.cumsum(counts) - counts, counts)
    elapsed = seen.recording.seconds_at(frames, engine.settings[0].fps) - times[before]
    share = (elapsed / np.maximum(times[before + 1] - times[before], 1e-9))[:, None]

    pan_before, pan, pan_after = map(seen.pans, (filled.frames, frames, after.frames))
    filled.boxes = pan + (1 - share) * (filled.boxes - pan_before) + share * (after.boxes - pan_after)
    filled.extras = {name: own + share * (after.extras[name] - own) for name, own in filled.extras.items()}
    filled.frames, filled.scores = frames, np.minimum(filled.scores, after.scores)
    filled.detection_index = NO_DETECTION
    return filled


def _are_safe(engine: Engine, before: np.ndarray, after: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """How far a path strays from the line halfway follows from the motion noise learnt from this footage."""
    settings, noise = engine.settings[0], engine.noise_model[0]
    if engine.points is not None:  # In spacings, for want of sides.
        motion = engine.points[0]
        stray = motion.deviation * seconds / (motion.period * motion.spacing)
    else:
        stray = np.sqrt(
            noise.position_noise[[X, Y]].sum() * seconds / 4
            + noise.velocity_noise[[X, Y]].sum() * seconds**3 / 192
        )
    sides = np.tile(before[:, 2:] - before[:, :2], 2)
    stayed = (abs(after - before) < SAME_PLACE_SIDES * sides).all(axis=1)
    return stayed | ((stray < settings.fill_stray) & (seconds <= settings.fill_seconds))
