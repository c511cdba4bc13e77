"""Whether the truth and another file count frames alike.

A file that counts from 0 shows it only if its frame 0 has a box. Otherwise the two files' last frames
suggest an answer, and their boxes must bear it out.
"""

import numpy as np

from tracker.errors import InputError
from tracker.formats.cells import Cells
from tracker.formats.table import as_rows, read_corners, read_frames
from tracker.formats.truth import Truth

SAMPLE_BOXES = 300
CONVINCING = 2.5  # standard deviations


def align_frames(truth: Truth, cells: Cells, first_frame: int | None) -> tuple[Truth, np.ndarray]:
    """The truth, and the frames of the other file, both from 0. `first_frame` describes that file."""
    frames, first = read_frames(cells, first_frame)
    if not (len(frames) and len(truth.frames)):
        return truth, frames
    ahead = frames.max() - truth.frames.max()

    def ends_together() -> float:
        """Above 0 if the boxes fit best with the last frames at one time. `ahead` is -1, 0 or 1."""
        other = ahead or (-1 if first == 1 else 1)
        return _better_fit(truth, cells, frames - ahead, frames - other + ahead)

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


def _better_fit(truth: Truth, cells: Cells, frames: np.ndarray, other_frames: np.ndarray) -> float:
    """A sign test: how surely the file's boxes overlap the truth more in `frames` than in `other_frames`."""
    from tracker.boxes.overlap import iou  # Only now is Numba needed.

    boxes, order = as_rows(read_corners(cells)), np.argsort(truth.frames, kind="stable")
    truth_frames, truth_boxes = truth.frames[order], truth.boxes[order]

    def best_iou(box: np.ndarray, frame: float) -> float:
        start, end = truth_frames.searchsorted([frame, frame + 1])
        return float(np.max(iou(box, truth_boxes[start:end]), initial=0))

    sample = range(0, len(boxes), len(boxes) // SAMPLE_BOXES + 1)
    votes = np.sign(
        [best_iou(boxes[row], frames[row]) - best_iou(boxes[row], other_frames[row]) for row in sample]
    )
    return votes.sum() / np.sqrt(np.count_nonzero(votes) or 1)
