"""`tracker run` as a whole process: time against a peer's script, memory, and start-up.

Usage: python benchmarks/run.py [DATA_FOLDER]
"""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from timing import duration, print_table

TRACKER = [sys.executable, "-m", "tracker"]
FIRST_UPDATE = [sys.executable, "-c", "from tracker import Tracker; Tracker().update([[0, 0, 1, 1]])"]
# A child's peak memory starts from its parent's, so a small process stands between.
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)
"""


def run(command: Sequence[object], **environment: str) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    wrapped = [sys.executable, "-c", STOPWATCH, *map(str, command)]
    seconds, peak = map(float, subprocess.check_output(wrapped, env=os.environ | environment).split())
    return seconds, peak


def best_of(rounds: int, commands: Mapping[str, Sequence[object]]) -> dict[str, tuple[float, float]]:
    results = [{name: run(command) for name, command in commands.items()} for _ in range(rounds)]
    return {name: min(result[name] for result in results) for name in commands}


def main(data: Path, scratch: Path) -> None:
    video, detections = data / "videos/MOT17-11.mp4", data / "data/mot17/MOT17-11/det/det.txt"
    ours, theirs = scratch / "ours.mp4", scratch / "theirs.mp4"
    peer = "supervision + trackers"
    run(FIRST_UPDATE)
    whole = best_of(
        3,
        {
            "tracker run": [*TRACKER, "run", video, "--detections", detections, "-o", ours],
            peer: [sys.executable, Path(__file__).with_name("peer_run.py"), video, detections, theirs],
        },
    )
    print_table(
        "MOT17-11.mp4 (1080p, 449 frames) with its detections, to a drawn video",
        ["", "Time", "Speed-up", "Peak memory", "Output"],
        (
            [
                name,
                duration(seconds),
                f"{whole[peer][0] / seconds:.2f}x",
                f"{peak:.0f} MB",
                f"{size / 1e6:.0f} MB",
            ]
            for (name, (seconds, peak)), size in zip(
                whole.items(), (ours.stat().st_size, theirs.stat().st_size), strict=True
            )
        ),
    )
    starts = best_of(
        3,
        {
            "`tracker --help`": [*TRACKER, "--help"],
            "Import `tracker` and track a frame": FIRST_UPDATE,
            "`import trackers`": [sys.executable, "-c", "import trackers"],
        },
    )
    starts["The first time, compiling"] = run(FIRST_UPDATE, NUMBA_CACHE_DIR=str(scratch / "cache"))
    print_table(
        "Start-up", ["", "Time"], ([name, duration(seconds)] for name, (seconds, _) in starts.items())
    )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared"), Path(folder))
