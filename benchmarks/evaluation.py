"""Scoring against TrackEval and pycocotools. Run: python benchmarks/evaluation.py [DATA_FOLDER | memory]"""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from time import perf_counter

import numpy as np
import polars as pl
from run import TRACKER, run
from simulation import detect, traffic
from timing import against_fastest_peer, duration, measure, print_table

from tracker import track_sequence
from tracker.evaluation import evaluate, evaluate_detections
from tracker.formats.sequences import read_sequences
from tracker.formats.tracks import write_tracks

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))
from tests.evaluation.references import coco_evaluation, coco_precisions, trackeval_scores, write_coco  # noqa: E402


def row(job: str, ours: Callable, peer_name: str, peer: Callable) -> list[str]:
    """Both read the same files. The peer takes seconds, so it runs once, already imported."""
    seconds = measure({"tracker": ours}, repeats=3)
    start = perf_counter()
    theirs = peer()
    seconds[peer_name] = perf_counter() - start
    mine = ours().as_dict()
    gap = max(abs(mine[key] - value) for key, value in theirs.items() if key != "sequences")
    return [job, *against_fastest_peer(seconds), f"{gap:.0e}"]


def tracks(data: Path, scratch: Path) -> Iterator[list[str]]:
    import trackeval  # noqa: F401

    for name in "mot17", "mot20", "dancetrack", "kitti", "mot15":
        folders = data / name, scratch / name
        folders[1].mkdir()
        for sequence in read_sequences(folders[0]):
            write_tracks(
                folders[1] / f"{sequence.name}.txt", track_sequence(sequence.detections, sequence.fps)
            )
        rules = name.upper() if name.startswith("mot") else "MOT17"
        yield row(
            f"`evaluate`, {name}",
            lambda f=folders: evaluate(*f),
            "TrackEval",
            lambda f=folders, r=rules: trackeval_scores(*f, r),
        )


def whole_process(truth: Path, results: Path) -> list[str]:
    script = "import sys; from tests.evaluation.references import trackeval_scores as f; f(*sys.argv[1:])"
    commands = {"tracker": ["-m", "tracker", "eval"], "TrackEval": ["-c", script]}
    runs = {
        name: lambda c=command: subprocess.run(
            [sys.executable, *c, truth, results], cwd=ROOT, check=True, capture_output=True
        )
        for name, command in commands.items()
    }
    return [
        f"`tracker eval`, {truth.name}, with start-up",
        *against_fastest_peer(measure(runs, repeats=1)),
        "",
    ]


def detections(scratch: Path) -> Iterator[list[str]]:
    """pycocotools is spared the three ranges of size and two further caps that it scores by default."""
    import pycocotools.cocoeval  # noqa: F401

    for images, classes in (100, 80), (5000, 80), (1000, 1):
        files = write_coco(scratch, 0, images, classes, detections=50)
        yield row(
            f"`evaluate_detections`, {images * 50:,} boxes, {classes} class{'es' * (classes > 1)}",
            lambda f=files: evaluate_detections(*f),
            "pycocotools",
            lambda f=files: coco_precisions(coco_evaluation(*f)),
        )


def write_repeated(path: Path, minute: np.ndarray, minutes: int) -> int:
    """Rows of frame, corners and id as MOT text, with new ids in each minute. Returns how many."""
    frames, x1, y1, x2, y2, ids = np.tile(minute[:, :6], (minutes, 1)).T
    turns = np.repeat(np.arange(minutes), len(minute))
    frames, ids = np.int64([frames + 1800 * turns + 1, ids + 1000 * turns + 1])
    table = pl.DataFrame([frames, ids, x1, y1, x2 - x1, y2 - y1], orient="col")
    table = table.with_columns(consider=1, kind=1, visibility=1)
    table.write_csv(path, include_header=False, float_precision=2)
    return len(table)


def memory_rows(scratch: Path) -> Iterator[list[str]]:
    truth = traffic(7, 30, 60)
    found = track_sequence(detect(truth, 30, 7, skill=1.5, top_score=1, threshold=0.1))
    files = scratch / "truth.txt", scratch / "tracks.txt"
    for minutes in 1, 165:
        count, _ = (write_repeated(*each, minutes) for each in zip(files, (truth, found), strict=True))
        seconds, _, peak = min(run([*TRACKER, "eval", *files]) for _ in range(2))
        yield [f"{count:,}", duration(seconds), f"{peak:,.0f} MB", f"{peak * 1e6 / count:,.0f}"]


def memory() -> None:
    with tempfile.TemporaryDirectory() as folder:
        header = ["True boxes", "Time", "Peak memory", "Bytes a true box"]
        print_table("`tracker eval` on generated traffic, with start-up", header, memory_rows(Path(folder)))


def beside_peers(data: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        rows = [
            *tracks(data, scratch),
            whole_process(data / "mot17", scratch / "mot17"),
            *detections(scratch),
        ]
    print_table("Evaluation", ["Job", "tracker", "Peer", "Its time", "Ratio", "Largest difference"], rows)


if __name__ == "__main__":
    if sys.argv[1:] != ["memory"]:
        beside_peers(Path(sys.argv[1] if len(sys.argv) > 1 else "../shared").resolve() / "data")
    memory()
