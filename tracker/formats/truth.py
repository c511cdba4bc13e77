"""Reading ground truth, and deciding which of its boxes are scored."""

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tracker.errors import unknown
from tracker.files import StrPath
from tracker.formats.cells import Cells
from tracker.formats.table import (
    NOT_GIVEN,
    as_rows,
    read_cells,
    read_classes,
    read_corners,
    read_frames,
    read_ids,
)

PEDESTRIAN, CROWD = 1, 13  # MOTChallenge's first class and its last
# A person on a vehicle, a static person, a distractor, a reflection; MOT20 adds unpowered vehicles.
DISTRACTORS = {"mot17": (2, 7, 8, 12), "mot20": (2, 6, 7, 8, 12)}
CVAT_SUFFIXES = (".xml", ".zip")
RULES = ("auto", *DISTRACTORS, "all")


class Truth(NamedTuple):
    frames: np.ndarray  # (R,) from 0
    ids: np.ndarray  # (R,) -1 where the file has none
    boxes: np.ndarray  # (R, 4) corners
    classes: np.ndarray  # (R,) -1 where a box of any class will do
    scored: np.ndarray  # (R,) whether a tracker must find the box
    distractor: np.ndarray  # (R,) whether a result that matches the box is left out
    crowd: np.ndarray  # (R,) whether the box is a region in which detections are left out
    class_names: dict[int, str]
    names_only: bool  # whether the class numbers are ours rather than the file's
    first_frame: int | None  # how the file seems to number it; None if its format settles that
    name: str

    def select(self, rows: np.ndarray) -> "Truth":
        """The truth of some rows, given by mask or by index."""
        arrays = {key: value[rows] for key, value in self._asdict().items() if isinstance(value, np.ndarray)}
        return self._replace(**arrays)


def read_truth(path: StrPath, rules: str = "auto") -> Truth:
    """Read MOT text, CSV with a header, JSON Lines or CVAT's XML.

    The rules "mot17" and "mot20" score class 1 and excuse matches with distractors; "all" scores every
    class. "auto" takes MOTChallenge's rules for a file with its columns and class numbers.
    """
    if rules not in RULES:
        raise unknown("rules", rules, RULES)
    if Path(path).suffix.lower() in CVAT_SUFFIXES:
        return _read_cvat(path)
    cells = read_cells(path)
    frames, first_frame = read_frames(cells, None)
    ids = read_ids(cells) if "id" in cells else np.full(len(frames), NOT_GIVEN)
    boxes = as_rows(read_corners(cells))
    flag = "consider" if "consider" in cells else "score"
    scored = cells[flag] != 0 if flag in cells else np.ones(len(frames), bool)
    classes, names, names_only = read_classes(cells)
    none = np.zeros(len(frames), bool)
    given = np.full(len(frames), NOT_GIVEN) if classes is None else classes
    truth = Truth(frames, ids, boxes, given, scored, none, none, names, names_only, first_frame, str(path))
    chosen = _choose_rules(cells, truth) if rules == "auto" else rules
    if classes is None or chosen == "all":
        return truth
    if rules == "auto" and (others := np.count_nonzero(scored & (classes != PEDESTRIAN))):
        logging.getLogger("tracker").warning(
            "%s: MOTChallenge scores class 1 only, leaving out %d boxes; --rules all scores them too.",
            *(path, others),
        )
    return truth._replace(
        classes=np.where(classes == PEDESTRIAN, NOT_GIVEN, classes),
        scored=scored & (classes == PEDESTRIAN),
        distractor=np.isin(classes, DISTRACTORS[chosen], kind="sort"),
        crowd=classes == CROWD,
    )


def _choose_rules(cells: Cells, truth: Truth) -> str:
    file = Path(cells.name).absolute()
    has_mot_columns = not cells.header or "visibility" in cells or "consider" in cells
    has_mot_classes = truth.classes.min(initial=1) >= PEDESTRIAN and truth.classes.max(initial=1) <= CROWD
    has_own_classes = truth.class_names or file.with_name("labels.txt").exists()  # as CVAT's MOT export has
    if has_own_classes or not (has_mot_columns and has_mot_classes):
        return "all"
    return "mot20" if file.parent.parent.name.startswith("MOT20") else "mot17"


def _read_cvat(path: StrPath) -> Truth:
    from tracker.formats.cvat import read_cvat

    rows, names = read_cvat(path)
    frames, boxes, ids, classes, none = (
        rows[:, 0],
        rows[:, 1:5],
        rows[:, 5],
        rows[:, 6],
        np.zeros(len(rows), bool),
    )
    return Truth(frames, ids, boxes, classes, ~none, none, none, names, True, None, str(path))
