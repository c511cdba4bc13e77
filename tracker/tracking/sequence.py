"""Tracking a whole recording in one call."""

from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from tracker.columns import EMBEDDINGS, IDENTITIES, SIGNATURES
from tracker.data import DetectionTable, TrackTable
from tracker.extras import gathered
from tracker.formats.dataframes import recording_detections
from tracker.kernels.engine.state import Engine
from tracker.tracking.embeddings import identities_in
from tracker.tracking.notices import warn_of_input
from tracker.tracking.offline import NO_JOINS, refine
from tracker.tracking.recording import Recording
from tracker.tracking.rows import shape_of, shapes_of
from tracker.tracking.settings import TrackerOptions, pack, resolve


class SequenceOptions(TrackerOptions, total=False):
    timestamps: ArrayLike | None
    camera_motions: ArrayLike | None
    embeddings: Any
    cuts: ArrayLike


class Refined(NamedTuple):
    rows: np.ndarray  # as from `track_sequence`
    joins: np.ndarray  # (J, 3) id, last frame before, first frame after: where two online tracks were linked


def track_sequence(
    rows: Any, fps: float = 30, offline: bool = False, **options: Unpack[SequenceOptions]
) -> np.ndarray:
    """Track rows of `frame, x1, y1, x2, y2[, score[, class]]`, in any order, or a table of detections.

    Returns the frame, then the columns of `Tracks`, for any shape; `detection_index` counts within the frame.
    Online, this equals `Tracker.update` on every frame from the first to the last. `offline` also uses the
    future. `timestamps` (seconds) and `camera_motions` (2x3 each) are indexed by frame number, `embeddings`
    has a row for each of `rows`, and `cuts` lists the frames that begin a new shot.
    """
    return shapes_of(_tracked(rows, fps, offline, **options)[1])


def refine_sequence(rows: Any, fps: float = 30, **options: Unpack[SequenceOptions]) -> Refined:
    """`track_sequence(offline=True)`, with a list of the places where it overruled the online tracker."""
    _, tracks, joins, _ = _tracked(rows, fps, True, **options)
    return Refined(shapes_of(tracks), joins)


def track_table(
    rows: Any, fps: float = 30, offline: bool = False, **options: Unpack[SequenceOptions]
) -> TrackTable:
    """`track_sequence` with named columns, and with the detections' extras and the tracks' identities."""
    return table_and_joins(rows, fps, offline, **options)[0]


def table_and_joins(rows: Any, fps: float, offline: bool, **options: Any) -> tuple[TrackTable, np.ndarray]:
    recording, tracks, joins, settings = _tracked(rows, fps, offline, **options)
    frames, extras = recording.table.frames, dict(recording.table.extras)
    extras.pop(SIGNATURES, None)
    embeddings = extras.pop(EMBEDDINGS, None)
    if extras:
        index = tracks.detection_index
        sources = np.where(index < 0, index, frames.searchsorted(tracks.frames) + index)
        tracks.extras = gathered(extras, sources) | dict(tracks.extras)
    if embeddings is not None and settings["appearance"] and len(tracks):
        times = recording.seconds_at(tracks.frames, settings["fps"])
        identities = identities_in(tracks, times, frames, embeddings, settings["identity_seconds"])
        if offline:  # What was learnt of a track later holds from its start.
            last = np.zeros(tracks.ids.max() + 1, np.int64)
            np.maximum.at(last, tracks.ids, np.arange(len(tracks)))
            identities = identities[last[tracks.ids]]
        tracks.extras = {**tracks.extras, IDENTITIES: identities}
    return tracks, joins


def _tracked(
    rows: Any,
    fps: float,
    offline: bool,
    *,
    timestamps: ArrayLike | None = None,
    camera_motions: ArrayLike | None = None,
    embeddings: Any = None,
    cuts: ArrayLike = (),
    preset: str = "default",
    **overrides: Any,
) -> tuple[Recording, TrackTable, np.ndarray, dict[str, Any]]:
    """Each shot is tracked by itself, and its ids follow those of the last."""
    rows, settings = recording_detections(rows), resolve(preset, {"fps": fps, **overrides})
    recording = Recording.checked(rows, settings["box_format"], timestamps, camera_motions, embeddings)
    if isinstance(rows, DetectionTable):  # Its boxes are corners.
        settings["box_format"] = shape_of(settings["box_format"])
    tables, joins, scenes, last_id = [], [], [], 0
    for shot in recording.shots(cuts):
        engine, tracks, links = (refine if offline else _online)(shot, pack(settings))
        if last_id:
            tracks.ids += last_id
        tables.append(tracks)
        joins.append(links + np.array([last_id, 0, 0]))
        scenes.append(engine.scene[0])
        last_id = int(tracks.ids.max(initial=last_id))
    warn_of_input(settings, scenes)
    return recording, TrackTable.joined([*filter(len, tables)] or tables[:1]), np.vstack(joins), settings


def _online(recording: Recording, settings: np.ndarray) -> tuple[Engine, TrackTable, np.ndarray]:
    engine, tracks, _ = recording.run(settings)
    return engine, tracks, NO_JOINS
