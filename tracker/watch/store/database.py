"""The event store: one SQLite file, laid out by schema.sql and then by each of MIGRATIONS."""

import json
import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from tracker.analytics.events import EVENT_KEYS, Event
from tracker.errors import InputError, TrackerError
from tracker.files import StrPath
from tracker.watch.clock import EARLIEST


def _script(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


APPLICATION_ID = int.from_bytes(b"trkr")
# The SQL that takes a store from version 1 to 2, from 2 to 3, and so on. New stores pass through it too.
# Users hold stores of every version, so add a step: never edit one, or schema.sql.
MIGRATIONS = [_script("schema-2.sql")]
_ADD_EVENT = f"INSERT INTO events ({', '.join(EVENT_KEYS)}) VALUES ({', '.join('?' * len(EVENT_KEYS))})"
REMOVED = "removed"  # From this period until its next, a camera is not in the site.
_CURES = {
    sqlite3.SQLITE_CORRUPT: "the file is corrupt: move it aside, and rescue its rows with sqlite3's .recover",
    sqlite3.SQLITE_FULL: "free some space on its disk",
    sqlite3.SQLITE_BUSY: "close the other program that is writing it",
    sqlite3.SQLITE_READONLY: "allow this user to write the file and its folder",
}
_DELETE_AT_ONCE = 2000
_STILLS_AT_ONCE = 10
_ANY_BETWEEN = "SELECT 1 FROM events WHERE time >= ? AND time < ? LIMIT 1"
# Only the first few are looked at, or every pruning would read them all.
_OLD_STILLS = f"""event IN (SELECT event FROM stills ORDER BY event LIMIT {_STILLS_AT_ONCE})
    AND (SELECT time FROM events WHERE id = event) < ?"""


class Checkpoint(NamedTuple):
    camera: str
    last_track: int
    tracker: bytes
    state: str | bytes  # JSON
    seen_at: float | None = None


class SavedHeatMap(NamedTuple):
    camera: str
    since: float
    grids: bytes


class Period(NamedTuple):
    camera: str
    since: float
    until: float
    up: bool
    cause: str | None = None  # Of blindness, or REMOVED.


class Store(AbstractContextManager["Store"]):
    """A connection to a store, for one thread, and a context manager that closes it.

    An older store is migrated: in its file if `writable`, and otherwise in a temporary copy.
    """

    def __init__(self, path: StrPath, writable: bool = False) -> None:
        self.path = Path(path)
        if not self.path.is_file():
            raise InputError(f"there is no store at {path}; give the `store` of a site that has been watched")
        with _explained(path):
            self.sql = sqlite3.connect(_uri(self.path.resolve(), writable), timeout=10, uri=True)
            try:
                self._migrate(in_place=writable)
                self.sql.executescript("PRAGMA foreign_keys = ON; PRAGMA synchronous = FULL")
            except BaseException:
                self.sql.close()
                raise

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.sql.close()
        if isinstance(error, sqlite3.Error):
            raise _unusable(self.path, error) from error

    def add(
        self,
        events: Iterable[tuple[Event, bytes | None]],
        checkpoints: Iterable[Checkpoint] = (),
        periods: Iterable[Period] = (),
        heat_maps: Iterable[SavedHeatMap] = (),
    ) -> None:
        """Write events, each with its still or None, and what goes with them: all or nothing."""
        with self.sql:
            for event, jpeg in events:
                row = self.sql.execute(_ADD_EVENT, _as_row(event))
                if jpeg:
                    self.sql.execute("INSERT INTO stills VALUES (?, ?)", (row.lastrowid, jpeg))
            self.sql.executemany("REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?)", checkpoints)
            self.sql.executemany("REPLACE INTO periods VALUES (?, ?, ?, ?, ?)", periods)
            self.sql.executemany("REPLACE INTO heat_maps VALUES (?, ?, ?)", heat_maps)

    def events_after(self, event: int, limit: int = -1) -> list[dict[str, Any]]:
        rows = self.sql.execute("SELECT * FROM events WHERE id > ? ORDER BY id LIMIT ?", (event, limit))
        return [_as_dict(row, "id", *EVENT_KEYS) for row in rows]

    def still(self, event: int) -> bytes | None:
        return self._value("SELECT jpeg FROM stills WHERE event = ?", event)

    def checkpoint(self, camera: str) -> Checkpoint | None:
        """As bytes, its state can be read even if it is no longer text."""
        columns = "camera, CAST(last_track AS INTEGER), CAST(tracker AS BLOB), CAST(state AS BLOB), seen_at"
        row = self.sql.execute(f"SELECT {columns} FROM checkpoints WHERE camera = ?", (camera,)).fetchone()
        return row and Checkpoint(*row)

    def heat_map(self, camera: str) -> SavedHeatMap | None:
        row = self.sql.execute("SELECT * FROM heat_maps WHERE camera = ?", (camera,)).fetchone()
        return row and SavedHeatMap(*row)

    def cameras(self) -> list[str]:
        """All that have ever been watched."""
        return [name for (name,) in self.sql.execute("SELECT camera FROM checkpoints ORDER BY camera")]

    def last_stop(self) -> float | None:
        """When a camera last sent a frame, if the clock had been set by then."""
        return self._value("SELECT max(seen_at) FROM checkpoints WHERE seen_at >= ?", EARLIEST)

    def set_cameras(self, cameras: Collection[str]) -> None:
        """Any other has left the site, and has no more outages."""
        last = "SELECT until, cause FROM periods WHERE camera = ? ORDER BY since DESC LIMIT 1"
        for camera in set(self.cameras()) - set(cameras):
            for until, cause in self.sql.execute(last, (camera,)).fetchall():
                if cause != REMOVED:
                    self.add([], periods=[Period(camera, until, until, False, REMOVED)])

    def last_event(self) -> int:
        return self._value("SELECT seq FROM sqlite_sequence WHERE name = 'events'") or 0

    def delivered(self, receiver: str) -> int | None:
        return self._value("SELECT event FROM deliveries WHERE receiver = ?", receiver)

    def backlog(self, receiver: str) -> int:
        delivered = self.delivered(receiver) or 0
        return self.last_event() - delivered

    def mark_delivered(self, receiver: str, event: int) -> None:
        with self.sql:
            self.sql.execute("UPDATE deliveries SET event = ? WHERE receiver = ?", (event, receiver))

    def set_receivers(self, receivers: Collection[str]) -> None:
        """A new receiver is owed the events from now on. One that is gone is owed nothing."""
        owed = {receiver: self.delivered(receiver) for receiver in receivers}
        rows = [(receiver, self.last_event() if event is None else event) for receiver, event in owed.items()]
        with self.sql:
            self.sql.execute("DELETE FROM deliveries")
            self.sql.executemany("INSERT INTO deliveries VALUES (?, ?)", rows)

    def size(self) -> int:
        """The bytes in use. SQLite fills the room of deleted rows before it lets the file grow."""
        pages = self._value("PRAGMA page_count") - self._value("PRAGMA freelist_count")
        return pages * self._value("PRAGMA page_size")

    def prune(self, before: float, max_bytes: float) -> bool:
        """Delete a little of what is too old or too much, but no event still owed. False once done."""
        safe = self._value("SELECT coalesce(min(event), ?) FROM deliveries", self.last_event())
        if before > EARLIEST and not self._value(_ANY_BETWEEN, EARLIEST, before):
            before = 0  # Events from before the clock was set are as old as the first from after.
        if self._delete("events", "time < ? AND +id <= ? ORDER BY time", _DELETE_AT_ONCE, before, safe):
            return True
        if self._delete("stills", _OLD_STILLS, _STILLS_AT_ONCE, before):  # No receiver is owed a still.
            return True
        return self.size() > max_bytes and (
            self._delete("stills", "1 ORDER BY event", _STILLS_AT_ONCE)
            or self._delete("events", "id <= ? ORDER BY id", _DELETE_AT_ONCE // 10, safe)
        )

    def _delete(self, table: str, which: str, limit: int, *parameters: float) -> bool:
        query = f"DELETE FROM {table} WHERE rowid IN (SELECT rowid FROM {table} WHERE {which} LIMIT {limit})"
        with self.sql:
            return self.sql.execute(query, parameters).rowcount > 0

    def _value(self, query: str, *parameters: object) -> Any:
        row = self.sql.execute(query, parameters).fetchone()
        return row and row[0]

    def _version(self) -> int:
        version = self._value("PRAGMA user_version")
        if self._value("PRAGMA application_id") != APPLICATION_ID or version < 1:
            raise InputError(f"{self.path} is not a store of `tracker watch`; give another file")
        if version > 1 + len(MIGRATIONS):
            raise InputError(f"{self.path} was written by a later release; upgrade tracker")
        return version

    def _migrate(self, in_place: bool) -> None:
        """Foreign keys are still off, so a step can rebuild `events` without losing the stills."""
        if self._version() <= len(MIGRATIONS) and not in_place:
            with closing(self.sql) as original:
                self.sql = sqlite3.connect("")  # SQLite deletes it on closing.
                original.backup(self.sql)
        while (version := self._version()) <= len(MIGRATIONS):
            _apply(self.sql, MIGRATIONS[version - 1], version + 1)


@contextmanager
def claim_store(path: StrPath) -> Iterator[Store]:
    """Create the store if need be, and keep other watchers out of it meanwhile."""
    file = Path(path).resolve()
    if file.is_dir():
        raise InputError(f"the store {path} is a folder; give a file name, such as events.db")
    file.parent.mkdir(parents=True, exist_ok=True)
    with _explained(path), closing(sqlite3.connect(f"{file}.lock", timeout=0)) as lock:
        try:
            lock.executescript("PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE")  # Freed when the process dies.
        except sqlite3.OperationalError:
            raise TrackerError(f"another `tracker watch` is using {path}; stop it first") from None
        if not file.exists():
            file.touch(0o600)  # Stills show people.
        with closing(sqlite3.connect(file)) as new:
            if not new.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
                new.execute("PRAGMA journal_mode = WAL")
                _apply(new, f"PRAGMA application_id = {APPLICATION_ID}; {_script('schema.sql')}", version=1)
        with Store(path, writable=True) as store:
            yield store


def _uri(path: StrPath, writable: bool) -> str:
    """Slashes are escaped: `Path.as_uri` makes a UNC path's server the authority, which SQLite refuses."""
    return f"file:{quote(os.fsencode(path), safe='')}?mode={'rw' if writable else 'ro'}"


def _apply(sql: sqlite3.Connection, script: str, version: int) -> None:
    """The script and the rise of the version, both or neither."""
    with sql:
        sql.executescript(f"BEGIN IMMEDIATE; {script}; PRAGMA user_version = {version}")


@contextmanager
def _explained(path: StrPath) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        raise _unusable(path, error) from error


def _unusable(path: StrPath, error: sqlite3.Error) -> TrackerError:
    return TrackerError(f"cannot use the store {path}: {explain(error)}")


def explain(error: Exception) -> str:
    """What went wrong with a store, and its cure."""
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # The rest tells kinds of one cause apart.
    return f"{error}; {_CURES.get(code, 'check the file and its disk')}"


def _as_row(event: Event) -> list[Any]:
    return [json.dumps(value) if isinstance(value, tuple | list) else value for value in event]


def _as_dict(row: Iterable[Any], *keys: str) -> dict[str, Any]:
    fields = {key: value for key, value in zip(keys, row, strict=True) if value is not None}
    return fields | {"box": json.loads(fields["box"])} if "box" in fields else fields
