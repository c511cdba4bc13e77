"""Between named columns and the engine's rows: a shape, a score, a class, and then any keypoints."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tracker.boxes.detections import COLUMN_NAMES, NO_ROWS, as_detections, as_rows, in_format
from tracker.boxes.foreign import is_foreign, on_cpu
from tracker.columns import ID, KEYPOINTS, POINTS, ROTATED_BOXES
from tracker.data import Detections, Tracks, TrackTable
from tracker.errors import InputError
from tracker.formats.dataframes import frame_detections
from tracker.kernels.engine.state import Engine
from tracker.kernels.geometry.overlap import POINT, ROTATED, UPRIGHT
from tracker.tracking.engines import with_joints, with_shape

MAX_JOINTS = 1024
SHAPE_NAMES = {UPRIGHT: "upright boxes", ROTATED: "rotated boxes", POINT: "points"}
_EXTRA_OF = {ROTATED: ROTATED_BOXES, POINT: POINTS}


def shape_of(box_format: str) -> str:
    return box_format if box_format in _EXTRA_OF else UPRIGHT


def shape_to_track(box_format: str, given: str) -> str:
    """Named detections say their own shape, which only a `box_format` for upright boxes gives way to."""
    if shape_of(box_format) not in (UPRIGHT, given):
        raise InputError(
            f"these detections are {SHAPE_NAMES[given]}, but box_format is {box_format!r}; "
            f"leave it out, or give rows of {COLUMN_NAMES[box_format]}"
        )
    return given


def joints_in(extras: Mapping[str, np.ndarray]) -> int:
    """How many keypoints the engine can go by. Any other array of that name only travels."""
    points = extras.get(KEYPOINTS)
    if points is None or points.dtype.kind not in "fiu" or points.shape[2:] not in ((2,), (3,)):
        return 0
    return points.shape[1] if points.shape[1] <= MAX_JOINTS else 0


def engine_rows(detections: Detections, box_format: str, joints: int) -> np.ndarray:
    """With `joints` keypoints. Upright boxes are in `box_format`."""
    if (shape := detections.box_format) == UPRIGHT:
        rows = in_format(detections, box_format if shape_of(box_format) == UPRIGHT else UPRIGHT)
    else:
        rows = np.column_stack([detections.extras[_EXTRA_OF[shape]], detections.rows[:, 4:]])
    if joints:
        given, keypoints = detections.extras[KEYPOINTS], np.ones((len(rows), joints, 3))
        keypoints[..., : given.shape[2]] = given
        rows = np.column_stack([rows, keypoints.reshape(len(rows), 3 * joints)])
    return np.asarray(rows, np.float64)


def read_frame(
    engine: Engine, settings: Mapping[str, Any], detections: Any
) -> tuple[Engine, np.ndarray, Detections | None]:
    """An engine that is ready for the detections, its rows, and `Detections` if there may be extras."""
    box_format, found = settings["box_format"], frame_detections(detections)
    if not (isinstance(found, Detections) or is_foreign(found)):
        rows = as_rows(on_cpu(found), box_format)
        return ready_for(engine, shape_of(box_format)) if len(rows) else engine, rows, None
    named = as_detections(found)
    if not len(named) and (named.box_format == UPRIGHT or engine.scene[0].tracks):
        return engine, NO_ROWS, named  # An empty frame often lacks the extras that tell its shape.
    engine = ready_for(engine, shape_to_track(box_format, named.box_format))
    joints = joints_in(named.extras) if settings["weights"]["weigh_cues"] else 0
    if joints and joints != engine.joints:
        engine = with_joints(engine, joints)
    return engine, engine_rows(named, box_format, joints), named


def ready_for(engine: Engine, shape: str) -> Engine:
    if shape == engine.shape:
        return engine
    if engine.scene[0].tracks:
        raise InputError(
            f"this tracker follows {SHAPE_NAMES[engine.shape]}, and cannot go on with "
            f"{SHAPE_NAMES[shape]}; keep to one shape, or call finish() first"
        )
    return with_shape(engine, shape)


def with_shapes(engine: Engine, tracks: Tracks) -> Tracks:
    """The engine's last report, with its rotated boxes or points."""
    if engine.rotation:
        return tracks.attach(rotated_boxes=engine.rotation.shown[: len(tracks)].copy())
    return tracks if engine.points is None else tracks.attach(points=tracks.rows[:, :2])


def shapes_of(tracks: TrackTable) -> np.ndarray:
    """The table's rows, with rotated boxes or points in the place of their hulls."""
    if tracks.box_format == UPRIGHT:
        return tracks.rows
    return np.column_stack(
        [tracks.frames, tracks.extras[_EXTRA_OF[tracks.box_format]], tracks.of_frame[:, ID:]]
    )
