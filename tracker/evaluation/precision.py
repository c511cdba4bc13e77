"""A detector's precision, recall, mean IoU and COCO's average precision, from boxes in memory."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tracker.errors import log
from tracker.evaluation.overlaps import find_groups, find_overlaps
from tracker.kernels.metrics.precision import CROWD, EXCUSED, SCORED, TRUE, match_by_score, measure_crowds

AP_IOUS = np.linspace(0.5, 0.95, 10)
AP50, AP75 = 0, 5
RECALLS = np.linspace(0, 1, 101)
HIGHEST_IOU = 1 - 1e-10  # Equal boxes must match at a threshold of 1, whatever the rounding.


class Boxes(NamedTuple):
    images: np.ndarray  # (N,) whole numbers from 0; the lower wins a tie of scores
    classes: np.ndarray  # (N,) whole numbers from 0
    shapes: np.ndarray  # as `find_overlaps` takes them
    values: np.ndarray  # (N,) the scores of detections, or the kinds of truth

    @classmethod
    def joined(cls, parts: Sequence["Boxes"]) -> "Boxes":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(*parts, strict=True)))

    def reorder(self, rows: np.ndarray) -> None:
        """In place, which takes the memory of one more column rather than of all."""
        for column in self:
            column[:] = column.take(rows, axis=0)


@dataclass(frozen=True)
class DetectionScores:
    """In percent. None stands for what is undefined, such as the recall of a class with no truth."""

    ap: float | None
    ap50: float | None
    ap75: float | None
    true_positives: int
    false_positives: int
    misses: int
    iou_sum: float

    @property
    def precision(self) -> float | None:
        return _percent(self.true_positives, self.true_positives + self.false_positives)

    @property
    def recall(self) -> float | None:
        return _percent(self.true_positives, self.true_positives + self.misses)

    @property
    def mean_iou(self) -> float | None:
        return _percent(self.iou_sum, self.true_positives)

    def as_dict(self) -> dict:
        """Every metric under its usual name."""
        return {
            "AP": self.ap,
            "AP50": self.ap50,
            "AP75": self.ap75,
            "precision": self.precision,
            "recall": self.recall,
            "mean_IoU": self.mean_iou,
            "TP": self.true_positives,
            "FP": self.false_positives,
            "FN": self.misses,
        }


def score_classes(
    truth: Boxes, found: Boxes, class_count: int, iou: float, min_score: float, max_detections: int
) -> list[DetectionScores]:
    """The scores of each class. Both sides are sorted in place.

    `iou` and `min_score` do not bear on AP, and `max_detections` on nothing else.
    """
    truth.reorder(np.argsort(truth.images * class_count + truth.classes, kind="stable"))
    curve_rows = _sort_for_matching(found)
    outcomes, ious, ranks = _match(truth, found, class_count, iou)
    if left_out := np.count_nonzero(ranks >= max_detections):
        log.warning(
            "AP counts the best %d detections of a class in an image, leaving out %d; see --max-detections.",
            *(max_detections, left_out),
        )
    ends = np.cumsum(np.bincount(found.classes, minlength=class_count))
    sizes = np.bincount(truth.classes[truth.values == SCORED], minlength=class_count).tolist()
    sure = found.values >= min_score
    scores = []
    for rows, size in zip(np.split(curve_rows, ends[:-1]), sizes, strict=True):
        ranked = outcomes.take(rows[ranks[rows] < max_detections], axis=0)
        scores.append(_score_class(ranked, outcomes[rows[sure[rows]], -1], ious[rows[sure[rows]]], size))
    return scores


def pool(classes: Sequence[DetectionScores]) -> DetectionScores:
    """AP is the mean over the classes that have truth; the rest comes from all boxes."""
    curves = [(each.ap, each.ap50, each.ap75) for each in classes if each.ap is not None]
    ap, ap50, ap75 = np.array(curves).mean(axis=0).tolist() if curves else [None] * 3
    counts = [(each.true_positives, each.false_positives, each.misses, each.iou_sum) for each in classes]
    return DetectionScores(ap, ap50, ap75, *map(sum, zip(*counts, strict=True)))


def _sort_for_matching(found: Boxes) -> np.ndarray:
    """By image, class and score. Returns the new rows by class and score, as the curves take them."""
    order = np.argsort(found.images, kind="stable")
    order = order.take(np.argsort(-found.values.take(order), kind="stable"))
    order = order.take(_stable_order(found.classes.take(order)))
    by_image = _stable_order(found.images.take(order))
    found.reorder(order.take(by_image))
    order[by_image] = np.arange(len(order))
    return order


def _stable_order(numbers: np.ndarray) -> np.ndarray:
    """In the smallest type that holds them, which NumPy sorts in linear time up to 16 bits."""
    return np.argsort(numbers.astype(np.min_scalar_type(numbers.max(initial=0))), kind="stable")


def _match(truth: Boxes, found: Boxes, class_count: int, iou: float) -> tuple[np.ndarray, ...]:
    """Each detection's outcomes at AP_IOUS and at `iou`, its IoU there, and its rank in its group."""
    groups = find_groups(*(boxes.images * class_count + boxes.classes for boxes in (found, truth)))
    overlaps = find_overlaps(found.shapes, truth.shapes, groups)
    if (truth.values == CROWD).any():
        measure_crowds(overlaps, found.shapes, truth.shapes, truth.values)
    thresholds, count = np.append(AP_IOUS, min(iou, HIGHEST_IOU)), len(found.values)
    taken = np.zeros((len(truth.values), len(thresholds)), bool)
    outcomes, ious = np.zeros((count, len(thresholds)), np.int8), np.zeros(count)
    match_by_score(overlaps, truth.values, thresholds, taken, outcomes, ious)
    return outcomes, ious, np.arange(count) - np.repeat(groups.starts[:-1], np.diff(groups.starts))


def _score_class(ranked: np.ndarray, outcomes: np.ndarray, ious: np.ndarray, size: int) -> DetectionScores:
    hits = int(np.count_nonzero(outcomes == TRUE))
    counts = hits, int(np.count_nonzero(outcomes != EXCUSED)) - hits, size - hits
    iou_sum = float(ious[outcomes == TRUE].sum())
    if not size:
        return DetectionScores(None, None, None, *counts, iou_sum)
    aps = [_average_precision(level, size) for level in ranked[:, :-1].T.copy()]
    return DetectionScores(sum(aps) / len(aps), aps[AP50], aps[AP75], *counts, iou_sum)


def _average_precision(outcomes: np.ndarray, truth_count: int) -> float:
    """The mean over RECALLS of the best precision at that recall or more."""
    positions = np.flatnonzero(outcomes[outcomes != EXCUSED] == TRUE) + 1
    hits = np.arange(1, len(positions) + 1)
    best_from = np.maximum.accumulate((hits / positions)[::-1])[::-1]
    reached = np.searchsorted(hits / truth_count, RECALLS)
    return 100 * float(best_from[reached[reached < len(hits)]].sum()) / len(RECALLS)


def _percent(part: float, whole: int) -> float | None:
    return 100 * part / whole if whole else None
