"""Many frames of tracking in one compiled loop."""

import numpy as np

from tracker.kernels.compiler import kernel
from tracker.kernels.report import TRACK_COUNT
from tracker.kernels.state import Engine, record
from tracker.kernels.step import NEXT_FRAME, step

# Where the loop stands, so that it can go on after the engine has been given more room.
CURSOR = record("", "frame last_frame row end_row written camera_frame")


@kernel
def run_frames(
    engine: Engine,
    progress: np.ndarray,
    rows: np.ndarray,
    times: np.ndarray,
    cameras: np.ndarray,
    out: np.ndarray,
) -> int:
    """Track rows (R, 5..7), sorted by frame, into out (R, 9). Returns 0, or the step's refusal.

    `times` (F,) and `cameras` (F, 2, 3) are looked up by frame, unless they are empty.
    """
    cursor, scene = progress[0], engine.scene[0]
    while cursor.frame <= cursor.last_frame:
        frame, end = cursor.frame, cursor.row
        while end < len(rows) and rows[end, 0] == frame:
            end += 1
        cursor.end_row = end
        if len(cameras) and cursor.camera_frame != frame:
            cursor.camera_frame, scene.camera_moved = frame, True
            for cell in range(6):
                engine.camera[cell // 3, cell % 3] = cameras[frame, cell // 3, cell % 3]
        outcome = step(engine, rows[cursor.row : end, 1:], times[frame] if len(times) else NEXT_FRAME)
        if outcome < 0:
            return outcome
        for place in range(int(engine.report[0, TRACK_COUNT])):
            out[cursor.written, 0] = frame
            for column in range(8):
                out[cursor.written, 1 + column] = engine.report[1 + 2 * place, column]
            cursor.written += 1
        cursor.frame, cursor.row = frame + 1, end
        if scene.tracks == 0 and end < len(rows) and not len(times):
            idle = max(int(rows[end, 0]) - cursor.frame - 1, 0)  # Empty frames without tracks change nothing.
            cursor.frame += idle
            scene.time += idle / engine.settings[0].fps
    return 0
