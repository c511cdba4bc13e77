"""The engine's inner numbers, with their defaults and ranges. docs/weights.md says what each means."""

from typing import NamedTuple


class Range(NamedTuple):
    default: float
    lowest: float
    highest: float


WEIGHTS = {
    # Reading the detector's scores (kernels/engine/calibration.py).
    "strictness": Range(1.9, 0.01, 100),
    "level_strictness": Range(6.6, 0, 20),
    "min_confidence": Range(0.1, 0, 1),
    # Deviation of a sure detection (kernels/engine/kalman.py).
    "measurement_noise_x": Range(0.062, 1e-6, 10),
    "measurement_noise_y": Range(0.062, 1e-6, 10),
    "measurement_noise_size": Range(0.22, 1e-6, 10),
    "weak_box_noise": Range(7.5, 0, 100),
    # Process noise, as the deviation gathered in a second.
    "position_noise_x": Range(0.24, 0, 10),
    "position_noise_y": Range(0.24, 0, 10),
    "position_noise_size": Range(1.2, 0, 10),
    "velocity_noise_x": Range(0.22, 0, 100),
    "velocity_noise_y": Range(0.22, 0, 100),
    "velocity_noise_size": Range(0.047, 0, 100),
    "speed_noise": Range(4.3, 0, 100),
    "damping": Range(0.14, 0, 100),
    # Deviation at a track's birth.
    "first_box_noise": Range(0.084, 1e-6, 10),
    "first_speed": Range(27, 0, 1000),
    "first_growth": Range(2.6, 0, 1000),
    "entry_weight": Range(0.97, 0, 100),
    # Learning the noise from the footage (kernels/engine/noise_model.py).
    "learning_rate": Range(0.066, 0, 1),
    "usual_innovation": Range(0.015, 1e-3, 4),
    "centre_autocorrelation": Range(0.32, -1, 1),
    "size_autocorrelation": Range(0.4, -1, 1),
    "clutter_autocorrelation": Range(0.29, 0, 2),
    # Camera shifts seen in the boxes (kernels/engine/camera.py).
    "follow_camera": Range(1, 0, 1),
    "shift_outlier_cost": Range(1, 0, 100),
    "shift_quorum": Range(3.1, 0, 100),
    "shift_momentum": Range(0.14, 0, 1),
    # Matching by all cues (kernels/engine/affinity.py).
    "weigh_cues": Range(1, 0, 1),
    "padding": Range(6, 0, 1000),
    "max_padding": Range(0.8, 0, 100),
    "allowance": Range(1.2, 0, 100),
    "weak_cost": Range(1.1, 0, 100),
    "clutter_cost": Range(0.81, 0, 2),
    "score_change_cost": Range(0.18, 0, 10),
    "lost_cost": Range(0.26, 0, 100),
    "class_cost": Range(0.8, 0, 100),
    "edge_cost": Range(0.83, 0, 100),
    "size_cost": Range(1.4, 0, 100),
    "least_change": Range(0.028, 1e-3, 10),
    "usual_cost": Range(0.27, 1e-3, 10),
    "distance_cost": Range(0.14, 0, 100),
    "tentative_priority": Range(0.14, 1e-4, 1),
    "cut_below": Range(0.63, 0, 1),
    # The second round (kernels/engine/leaps.py).
    "leap_sides": Range(5, 0, 100),
    "leap_steps": Range(2, 0, 100),
    "leap_slack": Range(1.1, 0, 100),
    "leap_confidence": Range(0.37, 0, 1),
    "leap_unlike_cost": Range(1.5, 0, 100),
    "rival_cost": Range(4.9, 0, 100),
    # Appearance (kernels/engine/appearance.py).
    "look_weight": Range(2.4, 0, 100),
    "leap_look_weight": Range(1.6, 0, 100),
    "look_neutral": Range(0.6, 0, 1),
    "look_lost_slack": Range(0.18, 0, 1),
    "look_unclear_slack": Range(0.26, 0, 1),
    "look_unclear_doubt": Range(0.7, 0, 1),
    "look_separation": Range(0.9, 1e-3, 100),
    "look_seconds": Range(1.5, 1e-3, 1000),
    # Matching by overlap alone, when weigh_cues is 0.
    "weak_score": Range(0, 0, 1),
    "weak_overlap": Range(0, 0, 1),
    "score_fusion": Range(0, 0, 1),
    "tentative_cost": Range(0, 0, 1),
    # Birth and confirmation (kernels/engine/evidence.py).
    "neutral_confidence": Range(0.48, 0, 1),
    "faint_evidence": Range(0.053, 0, 1),
    "crowding_cost": Range(0.41, 0, 10),
    "steadiness": Range(1.1, 0, 10),
    "usual_overlap": Range(0.56, 0, 1),
    "confirm_evidence": Range(0.26, 0, 100),
    "sure_score": Range(0.79, 0, 1),
    "opening_score": Range(0.72, 0, 1),
    # Rotated boxes (kernels/engine/rotation.py).
    "angle_measurement_noise": Range(0.05, 1e-6, 10),
    "side_measurement_noise": Range(0.05, 1e-6, 10),
    "angle_process_noise": Range(0.2, 0, 10),
    "side_process_noise": Range(0.03, 0, 10),
    "form_innovation": Range(0.9, 1e-3, 4),
    "form_autocorrelation": Range(0.05, -1, 1),
    "form_smoothing": Range(2.3, 0, 100),
    "turn_cost": Range(0.1, 0, 100),
    "rotated_level_strictness": Range(18, 0, 40),
    "rotated_clutter_evidence": Range(1.5, 0, 100),
    # Points (kernels/engine/points.py).
    "point_odds": Range(4.6, 1e-3, 1e6),
    "point_least_births": Range(0.0011, 1e-6, 1),
    "point_lost_odds": Range(0.25, 1e-6, 100),
    "point_lost_power": Range(4, 0, 10),
    "point_returns": Range(7e-05, 0, 1),
    "point_least_deviation": Range(0.06, 1e-3, 10),
    "point_cue_weight": Range(1, 0, 100),
    "point_first_steps": Range(7, 1e-3, 1000),
    "point_speed_noise": Range(0.13, 0, 10),
    "point_own_rate": Range(0.22, 0, 0.9),
    "point_shared_rate": Range(0.28, 1e-3, 1),
    "point_rate": Range(6, 0, 100),
    "point_autocorrelation": Range(0.05, -0.9, 0.9),
    "point_overshoot": Range(0.22, -0.9, 0.9),
    # Keypoints (kernels/engine/poses.py).
    "pose_weight": Range(2, 0, 100),
    "leap_pose_weight": Range(2, 0, 100),
    "pose_change": Range(0.5, 1e-3, 10),
    # Offline refinement (offline.py).
    "join_seconds": Range(3.5, 0, 60),
    "join_gap_cost": Range(0.2, 0, 10),
    "join_distance_cost": Range(0.55, 0, 10),
    "join_offset_cost": Range(0.8, 0, 10),
    "join_size_cost": Range(2.4, 0, 100),
    "join_look_weight": Range(2.5, 0, 100),
    "online_vote": Range(8, 0, 10),
    "reverse_vote": Range(2.17, 0, 10),
    "blip_seconds": Range(0.241, 0, 60),
    "blip_confidence": Range(0.546, 0, 1),
    "tip_confidence": Range(0.3, 0, 1),
    "fill_seconds": Range(4, 0, 60),
    "fill_stray": Range(0.17, 0, 10),
    # Output (kernels/engine/report.py).
    "max_smoothing": Range(0.04, 0, 10),
}
