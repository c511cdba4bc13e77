"""Makes engines, and carries a state from one into another of a different size or shape."""

import numpy as np

from tracker.columns import ROW_BYTES
from tracker.kernels.assignment.sparse import new_graph
from tracker.kernels.engine.state import (
    AMODAL,
    BORDER,
    CUE,
    DETECTION,
    ENTRY,
    EXPECTATION,
    FILTERS,
    FORM_FILTERS,
    GROUP_CANDIDATES,
    GROUP_TRACKS,
    INLIER,
    KEYPOINT,
    LEARNT_OF_LOOKS,
    MAX_INLIERS,
    NO_BORDER,
    NOISE_MODEL,
    POINT_MOTION,
    SCENE,
    TRACK,
    Engine,
    Poses,
    Rotation,
)
from tracker.kernels.geometry.box_index import new_index
from tracker.kernels.geometry.overlap import POINT, ROTATED, UPRIGHT

# The arrays that hold what was learnt, and those that hold a track between frames.
PER_SCENE = ("scene", "noise_model", "cues", "borders", "entries", "mean_look")
PER_TRACK = ("tracks", "filters", "amodal", "looks")

_FIRST_CUES = np.array([(0.05, 0.7)] * 6, CUE)


def new_engine(
    settings: np.ndarray,
    shape: str = UPRIGHT,
    tracks: int = 256,
    detections: int = 128,
    edges: int = 2048,
    width: int = 0,
) -> Engine:
    nearby = new_index(detections, GROUP_CANDIDATES)
    return Engine(
        settings=settings,
        scene=np.zeros(1, SCENE),
        noise_model=_new_noise_model(),
        cues=_FIRST_CUES.copy(),
        borders=first_borders(shape),
        entries=np.zeros(32, ENTRY),
        tracks=np.zeros(tracks, TRACK),
        filters=np.zeros(tracks, FILTERS),
        amodal=np.zeros(tracks, AMODAL),
        looks=np.zeros((tracks, width), np.float32),
        mean_look=np.zeros(width, np.float32),
        predictions=np.zeros(tracks, FILTERS),
        detections=np.zeros(detections, DETECTION),
        boxes=np.zeros((detections, 4)),
        camera=np.zeros((2, 3)),
        report=np.ndarray((1 + 2 * tracks, 8), buffer=bytearray(ROW_BYTES * (1 + 2 * tracks))),
        inliers=np.empty((MAX_INLIERS, 2), INLIER),
        expectations=np.empty(GROUP_TRACKS, EXPECTATION),
        fits=np.zeros(len(nearby.found)),
        nearby=nearby,
        graph=new_graph(tracks, detections, edges),
        rotation=_new_rotation(tracks, detections) if shape == ROTATED else None,
        points=_new_point_motion() if shape == POINT else None,
    )


def first_borders(shape: str) -> np.ndarray:
    """Pictures begin at 0, but they cut only upright boxes."""
    origin = 0 if shape == UPRIGHT else NO_BORDER
    return np.array([(position, NO_BORDER) for position in (origin, origin, NO_BORDER, NO_BORDER)], BORDER)


def _new_noise_model() -> np.ndarray:
    model = np.zeros(1, NOISE_MODEL)
    model["scale"] = model["process_scale"] = 1
    return model


def _new_rotation(tracks: int, detections: int) -> Rotation:
    filters, predictions = np.zeros((2, tracks), FORM_FILTERS)
    return Rotation(
        _new_noise_model(), filters, predictions, np.zeros((detections, 3)), np.zeros((tracks, 5))
    )


def _new_point_motion() -> np.ndarray:
    """While `step` is 0 no point has moved, and any lengths will do."""
    motion = np.zeros(1, POINT_MOTION)
    motion["deviation"] = motion["spacing"] = motion["period"] = 1
    motion["drag"] = motion["jitter"] = 0.3
    motion["births"] = 0.02
    return motion


def resized(engine: Engine, tracks: int, detections: int, edges: int) -> Engine:
    """The same state with at least this much room."""
    larger = new_engine(
        engine.settings,
        engine.shape,
        max(tracks, len(engine.tracks)),
        max(detections, len(engine.detections)),
        max(edges, len(engine.graph.edges)),
        len(engine.mean_look),
    )
    larger = with_joints(larger, engine.joints)
    restore_state(larger, {"camera": engine.camera, **lasting_state(engine)})
    return larger


def with_shape(engine: Engine, shape: str) -> Engine:
    """For an engine without tracks. Its clock and ids go on, and what it learnt of motion is forgotten."""
    other = new_engine(engine.settings, shape, width=len(engine.mean_look))
    restore_state(other, {"scene": engine.scene, "mean_look": engine.mean_look})
    other.scene[["noise_samples", "cue_samples", "entries", "closedness"]] = 0
    return other


def with_joints(engine: Engine, joints: int) -> Engine:
    """The same tracks, ready for so many keypoints. Their poses are forgotten."""
    remembered, detected = (
        np.zeros((len(rows), joints), KEYPOINT) for rows in (engine.tracks, engine.detections)
    )
    return engine._replace(poses=Poses(remembered, detected) if joints else None)


def with_width(engine: Engine, width: int, has_embeddings: bool) -> Engine:
    """The same tracks, ready for appearance vectors of another kind. What others taught is forgotten."""
    scene, tracks = engine.scene.copy(), engine.tracks.copy()
    for name in LEARNT_OF_LOOKS.split():
        scene[name] = 0
    scene["has_embeddings"] = has_embeddings
    tracks["look_weight"] = tracks["look_scale"] = 0
    looks = np.zeros((len(tracks), width), np.float32)
    return engine._replace(scene=scene, tracks=tracks, looks=looks, mean_look=np.zeros(width, np.float32))


def lasting_state(engine: Engine) -> dict[str, np.ndarray]:
    """Views of all that is kept between frames."""
    per_scene, per_track = _arrays_that_last(engine)
    return per_scene | {name: values[: engine.scene[0].tracks] for name, values in per_track.items()}


def restore_state(engine: Engine, state: dict[str, np.ndarray]) -> None:
    per_scene, per_track = _arrays_that_last(engine)
    arrays = {"camera": engine.camera} | per_scene | per_track
    for name, kept in state.items():
        arrays[name][: len(kept)] = kept


def _arrays_that_last(engine: Engine) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    per_scene, per_track = (
        {name: getattr(engine, name) for name in names} for names in (PER_SCENE, PER_TRACK)
    )
    if engine.rotation:
        per_scene["form_noise_model"], per_track["forms"] = (
            engine.rotation.noise_model,
            engine.rotation.filters,
        )
    if engine.points is not None:
        per_scene["point_motion"] = engine.points
    if engine.poses:
        per_track["poses"] = engine.poses.remembered
    return per_scene, per_track
