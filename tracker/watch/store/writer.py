"""The one thread that writes the store. No camera waits for the disk, and no two writers meet."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

from tracker.analytics import Event
from tracker.errors import TrackerError
from tracker.watch.clock import WallClock
from tracker.watch.site import Retention
from tracker.watch.store.database import Checkpoint, Period, SavedHeatMap, Store, explain
from tracker.watch.worker import Worker

Result = TypeVar("Result")
Still = Callable[[], bytes]
Pruner = Callable[[Store, float, float], bool]  # As `Store.prune`.

_IDLE_SECONDS = 2
_PRUNE_SECONDS = 5
_MOST_STILLS_WAITING = 200


class StoreWriter(Worker):
    """While the store cannot be written, events wait in memory, without their stills."""

    def __init__(self, path: str, retention: Retention, clock: WallClock | None = None) -> None:
        super().__init__(f"The store {path}")
        self.path, self.retention, self._clock = path, retention, clock or WallClock()
        self.readers: Sequence[Worker] = ()  # They are woken for new events.
        self.pruners: list[Pruner] = [Store.prune]  # Each acts once those before it are done.
        self._lock = threading.Lock()
        self._events: list[tuple[Event, Still | None]] = []
        self._checkpoints: dict[str, Checkpoint] = {}
        self._periods: dict[tuple[str, float], Period] = {}
        self._heat_maps: dict[str, SavedHeatMap] = {}
        self._jobs: list[tuple[Callable[[Store], Any], Future]] = []
        self._is_closed = False

    def __exit__(self, *exception: object) -> None:
        super().__exit__(*exception)
        if self._events:
            raise TrackerError(f"{len(self._events)} events could not be stored: {self.problem}")

    def submit(
        self, events: list[tuple[Event, Still | None]], checkpoint: Checkpoint, periods: list[Period]
    ) -> None:
        with self._lock:
            keep_stills = not self.problem and len(self._events) < _MOST_STILLS_WAITING
            self._events += [(event, still if keep_stills else None) for event, still in events]
            self._checkpoints[checkpoint.camera] = checkpoint
            self._periods |= {(period.camera, period.since): period for period in periods}
        if events and not self.problem:
            self.wake.set()

    def submit_heat_map(self, heat_map: SavedHeatMap) -> None:
        with self._lock:
            self._heat_maps[heat_map.camera] = heat_map

    def post(self, job: Callable[[Store], Result]) -> Future[Result]:
        """Have `job` run once, in a transaction, after what has been submitted so far is written."""
        future = Future[Result]()
        with self._lock:
            if self._is_closed:
                future.set_exception(TrackerError(f"the store {self.path} is closed"))
            else:
                self._jobs.append((job, future))
        self.wake.set()
        return future

    def call(self, job: Callable[[Store], Result]) -> Result:
        return self.post(job).result()

    def flush(self) -> None:
        """Wait until what has been submitted is written, or has failed to be."""
        self.call(lambda store: None)

    def run(self) -> None:
        try:
            with Store(self.path, writable=True) as store:
                self._keep_writing(store)
        except TrackerError as error:
            self.report(str(error))
        finally:
            self._is_closed = True
            for _, future in self._take_jobs():
                future.set_exception(TrackerError(self.problem or f"the store {self.path} is closed"))

    def _keep_writing(self, store: Store) -> None:
        prune_at, prune_problem = 0.0, None
        for _ in self.rounds():
            jobs, write_problem = self._take_jobs(), None
            try:
                self._write(store)
            except Exception as error:
                write_problem = explain(error)
            for job, future in jobs:
                _run_job(store, job, future)
            if time.monotonic() >= prune_at:
                try:
                    has_more, prune_problem = self._prune_a_little(store), None
                except Exception as error:  # Old rows may lie on a corrupt page that no write touches.
                    has_more, prune_problem = False, explain(error)
                prune_at = 0 if has_more else time.monotonic() + _PRUNE_SECONDS
            self.report(write_problem or prune_problem)
            if prune_at:
                self.rest(_IDLE_SECONDS)

    def _take_jobs(self) -> list[tuple[Callable[[Store], Any], Future]]:
        with self._lock:
            jobs, self._jobs = self._jobs, []
        return jobs

    def _prune_a_little(self, store: Store) -> bool:
        before = self._clock.at_least() - self.retention.days * 86400
        return any(prune(store, before, self.retention.megabytes * 1e6) for prune in self.pruners)

    def _write(self, store: Store) -> None:
        with self._lock:
            events, checkpoints, periods = self._events, self._checkpoints, self._periods
            self._events, self._checkpoints, self._periods = [], {}, {}
            heat_maps, self._heat_maps = self._heat_maps, {}
        try:
            stills = [(event, still() if still else None) for event, still in events]
            store.add(stills, checkpoints.values(), periods.values(), heat_maps.values())
        except Exception:
            with self._lock:
                self._events[:0] = [(event, None) for event, _ in events]
                self._checkpoints = checkpoints | self._checkpoints
                self._periods = periods | self._periods
                self._heat_maps = heat_maps | self._heat_maps
            raise
        for reader in self.readers if events else ():
            reader.wake.set()


def _run_job(store: Store, job: Callable[[Store], Result], future: Future[Result]) -> None:
    try:
        with store.sql:
            result = job(store)
    except Exception as error:
        future.set_exception(error)
    else:
        future.set_result(result)
