"""Finds what moves in front of a fixed camera, with no model to download."""

from collections.abc import Callable
from functools import cache
from math import isnan

import numpy as np

from tracker.data import Detections, Frame
from tracker.detectors import Detector
from tracker.detectors.motion.stabiliser import PROOF_SECONDS, Stabiliser
from tracker.errors import InputError, log
from tracker.kernels.compiler import bind
from tracker.kernels.pixels import step
from tracker.video import shrink_to_planes

_WORKING_SIDE = 320  # Every length in pixels here and in the kernels is at this size.
_SHORTEST_INTERVAL, _LONGEST_INTERVAL = 1e-3, 0.6  # Slower footage is treated as if sped up.
_BLACK = 8
_CURE = "the motion detector needs a fixed one; choose a model with --detector, or give --detections"


class MotionDetector(Detector):
    """A detector for one camera, to be called with its BGR frames in order, `fps` to the second.

    While the camera moves it finds nothing, and may `warn` once. If `strict`, moving at first is an error.
    """

    def __init__(self, fps: float = 30, strict: bool = True, warn: bool = True) -> None:
        if not 0 < fps < np.inf:
            raise InputError(f"fps is {fps}; give a rate above 0")
        self._interval, self._strict, self._warn = 1 / fps, strict, warn
        self._stabiliser = Stabiliser()
        self._time: float | None = None
        self._state: step.State | None = None
        _kernel()  # Compiled now, and not while a camera's frames wait.

    @property
    def has_given_up(self) -> bool:
        return bool(self._stabiliser.is_moving)

    def forget(self) -> None:
        self._state, self._stabiliser = None, Stabiliser()

    def detect(self, frame: Frame) -> Detections:
        """A frame's time, if it has one, takes the place of the steady rate."""
        time = None if isnan(frame.time) else frame.time
        interval = self._interval if time is None or self._time is None else time - self._time
        self._time, interval = time, float(min(max(interval, _SHORTEST_INTERVAL), _LONGEST_INTERVAL))
        picture = shrink_to_planes(frame, _WORKING_SIDE)
        if _is_black(picture[0]):  # A dropout in the signal, which the model must outlive.
            return Detections.from_columns()
        picture = self._stabiliser.stabilise(picture, interval)
        self._strict &= self._stabiliser.still_seconds < PROOF_SECONDS
        if self._stabiliser.is_moving:
            self._state = None
            if self._stabiliser.moving_seconds >= PROOF_SECONDS:
                self._complain()
            return Detections.from_columns()
        if self._state is None or self._state.scene.mean.shape != picture.shape:
            self._state = step.new_state(picture)
        count, is_outdated = _kernel()(self._state, picture, interval)
        found = Detections(self._state.rows[:count].copy())
        self._state = None if is_outdated else self._state
        return self._in_frame(found, frame.size, picture.shape[:0:-1]) if count else found

    def _in_frame(self, found: Detections, size: tuple[int, ...], small: tuple[int, ...]) -> Detections:
        """From the steadied small picture to the frame, out of which a tremor may have moved a box."""
        corners = (found.boxes.reshape(-1, 2, 2) + self._stabiliser.shift) / small
        corners = np.minimum(np.maximum(corners, 0), 1) * size
        found.boxes = corners.reshape(-1, 4)
        return found.select((corners[:, 1] > corners[:, 0]).all(1))

    def _complain(self) -> None:
        if self._strict:
            raise InputError(f"the camera is moving, and {_CURE}")
        if self._warn:
            self._warn = False
            log.warning("Nothing is detected while the camera moves: %s.", _CURE)


def _is_black(luma: np.ndarray) -> bool:
    """A few pixels nearly always tell."""
    return bool(luma[::16, ::16].max() < _BLACK and luma.max() < _BLACK)


@cache
def _kernel() -> Callable[[step.State, np.ndarray, float], tuple[int, bool]]:
    picture = np.zeros((3, 2, 2), np.uint8)
    return bind(step.detect, step.new_state(picture), picture, 0.0)
