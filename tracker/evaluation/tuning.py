"""Searches for the settings that track a user's own footage best."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import yaml

from tracker.data import DetectionTable
from tracker.errors import InputError, import_extra, log
from tracker.evaluation.measures import Measure
from tracker.evaluation.scorer import Scorer
from tracker.evaluation.scores import Scores
from tracker.files import StrPath, check_distinct, replacing
from tracker.formats.display import as_html
from tracker.formats.sequences import Sequence, read_sequences
from tracker.tracking.sequence import track_table
from tracker.tracking.settings import NUMBERS, resolve, with_weights_apart
from tracker.tracking.weights import WEIGHTS

if TYPE_CHECKING:
    from tracker.outputs.progress import Progress

TUNING_SHARE = 2 / 3  # of each sequence, from its start. The rest is held out.
_SHOWN = ("HOTA", "MOTA", "IDF1")

# What is searched, and by what factor it may differ from the preset, either way.
_NOISES = [f"{kind}_noise_{axis}" for kind in ("measurement", "position", "velocity") for axis in "xy"]
_MOTION = dict.fromkeys((*_NOISES, "lost_seconds"), 4.0)
_BY_OVERLAP = {
    "min_score": 3,
    "start_score": 2,
    "min_overlap": 3,
    "weak_score": 2,
    "weak_overlap": 2,
    "smoothing": 3,
}
_BY_CUES = {
    **dict.fromkeys(("strictness", "min_confidence", "weak_box_noise", "first_speed"), 4.0),
    **dict.fromkeys(
        (
            "weak_cost",
            "lost_cost",
            "size_cost",
            "edge_cost",
            "distance_cost",
            "score_change_cost",
            "crowding_cost",
        ),
        3.0,
    ),
    **dict.fromkeys(("allowance", "max_padding", "neutral_confidence", "confirm_evidence", "smoothing"), 2.0),
}
_OFFLINE = dict.fromkeys(("online_vote", "reverse_vote", "fill_stray", "fill_seconds", "tip_confidence"), 3.0)


class Tuning(NamedTuple):
    settings: dict[str, Any]  # keywords for `Tracker`: the tuned ones if they won on the held-out part
    tuned_part: tuple[Scores, Scores]  # before and after
    held_out: tuple[Scores, Scores]

    @property
    def gain(self) -> float:
        """In HOTA, on the part that the search never saw."""
        return self.held_out[1].hota - self.held_out[0].hota

    def changes(self) -> dict[str, dict[str, str]]:
        """For each part, the main scores before and after."""
        changes = {}
        for part, scores in (("Tuned on", self.tuned_part), ("Held out", self.held_out)):
            old, new = (each.as_dict() for each in scores)
            changes[part] = {key: f"{old[key]:.2f} -> {new[key]:.2f}" for key in _SHOWN}
        return changes

    def _repr_html_(self) -> str:
        rows = [(part, *changes.values()) for part, changes in self.changes().items()]
        return as_html(("part", *_SHOWN), rows, f"Gain on the held-out third: {self.gain:+.2f} HOTA")


class _Clip(NamedTuple):
    fps: float
    detections: DetectionTable
    scorer: Scorer


def tune(
    folder: StrPath,
    output: StrPath | None = None,
    *,
    trials: int = 500,
    preset: str = "default",
    offline: bool = False,
    fps: float | None = None,
    rules: str = "auto",
    first_frame: int | None = None,
    distance: float | None = None,
    truth: StrPath | None = None,
    progress: "Progress | None" = None,
) -> Tuning:
    """Maximise HOTA on a MOTChallenge folder, and write the settings to `output` as YAML.

    `distance` is as in `Scorer`, and `truth` as in `read_sequences`.
    """
    if trials < 1:
        raise InputError(f"trials must be 1 or more, not {trials}")
    start = resolve(preset, {})
    sequences = read_sequences(folder, fps, rules, first_frame, truth)
    seen, unseen = _split(sequences, distance)

    def run() -> Tuning:
        found = {"preset": preset, **_search(seen, start, offline, trials, progress)}
        before, after = ([_score(part, each, offline) for part in (seen, unseen)] for each in (start, found))
        tuning = Tuning(found, (before[0], after[0]), (before[1], after[1]))
        return tuning if tuning.gain > 0 else tuning._replace(settings={"preset": preset})

    if output is None:
        return run()
    patterns = "*.ini", "gt/*", "det/*"
    inputs = [file for each in sequences for pattern in patterns for file in each.folder.glob(pattern)]
    check_distinct([truth, *inputs, *(each.truth.name for each in sequences)], [output])
    with replacing(output) as draft:  # An unwritable output fails now, not after the search.
        tuning = run()
        draft.write_text(yaml.safe_dump(tuning.settings, sort_keys=False), encoding="utf-8")
    return tuning


def _split(sequences: list[Sequence], distance: float | None) -> tuple[list[_Clip], list[_Clip]]:
    """Each sequence is cut in time, within its labelled stretch, so that one sequence is enough."""
    parts: tuple[list[_Clip], list[_Clip]] = [], []
    too_short = []
    for sequence in sequences:
        truth, table = sequence.truth, sequence.table
        labelled = truth.frames[truth.scored]
        if not len(labelled) or labelled.min() == labelled.max():
            too_short.append(sequence.name)
            continue
        cut = labelled.min() + TUNING_SHARE * np.ptp(labelled)
        within = Measure.choose(truth, None, distance).distance  # One for both parts.
        for part, is_early in zip(parts, (True, False), strict=True):
            scorer = Scorer(truth.select((truth.frames < cut) == is_early), within)
            part.append(_Clip(sequence.fps, table.select((table.frames < cut) == is_early), scorer))
    if not parts[0]:
        raise InputError(f"{too_short[0]} has truth in fewer than two frames; label more")
    if too_short:
        log.warning("Left out, with truth in fewer than two frames: %s.", ", ".join(too_short))
    return parts


def _score(clips: list[_Clip], settings: Mapping[str, Any], offline: bool) -> Scores:
    results = (
        track_table(clip.detections, offline=offline, **{**settings, "fps": clip.fps}) for clip in clips
    )
    return sum((clip.scorer.score(rows) for clip, rows in zip(clips, results, strict=True)), Scores())


def _search(
    clips: list[_Clip],
    start: dict[str, Any],
    offline: bool,
    trials: int,
    progress: "Progress | None",
) -> dict[str, Any]:
    optuna = import_extra("optuna", "tune")
    import_extra("cmaes", "tune")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    values, ranges = start | start["weights"], NUMBERS | WEIGHTS
    factors = _MOTION | (_BY_CUES if values["weigh_cues"] else _BY_OVERLAP) | (_OFFLINE if offline else {})
    factors = {name: factor for name, factor in factors.items() if values[name] > 0}
    space = {name: optuna.distributions.FloatDistribution(-1, 1) for name in factors}

    def settings_at(point: Mapping[str, float]) -> dict[str, Any]:
        moved = {name: values[name] * math.pow(factors[name], point[name]) for name in factors}
        kept = {
            name: float(f"{np.clip(moved[name], ranges[name].lowest, ranges[name].highest):.3g}")
            for name in moved
        }
        return with_weights_apart(kept)

    sampler = optuna.samplers.CmaEsSampler(seed=0)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.enqueue_trial(dict.fromkeys(factors, 0.0))
    for done in range(trials):
        trial = study.ask(space)
        settings = settings_at(trial.params)
        settings["weights"] = start["weights"] | settings["weights"]
        study.tell(trial, _score(clips, start | settings, offline).hota)
        if progress:
            progress(f"Tuning, best HOTA {study.best_value:.2f}", done + 1, trials)
    return settings_at(study.best_params)
