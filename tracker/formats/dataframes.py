"""Rows that callers hold in memory: arrays by position, and pandas, Polars and Arrow frames by name.

Frame numbers stay as they are given. Polars is loaded only once there is a data frame to read or to make.
"""

import re
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from tracker.data import ClassNames, Detections, Tracks, TrackTable, names_by_number
from tracker.errors import InputError, MissingDependencyError
from tracker.formats.tables.extras import Arrays, extra_columns, shape_columns
from tracker.formats.tables.header import SEGMENTATION
from tracker.limits import MAX_SCORE

if TYPE_CHECKING:
    import polars as pl

    from tracker.formats.tables.cells import Cells

NAME = "the data frame"
_NUMBERED = re.compile(r"(column_|field_|f)?\d+")  # What the libraries call columns that have no names.
_FRAME_TYPES = {
    "pandas": ["DataFrame"],
    "polars": ["DataFrame", "LazyFrame"],
    "pyarrow": ["Table", "RecordBatch"],
}
_UPRIGHT_WIDTH, _ROTATED_WIDTH, _POINT_WIDTH = 9, 10, 7
_TRACK_ROWS = (
    "(R, 9) rows of frame, x1, y1, x2, y2, id, score, class, detection_index,"
    " or the same with cx, cy, w, h, angle or x, y for the box"
)


def has_named_columns(source: object) -> bool:
    return not all(_NUMBERED.fullmatch(name) for name in _header(source))


def frame_detections(source: Any) -> Any:
    """One frame's `Detections`, if `source` is a data frame with named columns. Otherwise `source`."""
    if not has_named_columns(source):
        return source
    from tracker.formats.tables.rows import check_constant, detections_in

    cells = read_data_frame(source, needs_frame=False, keeps_bad_boxes=True)
    check_constant(cells, "frame", "give update one frame's rows, or give them all to track_sequence")
    table, classes = detections_in(cells, np.zeros(len(cells.columns)))
    if classes.names_only:
        raise InputError(
            "the classes have names only, which one frame cannot number as the next does;"
            " add a column class_id of numbers, or leave the names out"
        )
    return Detections(np.ascontiguousarray(table.of_frame), table.extras)


def recording_detections(source: Any) -> Any:
    """The `DetectionTable` of a data frame with named columns, or of `read_detections`. Else `source`."""
    if not has_named_columns(source):
        return source.table if hasattr(source, "class_names") and hasattr(source, "table") else source
    from tracker.formats.detections import detections_to_track
    from tracker.formats.tables.rows import read_frames

    cells = read_data_frame(source, keeps_bad_boxes=True)
    return detections_to_track(cells, read_frames(cells, 0)[0]).table


def read_data_frame(source: Any, needs_frame: bool = True, keeps_bad_boxes: bool = False) -> "Cells":
    import polars as pl

    from tracker.formats.tables.cells import cells_of

    if _library(source) != "pandas":
        table = source.collect() if isinstance(source, pl.LazyFrame) else pl.DataFrame(source)
        return cells_of(NAME, table.columns, table.to_series, needs_frame, keeps_bad_boxes)
    levels = [name for name in source.index.names if name is not None and name not in source.columns]
    flat = source.reset_index(levels) if levels else source  # The frame or the id may be in the index.
    return cells_of(
        NAME, _header(flat), lambda at: _from_pandas(flat.iloc[:, at]), needs_frame, keeps_bad_boxes
    )


def as_track_table(tracks: Any) -> TrackTable:
    """A `TrackTable`, a data frame, or the array of `track_sequence` for any shape, checked."""
    if has_named_columns(tracks):
        from tracker.formats.tables.rows import read_frames, tracks_in

        cells = read_data_frame(tracks)
        return tracks_in(cells, read_frames(cells, 0)[0])
    if isinstance(tracks, TrackTable):
        return TrackTable(checked_rows(tracks.rows, (_UPRIGHT_WIDTH,), _TRACK_ROWS), tracks.extras)
    rows = checked_rows(tracks, (_UPRIGHT_WIDTH, _ROTATED_WIDTH, _POINT_WIDTH), _TRACK_ROWS)
    if rows.shape[1] == _UPRIGHT_WIDTH:
        return TrackTable(rows)
    frames, shapes, rest = rows[:, 0], rows[:, 1:-4].copy(), rows[:, -4:]
    ids, scores, classes, indices = rest.T  # Detections have seven columns too, and MOT text has ten.
    if np.mod([ids, classes, indices], 1).any() or (classes < 0).any() or (abs(scores) > MAX_SCORE).any():
        raise InputError(f"the rows have shape {rows.shape}, and are not tracks; give {_TRACK_ROWS}")
    from tracker.formats.exports.shapes import track_table

    table = track_table(frames, shapes, ids, scores, classes)
    table.detection_index = indices
    return table


