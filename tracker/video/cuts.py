"""Where an edited video cuts from one shot to the next.

A false cut ends every track, so all the signs must agree: the shot was steady, the colours change at once,
and the new picture's detail is found nowhere in the shot. Light changes the colours but keeps the detail,
a pan moves the detail, and something that passes close by covers it little by little.
"""

from collections import deque
from itertools import count, pairwise
from math import dist, nan
from operator import mul

import cv2
import numpy as np

from tracker.data import Frame
from tracker.video import checked_image
from tracker.video.yuv import BT601, to_bgr

_WIDTH, _HEIGHT = _GRID = 64, 36
_LONGEST_GAP_SECONDS = 0.3  # In more time than this, a lorry or a pan can replace the whole view.
_RECENT_FRAMES = 4
_OLDER_FRAMES, _OLDER_EVERY = 20, 16  # These outlast damage, which ends at the next key frame.
_CHANNEL_WEIGHTS = 1, 3, 3  # Y, U and V; the last two span less of their range.
_COLOUR_CHANGE = 16  # in levels
_FAINT, _BURNT_OUT = 2, 230  # in levels
_REACH = 6  # in points of the grid
_LEAST_VARIED = 0.45  # The share of points that differ from their neighbour.
_LEAST_OVERLAP = 0.3
# Correlations of detail. Unrelated pictures seldom pass 0.15 in place, or 0.25 at their best shift.
_SAME_IN_PLACE, _SAME_SHIFTED, _STEADY = 0.17, 0.27, 0.37


class CutDetector:
    """Call it with each frame in turn. It says whether that frame begins a new shot.

    It finds no fades or dissolves, and no cuts at three frames a second or fewer.
    """

    def __init__(self) -> None:
        self._recent: deque[np.ndarray] = deque(maxlen=_RECENT_FRAMES)
        self._older: deque[np.ndarray] = deque(maxlen=_OLDER_FRAMES)
        self._colours: list[tuple[float, float]] = []
        self._frames, self._time = count(), nan

    def __call__(self, frame: Frame) -> bool:
        picture = _sample(frame)
        before, self._colours = self._colours, _colours(picture)
        colours_jump = sum(map(mul, _CHANNEL_WEIGHTS, map(dist, before, self._colours))) > _COLOUR_CHANGE
        if frame.time - self._time > _LONGEST_GAP_SECONDS:
            self._recent.clear()
        if is_cut := colours_jump and self._is_new_shot(picture):
            self._recent.clear()
            self._older.clear()
        self._recent.append(picture)
        if next(self._frames) % _OLDER_EVERY == 0:
            self._older.append(picture)
        self._time = frame.time
        return is_cut

    def _is_new_shot(self, picture: np.ndarray) -> bool:
        if len(self._recent) < _RECENT_FRAMES or _is_blank(picture) or _is_blank(self._recent[-1]):
            return False
        detail, recent = _detail(picture), [*map(_detail, self._recent)]
        return (
            all(_correlation(detail, seen) < _SAME_IN_PLACE for seen in [*recent, *map(_detail, self._older)])
            and _best_correlation(detail, recent[-1]) < _SAME_SHIFTED
            and all(_best_correlation(*pair) > _STEADY for pair in pairwise(recent))
        )


def _sample(frame: Frame) -> np.ndarray:
    """Y, U and V at the points of a grid, as (height, width, 3). No other pixel is touched."""
    decoded = frame.planes()
    sources = decoded[0] if decoded else [checked_image(frame)]
    samples = [cv2.resize(source, _GRID, interpolation=cv2.INTER_NEAREST) for source in sources]
    image = cv2.transform(cv2.merge(samples), to_bgr(BT601, decoded[1])) if decoded else samples[0]
    return cv2.cvtColor(image, cv2.COLOR_BGR2YUV)


def _colours(picture: np.ndarray) -> list[tuple[float, float]]:
    """The mean and the spread of each channel."""
    means, spreads = (values.ravel().tolist() for values in cv2.meanStdDev(picture))
    return list(zip(means, spreads, strict=True))


def _is_blank(picture: np.ndarray) -> bool:
    """Whether there is too little to tell a scene by: noise in the dark, a flash, or a decoder's filling."""
    luma = picture[..., 0].astype(np.float32)
    is_noise = cv2.blur(luma, (3, 3)).std() < luma.std() / 2
    varied = [np.diff(luma, axis=axis).astype(bool).mean() for axis in (0, 1)]
    return bool(is_noise or min(varied) < _LEAST_VARIED or (luma > _BURNT_OUT).mean() > 0.5)


def _detail(picture: np.ndarray) -> np.ndarray:
    """From -1 to 1, whether each point is darker or lighter than those round it, however much so."""
    luma = picture[..., 0].astype(np.float32)
    contrast = cv2.blur(luma, (2, 2)) - cv2.blur(luma, (_REACH, _REACH))
    bars = (np.ptp(luma, axis=0) <= _FAINT) | (np.ptp(luma, axis=1, keepdims=True) <= _FAINT)
    near_bars = cv2.dilate(bars.view(np.uint8), np.ones((_REACH, _REACH), np.uint8))
    return np.where(near_bars, 0, contrast / (abs(contrast) + _FAINT))  # Black bars are in every shot.


def _correlation(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.vdot(one, other)) / _energy(one, other)


def _best_correlation(one: np.ndarray, other: np.ndarray) -> float:
    """The highest at any shift. A smaller overlap counts for less, as it agrees by chance more easily."""
    padded = 2 * _HEIGHT, 2 * _WIDTH
    products = np.fft.irfft2(np.fft.rfft2(one, padded) * np.fft.rfft2(other, padded).conj())
    overlaps = np.outer(*(1 - 2 * abs(np.fft.fftfreq(length)) for length in padded))
    enough = overlaps >= _LEAST_OVERLAP
    return float((products[enough] / np.sqrt(overlaps[enough])).max()) / _energy(one, other)


def _energy(one: np.ndarray, other: np.ndarray) -> float:
    return float(np.linalg.norm(one) * np.linalg.norm(other)) or 1
