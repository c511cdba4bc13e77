"""Detections made earlier, handed out frame by frame."""

import logging
from collections.abc import Mapping
from typing import Self

import numpy as np

from tracker.columns import KEYPOINTS, MASKS, POINTS, ROTATED_BOXES
from tracker.data import Detections, DetectionTable, Frame
from tracker.detectors import Detector
from tracker.detectors.classes import Classes, keep_classes
from tracker.errors import InputError
from tracker.files import StrPath
from tracker.video.reader import Video

_OUTSIDE_SHARE = 0.05  # Detectors do place a few boxes beyond the edge.
_FRACTION_REACH = 2.0


class Replay(Detector):
    """`table` is in order of frames."""

    def __init__(self, table: DetectionTable, class_names: Mapping[int, str]) -> None:
        self.table, self.class_names, self._frames = table, class_names, table.frames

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

        found = read_detections(path, first_frame)
        table, class_names = found.table, found.class_names
        if video is not None and len(table):
            _check_length(table, video, path)
            _place_on_frame(table, video, path)
        return cls(keep_classes(table, class_names, classes), class_names)

    def detect(self, frame: Frame) -> Detections:
        return self.at(frame.index)

    def at(self, index: int) -> Detections:
        start, end = self._frames.searchsorted((index, index + 1))
        extras = {name: values[start:end] for name, values in self.table.extras.items()}
        return Detections(self.table.of_frame[start:end], extras)


def _check_length(table: DetectionTable, video: Video, path: StrPath) -> None:
    last = int(table.frames[-1]) + 1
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


def _place_on_frame(table: DetectionTable, video: Video, path: StrPath) -> None:
    """Scale fractions, or an image's own pixels, to the frame. Refuse boxes that are for a larger picture."""
    boxes, size = table.boxes, (video.width, video.height)
    are_pixels = (abs(boxes) > _FRACTION_REACH).any()
    scales = video.scales(table.frames) if are_pixels else np.tile(size, (len(table), 1))
    if (scales != 1).any():
        if ROTATED_BOXES in table.extras and not are_pixels:
            raise InputError(
                f"{path} has rotated boxes in fractions of the frame, which skews them; give pixels"
            )
        if are_pixels and table.extras.keys() & {ROTATED_BOXES, MASKS}:
            raise InputError(f"the shapes in {path} need images of one size; split {video.path} by size")
        boxes *= np.tile(scales, 2)
        if POINTS in table.extras:
            table.extras[POINTS][:] *= scales
        if KEYPOINTS in table.extras:
            table.extras[KEYPOINTS][..., :2] *= scales[:, None]
    outside = (boxes[:, :2] >= size).any(axis=1) | (boxes[:, 2:] <= 0).any(axis=1)
    if outside.mean() > _OUTSIDE_SHARE:
        raise InputError(
            f"{outside.mean():.0%} of the boxes in {path} lie outside the {video.width}x{video.height} "
            f"picture of {video.path}; give the detections made from this video, at this size"
        )
