"""Events go from the store to a receiver in order, and at least once."""

import sqlite3
import time
from collections.abc import Callable, Collection
from contextlib import closing
from typing import Any

from tracker.errors import TrackerError, log
from tracker.watch.publish.receiver import DeliveryError, Events, Receiver, RefusedError
from tracker.watch.store.database import Store
from tracker.watch.store.writer import StoreWriter
from tracker.watch.worker import Worker

Addresses = Callable[[Store, dict[str, Any]], dict[str, str]]

_IDLE_SECONDS = 1.0
_GATHER_SECONDS = 0.05  # Events that follow each other this closely go out together, for less work.
_FIRST_RETRY, _LONGEST_RETRY = 0.25, 8.0
_MARK_SECONDS = 1.0  # Each mark costs a write to the disk, and one that is lost only means repeats.
_READ_AT_ONCE = 1000


class Delivery(Worker):
    """One receiver's thread. The store notes how far it has come, so nothing waits in memory.

    `types` are those of the events that it wants, or None for all. `addresses` gives what is added to each.
    """

    grace = 2

    def __init__(
        self,
        receiver: Receiver,
        writer: StoreWriter,
        types: Collection[str] | None = None,
        addresses: Addresses = lambda store, event: {},
    ) -> None:
        super().__init__(f"Delivery to {receiver.name}")
        self.receiver, self._writer, self._types, self._addresses = receiver, writer, types, addresses
        self._reached = self._marked = 0  # The last event that has been dealt with, and as the store has it.
        self._marked_at = 0.0
        self._has_set_aside = self._is_abandoned = False

    def __exit__(self, *exception: object) -> None:
        """A thread that outlasts its grace must do no more, since after a reload another has its place."""
        super().__exit__(*exception)
        self._mark()
        self._is_abandoned = True

    @property
    def is_well(self) -> bool:
        return not (self.problem or self._has_set_aside)

    def status(self, store: Store) -> dict[str, Any]:
        name = self.receiver.name
        [(set_aside,)] = store.sql.execute("SELECT count(*) FROM set_aside WHERE receiver = ?", (name,))
        return {"name": name, "problem": self.problem, "backlog": store.backlog(name), "set_aside": set_aside}

    def set_aside(self, store: Store, limit: int = 20) -> Events:
        """The newest events that the receiver has refused, each with the `reason`."""
        query = "SELECT event, reason FROM set_aside WHERE receiver = ? ORDER BY event DESC LIMIT ?"
        rows = store.sql.execute(query, (self.receiver.name, limit)).fetchall()
        return [event | {"reason": reason} for id, reason in rows for event in _event(store, id)]

    def resend(self) -> None:
        """Offer the receiver all that it has refused once more."""
        self._write("UPDATE set_aside SET resend = 1 WHERE receiver = ?")
        self.wake.set()

    def discard(self) -> None:
        """Give up on those. The events themselves stay in the store."""
        self._write("DELETE FROM set_aside WHERE receiver = ?")
        self._has_set_aside = False

    def run(self) -> None:
        pause = _FIRST_RETRY
        with Store(self._writer.path) as store, closing(self.receiver):
            self._reached = self._marked = store.delivered(self.receiver.name) or 0
            for _ in self.rounds():
                try:
                    self._catch_up(store)
                    self.report(self.receiver.send([]))
                except Exception as error:
                    self.report(_describe(error))
                    retry_after = error.retry_after if isinstance(error, DeliveryError) else 0
                    if self.stopping.wait(max(pause, retry_after)) and retry_after > 0:
                        break
                    pause = min(2 * pause, _LONGEST_RETRY)
                else:
                    pause = _FIRST_RETRY
                    self.stopping.wait(_GATHER_SECONDS)
                    self.rest(_IDLE_SECONDS)

    def _catch_up(self, store: Store) -> None:
        try:
            while self._send_owed(store) | self._send_again(store):
                self.report(None)
        finally:
            self._mark_if_due()
            self._has_set_aside = bool(self.set_aside(store, limit=1))

    def _send_owed(self, store: Store) -> bool:
        """Whether there may be more."""
        events = store.events_after(self._reached, _READ_AT_ONCE)
        wanted = [event for event in events if self._types is None or event["type"] in self._types]
        for start in range(0, len(wanted), self.receiver.batch_size):
            if self._is_abandoned:
                return False
            batch = wanted[start : start + self.receiver.batch_size]
            try:
                self._offer(store, batch)
            except DeliveryError as error:
                self._reached = batch[error.taken]["id"] - 1
                raise
            self._reached = batch[-1]["id"]
            self._mark_if_due()
        if events:
            self._reached = events[-1]["id"]
        return len(events) == _READ_AT_ONCE

    def _send_again(self, store: Store) -> bool:
        """One of those that are to be resent, so that they hold up no newer event. False if there is none."""
        query = "SELECT event FROM set_aside WHERE receiver = ? AND resend = 1 ORDER BY event LIMIT 1"
        rows = [] if self._is_abandoned else store.sql.execute(query, (self.receiver.name,)).fetchall()
        for (id,) in rows:
            if self._offer(store, _event(store, id)):
                self._write("DELETE FROM set_aside WHERE receiver = ? AND event = ?", id)
        return bool(rows)

    def _offer(self, store: Store, events: Events) -> bool:
        """Whether the receiver took them. Those that it refuses are set aside."""
        try:
            self.receiver.send([event | self._addresses(store, event) for event in events])
        except RefusedError as refusal:
            if not self._has_set_aside:
                log.warning(
                    "%s: %s. Such events are set aside; resend them from the page.", self.name, refusal
                )
            self._has_set_aside = True
            for event in events:
                statement = "REPLACE INTO set_aside SELECT ?, id, ?, 0 FROM events WHERE id = ?"
                self._write(statement, str(refusal), event["id"])
            return False
        return True

    def _mark_if_due(self) -> None:
        if time.monotonic() - self._marked_at >= _MARK_SECONDS:
            self._mark()

    def _mark(self) -> None:
        if (reached := self._reached) != self._marked and not self._is_abandoned:
            self._writer.post(lambda store: store.mark_delivered(self.receiver.name, reached))
            self._marked, self._marked_at = reached, time.monotonic()

    def _write(self, statement: str, *parameters: object) -> None:
        """The statement's first parameter is the receiver."""
        self._writer.call(
            lambda store: store.sql.execute(statement, (self.receiver.name, *parameters)).close()
        )


def _event(store: Store, id: int) -> Events:
    """A list of that one event, unless retention has just taken it."""
    return [event for event in store.events_after(id - 1, 1) if event["id"] == id]


def _describe(error: Exception) -> str:
    """The text of a library's error may quote a password."""
    if isinstance(error, TrackerError | sqlite3.Error):
        return str(error)
    return getattr(error, "strerror", None) or type(error).__name__
