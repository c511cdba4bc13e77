"""Scoring a detector from COCO JSON or from tables, once their images and classes are numbered alike."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from tracker.data import DetectionTable
from tracker.errors import InputError, log
from tracker.evaluation.inputs import Job, check_length, counted_from_zero, is_path, list_jobs
from tracker.evaluation.measures import Measure, describe_distances
from tracker.evaluation.precision import Boxes, DetectionScores, pool, score_classes
from tracker.files import read_bytes
from tracker.formats.dataframes import checked_rows, has_named_columns, read_data_frame
from tracker.formats.display import scores_as_html
from tracker.formats.exports.coco_reader import Coco, Id, read_coco
from tracker.formats.sources import is_coco
from tracker.formats.tables.rows import NOT_GIVEN, Classes, class_key, detections_in, read_frames
from tracker.formats.text import format_scores
from tracker.formats.truth import Truth, align
from tracker.kernels.metrics.precision import CROWD, IGNORED, SCORED

MAX_CLASSES = 100_000
ANY_CLASS = "all"
_NO_TRUTH = "the truth has no box to score; check the file, and --rules"


@dataclass(frozen=True)
class DetectionEvaluation(DetectionScores):
    """The overall scores, with each class's beside them."""

    classes: dict[str, DetectionScores]
    distances: dict[str, float] = field(default_factory=dict)  # within which each sequence's points matched

    def as_dict(self) -> dict:
        classes = {name: of.as_dict() for name, of in self.classes.items()}
        return (
            super().as_dict()
            | {"classes": classes}
            | ({"distances": self.distances} if self.distances else {})
        )

    def as_table(self) -> str:
        scores = self.as_dict()
        table = format_scores("class", scores["classes"], scores, list(super().as_dict()))
        return table + describe_distances(self.distances)

    def _repr_html_(self) -> str:
        scores = self.as_dict()
        return scores_as_html("class", scores["classes"], scores, list(super().as_dict()))


class _Sides(NamedTuple):
    truth: Boxes
    found: Boxes
    class_names: list[str]
    distances: dict[str, float]


def evaluate_detections(
    truth: Any,
    detections: Any,
    *,
    iou: float = 0.5,
    min_score: float = -math.inf,
    max_detections: int = 100,
    rules: str = "auto",
    first_frame: int | None = None,
    distance: float | None = None,
) -> DetectionEvaluation:
    """COCO's AP, AP50 and AP75, and precision, recall and mean IoU at `iou`, from `min_score` up.

    Give both as COCO JSON, in files or as loaded. Or give them as to `evaluate`, with rows of
    `frame, x1, y1, x2, y2, score[, class]`. AP counts the best `max_detections` of a class in an image.
    """
    if not 0 < iou <= 1:
        raise InputError(f"the IoU threshold is {iou}; give one above 0 and up to 1, such as 0.5")
    if max_detections < 1 or math.isnan(min_score):
        raise InputError(
            "no detection would count; give max_detections of 1 or more, and a number as min_score"
        )
    if _are_coco(truth, detections):
        if distance is not None:
            raise InputError("COCO's boxes are scored by IoU; leave out --distance")
        sides = _from_coco(read_coco(truth, "the truth"), read_coco(detections, "the result"))
    else:
        sides = _from_jobs(list_jobs(truth, detections, detections=True), rules, first_frame, distance)
    labelled, found, names, distances = sides
    _check(labelled, found, names)
    scores = score_classes(labelled, found, len(names), iou, min_score, max_detections)
    classes: dict[str, DetectionScores] = {}
    for number, (name, of) in enumerate(zip(names, scores, strict=True)):
        if of.ap is not None or of.false_positives:
            classes[f"{name} ({number})" if name in classes else name] = of
    return DetectionEvaluation(**vars(pool(scores)), classes=classes, distances=distances)