def checked_rows(rows: ArrayLike, widths: tuple[int, ...], expected: str) -> np.ndarray:
    """A caller's rows as finite float64, of one of `widths`."""
    try:
        array = np.asarray(rows, np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the rows are not a table of numbers; give {expected}") from error
    if array.shape == (0,):
        return array.reshape(0, widths[0])
    if array.ndim != 2 or array.shape[1] not in widths:
        raise InputError(f"the rows have shape {array.shape}; give {expected}")
    if not np.isfinite(array).all():
        raise InputError(
            f"row {np.isfinite(array).all(axis=1).argmin()} has a NaN or an infinity; take it out"
        )
    return array


def track_columns(tracks: Tracks | TrackTable) -> Arrays:
    """The id, the shape, the score and the class, under the names that files have."""
    shape = shape_columns(tracks.boxes, tracks.extras)
    return {"id": tracks.ids, **shape, "score": tracks.scores, "class": tracks.classes}


def to_polars(tracks: Any, fps: float | None = None, class_names: ClassNames = None) -> "pl.DataFrame":
    """One frame's `Tracks`, or the result of `track_sequence`, with the columns of a track file.

    Frames count from 0. `fps` adds `time`, and `class_names` adds `class_name`.
    """
    import polars as pl

    table = tracks if isinstance(tracks, Tracks) else as_track_table(tracks)
    columns: dict[str, Any] = {}
    if isinstance(table, TrackTable):
        columns = {"frame": table.frames} | ({"time": table.frames / checked_fps(fps)} if fps else {})
    columns |= track_columns(table)
    if class_names is not None:
        columns["class_name"] = named_classes(table.classes, names_by_number(class_names))
    columns["detection_index"] = table.detection_index
    return with_polygons(pl.DataFrame(columns).with_columns(as_series(extra_columns(table.extras))))


def to_pandas(tracks: Any, fps: float | None = None, class_names: ClassNames = None) -> Any:
    """As `to_polars`, for pandas."""
    try:
        import pandas as pd
    except ModuleNotFoundError as error:
        raise MissingDependencyError("pandas is not installed; run: pip install pandas") from error

    table = to_polars(tracks, fps, class_names)  # Its own to_pandas would need pyarrow.
    return pd.DataFrame(
        {each.name: each.to_list() if each.dtype.is_nested() else each.to_numpy() for each in table}
    )


def checked_fps(fps: float) -> float:
    if not fps > 0:
        raise InputError(f"fps is {fps}; give a rate above 0")
    return fps


def named_classes(classes: np.ndarray, names: dict[int, str]) -> "pl.Series":
    import polars as pl

    return pl.Series("class_name", classes).replace_strict(names, default=None, return_dtype=pl.String)


def as_series(columns: Arrays) -> list["pl.Series"]:
    """With null for NaN. Objects are text."""
    import polars as pl

    return [
        pl.Series(name, values.tolist(), pl.String)
        if values.dtype == object
        else pl.Series(name, values, nan_to_null=True)
        for name, values in columns.items()
    ]


def with_polygons(table: "pl.DataFrame") -> "pl.DataFrame":
    """Masks as lists in place of JSON text, for whatever can nest."""
    import polars as pl

    if SEGMENTATION not in table:
        return table
    return table.with_columns(pl.col(SEGMENTATION).str.json_decode(pl.List(pl.List(pl.Int32))))


def _library(source: object) -> str | None:
    """Which library's data frame this is, without importing any. A subclass counts, such as GeoPandas'."""
    for kind in type(source).__mro__:
        library = kind.__module__.partition(".")[0]
        if kind.__name__ in _FRAME_TYPES.get(library, ()):
            return library
    return None


def _header(source: Any) -> list[str]:
    """The names of a data frame's columns. Anything else has none."""
    library = _library(source)
    if library == "pandas":
        return ["_".join(map(str, name)) if isinstance(name, tuple) else str(name) for name in source.columns]
    if library == "polars":
        return source.collect_schema().names()
    return source.column_names if library == "pyarrow" else []


def _from_pandas(column: Any) -> "pl.Series":
    """Polars' own conversion needs pyarrow for text and for nullable numbers."""
    import polars as pl

    if column.dtype.kind in "fiub":
        return pl.Series(column.to_numpy(np.float64, na_value=np.nan))
    return pl.Series(column.to_numpy(object, na_value=None).tolist(), dtype=pl.Object)
