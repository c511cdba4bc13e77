"""What follows from a frame's matches: tracks are continued, started and ended."""

import numpy as np

from tracker.kernels.assignment.sparse import UNMATCHED
from tracker.kernels.compiler import inlined
from tracker.kernels.engine.amodal import start_amodal, update_amodal
from tracker.kernels.engine.appearance import remember_look
from tracker.kernels.engine.borders import cut_sides, resize_at_cuts
from tracker.kernels.engine.cues import note_changes
from tracker.kernels.engine.entries import ENTRY_HITS, expect_entry, note_entry
from tracker.kernels.engine.evidence import (
    confirm_if_proven,
    evidence_in_box,
    evidence_in_sighting,
    is_given_up,
)
from tracker.kernels.engine.kalman import corners, update, widen_toward
from tracker.kernels.engine.leaps import has_leapt
from tracker.kernels.engine.lifecycle import begin, is_steady, last_box, lifetime, note_sighting
from tracker.kernels.engine.motion import start_filters, start_rotation, update_rotation
from tracker.kernels.engine.noise_model import note_innovations
from tracker.kernels.engine.points import follow_point
from tracker.kernels.engine.poses import remember_pose
from tracker.kernels.engine.report import report_ended, report_track, shown_box
from tracker.kernels.engine.shapes import NO_PADDING, compare, outline
from tracker.kernels.engine.state import Engine
from tracker.kernels.geometry.overlap import Box, box_at
from tracker.kernels.lanes import prefetch

SWARM = 2048  # More detections start their tracks from left to right, so that neighbours share the cache.
PREFETCH_TRACKS = 6
MAX_SAMPLES = 32  # tracks a frame that the noise and the cues are learnt from


@inlined
def continue_tracks(engine: Engine, any_leaps: bool, vectors: np.ndarray) -> int:
    """Update the matched tracks. Returns how many were reported."""
    settings, scene = engine.settings[0], engine.scene[0]
    reported, sample_mask = 0, _sample_mask(scene.tracks)
    for slot in range(scene.tracks):
        track, column = engine.tracks[slot], engine.graph.rows[slot]["column"]
        _prefetch_match(engine, slot + PREFETCH_TRACKS)
        if column == UNMATCHED:
            track.misses += 1
            continue
        axes, box, detection = engine.filters[slot], box_at(engine.boxes, column), engine.detections[column]
        unseen = scene.time - track.seen
        is_sample = settings.learning_rate > 0 and track.serial & sample_mask == 0 and is_steady(scene, track)
        is_leap = any_leaps and has_leapt(engine, slot)
        overlap = _follow(engine, slot, column, is_sample, is_leap)
        if is_leap:
            track.evidence = min(track.evidence, 0.0)  # Two chance boxes can make a leap.
        elif track.id == 0 and settings.weigh_cues:
            track.evidence += evidence_in_sighting(settings, evidence_in_box(engine, column), overlap, unseen)
        remember_pose(engine, slot, column)
        remember_look(engine, slot, detection, vectors, unseen)
        was_missed = track.misses > 0
        note_sighting(track, axes, detection, box, scene.time)
        if track.id == 0:
            confirm_if_proven(engine, track, was_missed)
        if settings.weigh_cues and engine.points is None:
            update_amodal(engine.amodal[slot], axes, unseen, scene.time - track.born)
            if track.hits == ENTRY_HITS and track.id > 0:
                note_entry(engine, track, axes)
        detection.serial, detection.id = track.serial, track.id
        if track.id > 0:
            shown = shown_box(settings, corners(axes), box, detection.confidence)
            _report(engine, reported, slot, detection.row, shown)
            reported += 1
    return reported


@inlined
def _prefetch_match(engine: Engine, slot: int) -> None:
    """Detections come in any order, and those of a large crowd do not fit the cache."""
    if slot < engine.scene[0].tracks:
        column = engine.graph.rows[slot]["column"]
        prefetch(engine.boxes, column)
        prefetch(engine.detections, column)
        prefetch(engine.detections, column + 1)  # for the end of the record


