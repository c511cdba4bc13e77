"""The tracker on other input forms, and at sizes that nothing was tuned to."""

import sys
import tracemalloc
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from time import perf_counter

import numpy as np
from simulation import crowd, detect, traffic
from timing import duration, measure, print_table
from update import replay

from tracker import Tracker, track_sequence, tune

FRAMES = 200


def with_classes(rows: np.ndarray) -> np.ndarray:
    return np.column_stack([rows, (rows[:, 3] - rows[:, 1]) // 10])


def with_huge_box(rows: np.ndarray) -> np.ndarray:
    return np.vstack([rows, [-1e6, -1e6, 1e6, 1e6, 0.9]])


def forms() -> Iterator[list[str]]:
    converters = {
        "float64": np.asarray,
        "float32": np.float32,
        "Lists": np.ndarray.tolist,
        "Classes that flicker": with_classes,
        "One box over all others": with_huge_box,
    }
    clips = [crowd(objects, FRAMES, seed=7) for objects in (5, 50, 2000)]
    for name, convert in converters.items():
        seconds = measure({len(clip[0]): replay(Tracker, convert, [clip]) for clip in clips}, repeats=3)
        yield [name, *(duration(each / FRAMES) for each in seconds.values())]


def threads() -> Iterator[list[str]]:
    with ThreadPoolExecutor(2) as pool:
        for objects, frames in ((10, 5000), (200, 1000), (2000, 100)):
            job = replay(Tracker, np.asarray, [crowd(objects, frames)])
            seconds = measure(
                {
                    "in turn": lambda job=job: (job(), job()),
                    "together": lambda job=job: [
                        each.result() for each in (pool.submit(job), pool.submit(job))
                    ],
                },
                repeats=5,
            )
            yield [f"{objects:,}", f"{seconds['in turn'] / seconds['together']:.1f}x"]


def recordings() -> Iterator[list[str]]:
    minute = detect(traffic(7, 30, 60), 30, 7, skill=1.5, top_score=1, threshold=0.1)
    for minutes in (6, 60):
        rows = np.tile(minute, (minutes, 1))
        rows[:, 0] += np.repeat(np.arange(minutes) * 1800, len(minute))
        seconds = measure(
            {
                mode: lambda r=rows, m=mode: track_sequence(r, 30, m == "offline")
                for mode in ("online", "offline")
            },
            2,
        )
        tracemalloc.start()
        track_sequence(rows, 30, offline=True)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield [
            f"{minutes} minutes, {len(rows):,} boxes",
            *map(duration, seconds.values()),
            f"{peak / 1e6:.0f} MB, {peak / len(rows):.0f} bytes a box",
        ]


def tuning(data: Path) -> Iterator[list[str]]:
    start = perf_counter()
    result = tune(data / "mot17", trials=300)
    yield ["mot17", f"{300 / (perf_counter() - start):.0f}", f"{result.gain:+.2f}"]


if __name__ == "__main__":
    shared = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared")
    print_table("The default's update, by form of input", ["Input", "5 objects", "50", "2,000"], forms())
    print_table("Two threads with a tracker each", ["Objects", "Speed-up"], threads())
    print_table(
        "track_sequence on traffic at 30 fps", ["Input", "Online", "Offline", "Offline memory"], recordings()
    )
    print_table("tune", ["Set", "Trials a second", "HOTA gain, held out"], tuning(shared / "data"))
