"""Keeps kernels' machine code on disk, in the folder that Numba chooses."""

import hashlib
import inspect
import logging
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache

# Each is called with a kernel that is not in the cache, and may see to it that another process puts it there.
on_miss: list[Callable[[Callable[..., Any]], None]] = []


def cache_for(function: Callable[..., Any]) -> Any:
    try:
        return _Cache(function)
    except RuntimeError:  # No folder is writable.
        return _NoCache()


class _Cache(FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _Files(self._cache_path, self._impl.filename_base, _digest(function.__module__))

    def load_overload(self, signature: object, context: object) -> object:
        if (compiled := self._load(signature, context)) is not None:
            return compiled
        _announce("This takes some seconds, on first use only.")
        for notify in on_miss:
            notify(self._py_func)
        return self._load(signature, context)

    def _load(self, signature: object, context: object) -> object:
        # Numba's `load_overload` first imports all its implementations, which only a compile needs.
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: object, compiled: object) -> None:
        with suppress(OSError):  # A full disk costs another compile, not this run.
            super().save_overload(signature, compiled)


class _Files(IndexDataCacheFile):
    """A file for each signature, which begins with a checksum of its contents and of the source.

    Numba's index is shared by all signatures. Two processes can mix it up, and an upgrade make it unreadable.
    """

    def load(self, key: object) -> object:
        with suppress(FileNotFoundError):
            checksum, _, data = self._path(key).read_bytes().partition(b"\n")
            if checksum == self._checksum(data):
                return pickle.loads(data)
        return None

    def save(self, key: object, compiled: object) -> None:
        data = self._dump(compiled)
        with self._open_for_write(self._path(key)) as file:
            file.write(self._checksum(data) + b"\n" + data)

    def _path(self, key: object) -> Path:
        name = hashlib.sha256(repr((key, numba.__version__, numba.config.BOUNDSCHECK)).encode()).hexdigest()
        return Path(self._index_path).with_suffix(f".{name[:16]}.nbc")

    def _checksum(self, data: bytes) -> bytes:
        return hashlib.sha256(self._source_stamp + data).hexdigest().encode()


class _NoCache(NullCache):
    def load_overload(self, signature: object, context: object) -> None:
        _announce("Set NUMBA_CACHE_DIR to a writable folder to do this only once.")


@cache
def _digest(module: str) -> bytes:
    """Of a module's source, and of all that it imports from this package: a kernel holds its callees."""
    source = Path(inspect.getfile(sys.modules[module])).read_text("utf-8")
    imported = re.findall(r"^from (tracker\S*) import", source, re.MULTILINE)
    return hashlib.sha256(b"".join([source.encode(), *map(_digest, imported)])).digest()


@cache
def _announce(advice: str) -> None:
    logging.getLogger("tracker").warning("Compiling tracker's kernels for this machine. %s", advice)