def _check(truth: Boxes, found: Boxes, names: list[str]) -> None:
    if len(names) > MAX_CLASSES:
        raise InputError(f"there are over {MAX_CLASSES:,} classes, the limit; check the class column")
    if not (truth.values == SCORED).any():
        raise InputError(_NO_TRUTH)
    if len(found.classes) and not np.isin(found.classes, truth.classes).any():
        ours, theirs = (
            ", ".join(repr(names[each]) for each in np.unique(side.classes)[:5]) for side in (truth, found)
        )
        raise InputError(f"the truth has classes {ours}, but the detections have {theirs}; label both alike")


def _are_coco(truth: Any, result: Any) -> bool:
    """COCO goes with a table only if it holds a clip's tracks, so that its images are frames."""
    truth_is_coco = is_coco(truth) if is_path(truth) else not has_named_columns(truth)
    result_is_coco = is_coco(result) if is_path(result) else truth_is_coco and isinstance(result, list | dict)
    if truth_is_coco != result_is_coco:
        coco = truth if truth_is_coco else result
        if not (is_path(coco) and b'"track_id"' in read_bytes(coco)):
            read_coco(coco, "the truth")  # It may be JSON of another layout, which this says.
            raise InputError(
                "COCO's image ids are not frame numbers; give both as COCO JSON, or both as tables"
            )
    return truth_is_coco and result_is_coco


def _from_jobs(jobs: list[Job], rules: str, first_frame: int | None, distance: float | None) -> _Sides:
    numbers: dict[str, int] = {}
    sequences, measures, offset = [], {}, 0
    for job in jobs:
        *pair, measure = _from_tables(job, rules, first_frame, distance, numbers)
        if not any(len(boxes.images) for boxes in pair):
            continue  # It has no shape.
        measures[job.name] = measure
        for boxes in pair:
            boxes.images[:] += offset
        sequences.append(pair)
        offset = max(int(boxes.images.max(initial=0)) for boxes in pair) + 1
    if not sequences:
        raise InputError(_NO_TRUTH)
    if len({measure.box_format for measure in measures.values()}) > 1:
        raise InputError("the sequences have different shapes, which AP cannot pool; score each shape apart")
    labelled, found = map(Boxes.joined, zip(*sequences, strict=True))
    distances = {name: measure.distance for name, measure in measures.items() if measure.distance}
    return _Sides(labelled, found, list(numbers), distances)


def _from_coco(truth: Coco, found: Coco) -> _Sides:
    image_ids = sorted(truth.images or set(truth.image_ids), key=lambda key: (isinstance(key, str), key))
    images = {key: number for number, key in enumerate(image_ids)}
    names = truth.categories or {key: str(key) for key in dict.fromkeys(truth.category_ids)}
    classes = {key: number for number, key in enumerate(names)}
    labelled = Boxes(
        _look_up(truth.image_ids, images, truth.name, "image"),
        _look_up(truth.category_ids, classes, truth.name, "category"),
        truth.corners,
        np.where(truth.crowd, CROWD, SCORED).astype(np.int8),
    )
    # A class that the truth does not list has no AP, but its detections are false.
    classes = _by_name(found.categories, truth.categories, classes)
    class_names = list(names.values())
    for key in sorted(set(found.category_ids) - set(classes), key=str):
        classes[key] = len(class_names)
        class_names.append(found.categories.get(key, str(key)))
    detected = Boxes(
        _look_up(found.image_ids, _by_name(found.images, truth.images, images), found.name, "image"),
        _look_up(found.category_ids, classes, found.name, "category"),
        found.corners,
        found.scores,
    )
    return _Sides(labelled, detected, class_names, {})


def _by_name(own: Mapping, truths: Mapping, numbers: dict[Id, int]) -> dict[Id, int]:
    """A result that names its images or categories may number them in its own way."""
    ids = {str(name): key for key, name in truths.items() if name}
    if len(ids) < len(truths) or not any(str(name) in ids for name in own.values()):
        return numbers
    return {key: numbers[ids[str(name)]] for key, name in own.items() if str(name) in ids}


