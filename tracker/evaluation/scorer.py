"""Matches tracks in memory with the truth, and counts what their scores come from."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from tracker.errors import InputError
from tracker.evaluation.measures import Measure
from tracker.evaluation.overlaps import find_groups, find_overlaps
from tracker.evaluation.scores import Scores
from tracker.extras import format_of
from tracker.formats.dataframes import as_track_table
from tracker.formats.tables.rows import NOT_GIVEN
from tracker.formats.truth import Truth
from tracker.kernels.assignment.sparse import UNMATCHED, Graph, new_graph
from tracker.kernels.geometry.pairing import Groups, Overlaps, keep_pairs
from tracker.kernels.metrics import tracking as metrics

MOSTLY_TRACKED, MOSTLY_LOST = 0.8, 0.2


class Result(NamedTuple):
    """What is scored of a table of tracks."""

    name: str
    frames: np.ndarray  # (R,) from 0
    ids: np.ndarray  # (R,)
    boxes: np.ndarray  # (R, 4) corners
    extras: Mapping[str, np.ndarray]

    @property
    def box_format(self) -> str | None:
        return format_of(self.extras) if len(self.frames) else None

    def select(self, rows: np.ndarray) -> Self:
        extras = {name: values[rows] for name, values in self.extras.items()}
        return type(self)(self.name, self.frames[rows], self.ids[rows], self.boxes.take(rows, 0), extras)


Side = TypeVar("Side", Truth, Result)


class Scorer:
    """Scores any number of results for one sequence, from any number of threads.

    With a `distance`, centres match within it. Points always do, within `default_distance` if none is given.
    """

    def __init__(self, truth: Truth, distance: float | None = None) -> None:
        self._truth = truth = in_frame_order(truth)
        self._distance = distance
        self._prepared: dict[str | None, tuple[Measure, np.ndarray]] = {}  # by the result's box_format
        rows = np.flatnonzero(truth.scored)
        objects, count = _renumber(truth.ids.take(rows), truth.frames.take(rows), truth.name)
        self._objects = np.zeros(len(truth.frames), objects.dtype)
        self._objects[rows] = objects
        self._object_sizes = np.bincount(objects, minlength=count)
        self._first_box = _count_before(self._object_sizes)
        self._by_object = rows.take(np.argsort(objects.astype(np.min_scalar_type(count)), kind="stable"))

    def measure(self, result: Result) -> Measure:
        """How this result is compared with the truth."""
        return self._prepare(result.box_format)[0]

    def score(self, tracks: Any, name: str = "the result") -> Scores:
        """Score the result of `track_sequence`, a `TrackTable` or a data frame. Frames count from 0."""
        table = as_track_table(tracks)
        return self.score_result(Result(name, table.frames, table.ids, table.boxes, table.extras))

    def score_result(self, result: Result) -> Scores:
        result = in_frame_order(result)
        measure, true_boxes = self._prepare(result.box_format)
        ids, track_count = _renumber(result.ids, result.frames, result.name)
        frames = find_groups(self._truth.frames, result.frames)
        overlaps = find_overlaps(true_boxes, measure.shapes(result), frames)
        # One graph serves a frame's boxes, and then all objects and tracks.
        graph = new_graph(
            max(np.diff(frames.starts).max(initial=0), len(self._object_sizes)),
            max((frames.other_ends - frames.other_starts).max(initial=0), track_count) + 1,
            overlaps.first[-1] + 1,
        )
        kept = self._drop_unscored(overlaps, frames, graph, len(ids))
        sizes = np.bincount(ids[kept], minlength=track_count)
        who = metrics.Identities(self._objects, ids, self._first_box, self._by_object, sizes)
        return Scores(
            truth_boxes=len(self._by_object),
            result_boxes=int(sizes.sum()),
            objects=int(np.count_nonzero(self._object_sizes)),
            tracks=int(np.count_nonzero(sizes)),
            identity_matches=_identity_matches(overlaps, who, graph),
            **_hota_sums(overlaps, who, frames, graph),
            **self._clear_counts(overlaps, who, frames, graph, kept),
        )

    def _prepare(self, box_format: str | None) -> tuple[Measure, np.ndarray]:
        if box_format not in self._prepared:
            measure = Measure.choose(self._truth, box_format, self._distance)
            self._prepared[box_format] = measure, measure.shapes(self._truth)
        return self._prepared[box_format]

    def _drop_unscored(self, overlaps: Overlaps, frames: Groups, graph: Graph, results: int) -> np.ndarray:
        """Take out unscored truth, and the results that match a distractor. Returns which results remain."""
        truth, kept = self._truth, np.ones(results, bool)
        if truth.distractor.any():
            ious = overlaps.pairs["iou"][: overlaps.first[-1]].copy()
            excused = _partners(overlaps, ious, metrics.CLOSE_IOU, frames, graph)[truth.distractor]
            kept[excused[excused != UNMATCHED]] = False
        if len(self._by_object) < len(truth.frames):
            keep_pairs(overlaps, truth.scored, kept)
        return kept

    def _clear_counts(
        self, overlaps: Overlaps, who: metrics.Identities, frames: Groups, graph: Graph, kept: np.ndarray
    ) -> dict:
        # As in TrackEval, a frame without truth or without results does not interrupt a match.
        has_truth = _has_any(self._truth.scored, frames.starts[:-1], frames.starts[1:])
        active = np.flatnonzero(has_truth & _has_any(kept, frames.other_starts, frames.other_ends))
        history = np.zeros(len(self._object_sizes), metrics.HISTORY)
        history["track"] = UNMATCHED
        metrics.follow_objects(overlaps, who, frames, active, graph, history)
        present = self._object_sizes > 0
        share = history["matches"][present] / self._object_sizes[present]
        return {
            "matches": int(history["matches"].sum()),
            "iou_sum": float(history["iou"].sum()),
            "id_switches": int(history["switches"].sum()),
            "fragmentations": int(history["spans"].sum() - np.count_nonzero(history["spans"])),
            "mostly_tracked": int(np.count_nonzero(share > MOSTLY_TRACKED)),
            "mostly_lost": int(np.count_nonzero(share < MOSTLY_LOST)),
        }


def in_frame_order(side: Side) -> Side:
    """Keeps the order within a frame."""
    frames = side.frames
    return side.select(np.argsort(frames, kind="stable")) if (frames[1:] < frames[:-1]).any() else side


def _partners(
    overlaps: Overlaps, gains: np.ndarray, least_gain: float, frames: Groups, graph: Graph
) -> np.ndarray:
    """The result that each true box is matched with."""
    partners = np.empty(len(overlaps.first) - 1, np.int64)
    metrics.match_frames(overlaps, gains, least_gain, frames, graph, partners)
    return partners


def _hota_sums(overlaps: Overlaps, who: metrics.Identities, frames: Groups, graph: Graph) -> dict:
    tracks, levels, gains = len(who.track_sizes), len(metrics.HOTA_IOUS), np.empty(overlaps.first[-1])
    metrics.weigh_by_alignment(overlaps, who, np.zeros(len(who.tracks)), np.zeros(tracks), gains)
    partners, sums = _partners(overlaps, gains, 0.0, frames, graph), np.zeros(levels, metrics.HOTA_SUMS)
    metrics.sum_hota(overlaps, who, partners, np.zeros((tracks, levels + 1), np.int32), graph.reached, sums)
    return {f"level_{name}": sums[name] for name in metrics.HOTA_SUMS.names or ()}


def _identity_matches(overlaps: Overlaps, who: metrics.Identities, graph: Graph) -> int:
    objects, tracks = len(who.first_box) - 1, len(who.track_sizes)
    metrics.link_identities(overlaps, who, np.full(tracks, -1), graph)
    metrics.match(graph, objects, tracks)
    rows = graph.rows[:objects]
    return round(-rows["cost"][rows["column"] != UNMATCHED].sum())


def _count_before(counts: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=totals[1:])
    return totals


def _has_any(marks: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    before = _count_before(marks)
    return before[ends] > before[starts]


def _renumber(ids: np.ndarray, frames: np.ndarray, name: str) -> tuple[np.ndarray, int]:
    """Ids as small whole numbers, and a bound on them. Refuses an id that is twice in a frame."""
    if (ids == NOT_GIVEN).any():
        raise InputError(f"{name} has boxes with no id (-1); give tracks, or score them with --detections")
    small = ids.min(initial=0) >= 0 and ids.max(initial=0) <= len(ids)
    numbers = (ids if small else np.unique(ids, return_inverse=True)[1]).astype(np.int32)
    count = int(numbers.max(initial=0)) + 1
    if (
        row := metrics.first_repeat(
            np.require(frames, np.float64, ["C", "W"]), numbers, np.full(count, np.nan)
        )
    ) >= 0:
        where = f"frame {frames[row] + 1:.0f} (counted from 1)"
        raise InputError(f"{name} has id {ids[row]:.0f} twice in {where}; give each object its own id")
    return numbers, count
