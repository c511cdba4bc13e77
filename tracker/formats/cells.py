"""The cells of a CSV, MOT text or JSON Lines file, as columns of numbers. Polars does the parsing."""

import codecs
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tracker.errors import InputError
from tracker.files import StrPath
from tracker.formats.columns import MOT_COLUMNS, roles_from_header
from tracker.formats.layout import NUMBER, Layout, find_layout

MAX_FILE_BYTES = 4 << 30
HEAD_BYTES = 1 << 16
MAX_TITLE_LINES = 200
MAX_JSON_NESTING = 200
NAMED = ("class", "class_name")  # The columns that may hold words.
WHOLE = ("frame", "id", "class", "z")
# Without such a number, a comma between semicolons may be a mark of thousands.
PLAIN_DECIMAL_COMMA = re.compile(r";0,\d|\d,(\d\d?|\d{4,});")
SURPLUS, LINE = "surplus", "line"
PARSE_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


@dataclass(frozen=True)
class Cells:
    """Columns by role, and the line of each row. Only the columns in NAMED have gaps or text."""

    name: str
    columns: pl.DataFrame
    header: list[str]  # empty for MOT text

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> np.ndarray:
        return self.columns[role].to_numpy()

    def refuse(self, faulty: pl.Series | np.ndarray, role: str, problem: str) -> None:
        """Raise for the first faulty row, if there is one."""
        if faulty.any():
            row = self.columns.filter(faulty).row(0, named=True)
            value = row[role]
            shown = (
                f"{value:.12g}"
                if isinstance(value, float)
                else "empty"
                if value is None
                else repr(value)[:40]
            )
            raise InputError(f"{self.name}, line {row[LINE]}: {role} is {shown}, {problem}")


def read_bytes(path: StrPath) -> bytes:
    """A UTF-8 file without its byte-order mark."""
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 30} GiB; split it")
        if Path(path).is_char_device():
            raise InputError(f"{path} is a device; give a file")
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error
    return content.removeprefix(codecs.BOM_UTF8)


def read_cells(path: StrPath) -> Cells:
    name, content = str(path), read_bytes(path)
    if b"\n" not in content[:HEAD_BYTES]:
        content = content.replace(b"\r", b"\n")
    head = content[:HEAD_BYTES].decode(errors="replace")
    if "\0" in head or head.startswith("\ufffd"):
        raise InputError(f"{name} is not UTF-8 text; save it as CSV UTF-8")
    if not content or content.isspace():
        return Cells(name, pl.DataFrame(schema=dict.fromkeys((LINE, *MOT_COLUMNS[:7]), pl.Float64)), [])
    try:
        if re.match(r'\s*\{\s*"', head):
            return _read_json_lines(name, content)
        return _read_delimited(name, content, head)
    except PARSE_ERRORS as error:
        cause = str(error).partition("\n")[0][:100]
        raise InputError(f"cannot read {name}: {cause!r}; repair it, or save it again as UTF-8") from error


def _read_delimited(name: str, content: bytes, head: str) -> Cells:
    lines = head.replace("\r", "").split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES]
    layout = find_layout(lines, name)
    if layout.separator == " " and re.search(r"(?m)^ |  ", head):
        content = re.sub(rb"(?m)^ +|(?<= ) +", b"", content)
    if layout.separator != ";" or (b"." not in content and PLAIN_DECIMAL_COMMA.search(head)):
        with suppress(*PARSE_ERRORS):
            columns = _parse(content, layout, _likely_types(lines[layout.skipped_lines :], layout))
            too_long = columns.drop_in_place(SURPLUS).count()
            if not too_long and not any(each.has_nulls() for each in columns if each.name != "class_name"):
                return Cells(name, columns, layout.header)
    return _tidy(Cells(name, _parse(content, layout, {}), layout.header), layout)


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


