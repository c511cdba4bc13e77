"""Extras as named columns and back, for files, data frames and printed tables alike."""

from collections.abc import Mapping
from itertools import count, takewhile
from typing import TYPE_CHECKING

import numpy as np

from tracker.columns import IDENTITIES, KEYPOINTS, MASKS, METRES, POINTS, ROTATED_BOXES, SPEED_KMH
from tracker.errors import InputError
from tracker.extras import hulls
from tracker.files import MAX_FILE_BYTES, too_large
from tracker.formats.tables.header import (
    BOX_COLUMNS,
    METRE_COLUMNS,
    POINT_COLUMNS,
    ROTATED_COLUMNS,
    SEGMENTATION,
    keypoint_roles,
)
from tracker.masks import Mask, compact_masks

if TYPE_CHECKING:
    from tracker.formats.tables.cells import Cells

Arrays = dict[str, np.ndarray]

WRITTEN = (ROTATED_BOXES, POINTS, IDENTITIES, METRES, SPEED_KMH, KEYPOINTS, MASKS)
MAX_RADIANS = 2 * np.pi * 2  # Angles beyond two turns are in degrees.


def written_extras(extras: Mapping[str, np.ndarray]) -> Arrays:
    """Copies of the extras that have columns, with compact masks."""
    chosen = {name: extras[name] for name in WRITTEN if name in extras}
    return {name: np.array(compact_masks(each) if name == MASKS else each) for name, each in chosen.items()}


def shape_columns(boxes: np.ndarray, extras: Mapping[str, np.ndarray]) -> Arrays:
    """The corners, or in their place the rotated box or the point."""
    if ROTATED_BOXES in extras:
        columns = dict(zip(ROTATED_COLUMNS, extras[ROTATED_BOXES].T, strict=True))
        return columns | {"angle": np.fmod(columns["angle"], 2 * np.pi)}
    if POINTS in extras:
        return dict(zip("xy", extras[POINTS].T, strict=True))
    return dict(zip(BOX_COLUMNS["xyxy"], boxes.T, strict=True))


def extra_columns(extras: Mapping[str, np.ndarray]) -> Arrays:
    """The columns that follow the class. What is unknown or hidden is NaN, and a mask is JSON text."""
    columns = {"identity": extras[IDENTITIES].astype(np.int64)} if IDENTITIES in extras else {}
    if METRES in extras:
        columns |= zip(METRE_COLUMNS, extras[METRES].T.round(3), strict=True)
    if SPEED_KMH in extras:
        columns["speed_kmh"] = extras[SPEED_KMH].round(2)
    if KEYPOINTS in extras:
        for number, keypoint in enumerate(_with_hidden(extras[KEYPOINTS], np.nan).transpose(1, 2, 0)):
            columns |= zip(keypoint_roles(number), keypoint, strict=True)
    if MASKS in extras:
        from tracker.formats.tables.segmentation import mask_as_json

        columns[SEGMENTATION] = np.array(list(map(mask_as_json, compact_masks(extras[MASKS]))), object)
    return columns


def read_shapes(cells: "Cells") -> tuple[np.ndarray | None, Arrays]:
    """The hulls (R, 4), or None if the file has upright boxes; and any rotated boxes, points or keypoints."""
    extras = {KEYPOINTS: _read_keypoints(cells)} if keypoint_roles(0)[0] in cells else {}
    if "angle" in cells or "degrees" in cells:
        rotated = np.column_stack([*map(cells.bounded, ROTATED_COLUMNS[:4]), _read_angles(cells)])
        return hulls(rotated), extras | {ROTATED_BOXES: rotated}
    if "width" in cells or "x2" in cells:
        return None, extras
    if "cx" in cells:
        points = np.column_stack(list(map(cells.bounded, POINT_COLUMNS)))
        return np.tile(points, 2), extras | {POINTS: points}
    boxes = boxes_round(extras[KEYPOINTS])
    if not cells.keeps_bad_boxes:
        problem = "and with every keypoint hidden the row has no place; delete it"
        cells.refuse(np.isnan(boxes[:, 0]), keypoint_roles(0)[0], problem)
    return boxes, extras


def boxes_round(keypoints: np.ndarray, least_confidence: float = 0) -> np.ndarray:
    """(N, 4) corners round those that are not hidden, or NaN if all are."""
    whole = _with_hidden(keypoints, np.nan)
    places = np.where(whole[..., 2:] >= least_confidence, whole[..., :2], np.nan)
    return np.hstack([np.fmin.reduce(places, axis=1), np.fmax.reduce(places, axis=1)])


def read_masks(cells: "Cells") -> Arrays:
    if SEGMENTATION not in cells:
        return {}
    from tracker.formats.tables.segmentation import mask_from_json

    masks, room = np.full(len(cells.columns), Mask(), object), MAX_FILE_BYTES
    for row, text in enumerate(cells.columns[SEGMENTATION].str.strip_chars()):
        try:
            masks[row] = mask = mask_from_json(text or "null")
        except InputError as error:
            problem = f"which is no mask: {error}; mend the row, or rename the column"
            cells.refuse(np.arange(len(masks)) == row, SEGMENTATION, problem)
        if (room := room - len(mask.bits)) < 0:
            raise too_large(cells.name)
    return {MASKS: masks}


def read_ground(cells: "Cells") -> Arrays:
    """Positions in metres, and speeds."""
    extras = {SPEED_KMH: cells.bounded("speed_kmh").copy()} if "speed_kmh" in cells else {}
    if all(role in cells for role in METRE_COLUMNS):
        extras[METRES] = np.column_stack(list(map(cells.bounded, METRE_COLUMNS)))
    return extras


def _read_angles(cells: "Cells") -> np.ndarray:
    if "degrees" in cells:
        return np.radians(cells.bounded("degrees"))
    angles = cells.bounded("angle")
    cells.refuse(abs(angles) > MAX_RADIANS, "angle", "too large for radians; for degrees, name it angle_deg")
    return angles


def _read_keypoints(cells: "Cells") -> np.ndarray:
    present = list(takewhile(lambda roles: roles[0] in cells, map(keypoint_roles, count())))
    keypoints = np.ones((len(cells.columns), len(present), 3))
    for number, roles in enumerate(present):
        for part, role in enumerate(roles):
            if role in cells:
                keypoints[:, number, part] = cells.bounded(role)
    keypoints[..., 2] = keypoints[..., 2].clip(0, 1)  # COCO marks a visible keypoint with 2.
    return _with_hidden(keypoints, 0)


def _with_hidden(keypoints: np.ndarray, place: float) -> np.ndarray:
    """(N, K, 3) from (N, K, 2 or 3), in which a hidden keypoint is at `place` with a confidence of 0."""
    whole = np.ones((*keypoints.shape[:2], 3))
    whole[..., : keypoints.shape[2]] = keypoints
    whole[~((whole[..., 2] > 0) & np.isfinite(whole).all(axis=2))] = place, place, 0
    return whole
