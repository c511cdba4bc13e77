"""`tracker run` as a whole process: time against a peer's script, picture quality, memory, and start-up.

Usage: python benchmarks/run.py [DATA_FOLDER]

PSNR and SSIM are against the source, by the ffmpeg program, in a run of each that draws nothing.
"""

import compileall
import os
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from timing import duration, print_table

import tracker

TRACKER = [Path(sys.executable).with_name("tracker")]
PEER = "supervision + trackers"
STREET = Path(__file__).resolve().parent.parent / "videos/street.mp4"
FIRST_UPDATE = [sys.executable, "-c", "from tracker import Tracker; Tracker().update([[0, 0, 1, 1]])"]
# A child's peak memory starts from its parent's, so a small process stands between.
STOPWATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


def run(command: Sequence[object], **environment: str) -> Cost:
    wrapped = [sys.executable, "-c", STOPWATCH, *map(str, command)]
    return Cost(*map(float, subprocess.check_output(wrapped, env=os.environ | environment).split()))


def best_of(rounds: int, commands: Mapping[str, Sequence[object]]) -> dict[str, Cost]:
    results = [{name: run(command) for name, command in commands.items()} for _ in range(rounds)]
    return {name: min(result[name] for result in results) for name in commands}


def quality(copy: Path, source: Path) -> list[str]:
    """PSNR and SSIM, over all three planes."""
    compare = "[0]setpts=N/TB,split[a][b];[1]setpts=N/TB,split[c][d];[a][c]psnr;[b][d]ssim"
    command = ["ffmpeg", "-nostdin", "-i", copy, "-i", source, "-lavfi", compare, "-f", "null", "-"]
    report = subprocess.run(command, check=True, capture_output=True, text=True).stderr
    psnr, ssim = (float(re.findall(rf"{name}:([\d.]+)", report)[-1]) for name in ("average", "All"))
    return [f"{psnr:.2f} dB", f"{ssim:.4f}"]


def drawn_video(data: Path, scratch: Path) -> Iterator[list[str]]:
    video, detections = data / "videos/MOT17-11.mp4", data / "data/mot17/MOT17-11/det/det.txt"
    outputs = {"tracker run": scratch / "ours.mp4", PEER: scratch / "theirs.mp4"}

    def commands(boxes: Path) -> dict[str, list[object]]:
        return {
            "tracker run": [*TRACKER, "run", video, "--detections", boxes, "-o", outputs["tracker run"]],
            PEER: [sys.executable, Path(__file__).with_name("peer_run.py"), video, boxes, outputs[PEER]],
        }

    (too_faint := scratch / "faint.txt").write_text("1,-1,5,5,9,9,0.01\n449,-1,5,5,9,9,0.01\n")
    best_of(1, commands(too_faint))
    qualities = {name: quality(output, video) for name, output in outputs.items()}
    costs = best_of(5, commands(detections))
    for name, cost in costs.items():
        speed = duration(cost.seconds), f"{costs[PEER].seconds / cost.seconds:.2f}x"
        sizes = f"{cost.peak_mb:.0f} MB", f"{outputs[name].stat().st_size / 1e6:.1f} MB"
        yield [name, *speed, *sizes, *qualities[name]]


def start_up(scratch: Path) -> Iterator[list[str]]:
    first_command = [*TRACKER, "run", STREET, "-o", scratch / "street.mp4"]
    commands = {
        "`tracker --help`": [*TRACKER, "--help"],
        "Import `tracker` and track a frame": FIRST_UPDATE,
        "`import trackers`": [sys.executable, "-c", "import trackers"],
    }
    for name, cost in best_of(3, commands).items():
        yield [name, duration(cost.seconds)]
    first, later = (run(first_command, NUMBA_CACHE_DIR=str(scratch / "cache")).seconds for _ in range(2))
    yield ["The first `tracker run -o`, compiling", f"{duration(first - later)} more than later ones"]


def main(data: Path, scratch: Path) -> None:
    compileall.compile_dir(tracker.__path__[0], quiet=1)  # As pip does, and has done for the peers.
    title = "MOT17-11.mp4 (1080p, 449 frames) with its detections, to a drawn video"
    print_table(
        title, ["", "Time", "Speed-up", "Peak memory", "Output", "PSNR", "SSIM"], drawn_video(data, scratch)
    )
    print_table("Start-up", ["", "Time"], start_up(scratch))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared"), Path(folder))
