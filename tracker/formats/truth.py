"""Ground truth: which of its boxes are scored, and how its frames line up with those of another file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tracker.columns import KEYPOINTS, POINTS
from tracker.errors import InputError, log, unknown
from tracker.extras import format_of
from tracker.files import read_bytes
from tracker.formats.sources import read_table
from tracker.formats.tables.cells import Cells
from tracker.formats.tables.rows import NOT_GIVEN, as_rows, read_classes, read_frames, read_geometry, read_ids

PEDESTRIAN, CROWD = 1, 13  # MOTChallenge's first class and its last
# A person on a vehicle, a static person, a distractor, a reflection; MOT20 adds unpowered vehicles.
DISTRACTORS = {"mot17": (2, 7, 8, 12), "mot20": (2, 6, 7, 8, 12)}
LABELS_FILE = "labels.txt"
RULES = ("auto", *DISTRACTORS, "all")
SAMPLE_BOXES = 300
CONVINCING = 2.5  # standard deviations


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
    extras: Mapping[str, np.ndarray] = {}  # rotated boxes, points or keypoints, whose hulls `boxes` are
    by_keypoints: bool = False  # whether both sides count as the boxes round their keypoints

    @property
    def box_format(self) -> str:
        return format_of(self.extras)

    def select(self, rows: np.ndarray) -> "Truth":
        """The truth of some rows, given by mask or by index."""
        arrays = {key: value[rows] for key, value in self._asdict().items() if isinstance(value, np.ndarray)}
        return self._replace(**arrays, extras={name: values[rows] for name, values in self.extras.items()})


def read_truth(path: Any, rules: str = "auto", first_frame: int | None = None) -> Truth:
    """Read a table, a data frame or an annotation tool's export.

    The rules "mot17" and "mot20" score class 1 and excuse matches with distractors; "all" scores every
    class. "auto" takes MOTChallenge's rules for a file with its columns and class numbers.
    """
    if rules not in RULES:
        raise unknown("rules", rules, RULES)
    cells = read_table(path)
    frames, first = read_frames(cells, first_frame)
    ids = read_ids(cells) if "id" in cells else np.full(len(frames), NOT_GIVEN)
    corners, shapes = read_geometry(cells)
    flag = "consider" if "consider" in cells else "score"
    scored = cells[flag] != 0 if flag in cells and not cells.is_export else np.ones(len(frames), bool)
    classes, names, names_only = read_classes(cells)
    none = np.zeros(len(frames), bool)
    truth = Truth(
        frames=frames,
        ids=ids,
        boxes=as_rows(corners),
        classes=np.full(len(frames), NOT_GIVEN) if classes is None else classes,
        scored=scored,
        distractor=none,
        crowd=none,
        class_names=names or _labels_beside(cells),
        names_only=names_only,
        first_frame=None if cells.is_export or first_frame is not None else first,
        name=cells.name,
        extras=shapes,
        by_keypoints=cells.is_keypoints_alone,
    )
    if rules == "auto" and truth.box_format != "xyxy":
        return truth._replace(distractor=~scored)  # MOTChallenge has no such shapes, so no classes mark them.
    chosen = _choose_rules(cells, truth) if rules == "auto" else rules
    if classes is None or chosen == "all":
        return truth
    if rules == "auto" and (others := np.count_nonzero(scored & (classes != PEDESTRIAN))):
        log.warning(
            "%s: MOTChallenge scores class 1 only, leaving out %d boxes; --rules all scores them too.",
            *(cells.name, others),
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
    has_own_classes = truth.class_names or file.with_name(LABELS_FILE).exists()
    if has_own_classes or not (has_mot_columns and has_mot_classes):
        return "all"
    return "mot20" if file.parent.parent.name.startswith("MOT20") else "mot17"


def _labels_beside(cells: Cells) -> dict[int, str]:
    """CVAT's MOT export lists its classes, from 1, in a file of their own."""
    file = Path(cells.name).absolute().with_name(LABELS_FILE)
    if cells.header or not file.is_file():
        return {}
    return dict(enumerate(read_bytes(file).decode(errors="replace").splitlines(), 1))