@inlined
def _follow(engine: Engine, slot: int, column: int, is_sample: bool, is_leap: bool) -> float:
    """Take a detection into a track's filters, and learn from a sample. Returns how well it was foreseen."""
    if engine.points is not None:
        follow_point(engine, engine.points[0], slot, column, is_sample)
        return 1.0
    settings, track, predicted = engine.settings[0], engine.tracks[slot], engine.predictions[slot]
    box, confidence, overlap = box_at(engine.boxes, column), engine.detections[column].confidence, 1.0
    if settings.weigh_cues:
        resize_at_cuts(predicted, box, cut_sides(engine.borders, last_box(track), corners(predicted)))
    if is_sample:
        changes = compare(engine, slot, corners(predicted), column, box, NO_PADDING)[1]
        note_changes(engine.scene[0], engine.cues, changes)
    if is_leap:
        widen_toward(predicted, box, engine.scene[0].time - track.seen)
    elif track.id == 0:
        overlap = compare(engine, slot, corners(predicted), column, box, NO_PADDING)[0]
    elif is_sample:
        note_innovations(settings, engine.noise_model[0], predicted, track, box, confidence)
    update(settings, engine.noise_model[0], predicted, engine.filters[slot], box, confidence)
    update_rotation(engine, slot, column, is_sample)
    return overlap


@inlined
def _report(engine: Engine, place: int, slot: int, row: int, box: Box) -> None:
    box = outline(engine, place, slot, row, box)
    report_track(
        engine.report, place, engine.tracks[slot], engine.filters[slot], box, row, engine.scene[0].time
    )


@inlined
def _sample_mask(tracks: int) -> int:
    """In a crowd, the tracks whose serial has these bits clear are sample enough."""
    mask = 0
    while tracks > MAX_SAMPLES * (mask + 1):
        mask = 2 * mask + 1
    return mask


@inlined
def start_tracks(engine: Engine, reported: int, vectors: np.ndarray) -> int:
    """Begin a track on each unmatched detection that may be a new object. Returns the new `reported`."""
    settings, scene = engine.settings[0], engine.scene[0]
    is_swarm = scene.detections > SWARM
    for place in range(scene.detections):
        column = int(np.int64(engine.nearby.order[place])) if is_swarm else place
        detection, taken = engine.detections[column], engine.graph.columns[column]["row"] != UNMATCHED
        if taken | (detection.score < settings.start_score):
            continue
        evidence = evidence_in_box(engine, column)
        if evidence < 0:
            continue
        slot, box = scene.tracks, box_at(engine.boxes, column)
        track, axes = engine.tracks[slot], engine.filters[slot]
        scene.tracks += 1
        begin(track, scene, detection, box, evidence)
        start_filters(engine, axes, box, detection.confidence)
        start_rotation(engine, slot, column)
        remember_pose(engine, slot, column)
        expect_entry(engine, axes)
        start_amodal(engine.amodal[slot], axes)
        remember_look(engine, slot, detection, vectors, 0.0)
        note_sighting(track, axes, detection, box, scene.time)
        confirm_if_proven(engine, track, False)
        detection.serial, detection.id = track.serial, track.id
        if track.id > 0:
            _report(engine, reported, slot, detection.row, box)
            reported += 1
    return reported


@inlined
def end_tracks(engine: Engine, reported: int) -> int:
    """Drop the tracks that are over, keeping the others in order. Returns how many had an id."""
    settings, scene = engine.settings[0], engine.scene[0]
    kept = ended = 0
    for slot in range(scene.tracks):
        track = engine.tracks[slot]
        if track.id > 0 and track.misses and scene.time - track.seen > lifetime(settings, scene, track):
            report_ended(engine.report, reported, ended, track.id)
            ended += 1
        elif track.id > 0 or not is_given_up(settings, track):
            if kept < slot:
                _move_track(engine, slot, kept)
            kept += 1
    scene.tracks = kept
    return ended


@inlined
def _move_track(engine: Engine, source: int, target: int) -> None:
    engine.tracks[target] = engine.tracks[source]
    engine.filters[target] = engine.filters[source]
    engine.amodal[target] = engine.amodal[source]
    for place in range(len(engine.mean_look)):
        engine.looks[target, place] = engine.looks[source, place]
    if engine.rotation is not None:
        engine.rotation.filters[target] = engine.rotation.filters[source]
    if engine.poses is not None:
        for joint in range(engine.poses.remembered.shape[1]):
            engine.poses.remembered[target, joint] = engine.poses.remembered[source, joint]
