"""The tracker on other input forms, and at sizes that nothing was tuned to."""

import sys
import tracemalloc
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
from simulation import crowd, detect, traffic
from timing import duration, measure, print_table
from update import replay

from tracker import Detections, Tracker, track_sequence, tune

FRAMES, OBJECTS = 200, (5, 50, 2000)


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
    clips = [crowd(objects, FRAMES, seed=7) for objects in OBJECTS]
    for name, convert in converters.items():
        seconds = measure({len(clip[0]): replay(Tracker, convert, [clip]) for clip in clips}, repeats=3)
        yield [name, *(duration(each / FRAMES) for each in seconds.values())]


def with_looks(objects: int) -> list[dict]:
    """Each frame of a crowd in every shape, with looks and poses that stay with their objects."""
    random, frames = np.random.default_rng(7), []
    looks, poses = random.normal(size=(objects, 128)), random.random((objects, 17, 2))
    angles = random.uniform(0, np.pi, objects)
    for rows in crowd(objects, 50, seed=7, with_ids=True):
        corners, sides, scores, ids = (
            rows[:, :2],
            rows[:, 2:4] - rows[:, :2],
            rows[:, 4],
            rows[:, 5].astype(int),
        )
        keypoints = corners[:, None] + poses[ids] * sides[:, None]
        frames.append(
            {
                "boxes": rows[:, :5],
                "named": Detections.from_columns(rows[:, :4], scores),
                "vectors": np.float32(looks[ids] + random.normal(0, 0.5, (len(ids), 128))),
                "posed": Detections.from_columns(rows[:, :4], scores, keypoints=keypoints),
                "rotated": np.column_stack([corners, sides, angles[ids], scores]),
                "points": np.column_stack([corners, scores]),
            }
        )
    return frames


def features() -> Iterator[list[str]]:
    image, still = np.random.default_rng(0).integers(0, 256, (1080, 1920, 3), np.uint8), np.eye(2, 3)
    ways = {
        "`Detections`": ("xyxy", lambda update, frame: update(frame["named"])),
        "`camera_motion`": ("xyxy", lambda update, frame: update(frame["boxes"], None, still)),
        "`image`": ("xyxy", lambda update, frame: update(frame["boxes"], image=image)),
        "`embeddings`, 128 wide": (
            "xyxy",
            lambda update, frame: update(frame["boxes"], embeddings=frame["vectors"]),
        ),
        "17 keypoints": ("xyxy", lambda update, frame: update(frame["posed"])),
        "Rotated boxes": ("cxcywha", lambda update, frame: update(frame["rotated"])),
        "Points": ("xy", lambda update, frame: update(frame["points"])),
    }

    def track(box_format: str, give: Callable, frames: list[dict]) -> None:
        update = Tracker(box_format=box_format).update
        for frame in frames:
            give(update, frame)

    clips = {objects: with_looks(objects) for objects in OBJECTS}
    for name, way in ways.items():
        seconds = measure({objects: partial(track, *way, clip) for objects, clip in clips.items()}, repeats=3)
        yield [name, *(duration(seconds[objects] / len(clip)) for objects, clip in clips.items())]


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
    print_table(
        "The default's update, by form of input",
        ["Input", "5 objects", "50", "2,000"],
        [*forms(), *features()],
    )
    print_table("Two threads with a tracker each", ["Objects", "Speed-up"], threads())
    print_table(
        "track_sequence on traffic at 30 fps", ["Input", "Online", "Offline", "Offline memory"], recordings()
    )
    print_table("tune", ["Set", "Trials a second", "HOTA gain, held out"], tuning(shared / "data"))
