"""MOT text and CSV: where the table starts, how its lines are split, and its cells.

Polars parses a tidy file straight to numbers, and any other as text first.
"""

import csv
import re
from typing import NamedTuple

import polars as pl

from tracker.errors import InputError
from tracker.formats.tables.cells import LINE, PARSE_ERRORS, Cells, to_numbers
from tracker.formats.tables.header import (
    HEADER_ADVICE,
    NAMED,
    is_keypoint_name,
    may_have_gaps,
    role_of,
    roles_from_header,
)

SEPARATORS = ";\t|, "  # A comma may be a decimal mark, and a space may pad any of the others.
NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
MOT_COLUMNS = ("frame", "id", "x1", "y1", "width", "height", "score", "class", "visibility", "z")
FEWEST_MOT_COLUMNS = 6
MAX_TITLE_LINES, HEAD_BYTES = 200, 1 << 16  # The table must start within both.
WHOLE = ("frame", "id", "class", "z")
SURPLUS = "surplus"
PADDING = ' \t\r"\xa0\x1a\ufeff'
PLAIN_DECIMAL = re.compile(r";0[.,]\d|\d[.,](\d\d?|\d{4,});")  # Its mark cannot stand for thousands.


class Layout(NamedTuple):
    separator: str
    skipped_lines: int  # titles, comments and the header
    width: int
    roles: dict[str, int]
    header: list[str]  # empty for MOT text


def read_delimited(name: str, content: bytes, head: str) -> Cells:
    """`head` is the start of `content`, as text."""
    lines = head.replace("\r", "").split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES]
    layout = _find_layout(lines, name)
    if layout.separator == " " and re.search(r"(?m)^ |  ", head):
        content = re.sub(rb"(?m)^ +|(?<= ) +", b"", content)
    columns = _parse_if_tidy(content, lines, layout)
    if columns is not None:
        return Cells(name, columns, layout.header)
    text = _drop_other_lines(_parse(content, layout, {}), layout)
    if text[SURPLUS].count():
        raise InputError(
            f"{name}, line {text.drop_nulls(SURPLUS)[LINE][0]}: more than the table's {layout.width} columns;"
            " look for a lost line end or a decimal comma"
        )
    return to_numbers(Cells(name, text.drop(SURPLUS), layout.header), layout.separator == ";")


def _find_layout(lines: list[str], name: str) -> Layout:
    """From the first lines of a file. Whatever stands above the header or the first row is a title."""
    unread: tuple[str, list[str]] | None = None
    for number, line in enumerate(lines, 1):
        where = f"{name}, line {number}"
        splits = {separator: _cells(line, separator) for separator in SEPARATORS}
        for separator, cells in splits.items():
            if _is_header(cells, separator):
                return Layout(separator, number, len(cells), roles_from_header(cells, where), cells)
        for separator, cells in splits.items():
            if _is_row(cells):
                if unread:
                    roles_from_header(unread[1], unread[0])
                return _mot_layout(cells, separator, number - 1, where)
        if _could_be_header(widest := max(list(splits.values())[:-1], key=len)):
            unread = where, widest
    if unread:
        roles_from_header(unread[1], unread[0])
    raise InputError(f"{name} has no table of boxes at its start; give MOT text, or CSV with a header")


