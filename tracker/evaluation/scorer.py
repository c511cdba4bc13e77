"""HOTA, CLEAR and IDF1 of tracks in memory, from counts that add up over sequences."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from tracker.data import TrackTable
from tracker.errors import InputError
from tracker.evaluation.measures import Measure
from tracker.evaluation.overlaps import find_groups, find_overlaps
from tracker.formats.dataframes import as_track_table
from tracker.formats.display import scores_as_html
from tracker.formats.tables.rows import NOT_GIVEN, in_frame_order
from tracker.formats.truth import Truth
from tracker.kernels.assignment.sparse import UNMATCHED, Graph, new_graph
from tracker.kernels.geometry.pairing import Groups, Overlaps, keep_pairs
from tracker.kernels.metrics import tracking as metrics

MOSTLY_TRACKED, MOSTLY_LOST = 0.8, 0.2
HEADLINE = ("HOTA", "DetA", "AssA", "MOTA", "IDF1", "IDSW", "FP", "FN")


def _per_level() -> np.ndarray:
    return np.zeros(len(metrics.HOTA_IOUS))


def _percent(part: np.ndarray | float, whole: np.ndarray | float) -> float:
    return 100 * float(np.mean(part / np.maximum(whole, 1)))


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """The scores of one sequence or more, in percent. `sum(scores, Scores())` pools sequences."""

    truth_boxes: int = 0
    result_boxes: int = 0
    objects: int = 0
    tracks: int = 0
    matches: int = 0
    iou_sum: float = 0.0
    id_switches: int = 0
    fragmentations: int = 0
    mostly_tracked: int = 0
    mostly_lost: int = 0
    identity_matches: int = 0
    # HOTA's sums over its matches, at each IoU level.
    level_matches: np.ndarray = field(default_factory=_per_level)
    level_iou: np.ndarray = field(default_factory=_per_level)
    level_accuracy: np.ndarray = field(default_factory=_per_level)
    level_recall: np.ndarray = field(default_factory=_per_level)
    level_precision: np.ndarray = field(default_factory=_per_level)

    def __add__(self, other: "Scores") -> "Scores":
        return Scores(*(getattr(self, each.name) + getattr(other, each.name) for each in fields(Scores)))

    def __repr__(self) -> str:
        return f"{type(self).__name__}(HOTA={self.hota:.2f}, MOTA={self.mota:.2f}, IDF1={self.idf1:.2f})"

    def _repr_html_(self) -> str:
        scores = self.as_dict()
        return scores_as_html("sequence", scores.get("sequences", {"": scores}), scores, HEADLINE)

    @property
    def hota(self) -> float:
        return 100 * float(np.sqrt(self.level_accuracy / np.maximum(self._union, 1)).mean())

    @property
    def deta(self) -> float:
        return _percent(self.level_matches, self._union)

    @property
    def assa(self) -> float:
        return _percent(self.level_accuracy, self.level_matches)

    @property
    def mota(self) -> float:
        net = self.matches - self.false_positives - self.id_switches
        return _percent(net, self.truth_boxes) if self.truth_boxes else 0.0

    @property
    def idf1(self) -> float:
        return _percent(2 * self.identity_matches, self.truth_boxes + self.result_boxes)

    @property
    def false_positives(self) -> int:
        return self.result_boxes - self.matches

    @property
    def misses(self) -> int:
        return self.truth_boxes - self.matches

    @property
    def _union(self) -> np.ndarray:
        return self.truth_boxes + self.result_boxes - self.level_matches

    def as_dict(self) -> dict:
        """Every metric under its usual name."""
        matches = self.level_matches
        return {
            "HOTA": self.hota,
            "DetA": self.deta,
            "AssA": self.assa,
            "DetRe": _percent(matches, self.truth_boxes),
            "DetPr": _percent(matches, self.result_boxes),
            "AssRe": _percent(self.level_recall, matches),
            "AssPr": _percent(self.level_precision, matches),
            "LocA": _percent(np.where(matches, self.level_iou, 1), matches),
            "MOTA": self.mota,
            "MOTP": _percent(self.iou_sum, self.matches),
            "IDF1": self.idf1,
            "IDR": _percent(self.identity_matches, self.truth_boxes),
            "IDP": _percent(self.identity_matches, self.result_boxes),
            "TP": self.matches,
            "FP": self.false_positives,
            "FN": self.misses,
            "IDSW": self.id_switches,
            "Frag": self.fragmentations,
            "MT": self.mostly_tracked,
            "PT": self.objects - self.mostly_tracked - self.mostly_lost,
            "ML": self.mostly_lost,
            "IDs": self.tracks,
            "GT_IDs": self.objects,
        }


class Scorer:
    """Scores any number of results for one sequence, from any number of threads.

    With a `distance`, centres match within it. Points always do, within `default_distance` if none is given.
    """

    def __init__(self, truth: Truth, distance: float | None = None) -> None:
        self._truth, self._distance = truth, distance
        self._prepared: dict[str | None, tuple[Measure, np.ndarray]] = {}  # by the result's box_format
        self._order = order = np.argsort(truth.frames, kind="stable")
        self._frames = np.asarray(truth.frames, np.float64).take(order)
        self._scored, self._distractor = truth.scored.take(order), truth.distractor.take(order)
        self._scored_before = _count_before(self._scored)
        rows = np.flatnonzero(self._scored)
        objects, count = _renumber(truth.ids.take(order.take(rows)), self._frames.take(rows), truth.name)
        self._objects = np.zeros(len(order), np.int64)
        self._objects[rows] = objects
        self._object_sizes = np.bincount(objects, minlength=count)
        self._first_box = _count_before(self._object_sizes)
        self._by_object = rows.take(np.argsort(objects.astype(np.min_scalar_type(count)), kind="stable"))

    def measure(self, result: TrackTable) -> Measure:
        """How this result is compared with the truth."""
        return self._prepare(result)[0]

    def score(self, tracks: Any, name: str = "the result") -> Scores:
        """Score the result of `track_sequence`, a `TrackTable` or a data frame. Frames count from 0."""
        given = as_track_table(tracks)
        result = in_frame_order(given, given.frames)
        measure, true_boxes = self._prepare(result)
        frames, boxes = result.frames.astype(np.float64), measure.shapes(result)
        ids, track_count = _renumber(result.ids, frames, name)
        groups = find_groups(self._frames, frames)
        overlaps = find_overlaps(true_boxes, boxes, groups)
        room = max(len(true_boxes), len(self._object_sizes)), max(len(boxes), track_count) + 1
        graph = new_graph(*room, overlaps.first[-1] + 1)
        kept = self._drop_unscored(overlaps, graph, len(boxes))
        sizes = np.bincount(ids[kept], minlength=track_count)
        who = metrics.Identities(self._objects, ids, self._first_box, self._by_object, sizes)
        return Scores(
            truth_boxes=len(self._by_object),
            result_boxes=int(sizes.sum()),
            objects=int(np.count_nonzero(self._object_sizes)),
            tracks=int(np.count_nonzero(sizes)),
            identity_matches=_identity_matches(overlaps, who, graph),
            **_hota_sums(overlaps, who, graph),
            **self._clear_counts(overlaps, who, graph, groups, kept),
        )

    def _prepare(self, result: TrackTable) -> tuple[Measure, np.ndarray]:
        box_format = result.box_format if len(result) else None
        if box_format not in self._prepared:
            measure = Measure.choose(self._truth, box_format, self._distance)
            self._prepared[box_format] = measure, measure.shapes(self._truth).take(self._order, axis=0)
        return self._prepared[box_format]

    def _drop_unscored(self, overlaps: Overlaps, graph: Graph, results: int) -> np.ndarray:
        """Take out unscored truth, and the results that match a distractor. Returns which results remain."""
        kept = np.ones(results, bool)
        if self._distractor.any():
            metrics.link_close_boxes(overlaps, graph)
            metrics.match(graph, len(self._frames), results)
            excused = graph.rows["column"][: len(self._frames)][self._distractor]
            kept[excused[excused != UNMATCHED]] = False
        if len(self._by_object) < len(self._frames):
            keep_pairs(overlaps, self._scored, kept)
        return kept

    def _clear_counts(
        self, overlaps: Overlaps, who: metrics.Identities, graph: Graph, groups: Groups, kept: np.ndarray
    ) -> dict:
        # As in TrackEval, a frame without truth or without results does not interrupt a match.
        kept_before = _count_before(kept)
        has_results = kept_before[groups.other_ends] > kept_before[groups.other_starts]
        active = np.flatnonzero(has_results & (np.diff(self._scored_before[groups.starts]) > 0))
        history = np.zeros(len(self._object_sizes), metrics.HISTORY)
        history["track"] = UNMATCHED
        metrics.follow_objects(overlaps, who, groups, active, graph, history)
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


def _hota_sums(overlaps: Overlaps, who: metrics.Identities, graph: Graph) -> dict:
    results, tracks, levels = len(who.tracks), len(who.track_sizes), len(metrics.HOTA_IOUS)
    metrics.link_aligned_boxes(overlaps, who, np.zeros(results), np.zeros(tracks), graph)
    metrics.match(graph, len(who.objects), results)
    sums = np.zeros(levels, metrics.HOTA_SUMS)
    metrics.sum_hota(overlaps, who, graph, np.zeros((tracks, levels + 1), np.int32), sums)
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


def _renumber(ids: np.ndarray, frames: np.ndarray, name: str) -> tuple[np.ndarray, int]:
    """Ids as small whole numbers, and a bound on them. Refuses an id that is twice in a frame."""
    if (ids == NOT_GIVEN).any():
        raise InputError(f"{name} has boxes with no id (-1); give tracks, or score them with --detections")
    small = ids.min(initial=0) >= 0 and ids.max(initial=0) <= len(ids)
    numbers = ids.astype(np.int64) if small else np.unique(ids, return_inverse=True)[1]
    count = int(numbers.max(initial=0)) + 1
    if (row := metrics.first_repeat(frames, numbers, np.full(count, np.nan))) >= 0:
        where = f"frame {frames[row] + 1:.0f} (counted from 1)"
        raise InputError(f"{name} has id {ids[row]:.0f} twice in {where}; give each object its own id")
    return numbers, count
