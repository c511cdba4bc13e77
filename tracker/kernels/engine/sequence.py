"""Many frames of tracking in one compiled loop."""

import numpy as np

from tracker.columns import TRACK_COUNT
from tracker.kernels.compiler import inlined, kernel
from tracker.kernels.engine.intake import HAS_NOTICE
from tracker.kernels.engine.state import Engine
from tracker.kernels.engine.step import NEXT_FRAME, step, time_of_frame
from tracker.kernels.records import record

# Where the loop stands, so that it can go on after the engine has been given more room.
CURSOR = record("", "frame last_frame row end_row written camera_frame")

TRACK_COLUMNS = 9  # of a `TrackTable`. In `out`, a rotated box follows them.

# What became of a detection: which track took it, if any, and how far the camera had panned by then.
CLAIM = record("confidence clearness pan_x pan_y", "serial id")


@kernel
def run_frames(
    engine: Engine,
    progress: np.ndarray,
    rows: np.ndarray,
    times: np.ndarray,
    cameras: np.ndarray,
    vectors: np.ndarray,
    out: np.ndarray,
    claims: np.ndarray,
) -> int:
    """Track R rows, each after its frame, into out (R, 9+) and claims (R,). Returns 0 or a refusal.

    `times` (F,) and `cameras` (F, 2, 3) are looked up by frame. `vectors` (V, W) go with the last V rows.
    All three, `out` and `claims` may be empty.
    """
    cursor, scene, skipped = progress[0], engine.scene[0], len(rows) - len(vectors)
    while cursor.frame <= cursor.last_frame:
        frame, end = cursor.frame, cursor.row
        while end < len(rows) and rows[end, 0] == frame:
            end += 1
        cursor.end_row = end
        if len(cameras) and cursor.camera_frame != frame:
            cursor.camera_frame, scene.camera_moved = frame, True
            for cell in range(6):
                engine.camera[cell // 3, cell % 3] = cameras[frame, cell // 3, cell % 3]
        outcome = step(
            engine,
            rows[cursor.row : end, 1:],
            times[frame] if len(times) else NEXT_FRAME,
            vectors[cursor.row - skipped : end - skipped],
        )
        if outcome < HAS_NOTICE:
            return outcome
        if len(out):
            _copy_rotated(engine, out[cursor.written :])
            cursor.written += _copy_report(engine.report, frame, out[cursor.written :])
        if len(claims):
            _copy_claims(engine, claims[cursor.row : end])
        cursor.frame, cursor.row = frame + 1, end
        if scene.tracks == 0 and end < len(rows) and not len(times):
            idle = int(rows[end, 0]) - cursor.frame  # Empty frames without tracks only pass the time.
            cursor.frame += idle
            scene.frames += idle
            scene.time = time_of_frame(engine.settings[0], scene, scene.frames - 1)
    return 0


@inlined
def _copy_report(report: np.ndarray, frame: int, out: np.ndarray) -> int:
    count = int(report[0, TRACK_COUNT])
    for place in range(count):
        out[place, 0] = frame
        for column in range(8):
            out[place, 1 + column] = report[1 + 2 * place, column]
    return count


@inlined
def _copy_rotated(engine: Engine, out: np.ndarray) -> None:
    if engine.rotation is not None:
        for place in range(int(engine.report[0, TRACK_COUNT])):
            for column in range(5):
                out[place, TRACK_COLUMNS + column] = engine.rotation.shown[place, column]


@inlined
def _copy_claims(engine: Engine, claims: np.ndarray) -> None:
    scene = engine.scene[0]
    for row in range(len(claims)):
        claims[row].pan_x, claims[row].pan_y = scene.pan_x, scene.pan_y
    for column in range(scene.detections):
        detection = engine.detections[column]
        claim = claims[detection.row]
        claim.confidence, claim.clearness = detection.confidence, detection.clearness
        claim.serial, claim.id = detection.serial, detection.id
