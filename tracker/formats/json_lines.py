"""The cells of JSON Lines: one object for each box, with the keys that a CSV header would have."""

import msgspec
import polars as pl

from tracker.errors import InputError
from tracker.formats.cells import LINE, Cells
from tracker.formats.columns import roles_from_header
from tracker.formats.numbers import to_numbers

MAX_BRACKETS = 200  # in a line; deep nesting would overflow the stack of Polars
SAMPLE_LINES = 200


def read_json_lines(name: str, content: bytes) -> Cells:
    lines = pl.read_lines(content, name="text", row_index_name=LINE, row_index_offset=1)
    lines = lines.filter(pl.col("text").str.contains(r"\S"))
    text, refuse = lines["text"], Cells(name, lines, []).refuse
    refuse(~text.str.contains(r"^\s*\{.*\}\s*$"), "text", "not whole; put one JSON object on each line")
    refuse(text.str.count_matches(r"[\[{]") > MAX_BRACKETS, "text", "with too many brackets; keep it flat")
    keys = _gather_keys(name, lines.gather_every(len(lines) // SAMPLE_LINES + 1))
    roles = {keys[position]: role for role, position in roles_from_header(keys, name).items()}
    try:
        values = text.str.json_decode(pl.Struct(dict.fromkeys(roles, pl.String))).struct.unnest()
    except pl.exceptions.ComputeError:
        _gather_keys(name, lines)  # Polars does not say which line.
        raise
    values = values.rename(roles).select(pl.all().replace("", None), lines[LINE])
    return to_numbers(Cells(name, values, keys))


def _gather_keys(name: str, lines: pl.DataFrame) -> list[str]:
    keys: dict[str, object] = {}
    for number, text in lines.select(LINE, "text").iter_rows():
        try:
            keys |= msgspec.json.decode(text)
        except msgspec.MsgspecError as error:
            raise InputError(f"{name}, line {number}: {error}; mend or delete the line") from error
    return list(keys)
