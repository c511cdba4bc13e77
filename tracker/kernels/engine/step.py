"""One frame of tracking, from rows of detections to the report."""

import numpy as np

from tracker.columns import NO_DETECTION
from tracker.kernels.assignment.sparse import solve
from tracker.kernels.compiler import inlined, kernel
from tracker.kernels.engine.amodal import occluded_shares, predict_amodal
from tracker.kernels.engine.appearance import learn_trust, take_looks
from tracker.kernels.engine.association import link
from tracker.kernels.engine.borders import learn_borders
from tracker.kernels.engine.calibration import learn_clutter
from tracker.kernels.engine.camera import (
    MIN_INLIERS,
    apply_camera_motion,
    estimate_shift,
    gather_inliers,
    keep_shift,
    shift_predictions,
)
from tracker.kernels.engine.cues import weigh_cues
from tracker.kernels.engine.intake import (
    BAD_SHAPE,
    BAD_TIME,
    HAS_NOTICE,
    MAX_SECONDS,
    NEEDS_EDGES,
    NEEDS_ROOM,
    PILE,
    accept,
    has_columns,
    is_pile,
    take_detections,
)
from tracker.kernels.engine.kalman import corners
from tracker.kernels.engine.leaps import NO_ROOM, match_leftovers
from tracker.kernels.engine.lifecycle import is_overdue, is_parked
from tracker.kernels.engine.motion import (
    learn_from_frame,
    predict_filters,
    predict_rotation,
    set_noise,
)
from tracker.kernels.engine.points import measure_first_lengths
from tracker.kernels.engine.report import close_report, report_track
from tracker.kernels.engine.shapes import outline
from tracker.kernels.engine.state import Engine
from tracker.kernels.engine.tracks import continue_tracks, end_tracks, start_tracks
from tracker.kernels.geometry.box_index import build_index
from tracker.kernels.records import Record, X, Y

NEXT_FRAME = -np.inf  # in place of a timestamp: one frame after the last

REMATCH_SIDES = 0.1  # A smaller shift seldom changes a match.
PARKED_PREDICTION_SECONDS = 0.2  # A parked object that is lost stays put, and its variance stops growing.


@kernel
def step(engine: Engine, rows: np.ndarray, timestamp: float, vectors: np.ndarray) -> int:
    """Track N rows, with looks (N, W) or none. Returns the report's bytes, or an outcome of intake.py."""
    settings, scene = engine.settings[0], engine.scene[0]
    now = time_of_frame(settings, scene, scene.frames) if timestamp == NEXT_FRAME else timestamp
    if not abs(now) < MAX_SECONDS or (scene.frames and now < scene.time):
        return BAD_TIME
    if len(rows) and not has_columns(engine, rows.shape[1]):
        return BAD_SHAPE
    if len(rows) > len(engine.detections) or scene.tracks + len(rows) > len(engine.tracks):
        return NEEDS_ROOM
    refusal, invalid, score_sums = take_detections(engine, rows)
    if refusal:
        return refusal

    build_index(engine.nearby, engine.boxes, scene.detections)
    if is_pile(engine.nearby, engine.boxes, scene.detections):
        return PILE

    if scene.camera_moved:
        apply_camera_motion(engine)
        scene.camera_moved = False  # A frame that is tried again with more room must not move twice.
    scene.previous_time, scene.time = scene.time, now
    if scene.frames == 1:  # The first interval is all that is known of the rate.
        scene.period = max(now - scene.previous_time, scene.period)
    if engine.points is not None:
        measure_first_lengths(engine, engine.points[0])
    _predict_all(engine, scene.previous_time, now)
    if settings.weigh_cues and engine.points is None:
        weigh_cues(settings, engine.cues)
        if engine.rotation is None:
            learn_borders(engine.borders, engine.boxes, scene.detections)
    unreadable = take_looks(engine, vectors) if len(vectors) else 0

    leaps = _match(engine, vectors)
    if leaps == NO_ROOM:
        scene.time = scene.previous_time
        return NEEDS_EDGES
    if len(vectors):
        learn_trust(engine, vectors)
    reported = start_tracks(engine, continue_tracks(engine, leaps > 0, vectors), vectors)
    ended = end_tracks(engine, reported)
    if settings.weigh_cues:
        learn_clutter(scene, len(rows) - invalid, reported)
    learn_from_frame(engine)

    if timestamp != NEXT_FRAME:
        scene.clock_time, scene.clock_frame = now, scene.frames
    accept(settings, scene, len(rows), invalid, unreadable, score_sums)
    size = close_report(engine.report, reported, ended)
    return HAS_NOTICE if scene.first_invalid | scene.first_unreadable | scene.none_good else size


@kernel
def report_predictions(engine: Engine, now: float, lost: bool) -> int:
    """Report where confirmed tracks should be at `now`: those seen in the last frame, or the `lost` ones."""
    settings, scene = engine.settings[0], engine.scene[0]
    _predict_all(engine, scene.time, now)
    reported = 0
    for slot in range(scene.tracks):
        track, predicted = engine.tracks[slot], engine.predictions[slot]
        if track.id > 0 and (track.seen < scene.time) == lost and not is_overdue(settings, scene, track, now):
            box = outline(engine, reported, slot, NO_DETECTION, corners(predicted))
            report_track(engine.report, reported, track, predicted, box, NO_DETECTION, now)
            reported += 1
    return close_report(engine.report, reported, 0)


@inlined
def time_of_frame(settings: Record, scene: Record, frame: int) -> float:
    """For calls without a timestamp. Frames are counted, since a sum of their periods would drift."""
    return scene.clock_time + (frame - scene.clock_frame) / settings.fps


@inlined
def _predict_all(engine: Engine, last_frame: float, now: float) -> None:
    settings = engine.settings[0]
    set_noise(engine)
    for slot in range(engine.scene[0].tracks):
        track, axes, predicted = engine.tracks[slot], engine.filters[slot], engine.predictions[slot]
        seconds, lost = now - track.seen, track.seen < last_frame
        parked = is_parked(settings, track, last_frame)
        ahead = PARKED_PREDICTION_SECONDS if parked else seconds
        predict_filters(engine, axes, predicted, ahead, lost)
        predict_rotation(engine, slot, ahead)
        if parked:
            predicted.position[X], predicted.position[Y] = axes.position[X], axes.position[Y]
        if lost and settings.weigh_cues and engine.points is None:
            occluded = occluded_shares(settings, engine.amodal[slot], axes)
            predict_amodal(engine.amodal[slot], predicted, occluded, 0.0 if parked else seconds)


@inlined
def _match(engine: Engine, vectors: np.ndarray) -> int:
    """Pair tracks with detections, and again if they show a camera shift. Returns as `match_leftovers`."""
    settings, scene = engine.settings[0], engine.scene[0]
    shift = (0.0, 0.0)
    for attempt in range(2):
        if not link(engine, vectors):
            return NO_ROOM
        solve(engine.graph, scene.tracks, scene.detections, 0.0, settings.matcher)
        inliers = gather_inliers(engine) if settings.follow_camera and attempt == 0 else 0
        if inliers < MIN_INLIERS:
            break
        (x, sides_x), (y, sides_y) = estimate_shift(engine, inliers, X), estimate_shift(engine, inliers, Y)
        shift = x, y
        shift_predictions(engine, shift)
        if sides_x + sides_y <= REMATCH_SIDES:
            break
    leaps = match_leftovers(engine, vectors) if engine.points is None else 0  # A point's reach is wide.
    if leaps != NO_ROOM and shift != (0.0, 0.0):
        keep_shift(engine, shift)
    return leaps
