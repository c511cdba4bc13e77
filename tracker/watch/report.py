"""Hourly counts as text."""

import csv
from collections.abc import Sequence
from datetime import timedelta
from typing import TextIO

from tracker.formats.spreadsheet import as_text
from tracker.watch.counts import HourCount

_COLUMNS = ("hour", "camera", "line", "class", "direction", "count")


def write_csv(rows: Sequence[HourCount], file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow((*_COLUMNS, "outage_seconds"))
    for hour, *cells in rows:
        writer.writerow(
            [hour.isoformat(), *(as_text(cell) if isinstance(cell, str) else cell for cell in cells)]
        )


def write_table(rows: Sequence[HourCount], file: TextIO) -> None:
    table: list[tuple[str, ...]] = [(*_COLUMNS, "outage")]
    for hour, *cells, outage in rows:
        texts = ("-" if cell is None else str(cell) for cell in cells)
        table.append((f"{hour:%Y-%m-%d %H:%M}", *texts, str(timedelta(seconds=outage)) if outage else ""))
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for *words, count, lost in table:
        print(*map(str.ljust, words, widths), count.rjust(widths[-2]), lost, sep="  ", file=file)
