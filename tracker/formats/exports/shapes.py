"""The shapes that exports hold, and the geometry of writing and reading them."""

from collections.abc import Mapping
from typing import Literal, get_args

import numpy as np

from tracker.columns import KEYPOINTS, MASKS, NO_DETECTION, POINTS, ROTATED_BOXES
from tracker.data import TrackTable
from tracker.extras import hulls
from tracker.formats.skeleton import COCO_KEYPOINTS, COCO_SKELETON, visible_keypoints
from tracker.masks import Mask

Shape = Literal["skeleton", "polygon", "rotated", "point", "box"]  # The most detailed is first.
SHAPES: tuple[Shape, ...] = get_args(Shape)
EXTRA_OF: dict[Shape, str] = {
    "skeleton": KEYPOINTS,
    "polygon": MASKS,
    "rotated": ROTATED_BOXES,
    "point": POINTS,
}
QUARTER_TURN = np.pi / 2
OUTLINE_PIXELS = 0.75  # How far an outline may stray: just enough to straighten a staircase of pixels.
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


def shapes_in(extras: Mapping[str, np.ndarray]) -> list[Shape]:
    """What rows with these extras can be written as, the most detailed first."""
    if POINTS in extras:
        return ["point"]
    return [*(shape for shape, name in EXTRA_OF.items() if name in extras), "box"]


def keypoint_names(count: int) -> list[str]:
    return list(COCO_KEYPOINTS) if count == len(COCO_KEYPOINTS) else [f"point {n + 1}" for n in range(count)]


def keypoint_edges(count: int) -> list[tuple[int, int]]:
    """Pairs of keypoints, counted from 1."""
    return [(one + 1, other + 1) for one, other in COCO_SKELETON] if count == len(COCO_KEYPOINTS) else []


def shown_keypoints(tracks: TrackTable) -> tuple[np.ndarray, np.ndarray]:
    """The places (R, K, 2), with zeros for the hidden, and which (R, K) are in sight."""
    keypoints = tracks.extras[KEYPOINTS].astype(np.float64)
    visible = visible_keypoints(keypoints)
    return np.where(visible[..., None], keypoints[..., :2], 0), visible


def track_table(
    frames: np.ndarray, places: np.ndarray, ids: np.ndarray, scores: np.ndarray | float, classes: np.ndarray
) -> TrackTable:
    """`places` are (R, 4) corners, (R, 5) rotated boxes or (R, 2) points."""
    tracks = TrackTable(np.empty((len(frames), 9)))
    tracks.frames, tracks.ids, tracks.scores, tracks.classes = frames, ids, scores, classes
    tracks.detection_index = NO_DETECTION
    if places.shape[1] == 5:
        tracks.boxes, tracks.extras = hulls(places), {ROTATED_BOXES: places}
    elif places.shape[1] == 2:
        tracks.boxes, tracks.extras = np.tile(places, 2), {POINTS: places}
    else:
        tracks.boxes = places
    return tracks


def turned(boxes: np.ndarray, degrees: np.ndarray) -> np.ndarray:
    """Corners (N, 4) turned about their centres, as rotated boxes. If none is turned, the corners."""
    if not degrees.any():
        return boxes
    return np.column_stack(
        [(boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2], np.radians(degrees)]
    )


def corners(rotated_boxes: np.ndarray) -> np.ndarray:
    """(N, 4, 2), clockwise on the screen from the corner that is top left at angle 0."""
    x, y, width, height, angle = rotated_boxes.T[:, :, None]
    along, across = width * _CORNERS[:, 0], height * _CORNERS[:, 1]
    cos, sin = np.cos(angle), np.sin(angle)
    return np.stack([x + along * cos - across * sin, y + along * sin + across * cos], axis=2)


def from_first_corner(anchored: np.ndarray) -> np.ndarray:
    """Rotated boxes from rows that have the first corner in the place of the centre."""
    return np.column_stack([corners(anchored)[:, 2], anchored[:, 2:]])


def to_first_corner(rotated_boxes: np.ndarray) -> np.ndarray:
    return np.column_stack([corners(rotated_boxes)[:, 0], rotated_boxes[:, 2:]])


def unwound(rotated_boxes: np.ndarray, is_first: np.ndarray) -> np.ndarray:
    """The same rectangles, each turned as little as can be from the row before, unless it `is_first`."""
    quarters = np.round(np.diff(rotated_boxes[:, 4], prepend=0) / QUARTER_TURN).cumsum()
    quarters -= quarters[is_first][is_first.cumsum() - 1]
    return quarter_turned(rotated_boxes, -quarters)


def quarter_turned(rotated_boxes: np.ndarray, quarters: np.ndarray) -> np.ndarray:
    """The same rectangles, with so many quarter turns added to their angles and their sides to match."""
    same, is_odd = rotated_boxes.astype(np.float64), quarters % 2 == 1
    same[:, 4] += quarters * QUARTER_TURN
    same[is_odd, 2:4] = rotated_boxes[is_odd, 3:1:-1]
    return same


def outlines(mask: Mask | None) -> list[np.ndarray]:
    """A polygon (K, 2) for each piece of a mask, largest first, with few enough vertices to edit."""
    import cv2

    exact = mask.polygons() if mask else []
    plain = (cv2.approxPolyDP(polygon, OUTLINE_PIXELS, closed=True)[:, 0] for polygon in exact)
    return [few if len(few) >= 3 else whole for few, whole in zip(plain, exact, strict=True)]
