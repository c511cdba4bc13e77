"""A whole recording's detections, checked, and one pass of the engine over them."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tracker.boxes.detections import COLUMN_NAMES, as_detections, as_numbers
from tracker.boxes.inputs import COORDINATES
from tracker.columns import EMBEDDINGS, POINTS, ROTATED_BOXES, SIGNATURES
from tracker.data import Detections, DetectionTable, TrackTable
from tracker.errors import InputError
from tracker.kernels.engine.sequence import CLAIM, CURSOR, TRACK_COLUMNS, run_frames
from tracker.kernels.engine.state import NO_VECTORS, Engine
from tracker.kernels.geometry.overlap import POINT, ROTATED, UPRIGHT
from tracker.limits import MAX_FRAME
from tracker.tracking.embeddings import as_vectors, checked_embeddings
from tracker.tracking.engines import new_engine, with_joints, with_width
from tracker.tracking.pins import pinned
from tracker.tracking.refusals import camera_matrices, check_preset, make_room
from tracker.tracking.rows import engine_rows, joints_in, shape_of, shape_to_track

BATCH_ROWS = 4096  # whose appearance vectors are in single precision at once


class Pass(NamedTuple):
    engine: Engine  # as the last frame left it
    tracks: TrackTable  # the online result, or none if claims were asked for
    claims: np.ndarray  # (R,) CLAIM


class Recording(NamedTuple):
    table: DetectionTable  # in order of frames. Bare rows of upright boxes stay as they came.
    times: np.ndarray  # (F,) by frame, or empty
    cameras: np.ndarray  # (F, 2, 3) by frame, or empty

    @classmethod
    def checked(
        cls,
        rows: Any,
        box_format: str,
        timestamps: ArrayLike | None,
        camera_motions: ArrayLike | None,
        embeddings: Any,
    ) -> "Recording":
        table = _sorted_table(_as_table(rows, box_format), embeddings)
        times, cameras = np.empty(0), np.empty((0, 2, 3))
        if timestamps is not None and len(table):
            times = _per_frame(as_numbers(timestamps, "timestamps"), 1, table, "timestamps")
        if camera_motions is not None and len(table):
            cameras = _per_frame(camera_matrices(camera_motions, ndim=3), 3, table, "camera_motions")
        return cls(table, times, cameras)

    @property
    def looks(self) -> np.ndarray | None:
        """(R, W) appearance vectors: the user's, or else colour signatures."""
        extras = self.table.extras
        return extras.get(EMBEDDINGS, None if POINTS in extras else extras.get(SIGNATURES))

    def seconds_at(self, frames: np.ndarray, fps: float) -> np.ndarray:
        return self.times[frames.astype(np.int64)] if len(self.times) else frames / fps

    def backwards(self) -> "Recording":
        """The same played in reverse; row r becomes row R - 1 - r."""
        table = self.table.select(slice(None, None, -1))
        table.rows = table.rows.copy()
        last = int(table.rows[0, 0])
        table.frames = last - table.frames
        first = last - int(table.rows[-1, 0])
        times, cameras = self.times[first : last + 1], self.cameras[first : last + 1]
        if len(cameras):
            undone = np.linalg.inv(cameras[:, :, :2])
            inverses = np.concatenate([undone, -undone @ cameras[:, :, 2:]], axis=2)
            cameras = np.roll(inverses[::-1], 1, axis=0)
        return Recording(table, -times[::-1], cameras)

    def shots(self, cuts: ArrayLike) -> Iterator["Recording"]:
        """The parts that begin at these frames, and the one before them."""
        starts = self.table.frames.searchsorted(as_numbers(cuts, "cuts").ravel())
        for start, end in pairwise([0, *sorted({*starts} - {0, len(self.table)}), len(self.table)]):
            yield self._replace(table=self.table.select(slice(start, end)))

    def run(self, settings: np.ndarray, claims: bool = False) -> Pass:
        """Track from the first frame to the last, with packed settings."""
        table, progress = self.table, np.zeros(1, CURSOR)
        joints = joints_in(table.extras) if settings[0].weigh_cues else 0
        engine = with_joints(check_preset(new_engine(settings, table.box_format)), joints)
        all_rows = table.rows
        if joints or engine.shape != UPRIGHT:
            found = engine_rows(Detections(table.of_frame, table.extras), UPRIGHT, joints)
            all_rows = np.ascontiguousarray(np.column_stack([table.rows[:, 0], found]))
        if (looks := self.looks if settings[0].appearance else None) is not None:
            engine = with_width(engine, looks.shape[1], EMBEDDINGS in table.extras)
        out = _room_for_tracks(engine, 0 if claims else len(table))
        claimed = np.zeros(len(table) if claims else 0, CLAIM)
        cursor = progress[0]
        cursor.frame, cursor.camera_frame = table.rows[0, 0] if len(table) else 0, -1
        while cursor.row < len(table):
            end = len(table) if looks is None else self._end_of_batch(cursor.row)
            vectors = NO_VECTORS if looks is None else as_vectors(looks[cursor.row : end])
            rows, cursor.last_frame = all_rows[:end], table.rows[end - 1, 0]
            while refusal := run_frames(
                pinned(engine), progress, rows, self.times, self.cameras, vectors, out, claimed
            ):
                now = self.times[cursor.frame] if len(self.times) else 0.0
                try:
                    engine = make_room(engine, refusal, rows[cursor.row : cursor.end_row, 1:], now)
                except InputError as error:
                    raise InputError(f"frame {cursor.frame}: {error}") from None
        return Pass(engine, _as_tracks(out[: cursor.written], engine.shape), claimed)

    def _end_of_batch(self, start: int) -> int:
        frames = self.table.rows[:, 0]
        return bisect_right(frames, frames[min(start + BATCH_ROWS, len(frames)) - 1])


