"""A table's cells as columns of numbers, each row with its line, for errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import polars as pl

from tracker.errors import InputError
from tracker.formats.tables.header import NAMED, OPTIONAL, SEGMENTATION, may_have_gaps, roles_from_header
from tracker.limits import MAX_COORDINATE

LINE = "line"
PARSE_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)
SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"  # that may mark thousands
NO_VALUE = ("NA", "N/A", "#N/A", "null", "None")
_JSON = msgspec.json.Encoder(
    enc_hook=lambda value: value.tolist() if hasattr(value, "tolist") else str(value)
)


@dataclass(frozen=True)
class Cells:
    """Columns by role, and LINE. `header` says which may be text, and which may have gaps."""

    name: str
    columns: pl.DataFrame
    header: list[str]  # empty for MOT text
    row_word: str = "line"  # what LINE counts
    is_export: bool = False  # An annotation tool's frames count from 0, and its class numbers are ours.
    has_skeletons: bool = False  # as in `Export`
    keeps_bad_boxes: bool = False  # for the tracker, which counts them

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> np.ndarray:
        return self.columns[role].to_numpy()

    @property
    def is_keypoints_alone(self) -> bool:
        """Whether its boxes are only those round keypoints, and so tighter than a detector's."""
        return self.has_skeletons or ("kp0_x" in self and "x1" not in self and "cx" not in self)

    def without(self, role: str) -> "Cells":
        return replace(self, columns=self.columns.drop(role)) if role in self else self

    def refuse(self, faulty: pl.Series | np.ndarray, role: str, problem: str) -> None:
        """Raise for the first faulty row, if there is one."""
        if faulty.any():
            row = self.columns.filter(faulty).row(0, named=True)
            shown = "empty" if row[role] is None else repr(row[role]).removesuffix(".0")[:40]
            raise InputError(f"{self.name}, {self.row_word} {row[LINE]}: {role} is {shown}, {problem}")

    def bounded(self, role: str) -> np.ndarray:
        """A column of numbers that are in range, with NaN for any gaps that it may have."""
        values = self[role]
        if not -MAX_COORDINATE <= values.min(initial=0) <= values.max(initial=0) <= MAX_COORDINATE:
            excused = self.keeps_bad_boxes | (np.isnan(values) & may_have_gaps(role))
            faulty = ~((abs(values) <= MAX_COORDINATE) | excused)
            self.refuse(faulty, role, "which is out of range; mend or delete the row")
        return values


def cells_of(
    name: str,
    header: Sequence[str],
    column_at: Callable[[int], pl.Series],
    needs_frame: bool = True,
    keeps_bad_boxes: bool = False,
) -> Cells:
    """From columns that have types already. Only those that have a meaning are asked for."""
    roles = roles_from_header(header, name, needs_frame)
    columns = pl.DataFrame({role: _typed(column_at(position), role) for role, position in roles.items()})
    if len(columns):
        columns = columns.drop(each.name for each in columns if each.name in OPTIONAL and not each.count())
    cells = Cells(name, columns.with_row_index(LINE), list(header), "row", keeps_bad_boxes=keeps_bad_boxes)
    numeric = [each for each in columns if each.name not in NAMED]
    if any(each.dtype == pl.String for each in numeric):
        as_text = cells.columns.with_columns(each.cast(pl.String) for each in numeric)
        return to_numbers(replace(cells, columns=as_text))
    return cells


def _typed(column: pl.Series, role: str) -> pl.Series:
    """As numbers where it can be, else as text. A gap is null."""
    if role == SEGMENTATION and column.dtype != pl.String:
        return _masks_as_text(column.to_list())
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        numbers = column.cast(pl.Float64)
        numbers = numbers.fill_nan(None) if role in NAMED or role in OPTIONAL else numbers
        return numbers.cast(pl.String) if role == "class_name" else numbers
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series(
            [None if value is None else str(value) for value in column.to_list()], dtype=pl.String
        )
    return column.cast(pl.String).replace("", None)


def _masks_as_text(values: Sequence[object]) -> pl.Series:
    def as_json(mask: object) -> str | None:
        if isinstance(mask, dict) and isinstance(mask.get("counts"), bytes):  # as from pycocotools
            mask = mask | {"counts": mask["counts"].decode("latin-1")}
        return mask if isinstance(mask, str | None) else _JSON.encode(mask).decode()

    return pl.Series(SEGMENTATION, map(as_json, values), pl.String)


def to_numbers(cells: Cells, points_may_group: bool = False) -> Cells:
    """Convert the columns of text, but for class names. An optional column with no values is dropped."""
    columns = cells.columns
    if cells.header and len(columns):
        columns = columns.drop(each.name for each in columns if each.name in OPTIONAL and not each.count())
    roles = [role for role in columns.columns if role != LINE and not (cells.header and role in NAMED)]
    if with_gaps := list(filter(may_have_gaps, roles)):
        columns = columns.with_columns(pl.col(with_gaps).replace(NO_VALUE, None).fill_null("nan"))
    numbers = columns.select(pl.col(roles).cast(pl.Float64, strict=False))
    if points_may_group or any(column.has_nulls() for column in numbers):
        digits = _plain_digits(cells, roles, points_may_group)
        numbers = columns.select(digits.cast(pl.Float64, strict=False))
    for column in numbers:
        cells.refuse(column.is_null(), column.name, "not a number; mend or delete the row")
    return replace(cells, columns=columns.with_columns(numbers))


def _plain_digits(cells: Cells, roles: list[str], points_may_group: bool) -> pl.Expr:
    commas = cells.columns.select(pl.col(roles).str.contains(r",\d*([eE][-+]?\d+)?$"))
    points = cells.columns.select(pl.col(roles).str.contains(r"\.\d*([eE][-+]?\d+)?$"))
    comma_count, point_count = (sum(marked.sum().row(0)) for marked in (commas, points))
    for role in roles:
        if comma_count and point_count:
            rarer = commas if comma_count < point_count else points
            cells.refuse(rarer[role], role, "but this file has both , and . in numbers; keep one")
        elif comma_count or points_may_group:
            _refuse_thousands(cells, role)
    thousands, decimal = (r"\.", ",") if comma_count else (",", r"\.")
    digits = pl.col(roles).str.replace(rf"^(-?\d{{1,3}})[{thousands}{SPACES}](\d{{3}}{decimal})", "$1$2")
    return digits.str.replace_many([",", "\N{MINUS SIGN}"], [".", "-"])


def _refuse_thousands(cells: Cells, role: str) -> None:
    """Among whole numbers under 1000, each of 1,234 and 1.234 has two readings."""
    grouped = cells.columns[role].str.contains(r"^-?[1-9]\d{0,2}[.,]\d{3}$")
    whole = cells.columns[role].str.contains(r"^-?\d{1,3}$")
    if whole.any() and (grouped | whole).all():
        cells.refuse(grouped, role, "a decimal or a thousand; save numbers without a mark of thousands")
