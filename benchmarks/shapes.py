"""Rotated boxes, points and keypoints beside their peers: python benchmarks/shapes.py [DATA [SECTION ...]]

The sections are cars, points, animals and scale. The first needs boxmot, and the second trackpy.
"""

import logging
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import process_time
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from timing import duration, print_table

from tracker import Detections, Tracker, track_sequence
from tracker.columns import ROTATED_BOXES
from tracker.data import DetectionTable
from tracker.evaluation import Scorer, Scores
from tracker.extras import hulls
from tracker.formats.sequences import read_sequences

Rows = Iterator[list[object]]

TUNED_CARS = ("0006", "0010", "0014", "0018")
NO_PIXELS = {"use_embeddings": False, "use_cmc": False}
BOXMOT: dict[str, dict[str, Any]] = {
    "ByteTrack": {"frame_rate": 10},
    "OcSort": {},
    "SFSORT": {},
    "BotSort": {"frame_rate": 10, **NO_PIXELS},
    "BoostTrack": NO_PIXELS,
    "OccluBoost": NO_PIXELS,
}
TUNED_POINTS = {
    "cells/Fluo-C2DL-MSC-01": 30,
    "cells/Fluo-N2DH-GOWT1-01": 30,
    "bee24/BEE2413": 25,
    "sportsmot/v_00HRwkvvjtQ_c001": 25,
}
UNSEEN_POINTS = {
    "bee24/BEE2412": 25,
    "sportsmot/v_5ekaksddqrc_c001": 25,
    "sportsmot/v_G-vNjfx1GGc_c004": 25,
    "sportsmot/v_9MHDmAMxO5I_c004": 25,
    "dancetrack/dancetrack0004": 20,
    "mot17/MOT17-02": 30,
    "mot15/PETS09-S2L1": 7,
    "kitti/0020": 10,
}
SEARCH_RANGES = 1, 1.5, 2.2, 3.3, 5, 8  # times the step that nine in ten stay under
MISSING, SEEDS = 0.03, 3


