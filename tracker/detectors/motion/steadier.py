"""Takes out a fixed camera's tremor, and notices a camera that is not fixed."""

import cv2
import numpy as np

from tracker.video.camera_motion import follow_corners

PROOF_SECONDS = 1.0
_CHECK_SECONDS = 0.3
_CALM_SECONDS = 3.0
_TREMOR_PIXELS, _AGREEING_PIXELS, _ASTRAY_PIXELS, _WIDEST_SWAY_PIXELS = 0.15, 0.4, 1.0, 8.0
_SETTLING_PIXELS = 0.04  # At each check. A lasting shift is let through slowly enough to be learnt.
_FEWEST_POINTS = 25
# A lorry can carry most corners along, so a camera that has proved still is doubted less readily.
_ASTRAY_SHARE, _ASTRAY_SHARE_ONCE_STILL = 0.62, 0.85


class Steadier:
    """Follows corners a few times a second, or in every frame while the camera trembles."""

    def __init__(self) -> None:
        self.is_moving = False
        self.moving_seconds = 0.0  # Since the last calm. Time counts for less if traffic could be the cause.
        self.still_seconds = self._anchor_age = self._tremor_left = 0.0
        self._anchor = np.empty((0, 0), np.uint8)
        self.shift = np.zeros(2)

    def steady(self, image: np.ndarray, interval: float) -> np.ndarray:
        """The image, shifted to where the camera pointed at first."""
        self._anchor_age += interval
        self._tremor_left -= interval
        is_due = self._anchor_age >= _CHECK_SECONDS
        if self._anchor.shape != image.shape[:2]:
            self._anchor, self._anchor_age, self.shift = _texture(image), 0, np.zeros(2)
            self._anchor_shift = self.shift
        elif is_due or (self._tremor_left > 0 and not self.is_moving):
            texture = _texture(image)
            astray_share = self._measure(texture)
            if is_due:
                self._judge(astray_share)
                self._anchor, self._anchor_age, self._anchor_shift = texture, 0, self.shift
        if not self.shift.any():
            return image
        matrix = np.column_stack([np.eye(2), -self.shift])
        return cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)

    def _measure(self, texture: np.ndarray) -> float:
        """Update the shift, and give the share of corners that it does not explain."""
        start, end = follow_corners(self._anchor, texture)
        if len(start) < _FEWEST_POINTS:
            return 0
        flow = end - start
        lengths = np.hypot(*flow.T)
        # The camera's shift is the one that most corners share, and the smaller the likelier.
        agree = abs(flow[:, None] - flow).max(2) < _AGREEING_PIXELS
        backers = agree[(agree.sum(1) / (1 + lengths**2)).argmax()]
        common = np.median(flow[backers], axis=0)
        if backers.mean() > 1 - _ASTRAY_SHARE_ONCE_STILL:
            if np.hypot(*common) > _TREMOR_PIXELS:
                self._tremor_left = _CALM_SECONDS
            if self._tremor_left > 0:
                self.shift = self._anchor_shift + common
        return float((np.hypot(*(flow - common).T) > _ASTRAY_PIXELS).mean())

    def _judge(self, astray_share: float) -> None:
        limit = _ASTRAY_SHARE_ONCE_STILL if self.still_seconds >= PROOF_SECONDS else _ASTRAY_SHARE
        self.is_moving = astray_share > limit or np.hypot(*self.shift) > _WIDEST_SWAY_PIXELS
        self.still_seconds += self._anchor_age
        self.shift = self.shift - self.shift.clip(-_SETTLING_PIXELS, _SETTLING_PIXELS)
        if self.is_moving:
            weight = 0.5 if limit < astray_share < _ASTRAY_SHARE_ONCE_STILL else 1
            goes_on = self.moving_seconds and self.still_seconds < _CALM_SECONDS
            self.moving_seconds += self.still_seconds * weight
            self.moving_seconds = self.moving_seconds if goes_on else _CHECK_SECONDS * weight
            self.still_seconds, self.shift = 0, np.zeros(2)


def _texture(image: np.ndarray) -> np.ndarray:
    """Brightness relative to the surroundings, which a change of exposure leaves as it is."""
    grey = cv2.convertScaleAbs(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), beta=8)
    return cv2.divide(grey, cv2.blur(grey, (15, 15)), scale=127)