def align(truth: Truth, cells: Cells, first_frame: int | None) -> tuple[Truth, np.ndarray]:
    """The truth as it compares with another file, and the frames of that, which `first_frame` describes."""
    return _align_frames(_align_boxes(truth, cells), cells, first_frame)


def _align_boxes(truth: Truth, cells: Cells) -> Truth:
    """If one side has keypoints alone, the other's keypoints stand for its boxes too."""
    if truth.by_keypoints == cells.is_keypoints_alone or not (len(truth.frames) and len(cells.columns)):
        return truth
    if not ("kp0_x" in cells if truth.by_keypoints else KEYPOINTS in truth.extras):
        log.warning(
            "The boxes round the keypoints of %s are compared with the boxes of %s, which may be wider.",
            *((truth.name, cells.name) if truth.by_keypoints else (cells.name, truth.name)),
        )
    return truth._replace(by_keypoints=True)


def _align_frames(truth: Truth, cells: Cells, first_frame: int | None) -> tuple[Truth, np.ndarray]:
    """Both from 0.

    A file that counts from 0 shows it only if its frame 0 has a box. Otherwise the two files' last frames
    suggest an answer, and their boxes must bear it out.
    """
    first_frame = 0 if cells.is_export else first_frame
    frames, first = read_frames(cells, first_frame)
    if not (len(frames) and len(truth.frames)):
        return truth, frames
    ahead = frames.max() - truth.frames.max()

    def ends_together() -> float:
        """Above 0 if the boxes fit best with the last frames at one time. `ahead` is -1, 0 or 1."""
        other = ahead or (-1 if first == 1 else 1)
        return better_fit(truth, as_rows(read_geometry(cells)[0]), frames - ahead, frames - other + ahead)

    if first_frame is not None:
        late = truth.first_frame == 1 and ahead == 1 and ends_together() > CONVINCING
        return truth._replace(frames=truth.frames + late), frames
    if (first, truth.first_frame) == (1, 0):
        if ahead in (0, -1) and ends_together() >= 0:
            return truth, frames - ahead
    elif (first, truth.first_frame) == (0, 1):
        if ahead in (0, 1) and ends_together() >= 0:
            return truth._replace(frames=truth.frames + ahead), frames
    elif first == 0 or abs(ahead) != 1 or ends_together() <= CONVINCING:
        return truth, frames
    raise InputError(
        f"cannot tell whether {cells.name} counts frames as {truth.name} does;"
        " give the number of its first frame, --first-frame 0 or 1"
    )


def better_fit(truth: Truth, boxes: np.ndarray, frames: np.ndarray, other_frames: np.ndarray) -> float:
    """A sign test: how surely these boxes overlap the truth more in `frames` than in `other_frames`."""
    from tracker.boxes.overlap import iou  # Only now is Numba needed.

    by_distance = POINTS in truth.extras or (boxes[:, :2] == boxes[:, 2:]).all()
    order = np.argsort(truth.frames, kind="stable")
    truth_frames, truth_boxes = truth.frames[order], truth.boxes[order]

    def best_fit(box: np.ndarray, frame: float) -> float:
        start, end = truth_frames.searchsorted([frame, frame + 1])
        if by_distance:  # Any measure serves that falls as the corners move apart.
            return float(np.max(1 / (1 + abs(box - truth_boxes[start:end]).sum(axis=1)), initial=0))
        return float(np.max(iou(box, truth_boxes[start:end]), initial=0))

    sample = range(0, len(boxes), len(boxes) // SAMPLE_BOXES + 1)
    votes = np.sign(
        [best_fit(boxes[row], frames[row]) - best_fit(boxes[row], other_frames[row]) for row in sample]
    )
    return votes.sum() / np.sqrt(np.count_nonzero(votes) or 1)
