"""Real-time multi-object tracking."""

from importlib import import_module
from typing import Any

# Names load on first use, so that `tracker --help` needs no Numba and `Tracker` no OpenCV.
_HOMES = {
    "InputError": "errors",
    "TrackerError": "errors",
    "Tracker": "tracking.tracker",
    "Tracks": "tracking.tracks",
    "track_sequence": "tracking.sequence",
    "assign": "boxes.assignment",
    "convert_boxes": "boxes.conversion",
    "iou": "boxes.overlap",
    "iou_matrix": "boxes.overlap",
    "nms": "boxes.suppression",
    "refine_sequence": "tracking.sequence",
    "open_video": "video.reader",
    "VideoWriter": "video.writer",
    "Painter": "video.drawing",
    "CameraMotionEstimator": "video.camera_motion",
    "MotionDetector": "detectors.motion",
    "load_detector": "detectors.choice",
    "read_detections": "formats.detections",
    "write_tracks": "formats.tracks",
    "evaluate": "evaluation",
    "evaluate_detections": "evaluation",
    "tune": "evaluation.tuning",
    "Pipeline": "pipeline",
    "track_video": "run.job",
    "annotate": "annotation",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'tracker' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"tracker.{_HOMES[name]}"), name)
    return value
