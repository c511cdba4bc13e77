"""What the motion detector remembers of one object. Boxes here are (2, 2): the low corner, then the high."""

import numpy as np

_VELOCITY_SECONDS = 0.4
_CROWDED_VELOCITY_SECONDS = 1.0
_GROW_SECONDS, _SHRINK_SECONDS = 0.1, 1.0
_WHOLE_SHARE, _CUT_SHARE = 0.5, 0.75
_MOVED_SHARE, _MOVED_PIXELS = 0.2, 1.5
_GROWTH = 1.3
_GAP_PIXELS = 3
_CRAWL = 5.0  # Pixels a second.
_CENTRING = 0.5
_BLEND = 0.25
_SEEN_SCORE, _INFERRED_SCORE = 0.9, 0.7
_SIDES = np.array([[-0.5], [0.5]])


class Body:
    """It keeps its size and its course while part of it is hidden."""

    def __init__(self, blob: np.ndarray) -> None:
        self.size = blob[1] - blob[0]
        self.centre = self._origin = blob[0] + self.size / 2
        self.velocity = np.zeros(2)
        self.shown = self._blob = blob
        self.score = _SEEN_SCORE
        self.has_moved = False
        self.age = self.unseen_seconds = self.buried_seconds = self._interval = 0.0
        self._gap: np.ndarray | None = None
        self._is_split = False

    @property
    def box(self) -> np.ndarray:
        return self.centre + _SIDES * self.size

    def advance(self, interval: float) -> None:
        self._interval = interval
        self.centre = self.centre + self.velocity * self._interval
        self.age += self._interval
        self.unseen_seconds += self._interval
        self._gap, self._is_split = self._gap if self._is_split else None, False

    def join(self, main: np.ndarray, piece: np.ndarray) -> np.ndarray | None:
        """The box around two blobs if both are this body, or None if the piece is another object."""
        both = np.array([np.minimum(main[0], piece[0]), np.maximum(main[1], piece[1])])
        gaps = np.array([np.minimum(main[1], piece[1]), np.maximum(main[0], piece[0])])
        axis = (gaps[1] - gaps[0]).argmax()
        gap, fits = gaps[:, axis], both[1] - both[0] <= _GROWTH * self.size
        self._gap = gap if self._gap is None else self._gap
        # The gap that a post or a tree cuts stays where it is while the body moves through it.
        is_passing = abs(self.velocity[axis]) > max(_CRAWL, abs(self.velocity[1 - axis]) / 2)
        stays = abs(gap - self._gap).max() <= max(_GAP_PIXELS, 0.3 * (gap[1] - gap[0]))
        # A belt or a windscreen that matches the background cuts a body into pieces one above the other.
        is_stacked = axis == 1 and gap[1] - gap[0] < self.size[1] / 4
        is_stacked &= both[1, 0] - both[0, 0] < 3 * min(main[1, 0] - main[0, 0], piece[1, 0] - piece[0, 0])
        if (fits[1 - axis] and is_passing and stays) or (fits.all() and (is_stacked or gap[1] < gap[0])):
            self._is_split = True
            return both
        self.size = np.minimum(self.size, main[1] - main[0])
        return None

    def see(self, blob: np.ndarray, frame_size: np.ndarray) -> None:
        """Take a blob that no other body shares."""
        seen = blob[1] - blob[0]
        middle = blob[0] + seen / 2
        seconds = np.minimum(np.where(seen > self.size, _GROW_SECONDS, _SHRINK_SECONDS), self.age)
        growth = (seen - self.size) * np.minimum(1, self._interval / seconds)
        # A front or a back that stands still while the body moves is the edge of something that hides it.
        is_cut = (blob == self._blob).any(0) & (abs(self.velocity) > _CRAWL) & (seen < _CUT_SHARE * self.size)
        self.size, self._blob = self.size + growth * ~is_cut, blob
        is_whole = (seen > _WHOLE_SHARE * self.size) & ~is_cut
        slack = np.maximum(self.size - seen, 0) / 2
        offset = np.minimum(np.maximum(self.centre - middle, -slack), slack) * (1 - _CENTRING * is_whole)
        outwards = (blob[1] >= frame_size) * 1 - (blob[0] <= 0)
        offset = np.where(outwards, outwards * slack, offset)
        # The centre of something that is coming into view moves at half its speed.
        surprise = middle + offset - self.centre - outwards * growth / 2
        self._steer(surprise, min(_VELOCITY_SECONDS, self.age))
        self.centre = middle + offset
        self.shown = blob + (self.box - blob) * np.where(is_whole, _BLEND, 1)
        self.score, self.buried_seconds = _SEEN_SCORE if is_whole.all() else _INFERRED_SCORE, 0
        if not self.has_moved:
            self.has_moved = np.hypot(*middle - self._origin) > max(_MOVED_PIXELS, _MOVED_SHARE * seen.min())

    def infer(self, box: np.ndarray, is_buried: bool) -> None:
        """Take a place within a blob that others share."""
        centre = (box[0] + box[1]) / 2
        self._steer(centre - self.centre, _CROWDED_VELOCITY_SECONDS)
        self.centre, self.shown, self.score = centre, box, _INFERRED_SCORE
        self.buried_seconds = self.buried_seconds + self._interval if is_buried else 0

    def _steer(self, surprise: np.ndarray, seconds: float) -> None:
        self.velocity = self.velocity + surprise / max(self._interval, seconds)
        self.unseen_seconds = 0
