"""Where a delimited table starts, and how its lines are split."""

import csv
import re
from typing import NamedTuple

from tracker.errors import InputError
from tracker.formats.columns import (
    FEWEST_MOT_COLUMNS,
    HEADER_ADVICE,
    MOT_COLUMNS,
    role_of,
    roles_from_header,
)

SEPARATORS = ";\t|, "  # A comma may be a decimal mark, and a space may pad any of the others.
NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")


class Layout(NamedTuple):
    separator: str
    skipped_lines: int  # titles, comments and the header
    width: int
    roles: dict[str, int]
    header: list[str]  # empty for MOT text


def find_layout(lines: list[str], name: str) -> Layout:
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
    known = sum(role_of(cell) is not None for cell in cells)
    return known >= 4 and (separator != " " or 2 * known > len(cells))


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
