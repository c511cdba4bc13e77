"""What follows when the engine refuses a frame: more room, or an error that says why."""

import warnings

import numpy as np

from tracker.errors import InputError
from tracker.kernels import intake
from tracker.kernels.state import Engine, resized
from tracker.tracking.inputs import shape_error

MAX_DETECTIONS = 100_000  # in one frame
MAX_TRACKS = 1_000_000  # alive at once, lost ones included
MAX_PAIRS = 2**22  # of a track and a box that could continue it


def make_room(engine: Engine, refusal: int, rows: np.ndarray, timestamp: float) -> Engine:
    """A larger engine if that is all that the frame needs. Any other refusal is raised."""
    scene = engine.scene[0]
    tracks, edges = scene.tracks + len(rows), len(engine.graph.edges)
    if refusal == intake.NEEDS_ROOM and len(rows) <= MAX_DETECTIONS and tracks <= MAX_TRACKS:
        return resized(
            engine,
            min(3 * tracks, MAX_TRACKS),
            min(2 * len(rows), MAX_DETECTIONS),
            min(8 * tracks, MAX_PAIRS),
        )
    if refusal == intake.NEEDS_EDGES and edges < MAX_PAIRS:
        return resized(engine, 0, 0, min(4 * edges, MAX_PAIRS))
    raise _error(engine, refusal, rows, timestamp)


def warn_of_invalid(engine: Engine) -> None:
    if count := engine.scene[0].invalid_detections:
        warnings.warn(
            f"skipped {count} invalid detections (flat, inverted or not finite); if they are x, y, w, h, "
            "set box_format. Tracker.invalid_detections counts any more",
            stacklevel=3,
        )


def _error(engine: Engine, refusal: int, rows: np.ndarray, timestamp: float) -> InputError:
    scene = engine.scene[0]
    match refusal:
        case intake.BAD_SHAPE:
            return shape_error(rows.shape)
        case intake.BAD_TIME:
            return time_error(timestamp, scene.time)
        case intake.BAD_SCORE:
            message = (
                f"detection {scene.culprit} has score {rows[scene.culprit, 4]:g}, but scores must be from 0 to 1; "
                "divide percentages by 100, and pass logits through a sigmoid"
            )
        case intake.BAD_CLASS:
            message = (
                f"detection {scene.culprit} has class {rows[scene.culprit, 5]:g}, but classes must be whole numbers; "
                "order the columns x1, y1, x2, y2, score, class"
            )
        case intake.BAD_FORMAT:
            message = (
                'most boxes end before they start; if they are x, y, w, h, set box_format="xywh" or "cxcywh"'
            )
        case intake.NEEDS_EDGES:
            message = f"over {MAX_PAIRS:,} pairs of a track and a box overlap; thin the detections with nms"
        case _:
            message = (
                f"{len(rows):,} boxes and {scene.tracks:,} tracks are over the limit of {MAX_DETECTIONS:,} boxes "
                f"a frame and {MAX_TRACKS:,} tracks; thin the detections with nms or a score threshold"
            )
    return InputError(message)


def time_error(timestamp: float, latest: float) -> InputError:
    if abs(timestamp) < intake.MAX_SECONDS:
        return InputError(
            f"timestamp {timestamp} goes backwards from {latest}; give frames in order, or reset() for a new video"
        )
    return InputError(f"timestamp {timestamp} is not a finite number of seconds under {intake.MAX_SECONDS:g}")
