"""The engine's memory: what it keeps between frames, and the scratch that it reuses within one."""

from typing import NamedTuple

import numpy as np

from tracker.kernels.assignment.sparse import Graph
from tracker.kernels.geometry.box_index import BoxIndex
from tracker.kernels.geometry.overlap import POINT, ROTATED, UPRIGHT
from tracker.kernels.pinning import FixedRows
from tracker.kernels.records import record
from tracker.limits import MAX_COORDINATE

WIDTH, HEIGHT = 2, 3  # A track's filters are for X, Y and these.
LENGTH, BREADTH, ANGLE = range(3)  # of a rotated box; the length lies along the angle, and may be the shorter
NO_VECTORS = np.empty((0, 0), np.float32)


# A track's four Kalman filters, as they stood when it was last seen. Each field has a number for each axis.
FILTERS = record(fours="position velocity variance covariance velocity_variance")

# The filters of a rotated box's sides and angle, and their last innovations. The idle fourth axis repeats the
# angle, which keeps it finite.
FORM_FILTERS = record(fours="innovation position velocity variance covariance velocity_variance")

KEYPOINT = record("x y confidence")

# The amodal box along x and y: the whole object, of which a detection may show only a part.
AMODAL = record(pairs="position velocity side")

# How clear a look is, and what makes its vector comparable; see appearance.py and vectors.py.
NORM = "clearness look_scale look_along look_length"

# Every track has a serial. Its id is 0 until it is confirmed.
TRACK = record(
    "born seen evidence score confidence votes rival_votes still_since still_x still_y "
    "first_x1 first_y1 first_x2 first_y2 last_x1 last_y1 last_x2 last_y2 "
    f"look_weight {NORM}",
    "id serial hits misses label rival_label innovation_signs",
)
NO_SIGNS = -1  # in place of a bit for each axis, before the first innovation

# `serial` and `id` are of the track that took it.
DETECTION = record(f"score confidence {NORM}", "row label serial id")

# The trust in looks, the size of their mean, and the moments of a track's distances; see appearance.py.
LEARNT_OF_LOOKS = (
    "look_trust mean_samples mean_squares own_samples own_mean own_variance "
    "others_samples others_mean others_variance"
)

# What users are warned of, each in one frame only: an invalid box; an embedding that is not finite; many
# boxes, and none good enough.
NOTICES = "first_invalid first_unreadable none_good"

# `clutter` is from -0.5, where all boxes are tracked, to 0.5, where many are strays.
# `closedness` is learnt of points only, and nears 1 where hardly any is new.
# Calls without a timestamp count on from `clock_time` at `clock_frame`. `culprit` is a refused frame's row.
SCENE = record(
    "time previous_time period clock_time pan_x pan_y score_squares score_cubes "
    "noise_samples cue_samples clutter stray_boxes tracked_boxes closedness " + LEARNT_OF_LOOKS,
    "frames clock_frame tracks serials last_id valid_detections invalid_detections "
    "invalid_embeddings has_embeddings entries detections camera_moved culprit " + NOTICES,
)

# For each axis: two learnt factors, the variances that follow from them (measurement noise, and process noise
# in position and velocity), and sums over the normalised innovations of this frame's `samples`.
NOISE_MODEL = record(
    "samples",
    fours="scale process_scale measurement_noise position_noise velocity_noise speed_noise damping "
    "innovations autocorrelation",
)

# How points move; see points.py. Three lengths: between neighbours, of a step, and of an innovation. Then the
# rate at which a velocity fades in a `period`, the measurement noise over the process noise, and the
# share of points that are new. The rest counts samples, and sums this frame's.
POINT_MOTION = record(
    "spacing step deviation period drag jitter births "
    "spacing_samples birth_samples learnt samples steps excess autocorrelation overshoot"
)

# What a track tells of a camera shift along x or y. More tracks add time and no accuracy.
INLIER = record("innovation variance side")
MAX_INLIERS = 48

# One side of the picture. Both values grow inward, so those of the right and the bottom are negated.
BORDER = record("position hull")
NO_BORDER = -2 * MAX_COORDINATE

# What a track looks for in this frame; see expectation.py. Its candidates end before `end_candidate`.
EXPECTATION = record("x1 y1 x2 y2 missed_seconds odds", "end_candidate", "padding precision cuts occluded")
# Tracks are linked a group at a time, which stays in the cache. So many tracks or candidates end a group.
GROUP_TRACKS, GROUP_CANDIDATES = 64, 1024

CUE = record("usual_change cost")
ENTRY = record("x y velocity_x velocity_y per_x per_y")  # The last two turn lengths into shares of "near".


class Rotation(NamedTuple):
    noise_model: np.ndarray  # one NOISE_MODEL
    filters: np.ndarray  # (T,) FORM_FILTERS
    predictions: np.ndarray  # (T,) FORM_FILTERS
    detected: np.ndarray  # (D, 3) the forms of this frame's rows
    shown: np.ndarray  # (T, 5) the rotated box of each track in the report


class Poses(NamedTuple):
    remembered: np.ndarray  # (T, K) KEYPOINT, about each track's centre
    detected: np.ndarray  # (D, K) KEYPOINT, of this frame's rows


class Engine(NamedTuple):
    settings: np.ndarray  # one record, see tracking/settings.py
    scene: np.ndarray  # one SCENE
    noise_model: np.ndarray  # one NOISE_MODEL
    cues: np.ndarray  # (6,) CUE
    borders: np.ndarray  # (4,) BORDER
    entries: np.ndarray  # ENTRY, of the latest tracks
    tracks: np.ndarray  # (T,) TRACK, oldest first
    filters: np.ndarray  # (T,) FILTERS
    amodal: np.ndarray  # (T,) AMODAL
    looks: np.ndarray  # (T, W) float32, the mean of each track's recent appearance vectors
    mean_look: np.ndarray  # (W,) float32, of all of them
    predictions: np.ndarray  # (T,) FILTERS, carried forward to this frame
    detections: FixedRows  # (D,) DETECTION, the usable ones of this frame
    boxes: FixedRows  # (D, 4) their corners
    camera: FixedRows  # (2, 3) the camera's motion into this frame, if scene.camera_moved
    report: FixedRows  # (1 + 2T, 8) this frame's result, on a bytearray; see report.py
    inliers: FixedRows  # (MAX_INLIERS, 2) INLIER
    expectations: np.ndarray  # (GROUP_TRACKS,) EXPECTATION
    fits: np.ndarray  # of the candidates in `nearby.found`
    nearby: BoxIndex
    graph: Graph
    # Each mix of these is another type to Numba, and is compiled when it is first used.
    rotation: Rotation | None  # for rotated boxes
    points: np.ndarray | None  # one POINT_MOTION, for points
    poses: Poses | None = None  # once there have been keypoints

    @property
    def shape(self) -> str:
        """The `box_format` of what is tracked, with "xyxy" for any upright box."""
        return ROTATED if self.rotation else UPRIGHT if self.points is None else POINT

    @property
    def joints(self) -> int:
        return self.poses.detected.shape[1] if self.poses else 0
