"""Zones. A touch becomes a visit once the track is a margin inside, has stayed, or has gone right through.

The visit ends once the track is a margin outside. Both are timed at the border.
"""

from math import inf

import numpy as np

from tracker.kernels.analytics.grid import WORD_BITS, regions_in, swept_cells, words_for
from tracker.kernels.analytics.segments import clearance, left_normal, pass_through, point_at
from tracker.kernels.analytics.sightings import TINY, Margin, Point, Step, anchor_of, in_frame, interpolate
from tracker.kernels.analytics.state import (
    DWELLED,
    ENTERED,
    ENTRY,
    EXIT,
    INSIDE,
    LAST,
    LEFT,
    OUTSIDE,
    OVERSTAYED,
    SURE_SIGHTINGS,
    TOUCHED,
    Scene,
    admits,
    report,
)
from tracker.kernels.compiler import inlined, subroutine
from tracker.kernels.lanes import lowest_bit
from tracker.kernels.records import Record

STAY_SECONDS = 0.15
SHORTEST_VISIT = 0.001  # Seconds, as times are written.
TURNED_BACK = -0.5  # The cosine between the headings in and out, under which a track left the way it came.


@subroutine
def visit_zones(scene: Scene, count: int, slot: int, step: Step) -> int:
    cells, first_word = swept_cells(scene, slot, step), words_for(len(scene.lines))
    for word in range(first_word, len(scene.grid)):
        near = regions_in(scene, cells, word)
        zones, scene.unsettled[slot, word] = near | scene.unsettled[slot, word], 0
        while zones:
            bit = lowest_bit(zones)
            index = (word - first_word) * WORD_BITS + bit
            count = _visit(scene, count, slot, index, step, near & (1 << bit) != 0)
            if scene.presence[slot, index] != OUTSIDE:
                scene.unsettled[slot, word] |= 1 << bit
            zones &= zones - 1
    return count


@subroutine
def close_visits(scene: Scene, count: int, slot: int) -> int:
    for index in range(len(scene.zones)):
        presence, visit = scene.presence[slot, index], scene.visits[slot, index]
        if presence == TOUCHED and visit.sightings < SURE_SIGHTINGS:
            scene.presence[slot, index] = OUTSIDE
        elif presence != OUTSIDE:
            if visit.is_within:
                scene.visit_ends[slot, index, EXIT] = scene.sightings[slot, LAST]
            count = _close(scene, count, slot, index)
    return count


@inlined
def _visit(scene: Scene, count: int, slot: int, index: int, step: Step, is_near: bool) -> int:
    zone, visit = scene.zones[index], scene.visits[slot, index]
    start, end = in_frame(anchor_of(step.start, zone.anchor)), in_frame(anchor_of(step.end, zone.anchor))
    was_within = scene.presence[slot, index] != OUTSIDE and visit.is_within
    if is_near:
        _follow_border(scene, slot, index, step, start, end)
    if scene.presence[slot, index] == OUTSIDE:
        return count
    visit.sightings += 1
    until = step.after.time if visit.is_within else scene.visit_ends[slot, index, EXIT].time
    seconds = until - scene.visit_ends[slot, index, ENTRY].time
    if scene.presence[slot, index] == TOUCHED and seconds >= SHORTEST_VISIT:
        has_stayed = was_within and visit.is_within and seconds >= STAY_SECONDS
        if has_stayed or _is_clear(scene.points, zone, end, step.margin):
            count = _enter(scene, count, slot, index)
    if scene.presence[slot, index] == INSIDE and seconds >= zone.dwell:
        count = _overstay(scene, count, slot, index, step)
    if not visit.is_within and _is_clear(scene.points, zone, end, step.margin):
        count = _close(scene, count, slot, index)
    return count


