"""From chains of sightings to a table of tracks: smoothed, given one class each, and filled in."""

import math
from collections.abc import Iterator

import numpy as np

from tracker.columns import POINTS, ROTATED_BOXES
from tracker.data import TrackTable
from tracker.extras import hulls
from tracker.kernels.engine.sequence import TRACK_COLUMNS
from tracker.kernels.engine.state import FILTERS, FORM_FILTERS, Rotation
from tracker.kernels.geometry.overlap import POINT, UPRIGHT
from tracker.kernels.offline.smoothing import Path, smooth
from tracker.tracking.chains import Chains
from tracker.tracking.filling import fill_gaps
from tracker.tracking.sightings import Sightings

FORMS = "forms"  # the extra that holds the sides and angles of rotated boxes meanwhile


def finished(seen: Sightings, tracks: Chains) -> Iterator[TrackTable]:
    """A few tracks at a time. Their ids count from 1."""
    for first, batch in tracks.batches():
        found = _found(seen, batch, first + 1)
        for part in found, fill_gaps(seen, found, seen.times[batch.rows]):
            yield _as_shapes(part, seen.engine.shape)


def in_frame_order(parts: list[TrackTable]) -> TrackTable:
    """By frame and id. Each row is copied once, straight to its place."""
    order = np.lexsort(np.hstack([[part.ids, part.frames] for part in parts]))
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    del order
    extras = {name: np.empty((len(places), *values.shape[1:])) for name, values in parts[0].extras.items()}
    table = TrackTable(np.empty((len(places), TRACK_COLUMNS)), extras)
    for part, own in zip(parts, np.split(places, np.cumsum([len(part) for part in parts[:-1]])), strict=True):
        table.rows[own] = part.rows
        for name, values in part.extras.items():
            extras[name][own] = values
    return table


def filters_at_tips(seen: Sightings, chains: Chains) -> np.ndarray:
    """(C, 2, 4) by END and START."""
    return np.concatenate([_smoothed_boxes(seen, batch)[1] for _, batch in chains.batches()])


def _found(seen: Sightings, tracks: Chains, first_id: int) -> TrackTable:
    engine, rows, owners = seen.engine, tracks.rows, tracks.owners
    found, frames = TrackTable(np.empty((len(rows), TRACK_COLUMNS))), seen.frames[rows]
    if engine.settings[0].smoothing:
        found.boxes = _smoothed_boxes(seen, tracks)[0] + seen.pans(frames)
    else:  # Taking the pan out and putting it back would cost the last digit.
        found.boxes = seen.boxes(rows) if engine.points is None else seen.recording.table.boxes[rows]
    found.frames, found.ids, found.scores = frames, first_id + owners, seen.scores[rows]
    found.classes = tracks.vote(seen.classes, seen.scores)[owners]
    found.detection_index = rows - seen.frames.searchsorted(frames)
    if engine.rotation:
        found.extras = {FORMS: _smoothed_forms(seen, tracks)}
    return found


def _smoothed_boxes(seen: Sightings, chains: Chains) -> tuple[np.ndarray, np.ndarray]:
    """With the camera's pan taken out."""
    boxes = seen.boxes(chains.rows) - seen.pans(seen.frames[chains.rows])
    return _smoothed(seen, chains, None, boxes)


def _smoothed_forms(seen: Sightings, chains: Chains) -> np.ndarray:
    """Each chain's angles run on across the wrap, so that a gap is filled by the short way round."""
    forms = np.ascontiguousarray(seen.recording.table.extras[ROTATED_BOXES][chains.rows, 2:], np.float64)
    return _smoothed(seen, chains, seen.engine.rotation, forms)[0]


def _smoothed(
    seen: Sightings, chains: Chains, rotation: Rotation | None, values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The values smoothed, and the chains' filters at both tips."""
    path = Path(chains.first_row, seen.times[chains.rows], values, seen.confidences[chains.rows])
    filters = FILTERS if rotation is None else FORM_FILTERS
    smoothed, tips = np.empty_like(values), np.zeros((len(chains.heads), 2), filters)
    smooth(seen.engine, rotation, path, tips, np.empty_like(values), smoothed)
    return smoothed, tips


def _as_shapes(tracks: TrackTable, shape: str) -> TrackTable:
    """From the boxes that stood for rotated ones or for points."""
    if shape == UPRIGHT:
        return tracks
    centres = (tracks.boxes[:, :2] + tracks.boxes[:, 2:]) / 2
    if shape == POINT:
        tracks.boxes, tracks.extras = np.tile(centres, 2), {POINTS: centres}
    else:
        rotated = np.column_stack([centres, tracks.extras[FORMS]])
        rotated[:, 4] -= math.tau * np.rint(rotated[:, 4] / math.tau)
        tracks.boxes, tracks.extras = hulls(rotated), {ROTATED_BOXES: rotated}
    return tracks
