"""How a camera whose frames still come can fail to see, and the signs of it."""

from collections import deque
from collections.abc import Mapping
from functools import cache
from math import inf
from typing import Any, Literal, NamedTuple

import numpy as np

from tracker.data import Frame
from tracker.video import cv2

Cause = Literal["dark", "covered", "frozen", "shaken", "slow"]


class Fault(NamedTuple):
    problem: str
    patience: float  # The seconds of its sign that make it certain, unless the site gives others.
    calm: float  # The seconds without the sign after which it is over.


# The first that holds is the camera's state.
FAULTS: dict[Cause, Fault] = {
    "dark": Fault("its picture is black, as without any light or under a cover", 10, 2),
    "covered": Fault("its picture is blank, as when the lens is covered", 10, 2),
    "frozen": Fault("its picture is frozen", 30, 0),
    "shaken": Fault("the motion detector finds nothing while the view moves", 10, 5),
    "slow": Fault("its detector is too slow for the stream", 10, 10),
}
CAUSES = {cause: fault.problem for cause, fault in FAULTS.items()}

_LOOK_SECONDS = 1.0  # Between two looks at the picture, while nothing suggests a freeze.
_FEWEST_SIGNS = 3  # One long wait, as for a compiler, proves nothing.
# A detector is too slow if it passes over this share of its frames, and takes this many seconds for one.
_TOO_SLOW = (0.8, 0.25), (0.5, 0.5)


class Blindness:
    """Give it every frame. `cause` is why the camera cannot see, if so, and `since` a frame's time."""

    def __init__(self, patience: Mapping[Cause, float] | None = None) -> None:
        self._signs = {
            cause: _Sign((patience or {}).get(cause, fault.patience), fault.calm)
            for cause, fault in FAULTS.items()
        }
        self._cover, self._freeze = _Cover(), _Freeze()
        self._next_look = -inf
        self._detected: tuple[int, float] | None = (
            None  # The index and the time of the detector's last frame.
        )

    @property
    def cause(self) -> Cause | None:
        return next((cause for cause, sign in self._signs.items() if sign.is_certain), None)

    @property
    def since(self) -> float:
        return self._signs[self.cause].onset if self.cause else inf

    def see(self, frame: Frame) -> None:
        if is_look := frame.time >= self._next_look:
            self._next_look, is_blank = frame.time + _LOOK_SECONDS, self._cover.is_blank(frame)
            self._signs["dark"].note(frame.time, is_blank and self._cover.is_dark)
            self._signs["covered"].note(frame.time, is_blank and not self._cover.is_dark)
        if is_look or self._freeze.is_suspected:
            # A codec leaves no noise in a picture without detail, such as that of a black night.
            has_detail = bool(_between_captions(self._cover.detailed).any())
            self._signs["frozen"].note(frame.time, self._freeze.is_repeat(frame) and has_detail)

    def note_detection(self, frame: Frame, detect_every: int, has_given_up: bool) -> None:
        """Give it each frame that the detector has finished."""
        last, self._detected = self._detected, (frame.index, frame.time)
        self._signs["shaken"].note(frame.time, has_given_up)
        if last and frame.index > last[0]:
            missed, seconds = 1 - detect_every / (frame.index - last[0]), frame.time - last[1]
            is_slow = any(missed >= share and seconds >= longest for share, longest in _TOO_SLOW)
            self._signs["slow"].note(frame.time, is_slow)

    def interrupt(self) -> None:
        """The time until the next frame counts for nothing."""
        self._detected = None
        for sign in self._signs.values():
            sign.interrupt()

    def state(self) -> dict[str, Any]:
        return {"cause": self.cause, "usual_detail": self._cover.usual}

    def restore(self, state: Mapping[str, Any]) -> None:
        self._cover.usual = state["usual_detail"] and float(state["usual_detail"])
        if state["cause"]:
            self._signs[state["cause"]].is_certain = True


class _Sign:
    """Certain once it has shown for `patience` seconds in all, with no pause of `calm` seconds."""

    def __init__(self, patience: float, calm: float) -> None:
        self._patience, self._calm = patience, calm
        self.is_certain, self.onset = False, inf
        self._noted: float | None = None
        self._shown = self._absent = 0.0

    def note(self, time: float, shows: bool) -> None:
        seconds, self._noted = 0 if self._noted is None else time - self._noted, time
        if shows:
            self.onset, self._absent = min(self.onset, time), 0
            self._shown += min(seconds, self._patience / _FEWEST_SIGNS)
            self.is_certain |= self._shown >= self._patience
        else:
            self._absent += seconds
            if self._absent > self._calm:
                self.is_certain, self.onset, self._shown = False, inf, 0

    def interrupt(self) -> None:
        self._noted, self.onset, self._shown = None, inf, 0


