"""Brings what earlier releases stored up to date: saved trackers, and the weights in settings files."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from tracker.kernels.engine.state import NORM
from tracker.tracking.engines import new_engine

Document = dict[str, Any]

# Settings files have no version, but each that `tune` wrote in version 1 has retired names.
# Each retired name has an heir and a factor. Where several have one heir, it gets their mean.
_HEIRS = {
    **{
        f"{old}_{axis}": (f"{new}_noise_{axis if axis in 'xy' else 'size'}", 1.0)
        for old, new in (("noise", "measurement"), ("drift", "position"), ("push", "velocity"))
        for axis in ("x", "y", "width", "height")
    },
    "speed_push": ("speed_noise", 1),
    "first_speed_x": ("first_speed", 1),
    "first_speed_y": ("first_speed", 1),
    "usual_surprise": ("usual_innovation", 1),
    "centre_persistence": ("centre_autocorrelation", 1),
    "size_persistence": ("size_autocorrelation", 1),
    "follow_jolts": ("follow_camera", 1),
    "jolt_outlier_cost": ("shift_outlier_cost", 1),
    "jolt_quorum": ("shift_quorum", 1),
    "jolt_momentum": ("shift_momentum", 1),
    "height_cost": ("size_cost", 1.3),
    "foot_cost": ("edge_cost", 1.5),
    "join_height_cost": ("join_size_cost", 1),
    "join_width_cost": ("join_size_cost", 3),
}
# Beside retired names, these are on the scale of version 1, where the overlap counted for more.
_FACTORS = {"allowance": 4.5, "class_cost": 2.3} | dict.fromkeys(
    ("weak_cost", "lost_cost", "distance_cost", "padding", "max_padding"), 2
)
_WITHOUT_EFFECT = {
    "score_headroom",
    "agility_rate",
    "join_turn_cost",
    "join_slack",
    "lost_weak_cost",
    "duplicate_overlap",
    "blip_steady_confidence",
}


def current_weights(weights: Mapping[str, float]) -> dict[str, float]:
    inherited = defaultdict(list)
    for name in weights.keys() & _HEIRS:
        heir, factor = _HEIRS[name]
        inherited[heir].append(factor * weights[name])
    factors, retired = _FACTORS if inherited else {}, _HEIRS.keys() | _WITHOUT_EFFECT
    kept = {name: factors.get(name, 1) * value for name, value in weights.items() if name not in retired}
    return {heir: sum(values) / len(values) for heir, values in inherited.items()} | kept


def _from_version_1(document: Document) -> Document:
    """What version 1 did not learn starts as in a new tracker."""
    document = _renamed(document, habits="noise_model", wholes="amodal")
    settings, scene, fresh = document["settings"], document["scene"], new_engine(np.empty(0))
    if settings["weights"]["weigh_cues"]:
        settings["start_score"] = settings["start_score"] or 0.25
    else:
        settings["weights"]["damping"], settings["appearance"] = 0, False
    for name in ("cues", "borders", "entries"):
        document[name] = _as_fields(getattr(fresh, name))
    document["scene"] = _as_fields(fresh.scene) | scene | {"noise_samples": scene["frames"]}
    factors = {
        "scale": document["noise_model"]["noise"],
        "process_scale": document["noise_model"]["agility"],
    }
    document["noise_model"] = _as_fields(fresh.noise_model) | factors
    centres, sizes = np.reshape(document["filters"]["position"], (-1, 2, 2)).transpose(1, 2, 0)
    last_boxes = np.vstack([centres - sizes / 2, centres + sizes / 2])
    tracks = document["tracks"] = _renamed(document["tracks"], residual_signs="innovation_signs")
    tracks |= dict(zip(("last_x1", "last_y1", "last_x2", "last_y2"), last_boxes, strict=True))
    tracks["misses"] = np.less(tracks["seen"], scene["time"])
    tracks |= {name: np.zeros(len(tracks["id"])) for name in ("look_weight", *NORM.split())}
    return document | {"looks": [], "mean_look": [], "shape": fresh.shape, "joints": 0}


def _as_fields(records: np.ndarray) -> Document:
    return {field: records[field].tolist() for field in records.dtype.names or ()}


def _renamed(values: Mapping[str, Any], **names: str) -> dict[str, Any]:
    return {names.get(name, name): value for name, value in values.items()}


# Step n takes a saved tracker from version n + 1 to the next. Add one whenever the engine's records change.
STEPS: list[Callable[[Document], Document]] = [_from_version_1]
