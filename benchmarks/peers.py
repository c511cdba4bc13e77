"""Other trackers at their defaults, each as a function from a clip to rows of frame, corners and id."""

from collections.abc import Callable
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pyxtrackers
import supervision as sv
import trackers
import trackforge
from footage import Clip
from update import as_tuples

from tracker import Tracker


class Contender(NamedTuple):
    new: Callable[[float], Any]  # from the frame rate
    convert: Callable[[np.ndarray], Any]  # (N, 5) detections to its own input
    read: Callable[[Any], Any]  # its result to rows of corners and id

    def track(self, clip: Clip) -> tuple[np.ndarray, float]:
        """The (R, 9) rows, and the seconds spent in `update`."""
        tracker, frames, rows, seconds = self.new(clip.fps), clip.detections[:, 0], [], 0.0
        for frame, part in enumerate(
            np.split(clip.detections[:, 1:], np.searchsorted(frames, np.arange(1, frames.max() + 1)))
        ):
            detections = self.convert(part.copy())
            start = perf_counter()
            result = tracker.update(detections)
            seconds += perf_counter() - start
            rows += [[frame, *row[:5], 1, 0, -1] for row in self.read(result) if row[4] >= 0]
        return np.reshape(rows, (-1, 9)), seconds


def _roboflow(kind: type, **options: Any) -> Contender:
    return Contender(
        lambda fps: kind(frame_rate=fps, **options),
        lambda rows: sv.Detections(rows[:, :4], confidence=rows[:, 4]),
        lambda found: np.column_stack([found.xyxy, found.tracker_id]) if len(found) else [],
    )


PEERS = {
    "pyxtrackers ByteTrack": Contender(lambda fps: pyxtrackers.BYTETracker(), np.asarray, np.asarray),
    "trackforge ByteTrack": Contender(
        lambda fps: trackforge.BYTETRACK(),
        as_tuples,
        lambda found: [[x, y, x + w, y + h, n] for n, (x, y, w, h), *_ in found],
    ),
    "trackers SORT": _roboflow(trackers.SORTTracker),
    "trackers ByteTrack": _roboflow(trackers.ByteTrackTracker),
    "trackers OC-SORT": _roboflow(trackers.OCSORTTracker),
    "trackers BoT-SORT": _roboflow(trackers.BoTSORTTracker, enable_cmc=False),
    "trackers C-BIoU": _roboflow(trackers.CBIoUTracker),
}
OURS = {
    f"tracker {preset}": Contender(lambda fps, preset=preset: Tracker(preset, fps), np.asarray, np.asarray)
    for preset in ("default", "bytetrack")
}
