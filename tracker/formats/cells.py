"""A file's cells as columns, each row with its line, so that an error can point at it."""

import codecs
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from tracker.errors import InputError
from tracker.files import StrPath

MAX_FILE_BYTES = 4 << 30
LINE = "line"
PARSE_ERRORS = (pl.exceptions.PolarsError, pl.exceptions.PanicException)


@dataclass(frozen=True)
class Cells:
    """Columns by role, and LINE. Only classes and their names may be text, or have gaps."""

    name: str
    columns: pl.DataFrame
    header: list[str]  # empty for MOT text

    def __contains__(self, role: str) -> bool:
        return role in self.columns

    def __getitem__(self, role: str) -> np.ndarray:
        return self.columns[role].to_numpy()

    def refuse(self, faulty: pl.Series | np.ndarray, role: str, problem: str) -> None:
        """Raise for the first faulty row, if there is one."""
        if faulty.any():
            row = self.columns.filter(faulty).row(0, named=True)
            shown = "empty" if row[role] is None else repr(row[role]).removesuffix(".0")[:40]
            raise InputError(f"{self.name}, line {row[LINE]}: {role} is {shown}, {problem}")


def read_bytes(path: StrPath) -> bytes:
    """A UTF-8 file without its byte-order mark."""
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 30} GiB; split it")
        if Path(path).is_char_device():
            raise InputError(f"{path} is a device; give a file")
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error
    return content.removeprefix(codecs.BOM_UTF8)
