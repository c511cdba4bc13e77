"""Which filters serve which shape: kalman.py for boxes, with rotation.py if rotated, or points.py."""

from tracker.kernels.compiler import inlined
from tracker.kernels.engine.kalman import centre_and_size, predict, start, update
from tracker.kernels.engine.noise_model import learn_noise, set_variances
from tracker.kernels.engine.points import (
    learn_motion,
    predict_point,
    start_point,
    update_point,
)
from tracker.kernels.engine.rotation import (
    form_at,
    form_of,
    learn_form_noise,
    placed,
    predict_form,
    restated,
    set_form_variances,
    start_form,
    update_form,
)
from tracker.kernels.engine.state import Engine
from tracker.kernels.geometry.overlap import Box, box_at
from tracker.kernels.geometry.rotated import hull
from tracker.kernels.records import Record


@inlined
def set_noise(engine: Engine) -> None:
    set_variances(engine.settings[0], engine.noise_model[0])
    if engine.rotation is not None:
        set_form_variances(engine.settings[0], engine.rotation.noise_model[0])


@inlined
def learn_from_frame(engine: Engine) -> None:
    settings, scene = engine.settings[0], engine.scene[0]
    if engine.points is not None:
        learn_motion(engine, engine.points[0])
    else:
        learn_noise(settings, scene, engine.noise_model[0])
    if engine.rotation is not None:
        learn_form_noise(settings, scene, engine.rotation.noise_model[0])


@inlined
def start_filters(engine: Engine, axes: Record, box: Box, confidence: float) -> None:
    if engine.points is not None:
        x, y, _, _ = centre_and_size(box)
        start_point(engine.settings[0], engine.points[0], axes, x, y, confidence)
    else:
        start(engine.settings[0], axes, box, confidence)


@inlined
def predict_filters(engine: Engine, axes: Record, predicted: Record, seconds: float, lost: bool) -> None:
    if engine.points is not None:
        predict_point(engine.settings[0], engine.points[0], axes, predicted, seconds)
    else:
        predict(engine.settings[0], engine.noise_model[0], axes, predicted, seconds, lost)


@inlined
def update_filters(engine: Engine, predicted: Record, axes: Record, box: Box, confidence: float) -> None:
    if engine.points is not None:
        x, y, _, _ = centre_and_size(box)
        update_point(engine.settings[0], engine.points[0], predicted, axes, x, y, confidence)
    else:
        update(engine.settings[0], engine.noise_model[0], predicted, axes, box, confidence)


@inlined
def start_rotation(engine: Engine, slot: int, column: int) -> None:
    if engine.rotation is not None:
        track, detection = engine.tracks[slot], engine.detections[column]
        form, axes = form_at(engine.rotation.detected, detection.row), engine.rotation.filters[slot]
        start_form(engine.settings[0], engine.rotation.noise_model[0], axes, form, detection.confidence)
        first_box = hull(placed(form, box_at(engine.boxes, column)))
        track.first_x1, track.first_y1, track.first_x2, track.first_y2 = first_box


@inlined
def predict_rotation(engine: Engine, slot: int, seconds: float) -> None:
    if engine.rotation is not None:
        predict_form(
            engine.rotation.noise_model[0],
            engine.rotation.filters[slot],
            engine.rotation.predictions[slot],
            seconds,
        )


@inlined
def update_rotation(engine: Engine, slot: int, column: int, is_sample: bool) -> None:
    if engine.rotation is not None:
        settings, detection = engine.settings[0], engine.detections[column]
        predicted, axes = engine.rotation.predictions[slot], engine.rotation.filters[slot]
        form = restated(form_at(engine.rotation.detected, detection.row), form_of(predicted))
        update_form(
            settings, engine.rotation.noise_model[0], predicted, axes, form, detection.confidence, is_sample
        )
