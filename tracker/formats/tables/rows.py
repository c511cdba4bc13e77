"""A table's cells as detections or tracks, or column by column, checked so that none is misread."""

import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple, TypeVar

import numpy as np
import polars as pl

from tracker.columns import IDENTITIES, NO_DETECTION
from tracker.data import DetectionTable, TrackTable
from tracker.errors import InputError, log
from tracker.formats.tables.cells import Cells
from tracker.formats.tables.extras import read_ground, read_masks, read_shapes
from tracker.formats.tables.header import BOX_COLUMNS, HEADER_ADVICE, SOURCES
from tracker.formats.text import from_text
from tracker.limits import MAX_FRAME

MAX_ID = 2**53 - 1  # Larger whole numbers would merge as floats.
MAX_CLASS = 2**31 - 1
NOT_GIVEN = -1
FEWEST_TO_JUDGE = 10
BLOCK_ROWS = 8192

Table = TypeVar("Table", DetectionTable, TrackTable)


class Classes(NamedTuple):
    numbers: np.ndarray | None  # of each row, if the file has classes
    names: dict[int, str]
    names_only: bool = False  # The numbers are then ours, in alphabetical order.


def detections_in(cells: Cells, frames: np.ndarray, **extras: np.ndarray) -> tuple[DetectionTable, Classes]:
    """`extras` are in the file's order, and are sorted with its rows."""
    (corners, shapes), scores = read_geometry(cells), _read_scores(cells)
    _check_scores(cells, scores)
    classes = read_classes(cells)
    rows = as_rows([frames, *corners, scores, 0 if classes.numbers is None else classes.numbers])
    return in_frame_order(DetectionTable(rows, shapes | read_masks(cells) | extras), frames), classes


def tracks_in(cells: Cells, frames: np.ndarray) -> TrackTable:
    corners, shapes = read_geometry(cells)
    columns = [frames, *corners, read_ids(cells), _read_scores(cells)]
    classes = read_classes(cells).numbers
    rows = as_rows([*columns, 0 if classes is None else classes, NO_DETECTION])
    extras = shapes | read_masks(cells) | read_ground(cells)
    if "identity" in cells:
        extras[IDENTITIES] = _whole_numbers(cells, "identity", NOT_GIVEN, MAX_ID).astype(np.int64)
    return in_frame_order(TrackTable(rows, extras), frames)


def read_frames(cells: Cells, first_frame: int | None) -> tuple[np.ndarray, int]:
    """Frames from 0, and the number of the first frame in the file: 1, unless it has a frame 0."""
    if first_frame not in (None, 0, 1):
        raise InputError(f"the first frame is 0 or 1, not {first_frame!r}")
    for role in SOURCES:
        check_constant(cells, role, "give each its own file")
    first_frame = 0 if cells.is_export else first_frame
    frames = _whole_numbers(cells, "frame", first_frame or 0, MAX_FRAME)
    if first_frame is None:
        first_frame = int(frames.min(initial=1))
    return frames - first_frame, first_frame


def check_constant(cells: Cells, role: str, cure: str) -> None:
    if role in cells and len(values := cells.columns[role]):
        cells.refuse(values.ne_missing(values[0]), role, f"unlike the first row; {cure}")


def read_ids(cells: Cells) -> np.ndarray:
    if "id" not in cells:
        raise InputError(f"{cells.name} has no id column; add one, or score it with --detections")
    return _whole_numbers(cells, "id", NOT_GIVEN, MAX_ID)


def read_geometry(cells: Cells) -> tuple[list[np.ndarray], dict[str, np.ndarray]]:
    """The columns x1, y1, x2, y2, and the extras of any other shape that they are the hull of."""
    hulls, shapes = read_shapes(cells)
    return _read_corners(cells) if hulls is None else list(hulls.T), shapes


def _read_corners(cells: Cells) -> list[np.ndarray]:
    box_format, roles = next(item for item in BOX_COLUMNS.items() if all(role in cells for role in item[1]))
    x, y, width, height = map(cells.bounded, roles)
    if box_format == "xyxy":
        return [x, y, width, height]
    if box_format == "cxcywh":
        x, y = x - width / 2, y - height / 2
    if not cells.header and len(x):
        _check_is_mot(cells, x, y, width, height)
    return [x, y, x + width, y + height]


def _read_scores(cells: Cells) -> np.ndarray:
    """1 where the file gives none, which MOT text says with -1."""
    if "score" not in cells or _is_not_given(cells, "score"):
        return np.broadcast_to(1.0, len(cells.columns))
    return cells.bounded("score")