@inlined
def _follow_border(scene: Scene, slot: int, index: int, step: Step, start: Point, end: Point) -> None:
    """Note where a step first came into the zone, where it last went out, and whether it ends within."""
    zone, visit = scene.zones[index], scene.visits[slot, index]
    first, last, is_within = inf, -inf, False
    first_normal = last_normal = 0.0, 0.0
    for corner in range(zone.first, zone.end - 1):
        a, b = point_at(scene.points, corner), point_at(scene.points, corner + 1)
        is_within ^= _meets_ray(a, b, end)
        share, side = pass_through(a, b, start, end)
        if side:
            x, y = left_normal(a, b)
            if share < first:
                first, first_normal = share, (side * x, side * y)
            if share > last:
                last, last_normal = share, (side * x, side * y)
    if scene.presence[slot, index] == OUTSIDE:
        if not (is_within or first < last):
            return
        scene.presence[slot, index] = TOUCHED
        (visit.heading_x, visit.heading_y), visit.sightings = first_normal, 0
        interpolate(scene.visit_ends[slot, index, ENTRY], step, min(first, 1.0))
    elif not (is_within or visit.is_within or first < last):
        return
    visit.is_within = is_within
    if not is_within:
        interpolate(scene.visit_ends[slot, index, EXIT], step, max(last, 0.0))
        onward = visit.heading_x * last_normal[0] + visit.heading_y * last_normal[1]
        if scene.presence[slot, index] == TOUCHED and (onward < TURNED_BACK or _began_within(visit)):
            scene.presence[slot, index] = OUTSIDE


@inlined
def _began_within(visit: Record) -> bool:
    return visit.heading_x == 0 and visit.heading_y == 0


@inlined
def _meets_ray(a: Point, b: Point, point: Point) -> bool:
    """A point is within a polygon if a ray to its right meets an odd number of edges."""
    x, y = point
    return (a[1] > y) != (b[1] > y) and x < a[0] + (y - a[1]) * (b[0] - a[0]) / (b[1] - a[1])


@subroutine
def _is_clear(points: np.ndarray, zone: Record, point: Point, margin: Margin) -> bool:
    """Whether every edge is more than one margin away."""
    for corner in range(zone.first, zone.end - 1):
        distance, _, _ = clearance(point_at(points, corner), point_at(points, corner + 1), point, margin)
        if distance <= 1:
            return False
    return True


@subroutine
def _close(scene: Scene, count: int, slot: int, index: int) -> int:
    entry, exit = scene.visit_ends[slot, index, ENTRY], scene.visit_ends[slot, index, EXIT]
    went_through = scene.presence[slot, index] == TOUCHED and not scene.visits[slot, index].is_within
    if went_through and exit.time - entry.time >= SHORTEST_VISIT:
        count = _enter(scene, count, slot, index)
    if scene.presence[slot, index] != TOUCHED:
        scene.occupancy[index] -= 1
        count = _report_visit(scene, count, LEFT, slot, index, exit)
    scene.presence[slot, index] = OUTSIDE
    return count


@subroutine
def _enter(scene: Scene, count: int, slot: int, index: int) -> int:
    if not admits(scene, scene.zones[index], scene.tracks[slot].class_id):
        return count
    scene.presence[slot, index] = INSIDE
    scene.occupancy[index] += 1
    return _report_visit(scene, count, ENTERED, slot, index, scene.visit_ends[slot, index, ENTRY])


@inlined
def _overstay(scene: Scene, count: int, slot: int, index: int, step: Step) -> int:
    """Report the moment at which the zone's dwell time ran out, which is seldom that of a frame."""
    dwell, moment = scene.zones[index].dwell, scene.moments[count]
    due = scene.visit_ends[slot, index, ENTRY].time + dwell
    seconds = max(step.after.time - step.before.time, TINY)
    interpolate(moment, step, max(due - step.before.time, 0.0) / seconds)
    moment.time, scene.presence[slot, index] = due, OVERSTAYED
    return _report_visit(scene, count, DWELLED, slot, index, moment)


@inlined
def _report_visit(scene: Scene, count: int, kind: int, slot: int, index: int, moment: Record) -> int:
    event = scene.events[count]
    event.dwell = moment.time - scene.visit_ends[slot, index, ENTRY].time
    event.occupancy = scene.occupancy[index]
    return report(scene, count, kind, slot, index, moment)
