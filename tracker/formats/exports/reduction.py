"""Tracks reduced to the fewest keyframes that a labelling tool's straight lines need."""

from typing import NamedTuple

import numpy as np

from tracker.columns import MASKS, POINTS, ROTATED_BOXES
from tracker.data import TrackTable
from tracker.formats.exports.shapes import outlines, shapes_in, shown_keypoints, to_first_corner, unwound
from tracker.formats.keyframes import by_track, span_ends
from tracker.masks import Mask

DEFAULT_TOLERANCE = 0.06
MIN_SLACK_PIXELS = 0.5
# Jitter, as a deviation over the box's size. Up to the first it fits within the default tolerance and is left
# alone; from the second it is smoothed in full.
CALM, JITTERY = 0.025, 0.04
SMOOTHING_PASSES = 10
MOST_DEVIATIONS, MOST_SHIFT = 4, 0.25  # Smoothing moves an edge no further, in jitters and in sizes.
_FEWEST_ROWS, _SAMPLE_ROWS = 30, 5000
_MEDIAN_OF_NOISE = -1.48  # The product of two bends in a row, for white noise of deviation 1.
_DIRECTIONS = np.array([(np.cos(angle), np.sin(angle)) for angle in np.radians([0, 45, 90, 135])])


class Keyframes(NamedTuple):
    tracks: TrackTable  # by id and then by frame
    closes: np.ndarray  # of each row, whether the object is out of sight on the next frame


def reduce_to_keyframes(tracks: TrackTable, tolerance: float | None = None) -> Keyframes:
    """The fewest rows that keep each interpolated edge or point within `tolerance` of its box's size.

    Without a tolerance, the tracks' jitter is taken out first. Points need boxes, as from `sized_tracks`.
    """
    return fewest(prepared(tracks, tolerance), tolerance)


def prepared(tracks: TrackTable, tolerance: float | None) -> Keyframes:
    """Every row that can be a keyframe."""
    tracks = by_track(tracks)
    closes, shape = span_ends(tracks), shapes_in(tracks.extras)[0]
    if shape in ("skeleton", "polygon"):  # A filled row has neither, so the tool's own line crosses it.
        marks = (
            shown_keypoints(tracks)[1] if shape == "skeleton" else tracks.extras[MASKS][:, None].astype(bool)
        )
        drawn = np.flatnonzero(marks.any(axis=1))
        spans = (closes.cumsum() - closes)[drawn]
        return Keyframes(tracks.select(drawn), np.diff(spans, append=-1) != 0)
    if shape == "rotated":
        tracks.extras = {ROTATED_BOXES: unwound(tracks.extras[ROTATED_BOXES], np.roll(closes, 1))}
    if tolerance is None:
        _take_out_jitter(tracks, closes)
    return Keyframes(tracks, closes)


def fewest(rows: Keyframes, tolerance: float | None, turns_about_corner: bool = False) -> Keyframes:
    """Rotated boxes are interpolated by their centres, or by their first corners."""
    from tracker.kernels.offline.keyframes import Course, mark_keyframes

    tracks, closes = rows
    tolerance = DEFAULT_TOLERANCE if tolerance is None else tolerance
    values, slack = _values_and_slack(tracks, tolerance, turns_about_corner)
    course = Course(tracks.frames, _in_fours(values), _in_fours(slack))
    is_key = np.zeros(len(tracks), bool)
    mark_keyframes(course, np.flatnonzero(closes), np.full((len(tracks), 3), -1, np.int32), is_key)
    return Keyframes(tracks.select(is_key), closes[is_key])


