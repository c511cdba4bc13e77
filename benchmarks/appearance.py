"""What appearance gains over boxes alone, and what it costs.

python benchmarks/appearance.py gains|left-out|animals|network|identities|time [DATA]

`network` needs the hf extra. `time` compares with boxmot's BoT-SORT where boxmot is installed.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

import footage
import numpy as np
from timing import duration, measure, print_table

from tracker import Tracker, assign, iou_matrix, load_embedder, open_video, track_sequence
from tracker.columns import EMBEDDINGS, SIGNATURES
from tracker.data import DetectionTable, TrackTable
from tracker.evaluation import Scorer, Scores
from tracker.formats.sequences import Sequence, read_sequences
from tracker.tracking.embeddings import identities_in
from tracker.tracking.signatures import Signatures
from tracker.tracking.weights import WEIGHTS

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.tracking.visitors import Visitors

RATES = ("Full rate", "5 fps", "2 fps")
SOURCES = {"MOT17": ("MOT17",), "MOT20": ("MOT20",), "MOT15": ("TUD", "PETS"), "KITTI": ("kitti",)}
# Round numbers, so that a fit which leaves a source out does not start from values that it informed.
ROUGH = {"look_weight": 2, "leap_look_weight": 1, "look_neutral": 0.5, "look_lost_slack": 0.1}
ROUGH |= {"look_unclear_slack": 0.2, "look_unclear_doubt": 0.5, "look_separation": 1, "look_seconds": 1}
FIT_STEPS, SPREAD, RATE = 100, 0.25, 0.08

Describe = Callable[[np.ndarray, np.ndarray], np.ndarray]  # an image and rows (N, 5) to vectors


class Sample:
    """A clip with a vector for each box. At a lower rate, it is pooled over several phases."""

    def __init__(self, clip: footage.Clip, kind: str, vectors: np.ndarray) -> None:
        self.clip, self.rates = clip, []
        for fps in (clip.fps, 5, 2):
            stride = max(round(clip.fps / fps), 1)
            self.rates.append([])
            for phase in range(0, stride, 1 + (stride > 6)):
                part, kept = footage.strided(clip, stride, phase), clip.detections[:, 0] % stride == phase
                table = DetectionTable(part.detections, {kind: vectors[kept]})
                self.rates[-1].append((table, part.fps, Scorer(part.truth)))

    def scores(self, **options: object) -> list[Scores]:
        return [
            sum(
                (scorer.score(track_sequence(table, fps, **options)) for table, fps, scorer in parts),
                Scores(),
            )
            for parts in self.rates
        ]


class Filmed(NamedTuple):
    clip: footage.Clip
    video: Path

    def described(self, kind: str, describe: Describe) -> Sample:
        rows = self.clip.detections
        parts = [
            describe(frame.image, rows[rows[:, 0] == frame.index, 1:]) for frame in open_video(self.video)
        ]
        return Sample(self.clip, kind, np.vstack(parts))


def clip_of(sequence: Sequence) -> footage.Clip:
    return footage.Clip(sequence.fps, sequence.detections[:, :6].copy(), sequence.truth)


def filmed(data: Path) -> dict[str, Filmed]:
    videos = {folder.name: folder / "video.mp4" for folder in (data / "pixels").iterdir()}
    others = {"MOT17-11": data / "../videos/MOT17-11.mp4", "PETS09-S2L1": data / "../videos/vtest.avi"}
    sequences = [*read_sequences(data / "pixels")]
    sequences += [s for name in ("mot17", "mot15") for s in read_sequences(data / name) if s.name in others]
    return {s.name: Filmed(clip_of(s), (videos | others)[s.name]) for s in sequences}


def with_signatures(clips: Mapping[str, Filmed], grey: bool = False) -> dict[str, Sample]:
    import cv2

    signatures = Signatures()

    def describe(image: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return signatures(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) if grey else image, rows)

    return {name: clip.described(SIGNATURES, describe) for name, clip in clips.items()}


def with_embeddings(data: Path) -> dict[str, Sample]:
    sequences = read_sequences(data / "embeddings")
    return {s.name: Sample(clip_of(s), EMBEDDINGS, s.table.extras[EMBEDDINGS]) for s in sequences}


def hota(scores: list[Scores]) -> np.ndarray:
    return np.array([at_rate.as_dict()["HOTA"] for at_rate in scores])


def print_gains(
    title: str, samples: Mapping[str, Sample], options: Callable[[str], dict] = lambda _: {}
) -> None:
    """`options` gives each sequence's keywords of `track_sequence`."""
    before = {name: sample.scores(**options(name), appearance=False) for name, sample in samples.items()}
    after = {name: sample.scores(**options(name)) for name, sample in samples.items()}
    for scores in (before, after):
        scores["Pooled"] = [sum(at_rate, Scores()) for at_rate in zip(*scores.values(), strict=True)]
    gains = {name: hota(after[name]) - hota(before[name]) for name in after}
    rows = [[name, *map("{:.1f} ({:+.1f})".format, hota(after[name]), gains[name])] for name in after]
    means = map("({:+.1f})".format, np.mean([gains[name] for name in samples], axis=0))
    print_table(title, ["HOTA (gain)", *RATES], [*rows, ["Mean", *means]])


