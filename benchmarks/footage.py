"""The sets that accuracy is measured on: real ones, the same made harder, and generated ones."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import simulation

from tracker.evaluation import Scorer, Scores
from tracker.formats.sequences import read_sequences
from tracker.formats.truth import Truth

REAL = ("mot17", "mot17, every 6th frame", "mot20", "dancetrack", "kitti", "mot15")
TUNING_SEEDS, REPORTING_SEED = (0, 1), 2


class Clip(NamedTuple):
    fps: float
    detections: np.ndarray  # frame, x1, y1, x2, y2, score
    truth: Truth


def load(data: Path, seed: int) -> dict[str, list[Clip]]:
    """Every set by name; the part before the comma is its source. Another seed gives other made-up sets."""
    sets = {
        name: [Clip(s.fps, s.detections[:, :6].copy(), s.truth) for s in read_sequences(data / name)]
        for name in ("mot17", "mot20", "dancetrack", "kitti", "mot15")
    }

    def derive(source: str, label: str, change: Callable[[Clip, int], Clip]) -> None:
        clips = enumerate(sets[source], 100 * seed)
        sets[f"{source}, {label}"] = [change(clip, clip_seed) for clip_seed, clip in clips]

    derive("mot17", "every 6th frame", lambda clip, _: strided(clip, 6, 0))
    for source, stride in (("mot17", 14), ("mot20", 8), ("dancetrack", 4), ("kitti", 2), ("mot15", 3)):
        derive(
            source,
            f"every {ordinal(stride)} frame",
            lambda clip, _, n=stride: strided(clip, n, (seed + 1) % n),
        )
    for source, stride in (("mot17", 3), ("kitti", 1)):
        derive(source, "degraded", lambda clip, s, n=stride: degraded(strided(clip, n, seed % n), s))
    for source, stride in (("mot17", 3), ("mot15", 1), ("kitti", 1)):
        derive(source, "weak detector", lambda clip, s, n=stride: redetected(strided(clip, n, seed % n), s))
    derive("kitti", "on its side", lambda clip, _: transposed(clip))
    for label, fps, seconds, skill, threshold in (
        ("25 fps", 25, 12, 1.8, 0.25),
        ("weak detector", 10, 30, 0.0, 0.1),
        ("3 fps", 3, 60, 1.0, 0.2),
    ):
        seeds = range(100 * seed + fps, 100 * seed + fps + 4)
        sets[f"traffic, {label}"] = [traffic(s, fps, seconds, skill, threshold) for s in seeds]
    return {name: sets[name] for name in (*REAL, *sets)}


def pooled(clips: list[Clip], track: Callable[[Clip], np.ndarray]) -> Scores:
    return sum((Scorer(clip.truth).score(track(clip)) for clip in clips), Scores())


def ordinal(number: int) -> str:
    return f"{number}{ {2: 'nd', 3: 'rd'}.get(number, 'th') }"


def strided(clip: Clip, stride: int, phase: int) -> Clip:
    rows = clip.detections[clip.detections[:, 0] % stride == phase]
    rows[:, 0] //= stride
    truth = clip.truth.select(clip.truth.frames % stride == phase)
    return Clip(clip.fps / stride, rows, truth._replace(frames=truth.frames // stride))


def transposed(clip: Clip) -> Clip:
    """With x and y swapped, things move up and down the picture, as under an overhead camera."""
    truth = clip.truth._replace(boxes=clip.truth.boxes[:, [1, 0, 3, 2]])
    return Clip(clip.fps, clip.detections[:, [0, 2, 1, 4, 3, 5]], truth)


def degraded(clip: Clip, seed: int) -> Clip:
    """A tenth of the boxes dropped, the rest jittered, false ones added, and the scores remapped."""
    random = np.random.default_rng(seed)
    rows = clip.detections[random.random(len(clip.detections)) > 0.1]
    rows[:, 1:5] += random.normal(0, 0.03, (len(rows), 4)) * np.tile(rows[:, 3:5] - rows[:, 1:3], 2)
    rows = simulation.with_false_boxes(rows, 0.05, seed)
    scores = rows[:, 5] ** random.uniform(0.6, 1.8) * random.uniform(0.85, 1, len(rows))
    rows[:, 5] = scores * random.uniform(0.45, 1)
    return clip._replace(detections=rows)


def redetected(clip: Clip, seed: int) -> Clip:
    """The real paths, seen by a simulated weak detector."""
    truth = clip.truth.select(clip.truth.scored)
    rows = np.column_stack([truth.frames, truth.boxes, truth.ids])[np.argsort(truth.frames, kind="stable")]
    skill, top_score, threshold = np.random.default_rng(seed).uniform([-0.3, 0.7, 0.05], [1.2, 1, 0.25])
    return clip._replace(detections=simulation.detect(rows, clip.fps, seed, skill, top_score, threshold))


def traffic(seed: int, fps: float, seconds: float, skill: float, threshold: float) -> Clip:
    rows = simulation.traffic(seed, fps, seconds)
    scored = np.ones(len(rows), bool)
    truth = Truth(
        frames=rows[:, 0],
        ids=rows[:, 5],
        boxes=rows[:, 1:5],
        classes=np.zeros(len(rows)),
        scored=scored,
        distractor=~scored,
        crowd=~scored,
        class_names={},
        names_only=False,
        first_frame=None,
        name="traffic",
    )
    return Clip(fps, simulation.detect(rows, fps, seed, skill, 1.0, threshold), truth)
