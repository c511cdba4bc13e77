"""Numbers as spreadsheets show them: with decimal commas, or a mark of thousands."""

from dataclasses import replace

import polars as pl

from tracker.formats.cells import LINE, Cells
from tracker.formats.columns import NAMED, OPTIONAL

SPACES = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"


def to_numbers(cells: Cells, points_may_group: bool = False) -> Cells:
    """Convert the columns of text, but for class names. An optional column with no values is dropped."""
    columns = cells.columns
    if cells.header and len(columns):
        columns = columns.drop(each.name for each in columns if each.name in OPTIONAL and not each.count())
    roles = [role for role in columns.columns if role != LINE and not (cells.header and role in NAMED)]
    numbers = columns.select(pl.col(roles).cast(pl.Float64, strict=False))
    if points_may_group or any(column.has_nulls() for column in numbers):
        digits = _plain_digits(cells, roles, points_may_group)
        numbers = columns.select(digits.cast(pl.Float64, strict=False))
    for column in numbers:
        cells.refuse(column.is_null(), column.name, "not a number; mend or delete the line")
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
