"""For each tracked box, the other box of its frame that covers it most."""

import numpy as np

from tracker.kernels.candidates import BoxIndex, build_index, find_near
from tracker.kernels.compiler import kernel
from tracker.kernels.overlap import box_at, box_iou


@kernel
def find_closest(
    boxes: np.ndarray, frame_ends: np.ndarray, index: BoxIndex, partners: np.ndarray, overlaps: np.ndarray
) -> None:
    """boxes (R, 4) in order of frames; frame_ends (F,) one past each frame's last row.

    Where a box has more IoU with another than `overlaps` (R,) holds, that and `partners` (R,) are set.
    """
    first = 0
    for end in frame_ends:
        build_index(index, boxes[first:end], end - first)
        for row in range(first, end):
            for place in range(find_near(index, box_at(boxes, row))):
                other = first + int(np.int64(index.found[place]))
                overlap = box_iou(box_at(boxes, row), box_at(boxes, other))
                if other != row and overlap > overlaps[row]:
                    partners[row], overlaps[row] = other, overlap
        first = end
