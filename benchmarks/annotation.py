"""`tracker annotate`: each export of an hour of video, each shape in each file, and what keyframes cost.

Usage: python benchmarks/annotation.py [DATA_FOLDER]
"""

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from timeit import repeat

import numpy as np
from timing import duration, measure, print_table

from tracker import track_sequence
from tracker.annotation.doubts import find_doubts
from tracker.columns import KEYPOINTS, MASKS
from tracker.data import TrackTable
from tracker.evaluation import Scorer, Scores
from tracker.formats.exports.annotations import Annotations
from tracker.formats.exports.coco_writer import write_coco
from tracker.formats.exports.cvat_mot import write_cvat_mot
from tracker.formats.exports.cvat_writer import write_cvat_xml
from tracker.formats.exports.label_studio_writer import label_studio_keyframes, write_label_studio
from tracker.formats.exports.reader import read_exports
from tracker.formats.exports.reduction import DEFAULT_TOLERANCE, reduce_to_keyframes
from tracker.formats.exports.shapes import SHAPES, track_table
from tracker.formats.exports.yolo import write_yolo
from tracker.formats.keyframes import interpolate
from tracker.formats.sequences import read_sequences
from tracker.formats.tracks import read_track_table, write_tracks
from tracker.masks import Mask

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


def shaped(clip: Annotations, shape: str) -> Annotations:
    tracks, random = clip.tracks, np.random.default_rng(0)
    centres = (tracks.boxes[:, :2] + tracks.boxes[:, 2:]) / 2
    rotated = np.column_stack([centres, tracks.boxes[:, 2:] - tracks.boxes[:, :2], tracks.frames / 100])
    places = {"rotated": rotated, "point": centres}.get(shape, tracks.boxes)
    tracks = track_table(tracks.frames, places, tracks.ids, tracks.scores, tracks.classes)
    if shape == "skeleton":
        pose = random.uniform(-30, 30, (17, 2))
        joints = random.normal(centres[:, None] + pose, 1)
        tracks.extras = {KEYPOINTS: np.dstack([joints, np.ones(joints.shape[:2])])}
    if shape == "polygon":
        oval = Mask.from_array(np.hypot(*np.ogrid[-1:1:150j, -1:1:60j]) < 1)
        origins = tracks.boxes[:, :2].clip(0).astype(int).tolist()
        tracks.extras = {MASKS: np.array([replace(oval, origin=tuple(origin)) for origin in origins])}
    return replace(clip, tracks=tracks)


def bare_files(folder: Path, count: int) -> None:
    """What the file system alone takes for YOLO's labels."""
    folder = Path(mkdtemp(dir=folder))
    for number in range(count):
        descriptor = os.open(f"{folder}/frame_{number:06d}.txt", os.O_WRONLY | os.O_CREAT)
        os.write(descriptor, bytes(38 * IN_VIEW))
        os.close(descriptor)


def steps(folder: Path, clip: Annotations) -> dict[str, Callable[[], object]]:
    return {
        "keyframes alone": lambda: reduce_to_keyframes(clip.tracks),
        "cvat": lambda: write_cvat_xml(folder / "cvat.xml", clip, reduce_to_keyframes(clip.tracks)),
        "cvat-mot": lambda: write_cvat_mot(folder / "mot.zip", clip),
        "label-studio": lambda: write_label_studio(
            folder / "task.json", clip, label_studio_keyframes(clip, None), ""
        ),
        "coco": lambda: write_coco(folder / "coco.json", [clip]),
        "yolo, a file a frame": lambda: write_yolo(Path(mkdtemp(dir=folder)), clip),
        "the same number of files, with no work": lambda: bare_files(folder, clip.frame_count),
        "mot": lambda: write_tracks(folder / "mot.txt", clip.tracks.rows),
        "doubtful moments": lambda: find_doubts(
            clip.tracks, np.empty((0, 3)), np.arange(clip.frame_count) / FPS
        ),
        "reading the CVAT XML": lambda: read_exports(folder / "cvat.xml"),
        "reading the MOT zip": lambda: read_exports(folder / "mot.zip"),
        "reading Label Studio's JSON": lambda: read_exports(folder / "task.json"),
        "reading COCO": lambda: read_exports(folder / "coco.json"),
    }


def timed(call: Callable[[], object]) -> str:
    """The better of two, since the first call to need so much memory pays for getting it."""
    return duration(min(repeat(call, "gc.enable()", repeat=2, number=1)))


def exporters() -> Iterator[list[str]]:
    columns = []
    for frame_count in (FPS, 360 * FPS, 3600 * FPS):  # The first only loads the kernels.
        with TemporaryDirectory() as folder:
            columns.append(
                {name: timed(call) for name, call in steps(Path(folder), crowd(frame_count)).items()}
            )
    return ([name, columns[1][name], columns[2][name]] for name in columns[0])


def files_of_shapes() -> Iterator[list[str]]:
    def write_table(path: Path, clip: Annotations) -> None:
        write_tracks(path, clip.tracks)

    clips = [shaped(crowd(500), shape) for shape in reversed(SHAPES)]
    writers: dict[str, Callable[[Path, Annotations], None]] = {
        "tracks.csv": write_table,
        "tracks.jsonl": write_table,
        "tracks.parquet": write_table,
        "cvat.xml": lambda path, clip: write_cvat_xml(path, clip, reduce_to_keyframes(clip.sized_tracks())),
        "coco.json": lambda path, clip: write_coco(path, [clip]),
    }
    with TemporaryDirectory() as folder:
        for name, write in writers.items():
            path = Path(folder, name)
            read = partial(read_track_table, path)
            jobs = ({"write": partial(write, path, clip), "read": read} for clip in clips)
            yield [name, *(" / ".join(map(duration, measure(job, repeats=1).values())) for job in jobs)]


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
    print_table("Writing / reading 10,000 rows", ["File", *reversed(SHAPES)], files_of_shapes())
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
