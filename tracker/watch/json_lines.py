"""Events appended to a file as they happen, so that another program can follow it."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from tracker.errors import TrackerError
from tracker.files import StrPath

STDOUT = "-"


class JsonLines:
    """The file is opened for each write, so it can be rotated."""

    name, batch_size = "jsonl", 1000

    def __init__(self, path: StrPath) -> None:
        self._path = os.fspath(path)

    def send(self, events: list[dict[str, Any]]) -> None:
        text = "".join(json.dumps(event) + "\n" for event in events).encode()
        try:
            if self._path == STDOUT:
                _write_all(sys.stdout.fileno(), text)
            elif text:
                self._append(text)
        except OSError as error:
            place = "standard output" if self._path == STDOUT else self._path
            raise TrackerError(f"cannot write events to {place}: {error.strerror}") from error

    def close(self) -> None:
        """Nothing stays open."""

    def _append(self, text: bytes) -> None:
        Path(self._path).parent.mkdir(parents=True, exist_ok=True)
        with Path(self._path).open("ab", buffering=0) as file:
            size = os.fstat(file.fileno()).st_size
            try:
                _write_all(file.fileno(), text)
            except OSError:
                with suppress(OSError):
                    file.truncate(size)  # Half a line would spoil the next one too.
                raise


def _write_all(descriptor: int, text: bytes) -> None:
    while text:
        text = text[os.write(descriptor, text) :]
