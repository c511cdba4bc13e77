"""A track's life: birth, its class, standing still, and its end."""

from tracker.kernels.compiler import inlined
from tracker.kernels.engine.state import HEIGHT, NO_SIGNS, WIDTH
from tracker.kernels.geometry.overlap import Box
from tracker.kernels.records import Record, X, Y

STILL_SECONDS = 2.0  # in one place before a track counts as stationary
STILL_SIDES = 0.25  # how far it may wander meanwhile
PATIENCE = 2.0  # seconds of extra life for each second that it has been stationary
MIN_GAP_SECONDS = 1.0  # A pause this short between two frames ends no track by itself.
MAX_VOTES = 200.0  # An old verdict on the class can still be overturned.


@inlined
def is_stationary(track: Record) -> bool:
    return track.seen - track.still_since >= STILL_SECONDS


@inlined
def is_parked(settings: Record, track: Record, last_frame: float) -> bool:
    """Whether the track was lost while it stood still, and so is taken to be there yet."""
    return track.seen < last_frame and is_stationary(track) and settings.parked_seconds > 0


@inlined
def is_steady(scene: Record, track: Record) -> bool:
    """Whether the track's prediction can be trusted: it is confirmed, has a velocity, and was just seen."""
    return (track.id > 0) & (track.hits >= 3) & (track.seen == scene.previous_time)


@inlined
def lifetime(settings: Record, scene: Record, track: Record) -> float:
    """Seconds that the track may go unseen: up to twice as many where embeddings or the scene promise it."""
    earned = settings.lost_seconds + PATIENCE * (track.seen - track.still_since - STILL_SECONDS)
    usual = settings.lost_seconds * (1 + max(scene.has_embeddings * scene.look_trust, scene.closedness))
    return max(usual, min(earned, settings.parked_seconds))


@inlined
def is_overdue(settings: Record, scene: Record, track: Record, now: float) -> bool:
    """Whether the track's time ran out between frames, so that it may not be matched any more."""
    unseen = now - track.seen - 1.5 * scene.period
    return unseen > MIN_GAP_SECONDS and unseen > lifetime(settings, scene, track)


@inlined
def last_box(track: Record) -> Box:
    return track.last_x1, track.last_y1, track.last_x2, track.last_y2


@inlined
def begin(track: Record, scene: Record, detection: Record, box: Box, evidence: float) -> None:
    scene.serials += 1
    track.id, track.serial, track.hits, track.evidence = 0, scene.serials, 0, evidence
    track.innovation_signs = NO_SIGNS
    track.born = track.still_since = scene.time
    track.first_x1, track.first_y1, track.first_x2, track.first_y2 = box
    track.still_x, track.still_y = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2
    track.label = track.rival_label = detection.label
    track.votes = track.rival_votes = track.look_weight = track.look_scale = 0.0


@inlined
def note_sighting(track: Record, axes: Record, detection: Record, box: Box, now: float) -> None:
    track.hits, track.misses = track.hits + 1, 0
    track.last_x1, track.last_y1, track.last_x2, track.last_y2 = box
    track.seen, track.score = now, detection.score
    track.confidence = detection.confidence
    _vote(track, detection)
    note_place(track, axes.position[X], axes.position[Y], axes.position[WIDTH], axes.position[HEIGHT])


@inlined
def note_place(track: Record, x: float, y: float, width: float, height: float) -> None:
    """A track that has left the place where it stood begins to stand here."""
    if (abs(x - track.still_x) > STILL_SIDES * width) | (abs(y - track.still_y) > STILL_SIDES * height):
        track.still_x, track.still_y, track.still_since = x, y, track.seen


@inlined
def _vote(track: Record, detection: Record) -> None:
    """Scores are summed for the leading class and one rival; a third class wears the rival down."""
    if detection.label == track.label:
        track.votes += detection.score
    elif detection.label == track.rival_label:
        track.rival_votes += detection.score
    elif detection.score < track.rival_votes:
        track.rival_votes -= detection.score
    else:
        track.rival_label, track.rival_votes = detection.label, detection.score
    if track.rival_votes > track.votes:
        track.label, track.rival_label = track.rival_label, track.label
        track.votes, track.rival_votes = track.rival_votes, track.votes
    if track.votes > MAX_VOTES:
        track.votes, track.rival_votes = track.votes / 2, track.rival_votes / 2