class Labelled(NamedTuple):
    """True shapes, in order of frames."""

    rows: np.ndarray  # the frame, then the shape
    objects: np.ndarray

    @classmethod
    def read(cls, file: Path) -> "Labelled":
        table = np.loadtxt(file, delimiter=",", skiprows=1)
        return cls(np.delete(table, 1, axis=1), table[:, 1])

    def sampled(self, seed: int, missing: float = 0, stride: int = 1) -> "Labelled":
        """Shuffled within each frame."""
        random = np.random.default_rng(seed)
        order = np.lexsort((random.random(len(self.rows)), self.rows[:, 0]))
        order = order[(random.random(len(order)) >= missing) & ((self.rows[order, 0] - 1) % stride == 0)]
        rows = self.rows[order]
        rows[:, 0] = (rows[:, 0] - 1) // stride
        return Labelled(rows, self.objects[order])

    def pairs(self, tracks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The object and the id in each row of a result."""
        return self.objects[self.rows[:, 0].searchsorted(tracks[:, 0]) + tracks[:, -1].astype(int)], tracks[
            :, -4
        ]


def by_frame(rows: np.ndarray) -> list[np.ndarray]:
    starts = rows[:, 0].searchsorted(np.arange(1, rows[-1, 0] + 1))
    return [part.copy() for part in np.split(rows[:, 1:], starts)]


def timed(update: Callable[[np.ndarray], Any], frames: list[np.ndarray]) -> tuple[list[Any], float]:
    """The results, and the CPU seconds for each frame."""
    start = process_time()
    results = [update(frame) for frame in frames]
    return results, (process_time() - start) / len(frames)


def our_seconds(frames: list[np.ndarray], fps: float, box_format: str) -> float:
    return min(timed(Tracker(fps=fps, box_format=box_format).update, frames)[1] for _ in range(5))


def idf1(objects: np.ndarray, ids: np.ndarray, true_rows: int) -> float:
    """By the detection that each result took, so that no distance has to be chosen."""
    pairs = [np.unique(values, return_inverse=True)[1] for values in (objects, ids)]
    shared = np.zeros([codes.max() + 1 for codes in pairs])
    np.add.at(shared, tuple(pairs), 1)
    return 200 * shared[linear_sum_assignment(-shared)].sum() / (true_rows + len(ids))


def switches(objects: np.ndarray, ids: np.ndarray) -> int:
    order = np.argsort(objects, kind="stable")
    return np.count_nonzero((np.diff(objects[order]) == 0) & (np.diff(ids[order]) != 0))


def car_rows(data: Path) -> Rows:
    import boxmot

    logging.disable()
    clips = {
        clip.name: (
            Scorer(clip.truth),
            np.column_stack([clip.table.frames, clip.table.extras[ROTATED_BOXES], clip.table.rows[:, 5:]]),
        )
        for clip in read_sequences(data / "kitti-bev")
    }

    def row(name: str, track: Callable[[np.ndarray], tuple[np.ndarray, float]]) -> list[object]:
        results = {clip: track(rows) for clip, (_, rows) in clips.items()}
        scores = {clip: clips[clip][0].score(tracks) for clip, (tracks, _) in results.items()}
        unseen = [score for clip, score in scores.items() if clip not in TUNED_CARS]
        hotas = [f"{sum(some, Scores()).hota:.1f}" for some in (scores.values(), unseen)]
        return [name, *hotas, duration(np.mean([seconds for _, seconds in results.values()]))]

    def ours(rows: np.ndarray, offline: bool) -> tuple[np.ndarray, float]:
        return track_sequence(rows, 10, offline, box_format="cxcywha"), our_seconds(
            by_frame(rows), 10, "cxcywha"
        )

    def theirs(rows: np.ndarray, name: str) -> tuple[np.ndarray, float]:
        """In decimetres from a corner, since it is made for pixels."""
        peer, image = getattr(boxmot, name)(is_obb=True, **BOXMOT[name]), np.zeros((1600, 1600, 3), np.uint8)
        scale, origin = [10, 10, 10, 10, 1], [800, 400, 0, 0, 0]
        frames = [np.column_stack([part[:, :5] * scale + origin, part[:, 5:]]) for part in by_frame(rows)]
        results, seconds = timed(lambda frame: np.reshape(peer.update(frame, image), (-1, 9)), frames)
        tracks = np.array([[frame, *track] for frame, found in enumerate(results) for track in found])
        tracks[:, 1:6] = (tracks[:, 1:6] - origin) / scale
        return tracks, seconds

    yield row("tracker", partial(ours, offline=False))
    yield [*row("tracker, offline", partial(ours, offline=True))[:-1], ""]
    for name in BOXMOT:
        yield row(f"boxmot's {name}", partial(theirs, name=name))


def cars(data: Path) -> None:
    print_table("Cars from above", ["Tracker", "HOTA", "On unseen sequences", "`update`"], car_rows(data))


def true_points(folder: Path) -> Labelled:
    """The centres of boxes, where there are no points."""
    if (folder / "gt/points.txt").exists():
        return Labelled.read(folder / "gt/points.txt")
    table = np.loadtxt(folder / "gt/gt.txt", delimiter=",")
    table = table[(table[:, 6] > 0) & ((table[:, 7] == 1) | (table.shape[1] == 10))]
    return Labelled(np.column_stack([table[:, 0], table[:, 2:4] + table[:, 4:6] / 2]), table[:, 1])


def by_trackpy(truth: Labelled, samples: list[Labelled]) -> tuple[float, float]:
    """The IDF1 at its best search range, and its seconds for a frame there."""
    import trackpy

    trackpy.quiet()
    order = np.lexsort((truth.rows[:, 0], truth.objects))
    step = np.percentile(np.hypot(*np.diff(truth.rows[order, 1:], axis=0).T), 90)
    results = []
    for factor in SEARCH_RANGES:
        scores, seconds = [], []
        try:
            for sample in samples:
                frames = by_frame(sample.rows)
                linked = trackpy.link_iter(frames, factor * step, memory=3)
                ids, spent = timed(lambda _, linked=linked: next(linked)[1], frames)
                scores.append(idf1(sample.objects, np.concatenate(ids), len(truth.rows)))
                seconds.append(spent)
        except trackpy.SubnetOversizeException:
            break
        results.append((np.mean(scores), min(seconds)))
    return max(results)


def point_rows(data: Path, sets: dict[str, int]) -> Rows:
    totals = []
    for name, fps in sets.items():
        truth = true_points(data / name)
        samples = [truth.sampled(seed, MISSING) for seed in range(SEEDS)]
        results = [sample.pairs(track_sequence(sample.rows, fps, box_format="xy")) for sample in samples]
        ours, (theirs, their_seconds) = (
            np.mean([idf1(*pairs, len(truth.rows)) for pairs in results]),
            by_trackpy(truth, samples),
        )
        seconds = our_seconds(by_frame(samples[0].rows), fps, "xy")
        totals.append((ours, theirs))
        yield [name, f"{ours:.1f}", f"{theirs:.1f}", duration(seconds), f"{their_seconds / seconds:.0f}x"]
    yield ["Mean", *(f"{mean:.1f}" for mean in np.mean(totals, axis=0)), "", ""]


def points(data: Path) -> None:
    header = ["Set", "IDF1", "Tuned trackpy", "`update`", "Speed-up"]
    print_table("Points, used in tuning", header, point_rows(data, TUNED_POINTS))
    print_table("Points, unseen", header, point_rows(data, UNSEEN_POINTS))


def fish_tables(rows: np.ndarray) -> tuple[DetectionTable, ...]:
    found = Detections.from_rotated(rows[:, 1:6]), Detections.from_columns(hulls(rows[:, 1:6]))
    return tuple(DetectionTable(np.column_stack([rows[:, 0], each.rows]), each.extras) for each in found)


def fly_tables(rows: np.ndarray) -> tuple[DetectionTable, ...]:
    keypoints = rows[:, 2:].reshape(len(rows), -1, 3)
    boxes = np.hstack([np.nanmin(keypoints[..., :2], axis=1), np.nanmax(keypoints[..., :2], axis=1)])
    table = np.column_stack([rows[:, 0], Detections.from_columns(boxes).rows])
    return DetectionTable(table, {"keypoints": keypoints}), DetectionTable(table)


def animal_rows(data: Path) -> Rows:
    for file, tables in (("zebrafish/gt/obb.txt", fish_tables), ("flies/four/gt/keypoints.txt", fly_tables)):
        for stride in (1, 5, 10):
            sample = Labelled.read(data / file).sampled(0, stride=stride)
            results = (track_sequence(table, 25 / stride) for table in tables(sample.rows))
            yield [Path(file).parents[1], stride, *(switches(*sample.pairs(tracks)) for tracks in results)]


def animals(data: Path) -> None:
    print_table(
        "Id switches", ["Set", "Every nth frame", "By their shape", "By upright boxes"], animal_rows(data)
    )


def scale_rows() -> Rows:
    random = np.random.default_rng(0)
    for count in (100, 1000, 10_000, 100_000):
        places = random.uniform(0, np.sqrt(count), (count, 2)) + random.normal(
            0, 0.03, (20, count, 2)
        ).cumsum(0)
        frames, tracker = [random.permutation(frame) for frame in places], Tracker(box_format="xy")
        first = timed(tracker.update, frames[:5])[1]
        seconds = timed(tracker.update, frames[5:])[1]
        yield [
            f"{count:,}",
            duration(seconds),
            duration(seconds / count),
            duration(first),
            f"{tracker.last_id:,}",
        ]


def scale(_: Path) -> None:
    print_table(
        "Diffusing points", ["Points", "`update`", "For each", "In the first frames", "Ids"], scale_rows()
    )


SECTIONS = {"cars": cars, "points": points, "animals": animals, "scale": scale}

if __name__ == "__main__":
    for section in sys.argv[2:] or SECTIONS:
        SECTIONS[section](Path(sys.argv[1] if len(sys.argv) > 1 else "../shared") / "data")
