"""`Tracker.update` beside the compiled trackers, each given its input in its own form."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import ioutrack
import numpy as np
import pyxtrackers
import trackforge
from simulation import crowd
from timing import duration, measure, print_table

from tracker import Tracker

Clips = list[list[np.ndarray]]


def as_tuples(rows: np.ndarray) -> list:
    return [([x1, y1, x2 - x1, y2 - y1], score, 0) for x1, y1, x2, y2, score in rows.tolist()]


OURS = {
    "bytetrack": partial(Tracker, "bytetrack"),
    "default": Tracker,
    "greedy": partial(Tracker, matcher="greedy"),
}
PEERS = {
    "pyxtrackers": (pyxtrackers.BYTETracker, np.asarray),
    "trackforge": (trackforge.BYTETRACK, as_tuples),
    "ioutrack-rs": (partial(ioutrack.ByteTrack, max_age=30), np.float32),
}


def replay(new_tracker: Callable, convert: Callable, clips: Clips) -> Callable[[], None]:
    converted = [[convert(rows) for rows in clip] for clip in clips]

    def run() -> None:
        for clip in converted:
            update = new_tracker().update
            for rows in clip:
                update(rows)

    return run


def real_clips(folder: Path) -> Clips:
    clips = []
    for file in sorted(folder.glob("*/det/det.txt")):
        table = np.loadtxt(file, delimiter=",")
        table[:, 4:6] += table[:, 2:4]
        clips.append([table[table[:, 0] == frame, 2:7] for frame in range(1, int(table[:, 0].max()) + 1)])
    return clips


def compare(name: str, clips: Clips) -> list[str]:
    contenders = {label: replay(new_tracker, np.asarray, clips) for label, new_tracker in OURS.items()}
    contenders |= {peer: replay(*PEERS[peer], clips) for peer in PEERS}
    seconds = {label: total / sum(map(len, clips)) for label, total in measure(contenders, repeats=5).items()}
    peer = min(PEERS, key=seconds.__getitem__)
    ours = [f"{duration(seconds[label])} ({seconds[peer] / seconds[label]:.1f}x)" for label in OURS]
    return [name, f"{duration(seconds[peer])}, {peer}", *ours]


def rows(data: Path) -> Iterator[list[str]]:
    for name in ("kitti", "dancetrack", "mot17", "mot20"):
        yield compare(name, real_clips(data / name))
    yield compare("200 objects", [crowd(200, 100)])
    yield compare("1,000 objects", [crowd(1000, 100)])


def growth() -> Iterator[list[str]]:
    clips = {objects: [crowd(objects, 100)] for objects in (1000, 10_000)}
    for label, new_tracker in OURS.items():
        small, large = measure(
            {size: replay(new_tracker, np.asarray, clips[size]) for size in clips}
        ).values()
        yield [label, duration(large / 100), f"{large / small:.1f}x"]


if __name__ == "__main__":
    shared = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared")
    print_table("Time per update", ["Input", "Fastest peer", *OURS], rows(shared / "data"))
    print_table("10,000 objects", ["Preset", "Time per update", "Against 1,000"], growth())