class _Cover:
    """A covered view has no detail from the start, or loses nearly all at once. Dusk takes it slowly.

    Detail is counted in cells, so that a caption's counts for little.
    """

    LOOKS, DARK_LEVELS = 6, 32
    CELLS, SIZE = (8, 6), (64, 48)
    PLAIN_LEVELS = 2.0  # Detail that needs no second look. Fainter detail must outlast the noise.
    FAINT_LEVELS, CONTRAST, NOISE_MARGIN = 0.08, 0.006, 1.6
    LEFT_SHARE, MOST_LEFT, FEWEST_USUAL, LEARNING_SECONDS = 0.25, 6, 5, 10

    def __init__(self) -> None:
        self.detailed = np.zeros(self.CELLS[::-1], bool)
        self.is_dark = False
        self.usual: float | None = None  # The number of cells with detail of late, once there have been any.
        self._details: deque[np.ndarray] = deque(maxlen=self.LOOKS)

    def is_blank(self, frame: Frame) -> bool:
        self._look(frame)
        count, usual = int(self.detailed.sum()), self.usual
        if usual is None:
            if count and len(self._details) == self.LOOKS:
                self.usual = count
            return not count
        if usual >= self.FEWEST_USUAL and count <= min(self.LEFT_SHARE * usual, self.MOST_LEFT):
            return True
        self.usual = usual + (count - usual) * _LOOK_SECONDS / self.LEARNING_SECONDS
        return False

    def _look(self, frame: Frame) -> None:
        small = cv2.resize(_sample(frame, 384).astype(np.float32), self.SIZE, interpolation=cv2.INTER_AREA)
        self._details.append(detail := cv2.blur(small, (3, 3)) - cv2.blur(small, (5, 5)))
        looks, brightness = np.array(self._details), self._by_cell(small)
        noise = self._by_cell(looks.std(axis=0)) / np.sqrt(len(looks))
        faintest = self.FAINT_LEVELS + self.CONTRAST * brightness + self.NOISE_MARGIN * noise
        lasts = self._by_cell(abs(looks.mean(axis=0))) > faintest
        self.detailed = lasts | (self._by_cell(abs(detail)) > self.PLAIN_LEVELS)
        self.is_dark = bool(_between_captions(brightness).max() < self.DARK_LEVELS)

    def _by_cell(self, values: np.ndarray) -> np.ndarray:
        return cv2.resize(values.astype(np.float32), self.CELLS, interpolation=cv2.INTER_AREA)


class _Freeze:
    """A still scene repeats its picture only until a key frame brings fresh noise. A frozen one that is
    being encoded goes through the same few pictures again and again."""

    SIDE, CHANGED_LEVELS = 160, 24
    COMPARED, REMEMBERED, SAME_LEVELS = 512, 256, 0.05  # Pixels, pictures, and their mean difference.

    def __init__(self) -> None:
        self.is_suspected = False  # Nothing has moved since the last look, so every picture matters.
        self._first = np.empty((0, 0), np.uint8)
        self._seen, self._count = np.empty((self.REMEMBERED, self.COMPARED), np.uint8), 0

    def is_repeat(self, frame: Frame) -> bool:
        picture, first = _between_captions(_sample(frame, self.SIDE)), self._first
        self.is_suspected = (
            picture.shape == first.shape and cv2.norm(picture, first, cv2.NORM_INF) <= self.CHANGED_LEVELS
        )
        if not self.is_suspected:
            self._first, self._count = picture, 0  # Or what goes round and round would be a repeat.
        pixels = picture.take(_scattered(picture.size, self.COMPARED))
        if self._count:
            distances, _ = cv2.batchDistance(
                pixels, self._seen[: self._count], cv2.CV_32S, normType=cv2.NORM_L1, K=1
            )
            if distances.item() <= self.SAME_LEVELS * self.COMPARED:
                return True
        self._seen[self._count % self.REMEMBERED] = pixels
        self._count += 1
        return False


def _between_captions(rows: np.ndarray) -> np.ndarray:
    """Without the top and the bottom sixth, where a camera's clock ticks on whatever the picture does."""
    margin = len(rows) // 6
    return rows[margin : len(rows) - margin]


@cache
def _scattered(size: int, count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(size, size=(1, count))


def _sample(frame: Frame, side: int) -> np.ndarray:
    """The brightness of some pixels, about `side` along the longer side. Their noise is not averaged out."""
    decoded = frame.planes()
    luma = decoded[0][0] if decoded else np.atleast_3d(frame.image)[..., :2][..., -1]  # Green will do.
    stride = max(max(luma.shape) // side, 1)
    return luma[::stride, ::stride].copy()
