"""Reading a table's file, whose kind is told by its content."""

import io

import polars as pl

from tracker.errors import InputError
from tracker.files import MAX_FILE_BYTES, StrPath, read_bytes, too_large
from tracker.formats.tables.cells import LINE, PARSE_ERRORS, Cells, cells_of
from tracker.formats.tables.delimited import HEAD_BYTES, MOT_COLUMNS, read_delimited
from tracker.formats.tables.header import is_keypoint_name, role_of
from tracker.formats.tables.json_lines import JSON_START, is_json_document, read_json_lines

PARQUET_MARK = b"PAR1"
CELL_BYTES = 8


def read_cells(path: StrPath) -> Cells:
    """Read MOT text, CSV with a header, JSON Lines or Parquet, whatever the file is called."""
    return parse_cells(str(path), read_bytes(path))


def parse_cells(name: str, content: bytes) -> Cells:
    if content.startswith(PARQUET_MARK):
        return _read_parquet(name, content)
    if b"\n" not in content[:HEAD_BYTES]:
        content = content.replace(b"\r", b"\n")
    head = content[:HEAD_BYTES].decode(errors="replace")
    if "\0" in head or head.startswith("\ufffd"):
        raise InputError(f"{name} is not UTF-8 text; save it as CSV UTF-8")
    if not content or content.isspace():
        return Cells(name, pl.DataFrame(schema=dict.fromkeys((LINE, *MOT_COLUMNS[:7]), pl.Float64)), [])
    if is_json_document(content):
        raise InputError(
            f"{name} is JSON of another layout; give JSON Lines, with one flat object for each box,"
            ' such as {"frame": 1, "x1": 10, "y1": 20, "x2": 40, "y2": 60}'
        )
    try:
        if JSON_START.match(content):
            return read_json_lines(name, content)
        return read_delimited(name, content, head)
    except PARSE_ERRORS as error:
        raise InputError(_explain(name, content, error)) from error


def _read_parquet(name: str, content: bytes) -> Cells:
    """Columns with no meaning, which may hold whole pictures, are not unpacked."""
    try:
        whole = pl.scan_parquet(io.BytesIO(content))
        header = whole.collect_schema().names()
        known = [place for place, each in enumerate(header) if role_of(each) or is_keypoint_name(each)]
        if whole.select(pl.len()).collect().item() * len(known) * CELL_BYTES > MAX_FILE_BYTES:
            raise too_large(name)
        table = whole.select(pl.nth(known)).collect()
    except (*PARSE_ERRORS, OSError) as error:
        raise InputError(f"{name} is not sound Parquet: {str(error)[:100]!r}; write it again") from error
    return cells_of(name, header, lambda place: table[header[place]])


def _explain(name: str, content: bytes, error: BaseException) -> str:
    """Polars names no line."""
    for number, line in enumerate(io.BytesIO(content), 1):
        if not line.isascii() and "\ufffd" in line.decode(errors="replace"):
            return f"{name}, line {number}: not UTF-8 text; save the file as CSV UTF-8"
        if line.count(b'"') % 2:
            return f"{name}, line {number}: a quote is not closed; mend or delete the row"
    return f"cannot read {name}: {str(error)[:100]!r}; save it again as CSV"
