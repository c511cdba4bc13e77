"""Scores as a table of text."""

from collections.abc import Mapping

TRACK_COLUMNS = ("HOTA", "DetA", "AssA", "MOTA", "IDF1", "IDSW", "FP", "FN")
DETECTION_COLUMNS = ("AP", "AP50", "AP75", "precision", "recall", "mean_IoU", "TP", "FP", "FN")


def format_table(scores: Mapping) -> str:
    """From the `as_dict` of an evaluation: a row for each sequence or class, and one for all of several."""
    heading, columns = ("sequence", TRACK_COLUMNS) if "sequences" in scores else ("class", DETECTION_COLUMNS)
    parts = list(scores.get("sequences", scores.get("classes")).items())
    parts += [("overall", scores)] * (len(parts) > 1)
    rows = [
        (heading, *columns),
        *((_printable(name), *(_cell(of[key]) for key in columns)) for name, of in parts),
    ]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows)


def _printable(name: str) -> str:
    return name if name.isprintable() else repr(name)


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)
