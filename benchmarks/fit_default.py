"""Fits the default preset's numbers by gradient ascent along random directions, and prints them as JSON.

python benchmarks/fit_default.py [DATA] [--minutes N] [--leave-out SOURCE] [--rough] [--offline]
"""

import argparse
import json
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import footage
import numpy as np

from tracker import track_sequence
from tracker.evaluation import Scorer, Scores
from tracker.tracking.settings import NUMBERS, with_weights_apart
from tracker.tracking.weights import WEIGHTS

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from tests.tracking.stories import STORIES, Story

Values = dict[str, float]
Draft = dict[str, list[tuple[footage.Clip, Scorer]]]


def by_name(names_by_value: dict[float, str]) -> Values:
    return {name: value for value, names in names_by_value.items() for name in names.split()}


RANGES = {"smoothing": NUMBERS["smoothing"], "lost_seconds": NUMBERS["lost_seconds"], **WEIGHTS}
# Switches, the classic presets' numbers, and what only the tests of hard cases can judge.
FIXED = {"follow_camera", "weigh_cues", "weak_score", "weak_overlap", "score_fusion", "tentative_cost"}
FIXED |= {"class_cost", "cut_below", "leap_sides", "leap_steps", "leap_slack", "usual_cost", "max_smoothing"}
OTHER_SHAPES = ("angle_", "side_", "form_", "turn_", "rotated_", "point_", "pose_", "leap_pose_")
FIXED |= {name for name in WEIGHTS if name.startswith(OTHER_SHAPES) or "look_" in name}  # Boxes cannot tell.
FIXED |= {name for name in WEIGHTS if name.endswith("_y")}  # These follow their twins along x.
OFFLINE = [
    name for name in WEIGHTS if name.startswith(("join_", "blip_", "fill_", "tip_")) or "_vote" in name
]
# One unit of the search is this step for these, and a factor of 1.65 for the rest.
STEPS = by_name(
    {
        0.04: "sure_score neutral_confidence blip_confidence",
        0.07: "opening_score leap_confidence usual_overlap confirm_evidence tip_confidence",
        0.12: "smoothing centre_autocorrelation size_autocorrelation",
    }
)
# What the docs promise, and what keeps the search for candidates quick.
LIMITS = {
    "sure_score": (0.76, 0.85),
    "opening_score": (0.65, 0.75),
    "lost_seconds": (1.5, 2),
    "faint_evidence": (0.04, 0.07),
    "padding": (0, 6),
    "max_padding": (0, 0.8),
    "first_speed": (0, 30),
    "join_seconds": (2.5, 5),
    "join_gap_cost": (0, 0.2),
    "blip_seconds": (0.2, 0.3),
    "tip_confidence": (0, 0.3),
    "fill_seconds": (0, 4),
}
# Real detectors count the most, and many sequences more than few.
SHARES = {"mot17": 8, "mot17, every 6th frame": 2, "mot20": 5, "dancetrack": 4, "kitti": 4, "mot15": 1.5}
SHARES |= {"sportsmot": 4, "bee24": 2, "mot15, small network": 1}
OTHER_SHARE, STORY_COST = 0.4, 1.5
DIRECTIONS, SPREAD, RATE = 4, 0.5, 0.2
PULL = 0.004  # keeps numbers that do not matter near the start
# Round numbers, so that a search which leaves a set out does not start from values fitted to that set.
ROUGH = by_name(
    {
        0.02: "usual_innovation",
        0.05: "learning_rate least_change faint_evidence velocity_noise_size",
        0.1: "measurement_noise_x measurement_noise_size position_noise_x first_box_noise min_confidence "
        "tentative_priority distance_cost",
        0.2: "velocity_noise_x damping shift_momentum score_change_cost lost_cost",
        0.3: "smoothing centre_autocorrelation clutter_autocorrelation confirm_evidence",
        0.4: "size_autocorrelation crowding_cost",
        0.5: "position_noise_size edge_cost neutral_confidence leap_confidence",
        0.7: "usual_overlap opening_score",
        0.8: "sure_score",
        1: "allowance weak_cost size_cost entry_weight max_padding clutter_cost leap_unlike_cost steadiness",
        2: "lost_seconds rival_cost",
        3: "strictness speed_noise first_growth shift_outlier_cost shift_quorum padding",
        5: "level_strictness weak_box_noise",
        20: "first_speed",
    }
)


