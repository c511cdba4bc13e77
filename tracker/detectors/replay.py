"""Detections made earlier, handed out frame by frame."""

import logging
from collections.abc import Mapping
from typing import Self

import numpy as np

from tracker.detectors.classes import Classes, keep_classes
from tracker.errors import InputError
from tracker.files import StrPath
from tracker.video.reader import Video

_OUTSIDE_SHARE = 0.05  # Detectors do place a few boxes beyond the edge.
_FRACTION_REACH = 2.0


class Replay:
    """`rows` are `frame, x1, y1, x2, y2, score, class`, with frames from 0."""

    def __init__(
        self,
        rows: np.ndarray,
        class_names: Mapping[int, str] | None = None,
        source: object = "the detections",
    ) -> None:
        in_order = (rows[1:, 0] >= rows[:-1, 0]).all()
        self.rows = rows if in_order else rows[np.argsort(rows[:, 0], kind="stable")]
        self.class_names, self.source = class_names or {}, source
        self._frames = np.ascontiguousarray(self.rows[:, 0])

    @classmethod
    def load(
        cls,
        path: StrPath,
        video: Video | None = None,
        classes: Classes = None,
        first_frame: int | None = None,
    ) -> Self:
        """Read a file, and refuse one that was not made from `video`."""
        from tracker.formats.detections import read_detections  # Polars is slow to load.

        rows, class_names = read_detections(path, first_frame)
        if video is not None and len(rows):
            _check_length(rows, video, path)
            _place_on_frame(rows, video, path)
        return cls(keep_classes(rows, class_names, classes), class_names, path)

    def at(self, index: int) -> np.ndarray:
        """The (N, 6) detections of one frame."""
        start, end = self._frames.searchsorted((float(index), index + 1.0))
        return self.rows[start:end, 1:]


def _check_length(rows: np.ndarray, video: Video, path: StrPath) -> None:
    last = int(rows[-1, 0]) + 1
    if last > video.frame_count:
        raise InputError(
            f"{path} goes up to frame {last:,}, but {video.path} has {video.frame_count:,} frames; "
            "give the detections made from this video or, if it was cut short, remove the later rows"
        )
    if last < video.frame_count / 2:
        logging.getLogger("tracker").warning(
            "%s ends at frame %d of %d. Check that it was made from every frame of this video.",
            *(path, last, video.frame_count),
        )


def _place_on_frame(rows: np.ndarray, video: Video, path: StrPath) -> None:
    """Bring fractions of the frame to pixels, and refuse boxes that are for a larger picture."""
    boxes, size = rows[:, 1:5], (video.width, video.height)
    if not (abs(boxes) > _FRACTION_REACH).any():
        boxes *= size * 2
    outside = (boxes[:, :2] >= size).any(axis=1) | (boxes[:, 2:] <= 0).any(axis=1)
    if outside.mean() > _OUTSIDE_SHARE:
        raise InputError(
            f"{outside.mean():.0%} of the boxes in {path} lie outside the {video.width}x{video.height} "
            f"picture of {video.path}; give the detections made from this video, at this size"
        )