def _cells(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == " " else line
    cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    while cells and not cells[-1]:
        cells.pop()
    if separator == " " and cells[:1] == ["#"]:
        return cells[1:] if not _is_row(cells[1:]) else []
    return cells


def _is_header(cells: list[str], separator: str) -> bool:
    roles = list(filter(None, map(role_of, cells)))
    known = len(roles)
    if "frame" in roles:  # Points need three columns only, and keypoints have names of their own.
        known += sum(map(is_keypoint_name, cells))
    return known >= (3 if "frame" in roles else 4) and (separator != " " or 2 * known > len(cells))


def _is_row(cells: list[str]) -> bool:
    if cells == [str(position) for position in range(len(cells))]:
        return False  # How pandas heads columns that have no names.
    numbers = [bool(NUMBER.fullmatch(cell)) for cell in cells]
    return not cells[0].startswith("#") and (sum(numbers) >= 4 or numbers[:2] == [True, True])


def _could_be_header(cells: list[str]) -> bool:
    """Names that we do not know must not pass for a title, with their columns then read as MOT's."""
    return sum(bool(cell) and not NUMBER.fullmatch(cell) for cell in cells) >= 5


def _mot_layout(cells: list[str], separator: str, skipped_lines: int, where: str) -> Layout:
    if not FEWEST_MOT_COLUMNS <= len(cells) <= len(MOT_COLUMNS):
        raise InputError(
            f"{where}: {len(cells)} columns, but MOT text has {FEWEST_MOT_COLUMNS} to {len(MOT_COLUMNS)}"
            f" (frame,id,x,y,width,height,score,...); {HEADER_ADVICE}"
        )
    roles = {role: position for position, role in enumerate(MOT_COLUMNS[: len(cells)])}
    if "z" in roles:
        del roles["visibility"]  # Of ten columns, the ninth is never read.
    return Layout(separator, skipped_lines, len(cells), roles, [])


def _parse_if_tidy(content: bytes, lines: list[str], layout: Layout) -> pl.DataFrame | None:
    start, first_rows = 0, lines[layout.skipped_lines :]
    for _ in range(layout.skipped_lines):
        start = content.find(b"\n", start) + 1
    if content.find(b'"', start) >= 0 and content.count(b'"', start) % 2:
        return None  # Polars panics at a stray quote where it expects a number.
    if layout.separator == ";" and not _marks_are_decimal(content, start, first_rows):
        return None
    try:
        columns = _parse(content, layout, _likely_types(first_rows, layout))
    except PARSE_ERRORS:
        return None
    if columns.drop_in_place(SURPLUS).count():
        return None
    if columns["frame"].has_nulls():
        columns = columns.filter(pl.any_horizontal(pl.exclude(LINE).is_not_null()))
    return None if any(each.has_nulls() for each in columns if not may_have_gaps(each.name)) else columns


def _marks_are_decimal(content: bytes, start: int, first_rows: list[str]) -> bool:
    """Between semicolons: there is one kind of mark at most, and the first rows show what it means."""
    marks = [mark for mark in ",." if content.find(mark.encode(), start) >= 0]
    return not marks or (len(marks) == 1 and bool(PLAIN_DECIMAL.search(";".join(first_rows))))


def _likely_types(lines: list[str], layout: Layout) -> dict[str, type[pl.DataType]]:
    """By the first row. Whole numbers parse faster and need no check; a wrong guess costs only time."""
    cells = dict(enumerate(lines[0].split(layout.separator))) if lines else {}
    types: dict[str, type[pl.DataType]] = {SURPLUS: pl.Int8}
    for role, position in layout.roles.items():
        cell = cells.get(position, "").strip(' "')
        if role in WHOLE and cell.removeprefix("-").isdigit():
            types[role] = pl.Int32
        elif role not in NAMED or (role == "class" and NUMBER.fullmatch(cell)):
            types[role] = pl.Float64
    return types


def _parse(content: bytes, layout: Layout, types: dict[str, type[pl.DataType]]) -> pl.DataFrame:
    """As text, where `types` has none. One more column than the table has catches rows that are too long."""
    roles = {position: role for role, position in layout.roles.items()} | {layout.width: SURPLUS}
    names = [roles.get(position, f"unused {position}") for position in range(layout.width + 1)]
    schema = {name: types.get(name, pl.String) for name in names}
    table = pl.scan_csv(
        content,
        has_header=False,
        schema=schema,
        separator=layout.separator,
        decimal_comma=layout.separator == ";",
        skip_lines=layout.skipped_lines,
        row_index_name=LINE,
        row_index_offset=layout.skipped_lines + 1,
        missing_columns="insert",
        extra_columns="ignore",
        truncate_ragged_lines=True,
        raise_if_empty=False,
    )
    return table.select(LINE, *roles.values()).collect()


def _drop_other_lines(columns: pl.DataFrame, layout: Layout) -> pl.DataFrame:
    """Take out padding, empty rows, comments and repeats of the header."""
    text, first = pl.col(pl.String), min(layout.roles, key=layout.roles.__getitem__)
    skipped = pl.all_horizontal(text.is_null())
    if first not in NAMED:
        # A spreadsheet's #N/A or ### in a row with a box is a fault, not a comment.
        y = next(role for role in ("y1", "cy", "kp0_y") if role in layout.roles)
        has_box = pl.col(y).str.contains(r"^[-\d]").fill_null(False)
        skipped |= pl.col(first).str.contains(r"^#[\s\d]") | (pl.col(first).str.starts_with("#") & ~has_box)
    if layout.header:
        skipped |= pl.col("frame") == layout.header[layout.roles["frame"]]
    stripped = columns.with_columns(text.str.strip_chars(PADDING).replace("", None))
    return stripped.filter(~skipped.fill_null(False))