def no_tracks(engine: Engine) -> TrackTable:
    return _as_tracks(_room_for_tracks(engine, 0), engine.shape)


def _room_for_tracks(engine: Engine, count: int) -> np.ndarray:
    return np.empty((count, TRACK_COLUMNS + (COORDINATES[ROTATED] if engine.rotation else 0)))


def _as_tracks(out: np.ndarray, shape: str) -> TrackTable:
    tracks = TrackTable(out[:, :TRACK_COLUMNS])
    if shape == ROTATED:
        tracks.extras = {ROTATED_BOXES: out[:, TRACK_COLUMNS:]}
    elif shape == POINT:
        tracks.extras = {POINTS: tracks.boxes[:, :2]}
    return tracks


def _as_table(given: Any, box_format: str) -> DetectionTable:
    if isinstance(given, DetectionTable):
        if len(given):
            shape_to_track(box_format, given.box_format)
        extras = as_detections(Detections(given.of_frame, given.extras)).extras
        return DetectionTable(as_numbers(given.rows, "rows"), extras)
    rows, size = as_numbers(given, "rows"), COORDINATES[box_format]
    if rows.ndim and not len(rows):
        rows = np.empty((0, size + 3))
    if rows.ndim != 2 or not size + 1 <= rows.shape[1] <= size + 3:
        raise InputError(
            f"rows must have {size + 1} to {size + 3} columns, "
            f"frame, {COLUMN_NAMES[box_format]}[, score[, class]], not shape {rows.shape}"
        )
    if shape_of(box_format) == UPRIGHT:
        return DetectionTable(rows)
    found = as_detections(rows[:, 1:], box_format)
    return DetectionTable(np.column_stack([rows[:, 0], found.rows]), found.extras)


def _sorted_table(given: DetectionTable, embeddings: Any) -> DetectionTable:
    rows, extras = given.rows, dict(given.extras)
    frames = np.ascontiguousarray(rows[:, 0])
    if not (sound := (frames >= 0) & (frames <= MAX_FRAME) & (frames == np.floor(frames))).all():
        row = sound.argmin()
        raise InputError(
            f"row {row} has frame {frames[row]:g}, but frames are whole numbers from 0 to {MAX_FRAME:,}"
        )
    if (embeddings := extras.get(EMBEDDINGS) if embeddings is None else embeddings) is not None and len(rows):
        extras[EMBEDDINGS] = checked_embeddings(embeddings, len(rows))
    table = DetectionTable(np.require(rows, requirements=["C", "A", "W"]), extras)
    return table.select(np.argsort(frames, kind="stable")) if (frames[1:] < frames[:-1]).any() else table


def _per_frame(values: np.ndarray, ndim: int, table: DetectionTable, name: str) -> np.ndarray:
    last_frame = int(table.rows[-1, 0])
    if values.ndim != ndim or len(values) <= last_frame:
        raise InputError(
            f"{name} needs one entry for each frame from 0 to {last_frame}, not shape {values.shape}"
        )
    return np.require(values[: last_frame + 1], requirements=["C", "A", "W"])
