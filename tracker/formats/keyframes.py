"""Tracks from keyframes with straight lines between them."""

import numpy as np

from tracker.columns import IDENTITIES, POINTS, ROTATED_BOXES
from tracker.data import TrackTable
from tracker.errors import InputError
from tracker.extras import hulls

MAX_BOXES = 20_000_000  # that a file may stand for


def by_track(tracks: TrackTable) -> TrackTable:
    """Tracks that are in order of frames, by id and then by frame."""
    return tracks.select(np.argsort(tracks.ids, kind="stable"))


def span_ends(tracks: TrackTable) -> np.ndarray:
    """For rows by track, whether each is the last before its track ends or skips frames."""
    return (np.diff(tracks.ids, append=np.nan) != 0) | (np.diff(tracks.frames, append=np.nan) != 1)


def play(
    keys: TrackTable, shown: np.ndarray, lasts: np.ndarray, last_frame: int, name: str, most: int = MAX_BOXES
) -> TrackTable:
    """Every frame's shapes, as a labelling tool shows the keyframes of the file `name`.

    `shown` tells whether a key is in sight on its own frame, and `lasts` whether it stays so until the next
    key, or without one until `last_frame`. `most` is what the file has left of its limit.
    """
    order = np.lexsort((shown, keys.frames, keys.ids))
    keys, shown, lasts = keys.select(order), shown[order], lasts[order]
    frames, continues = keys.frames, np.diff(keys.ids, append=np.nan) == 0
    room = np.where(continues, np.roll(frames, -1), np.maximum(last_frame, frames) + 1) - frames
    lengths = np.where(lasts, room, np.minimum(room, shown))
    if lengths.sum() > most:
        raise InputError(f"{name} stands for more than the limit of {MAX_BOXES:,} boxes; export it in parts")
    return interpolate(keys, lengths, continues)


def interpolate(keys: TrackTable, lengths: np.ndarray, continues: np.ndarray) -> TrackTable:
    """Repeat each row over `lengths` frames, and put all in order of frames.

    Where `continues` is set, the shape moves in a straight line to that of the next row, and turns the
    shorter way. What was detected on a row's own frame, such as a mask, is blank on the others.
    """
    source = np.repeat(np.arange(len(keys)), lengths)
    elapsed = np.arange(len(source)) - (np.cumsum(lengths) - lengths)[source]
    order = np.argsort(keys.frames[source] + elapsed, kind="stable")
    source, elapsed = source[order], elapsed[order]
    moving = np.flatnonzero(continues & (lengths > 1))

    def travelled(values: np.ndarray, has_angle: bool = False) -> np.ndarray:
        speeds = np.zeros_like(values)
        speeds[moving] = values[moving + 1] - values[moving]
        if has_angle:
            speeds[:, -1] = (speeds[:, -1] + np.pi) % (2 * np.pi) - np.pi
        speeds[moving] /= lengths[moving, None]
        return speeds.take(source, axis=0) * elapsed[:, None]

    tracks = keys.select(source)
    tracks.frames += elapsed
    tracks.boxes += travelled(keys.boxes)
    for name, values in tracks.extras.items():
        if name in (ROTATED_BOXES, POINTS):
            values += travelled(keys.extras[name], has_angle=name == ROTATED_BOXES)
        elif name != IDENTITIES:
            values[elapsed > 0] = 0
    if ROTATED_BOXES in tracks.extras:
        tracks.boxes = hulls(tracks.extras[ROTATED_BOXES])
    return tracks
