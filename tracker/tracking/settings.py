"""What users can set, and the presets, which are nothing but values for it."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from tracker.errors import InputError, unknown
from tracker.tracking.weights import WEIGHTS


class Range(NamedTuple):
    default: float
    lowest: float
    highest: float


DAY = 86_400

NUMBERS = {
    "fps": Range(30, 1e-5, 1e6),
    "lost_seconds": Range(1.5, 0, DAY),
    "parked_seconds": Range(30, 0, DAY),
    "min_score": Range(0, 0, 1),
    "start_score": Range(0, 0, 1),
    "confirm_hits": Range(2, 1, 1000),
    "min_overlap": Range(0.1, 0, 1),
    "smoothing": Range(0.5, 0, 1),
}
SWITCHES = {"separate_classes": False, "relative_scores": True}
# In the order of the kernels' codes.
CHOICES = {"matcher": ("hungarian", "greedy"), "box_format": ("xyxy", "xywh", "cxcywh")}

SETTING_NAMES = ("preset", *CHOICES, *NUMBERS, *SWITCHES, "weights")

_OVERLAP_ONLY: dict[str, Any] = {"relative_scores": False, "parked_seconds": 0, "smoothing": 1}
_PLAIN_WEIGHTS = dict(
    weigh_cues=0,
    min_confidence=0,
    weak_box_noise=0,
    box_noise=0.05,
    first_noise=4,
    first_speed=1.9,
    first_vertical=1,
    first_growth=1.9,
    lost_drag=0,
    vertical=1,
    vertical_size=1,
    centre_drift=0.27,
    centre_push=1.03,
    size_drift=0.27,
    size_push=1.03,
    speed_push=0,
    size_noise=1,
    vertical_noise=1,
    usual_velocity=0,
    usual_size=0,
    learning_rate=0,
    speed_rate=0,
    max_padding=0,
    leap=0,
    jolt=0,
    tentative_seconds=0,
    tentative_cost=0,
    tentative_priority=1,
    opening_score=0,
    opening_evidence=0,
    sure_score=2,
    confirm_evidence=0,
    start_confidence=0,
    start_evidence=0,
    give_up_evidence=0,
)

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "bytetrack": {
        **_OVERLAP_ONLY,
        "lost_seconds": 1,
        "min_score": 0.1,
        "start_score": 0.7,
        "min_overlap": 0.2,
        "weights": {
            **_PLAIN_WEIGHTS,
            "weak_score": 0.6,
            "weak_overlap": 0.5,
            "score_fusion": 1,
            "tentative_cost": 0.1,
            "tentative_priority": 1e-4,
        },
    },
    "sort": {
        **_OVERLAP_ONLY,
        "lost_seconds": 0.05,
        "min_score": 0.3,
        "min_overlap": 0.3,
        "confirm_hits": 3,
        "weights": _PLAIN_WEIGHTS,
    },
    "iou": {
        **_OVERLAP_ONLY,
        "lost_seconds": 0,
        "min_score": 0.3,
        "min_overlap": 0.3,
        "confirm_hits": 1,
        "smoothing": 0,
        "weights": {
            **_PLAIN_WEIGHTS,
            "box_noise": 1e-6,
            "first_speed": 0,
            "first_growth": 0,
            "centre_push": 0,
            "size_push": 0,
        },
    },
}

RECORD = np.dtype(
    (
        np.record,
        [(name, "<f8") for name in (*NUMBERS, *WEIGHTS)] + [(name, "<i8") for name in (*CHOICES, *SWITCHES)],
    )
)


def resolve(preset: str, overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Every setting's value: the default's, under the preset's, under the user's. All are checked."""
    if not isinstance(preset, str) or preset not in PRESETS:
        raise unknown("preset", preset, PRESETS)
    settings: dict[str, Any] = {name: number.default for name, number in NUMBERS.items()}
    settings |= SWITCHES | {name: choices[0] for name, choices in CHOICES.items()} | {"weights": WEIGHTS}
    for name, value in (*PRESETS[preset].items(), *overrides.items()):
        if name == "weights":
            settings[name] = settings[name] | dict(value)
        else:
            settings[name] = _checked(name, value)
    return settings


def pack(settings: Mapping[str, Any]) -> np.ndarray:
    """Resolved settings as the one record that kernels read."""
    values = {
        **settings,
        **settings["weights"],
        **{name: CHOICES[name].index(settings[name]) for name in CHOICES},
    }
    return np.array([tuple(values[name] for name in RECORD.names or ())], RECORD)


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


def _in_range(name: str, value: Any, allowed: Range) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not allowed.lowest <= float(value) <= allowed.highest
    ):
        raise InputError(
            f"{name} must be a number from {allowed.lowest:g} to {allowed.highest:g}, not {value!r}"
        )
    return float(value)
