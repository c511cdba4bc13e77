"""The empty scene, and the blobs that differ from it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from tracker.detectors.motion.exposure import SAMPLE, follow_exposure, middle

_LEARN_SECONDS, _NOISE_SECONDS, _PARKED_SECONDS = 2.0, 4.0, 60.0
# A pixel has changed if it is off by a floor, plus a share of its brightness, plus some times its own noise.
_FLOOR, _BRIGHTNESS_SHARE, _NOISES = 14, 0.06, 3.0
_DARKEST_SHADOW, _SHADOW_TINT = 0.5, 0.06
_SOLID_SHARE = 0.2
_SMALLEST_AREA, _MOST_BLOBS = 40, 400
_SHARP_EDGE, _WELL_LIT, _CUT_LEVELS = 20, 110, 25  # Grey levels.
_GHOST_RATIO = 1.3
_MARGIN = 3
_SPECK, _SQUARE, _UPRIGHT, _BRIDGE = (np.ones(shape, np.uint8) for shape in ((2, 2), (3, 3), (5, 3), (5, 5)))


class _Region(NamedTuple):
    """A filled outline. `mask` and `outline` are in the coordinates of `window`."""

    window: tuple[slice, slice]
    mask: np.ndarray
    outline: np.ndarray

    def corners(self) -> np.ndarray:
        x, y, width, height = cv2.boundingRect(self.mask)
        left, top = x + self.window[1].start, y + self.window[0].start
        return np.array([(left, top), (left + width, top + height)])

    def meets_edge(self) -> bool:
        """The window has a margin wherever the frame has room for one."""
        return bool(self.mask[[0, -1]].any() or self.mask[:, [0, -1]].any())

    def sharpness(self, image: np.ndarray) -> float:
        """The mean contrast across the outline."""
        contrast = cv2.morphologyEx(image[self.window], cv2.MORPH_GRADIENT, _SQUARE)
        return int(contrast[self.outline[:, 1], self.outline[:, 0]].max(1).sum()) / len(self.outline)


class Background:
    """A running average of the scene, which follows the exposure and does not learn from objects.

    OpenCV's own subtractors learn every pixel at one rate, and so swallow whoever stands still.
    """

    def __init__(self, image: np.ndarray) -> None:
        self.shape, self._seconds = image.shape, 0.0
        self.is_outdated = False  # By a cut to another scene, or lights going on.
        self._mean = image.astype(np.float32)
        self._noise, self._covered_seconds = np.zeros((2, *image.shape[:2]), np.float32)
        self._objects, self._ghosts = np.zeros((2, *image.shape[:2]), np.uint8)

    def subtract(self, image: np.ndarray) -> np.ndarray:
        """The (N, 2, 2) corners of the blobs in an image. `learn` must follow."""
        follow_exposure(self._mean, image, self._objects)
        self._image, scene = image, cv2.convertScaleAbs(self._mean)
        difference, brightness = cv2.absdiff(image, scene), cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY)
        self._difference = _largest_channel(difference)
        lighting = min(1, 0.3 + float(brightness[SAMPLE].mean()) / _WELL_LIT)
        changed, sharp = self._changed(brightness, _FLOOR * lighting), _SHARP_EDGE * lighting
        self._objects[:] = self._ghosts[:] = 0
        blobs = []
        for region in _regions(cv2.morphologyEx(changed, cv2.MORPH_CLOSE, _UPRIGHT)):
            window = region.window
            # An outline that is in the model and not in the image is that of something that has gone.
            if region.sharpness(scene) > max(sharp, _GHOST_RATIO * region.sharpness(image)):
                self._ghosts[window] |= cv2.dilate(region.mask, _SQUARE)
                continue
            solid = region.mask & _bridged(changed[window] & ~_shadow(image[window], scene[window]))
            # A sharp shadow with nothing to cast it, in view or just out of it, is a grey object.
            is_all_shadow = cv2.countNonZero(solid) < _SOLID_SHARE * cv2.countNonZero(region.mask)
            is_grey_object = (
                is_all_shadow and not region.meets_edge() and region.sharpness(difference) >= sharp
            )
            for part in _regions(region.mask if is_grey_object else solid):
                if min(part.sharpness(image[window]), part.sharpness(difference[window])) >= sharp:
                    self._objects[window] |= region.mask
                    blobs.append(part.corners() + np.array([window[1].start, window[0].start]))
        return np.array(blobs, float).reshape(-1, 2, 2)

    def learn(self, idle_boxes: Iterable[np.ndarray], interval: float) -> None:
        """Blend in the image where it is free of objects, and take it as it is where the model is stale."""
        self._seconds += interval
        free: np.ndarray = cv2.bitwise_not(cv2.dilate(self._objects, _SQUARE))
        cv2.accumulateWeighted(self._image, self._mean, self._rate(interval, _LEARN_SECONDS), free)
        cv2.accumulateWeighted(
            self._difference, self._noise, self._rate(interval, _NOISE_SECONDS), free & ~self._ghosts
        )
        self._covered_seconds += interval
        np.putmask(self._covered_seconds, free, 0)
        stale = self._ghosts | (self._covered_seconds > _PARKED_SECONDS)
        for low, high in (box.astype(int).tolist() for box in idle_boxes):
            cv2.rectangle(stale, low, high, 1, cv2.FILLED)
        if stale.any():
            cv2.accumulateWeighted(self._image, self._mean, 1, stale)

    def _changed(self, brightness: np.ndarray, floor: float) -> np.ndarray:
        usual = float(middle(self._difference[SAMPLE].ravel()))
        self.is_outdated = usual > _CUT_LEVELS
        noise = cv2.convertScaleAbs(self._noise, alpha=_NOISES)
        tolerance = cv2.addWeighted(noise, 1, brightness, _BRIGHTNESS_SHARE, max(floor, _NOISES * usual))
        return _without_specks(cv2.compare(self._difference, tolerance, cv2.CMP_GT))

    def _rate(self, interval: float, seconds: float) -> float:
        """Quicker at first, while there is little to go on."""
        return min(0.5, interval / min(seconds, self._seconds + 0.5))


def _largest_channel(image: np.ndarray) -> np.ndarray:
    blue, green, red = cv2.split(image)
    return np.maximum(np.maximum(blue, green), red)


def _without_specks(mask: np.ndarray) -> np.ndarray:
    """An opening. With an even kernel, the two anchors must differ or the mask moves."""
    return cv2.dilate(cv2.erode(mask, _SPECK, anchor=(0, 0)), _SPECK, anchor=(1, 1))


def _regions(mask: np.ndarray) -> Iterator[_Region]:
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    for contour in sorted(contours, key=len, reverse=True)[:_MOST_BLOBS]:
        if cv2.contourArea(contour) + len(contour) / 2 >= _SMALLEST_AREA:
            x, y, width, height = cv2.boundingRect(contour)
            left, top = max(0, x - _MARGIN), max(0, y - _MARGIN)
            window = np.s_[top : y + height + _MARGIN, left : x + width + _MARGIN]
            filled, outline = np.zeros(mask[window].shape, np.uint8), contour[:, 0] - (left, top)
            yield _Region(window, cv2.fillPoly(filled, [outline], 255), outline)


def _shadow(image: np.ndarray, scene: np.ndarray) -> np.ndarray:
    """A mask of where the image is the scene, somewhat darker and no other colour."""
    grey, scene_grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.cvtColor(scene, cv2.COLOR_BGR2GRAY)
    light = cv2.divide(grey, scene_grey, scale=255)
    shaded_scene = cv2.multiply(scene, cv2.cvtColor(light, cv2.COLOR_GRAY2BGR), scale=1 / 255)
    tint = _largest_channel(cv2.absdiff(image, shaded_scene))
    is_untinted = cv2.compare(tint, cv2.convertScaleAbs(grey, alpha=_SHADOW_TINT, beta=3), cv2.CMP_LT)
    return cv2.bitwise_and(is_untinted, cv2.inRange(light, (255 * _DARKEST_SHADOW,), (254,)))


def _bridged(mask: np.ndarray) -> np.ndarray:
    """Grey parts of an object pass for shadow, so the gaps that they leave are closed."""
    return cv2.morphologyEx(_without_specks(mask), cv2.MORPH_CLOSE, _BRIDGE)