def _tidy(cells: Cells, layout: Layout) -> Cells:
    """The slower way, for a table with padding, empty rows, comments, a repeated header or a fault."""
    text = pl.col(pl.String)
    first = min(layout.roles, key=layout.roles.__getitem__)
    # A spreadsheet's #N/A or ### in a row with a box is a fault, not a comment.
    has_box = pl.col("y1" if "y1" in cells else "cy").str.contains(r"^[-\d]").fill_null(False)
    commented_out = pl.col(first).str.contains(r"^#[\s\d]") & (first not in NAMED)
    skipped = (
        pl.all_horizontal(text.is_null()) | commented_out | (pl.col(first).str.starts_with("#") & ~has_box)
    )
    if layout.header:
        skipped |= pl.col("frame") == layout.header[layout.roles["frame"]]
    columns = cells.columns.with_columns(text.str.strip_chars(' \t\r"\xa0\x1a\ufeff').replace("", None))
    cells = Cells(cells.name, columns.filter(~skipped.fill_null(False)), cells.header)
    if cells.columns[SURPLUS].count():
        line = cells.columns.drop_nulls(SURPLUS)[LINE][0]
        raise InputError(
            f"{cells.name}, line {line}: more than the table's {layout.width} columns;"
            " look for a lost line end or a decimal comma"
        )
    return _to_numbers(Cells(cells.name, cells.columns.drop(SURPLUS), cells.header), layout.separator)


def _to_numbers(cells: Cells, separator: str) -> Cells:
    roles = [role for role in cells.columns.columns if role != LINE and not (cells.header and role in NAMED)]
    numbers = cells.columns.select(pl.col(roles).cast(pl.Float64, strict=False))
    if separator == ";" or any(column.has_nulls() for column in numbers):
        numbers = cells.columns.select(_plain_digits(cells, roles, separator).cast(pl.Float64, strict=False))
    for column in numbers:
        cells.refuse(column.is_null(), column.name, "not a number; mend or delete the line")
    return Cells(cells.name, cells.columns.with_columns(numbers), cells.header)


def _plain_digits(cells: Cells, roles: list[str], separator: str) -> pl.Expr:
    """Numbers as a spreadsheet shows them, rewritten. A mark that may stand for thousands is refused."""
    commas = cells.columns.select(pl.col(roles).str.contains(r",\d*([eE][-+]?\d+)?$"))
    points = cells.columns.select(pl.col(roles).str.contains(r"\.\d*([eE][-+]?\d+)?$"))
    comma_count, point_count = (sum(marked.sum().row(0)) for marked in (commas, points))
    for role in roles:
        if comma_count and point_count:
            rarer = commas if comma_count < point_count else points
            cells.refuse(
                rarer[role], role, "but others have another decimal mark; use the same one throughout"
            )
        elif comma_count or separator == ";":
            grouped = cells.columns[role].str.contains(r"^-?[1-9]\d{0,2}[.,]\d{3}$")
            whole = cells.columns[role].str.contains(r"^-?\d{1,3}$")
            if whole.any() and (grouped | whole).all():
                cells.refuse(
                    grouped, role, "a decimal or a thousand; save numbers without a mark of thousands"
                )
    thousands, decimal = (r"\.", ",") if comma_count else (",", r"\.")
    digits = pl.col(roles).str.replace(rf"^(-?\d{{1,3}})[{thousands}\s](\d{{3}}{decimal})", "$1$2")
    return digits.str.replace_many([",", "\N{MINUS SIGN}"], [".", "-"])


def _read_json_lines(name: str, content: bytes) -> Cells:
    lines = pl.read_lines(content, name="object", row_index_name=LINE, row_index_offset=1)
    objects = Cells(name, lines.filter(pl.col("object").str.contains(r"\S")), [])
    text = objects.columns["object"]
    objects.refuse(
        ~text.str.contains(r"^\s*\{.*\}\s*$"), "object", "not whole; put one JSON object on each line"
    )
    # Polars would overflow its stack.
    nested = text.str.count_matches("[", literal=True) + text.str.count_matches("{", literal=True)
    objects.refuse(nested > MAX_JSON_NESTING, "object", f"with over {MAX_JSON_NESTING} parts; keep it flat")
    try:
        keys = list(json.loads(text[0]))
    except ValueError as error:
        raise InputError(f"{name}, first object: {error}; mend or delete the line") from error
    roles = {
        keys[position]: role for role, position in roles_from_header(keys, f"{name}, first object").items()
    }
    values = text.str.json_decode(pl.Struct(dict.fromkeys(roles, pl.String))).struct.unnest().rename(roles)
    return _to_numbers(Cells(name, values.with_columns(objects.columns[LINE]), keys), ",")
