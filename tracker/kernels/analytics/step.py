"""One frame of tracks, and the end of a track."""

from math import nan
from typing import NamedTuple

import numpy as np

from tracker.columns import CLASS, SCORE
from tracker.kernels.analytics.heat import add_path, add_stand
from tracker.kernels.analytics.lines import close_passes, count_passes, note_passes
from tracker.kernels.analytics.sightings import (
    Step,
    amodal_of,
    anchor_of,
    complete,
    cut_ends,
    first_amodal,
    is_doubtful,
    is_finite,
    is_reshaped,
    is_stray,
    keep_to_course,
    learn_course,
    margin_of,
    seen_anchor,
)
from tracker.kernels.analytics.speed import measure, on_ground
from tracker.kernels.analytics.state import (
    ENDED,
    FIRST,
    HELD,
    LAST,
    NEW,
    STARTED,
    Measures,
    Scene,
    report,
)
from tracker.kernels.analytics.zones import close_visits, visit_zones
from tracker.kernels.compiler import inlined, kernel, subroutine
from tracker.kernels.records import Record

REST_SECONDS = 2.0  # A track that has stayed within a margin for so long is not moving.


class FrameOfTracks(NamedTuple):
    slots: np.ndarray  # (M,) of the rows, and then those of the tracks that end
    rows: np.ndarray  # (M, 8)
    time: float
    size: tuple[float, float]


@inlined
def most_events(lines: int, zones: int) -> int:
    """Of one track in one call, in which it can take three steps."""
    return 1 + 3 * (lines + 3 * zones)


@kernel
def move_tracks(
    scene: Scene, measures: Measures, frame: FrameOfTracks, readings: np.ndarray, first_row: int
) -> tuple[int, int]:
    """Move the tracks from `first_row` on, while there is room for their events.

    With a ground, (M, 3) `readings` get their metres and speeds. Returns the rows done, and the events.
    """
    count, rows, (width, height) = 0, frame.rows, frame.size
    for row in range(first_row, len(frame.slots)):
        slot = frame.slots[row]
        if count + most_events(len(scene.lines), len(scene.zones)) > len(scene.events):
            return row, count
        track, fit, seen = scene.tracks[slot], scene.fits[slot], scene.sightings[slot]
        last, held, new = seen[LAST], seen[HELD], seen[NEW]
        if row >= len(rows):
            if track.is_holding and not is_reshaped(last, held):
                keep_to_course(track, last, held)
                count = _advance(scene, measures, count, slot, held)
            count = _end(scene, count, slot)
            continue
        new.time, new.score, track.class_id = frame.time, rows[row, SCORE], rows[row, CLASS]
        new.x1, new.y1 = rows[row, 0] / width, rows[row, 1] / height
        new.x2, new.y2 = rows[row, 2] / width, rows[row, 3] / height
        if is_finite(new):
            if track.sightings == 0:
                count = _start(scene, count, slot, measures.anchor)
                count = _advance(scene, measures, count, slot, seen[FIRST])
            # A doubtful box is held until the next shows whether it was a stray.
            if track.is_holding and not is_stray(track, last, held, new):
                count = _advance(scene, measures, count, slot, held)
            track.is_holding = is_doubtful(track, last, new)
            if track.is_holding:
                seen[HELD] = new
            else:
                count = _advance(scene, measures, count, slot, new)
        if len(measures.to_metres):
            fit.metres_x, fit.metres_y = on_ground(measures.to_metres, seen_anchor(new, measures.anchor))
            readings[row, 0], readings[row, 1], readings[row, 2] = fit.metres_x, fit.metres_y, fit.speed_kmh
    return len(frame.slots), count


@inlined
def _start(scene: Scene, count: int, slot: int, anchor: float) -> int:
    """Begin at the track's first box, which can be from before it got its id."""
    track, first = scene.tracks[slot], scene.sightings[slot, FIRST]
    if not is_finite(first):
        scene.sightings[slot, FIRST] = scene.sightings[slot, NEW]
    scene.sightings[slot, LAST] = first
    complete(track, first)
    track.rest_x, track.rest_y = anchor_of(amodal_of(track), anchor)
    track.rest_time, track.velocity_x = first.time, nan
    return report(scene, count, STARTED, slot, 0, first)


@subroutine
def _advance(scene: Scene, measures: Measures, count: int, slot: int, seen: Record) -> int:
    track, last = scene.tracks[slot], scene.sightings[slot, LAST]
    start = amodal_of(track)
    complete(track, seen)
    step = Step(start, amodal_of(track), margin_of(track.width, track.height), last, seen)
    _measure(track, scene.fits[slot], measures, step)
    _pass_unseen(scene, slot, step)
    note_passes(scene, slot, step)
    count = count_passes(scene, count, slot, step)
    count = visit_zones(scene, count, slot, step)
    learn_course(track, last, seen)
    scene.sightings[slot, LAST] = seen
    track.sightings += 1
    track.is_located = True
    return count


@inlined
def _measure(track: Record, fit: Record, measures: Measures, step: Step) -> None:
    """Take the heat and the speed, and note whether the track rests."""
    x, y = point = anchor_of(step.end, measures.anchor)
    if measures.heat.size:
        start = anchor_of(step.start, measures.anchor)
        add_stand(measures.heat, start, point, step.after.time - step.before.time)
    if abs(x - track.rest_x) > step.margin.x or abs(y - track.rest_y) > step.margin.y:
        if measures.heat.size:  # From rest to rest, so that jitter makes no passes.
            add_path(measures.heat, (track.rest_x, track.rest_y), point)
        track.rest_x, track.rest_y, track.rest_time = x, y, step.after.time
    if len(measures.to_metres):
        measure(fit, on_ground(measures.to_metres, seen_anchor(step.after, measures.anchor)), step.after.time)


@inlined
def _pass_unseen(scene: Scene, slot: int, step: Step) -> None:
    """Once an object that came in over an edge is whole, its size tells what it passed unseen."""
    track, first, seen = scene.tracks[slot], scene.sightings[slot, FIRST], step.after
    is_whole_x = track.entering_x != 0 and not max(cut_ends(seen.x1, seen.x2))
    is_whole_y = track.entering_y != 0 and not max(cut_ends(seen.y1, seen.y2))
    if is_whole_x or is_whole_y:
        width, height = first.x2 - first.x1, first.y2 - first.y1
        whole_width = max(track.width, width) if is_whole_x else width
        whole_height = max(track.height, height) if is_whole_y else height
        began = first_amodal(track, first, whole_width, whole_height)
        seemed = first_amodal(track, first, width, height)
        note_passes(scene, slot, Step(began, seemed, step.margin, first, first))
        track.entering_x *= not is_whole_x
        track.entering_y *= not is_whole_y


@subroutine
def _end(scene: Scene, count: int, slot: int) -> int:
    track, last = scene.tracks[slot], scene.sightings[slot, LAST]
    if track.sightings == 0:
        return count
    whole = amodal_of(track)
    stand = Step(whole, whole, margin_of(track.width, track.height), last, last)
    is_resting = last.time - track.rest_time >= REST_SECONDS
    count = close_passes(scene, count, slot, stand, not is_resting)
    count = close_visits(scene, count, slot)
    track.sightings = 0
    return report(scene, count, ENDED, slot, 0, scene.sightings[slot, NEW])
