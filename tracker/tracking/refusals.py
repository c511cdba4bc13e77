"""Input that the engine cannot take as it is: it gets more room, or an error that says why."""

import reprlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tracker.boxes.detections import COLUMN_NAMES, as_numbers, shape_error
from tracker.boxes.inputs import COORDINATES, DETECTION_FORMATS
from tracker.errors import InputError
from tracker.kernels.engine import intake
from tracker.kernels.engine.state import Engine
from tracker.limits import MAX_BOXES_PER_FRAME, MAX_COORDINATE
from tracker.tracking.engines import resized

MAX_TRACKS = 300_000  # alive at once, lost ones included
MAX_PAIRS = 2**22  # of a track and a box that could continue it
MAX_ZOOM = 100.0  # between two frames


def camera_matrices(motion: ArrayLike, ndim: int) -> np.ndarray:
    """Checked 2x3 affine maps: one if `ndim` is 2, one per frame if it is 3."""
    if isinstance(motion, np.ndarray) and motion.dtype == np.uint8 and motion.shape[-2:] != (2, 3):
        raise InputError("that is an image, not a camera's motion; write update(detections, image=frame)")
    matrices = as_numbers(motion, "camera_motion")
    if matrices.ndim != ndim or matrices.shape[-2:] != (2, 3):
        raise InputError(f"camera_motion must be a 2x3 matrix per frame, not of shape {matrices.shape}")
    if ndim == 2:  # Plain numbers are ten times as quick.
        is_sound = _is_sound(*matrices.ravel().tolist())
    else:
        with np.errstate(all="ignore"):
            is_sound = _is_sound(*matrices.reshape(-1, 6).T).all()
    if not is_sound:
        raise InputError(
            "camera_motion must be finite and neither flatten nor mirror the picture; "
            "for no motion pass None or [[1, 0, 0], [0, 1, 0]]"
        )
    return np.ascontiguousarray(matrices)


def _is_sound(a: Any, b: Any, x: Any, c: Any, d: Any, y: Any) -> Any:
    area = a * d - b * c
    return (area > MAX_ZOOM**-2) & (area < MAX_ZOOM**2) & (abs(x) + abs(y) < MAX_COORDINATE)


def checked_seconds(timestamp: Any) -> float:
    if type(timestamp) is not float and getattr(timestamp, "ndim", 0) > 1:
        raise InputError(
            "the second argument is a timestamp; for a frame, write update(detections, image=frame)"
        )
    try:
        seconds = float(timestamp)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"timestamp must be a number of seconds, not {reprlib.repr(timestamp)}") from None
    if not abs(seconds) < intake.MAX_SECONDS:
        raise time_error(seconds, 0.0)
    return seconds


def make_room(engine: Engine, refusal: int, rows: np.ndarray, timestamp: float) -> Engine:
    """A larger engine if that is all that the frame needs. Any other refusal is raised."""
    scene = engine.scene[0]
    tracks, edges = scene.tracks + len(rows), len(engine.graph.edges)
    if refusal == intake.NEEDS_ROOM and len(rows) <= MAX_BOXES_PER_FRAME and tracks <= MAX_TRACKS:
        return resized(
            engine,
            min(3 * tracks, MAX_TRACKS),
            min(2 * len(rows), MAX_BOXES_PER_FRAME),
            min(8 * tracks, MAX_PAIRS),
        )
    if refusal == intake.NEEDS_EDGES and edges < MAX_PAIRS:
        return resized(engine, 0, 0, min(4 * edges, MAX_PAIRS))
    raise _error(engine, refusal, rows, timestamp)


def check_preset(engine: Engine) -> Engine:
    if engine.points is not None and not engine.settings[0].weigh_cues:
        raise InputError("this preset goes by overlap, which points do not have; use the default")
    return engine


def _error(engine: Engine, refusal: int, rows: np.ndarray, timestamp: float) -> InputError:
    scene, size = engine.scene[0], COORDINATES[engine.shape]
    box_format = DETECTION_FORMATS[engine.settings[0].box_format] if size == 4 else engine.shape
    or_angle = '; if the fifth number is an angle, set box_format="cxcywha"' * (rows.shape[1] > size == 4)
    match refusal:
        case intake.BAD_SHAPE:
            return shape_error(rows.shape, box_format)
        case intake.BAD_TIME:
            return time_error(timestamp, scene.time)
        case intake.BAD_SCORE:
            cause = f"detection {scene.culprit} has score {rows[scene.culprit, size]:g}, not one from 0 to 1"
            cure = "divide percentages by 100, and pass logits through a sigmoid" + or_angle
        case intake.BAD_CLASS:
            cause = (
                f"detection {scene.culprit} has class {rows[scene.culprit, size + 1]:g}, not a whole number"
            )
            cure = f"order the columns {COLUMN_NAMES[box_format]}, score, class{or_angle}"
        case intake.BAD_FORMAT:
            cause = "most boxes end before they start"
            cure = 'if they are x, y, w, h, set box_format="xywh" or "cxcywh"' + or_angle
        case intake.NEEDS_EDGES | intake.PILE:
            limit = intake.MAX_NEIGHBOURS if refusal == intake.PILE else MAX_PAIRS
            cause, cure = f"over the limit of {limit:,} pairs of boxes overlap", "thin them with nms"
        case _:
            cause = f"over the limit of {MAX_BOXES_PER_FRAME:,} boxes a frame or {MAX_TRACKS:,} tracks"
            cure = "thin the detections with nms or a score threshold"
    return InputError(f"{cause}; {cure}")


def time_error(timestamp: float, latest: float) -> InputError:
    if abs(timestamp) < intake.MAX_SECONDS:
        return InputError(
            f"timestamp {timestamp} goes backwards from {latest}; keep frames in order, or reset()"
        )
    return InputError(f"timestamp {timestamp} is not a finite number of seconds under {intake.MAX_SECONDS:g}")
