"""Moves the tracks with the camera: by the caller's matrix, or by a shift seen in the boxes themselves."""

import numpy as np

from tracker.kernels.assignment.sparse import UNMATCHED
from tracker.kernels.compiler import inlined
from tracker.kernels.engine.kalman import weakness_factor
from tracker.kernels.engine.lifecycle import is_parked, is_steady
from tracker.kernels.engine.state import ANGLE, BREADTH, LENGTH, MAX_INLIERS, Engine
from tracker.kernels.records import Record, X, Y

MIN_INLIERS = 3  # Fewer tracks that shift alike may just be walking together.


@inlined
def apply_camera_motion(engine: Engine) -> None:
    """Map every track through `engine.camera`. Sizes follow its zoom only: a turn would inflate them."""
    camera, scene = engine.camera, engine.scene[0]
    zoom = np.sqrt(camera[0, 0] * camera[1, 1] - camera[0, 1] * camera[1, 0])
    for slot in range(scene.tracks):
        track, axes, amodal = engine.tracks[slot], engine.filters[slot], engine.amodal[slot]
        x, y = axes.position[X], axes.position[Y]
        _map_motion(camera, axes)
        by_x, by_y = axes.position[X] - x, axes.position[Y] - y
        scene.pan_x, scene.pan_y = scene.pan_x + by_x / scene.tracks, scene.pan_y + by_y / scene.tracks
        track.last_x1, track.last_x2 = track.last_x1 + by_x, track.last_x2 + by_x
        track.last_y1, track.last_y2 = track.last_y1 + by_y, track.last_y2 + by_y
        _map_motion(camera, amodal)
        track.still_x, track.still_y = _mapped(camera, track.still_x, track.still_y, 1.0)
        for axis in (X, Y):
            axes.position[axis + 2] *= zoom
            amodal.side[axis] *= zoom
        _roll(engine, slot, camera, zoom)


@inlined
def _roll(engine: Engine, slot: int, camera: np.ndarray, zoom: float) -> None:
    """A rotated box and keypoints can follow a turn."""
    if engine.rotation is not None:
        axes = engine.rotation.filters[slot]
        axes.position[LENGTH] *= zoom
        axes.position[BREADTH] *= zoom
        axes.position[ANGLE] += np.arctan2(camera[1, 0] - camera[0, 1], camera[0, 0] + camera[1, 1])
    if engine.poses is not None:
        for joint in range(engine.poses.remembered.shape[1]):
            point = engine.poses.remembered[slot, joint]
            point.x, point.y = _mapped(camera, point.x, point.y, 0.0)


@inlined
def _map_motion(camera: np.ndarray, axes: Record) -> None:
    axes.position[X], axes.position[Y] = _mapped(camera, axes.position[X], axes.position[Y], 1.0)
    axes.velocity[X], axes.velocity[Y] = _mapped(camera, axes.velocity[X], axes.velocity[Y], 0.0)


@inlined
def _mapped(camera: np.ndarray, x: float, y: float, shift: float) -> tuple[float, float]:
    return (
        camera[0, 0] * x + camera[0, 1] * y + camera[0, 2] * shift,
        camera[1, 0] * x + camera[1, 1] * y + camera[1, 2] * shift,
    )


@inlined
def gather_inliers(engine: Engine) -> int:
    """Note how far steady, matched tracks are from their predictions. Returns how many were noted."""
    settings, scene = engine.settings[0], engine.scene[0]
    count = 0
    for slot in range(0, scene.tracks, scene.tracks // MAX_INLIERS + 1):
        column = engine.graph.rows[slot]["column"]
        if column == UNMATCHED or not is_steady(scene, engine.tracks[slot]):
            continue
        predicted = engine.predictions[slot]
        stray = weakness_factor(settings, engine.detections[column].confidence)
        for axis in (X, Y):
            inlier, noise = engine.inliers[count, axis], engine.noise_model[0].measurement_noise[axis]
            inlier.side = predicted.position[axis + 2]
            centre = (engine.boxes[column, axis] + engine.boxes[column, axis + 2]) / 2
            inlier.innovation = centre - predicted.position[axis]
            inlier.variance = predicted.variance[axis] + noise * (stray * inlier.side) ** 2
        count += 1
    return count


@inlined
def estimate_shift(engine: Engine, inliers: int, axis: int) -> tuple[float, float]:
    """The shift that the inliers share along an axis, as a length and as a share of their side.

    It is a weighted mean, taken again with outliers weighed down, and shrunk if inliers are few.
    """
    settings = engine.settings[0]
    shift = total = sides = 0.0
    for outlier_cost in (0.0, settings.shift_outlier_cost):
        total = moment = sides = 0.0
        for place in range(inliers):
            inlier = engine.inliers[place, axis]
            weight = 1 / (inlier.variance + outlier_cost * (inlier.innovation - shift) ** 2)
            total += weight
            moment += weight * inlier.innovation
            sides += weight * inlier.side
        shift = moment / total
    shift *= inliers / (inliers + settings.shift_quorum)
    return shift, abs(shift) * total / sides


@inlined
def shift_predictions(engine: Engine, shift: tuple[float, float]) -> None:
    """Parked tracks that are lost stay put: a queue that drives off together looks much like a pan."""
    settings, scene = engine.settings[0], engine.scene[0]
    for slot in range(scene.tracks):
        if is_parked(settings, engine.tracks[slot], scene.previous_time):
            continue
        for axis in (X, Y):
            engine.predictions[slot].position[axis] += shift[axis]


@inlined
def keep_shift(engine: Engine, shift: tuple[float, float]) -> None:
    """Make the shift last. A camera that has begun to pan tends to go on, so velocities take a part."""
    scene = engine.scene[0]
    momentum = engine.settings[0].shift_momentum / (scene.time - scene.previous_time + 0.1)
    scene.pan_x += shift[X]
    scene.pan_y += shift[Y]
    for slot in range(scene.tracks):
        if is_parked(engine.settings[0], engine.tracks[slot], scene.previous_time):
            continue
        for axis in (X, Y):
            engine.amodal[slot].position[axis] += shift[axis]
            engine.filters[slot].position[axis] += shift[axis]
            engine.filters[slot].velocity[axis] += shift[axis] * momentum
            engine.predictions[slot].velocity[axis] += shift[axis] * momentum
