"""A camera's frame rate and delay."""

import time
from bisect import bisect_left
from collections import deque
from math import inf
from statistics import median

DELAY_BOUNDS = (*(ms / 1000 for ms in (2, 5, 10, 15, 20, 30, 40, 50, 60, 80, 100, 150, 250, 500, 1000)), inf)
_WINDOW_SECONDS = 3


class Meter:
    """Delay runs from a frame's arrival, before decoding, until its tracks and events are ready."""

    def __init__(self) -> None:
        self.frames_by_delay = [0] * len(DELAY_BOUNDS)
        self.total_delay = 0.0
        self._recent: deque[tuple[float, float]] = deque(maxlen=60)

    def add(self, delay: float) -> None:
        self.frames_by_delay[bisect_left(DELAY_BOUNDS, delay)] += 1
        self.total_delay += delay
        self._recent.append((time.monotonic(), delay))

    @property
    def frames(self) -> int:
        return sum(self.frames_by_delay)

    def recent(self) -> tuple[float, float]:
        """Frames a second and the median delay, of late."""
        samples = self._recent.copy()
        if len(samples) < 2 or time.monotonic() - samples[-1][0] > _WINDOW_SECONDS:
            return 0, 0
        seconds = max(samples[-1][0] - samples[0][0], 1e-3)
        return (len(samples) - 1) / seconds, median(delay for _, delay in samples)
