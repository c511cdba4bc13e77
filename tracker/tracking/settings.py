"""What users can set, and the presets, which are nothing but values for it."""

import struct
from collections.abc import Mapping
from operator import itemgetter
from typing import Any, Literal, TypedDict

import numpy as np

from tracker.boxes.inputs import DETECTION_FORMATS, DetectionFormat, Matcher
from tracker.errors import InputError, unknown
from tracker.limits import MATCHERS
from tracker.tracking.migrations import current_weights
from tracker.tracking.weights import WEIGHTS, Range

DAY = 86_400

NUMBERS = {
    "fps": Range(30, 1e-5, 1e6),
    "lost_seconds": Range(2, 0, DAY),
    "parked_seconds": Range(30, 0, DAY),
    "identity_seconds": Range(600, 0, 7 * DAY),
    "min_score": Range(0, 0, 1),
    "start_score": Range(0.25, 0, 1),
    "confirm_hits": Range(2, 1, 1000),
    "min_overlap": Range(0.05, 0, 1),
    "smoothing": Range(0.38, 0, 1),
}
SWITCHES = {"separate_classes": False, "relative_scores": True, "appearance": True}
CHOICES = {"matcher": MATCHERS, "box_format": DETECTION_FORMATS}

Preset = Literal["default", "bytetrack", "sort", "iou"]


class Tuning(TypedDict, total=False):
    """The keywords of `Tracker` after its first three, for editors and type checkers."""

    box_format: DetectionFormat
    lost_seconds: float
    parked_seconds: float
    identity_seconds: float
    min_score: float
    start_score: float
    confirm_hits: int
    min_overlap: float
    smoothing: float
    separate_classes: bool
    relative_scores: bool
    appearance: bool
    weights: Mapping[str, float]


class Changes(Tuning, total=False):
    """The keywords of `Tracker.configure`."""

    fps: float
    matcher: Matcher


class TrackerOptions(Tuning, total=False):
    """The keywords of `Tracker` but `fps`, for functions that make one."""

    preset: Preset
    matcher: Matcher


_ANY_NUMBER = Range(0, -1e6, 1e6)

SETTING_NAMES = ("preset", *CHOICES, *NUMBERS, *SWITCHES, "weights")

_AXES = ("x", "y", "size")
_CLASSIC = {
    "relative_scores": False,
    "appearance": False,
    "parked_seconds": 0,
    "start_score": 0,
    "smoothing": 1,
    "min_score": 0.3,
    "min_overlap": 0.3,
}
# Overlap alone, with nothing learnt, on ByteTrack's filter with its frames turned into seconds.
_CLASSIC_WEIGHTS = {
    **dict.fromkeys(
        ("weigh_cues", "learning_rate", "follow_camera", "leap_sides", "weak_box_noise", "speed_noise"), 0
    ),
    **dict.fromkeys(("damping", "confirm_evidence", "opening_score"), 0),
    **{f"measurement_noise_{axis}": 0.05 for axis in _AXES},
    **{f"position_noise_{axis}": 0.27 for axis in _AXES},
    **{f"velocity_noise_{axis}": 1.03 for axis in _AXES},
    **dict.fromkeys(("first_speed", "first_growth"), 1.9),
    "first_box_noise": 0.1,
    "tentative_priority": 1,
    "sure_score": 1,
    "max_smoothing": 0.45,
}

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "bytetrack": {
        **_CLASSIC,
        "lost_seconds": 1,
        "min_score": 0.1,
        "start_score": 0.7,
        "min_overlap": 0.2,
        "weights": {
            **_CLASSIC_WEIGHTS,
            "weak_score": 0.6,
            "weak_overlap": 0.5,
            "score_fusion": 1,
            "tentative_cost": 0.1,
            "tentative_priority": 1e-4,
        },
    },
    "sort": {**_CLASSIC, "lost_seconds": 0.05, "confirm_hits": 3, "weights": _CLASSIC_WEIGHTS},
    "iou": {
        **_CLASSIC,
        "lost_seconds": 0,
        "confirm_hits": 1,
        "smoothing": 0,
        "weights": {  # A filter that believes each box and never gains a velocity holds the last box.
            **_CLASSIC_WEIGHTS,
            **{f"measurement_noise_{axis}": 1e-6 for axis in _AXES},
            **{f"velocity_noise_{axis}": 0 for axis in _AXES},
            **dict.fromkeys(("first_speed", "first_growth"), 0),
        },
    },
}

_DEFAULTS: dict[str, Any] = {
    **{name: choices[0] for name, choices in CHOICES.items()},
    **{name: number.default for name, number in NUMBERS.items()},
    **SWITCHES,
    "weights": {name: weight.default for name, weight in WEIGHTS.items()},
}

RECORD = np.dtype(
    (
        np.record,
        [(name, "<f8") for name in (*NUMBERS, *WEIGHTS)] + [(name, "<i8") for name in (*CHOICES, *SWITCHES)],
    )
)
_IN_ORDER = itemgetter(*RECORD.names or ())
_LAYOUT = struct.Struct(f"<{len(NUMBERS) + len(WEIGHTS)}d{len(CHOICES) + len(SWITCHES)}q")


def resolve(preset: str, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting's value: the default's, under the preset's, under the user's. All are checked."""
    if not isinstance(preset, str) or preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    settings = _DEFAULTS | PRESETS[preset]
    settings["weights"] = _DEFAULTS["weights"] | settings["weights"]
    for name, value in overrides.items():
        if name == "weights":
            settings[name] |= _checked_weights(value)
        else:
            settings[name] = _checked(name, value)
    return settings


def with_weights_apart(values: Mapping[str, float]) -> dict[str, Any]:
    """Settings and weights by name, as keywords of `Tracker`."""
    weights = {name: value for name, value in values.items() if name in WEIGHTS}
    return {name: value for name, value in values.items() if name not in weights} | {"weights": weights}


def pack(settings: Mapping[str, Any]) -> np.ndarray:
    """Resolved settings as the one record that kernels read."""
    values = {
        **settings,
        **settings["weights"],
        **{name: CHOICES[name].index(settings[name]) for name in CHOICES},
    }
    return np.frombuffer(bytearray(_LAYOUT.pack(*_IN_ORDER(values))), RECORD)


def _checked(name: str, value: object) -> object:
    if name in CHOICES:
        if value not in CHOICES[name]:
            raise unknown(name, value, CHOICES[name])
        return value
    if name in SWITCHES:
        if not isinstance(value, bool | np.bool_):
            raise InputError(f"{name} must be true or false, not {value!r}")
        return bool(value)
    if name not in NUMBERS:
        raise unknown("setting", name, SETTING_NAMES)
    return _in_range(name, value, NUMBERS[name])


def _checked_weights(weights: object) -> dict[str, float]:
    if not isinstance(weights, Mapping):
        raise InputError(f"weights must map names to numbers, not {weights!r}")
    weights = current_weights({name: _in_range(name, value, _ANY_NUMBER) for name, value in weights.items()})
    for name in weights:
        if name not in WEIGHTS:
            raise unknown("weight", name, WEIGHTS)
    return {name: _in_range(name, value, WEIGHTS[name]) for name, value in weights.items()}


def _in_range(name: str, value: Any, allowed: Range) -> float:
    is_number = isinstance(value, int | float | np.integer | np.floating) and not isinstance(value, bool)
    if not (is_number and allowed.lowest <= value <= allowed.highest):
        raise InputError(
            f"{name} must be a number from {allowed.lowest:g} to {allowed.highest:g}, not {value!r}"
        )
    return float(value)