def gains(data: Path) -> None:
    clips, random = filmed(data), np.random.default_rng(0)
    coloured, embedded = with_signatures(clips), with_embeddings(data)
    for title, samples in (("Colour signatures", coloured), ("Embeddings", embedded)):
        print_gains(title, samples)
        print_gains(f"{title}, offline", samples, lambda _: {"offline": True})
    print_gains("In grey", with_signatures(clips, grey=True))
    noise = {name: random.normal(size=(len(clip.detections), 128)) for name, (clip, _) in clips.items()}
    print_gains(
        "Random embeddings", {name: Sample(clips[name].clip, EMBEDDINGS, noise[name]) for name in clips}
    )


def fit(samples: list[Sample]) -> dict[str, float]:
    """Gradient ascent along random directions. A sequence counts by the root of its length."""
    random, shares = np.random.default_rng(0), np.sqrt([len(s.clip.detections) for s in samples])

    def weights(logs: np.ndarray) -> dict[str, float]:
        return {
            n: min(ROUGH[n] * np.exp(log), WEIGHTS[n].highest) for n, log in zip(ROUGH, logs, strict=True)
        }

    def merit(logs: np.ndarray) -> float:
        return np.average([hota(s.scores(weights=weights(logs))).mean() for s in samples], weights=shares)

    path = [np.zeros(len(ROUGH))]
    for way in random.normal(size=(FIT_STEPS, len(ROUGH))):
        slope = merit(path[-1] + SPREAD * way) - merit(path[-1] - SPREAD * way)
        path.append(path[-1] + RATE * np.clip(slope, -0.6, 0.6) * way)
    return weights(np.mean(path[FIT_STEPS // 2 :], axis=0))


def left_out(data: Path) -> None:
    coloured, embedded = with_signatures(filmed(data)), with_embeddings(data)
    every = [*coloured.items(), *embedded.items()]
    fits = {
        starts: fit([s for name, s in every if not name.startswith(starts)]) for starts in SOURCES.values()
    }

    def options(name: str) -> dict:
        return next({"weights": weights} for starts, weights in fits.items() if name.startswith(starts))

    print_gains("Colour signatures, each source left out", coloured, options)
    print_gains("Embeddings, each source left out", embedded, options)


def animals(data: Path) -> None:
    """Each kind looks all alike."""
    kinds = {
        "zebrafish": (footage.hulls(data / "zebrafish/gt/obb.txt")[:, :6], data / "zebrafish/video.mp4"),
        "flies": (footage.extents(data / "flies/two/gt/keypoints.txt"), data / "flies/two/video.mp4"),
    }
    clips = {
        name: Filmed(footage.seen_by_a_good_detector(rows, 0), video) for name, (rows, video) in kinds.items()
    }
    print_gains("Animals, with simulated detections", with_signatures(clips))


def network(data: Path) -> None:
    """A network that knows nothing of re-identification, on the shorter clips."""
    embed = load_embedder("timm/mobilenetv3_small_100.lamb_in1k")
    small = {name: clip for name, clip in filmed(data).items() if len(clip.clip.detections) < 1000}
    samples = {
        n: c.described(EMBEDDINGS, lambda image, rows: embed(image, rows[:, :4])) for n, c in small.items()
    }
    print_gains("MobileNetV3, trained on ImageNet", samples)


def real_returns(sequence: Sequence) -> list[object]:
    """Each true track loses its middle fifth, and goes on under a new id."""
    table, truth = sequence.table, sequence.truth.select(sequence.truth.scored)
    tracks = TrackTable(np.zeros((len(table), 9)))
    tracks.frames = table.frames
    tracks.detection_index = np.arange(len(table)) - table.frames.searchsorted(table.frames)
    people = np.full(len(table), -1)
    for frame in np.intersect1d(table.frames, truth.frames):
        rows, shown = np.flatnonzero(table.frames == frame), truth.frames == frame
        found, true = assign(1 - iou_matrix(table.boxes[rows], truth.boxes[shown]), max_cost=0.5)
        people[rows[found]] = truth.ids[shown][true]
    ids = np.zeros(len(table), np.int64)
    for person in np.unique(people[people >= 0]):
        rows = np.flatnonzero(people == person)
        ids[rows[: len(rows) * 2 // 5]], ids[rows[len(rows) * 3 // 5 :]] = 2 * person + 2, 2 * person + 3
    tracks.ids = ids
    tracks = tracks.select(ids > 0)
    known = identities_in(tracks, tracks.frames / sequence.fps, table.frames, table.extras[EMBEDDINGS], 600)
    last = dict(zip(tracks.ids, known, strict=True))
    returns = [identity == track - 1 for track, identity in last.items() if track % 2]
    return [sequence.name, len(returns), sum(returns), sum(a // 2 != b // 2 for a, b in last.items())]


def identities(data: Path) -> None:
    rows = map(real_returns, read_sequences(data / "embeddings"))
    print_table("Real people", ["Sequence", "Returns", "Recognised", "Mistaken"], rows)
    kinds = {
        "20 people, noise 0.7": Visitors(),
        "Noise 3": Visitors(noise=3),
        "A common part of 3": Visitors(common=3),
        "Another look in each visit, by 0.5": Visitors(drift=0.5),
        "By 0.8": Visitors(drift=0.8),
        "16 numbers": Visitors(width=16, noise=0.4),
        "200 people": Visitors(people=200, every_seconds=1),
        "One at a time": Visitors(people=6, every_seconds=70),
    }

    def row(name: str, visitors: Visitors) -> list[object]:
        seeds = range(1000, 1000 + 600 // visitors.people)
        returns, recognised, visits, mistaken = sum(map(visitors.score, seeds))
        return [name, returns, f"{recognised / returns:.1%}", f"{mistaken / visits:.1%}"]

    print_table(
        "Returns", ["People", "Returns", "Recognised", "Visits mistaken"], map(row, kinds, kinds.values())
    )


def signature_times() -> Iterator[list[object]]:
    """Frames take turns, as a video's do, so their pixels are not all in the processor's cache."""
    random = np.random.default_rng(0)
    for width, height in ((640, 360), (1920, 1080), (3840, 2160)):
        images, cells = random.integers(0, 256, (12, height, width, 3), np.uint8), []
        for count in (5, 20, 200):
            corners, signatures = random.uniform(0, 0.8, (12, count, 2)) * (width, height), Signatures()
            boxes = np.dstack([corners, corners + np.array([0.04 * width, 0.2 * height])])
            run = partial(lambda *arguments: list(map(*arguments)), signatures, images, boxes)
            cells.append(duration(measure({"": run})[""] / 12 / count))
        yield [f"{width}x{height}", *cells]


def botsort_seconds(frames: list[tuple[np.ndarray, np.ndarray]]) -> float:
    import torch
    from boxmot import BotSort
    from boxmot.structures import Boxes, Detections

    def converted(rows: np.ndarray, vectors: np.ndarray) -> Detections:
        boxes, scores = (torch.tensor(part, dtype=torch.float32) for part in (rows[:, :4], rows[:, 4]))
        classes = torch.zeros(len(rows), dtype=torch.int64)
        return Detections(Boxes(boxes), scores, classes, "clip", embeddings=torch.tensor(vectors))

    tracker, inputs = BotSort(use_cmc=False), [converted(*frame) for frame in frames]
    start = perf_counter()
    for detections in inputs:
        tracker.update(detections)
    return perf_counter() - start


def time(data: Path) -> None:
    print_table("A signature, for each box", ["Frame", "5 boxes", "20", "200"], signature_times())
    table = read_sequences(data / "embeddings")[0].table
    parts = (table.select(table.frames == frame) for frame in np.unique(table.frames))
    frames = [(part.of_frame.copy(), part.extras[EMBEDDINGS].astype(np.float32)) for part in parts]

    def ours(use: bool) -> None:
        tracker = Tracker()
        for rows, vectors in frames:
            tracker.update(rows, embeddings=vectors if use else None)

    seconds = measure({"tracker": partial(ours, True), "tracker, boxes alone": partial(ours, False)})
    if find_spec("boxmot"):
        seconds["BoT-SORT, without camera motion"] = min(botsort_seconds(frames) for _ in range(5))
    rows = ([name, duration(s / len(frames)), f"{s / seconds['tracker']:.3g}"] for name, s in seconds.items())
    print_table("`update` with embeddings", ["Tracker", "A frame", "Times ours"], rows)


if __name__ == "__main__":
    modes = {
        mode.__name__.replace("_", "-"): mode
        for mode in (gains, left_out, animals, network, identities, time)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=modes)
    parser.add_argument("data", type=Path, nargs="?", default=Path("../shared"))
    arguments = parser.parse_args()
    modes[arguments.mode](arguments.data / "data")
