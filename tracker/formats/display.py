"""Results as tables to look at, in a terminal or in Jupyter. Users' text stays text."""

from collections.abc import Iterable, Sequence
from html import escape

from tracker.columns import KEYPOINTS, MASKS
from tracker.data import Detections, DetectionTable, Tracks, TrackTable
from tracker.formats.tables.extras import extra_columns, shape_columns
from tracker.formats.text import counted, format_table, score_rows, shown

MOST_ROWS = 20  # Of more, the first and the last are shown.
Rows = Tracks | TrackTable | Detections | DetectionTable


def rows_as_text(table: Rows) -> str:
    header, rows = _preview(table)
    lines = format_table(header, rows, right=header) if rows else ()
    return f"{_title(table)}\n{''.join(lines)}".rstrip()


def rows_as_html(table: Rows) -> str:
    return as_html(*_preview(table), _title(table))


def scores_as_html(heading: str, parts: dict[str, dict], overall: dict, columns: Sequence[str]) -> str:
    return as_html((heading, *columns), score_rows(parts, overall, columns))


def as_html(header: Sequence[str], rows: Iterable[Sequence], caption: str = "") -> str:
    def line(tag: str, values: Sequence) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(shown(value))}</{tag}>' for value in values)}</tr>"

    title = f"<caption>{escape(caption)}</caption>" if caption else ""
    body = "".join(line("td", row) for row in rows)
    # The class keeps Jupyter from typesetting what stands between two dollar signs.
    opening = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{opening}{title}<thead>{line('th', header)}</thead><tbody>{body}</tbody></table>"


def _title(table: Rows) -> str:
    parts = [counted(len(table), "row")]
    if carried := [name for name in (KEYPOINTS, MASKS) if name in table.extras]:
        parts.append(f"with {' and '.join(carried)}")
    if isinstance(table, Tracks) and len(table.ended):
        parts.append(
            f"ended: {', '.join(map(str, table.ended[:MOST_ROWS]))}"
            + ", ..." * (len(table.ended) > MOST_ROWS)
        )
    return f"{type(table).__name__}: {', '.join(parts)}"


def _preview(table: Rows) -> tuple[list[str], list[Sequence]]:
    extras = {name: values for name, values in table.extras.items() if name not in (KEYPOINTS, MASKS)}
    columns = {"frame": table.frames} if isinstance(table, TrackTable | DetectionTable) else {}
    columns |= {"id": table.ids} if isinstance(table, Tracks | TrackTable) else {}
    columns |= shape_columns(table.boxes, extras) | {"score": table.scores, "class": table.classes}
    columns |= extra_columns(extras)

    def rows(part: slice) -> list[Sequence]:
        return list(zip(*(values[part].tolist() for values in columns.values()), strict=True))

    if len(table) <= MOST_ROWS:
        return list(columns), rows(slice(None))
    half = MOST_ROWS // 2
    return list(columns), [*rows(slice(half)), ["..."] * len(columns), *rows(slice(-half, None))]
