"""Accuracy of the presets. Run: python benchmarks/accuracy.py real|unseen|peers|ablation|plot [DATA]"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import footage
import numpy as np
from footage import Clip, pooled
from timing import print_table

from tracker import track_sequence

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))
from tests.evaluation.references import trackeval_scores  # noqa: E402

Sets = dict[str, list[Clip]]


def without(*names: str, value: float = 0) -> dict:
    return {"weights": dict.fromkeys(names, value)}


ABLATIONS = {
    "Score calibration": {"relative_scores": False},
    "Learning the cues": without("least_change", value=10),
    "Learning the clutter": without("clutter_cost", "clutter_autocorrelation"),
    "Learning how things enter": without("entry_weight"),
    "More noise for weak boxes": without("weak_box_noise"),
    "More noise at speed": without("speed_noise"),
    "Slowing when lost": without("damping"),
    "Camera shifts": without("follow_camera"),
    "Padding": without("max_padding"),
    "Weak score cost": without("weak_cost"),
    "Score change cost": without("score_change_cost"),
    "Time lost cost": without("lost_cost"),
    "Edge cost": without("edge_cost"),
    "Size cost": without("size_cost"),
    "Distance cost": without("distance_cost"),
    "Confirmed tracks first": without("tentative_priority", value=1),
    "Crowding at birth": without("crowding_cost"),
    "Steadiness at birth": without("steadiness"),
    "Smoothing": {"smoothing": 0},
    "The second round": without("leap_sides"),
    "Amodal boxes": without("cut_below"),
    "Parking": {"parked_seconds": 0},
}


def by_trackeval(clips: list[Clip], benchmark: str, **settings: object) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        truths, results = Path(scratch, "truth"), Path(scratch, "results")
        results.mkdir()
        for number, clip in enumerate(clips):
            truth, rows = clip.truth, track_sequence(clip.detections, clip.fps, **settings)
            (folder := truths / f"clip{number}" / "gt").mkdir(parents=True)
            length = int(max(truth.frames.max(), clip.detections[:, 0].max())) + 1
            folder.with_name("seqinfo.ini").write_text(f"[Sequence]\nseqLength={length}\n")
            classes = np.where(truth.scored, 1, np.where(truth.distractor, 8, 3))
            write_mot(folder / "gt.txt", truth.frames, truth.ids, truth.boxes, truth.scored, classes)
            write_mot(
                results / f"clip{number}.txt",
                rows[:, 0],
                rows[:, 5],
                rows[:, 1:5],
                rows[:, 6],
                np.ones(len(rows)),
            )
        return trackeval_scores(truths, results, benchmark)


def write_mot(path: Path, frames: np.ndarray, ids: np.ndarray, boxes: np.ndarray, *rest: np.ndarray) -> None:
    table = np.column_stack([frames + 1, ids, boxes[:, :2], boxes[:, 2:] - boxes[:, :2], *rest])
    np.savetxt(path, table, "%.9g", ",")


def real(sets: Sets) -> Iterator[list]:
    for name in footage.REAL:
        benchmark = "MOT15" if name == "mot15" else "MOT17"
        runs = [
            by_trackeval(sets[name], benchmark, **each)
            for each in ({}, {"offline": True}, {"preset": "bytetrack"})
        ]
        yield [
            name,
            *(" / ".join(f"{run[metric]:.1f}" for metric in ("HOTA", "MOTA", "IDF1")) for run in runs),
            ", ".join(
                f"{hota([*map(turn, sets[name])]):.1f}" for turn in (footage.transposed, footage.upside_down)
            ),
        ]


def peers(sets: Sets) -> Iterator[list]:
    from peers import PEERS

    for name in [name for name in sets if name not in footage.REAL]:
        theirs = {
            peer: pooled(sets[name], lambda clip, p=peer: PEERS[p].track(clip)[0]).hota for peer in PEERS
        }
        best = max(theirs, key=theirs.__getitem__)
        yield [
            name,
            f"{hota(sets[name]):.1f}",
            f"{hota(sets[name], offline=True):.1f}",
            f"{theirs[best]:.1f}, {best}",
        ]


def hota(clips: list[Clip], **settings: object) -> float:
    return pooled(clips, lambda clip: track_sequence(clip.detections, clip.fps, **settings)).hota


def ablation(sets: Sets) -> Iterator[list]:
    full, split = np.array([hota(clips) for clips in sets.values()]), len(footage.REAL)
    for term, settings in ABLATIONS.items():
        change = np.array([hota(clips, **settings) for clips in sets.values()]) - full
        worst = f"{change.min():+.1f}, {list(sets)[change.argmin()]}"
        yield [term, f"{change[:split].mean():+.2f}", f"{change[split:].mean():+.2f}", worst]


def plot(sets: Sets) -> None:
    import matplotlib.pyplot as plt
    from peers import OURS, PEERS

    clips = sets["mot17"]
    figure, axes = plt.subplots(figsize=(8, 4.6), layout="constrained")
    for name, contender in (OURS | PEERS).items():
        seconds = min(sum(contender.track(clip)[1] for clip in clips) for _ in range(2))
        rate = sum(clip.detections[:, 0].max() + 1 for clip in clips) / seconds
        point = rate, pooled(clips, lambda clip, c=contender: c.track(clip)[0]).hota
        axes.scatter(*point, s=60, color="#d6336c" if name in OURS else "#868e96")
        axes.annotate(name, point, (7, -3), textcoords="offset points", fontsize=8)
    axes.set(
        xscale="log",
        xlim=(2e2, 2e6),
        xlabel="Frames a second",
        ylabel="HOTA",
        title="mot17, boxes only, at defaults",
    )
    axes.grid(alpha=0.25)
    figure.savefig(ROOT / "docs/speed-accuracy.png", dpi=110)


TABLES = {
    "real": (
        real,
        "HOTA / MOTA / IDF1 by TrackEval",
        ["Set", "default", "offline", "bytetrack", "HOTA, on its side and upside down"],
    ),
    "unseen": (peers, "HOTA on sets that nothing was fitted to", ["Set", "default", "offline", "Best peer"]),
    "peers": (peers, "HOTA on varied and generated sets", ["Set", "default", "offline", "Best peer"]),
    "ablation": (ablation, "Change of HOTA without each term", ["Term", "Real sets", "Other sets", "Worst"]),
}

if __name__ == "__main__":
    data = Path(sys.argv[2] if len(sys.argv) > 2 else "../shared") / "data"
    loaded = (
        footage.load_unseen(data) if sys.argv[1] == "unseen" else footage.load(data, footage.REPORTING_SEED)
    )
    if sys.argv[1] == "plot":
        plot(loaded)
    else:
        rows_of, title, header = TABLES[sys.argv[1]]
        print_table(title, header, rows_of(loaded))
