"""From a track's boxes to the steps of its anchor: stray boxes are dropped, and cut ones completed."""

from math import isfinite, isnan, nan
from typing import NamedTuple

from tracker.kernels.compiler import inlined, subroutine
from tracker.kernels.records import Record

MARGIN_OF_WIDTH, MARGIN_OF_HEIGHT = 0.22, 0.2
MIN_MARGIN = 0.008
CUT_OF_BOX = 0.02  # Detectors put a cut side this near to the frame's edge, not on it.
COURSE_SECONDS = 0.5  # An object is expected to keep its course for so long.
TINY = 1e-9

Point = tuple[float, float]


class Margin(NamedTuple):
    x: float
    y: float


class Amodal(NamedTuple):
    """The upright middle of a whole object, which may reach beyond the frame."""

    x: float
    top: float
    height: float


class Step(NamedTuple):
    start: Amodal
    end: Amodal
    margin: Margin
    before: Record  # The sightings at either end.
    after: Record


@inlined
def anchor_of(whole: Amodal, anchor: float) -> Point:
    return whole.x, whole.top + anchor * whole.height


@inlined
def in_frame(point: Point) -> Point:
    """Just inside, so that it is within a zone that is drawn up to the edge."""
    return _inside(point[0]), _inside(point[1])


@inlined
def _inside(fraction: float) -> float:
    return min(fraction, 1 - TINY) if fraction > TINY else TINY  # NaN too, since cells are indexed by it.


@inlined
def cell_of(point: Point, rows: int, columns: int) -> tuple[int, int]:
    """The nearest row and column of a grid over the frame."""
    x, y = in_frame(point)
    return int(y * rows), int(x * columns)


@inlined
def amodal_of(track: Record) -> Amodal:
    return Amodal(track.x, track.top, track.height)


@inlined
def is_finite(seen: Record) -> bool:
    return isfinite(seen.x1 + seen.y1 + seen.x2 + seen.y2)


@inlined
def margin_of(width: float, height: float) -> Margin:
    return Margin(max(MARGIN_OF_WIDTH * width, MIN_MARGIN), max(MARGIN_OF_HEIGHT * height, MIN_MARGIN))


@inlined
def cut_ends(low: float, high: float) -> tuple[bool, bool]:
    """Whether the frame's edges cut either end of a box along one axis."""
    near = CUT_OF_BOX * (high - low)
    return abs(low) < near, abs(high - 1) < near


@inlined
def seen_anchor(seen: Record, anchor: float) -> Point:
    """NaN if the frame cuts a side that it depends on."""
    (left, right), (top, bottom) = cut_ends(seen.x1, seen.x2), cut_ends(seen.y1, seen.y2)
    if left or right or (top and anchor < 1) or (bottom and anchor > 0):
        return nan, nan
    return (seen.x1 + seen.x2) / 2, _mixed(seen.y1, seen.y2, anchor)


@subroutine
def complete(track: Record, seen: Record) -> None:
    """Set a track's amodal box. A cut box reaches beyond the edge, as far as the size that it last had."""
    left, track.width, side_x = _completed(seen.x1, seen.x2, track.width)
    track.top, track.height, side_y = _completed(seen.y1, seen.y2, track.height)
    track.x = left + track.width / 2
    if track.sightings == 0:
        track.entering_x, track.entering_y = side_x, side_y
    near = CUT_OF_BOX * track.height
    track.touched_top |= seen.y1 < near
    track.touched_bottom |= seen.y2 > 1 - near


@inlined
def _completed(low: float, high: float, size: float) -> tuple[float, float, int]:
    """Along one axis: the whole object's low end, its size, and the side that is cut, as -1, 0 or 1."""
    is_low_cut, is_high_cut = cut_ends(low, high)
    if is_low_cut == is_high_cut:
        return low, high - low, 0
    size = max(size, high - low)
    return (high - size, size, -1) if is_low_cut else (low, size, 1)


@inlined
def first_amodal(track: Record, first: Record, width: float, height: float) -> Amodal:
    """Where an object of this size stood, given the first box of a track that is still entering."""
    left = first.x2 - width if track.entering_x < 0 else first.x1
    top = first.y2 - height if track.entering_y < 0 else first.y1
    return Amodal(left + width / 2, top, height)


