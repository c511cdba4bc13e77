"""When a new track has been seen well enough to get an id."""

import numpy as np

from tracker.kernels.assignment.sparse import UNMATCHED
from tracker.kernels.compiler import inlined
from tracker.kernels.engine.calibration import junk_score
from tracker.kernels.engine.shapes import areas_of
from tracker.kernels.engine.state import Engine
from tracker.kernels.geometry.box_index import find_near
from tracker.kernels.geometry.overlap import box_at, iou_of_areas
from tracker.kernels.records import Record

DUPLICATE = -1.0  # the evidence of a second box on an object that has a better one
DUPLICATE_OVERLAP = 0.7
GIVE_UP_EVIDENCE = -0.25
MAX_TENTATIVE_MISSES = 3  # frames in a row, so that what is seen only now and then gets an id too
FULL_WEIGHT_SECONDS = 0.1  # Sightings closer together than this repeat each other's errors, and count less.
MAX_WEIGHT = 1.5
JUNK_GAIN = 0.35  # the most that a box of twice the junk score gives beyond a faint one


@inlined
def evidence_in_box(engine: Engine, column: int) -> float:
    """How much a detection speaks for a new object: its confidence, less for lying on or inside a better box.

    A faint box speaks a little, so that a steady one gets an id in time. One near junk speaks no more.
    """
    settings, detection = engine.settings[0], engine.detections[column]
    if not settings.weigh_cues:
        return 0.0
    box, crowding = box_at(engine.boxes, column), 0.0
    for candidate in range(find_near(engine.nearby, box)):
        other = engine.nearby.found[candidate]
        if other == column or not _outranks(engine, other, column):
            continue
        shared, own_area, other_area = areas_of(engine, column, other)
        overlap = iou_of_areas(shared, own_area, other_area) / DUPLICATE_OVERLAP
        alike = engine.detections[other].label == detection.label
        if overlap > 1 and (alike or not settings.separate_classes):
            return DUPLICATE
        if alike and shared > 0:
            crowding = max(crowding, overlap**2, (shared / own_area) ** 4)
    relative = max(detection.confidence - settings.neutral_confidence, settings.faint_evidence)
    margin = detection.score / junk_score(settings) - 1
    absolute = settings.faint_evidence + (JUNK_GAIN * margin**2 if margin > 0 else margin)
    return min(relative, absolute) - settings.crowding_cost * crowding


@inlined
def evidence_in_sighting(settings: Record, in_box: float, overlap: float, unseen: float) -> float:
    """A later sighting speaks less if its `overlap` with the prediction is poor."""
    weight = min(np.sqrt(max(unseen / FULL_WEIGHT_SECONDS, 0.1)), MAX_WEIGHT)
    shortfall = max(settings.usual_overlap - overlap, 0.0) / max(weight, 1.0)  # Time excuses some of it.
    return weight * in_box - settings.steadiness * shortfall


@inlined
def confirm_if_proven(engine: Engine, track: Record, was_missed: bool) -> None:
    settings, scene = engine.settings[0], engine.scene[0]
    needed = settings.confirm_evidence
    if engine.rotation is not None:
        needed += settings.rotated_clutter_evidence * max(scene.clutter, 0.0)
    if scene.frames == 0:  # What is in view at the start had no chance to be seen before.
        proven = track.score >= settings.opening_score and track.evidence >= needed / 2
    else:
        seen_enough = track.hits >= settings.confirm_hits + was_missed or track.score > settings.sure_score
        proven = seen_enough and track.evidence >= needed
    if proven and track.score >= min(settings.start_score, junk_score(settings)):
        scene.last_id += 1
        track.id = scene.last_id


@inlined
def is_given_up(settings: Record, track: Record) -> bool:
    """Of a track that has no id yet."""
    return track.misses > MAX_TENTATIVE_MISSES * settings.weigh_cues or track.evidence <= GIVE_UP_EVIDENCE


@inlined
def _outranks(engine: Engine, column: int, other: int) -> bool:
    """Whether a detection has a confirmed track, or else the higher score. Ties go to the earlier row."""
    holder = engine.graph.columns[column]["row"]
    if holder != UNMATCHED and engine.tracks[holder].id > 0:
        return True
    score, other_score = engine.detections[column].score, engine.detections[other].score
    return score > other_score or (score == other_score and column < other)
