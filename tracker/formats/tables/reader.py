"""Reading a table's file, whose kind is told by its content."""

import io

import polars as pl

from tracker.errors import InputError
from tracker.files import StrPath, read_bytes
from tracker.formats.tables.cells import LINE, PARSE_ERRORS, Cells, cells_of
from tracker.formats.tables.delimited import HEAD_BYTES, MOT_COLUMNS, read_delimited
from tracker.formats.tables.json_lines import JSON_START, is_json_document, read_json_lines

PARQUET_MARK = b"PAR1"


def read_cells(path: StrPath) -> Cells:
    """Read MOT text, CSV with a header, JSON Lines or Parquet, whatever the file is called."""
    name, content = str(path), read_bytes(path)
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
    try:
        table = pl.read_parquet(io.BytesIO(content))
    except (*PARSE_ERRORS, OSError) as error:
        raise InputError(f"{name} is not sound Parquet: {str(error)[:100]!r}; write it again") from error
    return cells_of(name, table.columns, table.to_series)


def _explain(name: str, content: bytes, error: BaseException) -> str:
    """Polars names no line."""
    for number, line in enumerate(io.BytesIO(content), 1):
        if not line.isascii() and "\ufffd" in line.decode(errors="replace"):
            return f"{name}, line {number}: not UTF-8 text; save the file as CSV UTF-8"
        if line.count(b'"') % 2:
            return f"{name}, line {number}: a quote is not closed; mend or delete the row"
    return f"cannot read {name}: {str(error)[:100]!r}; save it again as CSV"
