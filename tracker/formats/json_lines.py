"""The cells of JSON Lines: one object for each box, with the keys that a CSV header would have."""

import io
from contextlib import suppress

import msgspec
import polars as pl

from tracker.errors import InputError
from tracker.formats.cells import LINE, Cells
from tracker.formats.columns import NAMED, roles_from_header
from tracker.formats.numbers import to_numbers

MAX_BRACKETS = 200  # in a line; deep nesting would overflow the stack of Polars
SAMPLE_LINES = 200


def read_json_lines(name: str, content: bytes) -> Cells:
    lines = pl.read_lines(content, name="text", row_index_name=LINE, row_index_offset=1)
    lines = lines.filter(pl.col("text").str.contains(r"\S"))
    nested = lines["text"].str.count_matches(r"[\[{]") > MAX_BRACKETS
    Cells(name, lines, []).refuse(nested, "text", "with too many brackets; keep it flat")
    sample = _merge(name, lines.gather_every(len(lines) // SAMPLE_LINES + 1))
    keys = list(sample)
    roles = {keys[position]: role for role, position in roles_from_header(keys, name).items()}
    numeric = [
        key
        for key, role in roles.items()
        if role not in NAMED or (role == "class" and isinstance(sample[key], int))
    ]

    def parse(numbers: list[str]) -> pl.DataFrame:
        schema = {key: pl.Float64 if key in numbers else pl.String for key in roles}
        values = pl.read_ndjson(io.BytesIO(content), schema=schema).rename(roles)
        return values.with_columns(pl.col(pl.String).replace("", None), lines[LINE])

    with suppress(pl.exceptions.ComputeError):
        columns = parse(numeric)
        if not any(columns[roles[key]].has_nulls() for key in numeric):
            return Cells(name, columns, keys)
    try:
        return to_numbers(Cells(name, parse([]), keys))
    except pl.exceptions.ComputeError:
        _merge(name, lines)  # Polars does not say which line.
        raise


def _merge(name: str, lines: pl.DataFrame) -> dict[str, object]:
    merged: dict[str, object] = {}
    for number, text in lines.select(LINE, "text").iter_rows():
        try:
            merged |= msgspec.json.decode(text, type=dict)
        except msgspec.MsgspecError as error:
            raise InputError(f"{name}, line {number}: {error}; put one JSON object on each line") from error
    return merged
