"""Text for people: cells, counts and aligned tables. Users' text runs as no formula or terminal command."""

from collections.abc import Collection, Iterable, Iterator, Sequence

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def as_text(text: str) -> str:
    """Put a quote before what a spreadsheet would take for a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(FORMULA_STARTS) else text


def from_text(cell: str) -> str:
    """Undo `as_text`."""
    return cell[1:] if as_text(cell[1:]) == cell else cell


def printable(text: str) -> str:
    """On one line, and without the characters that XML forbids."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def counted(number: int, noun: str, ending: str = "s") -> str:
    return f"{number:,} {noun}{ending * (number != 1)}"


def format_table(header: Sequence[str], rows: Iterable[Sequence], right: Collection[str]) -> Iterator[str]:
    """Lines of aligned columns, never wrapped or cut. The columns that `right` names are aligned right.

    Each distinct cell is laid out once: rich's own tables take half a minute for 100,000 rows.
    """
    from rich.cells import cell_len

    columns = []
    for column in zip(header, *rows, strict=True):
        texts = {value: shown(value) for value in set(column)}
        width = max(map(cell_len, texts.values()))
        pad = str.rjust if column[0] in right else str.ljust
        padded = {value: pad(text, width + len(text) - cell_len(text)) for value, text in texts.items()}
        columns.append(map(padded.__getitem__, column))
    return ("  ".join(cells).rstrip() + "\n" for cells in zip(*columns, strict=True))


def score_rows(parts: dict[str, dict], overall: dict, columns: Sequence[str]) -> list[tuple]:
    """A row for each part, and one for them all if there are several."""
    named = [*parts.items(), ("overall", overall)] if len(parts) > 1 else parts.items()
    return [(name, *(scores[column] for column in columns)) for name, scores in named]


def format_scores(heading: str, parts: dict[str, dict], overall: dict, columns: Sequence[str]) -> str:
    return "".join(format_table((heading, *columns), score_rows(parts, overall, columns), columns)).rstrip()


def shown(value: object) -> str:
    text = "-" if value is None else f"{value:.2f}" if isinstance(value, float) else str(value)
    return text if text.isprintable() else repr(text)
