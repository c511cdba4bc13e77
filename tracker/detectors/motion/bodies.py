"""Blobs to objects. Two objects that touch make one blob, and one behind a post makes two."""

from collections import defaultdict

import numpy as np

from tracker.detectors.motion.body import Body

_CLAIM_SHARE = 0.3
_PIECE_SHARE = 0.5
_BURIED_SHARE = 0.7
_REACH_AHEAD = 0.7  # In body lengths.
_PULL = 0.5
_SETTLED_SECONDS = 0.4
_HIDDEN_SECONDS = 0.8
_BURIED_SECONDS = 1.5
_IDLE_SECONDS = 2.0
_THINNEST_PIXELS = 4
_SLIVER_PIXELS = 8


class Bodies:
    """A short memory of where objects were, which tells how many are in each blob."""

    def __init__(self, frame_size: tuple[int, ...]) -> None:
        self._frame_size = np.array(frame_size)
        self._bodies: list[Body] = []

    def update(self, blobs: np.ndarray, interval: float) -> np.ndarray:
        """From (N, 2, 2) corners of blobs to (M, 6) detections."""
        for body in self._bodies:
            body.advance(interval)
        groups, extents, newcomers = self._claim(blobs)
        absorbed = set()
        for blob, group in groups.items():
            kept = list(filter(_is_settled, group)) or [max(group, key=lambda body: body.size.prod())]
            absorbed |= set(group) - set(kept)
            if len(kept) == 1:
                kept[0].see(extents[blob], self._frame_size)
            else:
                _share(kept, extents[blob])
        alive = [
            body for body in self._bodies if body not in absorbed and body.unseen_seconds < _HIDDEN_SECONDS
        ]
        self._bodies = alive + [Body(blob) for blob in newcomers]
        return self._detections()

    def idle_boxes(self) -> list[np.ndarray]:
        """Blobs that appeared where they are and never moved: a patch of light, a clock, a vacated space."""
        return [body.shown for body in self._bodies if not body.has_moved and body.age > _IDLE_SECONDS]

    def _claim(self, blobs: np.ndarray) -> tuple[dict[int, list[Body]], np.ndarray, list[np.ndarray]]:
        """The bodies in each blob, each blob's extent with its loose pieces, and the blobs left over."""
        if not self._bodies or not len(blobs):
            return {}, blobs, list(blobs)
        expected = np.array([body.box for body in self._bodies]).clip(0, self._frame_size)
        shared, areas, blob_areas = _shared_areas(expected, blobs), _areas(expected), _areas(blobs)
        homes = (shared**3 / (areas[:, None] + blob_areas - shared)).argmax(1)
        is_home = shared[np.arange(len(homes)), homes] > _CLAIM_SHARE * np.minimum(areas, blob_areas[homes])
        groups = defaultdict(list)
        for index in np.flatnonzero(is_home):
            groups[int(homes[index])].append(self._bodies[index])
        extents, newcomers = blobs.copy(), []
        if loose := [blob for blob in range(len(blobs)) if blob not in groups]:
            nearness = (
                _shared_areas(self._reaches(expected), blobs[loose]) * is_home[:, None] / blob_areas[loose]
            )
            for piece, index, share in zip(blobs[loose], nearness.argmax(0), nearness.max(0), strict=True):
                home = homes[index]
                if (
                    share > _PIECE_SHARE
                    and (both := self._bodies[index].join(extents[home], piece)) is not None
                ):
                    extents[home] = both
                else:
                    newcomers.append(piece)
        return groups, extents, newcomers

    def _reaches(self, expected: np.ndarray) -> np.ndarray:
        """Each box stretched forwards, to where a body's front would come out from behind something."""
        velocities = np.array([body.velocity for body in self._bodies])
        headings = velocities / np.maximum(np.hypot(*velocities.T), 5)[:, None]
        ahead = _REACH_AHEAD * headings * (expected[:, 1] - expected[:, 0])
        return expected + np.stack([np.minimum(ahead, 0), np.maximum(ahead, 0)], axis=1)

    def _detections(self) -> np.ndarray:
        seen = [body for body in self._bodies if body.has_moved and not body.unseen_seconds]
        boxes = np.reshape([body.shown for body in seen], (-1, 2, 2)).clip(0, self._frame_size)
        at_edge = (boxes[:, 0] <= 0) | (boxes[:, 1] >= self._frame_size)
        is_solid = (boxes[:, 1] - boxes[:, 0] >= np.where(at_edge, _SLIVER_PIXELS, _THINNEST_PIXELS)).all(1)
        rows = np.zeros((len(seen), 6))
        rows[:, :4], rows[:, 4] = boxes.reshape(-1, 4), [body.score for body in seen]
        return rows[is_solid]


def _is_settled(body: Body) -> bool:
    """Whether it has shown itself to be an object of its own, and not a piece of another."""
    seen_seconds = body.age - body.unseen_seconds
    return body.has_moved and seen_seconds >= _SETTLED_SECONDS and body.buried_seconds < _BURIED_SECONDS


def _share(group: list[Body], blob: np.ndarray) -> None:
    """Keep each body on course inside the blob, and draw the outermost towards its edges."""
    halves = np.minimum([body.size for body in group], blob[1] - blob[0]) / 2
    centres = np.clip([body.centre for body in group], blob[0] + halves, blob[1] - halves)
    low_room, high_room, axes = centres - halves - blob[0], blob[1] - centres - halves, (0, 1)
    centres[low_room.argmin(0), axes] -= _PULL * low_room.min(0)
    centres[high_room.argmin(0), axes] += _PULL * high_room.min(0)
    boxes = np.stack([centres - halves, centres + halves], axis=1)
    covered = (_shared_areas(boxes, boxes) * (1 - np.eye(len(group)))).max(1) / _areas(boxes)
    for body, box, share in zip(group, boxes, covered, strict=True):
        body.infer(box, is_buried=share > _BURIED_SHARE)


def _areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, 1] - boxes[:, 0]).prod(1)


def _shared_areas(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    sides = np.minimum(some[:, None, 1], others[:, 1]) - np.maximum(some[:, None, 0], others[:, 0])
    return np.maximum(sides, 0).prod(2)
