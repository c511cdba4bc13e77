"""The engine's memory: what it keeps between frames, and the scratch that it reuses within one."""

from typing import Any, NamedTuple

import numpy as np

from tracker.kernels.assignment import Graph, new_graph
from tracker.kernels.candidates import BoxIndex, new_index

Record = Any  # One element of a record array; its fields are attributes.

X, Y, WIDTH, HEIGHT = range(4)


def record(floats: str, integers: str = "") -> np.dtype:
    fields = [(name, "<f8") for name in floats.split()] + [(name, "<i8") for name in integers.split()]
    return np.dtype((np.record, fields))


# One of a track's four Kalman filters, as it stood when the track was last seen.
AXIS = record("position velocity variance covariance velocity_variance residual usual")

TRACK = record(
    "born seen evidence score confidence votes rival_votes still_since still_x still_y "
    "first_x1 first_y1 first_x2 first_y2",
    "id serial hits label rival_label",  # The id is 0 until the track is confirmed.
)

DETECTION = record("score confidence", "row label")

SCENE = record(
    "time previous_time period score_mass score_moment",
    "frames tracks serials last_id valid_detections invalid_detections detections camera_moved culprit",
)

# What the tracker has learnt of the footage along one axis. The first three multiply the preset's variances.
HABIT = record("noise agility speed surprise persistence samples")


class Engine(NamedTuple):
    settings: np.ndarray  # one record, see tracking/settings.py
    scene: np.ndarray  # one SCENE
    habits: np.ndarray  # (4,) HABIT
    tracks: np.ndarray  # (T,) TRACK, oldest first
    filters: np.ndarray  # (T, 4) AXIS
    forecasts: np.ndarray  # (T, 4) AXIS, the filters carried forward to this frame
    detections: np.ndarray  # (D,) DETECTION, the usable ones of this frame
    boxes: np.ndarray  # (D, 4) their corners
    camera: np.ndarray  # (2, 3) the camera's motion into this frame, if scene.camera_moved
    report: np.ndarray  # (1 + 2T, 8) this frame's result, see report.py
    nearby: BoxIndex
    graph: Graph


def new_engine(settings: np.ndarray, tracks: int = 128, detections: int = 64, edges: int = 2048) -> Engine:
    habits = np.zeros(4, HABIT)
    habits["noise"] = habits["agility"] = habits["speed"] = 1
    return Engine(
        settings=settings,
        scene=np.zeros(1, SCENE),
        habits=habits,
        tracks=np.zeros(tracks, TRACK),
        filters=np.zeros((tracks, 4), AXIS),
        forecasts=np.zeros((tracks, 4), AXIS),
        detections=np.zeros(detections, DETECTION),
        boxes=np.zeros((detections, 4)),
        camera=np.zeros((2, 3)),
        report=np.zeros((1 + 2 * tracks, 8)),
        nearby=new_index(detections),
        graph=new_graph(tracks, detections, edges),
    )


def resized(engine: Engine, tracks: int, detections: int, edges: int) -> Engine:
    """The same state with at least this much room."""
    larger = new_engine(
        engine.settings,
        max(tracks, len(engine.tracks)),
        max(detections, len(engine.detections)),
        max(edges, len(engine.graph.edges)),
    )
    for name in ("scene", "habits", "tracks", "filters", "camera"):
        kept = getattr(engine, name)
        getattr(larger, name)[: len(kept)] = kept
    return larger
