"""Scoring tracks against truth files: one sequence, or a MOTChallenge folder."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from tracker.errors import InputError
from tracker.evaluation.inputs import Job, check_length, counted_from_zero, is_path, list_jobs
from tracker.evaluation.measures import describe_distances
from tracker.evaluation.scorer import Result, Scorer, in_frame_order
from tracker.evaluation.scores import HEADLINE, Scores
from tracker.formats.dataframes import as_track_table
from tracker.formats.tables.rows import as_rows, read_geometry, read_ids
from tracker.formats.text import format_scores
from tracker.formats.truth import Truth, align

MAX_THREADS = 4


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(Scores):
    """The pooled scores, with each sequence's beside them."""

    sequences: dict[str, Scores] = field(default_factory=dict)
    distances: dict[str, float] = field(default_factory=dict)  # within which each sequence's points matched

    def as_dict(self) -> dict:
        sequences = {name: of.as_dict() for name, of in self.sequences.items()}
        return (
            super().as_dict()
            | {"sequences": sequences}
            | ({"distances": self.distances} if self.distances else {})
        )

    def as_table(self) -> str:
        scores = self.as_dict()
        return format_scores("sequence", scores["sequences"], scores, HEADLINE) + describe_distances(
            self.distances
        )


def evaluate(
    truth: Any,
    result: Any,
    *,
    rules: str = "auto",
    first_frame: int | None = None,
    distance: float | None = None,
) -> Evaluation:
    """HOTA, CLEAR and IDF1, as TrackEval computes them.

    `truth` is a file, a data frame, a sequence's folder or a folder of sequences. `result` is a file, a
    folder with a file named after each sequence, the rows of `track_sequence`, a data frame, or a mapping
    from names to any of them. `rules` is as in `read_truth`, and `distance` as in `Scorer`. `first_frame`
    says whether the result counts frames from 0 or 1.
    """
    jobs = list_jobs(truth, result)
    with ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS)) as threads:
        scored = dict(threads.map(lambda job: (job.name, _score(job, rules, first_frame, distance)), jobs))
    sequences = {name: scores for name, (scores, _) in scored.items()}
    distances = {name: within for name, (_, within) in scored.items() if within}
    pooled = sum(sequences.values(), Scores())
    if not pooled.truth_boxes:
        name = truth if is_path(truth) else "the truth"
        raise InputError(f"{name} has no box to score; check its consider and class columns, and --rules")
    return Evaluation(**vars(pooled), sequences=sequences, distances=distances)


def _score(
    job: Job, rules: str, first_frame: int | None, distance: float | None
) -> tuple[Scores, float | None]:
    """One sequence's scores, and the distance that was used, if any."""
    truth, result = _read(job, rules, first_frame)
    check_length(job, result.frames, result.name)
    truth = in_frame_order(truth)  # Here, so that the rows in the file's order are let go.
    result = in_frame_order(result)
    scorer = Scorer(truth, distance)
    return scorer.score_result(result), scorer.measure(result).distance if len(truth.frames) else None


def _read(job: Job, rules: str, first_frame: int | None) -> tuple[Truth, Result]:
    truth = job.read_truth(rules, first_frame)
    if cells := job.read_result():
        truth, frames = align(truth, cells, first_frame)
        corners, shapes = read_geometry(cells)
        return truth, Result(cells.name, frames, read_ids(cells), as_rows(corners), shapes)
    given = as_track_table(job.result)
    frames = counted_from_zero(job, given, truth, first_frame)
    return truth, Result(f"the result for {job.name}", frames, given.ids, given.boxes, given.extras)
