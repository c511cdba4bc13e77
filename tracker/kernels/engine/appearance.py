"""What a detection's look says for or against a track, and how far looks can be trusted in this footage.

The trust is learnt from how far a track's memory usually is from its own next box, and from other objects.
Where the two are alike, as among uniforms, or with vectors of noise, looks have no say.
"""

import numpy as np

from tracker.kernels.assignment.sparse import UNMATCHED
from tracker.kernels.compiler import inlined
from tracker.kernels.engine.lifecycle import last_box
from tracker.kernels.engine.shapes import areas_of
from tracker.kernels.engine.state import Engine
from tracker.kernels.engine.vectors import blend, distance, set_centre, set_scale, squared_length
from tracker.kernels.geometry.box_index import find_near
from tracker.kernels.geometry.overlap import box_at, box_iou
from tracker.kernels.records import Record, X, Y

Moments = tuple[float, float, float]  # samples, mean, variance

MEAN_MEMORY, DISTANCE_MEMORY = 5000.0, 1000.0  # in clear boxes
MAX_SAMPLES = 16  # tracks a frame that the trust is learnt from
MIN_DEVIATION = 0.02  # of the distances
# A separation counts only beyond so many standard errors, and beyond what a passing look gives, such as the
# way that one of a shoal of fish is facing.
CHANCE_ERRORS, PASSING_SEPARATION = 1.8, 0.8
MAX_MATCH = 1.0  # either way from neutral, in steps from a stranger's usual distance to a track's own
USUAL_GAP, MAX_BELIEF = 3.3, 3.0  # The first is in deviations of a track's own distance.
IN_PLACE_OVERLAP = 0.7
YOUNG_HITS = 5
COVER_COST = 0.6  # A box that another covers wholly may still be the one in front.


@inlined
def take_looks(engine: Engine, vectors: np.ndarray) -> int:
    """Make this frame's vectors (N, W) and the memories comparable. Returns how many were not finite."""
    scene, invalid = engine.scene[0], 0
    scene.mean_squares = squared_length(engine.mean_look)
    for column in range(scene.detections):
        detection = engine.detections[column]
        invalid += not set_scale(detection, vectors[detection.row])
        set_centre(detection, vectors[detection.row], engine.mean_look, scene)
        detection.clearness = _clearness(engine, column) if detection.look_scale else 0.0
    for slot in range(scene.tracks):
        set_centre(engine.tracks[slot], engine.looks[slot], engine.mean_look, scene)
    return invalid


@inlined
def likeness(engine: Engine, slot: int, column: int, vectors: np.ndarray) -> float:
    """Of a track and a detection: above 0 if their looks speak for the pair, below if against."""
    if not len(vectors):
        return 0.0
    scene, track, detection = engine.scene[0], engine.tracks[slot], engine.detections[column]
    missed = scene.previous_time - track.seen
    alike = compare_looks(engine, track, engine.looks[slot], detection, vectors[detection.row], missed)
    # The look of what was just seen changes when something passes in front. So it is held firmly against
    # a pair only if it is an embedding, and the box has jumped too, as when one leaves and another comes.
    if alike < 0 and missed == 0 and scene.has_embeddings:
        has_jumped = box_iou(last_box(track), box_at(engine.boxes, column)) < IN_PLACE_OVERLAP
        alike *= _firmness(scene) if has_jumped else 1.0
    # A track of few boxes is often a second one on the same object, which looks just as much like it.
    return min(alike, alike * (track.hits + YOUNG_HITS / 2) / (track.hits + YOUNG_HITS))


@inlined
def compare_looks(
    engine: Engine, old: Record, memory: np.ndarray, new: Record, vector: np.ndarray, missed: float
) -> float:
    """Less is asked of a look after a gap. Of an unclear one less is asked, and less is believed."""
    settings, scene = engine.settings[0], engine.scene[0]
    if not (scene.look_trust and old.look_scale and new.look_scale):
        return 0.0
    apart = distance(scene, old, memory, new, vector)
    match = (scene.others_mean - apart) / (scene.others_mean - scene.own_mean)
    neutral = settings.look_neutral - settings.look_lost_slack * min(missed, 1.0)
    neutral -= settings.look_unclear_slack * (1 - new.clearness)
    doubt = settings.look_unclear_doubt
    belief = scene.look_trust * (1 - doubt * (1 - old.clearness)) * (1 - doubt * (1 - new.clearness))
    if match < neutral and missed > 0:
        belief *= _firmness(scene)
    return belief * min(max(match - neutral, -MAX_MATCH), MAX_MATCH)


@inlined
def _firmness(scene: Record) -> float:
    """Where no track ever looks like a stranger, looking like one all but rules a pair out."""
    gap = (scene.others_mean - scene.own_mean) / (np.sqrt(scene.own_variance) + MIN_DEVIATION)
    return min(max(gap / USUAL_GAP, 1.0) ** 2, MAX_BELIEF)