def _values_and_slack(tracks: TrackTable, tolerance: float, by_corner: bool) -> tuple[np.ndarray, np.ndarray]:
    def slack_for(sizes: np.ndarray) -> np.ndarray:
        return (tolerance * sizes).clip(MIN_SLACK_PIXELS if tolerance else 1e-9, np.inf)

    shape, sides = shapes_in(tracks.extras)[0], _sides(tracks)
    if shape == "skeleton":
        places, visible = shown_keypoints(tracks)
        values = [*places.transpose(2, 0, 1), visible]  # A point's coming and going takes a key on each side.
        allowed = [*slack_for(sides).T[:, :, None], 0.25]
    elif shape == "polygon":
        values = [np.array(list(map(_reaches, tracks.extras[MASKS]))).reshape(-1, 2 * len(_DIRECTIONS))]
        allowed = [np.tile(slack_for(sides @ _DIRECTIONS.T**2), 2)]
    elif shape == "rotated":
        rotated = tracks.extras[ROTATED_BOXES]
        angle, slack = rotated[:, 4:], slack_for(_sizes(tracks)[:, :4])
        # Tools turn a box the shorter way. No line stays this near half a circle, so no turn is that long.
        heading = np.column_stack([np.cos(angle), np.sin(angle)])
        values = [(to_first_corner(rotated) if by_corner else rotated)[:, :4], angle, heading]
        allowed = [slack, slack[:, :1] * 2 / rotated[:, 2:4].max(axis=1, keepdims=True).clip(1), 0.5]
    else:
        places = _places(tracks)
        return places, np.tile(slack_for(sides), places.shape[1] // 2)
    slacks = [np.broadcast_to(slack, part.shape) for slack, part in zip(allowed, values, strict=True)]
    return np.hstack(values), np.hstack(slacks)


def _in_fours(columns: np.ndarray) -> np.ndarray:
    """(G, R, 4), filled up with zeros."""
    if spare := -columns.shape[1] % 4:
        columns = np.pad(columns, ((0, 0), (0, spare)))
    return np.ascontiguousarray(columns.reshape(len(columns), columns.shape[1] // 4, 4).swapaxes(0, 1), float)


def _places(tracks: TrackTable) -> np.ndarray:
    """A view of the corners, the rotated boxes or the points."""
    return tracks.extras.get(ROTATED_BOXES, tracks.extras.get(POINTS, tracks.boxes))


def _sizes(tracks: TrackTable) -> np.ndarray:
    """What each of `_places` is measured against. An angle is measured in radians."""
    if ROTATED_BOXES in tracks.extras:
        sides = tracks.extras[ROTATED_BOXES][:, 2:4]
        return np.column_stack([sides.min(axis=1), sides.min(axis=1), sides, np.ones(len(sides))])
    return _sides(tracks) if POINTS in tracks.extras else np.tile(_sides(tracks), 2)


def _sides(tracks: TrackTable) -> np.ndarray:
    x1, y1, x2, y2 = tracks.boxes.T
    return np.column_stack([x2 - x1, y2 - y1])


def _reaches(mask: Mask) -> np.ndarray:
    """The sides of the octagon round an outline, which follow its form better than a box's do."""
    along = outlines(mask)[0] @ _DIRECTIONS.T
    return np.append(along.min(axis=0), along.max(axis=0))


def _take_out_jitter(tracks: TrackTable, closes: np.ndarray) -> None:
    places = _places(tracks)
    inner = np.flatnonzero(~(closes | np.roll(closes, 1)))  # Rows with a neighbour on each side.
    sample = inner[:: len(inner) // _SAMPLE_ROWS + 1]
    jitter = _jitter(tracks, sample[~closes[sample + 1]])
    if strength := np.interp(jitter.max(), (CALM, JITTERY), (0, 1)):
        smooth = places.copy()
        for _ in range(SMOOTHING_PASSES):
            smooth[inner] += _bends(smooth, inner) / 4
        reach = strength * np.minimum(MOST_DEVIATIONS * jitter, MOST_SHIFT) * _sizes(tracks)
        places += (smooth - places).clip(-reach, reach)


def _jitter(tracks: TrackTable, rows: np.ndarray) -> np.ndarray:
    """The deviation of each of `_places` over its size, from `rows` and the rows after them.

    Noise bends a path one way and then straight back, nearly all the time. Motion, however brisk, keeps
    bending the same way, and a leap is rare, so neither is taken for it.
    """
    places = _places(tracks)
    if len(rows) < _FEWEST_ROWS:
        return np.zeros(places.shape[1])
    products = _bends(places, rows) * _bends(places, rows + 1) / _sizes(tracks.select(rows)).clip(1e-6) ** 2
    return np.sqrt(np.maximum(np.median(products, axis=0) / _MEDIAN_OF_NOISE, 0))


def _bends(places: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return places[rows - 1] - 2 * places[rows] + places[rows + 1]
