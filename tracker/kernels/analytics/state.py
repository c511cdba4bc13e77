"""What the kernels know of the regions, and what they keep of each track between frames."""

from typing import NamedTuple

import numpy as np

from tracker.kernels.compiler import inlined, subroutine
from tracker.kernels.records import Record, record

STARTED, CROSSED_IN, CROSSED_OUT, ENTERED, DWELLED, LEFT, ENDED = range(7)
# A track has only touched a zone until it is certain that the zone was entered.
OUTSIDE, TOUCHED, INSIDE, OVERSTAYED = range(4)
# A track's sightings: its first, the last one that was believed, a doubtful one, and the newest.
FIRST, LAST, HELD, NEW = range(4)
ENTRY, EXIT = range(2)
SURE_SIGHTINGS = 2  # Past a line or a border, where a track cannot get a margin clear of it.

# A line or a zone. Its points are first:end of all points, and its classes likewise; none stands for any.
# `anchor` is 0 for the top of a box and 1 for its bottom.
REGION = record("anchor dwell", "first end first_class end_class")

SIGHTING = record("time x1 y1 x2 y2 score")

# `x`, `top`, `width` and `height` are of the amodal box: the whole object, of which the frame's edges may
# cut off a part. `entering_x` is the side that cut the first box, -1 or 1, until one is whole; likewise y.
# The track has stayed within a margin of (`rest_x`, `rest_y`) since `rest_time`.
# `sightings` is 0 in a free slot. `is_located` is whether it has taken a step among these regions.
TRACK = record(
    "x top width height velocity_x velocity_y rest_x rest_y rest_time",
    "id identity class_id sightings is_located is_holding entering_x entering_y touched_top touched_bottom",
)

# Weighted sums for a straight fit of positions on the ground over time, which counts from `time`.
FIT = record("time since weight t tt x y tx ty metres_x metres_y speed_kmh")

# `pending` is the net number of passes through a line that are not yet counted, positive for "in".
# `is_placed` is whether the track was ever clear of the line. Of the latest pass, `sightings` counts those
# since, as far as it matters, and `is_from_edge` is whether it came from beyond the frame's edge.
PASSAGE = np.dtype(
    (np.record, [("pending", "i1"), ("sightings", "i1"), ("is_placed", "?"), ("is_from_edge", "?")])
)

# (`heading_x`, `heading_y`) is the inward normal of the border where the track came in, and
# `sightings` counts those since.
VISIT = record("heading_x heading_y", "is_within sightings")

EVENT = record("dwell speed_kmh", "kind id identity class_id region occupancy")


class Scene(NamedTuple):
    lines: np.ndarray  # (L,) REGION
    zones: np.ndarray  # (Z,) REGION
    points: np.ndarray  # (P, 2)
    classes: np.ndarray  # (C,)
    anchors: np.ndarray  # (2,) the highest and the lowest of all regions
    grid: np.ndarray  # (W, CELLS, CELLS) the set of regions whose line or border is in each cell
    occupancy: np.ndarray  # (Z,)
    tracks: np.ndarray  # (S,) TRACK, one for each slot
    sightings: np.ndarray  # (S, 4) SIGHTING
    fits: np.ndarray  # (S,) FIT
    unsettled: np.ndarray  # (S, W) the set of regions that need a look at every step, however far it is
    passages: np.ndarray  # (S, L) PASSAGE
    passes: np.ndarray  # (S, L) SIGHTING, at the pending pass
    presence: np.ndarray  # (S, Z) OUTSIDE to OVERSTAYED
    visits: np.ndarray  # (S, Z) VISIT, where not OUTSIDE
    visit_ends: np.ndarray  # (S, Z, 2) SIGHTING, at the ENTRY and the latest EXIT
    events: np.ndarray  # (E,) EVENT
    moments: np.ndarray  # (E,) SIGHTING, at each event


PER_TRACK = Scene._fields[Scene._fields.index("tracks") : Scene._fields.index("events")]


class Measures(NamedTuple):
    """What is taken of every track at one anchor, whatever the regions. Unwanted arrays are empty."""

    anchor: float
    to_metres: np.ndarray  # (3, 3)
    heat: np.ndarray  # (2, rows, columns)


@inlined
def admits(scene: Scene, region: Record, class_id: int) -> bool:
    for index in range(region.first_class, region.end_class):
        if scene.classes[index] == class_id:
            return True
    return region.first_class == region.end_class


@subroutine
def report(scene: Scene, count: int, kind: int, slot: int, region: int, moment: Record) -> int:
    """Add an event to the `count` so far, and return their new number."""
    event, track = scene.events[count], scene.tracks[slot]
    event.kind, event.region, event.speed_kmh = kind, region, scene.fits[slot].speed_kmh
    event.id, event.identity, event.class_id = track.id, track.identity, track.class_id
    scene.moments[count] = moment
    return count + 1
