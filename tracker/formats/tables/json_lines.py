"""The cells of JSON Lines, and how to tell them from JSON of other layouts."""

import io
import re
from contextlib import suppress
from typing import Any

import msgspec
import polars as pl

from tracker.errors import InputError
from tracker.formats.tables.cells import LINE, Cells, to_numbers
from tracker.formats.tables.header import NAMED, SEGMENTATION, may_have_gaps, role_of, roles_from_header

MAX_BRACKETS = 200  # in a line; deep nesting would overflow the stack of Polars
SAMPLE_LINES = 200
JSON_START = re.compile(rb'(?:\s|#[^\n]*\n)*+(\{\s*"|\[\s*[][{])')  # after any comments
_UP_TO_NAN = re.compile(rb'((?:[^"N]++|N(?!aN)|"(?:[^"\\]++|\\.)*+"?)*+)(NaN)?')  # It steps over strings.


def without_nan(content: bytes) -> bytes:
    """JSON has no NaN, but Python writes it for a value that is unknown."""
    if b"N" not in content or b"NaN" not in content:  # One byte is looked for ten times as fast.
        return content
    return _UP_TO_NAN.sub(lambda found: found[1] + b"null" * bool(found[2]), content)


def is_json_document(content: bytes) -> bool:
    """Whether this is JSON, but no line for each box."""
    if not (start := JSON_START.match(content)):
        return False
    lines = io.BytesIO(content)
    lines.seek(start.start(1))
    line = lines.readline()
    try:
        first = msgspec.json.decode(without_nan(line), type=dict[str, msgspec.Raw])
    except (msgspec.MsgspecError, ValueError, RecursionError):
        goes_on = start[1].startswith(b"[") or line.rstrip().endswith((b"[", b","))
        return goes_on or not lines.readline().startswith(b"{")
    is_nested = any(memoryview(value)[0] in b"[{" for value in first.values())
    return is_nested and not {"frame", "x1", "cx"} & set(map(role_of, first))


def read_json_lines(name: str, content: bytes) -> Cells:
    """One object for each box, with the keys that a CSV header would have."""
    if b"#" in content:
        content = re.sub(rb"(?m)^[ \t]*#.*$", b"", content)
    content = without_nan(content)
    lines = pl.read_lines(content, name="text", row_index_name=LINE, row_index_offset=1)
    lines = lines.filter(pl.col("text").str.contains(r"\S"))
    _check_nesting(name, lines)
    sample = _merge(name, lines.gather_every(len(lines) // SAMPLE_LINES + 1))
    keys = list(sample)
    roles = {keys[position]: role for role, position in roles_from_header(keys, name).items()}
    numeric = [
        key
        for key, role in roles.items()
        if role not in NAMED or (role == "class" and isinstance(sample[key], int))
    ]

    mask_keys = [key for key in roles if roles[key] == SEGMENTATION]
    masks = [_masks(name, lines, key) for key in mask_keys]

    def parse(numbers: list[str]) -> pl.DataFrame:
        schema = {key: pl.Float64 if key in numbers else pl.String for key in roles if key not in mask_keys}
        values = pl.read_ndjson(io.BytesIO(content), schema=schema).rename(roles, strict=False)
        return values.with_columns(pl.col(pl.String).replace("", None), lines[LINE], *masks)

    with suppress(pl.exceptions.ComputeError):
        columns = parse(numeric)
        if not any(columns[roles[key]].has_nulls() for key in numeric if not may_have_gaps(roles[key])):
            return Cells(name, columns, keys)
    try:
        return to_numbers(Cells(name, parse([]), keys))
    except pl.exceptions.ComputeError:
        _merge(name, lines)  # Polars does not say which line.
        raise


def _check_nesting(name: str, lines: pl.DataFrame) -> None:
    def too_many(text: pl.Series) -> pl.Series:
        return text.str.count_matches(r"[\[{]") > MAX_BRACKETS

    lines = lines.filter(pl.col("text").str.len_bytes() > MAX_BRACKETS)
    if too_many(lines["text"]).any():
        outer = lines["text"].str.replace_all(r"\[[-\d\s.,]*\]", "")  # A mask may have many polygons.
        Cells(name, lines, []).refuse(too_many(outer), "text", "with too many brackets; keep it flat")


def _masks(name: str, lines: pl.DataFrame, key: str) -> pl.Series:
    """As JSON text, whose escapes Polars would drop."""
    kind = dict[str, msgspec.Raw]
    values = (_decode(name, number, text, kind).get(key, b"null") for number, text in lines.iter_rows())
    texts = (bytes(value).decode() for value in values)
    return pl.Series(SEGMENTATION, (msgspec.json.decode(text) if text[0] == '"' else text for text in texts))


def _merge(name: str, lines: pl.DataFrame) -> dict[str, object]:
    merged: dict[str, object] = {}
    for number, text in lines.select(LINE, "text").iter_rows():
        merged |= _decode(name, number, text)
    return merged


def _decode(name: str, number: int, text: str, kind: Any = dict) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except msgspec.MsgspecError as error:
        raise InputError(f"{name}, line {number}: {error}; put one JSON object on each line") from error
