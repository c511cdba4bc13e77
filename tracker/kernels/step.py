"""One frame of tracking, from rows of detections to the report."""

import numpy as np

from tracker.kernels.adaptation import follow_jolt, learn_habits, learn_speed
from tracker.kernels.assignment import UNMATCHED, solve
from tracker.kernels.association import link_candidates
from tracker.kernels.candidates import build_index, find_near
from tracker.kernels.compiler import inlined, kernel
from tracker.kernels.filter import correct, corners, forecast, map_point, move_with_camera, start
from tracker.kernels.intake import BAD_SHAPE, BAD_TIME, MAX_SECONDS, NEEDS_EDGES, NEEDS_ROOM, take_detections
from tracker.kernels.lifecycle import (
    begin,
    confirm_if_proven,
    is_overdue,
    is_stationary,
    lifetime,
    note_sighting,
)
from tracker.kernels.overlap import Box, area, box_at, box_iou, intersection
from tracker.kernels.report import close_report, report_ended, report_track
from tracker.kernels.state import X, Y, Engine, Record

NEXT_FRAME = -np.inf  # in place of a timestamp: one frame after the last
HAS_NEW_INVALID = 1 << 40  # added to the step's result in the first frame that has an invalid box


@kernel
def step(engine: Engine, rows: np.ndarray, timestamp: float) -> int:
    """Track rows (N, 4..6). Returns the report's length, or a refusal from intake.py."""
    settings, scene = engine.settings[0], engine.scene[0]
    now = timestamp
    if timestamp == NEXT_FRAME:
        now = scene.time + 1 / settings.fps if scene.frames else 0.0
    if not abs(now) < MAX_SECONDS or (scene.frames and now < scene.time):
        return BAD_TIME
    if len(rows) and not 4 <= rows.shape[1] <= 6:
        return BAD_SHAPE
    if len(rows) > len(engine.detections) or scene.tracks + len(rows) > len(engine.tracks):
        return NEEDS_ROOM
    refusal, invalid, score_mass, score_moment = take_detections(
        settings, scene, rows, engine.detections, engine.boxes
    )
    if refusal:
        return refusal

    if scene.camera_moved:
        _follow_camera(engine)
    scene.previous_time, scene.time = scene.time, now
    if not _match(engine):
        scene.time = scene.previous_time
        return NEEDS_EDGES
    reported = _continue_tracks(engine)
    old_tracks = scene.tracks
    reported = _start_tracks(engine, reported)
    ended = _end_tracks(engine, reported, old_tracks)
    learn_habits(settings, scene, engine.habits)

    first_invalid = invalid > 0 and scene.invalid_detections == 0
    scene.period = max(now - scene.previous_time if scene.frames else 0.0, 1 / settings.fps)
    scene.frames += 1
    scene.score_mass, scene.score_moment = score_mass, score_moment
    scene.valid_detections += len(rows) - invalid
    scene.invalid_detections += invalid
    return close_report(engine.report, reported, ended, invalid) + first_invalid * HAS_NEW_INVALID


@inlined
def _follow_camera(engine: Engine) -> None:
    for slot in range(engine.scene[0].tracks):
        track = engine.tracks[slot]
        move_with_camera(engine.filters[slot], engine.camera)
        track.still_x, track.still_y = map_point(engine.camera, track.still_x, track.still_y, 1.0)
    engine.scene[0].camera_moved = False  # A frame that is tried again with more room must not move twice.


@inlined
def _match(engine: Engine) -> bool:
    """Pair tracks with detections; again if the pairs show that the camera jolted. False if out of edges."""
    settings, scene, graph = engine.settings[0], engine.scene[0], engine.graph
    for slot in range(scene.tracks):
        track = engine.tracks[slot]
        forecast(
            settings,
            engine.habits,
            engine.filters[slot],
            engine.forecasts[slot],
            scene.time - track.seen,
            scene.previous_time - track.seen,
            is_stationary(track),
        )
    build_index(engine.nearby, engine.boxes, scene.detections)
    jolt_x = jolt_y = 0.0
    for attempt in range(2):
        if not link_candidates(
            settings,
            scene,
            engine.tracks,
            engine.filters,
            engine.forecasts,
            engine.detections,
            engine.boxes,
            engine.nearby,
            graph,
        ):
            return False
        solve(graph, scene.tracks, scene.detections, 0.0, settings.matcher)
        if attempt or settings.jolt == 0:
            break
        jolt_x, sides_x = follow_jolt(
            settings,
            scene,
            engine.habits,
            engine.tracks,
            engine.forecasts,
            engine.detections,
            engine.boxes,
            graph.rows,
            np.int64(X),
        )
        jolt_y, sides_y = follow_jolt(
            settings,
            scene,
            engine.habits,
            engine.tracks,
            engine.forecasts,
            engine.detections,
            engine.boxes,
            graph.rows,
            np.int64(Y),
        )
        for slot in range(scene.tracks):
            engine.forecasts[slot, X].position += jolt_x
            engine.forecasts[slot, Y].position += jolt_y
        if sides_x + sides_y < settings.jolt_rematch:
            break
    if jolt_x or jolt_y:
        for slot in range(scene.tracks):
            engine.filters[slot, X].position += jolt_x * settings.jolt_lost
            engine.filters[slot, Y].position += jolt_y * settings.jolt_lost
    return True


