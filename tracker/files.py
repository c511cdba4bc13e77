"""Reading a file whole, and outputs that appear whole or not at all, and never in place of an input."""

import codecs
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO

from tracker.errors import InputError, log

StrPath = str | os.PathLike[str]
STDOUT = "-"  # in place of a path for events
DRAFT_PREFIX = ".partial-"
MAX_FILE_BYTES = 4 << 30


def read_bytes(path: StrPath) -> bytes:
    """A UTF-8 file without its byte-order mark."""
    try:
        if Path(path).stat().st_size > MAX_FILE_BYTES:
            raise too_large(path)
        if Path(path).is_char_device():
            raise InputError(f"{path} is a device; give a file")
        content = Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; check the path") from error
    return content.removeprefix(codecs.BOM_UTF8)


def too_large(path: StrPath) -> InputError:
    """For the file itself, or for what it unpacks to."""
    return InputError(f"{path} holds more than the limit of {MAX_FILE_BYTES >> 30} GiB; split it")


@contextmanager
def replacing(path: StrPath) -> Iterator[Path]:
    """Yield a draft, with the same suffix, that takes the place of `path` if the block ends well."""
    if Path(path).is_dir():
        raise InputError(f"cannot write {path}: it is a folder; give a file name")
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # A pipe or a device is written to, not replaced.
        return
    target = Path(path).resolve()
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"cannot write {path}: it is read-only; choose another name")
    draft = target.with_name(f"{DRAFT_PREFIX}{secrets.token_hex(4)}{Path(path).suffix}")
    try:
        draft.touch(mode=target.stat().st_mode if target.exists() else 0o666, exist_ok=False)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose a writable folder") from error
    try:
        yield draft
    except BaseException:
        draft.unlink(missing_ok=True)
        raise
    try:
        draft.replace(target)
    except OSError as error:
        _keep_beside(target, draft, error)


@contextmanager
def new_file(path: Path) -> Iterator[IO[bytes]]:
    with replacing(path) as draft, draft.open("wb") as file:
        yield file


def write_text(path: Path, text: str) -> None:
    with new_file(path) as file:
        file.write(text.encode())


def _keep_beside(target: Path, draft: Path, error: OSError) -> None:
    """Windows cannot replace what Excel or a player has open, and finished work must not be lost for that."""
    names = (target.with_stem(f"{target.stem}-{number}") for number in count(2))
    kept = draft.rename(next(name for name in names if not os.path.lexists(name)))
    log.warning("Cannot replace %s (%s), which may be open; the new one is %s.", target, error.strerror, kept)


def write_whole(file: FileIO, lines: bytes | memoryview) -> None:
    """Add to a file's end. A failed write is taken back, since half a line would spoil the next one too."""
    size, rest = os.fstat(file.fileno()).st_size, memoryview(lines)
    try:
        while rest:
            rest = rest[os.write(file.fileno(), rest) :]
    except OSError:
        if file.closefd:  # Others may write to standard output too.
            with suppress(OSError):  # A pipe cannot take anything back.
                file.seek(file.truncate(size))
        raise


def check_distinct(inputs: Iterable[StrPath | None], outputs: Iterable[StrPath | None]) -> None:
    """Refuse an output that is an input or another output, under whatever name."""
    taken = {_identity(path): "an input" for path in inputs if path is not None}
    for path in filter(None, outputs):
        if (identity := _identity(path)) in taken:
            raise InputError(f"{path} is also {taken[identity]}; give the output another name")
        taken[identity] = "another output"


def _identity(path: StrPath) -> object:
    file = Path(path).resolve()
    return (file.stat().st_dev, file.stat().st_ino) if file.exists() else file


def link_or_copy(file: Path, other_name: Path) -> None:
    other_name.unlink(missing_ok=True)
    try:
        other_name.hardlink_to(file)
    except OSError:  # Not every file system has links.
        shutil.copyfile(file, other_name)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """Yield an empty draft that takes the place of the folder `path` if the block ends well."""
    with TemporaryDirectory(prefix=DRAFT_PREFIX, dir=path.parent) as scratch:
        draft = Path(scratch, "new")
        draft.mkdir()
        yield draft
        try:
            if path.exists():
                path.rename(Path(scratch, "old"))
            draft.rename(path)
        except OSError as error:
            _keep_beside(path, draft, error)
