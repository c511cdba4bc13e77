"""Tracks as MOT text, CSV, JSON Lines or Parquet."""

import io
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tracker.columns import ID, IDENTITIES, KEYPOINTS, MASKS, POINTS, ROTATED_BOXES, SPEED_KMH
from tracker.data import ClassNames, Tracks, TrackTable, names_by_number
from tracker.errors import InputError, TrackerError, log
from tracker.extras import format_of
from tracker.files import StrPath, replacing, write_whole
from tracker.formats.dataframes import (
    as_series,
    as_track_table,
    checked_fps,
    has_named_columns,
    named_classes,
    read_data_frame,
    with_polygons,
)
from tracker.formats.exports.annotations import BATCH_ROWS
from tracker.formats.sources import read_table
from tracker.formats.tables.extras import Arrays, extra_columns, shape_columns, written_extras
from tracker.formats.tables.rows import read_classes, read_frames, tracks_in
from tracker.formats.text import as_text

SUFFIXES = (".txt", ".csv", ".jsonl", ".parquet")
FLUSH_SECONDS = 1.0
SINGLE_PRECISION_REACH = 1 << 16  # Up to here, float32 is finer than a hundredth of a pixel.
_OTHER_SUFFIXES = "end the name in .csv, .jsonl or .parquet"


class TrackFile(NamedTuple):
    table: TrackTable
    class_names: dict[int, str]


def check_track_path(path: StrPath, extras: Collection[str] = ()) -> str:
    """The suffix that decides the format, which must hold the shape that these `extras` stand for.

    A pipe or a device without a suffix gets MOT text.
    """
    file = Path(path)
    suffix = file.suffix.lower() or (".txt" if file.is_fifo() or file.is_char_device() else "")
    if suffix not in SUFFIXES:
        raise InputError(
            f"cannot tell the format of {path}; end its name in .txt (MOT), .csv, .jsonl or .parquet"
        )
    _check_holds(suffix, extras)
    return suffix


def write_tracks(path: StrPath, rows: Any, fps: float = 30, class_names: ClassNames = ()) -> None:
    """Write the result of `track_sequence`, a `TrackTable` or a data frame.

    Their frames count from 0, and the file's from 1.
    """
    check_track_path(path)
    tracks = as_track_table(rows)
    if not np.array_equal(tracks.rows[:, 0], tracks.frames.clip(0)):
        raise InputError("the tracks' frames are not whole numbers from 0; put them in the first column")
    times = tracks.frames / checked_fps(fps)
    if has_named_columns(rows):
        class_names = read_classes(read_data_frame(rows)).names | names_by_number(class_names)
    with replacing(path) as draft, TrackWriter(draft, class_names) as writer:
        writer.write_table(tracks, times)


def read_track_table(path: StrPath, first_frame: int | None = None) -> TrackFile:
    """A file's tracks with all their extras, and its class names. It may be an annotation tool's export."""
    cells = read_table(path)
    return TrackFile(tracks_in(cells, read_frames(cells, first_frame)[0]), read_classes(cells).names)


def read_tracks(path: StrPath, first_frame: int | None = None) -> np.ndarray:
    """Rows as `track_sequence` gives them for the shape: frames from 0, and every `detection_index` -1."""
    table = read_track_table(path, first_frame).table
    shapes = table.extras.get(ROTATED_BOXES, table.extras.get(POINTS))
    return table.rows if shapes is None else np.column_stack([table.frames, shapes, table.rows[:, -4:]])