@inlined
def learn_trust(engine: Engine, vectors: np.ndarray) -> None:
    """Between the match and the update: hold tracks against their own boxes, and against others'."""
    scene = engine.scene[0]
    own_distances = scene.own_samples, scene.own_mean, scene.own_variance
    others_distances = scene.others_samples, scene.others_mean, scene.others_variance
    stride = scene.tracks // MAX_SAMPLES + 1
    for slot in range(scene.frames % stride, scene.tracks, stride):
        column = engine.graph.rows[slot]["column"]
        if column != UNMATCHED and engine.tracks[slot].look_scale and engine.detections[column].look_scale:
            own_distances = _with_sample(own_distances, engine, slot, column, vectors)
            other = _follower(engine, slot)
            if other != UNMATCHED:
                others_distances = _with_sample(others_distances, engine, slot, other, vectors)
    scene.own_samples, scene.own_mean, scene.own_variance = own_distances
    scene.others_samples, scene.others_mean, scene.others_variance = others_distances
    deviation = np.sqrt((scene.own_variance + scene.others_variance) / 2) + MIN_DEVIATION
    chance = CHANCE_ERRORS / np.sqrt(min(scene.own_samples, scene.others_samples) + 1e-9)
    separation = (scene.others_mean - scene.own_mean) / deviation - np.hypot(chance, PASSING_SEPARATION)
    scene.look_trust = min(max(separation / engine.settings[0].look_separation, 0.0), 1.0)


@inlined
def remember_look(engine: Engine, slot: int, detection: Record, vectors: np.ndarray, unseen: float) -> None:
    """A hidden or overlapped box adds little to the memory, and pushes as little out."""
    if not (len(vectors) and detection.look_scale):
        return
    settings, scene, track = engine.settings[0], engine.scene[0], engine.tracks[slot]
    vector, weight = vectors[detection.row], _weight(detection.clearness)
    track.look_weight *= np.exp(-weight * min(unseen / settings.look_seconds, 1.0))
    add_look(track, engine.looks[slot], vector, detection.look_scale, detection.clearness)
    scene.mean_samples = min(scene.mean_samples + weight, MEAN_MEMORY)
    blend(engine.mean_look, vector, detection.look_scale, weight / scene.mean_samples)


@inlined
def add_look(owner: Record, memory: np.ndarray, vector: np.ndarray, scale: float, clearness: float) -> None:
    owner.look_weight += _weight(clearness)
    share = _weight(clearness) / owner.look_weight
    owner.clearness += share * (clearness - owner.clearness)
    blend(memory, vector, scale, share)
    set_scale(owner, memory)


@inlined
def _weight(clearness: float) -> float:
    return max(clearness * np.sqrt(clearness), 1e-3)


@inlined
def _clearness(engine: Engine, column: int) -> float:
    """The box's confidence, less for what other boxes cover of it."""
    box, clear = box_at(engine.boxes, column), engine.detections[column].confidence
    for candidate in range(find_near(engine.nearby, box)):
        other = engine.nearby.found[candidate]
        if other != column:
            shared, own, _ = areas_of(engine, column, other)
            covered = shared / own if shared > 0 else 0.0
            clear *= 1 - COVER_COST * covered * engine.detections[other].confidence
    return clear


@inlined
def _follower(engine: Engine, slot: int) -> int:
    """The box of another track that is nearest to where this one's memory was taken.

    It has the same light and ground, so a look that tells only of the place earns no trust.
    """
    scene, axes = engine.scene[0], engine.predictions[slot]
    lag = min((scene.time - engine.tracks[slot].born) / 2, engine.settings[0].look_seconds)
    x, y = axes.position[X] - lag * axes.velocity[X], axes.position[Y] - lag * axes.velocity[Y]
    nearest, least = UNMATCHED, np.inf
    for column in range(scene.detections):
        box, holder = box_at(engine.boxes, column), engine.graph.columns[column]["row"]
        away = (box[0] + box[2] - 2 * x) ** 2 + (box[1] + box[3] - 2 * y) ** 2
        if away < least and UNMATCHED != holder != slot and engine.detections[column].look_scale:
            nearest, least = column, away
    return nearest


@inlined
def _with_sample(moments: Moments, engine: Engine, slot: int, column: int, vectors: np.ndarray) -> Moments:
    (samples, mean, variance), detection = moments, engine.detections[column]
    apart = distance(
        engine.scene[0], engine.tracks[slot], engine.looks[slot], detection, vectors[detection.row]
    )
    samples = min(samples + detection.clearness, DISTANCE_MEMORY)
    rate, change = detection.clearness / (samples + 1e-9), apart - mean
    return samples, mean + rate * change, (1 - rate) * (variance + rate * change**2)
