"""The engine's inner numbers. Presets set them and `tracker tune` searches them; few users need to."""

from typing import NamedTuple


class Range(NamedTuple):
    default: float
    lowest: float
    highest: float


# Lengths are in sides of the box: widths along x, heights along y. Confidence is the score after calibration.
WEIGHTS = {
    # Reading the detector's scores (kernels/intake.py).
    "score_headroom": Range(1.01, 0.1, 10),  # full confidence, as a multiple of the usual score
    "strictness": Range(1.66, 0.01, 100),  # the odds against a box, for an average detector
    "level_strictness": Range(4.23, 0, 20),  # more with one that usually scores high
    "min_confidence": Range(0.04, 0, 1),
    # Deviation of a sure detection (kernels/filter.py).
    "noise_x": Range(0.0915, 1e-6, 10),
    "noise_y": Range(0.147, 1e-6, 10),
    "noise_width": Range(0.0824, 1e-6, 10),
    "noise_height": Range(0.0963, 1e-6, 10),
    "weak_box_noise": Range(9.95, 0, 100),  # how many times more at no confidence
    # Random change per root second: drift of the value, and push on its velocity.
    "drift_x": Range(0.0438, 0, 10),
    "drift_y": Range(0.0125, 0, 10),
    "drift_width": Range(0.416, 0, 10),
    "drift_height": Range(0.321, 0, 10),
    "push_x": Range(0.551, 0, 100),
    "push_y": Range(0.0217, 0, 100),
    "push_width": Range(0.0655, 0, 100),
    "push_height": Range(0.0621, 0, 100),
    "speed_push": Range(3.39, 0, 100),  # more, as a share of the speed
    # Deviation at a track's birth.
    "first_box_noise": Range(0.103, 1e-6, 10),
    "first_speed_x": Range(12.8, 0, 1000),
    "first_speed_y": Range(2.61, 0, 1000),
    "first_growth": Range(0.565, 0, 1000),
    # Learning the noise from the footage (kernels/adaptation.py).
    "learning_rate": Range(0.0581, 0, 1),
    "usual_surprise": Range(0.0339, 1e-3, 4),  # the aim for squared residuals, in variances
    "agility_rate": Range(1.68, 0, 10),
    "centre_persistence": Range(
        0.218, -1, 1
    ),  # the aim for residuals that keep their sign, less those that flip
    "size_persistence": Range(0.319, -1, 1),
    # Camera jolts seen in the boxes (kernels/camera.py).
    "follow_jolts": Range(1, 0, 1),
    "jolt_outlier_cost": Range(1.26, 0, 100),
    "jolt_quorum": Range(1.03, 0, 100),  # This many witnesses are half believed.
    "jolt_momentum": Range(0.0673, 0, 1),
    # Matching by all cues (kernels/association.py). Costs are taken off the padded overlap.
    "weigh_cues": Range(1, 0, 1),
    "padding": Range(3.04, 0, 100),  # in deviations of the forecast
    "max_padding": Range(0.373, 0, 10),
    "allowance": Range(0.271, 0, 10),  # the costs that a pair of the least overlap may bear
    "weak_cost": Range(0.647, 0, 10),
    "score_change_cost": Range(0.172, 0, 10),
    "lost_cost": Range(0.144, 0, 10),  # per second lost, up to one
    "lost_weak_cost": Range(0.241, 0, 10),
    "class_cost": Range(0.35, 0, 10),
    "height_cost": Range(0.941, 0, 10),
    "foot_cost": Range(0.604, 0, 10),
    "distance_cost": Range(0.0761, 0, 10),
    "tentative_priority": Range(0.034, 1e-4, 1),  # scales the worth of an unconfirmed track's pairs
    "leap_sides": Range(4, 0, 100),  # how far a track may move between its first two boxes
    "leap_confidence": Range(0.584, 0, 1),
    "leap_unlike_cost": Range(1.02, 0, 100),
    "cut_below": Range(0.63, 0, 1),  # of its usual shape: a box this narrow is partly hidden (occlusion.py)
    # Matching by overlap alone, when weigh_cues is 0.
    "weak_score": Range(0, 0, 1),  # Boxes under this score wait for a second round
    "weak_overlap": Range(0, 0, 1),  # and need this overlap.
    "score_fusion": Range(0, 0, 1),  # how far the overlap is scaled by the score
    "tentative_cost": Range(0, 0, 1),
    # Birth and confirmation (kernels/evidence.py).
    "neutral_confidence": Range(0.396, 0, 1),  # speaks neither for nor against an object
    "crowding_cost": Range(0.483, 0, 10),
    "duplicate_overlap": Range(0.677, 0, 1),
    "steadiness": Range(0.487, 0, 10),
    "usual_overlap": Range(0.85, 0, 1),  # with its forecast, under which a box speaks against a young track
    "confirm_evidence": Range(0.372, 0, 100),
    "sure_score": Range(0.775, 0, 1),  # Over this, one hit is enough.
    "opening_score": Range(0.65, 0, 1),  # confirms at once in the first frame
    # Offline refinement (offline.py). A join's costs must stay under 1.
    "join_seconds": Range(3.59, 0, 60),
    "join_gap_cost": Range(0.2, 0, 10),  # per second
    "join_distance_cost": Range(0.5, 0, 10),  # per deviation
    "join_offset_cost": Range(0.75, 0, 10),  # per side
    "join_turn_cost": Range(0.0583, 0, 10),
    "join_height_cost": Range(1.49, 0, 10),
    "join_width_cost": Range(0.404, 0, 10),
    "online_vote": Range(4.64, 0, 10),  # taken off the costs of a join that the forward pass made
    "reverse_vote": Range(1.65, 0, 10),
    "blip_seconds": Range(0.3, 0, 60),
    "blip_confidence": Range(0.56, 0, 1),
    "tip_confidence": Range(0.35, 0, 1),  # of a track's first and last box
    "fill_seconds": Range(4, 0, 60),
    "fill_stray": Range(0.162, 0, 10),  # how far a path may be expected to leave the straight line
    # Output (kernels/report.py).
    "max_smoothing": Range(0.04, 0, 10),  # how far smoothing may move a sure box's edge
}