class TrackWriter(AbstractContextManager["TrackWriter"]):
    """Writes tracks as they come, about once a second. The first of them settle the columns.

    A text file always ends in a whole row. Parquet is put together on closing.
    """

    def __init__(self, path: StrPath, class_names: ClassNames = ()) -> None:
        self._suffix = check_track_path(path)
        names = names_by_number(class_names)
        self._names = {key: as_text(name) for key, name in names.items()} if self._suffix == ".csv" else names
        self._waiting: list[tuple[int, float, np.ndarray, Arrays]] = []
        self._waiting_rows, self._flushed_at = 0, monotonic()
        self._first_extras: Arrays | None = None  # without their rows
        self._left_out: set[str] = set()
        self._batches = 0
        self._stack = ExitStack()
        self._file = self._stack.enter_context(io.FileIO(path, "w"))
        self._parts: list[pl.LazyFrame] = []  # Parquet's batches
        self._scratch: Path | None = None

    def __exit__(self, *error: object) -> None:
        self.close()

    def write(self, frame: int, time: float, tracks: Any) -> None:
        """Add one frame's `Tracks`, their array or their data frame. `frame` is its index from 0."""
        rows, extras = _of_one_frame(tracks)
        if len(rows):
            self._waiting.append((frame, time, rows, self._like_the_first(extras, rows)))
            self._waiting_rows += len(rows)
        is_due = self._suffix != ".parquet" and monotonic() - self._flushed_at >= FLUSH_SECONDS
        if is_due or self._waiting_rows >= BATCH_ROWS:
            self.flush()

    def write_table(self, tracks: TrackTable, times: np.ndarray) -> None:
        """Add the tracks of many frames, with the time of each row."""
        self.flush()
        tracks = TrackTable(tracks.rows, self._like_the_first(tracks.extras, tracks.of_frame))
        for start in range(0, len(tracks), BATCH_ROWS):
            batch = slice(start, start + BATCH_ROWS)
            self._append(tracks.select(batch), times[batch])

    def flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        self._waiting_rows, self._flushed_at = 0, monotonic()
        if waiting:
            frames, times, tracks, extras = zip(*waiting, strict=True)
            counts = [len(rows) for rows in tracks]
            rows = np.column_stack([np.repeat(frames, counts), np.concatenate(tracks)])
            joined = {name: np.concatenate([each[name] for each in extras]) for name in extras[0]}
            self._append(TrackTable(rows, joined), np.repeat(times, counts))
            if self._parts:
                self._move_to_disk()

    def close(self) -> None:
        if self._file.closed:
            return
        with self._stack:
            self.flush()
            if not self._batches:  # The header alone.
                self._append(TrackTable(np.empty((0, 9)), self._first_extras), np.empty(0))
            if self._parts:
                with _explained():
                    pl.concat(self._parts).sink_parquet(self._file)

    def _like_the_first(self, extras: Mapping[str, np.ndarray], rows: np.ndarray) -> Arrays:
        """The extras that the file has columns for. Those that a frame lacks are blank."""
        if not extras and self._first_extras == {}:
            return {}
        given = written_extras(extras)
        if self._first_extras is None:
            _check_holds(self._suffix, given)
            self._first_extras = {} if self._suffix == ".txt" else {name: given[name][:0] for name in given}
        first = self._first_extras
        changed = any(given[name].shape[1:] != first[name].shape[1:] for name in given if name in first)
        if changed or format_of(given) != format_of(first):
            raise InputError(
                "these tracks have another shape than the file's first; give them their own file"
            )
        self._warn_of(given.keys() - first.keys() - self._left_out)
        return {
            name: given[name] if name in given else _blank(name, first[name], rows[:, ID]) for name in first
        }

    def _warn_of(self, left_out: set[str]) -> None:
        self._left_out |= left_out
        if self._suffix != ".txt" and left_out:
            log.warning(
                "The file's first tracks had no %s, so it has no column for them.",
                " or ".join(sorted(left_out)),
            )
        elif lost := sorted(left_out & {KEYPOINTS, MASKS, SPEED_KMH}):
            log.warning("MOT text cannot hold %s; to keep them, %s.", " or ".join(lost), _OTHER_SUFFIXES)

    def _append(self, tracks: TrackTable, times: np.ndarray) -> None:
        text = io.BytesIO()
        if self._suffix == ".txt":
            _as_mot(tracks).write_csv(text, include_header=False, line_terminator=",-1,-1,-1\n")
        elif self._suffix == ".csv":
            self._as_named(tracks, times).write_csv(text, include_header=not self._batches)
        elif self._suffix == ".jsonl":
            with_polygons(self._as_named(tracks, times)).write_ndjson(text)
        else:
            self._parts.append(with_polygons(self._as_named(tracks, times)).lazy())
        with _explained():
            write_whole(self._file, text.getbuffer())
        self._batches += 1

    def _move_to_disk(self) -> None:
        """Parquet's last batch, so that a stream's memory stays flat."""
        with _explained():
            self._scratch = self._scratch or Path(self._stack.enter_context(TemporaryDirectory("-tracks")))
            self._parts[-1].sink_ipc(file := self._scratch / str(self._batches))
        self._parts[-1] = pl.scan_ipc(file, glob=False)

    def _as_named(self, tracks: TrackTable, times: np.ndarray) -> pl.DataFrame:
        shape, more = shape_columns(tracks.boxes, tracks.extras), extra_columns(tracks.extras)
        scores = tracks.scores
        if self._suffix != ".parquet":
            shape, more, scores = shortened(shape), shortened(more), scores.astype(np.float32)
        start = {"frame": tracks.frames + 1, "time": np.asarray(times, np.float64).round(6), "id": tracks.ids}
        table = pl.DataFrame(start | shape | {"score": scores, "class": tracks.classes})
        return table.hstack([named_classes(table["class"].to_numpy(), self._names), *as_series(more)])


