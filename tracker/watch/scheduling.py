"""How the threads of many cameras share the processor and the GIL.

A frame's work lets go of the GIL a dozen times, and each time a thread that waits for it is woken.
Left to itself, a busy site spends its time on that.
"""

import os
import threading
from contextlib import suppress

# For the cameras whose step waits for nothing. With more at once, the store's thread gets too few turns at
# the GIL to write anything; with fewer, the decoders' threads crowd them off the processor.
stepping = threading.Semaphore(4 * (os.cpu_count() or 1))


def wake_threads_gently() -> None:
    """On Linux, threads that start from now on do not oust whoever wakes them, who may hold the GIL."""
    if hasattr(os, "SCHED_BATCH") and os.sched_getscheduler(0) == os.SCHED_OTHER:
        with suppress(OSError):  # A sandbox may forbid it.
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