def read_classes(cells: Cells) -> Classes:
    """From a column of numbers, one of names, or both."""
    numbers = names = None
    for role in "class", "class_name":
        if role not in cells or not cells.columns[role].count():
            continue
        if cells.columns[role].dtype != pl.String:
            numbers = cells
            continue
        parsed = cells.columns[role].cast(pl.Float64, strict=False)
        if numbers is None and parsed.count() == cells.columns[role].count():
            numbers = replace(cells, columns=cells.columns.with_columns(parsed.alias("class")))
        elif role == "class_name" or 2 * parsed.count() < len(parsed):
            names = cells.columns[role].str.strip_chars()
        else:
            cells.refuse(parsed.is_null(), role, "but most classes are numbers; mend or delete the row")
    if numbers is None:
        return Classes(None, {}) if names is None else _number_names(cells, names)
    numbers.refuse(
        numbers.columns["class"].is_null(), "class", "but other rows have one; mend or delete the row"
    )
    if _is_not_given(numbers, "class") or _has_world_position(numbers):
        return Classes(None, {})
    classes = _whole_numbers(numbers, "class", 0, MAX_CLASS)
    if names is None or not names.count():
        return Classes(classes, {})
    pairs = pl.DataFrame({"number": classes, "name": names}).drop_nulls().unique("number", keep="first")
    return Classes(
        classes, {int(number): from_text(name) for number, name in sorted(pairs.rows())}, cells.is_export
    )


def class_key(name: str) -> str:
    """What the spellings of one class have in common."""
    return unicodedata.normalize("NFKC", name).casefold()


def as_rows(columns: Sequence[np.ndarray | float]) -> np.ndarray:
    """Side by side as float64, a block at a time so that each row is written while it is in the cache."""
    arrays = np.broadcast_arrays(*columns)
    rows = np.empty((len(arrays[0]), len(arrays)))
    for start in range(0, len(rows), BLOCK_ROWS):
        block = slice(start, start + BLOCK_ROWS)
        for position, array in enumerate(arrays):
            rows[block, position] = array[block]
    return rows


def in_frame_order(table: Table, frames: np.ndarray) -> Table:
    """Keeps the order within a frame."""
    return table.select(np.argsort(frames, kind="stable")) if (frames[1:] < frames[:-1]).any() else table


def _check_scores(cells: Cells, scores: np.ndarray) -> None:
    if scores.min(initial=0) == NOT_GIVEN and ((scores >= 0) | (scores == NOT_GIVEN)).all():
        cells.refuse(scores == NOT_GIVEN, "score", "but other rows have a score; give all rows one, or none")
    if "score" not in cells and "kp0_score" not in cells:
        for name in cells.header:
            if "score" in name.lower() or get_close_matches(name.lower(), ("score", "conf", "confidence")):
                log.warning(
                    "%s: column %r is not read; name it score if it holds the scores.", cells.name, name
                )


def _number_names(cells: Cells, names: pl.Series) -> Classes:
    cells.refuse(names.is_null(), names.name, "but other rows have one; mend or delete the row")
    spellings = {name: class_key(from_text(name)) for name in names.unique(maintain_order=True)}
    number_of_key = {key: number for number, key in enumerate(sorted(set(spellings.values())))}
    number_of = {name: number_of_key[key] for name, key in spellings.items()}
    first_spellings = {number: from_text(name) for name, number in reversed(number_of.items())}
    numbers = names.replace_strict(number_of, return_dtype=pl.Float64).to_numpy()
    return Classes(numbers, dict(sorted(first_spellings.items())), names_only=True)


def _has_world_position(cells: Cells) -> bool:
    """In MOT text of ten columns, the last three are a position unless the tenth is -1."""
    return "z" in cells and (not _is_not_given(cells, "z") or bool(_fractional(cells["class"]).any()))


def _is_not_given(cells: Cells, role: str) -> bool:
    return (cells.columns[role] == NOT_GIVEN).all()


def _fractional(values: np.ndarray) -> np.ndarray:
    return values != np.floor(values)


def _whole_numbers(cells: Cells, role: str, lowest: int, highest: int) -> np.ndarray:
    values = cells[role]
    cure = "mend or delete the row" if cells.header else f"if this is not MOT text, {HEADER_ADVICE}"
    faulty = _fractional(values) | (values < lowest) | (values > highest)
    cells.refuse(faulty, role, f"not a whole number from {lowest} to {highest}; {cure}")
    return values


def _check_is_mot(cells: Cells, x: np.ndarray, y: np.ndarray, width: np.ndarray, height: np.ndarray) -> None:
    """Without a header, only the values can show that the columns are not frame, id, x, y, width, height."""
    read_ids(cells)
    if height[0] <= 1 and height.max() <= 1 and width.min() > 2:
        cells.refuse(height <= 1, "height", f"more like a score, so this is not MOT text; {HEADER_ADVICE}")
    if (
        len(x) >= FEWEST_TO_JUDGE
        and (width > x).all()
        and (height > y).all()
        and (width - x).std() < width.std() / 2
    ):
        problem = f"and in every row it looks like a corner, which MOT text does not hold; {HEADER_ADVICE}"
        cells.refuse(width > x, "width", problem)
