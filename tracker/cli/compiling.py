"""Shares a command's first compile between two cores. Numba compiles one kernel at a time in a process."""

import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import numpy as np

from tracker.kernels import cache
from tracker.tracking.signatures import Signatures

_MOTION, _ENGINE = "tracker.kernels.pixels.step", "tracker.kernels.engine.step"
_COMPILE_ENGINE = [sys.executable, "-P", "-c", "from tracker import Tracker; Tracker()"]


@contextmanager
def compiling_in_parallel() -> Iterator[None]:
    """While the kernels for pixels compile here, a child process compiles the engine into the cache.

    If the child fails, the engine is compiled here as usual.
    """
    child: subprocess.Popen[bytes] | None = None

    def on_miss(function: Callable[..., Any]) -> None:
        nonlocal child
        if function.__module__ == _MOTION and child is None and (os.cpu_count() or 1) > 1:
            with suppress(OSError):
                child = stack.enter_context(subprocess.Popen(_COMPILE_ENGINE, stderr=subprocess.DEVNULL))
                stack.callback(child.kill)
        elif function.__module__ == _ENGINE and child is not None:
            Signatures()(np.zeros((1, 1, 3), np.uint8), np.empty((0, 4)))
            child.wait()

    with ExitStack() as stack:
        cache.on_miss.append(on_miss)
        stack.callback(cache.on_miss.remove, on_miss)
        yield
