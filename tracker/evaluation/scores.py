"""HOTA, CLEAR and IDF1, from counts that add up over sequences."""

from dataclasses import dataclass, field, fields

import numpy as np

from tracker.formats.display import scores_as_html
from tracker.kernels.metrics.tracking import HOTA_IOUS

HEADLINE = ("HOTA", "DetA", "AssA", "MOTA", "IDF1", "IDSW", "FP", "FN")


def _per_level() -> np.ndarray:
    return np.zeros(len(HOTA_IOUS))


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