def as_settings(values: Values) -> dict:
    twins = {f"{name[:-1]}y": value for name, value in values.items() if name.endswith("_x")}
    return with_weights_apart(values | twins) | {"offline": OFFLINE[0] in values}


def decode(start: Values, point: np.ndarray) -> Values:
    values = {}
    for (name, value), units in zip(start.items(), point, strict=True):
        moved = value + units * STEPS[name] if name in STEPS else value * np.exp(units / 2)
        values[name] = float(np.clip(moved, *LIMITS.get(name, RANGES[name][1:])))
    return values


def merit(draft: Draft, stories: list[list[Story]], values: Values) -> float:
    """A weighted mean of HOTA with a little MOTA and IDF1, less the share of each story that goes wrong."""
    track, total = partial(track_sequence, **as_settings(values)), 0.0
    for name, clips in draft.items():
        scores = sum((scorer.score(track(clip.detections, clip.fps)) for clip, scorer in clips), Scores())
        total += SHARES.get(name, OTHER_SHARE) * (scores.hota + 0.1 * (scores.mota + scores.idf1))
    wrong = sum(
        np.mean([not each.is_told_by(track(each.rows, each.fps)) for each in kind]) for kind in stories
    )
    return total / sum(SHARES.get(name, OTHER_SHARE) for name in draft) - STORY_COST * wrong


def load_drafts(data: Path, leave_out: str) -> list[Draft]:
    """The sets of each tuning seed, played forward and backward. Of a very long clip, each has a part."""
    drafts: list[Draft] = []
    for seed in footage.TUNING_SEEDS:
        sets = {
            name: clips for name, clips in footage.load(data, seed).items() if not name.startswith(leave_out)
        }
        for play in (lambda clip: clip, footage.backward):
            played = {name: [play(footage.part(clip, len(drafts))) for clip in sets[name]] for name in sets}
            drafts.append({name: [(clip, Scorer(clip.truth)) for clip in played[name]] for name in sets})
    return drafts


def fit(drafts: list[Draft], start: Values, minutes: float) -> Values:
    random, points, began = np.random.default_rng(1), [np.zeros(len(start))], time.monotonic()
    with ThreadPoolExecutor(2) as pool:
        while (done := (time.monotonic() - began) / (60 * minutes)) < 1:
            # A tiny jitter in each round keeps the search from fitting single lucky matches.
            draft = {
                name: [(footage.shaken(clip, random), scorer) for clip, scorer in clips]
                for name, clips in drafts[len(points) % len(drafts)].items()
            }
            stories = [[make(random) for _ in range(5)] for make in STORIES.values()]
            steps = SPREAD * random.choice([-1.0, 1.0], (DIRECTIONS, len(start)))
            trials = [decode(start, points[-1] + step) for step in (*steps, *-steps)]
            ahead, behind = np.reshape(list(pool.map(partial(merit, draft, stories), trials)), (2, -1))
            slope = np.clip(ahead - behind, -0.8, 0.8) @ steps / (2 * DIRECTIONS * SPREAD**2)
            points.append(points[-1] + RATE * (1 - 0.7 * done) * (slope - PULL * points[-1]))
    print(f"{len(points)} rounds", file=sys.stderr)
    return decode(start, np.mean(points[-len(points) // 4 :], axis=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, default="../shared")
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument(
        "--leave-out", default=(), help="a source, such as kitti, to keep out with its variants"
    )
    parser.add_argument("--rough", action="store_true", help="start from a rough guess, not from the default")
    parser.add_argument("--offline", action="store_true", help="search the numbers of offline refinement")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    names = [name for name in RANGES if name not in FIXED and (name in OFFLINE) == arguments.offline]
    first = {name: ROUGH[name] if arguments.rough else RANGES[name].default for name in names}
    found = fit(load_drafts(arguments.shared / "data", arguments.leave_out), first, arguments.minutes)
    for name, clips in footage.load(arguments.shared / "data", footage.REPORTING_SEED).items():
        if name in footage.REAL and name.startswith(arguments.leave_out or ""):
            scores = footage.pooled(
                clips, lambda c: track_sequence(c.detections, c.fps, **as_settings(found))
            )
            print(f"{name}: {scores}", file=sys.stderr)
    print(json.dumps({name: float(f"{value:.2g}") for name, value in found.items()}, indent=1))
