"""Bounded queues that let decoding, tracking and encoding overlap. Errors surface in the caller."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

CODEC_THREADS = min(os.cpu_count() or 1, 4)  # Each holds frames of its own, so memory sets the limit.

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def read_ahead(items: Iterable[Item], head_start: int, depth: int = 4) -> Iterator[Iterator[Item]]:
    """The same items, from a thread that makes the first `head_start` now. None may not be among them.

    Later it keeps only `depth` ready, as frames that wait longer drop out of the processor's cache.
    """
    source, thread = iter(items), ThreadPoolExecutor(1, "read-ahead")
    ready = deque(thread.submit(next, source, None) for _ in range(max(head_start, depth)))

    def take() -> Iterator[Item]:
        while (item := ready.popleft().result()) is not None:
            if len(ready) < depth:
                ready.append(thread.submit(next, source, None))
            yield item

    try:
        yield take()
    finally:
        thread.shutdown(cancel_futures=True)


def in_parallel(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """As `map`, with a few calls under way at once."""
    under_way: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(CODEC_THREADS, "parallel") as threads:
        for item in items:
            under_way.append(threads.submit(function, item))
            if len(under_way) >= CODEC_THREADS:
                yield under_way.popleft().result()
        while under_way:
            yield under_way.popleft().result()


class Backlog:
    """Calls made in order by one thread, with at most `depth` waiting. None is made after one has failed."""

    def __init__(self, depth: int = 2) -> None:
        self._depth = depth
        self._thread = ThreadPoolExecutor(1, "backlog")
        self._waiting: deque[Future[None]] = deque()
        self._failed = False

    def add(self, call: Callable[..., None], *arguments: object) -> None:
        self._waiting.append(self._thread.submit(self._call, call, *arguments))
        if len(self._waiting) > self._depth:
            self._waiting.popleft().result()

    def finish(self) -> None:
        self._thread.shutdown()
        while self._waiting:
            self._waiting.popleft().result()

    def _call(self, call: Callable[..., None], *arguments: object) -> None:
        if not self._failed:
            self._failed = True
            call(*arguments)
            self._failed = False