@inlined
def interpolate(moment: Record, step: Step, share: float) -> None:
    """Set `moment` to the sighting at a share of a step."""
    before, after = step.before, step.after
    moment.time, moment.score = before.time + share * (after.time - before.time), after.score
    moment.x1, moment.y1 = _mixed(before.x1, after.x1, share), _mixed(before.y1, after.y1, share)
    moment.x2, moment.y2 = _mixed(before.x2, after.x2, share), _mixed(before.y2, after.y2, share)


@inlined
def is_doubtful(track: Record, last: Record, new: Record) -> bool:
    """Whether a box breaks with the last one, so that only the next can tell whether to believe it."""
    return is_reshaped(last, new) or (_is_soon(last, new) and _off_course(track, last, new) > 1)


@subroutine
def is_stray(track: Record, last: Record, held: Record, new: Record) -> bool:
    """Whether the track has gone back to the shape or the course that it had before the held box."""
    if is_reshaped(last, held) and is_reshaped(new, held) and not is_reshaped(last, new):
        return True
    share = (held.time - last.time) / max(new.time - last.time, TINY)
    (x, y), (new_x, new_y) = _centre(last), _centre(new)
    detour = _margins_to(last, _centre(held), (_mixed(x, new_x, share), _mixed(y, new_y, share)))
    return _is_soon(last, held) and detour > max(_off_course(track, last, new), 1)


@inlined
def keep_to_course(track: Record, last: Record, held: Record) -> None:
    """No box follows to bear out a doubtful last one, so it goes only as far as its course agrees."""
    if not isnan(track.velocity_x):
        (x, y), (held_x, held_y) = _centre(last), _centre(held)
        way_x, way_y = _expected_way(track, last, held)
        beyond_x, beyond_y = _beyond(held_x - x, way_x), _beyond(held_y - y, way_y)
        held.x1, held.x2 = held.x1 - beyond_x, held.x2 - beyond_x
        held.y1, held.y2 = held.y1 - beyond_y, held.y2 - beyond_y


@inlined
def _beyond(step: float, way: float) -> float:
    """By how much a step lies outside the stretch from 0 to `way`."""
    return step - min(max(step, min(way, 0.0)), max(way, 0.0))


@inlined
def is_reshaped(last: Record, new: Record) -> bool:
    margin = margin_of(last.x2 - last.x1, last.y2 - last.y1)
    return (
        _resized(last.x1, last.x2, new.x1, new.x2) > margin.x
        or _resized(last.y1, last.y2, new.y1, new.y2) > margin.y
    )


@inlined
def _resized(low: float, high: float, new_low: float, new_high: float) -> float:
    """By how much, along one axis. It is no change if the shorter box is so because it is cut."""
    growth = new_high - new_low - (high - low)
    is_cut = cut_ends(low, high) if growth > 0 else cut_ends(new_low, new_high)
    return 0.0 if is_cut[0] or is_cut[1] else abs(growth)


@inlined
def learn_course(track: Record, last: Record, new: Record) -> None:
    seconds = new.time - last.time
    if seconds > 0:
        (x, y), (new_x, new_y) = _centre(last), _centre(new)
        track.velocity_x, track.velocity_y = (new_x - x) / seconds, (new_y - y) / seconds


@inlined
def _is_soon(last: Record, new: Record) -> bool:
    return 0 < new.time - last.time <= COURSE_SECONDS


@inlined
def _off_course(track: Record, last: Record, new: Record) -> float:
    (x, y), (way_x, way_y) = _centre(last), _expected_way(track, last, new)
    return _margins_to(last, _centre(new), (x + way_x, y + way_y))


@inlined
def _expected_way(track: Record, last: Record, new: Record) -> Point:
    """A track with no course yet is expected to stand."""
    seconds = new.time - last.time
    return (0.0, 0.0) if isnan(track.velocity_x) else (seconds * track.velocity_x, seconds * track.velocity_y)


@inlined
def _margins_to(seen: Record, point: Point, other: Point) -> float:
    margin = margin_of(seen.x2 - seen.x1, seen.y2 - seen.y1)
    return max(abs(point[0] - other[0]) / margin.x, abs(point[1] - other[1]) / margin.y)


@inlined
def _centre(seen: Record) -> Point:
    return (seen.x1 + seen.x2) / 2, (seen.y1 + seen.y2) / 2


@inlined
def _mixed(start: float, end: float, share: float) -> float:
    return start + share * (end - start)