@inlined
def _continue_tracks(engine: Engine) -> int:
    settings, scene = engine.settings[0], engine.scene[0]
    reported = 0
    for slot in range(scene.tracks):
        column = engine.graph.rows[slot]["column"]
        if column == UNMATCHED:
            continue
        track, axes, ahead = engine.tracks[slot], engine.filters[slot], engine.forecasts[slot]
        box, detection = box_at(engine.boxes, column), engine.detections[column]
        unseen = scene.time - track.seen
        leapt = (
            track.hits == 1 and settings.leap > 0 and -engine.graph.rows[slot]["cost"] < 1e-4 and unseen > 0
        )
        if leapt:
            for axis in (X, Y):
                spread = (settings.leap * axes[axis + 2].position) ** 2
                ahead[axis].variance += spread
                ahead[axis].covariance += spread / unseen
                ahead[axis].velocity_variance += spread / unseen**2
        steady = track.hits >= 3 and track.seen == scene.previous_time and track.id > 0
        correct(
            settings,
            engine.habits,
            ahead,
            axes,
            box,
            detection.confidence,
            unseen,
            scene.time - track.born,
            steady,
        )
        note_sighting(settings, track, axes, detection, scene.time)
        if track.hits == 5 and track.id > 0 and settings.speed_rate > 0:
            learn_speed(settings, engine.habits, axes)
        if track.id == 0 and not leapt:
            evidence = _evidence(engine, column)
            if settings.weigh_cues:
                evidence += settings.steadiness * (box_iou(corners(ahead), box) - settings.usual_overlap)
                evidence *= (max(unseen, 0.01) * 10) ** settings.evidence_time
            confirm_if_proven(settings, scene, track, evidence)
        if track.id > 0:
            report_track(
                engine.report,
                reported,
                track,
                axes,
                _shown_box(settings, axes, box),
                detection.row,
                scene.time,
            )
            reported += 1
    return reported


@inlined
def _start_tracks(engine: Engine, reported: int) -> int:
    settings, scene = engine.settings[0], engine.scene[0]
    for column in range(scene.detections):
        detection = engine.detections[column]
        if (
            engine.graph.columns[column]["row"] != UNMATCHED
            or detection.score < settings.start_score
            or detection.confidence < settings.start_confidence
        ):
            continue
        evidence = _evidence(engine, column)
        if evidence < settings.start_evidence:
            continue
        track, axes, box = (
            engine.tracks[scene.tracks],
            engine.filters[scene.tracks],
            box_at(engine.boxes, column),
        )
        scene.tracks += 1
        begin(track, scene, detection, box)
        start(settings, engine.habits, axes, box, detection.confidence)
        note_sighting(settings, track, axes, detection, scene.time)
        confirm_if_proven(settings, scene, track, evidence)
        if track.id > 0:
            report_track(engine.report, reported, track, axes, box, detection.row, scene.time)
            reported += 1
    return reported


@inlined
def _evidence(engine: Engine, column: int) -> float:
    """How much a detection speaks for a new object: its confidence, less its overlap with a better box."""
    settings, detection = engine.settings[0], engine.detections[column]
    if not settings.weigh_cues:
        return 0.0
    box, overlap, inside = box_at(engine.boxes, column), 0.0, 0.0
    for candidate in range(find_near(engine.nearby, box)):
        other = engine.nearby.found[candidate]
        rival, holder = engine.detections[other], engine.graph.columns[other]["row"]
        tracked = holder != UNMATCHED and engine.tracks[holder].id > 0
        if other == column or not (tracked or (rival.score, column) > (detection.score, np.int64(other))):
            continue
        shared = box_iou(box, box_at(engine.boxes, other))
        if rival.label == detection.label:
            overlap = max(overlap, shared)
            inside = max(inside, intersection(box, box_at(engine.boxes, other)) / area(box))
        if shared > settings.duplicate_overlap and not (
            settings.separate_classes and rival.label != detection.label
        ):
            return -1.0
    return (
        detection.confidence
        - settings.neutral_confidence
        - settings.crowding_cost * overlap
        - settings.inside_cost * inside
    )


@inlined
def _shown_box(settings: Record, axes: np.ndarray, box: Box) -> Box:
    smooth, share = corners(axes), settings.smoothing
    return (
        box[0] + share * (smooth[0] - box[0]),
        box[1] + share * (smooth[1] - box[1]),
        box[2] + share * (smooth[2] - box[2]),
        box[3] + share * (smooth[3] - box[3]),
    )


@inlined
def _end_tracks(engine: Engine, reported: int, old_tracks: int) -> int:
    """Drop the tracks whose time is up, keeping the others in order. Returns how many had an id."""
    settings, scene = engine.settings[0], engine.scene[0]
    kept = ended = 0
    for slot in range(scene.tracks):
        track = engine.tracks[slot]
        expired = track.seen < scene.time and scene.time - track.seen > lifetime(settings, track)
        if expired or (track.id == 0 and track.evidence < settings.give_up_evidence):
            if track.id > 0:
                report_ended(engine.report, reported, ended, track.id)
                ended += 1
            continue
        if kept < slot:
            engine.tracks[kept] = track
            for axis in range(4):
                engine.filters[kept, axis] = engine.filters[slot, axis]
        kept += 1
    scene.tracks = kept
    return ended


@kernel
def report_forecasts(engine: Engine, now: float, lost: bool) -> int:
    """Report where confirmed tracks should be at `now`: those seen in the last frame, or the `lost` ones."""
    settings, scene = engine.settings[0], engine.scene[0]
    reported = 0
    for slot in range(scene.tracks):
        track, ahead = engine.tracks[slot], engine.forecasts[slot]
        if track.id > 0 and (track.seen < scene.time) == lost and not is_overdue(settings, scene, track, now):
            forecast(
                settings,
                engine.habits,
                engine.filters[slot],
                ahead,
                now - track.seen,
                scene.time - track.seen,
                is_stationary(track),
            )
            report_track(engine.report, reported, track, ahead, corners(ahead), -1, now)
            reported += 1
    return close_report(engine.report, reported, 0, 0)
