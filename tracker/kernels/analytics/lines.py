"""Counting lines. A track's passes through one cancel out until it is a margin clear, and then count."""

from math import inf

import numpy as np

from tracker.kernels.analytics.duplicates import is_duplicate
from tracker.kernels.analytics.grid import WORD_BITS, regions_in, swept_cells, words_for
from tracker.kernels.analytics.segments import NO_PASS, clearance, left_normal, pass_through, point_at
from tracker.kernels.analytics.sightings import Margin, Step, anchor_of, interpolate
from tracker.kernels.analytics.state import CROSSED_IN, CROSSED_OUT, SURE_SIGHTINGS, Scene, admits, report
from tracker.kernels.compiler import inlined, subroutine
from tracker.kernels.lanes import lowest_bit
from tracker.kernels.records import Record

GRAZE = 0.5  # Of a margin. A track that is no further over when it leaves a line's end has only grazed it.
UPRIGHT = 0.7  # The cosine from which a direction leads away from the top or the bottom edge.
UNSURE, CROSSED, CANCELLED = range(3)


@subroutine
def note_passes(scene: Scene, slot: int, step: Step) -> None:
    cells = swept_cells(scene, slot, step)
    for word in range(words_for(len(scene.lines))):
        near = regions_in(scene, cells, word)
        scene.unsettled[slot, word] |= near
        while near:
            _note_pass(scene, slot, word * WORD_BITS + lowest_bit(near), step)
            near &= near - 1


@inlined
def _note_pass(scene: Scene, slot: int, index: int, step: Step) -> None:
    line, passage = scene.lines[index], scene.passages[slot, index]
    start, end = anchor_of(step.start, line.anchor), anchor_of(step.end, line.anchor)
    net, latest, heading_y = 0, NO_PASS, 0.0
    for corner in range(line.first, line.end - 1):
        a, b = point_at(scene.points, corner), point_at(scene.points, corner + 1)
        share, side = pass_through(a, b, start, end)
        net += side
        if share > latest:
            latest, heading_y = share, side * left_normal(a, b)[1]
    if net:
        # One that was first seen on the line has come from neither side, so its latest pass decides.
        passage.pending = min(max(net + passage.pending * passage.is_placed, -1), 1)
        y = start[1] + latest * (end[1] - start[1])
        passage.sightings = 0
        passage.is_from_edge = _is_from_edge(scene.tracks[slot], y, heading_y, step.margin)
        interpolate(scene.passes[slot, index], step, latest)


@subroutine
def count_passes(scene: Scene, count: int, slot: int, step: Step) -> int:
    """Count the passes that a step has made certain."""
    for word in range(words_for(len(scene.lines))):
        lines = scene.unsettled[slot, word]
        while lines:
            bit = lowest_bit(lines)
            index = word * WORD_BITS + bit
            line, passage = scene.lines[index], scene.passages[slot, index]
            if passage.pending:
                passage.sightings = min(passage.sightings + 1, SURE_SIGHTINGS)
                count = _settle(scene, count, slot, index, step, passage.is_from_edge)
            elif not passage.is_placed:
                passage.is_placed = _verdict(scene.points, line, step, passage.pending) != UNSURE
            if passage.is_placed and not passage.pending:
                scene.unsettled[slot, word] &= ~(1 << bit)
            lines &= lines - 1
    return count


@subroutine
def close_passes(scene: Scene, count: int, slot: int, step: Step, is_moving: bool) -> int:
    """Someone who walks out of sight just past a line, as through a door, has crossed it."""
    for index in range(len(scene.lines)):
        passage = scene.passages[slot, index]
        if passage.pending:
            count = _settle(scene, count, slot, index, step, is_moving and passage.is_placed)
        passage.pending, passage.is_placed = 0, False
    return count


@inlined
def _settle(scene: Scene, count: int, slot: int, index: int, step: Step, waives_margin: bool) -> int:
    line, passage = scene.lines[index], scene.passages[slot, index]
    verdict = _verdict(scene.points, line, step, passage.pending)
    if verdict == UNSURE and not (waives_margin and passage.sightings == SURE_SIGHTINGS):
        return count
    is_wanted = verdict != CANCELLED and admits(scene, line, scene.tracks[slot].class_id)
    if is_wanted and not is_duplicate(scene.tracks, scene.sightings, slot, step.after):
        kind = CROSSED_IN if passage.pending > 0 else CROSSED_OUT
        count = report(scene, count, kind, slot, index, scene.passes[slot, index])
    passage.pending, passage.is_placed = 0, True
    return count


@subroutine
def _verdict(points: np.ndarray, line: Record, step: Step, side: int) -> int:
    """On a pass to a side, 1 for "in". A track may have gone back round an end of the line since."""
    point = anchor_of(step.end, line.anchor)
    nearest, depth, is_at_bend = inf, 0.0, False
    for corner in range(line.first, line.end - 1):
        a, b = point_at(points, corner), point_at(points, corner + 1)
        distance, leftwards, share = clearance(a, b, point, step.margin)
        if distance < nearest:
            nearest, depth = distance, side * leftwards
            is_at_bend = (share == 0 and corner > line.first) or (share == 1 and corner < line.end - 2)
    if nearest <= 1:
        return UNSURE
    return CROSSED if is_at_bend or depth >= GRAZE else CANCELLED


@inlined
def _is_from_edge(track: Record, y: float, heading_y: float, margin: Margin) -> bool:
    """Whether a pass leads away from an edge that cut the track, and that is nearer than a margin.

    A close object may stop before it is a margin past such a line, but it has come a long way unseen.
    """
    if heading_y < -UPRIGHT:
        return track.touched_bottom != 0 and 1 - y < margin.y
    return heading_y > UPRIGHT and track.touched_top != 0 and y < margin.y
