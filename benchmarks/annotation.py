"""`tracker annotate`: each exporter on an hour of video, and what keyframes cost in accuracy.

Usage: python benchmarks/annotation.py [DATA_FOLDER]
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import numpy as np
from timing import duration, print_table

from tracker import track_sequence
from tracker.annotation.doubts import find_doubts
from tracker.data import TrackTable
from tracker.evaluation import Scorer, Scores
from tracker.formats.exports.annotations import Annotations
from tracker.formats.exports.coco_writer import write_coco
from tracker.formats.exports.cvat_mot import write_cvat_mot
from tracker.formats.exports.cvat_writer import write_cvat_xml
from tracker.formats.exports.label_studio_writer import label_studio_keyframes, write_label_studio
from tracker.formats.exports.reader import read_exports
from tracker.formats.exports.reduction import DEFAULT_TOLERANCE, reduce_to_keyframes
from tracker.formats.exports.yolo import write_yolo
from tracker.formats.keyframes import interpolate
from tracker.formats.sequences import read_sequences
from tracker.formats.tracks import write_tracks

FPS, IN_VIEW, LIFE = 30, 20, 300
SETS = ("mot15/PETS09-S2L1", "mot15", "mot17", "mot20", "dancetrack", "kitti", "sportsmot", "bee24")


def crowd(frame_count: int) -> Annotations:
    """People who walk and sway, each for ten seconds."""
    random = np.random.default_rng(0)
    frames, places = np.indices((frame_count, IN_VIEW)).reshape(2, -1)
    generation, age = np.divmod(frames + places * (LIFE // IN_VIEW), LIFE)
    ids = generation * IN_VIEW + places + 1
    starts, speeds = (
        random.uniform(200, (1600, 700), (ids.max() + 1, 2)),
        random.normal(0, 0.5, (ids.max() + 1, 2)),
    )
    corners = starts[ids] + speeds[ids] * age[:, None] + 4 * np.sin(age / 5)[:, None]
    scores = random.uniform(0.5, 1, len(ids))
    rows = np.column_stack([frames, corners, np.add(corners, (60, 150)), ids, scores, ids % 2, places])
    return Annotations(TrackTable(rows), ["person", "rider"], Path("hour.mp4"), 1920, 1080, frame_count, FPS)


def steps(folder: Path, clip: Annotations) -> dict[str, Callable[[], object]]:
    return {
        "keyframes alone": lambda: reduce_to_keyframes(clip.tracks),
        "cvat": lambda: write_cvat_xml(folder / "cvat.xml", clip, reduce_to_keyframes(clip.tracks)),
        "cvat-mot": lambda: write_cvat_mot(folder / "mot.zip", clip),
        "label-studio": lambda: write_label_studio(
            folder / "task.json", clip, label_studio_keyframes(clip, None), ""
        ),
        "coco": lambda: write_coco(folder / "coco.json", [clip]),
        "yolo, a file a frame": lambda: write_yolo(folder, clip),
        "mot": lambda: write_tracks(folder / "mot.txt", clip.tracks.rows),
        "doubtful moments": lambda: find_doubts(
            clip.tracks, np.empty((0, 3)), np.arange(clip.frame_count) / FPS
        ),
        "reading the CVAT XML": lambda: read_exports(folder / "cvat.xml"),
    }


def timed(call: Callable[[], object]) -> str:
    start = perf_counter()
    call()
    return duration(perf_counter() - start)


def exporters() -> Iterator[list[str]]:
    columns = []
    for frame_count in (FPS, 360 * FPS, 3600 * FPS):  # The first only loads the kernels.
        with TemporaryDirectory() as folder:
            columns.append(
                {name: timed(call) for name, call in steps(Path(folder), crowd(frame_count)).items()}
            )
    return ([name, columns[1][name], columns[2][name]] for name in columns[0])


def played(tracks: TrackTable, tolerance: float | None) -> tuple[np.ndarray, int]:
    """The rows that CVAT shows, and the number of boxes in its file, those that close a span included."""
    keys, closes = reduce_to_keyframes(tracks, tolerance)
    lengths = np.where(closes, 1, np.diff(keys.frames, append=0))
    return interpolate(keys, lengths, ~closes).rows, len(keys) + closes.sum()


def keyframes(data: Path) -> Iterator[list[str]]:
    for name in SETS:
        clips = [
            (Scorer(clip.truth), TrackTable(track_sequence(clip.detections, clip.fps, offline=True)))
            for clip in read_sequences(data / "data" / name)
        ]
        dense = sum((scorer.score(tracks.rows) for scorer, tracks in clips), Scores())
        row = [name, f"{dense.hota:.2f}"]
        for tolerance in None, DEFAULT_TOLERANCE:
            shown, counts = zip(*(played(tracks, tolerance) for _, tracks in clips), strict=True)
            scores = sum(
                (scorer.score(rows) for (scorer, _), rows in zip(clips, shown, strict=True)), Scores()
            )
            row += [f"{sum(map(len, shown)) / sum(counts):.1f}", f"{scores.hota:.2f}"]
        yield row


if __name__ == "__main__":
    header = ["Step", "6 minutes, 216,000 boxes", "1 hour, 2,160,000 boxes"]
    print_table("Exporting tracks", header, exporters())
    header = [
        "Set",
        "HOTA of all boxes",
        "Boxes per keyframe",
        "HOTA",
        "The same at --tolerance 0.06",
        "HOTA",
    ]
    data = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared")
    print_table("Keyframes, interpolated as CVAT does", header, keyframes(data))
