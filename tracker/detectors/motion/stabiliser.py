"""Takes out a fixed camera's tremor, and notices a camera that is not fixed."""

import cv2
import numpy as np

from tracker.video.camera_motion import follow_corners

PROOF_SECONDS, _CHECK_SECONDS, _CALM_SECONDS = 1.0, 0.3, 3.0
_TREMOR_PIXELS, _AGREEING_PIXELS, _WIDEST_SWAY_PIXELS = 0.15, 0.35, 12.0
_SETTLING_PIXELS = 0.04  # At each check. A lasting shift is let through slowly enough to be learnt.
_EDGE_LEVELS, _NOISE_LEVELS, _UNCHANGED_SHARE, _PLAIN_SHARE = 12, 4, 0.6, 0.5
_FEWEST_POINTS, _SPREAD, _AGREEING_SHARE = 24, 0.15, 0.15
_DETAIL_LEVELS, _SCATTERED_SHARE, _CLUMPED_SHARE = 0.6, 0.003, 0.1
_MOST_LANDMARKS = 500  # For more, NumPy hands the GIL over, which is dear among many cameras.
_BONNET = 0.75  # Below this share of the height, what stays in place may be the car that carries the camera.


class _Anchor:
    """A recent luma to compare with."""

    def __init__(self, luma: np.ndarray, shift: np.ndarray) -> None:
        self.luma, self.shift, self.texture = luma.copy(), shift, _texture(luma)
        smooth = cv2.blur(luma, (5, 5))
        lighting = min(1.0, 0.2 + cv2.mean(smooth)[0] / 110)
        self.edges = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, np.ones((5, 5))) > _EDGE_LEVELS * lighting
        on_edges = np.flatnonzero(self.edges)[::47]
        self._noise, self._landmarks = (
            _NOISE_LEVELS * lighting,
            on_edges[:: 1 + len(on_edges) // _MOST_LANDMARKS],
        )
        self._levels = luma.ravel()[self._landmarks].astype(np.int16)
        coarse = smooth[::8, ::8]
        # Against a plain backdrop every corner is an object's, and a moving camera would do no harm.
        self.is_plain = (abs(coarse - np.median(coarse)) < self._noise).mean() > _PLAIN_SHARE

    def matches(self, luma: np.ndarray) -> bool:
        """Whether most edges are as they were, which is far quicker to tell than where corners went."""
        changes = abs(luma.ravel()[self._landmarks] - self._levels)
        return int(np.count_nonzero(changes <= 1.5 * self._noise)) >= _UNCHANGED_SHARE * len(changes)


class Stabiliser:
    """Follows corners a few times a second if the picture changes, and in every frame while it trembles."""

    def __init__(self) -> None:
        self.is_moving, self._was_calm = False, True
        self.moving_seconds = 0.0  # Since the last calm.
        self.still_seconds = self._unchecked = self._tremor_left = 0.0
        self.shift = np.zeros(2)
        self._anchor: _Anchor | None = None

    def stabilise(self, picture: np.ndarray, interval: float) -> np.ndarray:
        """The (3, H, W) planes, shifted to where the camera pointed at first."""
        luma = picture[0]
        self._unchecked, self._tremor_left = self._unchecked + interval, self._tremor_left - interval
        if self._anchor is None or self._anchor.luma.shape != luma.shape:
            self._unchecked, self.shift = 0, np.zeros(2)
            self._anchor = _Anchor(luma, self.shift)
        elif self._tremor_left <= 0 and not self.shift.any() and self._anchor.matches(luma):
            self.still_seconds, self._unchecked = self.still_seconds + self._unchecked, 0
            self.is_moving, self._was_calm = False, True
        elif self._unchecked >= _CHECK_SECONDS:
            self._judge(self._follow(self._anchor, luma))
            self._anchor = _Anchor(luma, self.shift)
        elif self._was_calm or (self._tremor_left > 0 and not self.is_moving):
            self._was_calm = False
            self._follow(self._anchor, luma)
        if not self.shift.any():
            self._steadied = picture
            return picture
        matrix = np.column_stack([np.eye(2), -self.shift])
        for plane, steadied in zip(picture, self._steadied, strict=True):  # What has left the view is kept.
            cv2.warpAffine(plane, matrix, plane.shape[::-1], steadied, borderMode=cv2.BORDER_TRANSPARENT)
        return self._steadied

    def _follow(self, anchor: _Anchor, luma: np.ndarray) -> bool:
        """Update the shift, and tell whether the camera may be fixed."""
        start, end = follow_corners(anchor.texture, _texture(luma))
        on_edges = anchor.edges[tuple(start.T[::-1].astype(int))]  # Corners made of noise wander.
        if anchor.is_plain or on_edges.sum() < _FEWEST_POINTS:
            return True
        places, flow = start / luma.shape[::-1], end - start
        lengths = np.hypot(*flow.T)
        # The camera's shift is one that many corners share, all over the picture. A small one is likelier.
        agree = abs(flow[:, None] - flow).max(2) < _AGREEING_PIXELS
        backers = agree[(agree.sum(1) / (1 + lengths**2)).argmax()]
        if backers.mean() > _AGREEING_SHARE and (places[backers].std(0) > _SPREAD).all():
            common = np.median(flow[backers], axis=0)
            self._tremor_left = _CALM_SECONDS if np.hypot(*common) > _TREMOR_PIXELS else self._tremor_left
            self.shift = anchor.shift + common if self._tremor_left > 0 else self.shift
            return True
        return _shows_through(anchor.luma, luma)

    def _judge(self, may_be_fixed: bool) -> None:
        self.is_moving = not may_be_fixed or np.hypot(*self.shift) > _WIDEST_SWAY_PIXELS
        self.still_seconds, self._unchecked = self.still_seconds + self._unchecked, 0
        self.shift = self.shift - self.shift.clip(-_SETTLING_PIXELS, _SETTLING_PIXELS)
        if self.is_moving:
            goes_on = self.moving_seconds and self.still_seconds < _CALM_SECONDS
            self.moving_seconds = self.moving_seconds + self.still_seconds if goes_on else _CHECK_SECONDS
            self.still_seconds, self.shift = 0, np.zeros(2)


def _shows_through(before: np.ndarray, now: np.ndarray) -> bool:
    """Whether details are in place between the people of a crowd, who carry off nearly all corners."""
    before, now = (cv2.blur(luma[: int(_BONNET * len(luma))], (3, 3)) for luma in (before, now))
    detail = np.sqrt(cv2.cornerMinEigenVal(before.astype(np.float32), 5).clip(0)) / 4
    is_detailed = detail > _DETAIL_LEVELS
    in_place = is_detailed & (cv2.blur(cv2.absdiff(before, now).astype(np.float32), (5, 5)) < detail)
    share = in_place.sum() / max(is_detailed.sum(), 1)
    # A caption or the horizon stays in place before a moving camera too, but is neither large nor scattered.
    is_scattered = (
        share > _SCATTERED_SHARE and (np.argwhere(in_place).std(0) > _SPREAD * np.array(now.shape)).all()
    )
    return bool(is_scattered or share > _CLUMPED_SHARE)


def _texture(luma: np.ndarray) -> np.ndarray:
    """Brightness relative to the surroundings, which exposure leaves as it is."""
    lifted = cv2.convertScaleAbs(luma, beta=8)
    return cv2.divide(lifted, cv2.blur(lifted, (15, 15)), scale=127)