def _look_up(keys: Sequence[Id], numbers: Mapping[Id, int], file: str, what: str) -> np.ndarray:
    try:
        return np.fromiter(map(numbers.__getitem__, keys), np.int64, len(keys))
    except KeyError as error:
        problem = f"{file} has a box of {what} {str(error)[:60]}, which the truth does not list"
        raise InputError(f"{problem}; give files made for the same data set") from error


def _from_tables(
    job: Job, rules: str, first_frame: int | None, distance: float | None, numbers: dict[str, int]
) -> tuple[Boxes, Boxes, Measure]:
    """One sequence. `numbers` gathers the classes of all sequences."""
    truth, name, found, classes = _read(job, rules, first_frame)
    measure = Measure.choose(truth, found.box_format if len(found) else None, distance)
    check_length(job, found.frames, name)
    # A box that is not to be considered is neither a hit nor a miss, if it is of a class that is scored.
    of_scored_class = np.isin(truth.classes, np.unique(truth.classes[truth.scored]))
    truth = truth.select(of_scored_class | truth.distractor | truth.crowd)
    has_area = measure.box_format == "xyxy"
    kinds = np.select([truth.scored, truth.crowd & has_area], [SCORED, CROWD], IGNORED).astype(np.int8)
    truth_classes, found_classes = _number_classes(truth, found, classes, name, numbers)
    return (
        Boxes(truth.frames.astype(np.int64), truth_classes, measure.shapes(truth), kinds),
        Boxes(found.frames, found_classes, measure.shapes(found), found.scores.copy()),
        measure,
    )


def _read(job: Job, rules: str, first_frame: int | None) -> tuple[Truth, str, DetectionTable, Classes]:
    truth = job.read_truth(rules, first_frame)
    if cells := job.read_result():
        truth, frames = align(truth, cells, first_frame)
        return truth, cells.name, *detections_in(cells, frames)
    found, classes = _from_memory(job.result)
    found.frames = counted_from_zero(job, found, truth, first_frame)
    return truth, f"the result for {job.name}", found, classes


def _from_memory(result: Any) -> tuple[DetectionTable, Classes]:
    if has_named_columns(result):
        cells = read_data_frame(result)
        return detections_in(cells, read_frames(cells, 0)[0])
    rows = checked_rows(result, (6, 7), "rows of frame, x1, y1, x2, y2, score[, class]")
    found = DetectionTable(np.pad(rows, ((0, 0), (0, 7 - rows.shape[1]))), getattr(result, "extras", None))
    return found, Classes(found.classes if rows.shape == found.shape else None, {})


def _number_classes(
    truth: Truth, detections: DetectionTable, classes: Classes, name: str, numbers: dict[str, int]
) -> tuple[np.ndarray, np.ndarray]:
    """By name where both files have names, else by number, and as one class if either has none."""
    labelled, count = truth.classes, len(detections)
    if (count and classes.numbers is None) or (labelled == NOT_GIVEN).any():
        if count and np.ptp(detections.classes):
            log.warning("%s has one class, so every class in %s counts as it.", truth.name, name)
        number = numbers.setdefault(ANY_CLASS, len(numbers))
        return np.full(len(labelled), number), np.full(count, number)
    if count and ((truth.names_only and not classes.names) or (classes.names_only and not truth.class_names)):
        raise InputError(f"of {truth.name} and {name}, one names its classes and one numbers them; name both")
    return (
        _renumber(labelled, truth.class_names or classes.names, numbers),
        _renumber(detections.classes, classes.names or truth.class_names, numbers),
    )


def _renumber(classes: np.ndarray, names: Mapping[int, str], numbers: dict[str, int]) -> np.ndarray:
    present, positions = np.unique(classes, return_inverse=True)
    labels = [class_key(names.get(int(number), f"{number:.0f}")) for number in present]
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.int64)[positions]
