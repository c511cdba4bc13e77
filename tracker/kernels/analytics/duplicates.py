"""A detector may give an object a second box now and then, and the tracker that box a track of its own."""

import numpy as np

from tracker.kernels.analytics.sightings import TINY
from tracker.kernels.analytics.state import FIRST, LAST
from tracker.kernels.compiler import inlined, subroutine
from tracker.kernels.records import Record

RARER = 2.5  # A duplicate is seen so many times less often than the track that it shadows,
COVERED = 0.25  # whose box covers this share of its own.


@subroutine
def is_duplicate(tracks: np.ndarray, sightings: np.ndarray, slot: int, seen: Record) -> bool:
    """For a track whose newest box is `seen`."""
    track = tracks[slot]
    gap = (seen.time - sightings[slot, FIRST].time) / max(track.sightings - 1, 1)
    for other in range(len(tracks)):
        rival = tracks[other]
        if rival.sightings > track.sightings and rival.class_id == track.class_id:
            rival_gap = (sightings[other, LAST].time - sightings[other, FIRST].time) / (rival.sightings - 1)
            if RARER * rival_gap < gap and _covered(seen, sightings[other, LAST]) > COVERED:
                return True
    return False


@inlined
def _covered(box: Record, other: Record) -> float:
    width = max(min(box.x2, other.x2) - max(box.x1, other.x1), 0.0)
    height = max(min(box.y2, other.y2) - max(box.y1, other.y1), 0.0)
    return width * height / max((box.x2 - box.x1) * (box.y2 - box.y1), TINY)
