"""Lines and zones laid out in the arrays that the kernels read."""

from collections.abc import Mapping, Sequence
from math import inf

import numpy as np

from tracker.analytics.regions import ANCHORS, Line, Zone
from tracker.errors import InputError
from tracker.kernels.analytics import state
from tracker.kernels.analytics.grid import CELLS, WORD_BITS, words_for
from tracker.kernels.analytics.step import most_events
from tracker.points import Points

FAR = 100.0  # Frames. No box reaches so far beyond an edge.
NUDGE_X, NUDGE_Y = 1e-12, 3.14e-12  # Unlike, so that no diagonal border slides along itself.
SPARE_EVENTS = 256
STRIDE = 0.25  # Cells between the places at which a path is looked at.


def new_scene(lines: Sequence[Line], zones: Sequence[Zone], class_names: Mapping[int, str]) -> state.Scene:
    """With room for no track yet. The regions have no anchors until `set_anchors`."""
    regions, points, classes = np.zeros(len(lines) + len(zones), state.REGION), list[Points](), list[int]()
    first = 0
    for index, region in enumerate(list[Line | Zone]([*lines, *zones])):
        is_zone = isinstance(region, Zone)
        path = _outline(region.points) if is_zone else _past_the_edges(region.points)
        numbers, dwell = _class_numbers(region, class_names), getattr(region, "dwell", None) or inf
        spans = first, first + len(path), len(classes), len(classes) + len(numbers)
        regions[index] = (0, dwell, *spans)
        points.append(path)
        classes += numbers
        first += len(path)
    room = most_events(len(lines), len(zones)) + SPARE_EVENTS
    grid = np.concatenate([_grid([line.points for line in lines]), _grid(points[len(lines) :])])
    return state.Scene(
        lines=regions[: len(lines)],
        zones=regions[len(lines) :],
        points=np.array([point for path in points for point in path], np.float64).reshape(-1, 2),
        classes=np.array(classes, np.int64),
        anchors=np.zeros(2),
        grid=grid,
        occupancy=np.zeros(len(zones), np.int64),
        tracks=np.zeros(0, state.TRACK),
        sightings=np.zeros((0, 4), state.SIGHTING),
        fits=np.zeros(0, state.FIT),
        unsettled=np.zeros((0, len(grid)), np.int64),
        passages=np.zeros((0, len(lines)), state.PASSAGE),
        passes=np.zeros((0, len(lines)), state.SIGHTING),
        presence=np.zeros((0, len(zones)), np.int8),
        visits=np.zeros((0, len(zones)), state.VISIT),
        visit_ends=np.zeros((0, len(zones), 2), state.SIGHTING),
        events=np.zeros(room, state.EVENT),
        moments=np.zeros(room, state.SIGHTING),
    )


def with_slots(scene: state.Scene, slots: int) -> state.Scene:
    """The same, with room for more tracks."""
    tables = {}
    for name in state.PER_TRACK:
        old = getattr(scene, name)
        tables[name] = np.zeros((slots, *old.shape[1:]), old.dtype)
        tables[name][: len(old)] = old
    return scene._replace(**tables)


def set_anchors(scene: state.Scene, lines: Sequence[Line], zones: Sequence[Zone], default: str) -> None:
    scene.lines["anchor"] = [ANCHORS[line.anchor or default] for line in lines]
    scene.zones["anchor"] = [ANCHORS[zone.anchor or default] for zone in zones]
    anchors = [*scene.lines["anchor"], *scene.zones["anchor"]]
    scene.anchors[:] = min(anchors, default=0), max(anchors, default=0)


def _grid(paths: Sequence[Points]) -> np.ndarray:
    """Each path's bit is set in the cells that it runs through, and in some beside them."""
    grid = np.zeros((words_for(len(paths)), CELLS, CELLS), np.int64)
    for index, path in enumerate(paths):
        corners = np.multiply(path, CELLS)
        along = np.append(0, np.hypot(*np.diff(corners, axis=0).T).cumsum())
        stops = np.arange(0, along[-1] + STRIDE, STRIDE)
        around = [np.add.outer((-STRIDE, STRIDE), np.interp(stops, along, axis)) for axis in corners.T]
        columns, rows = np.clip(around, 0, CELLS - 1).astype(int)
        word, bit = divmod(index, WORD_BITS)
        grid[word, rows[:, None], columns] |= 1 << bit
    return grid


def _outline(corners: Points) -> Points:
    """Closed, and off the round numbers: a track right on a border is in by one test, out by another."""
    return tuple((x - NUDGE_X, y - NUDGE_Y) for x, y in (*corners, corners[0]))


def _past_the_edges(points: Points) -> Points:
    """A line that is drawn up to the frame's edge goes on beyond it, where cut boxes have their anchors."""
    return (*_beyond(points[0], points[1]), *points, *_beyond(points[-1], points[-2]))


def _beyond(end: tuple[float, float], neighbour: tuple[float, float]) -> Points:
    x, y = (
        FAR * (2 * value - 1) if value in (0, 1) and value != other else value
        for value, other in zip(end, neighbour, strict=True)
    )
    return () if (x, y) == end else ((x, y),)


def _class_numbers(region: Line | Zone, class_names: Mapping[int, str]) -> list[int]:
    if not region.classes:
        return []
    from tracker.detectors.classes import class_numbers  # It loads OpenCV, which nothing else here needs.

    try:
        return class_numbers(region.classes, class_names) or []
    except InputError as error:
        raise InputError(f"{type(region).__name__.lower()} {region.name!r}: {error}") from None