def shortened(columns: Arrays) -> Arrays:
    """In single precision where that is fine enough: short digits at any scale, pixels or fractions."""
    singles = {
        name: values.astype(np.float32) for name, values in columns.items() if values.dtype.kind == "f"
    }
    too_far = any((abs(values) >= SINGLE_PRECISION_REACH).any() for values in singles.values())
    return columns if too_far else columns | singles


def _as_mot(tracks: TrackTable) -> pl.DataFrame:
    x1, y1, x2, y2 = tracks.boxes.T
    box = shortened({"left": x1, "top": y1, "width": x2 - x1, "height": y2 - y1})
    return pl.DataFrame(
        {"frame": tracks.frames + 1, "id": tracks.ids, **box, "score": tracks.scores.astype(np.float32)}
    )


def _of_one_frame(tracks: Any) -> tuple[np.ndarray, Mapping[str, np.ndarray]]:
    """A copy of the (M, 8) rows, and their extras."""
    if isinstance(tracks, Tracks):
        return tracks.rows.copy(), tracks.extras
    if has_named_columns(tracks):
        table = tracks_in(read_data_frame(tracks, needs_frame=False), np.zeros(len(tracks)))
    elif (rows := np.array(tracks, np.float64)).shape[1:] == (8,) or not rows.size:
        return rows, {}
    else:
        table = as_track_table(np.pad(np.atleast_2d(rows), ((0, 0), (1, 0))))
    return table.of_frame, table.extras


def _blank(name: str, like: np.ndarray, ids: np.ndarray) -> np.ndarray:
    if name == IDENTITIES:
        return ids
    return np.full((len(ids), *like.shape[1:]), None if name == MASKS else np.nan)


def _check_holds(suffix: str, extras: Collection[str]) -> None:
    for shape in ROTATED_BOXES, POINTS:
        if suffix == ".txt" and shape in extras:
            raise InputError(
                f"MOT text cannot hold {shape.replace('_', ' ')}; for these tracks, {_OTHER_SUFFIXES}"
            )


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.ComputeError) as error:
        cure = "keep its reader open" if isinstance(error, BrokenPipeError) else "free some space"
        cause = getattr(error, "strerror", None) or error
        raise TrackerError(f"cannot write the tracks: {cause}; {cure} and run again") from error
