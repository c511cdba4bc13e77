"""Reading and writing tables against Polars alone. Run: python benchmarks/tables.py [ROWS]"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from timing import against_fastest_peer, measure, print_table

from tracker.formats.detections import read_detections
from tracker.formats.tracks import write_tracks

BOXES_PER_FRAME = 50


def make_tracks(count: int) -> np.ndarray:
    random = np.random.default_rng(0)
    frames, slots = np.divmod(np.arange(count), BOXES_PER_FRAME)
    corner = random.uniform(0, 1800, (count, 2))
    boxes = np.hstack([corner, corner + random.uniform(20, 200, (count, 2))])
    return np.column_stack([frames, boxes, slots + 1, random.random(count), slots % 3, slots])


def as_mot(rows: np.ndarray) -> pl.DataFrame:
    frame, x1, y1, x2, y2, ids, score = map(pl.nth, range(7))
    table = pl.DataFrame(rows).select(
        frame.cast(int) + 1, ids.cast(int), x1, y1, x2 - x1, y2 - y1, score, a=-1, b=-1, c=-1
    )
    return table.cast({pl.Float64: pl.Float32})


def as_table(rows: np.ndarray) -> pl.DataFrame:
    table = pl.DataFrame(rows[:, :8], ["frame", "x1", "y1", "x2", "y2", "id", "score", "class"])
    table = table.cast(dict.fromkeys(("frame", "id", "class"), pl.Int64)).cast({pl.Float64: pl.Float32})
    return table.with_columns(time=(pl.col("frame") / 30).round(6), class_name=pl.lit(None, pl.String))


def compare(count: int, folder: Path) -> Iterator[list[str]]:
    """Polars goes from the same array to the same columns, and back to an array, with no checks."""
    rows, file = make_tracks(count), folder / "detections.csv"

    def row(job: str, ours, polars) -> list[str]:
        seconds = measure({"tracker": ours, "polars": polars}, repeats=1 if count > 10**6 else 7)
        return [job, f"{count:,}", *against_fastest_peer(seconds)]

    for job, table, header, dialect in (
        ("read MOT text", as_mot(rows), False, {}),
        ("read CSV", as_table(rows).drop("class_name"), True, {}),
        ("read CSV, decimal commas", as_mot(rows), False, {"separator": ";", "decimal_comma": True}),
    ):
        table.write_csv(file, include_header=header, float_precision=2, **dialect)
        options = {"has_header": header, **dialect}
        yield row(
            job, lambda: read_detections(file), lambda o=options: pl.read_csv(file, **o).to_numpy(order="c")
        )
    table = as_table(rows).drop("class_name")
    for job, write, read in (
        ("read JSON Lines", table.write_ndjson, pl.read_ndjson),
        ("read Parquet", table.write_parquet, pl.read_parquet),
    ):
        write(file)
        yield row(job, lambda: read_detections(file), lambda read=read: read(file).to_numpy(order="c"))
    for suffix, polars in (
        ("txt", lambda: as_mot(rows).write_csv(file, include_header=False)),
        ("csv", lambda: as_table(rows).write_csv(file)),
        ("jsonl", lambda: as_table(rows).write_ndjson(file)),
        ("parquet", lambda: as_table(rows).write_parquet(file)),
    ):
        yield row(f"write .{suffix}", lambda s=suffix: write_tracks(folder / f"tracks.{s}", rows), polars)


def main() -> None:
    counts = [int(sys.argv[1])] if len(sys.argv) > 1 else [20_000, 5_000_000]
    with tempfile.TemporaryDirectory() as folder:
        lines = (line for count in counts for line in compare(count, Path(folder)))
        print_table("Tables", ["Job", "Rows", "tracker", "Peer", "Its time", "Ratio"], lines)


if __name__ == "__main__":
    main()
