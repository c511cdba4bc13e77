import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest

from tests.neural import models
from tracker.detectors.choice import load_detector
from tracker.detectors.neural.preparation import Canvas, Preparation
from tracker.errors import InputError

LAYOUTS = {
    "yolo": models.yolo,
    "yolo with masks": partial(models.yolo, extras=32),
    "yolo of any size": partial(models.yolo, size=("w", "h")),
    "yolo of batch 4": partial(models.yolo, batch=4),
    "yolo without metadata": partial(models.yolo, metadata={}),
    "end to end": models.end_to_end,
    "ultralytics detr": models.ultralytics_detr,
    "ultralytics detr, per class": partial(models.ultralytics_detr, per_class=True),
    "yolox": models.yolox,
    "transformers detr": models.transformers_detr,
    "transformers rt-detr": partial(models.transformers_detr, softmax=False),
    "transformers detr, padded": partial(models.transformers_detr, **models.PADDED),
    "transformers detr, within a size": partial(models.transformers_detr, size=models.PADDED["size"]),
    "rf-detr": models.rf_detr,
    "rt-detr": models.rt_detr,
}


def picture(width, height, box):
    image = np.full((height, width, 3), (200, 200, 20), np.uint8)
    image[box[1] : box[3], box[0] : box[2]] = models.COLOUR[::-1]
    return image


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_finds_the_patch_in_wide_and_tall_frames(layout, tmp_path):
    detector = load_detector(LAYOUTS[layout](tmp_path / "model.onnx"))
    for width, height in ((640, 360), (301, 555)):
        box = [100, 60, 250, 300]
        (found,) = detector(picture(width, height, box))
        assert found[:4] == pytest.approx(box, abs=2.5)
        assert found[4:] == pytest.approx([models.SCORE, models.CLASS], abs=1e-5)
    nameless = layout in ("yolo without metadata", "rt-detr")
    assert detector.class_names.get(1) == (None if nameless else "bicycle" if layout == "yolox" else "car")


def test_yolox_boxes_are_read_off_the_grid(tmp_path):
    numbers, weights = models.table(models.ANCHORS, 6)
    numbers[40**2 + 3 * 20 + 5] = 0.5, 0.25, np.log(2), np.log(4), 0.9, 1  # Stride 16, row 3, column 5.
    detector = load_detector(models.save(tmp_path / "x.onnx", models.RAW_BGR, {"output": (numbers, weights)}))
    found = detector(np.zeros((360, 640, 3), np.uint8))
    np.testing.assert_allclose(found, [[144, 40, 208, 168, 0.9, 0]], atol=1e-4)


def test_letterbox_is_grey_and_no_larger_than_the_network_needs():
    canvas = Canvas(Preparation((640, 640), "centre", stride=32), (1920, 1080))
    canvas.paint(np.zeros((1080, 1920, 3), np.uint8))
    batch = canvas.paint(np.full((1080, 1920, 3), (0, 51, 255), np.uint8))
    expected = np.full((1, 3, 384, 640), 114 / 255)
    expected[0, :, 12:372] = np.reshape([1, 0.2, 0], (3, 1, 1))
    np.testing.assert_allclose(batch, expected, atol=1e-6)


@pytest.mark.parametrize(("rows", "columns"), [(3 * models.ANCHORS, 85), (10, 3)])
def test_an_unknown_layout_lists_its_shapes(rows, columns, tmp_path):
    path = models.save(tmp_path / "odd.onnx", models.UNIT, {"out": models.table(rows, columns, fill=0.3)})
    with pytest.raises(InputError, match=rf"images \[1, 3, 320, 320\] -> out \[1, {rows}, {columns}\]"):
        load_detector(path)


def test_models_that_would_be_misread_are_refused(tmp_path):
    with pytest.raises(InputError, match="'classify'"):
        load_detector(models.yolo(tmp_path / "other.onnx", metadata=models.ultralytics(task="classify")))
    path = models.transformers_detr(tmp_path / "model.onnx")
    (tmp_path / "preprocessor_config.json").unlink()
    with pytest.raises(InputError, match=r"needs its preprocessor_config\.json"):
        load_detector(path)


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs", bytes(range(256))])
def test_a_file_that_is_no_model_gives_one_line(content, tmp_path, capfd):
    (tmp_path / "bad.onnx").write_bytes(content)
    with pytest.raises(InputError, match=r"^cannot run .*bad\.onnx.*again$"):
        load_detector(tmp_path / "bad.onnx")
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_a_names_file_names_the_classes(encoding, tmp_path):
    (tmp_path / "model.names").write_bytes("行人\r\n 汽车 \r\n\r\n".encode(encoding))
    assert load_detector(models.rt_detr(tmp_path / "model.onnx")).class_names == {0: "行人", 1: "汽车"}


@pytest.mark.parametrize("names", ['{"0": "person", "1": "50", "2": "bus"}', "['person', 50, 'bus']"])
def test_names_in_a_model_may_be_json_or_a_list(names, tmp_path):
    path = models.yolo(tmp_path / "model.onnx", metadata=models.ultralytics(names=names))
    (found,) = load_detector(path, classes="50")(picture(320, 320, [10, 50, 90, 90]))
    assert found[5] == models.CLASS


def test_one_deviation_may_stand_for_all_channels():
    canvas = Canvas(Preparation((2, 2), "stretch", mean=0.5, deviation=0.25), (2, 2))
    np.testing.assert_allclose(canvas.paint(np.full((2, 2, 3), 255, np.uint8)), np.full((1, 3, 2, 2), 2))


@pytest.mark.parametrize("key", ["size", "image_mean", "image_std", "rescale_factor"])
def test_damaged_settings_are_refused_on_loading(key, tmp_path):
    for number, value in enumerate([None, [], "a", [1, 2], {"width": 0, "height": 0}]):
        (folder := tmp_path / str(number)).mkdir()
        with pytest.raises(InputError, match="cannot run"):
            load_detector(models.transformers_detr(folder / "model.onnx", **{key: value}))


def test_threads_share_one_network_which_reports_to_nobody(tmp_path):
    path = models.yolo(tmp_path / "model.onnx")
    detector = load_detector(path)
    assert load_detector(path) is detector
    assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
    images = [picture(320, 320, [left, 50, left + 40, 90]) for left in range(0, 240, 10)]
    with ThreadPoolExecutor(4) as threads:
        assert [rows[0, 0] for rows in threads.map(detector, images)] == list(range(0, 240, 10))


def test_padding_is_as_transformers_makes_it(tmp_path, monkeypatch):
    processor = pytest.importorskip("transformers").DetrImageProcessor(**models.PADDED)
    detector = load_detector(models.transformers_detr(tmp_path / "model.onnx", **models.PADDED))
    image, fed, run = picture(640, 320, [0, 0, 0, 0]), {}, detector.session.run
    monkeypatch.setattr(detector.session, "run", lambda names, feed: fed.update(feed) or run(names, feed))
    detector(image)
    expected = processor(images=image[..., ::-1].copy(), return_tensors="pt")
    np.testing.assert_allclose(fed["pixel_values"], expected["pixel_values"].numpy(), atol=1e-4)
    np.testing.assert_array_equal(fed["pixel_mask"], expected["pixel_mask"].numpy()[:, ::5, ::5])


@pytest.mark.parametrize(
    ("available", "asked", "expected"),
    [
        ("CoreML CPU", None, "CPU"),
        ("CoreML CPU", "coreml", "CoreML CPU"),
        ("Tensorrt CUDA CPU", None, "CUDA CPU"),
        ("Tensorrt CUDA CPU", "CPUExecutionProvider", "CPU"),
    ],
)
def test_a_gpu_is_used_but_coreml_only_if_asked(available, asked, expected, tmp_path, monkeypatch):
    runtime = pytest.importorskip("onnxruntime")

    def full(names):
        return [f"{name}ExecutionProvider" for name in names.split()]

    class Session(runtime.InferenceSession):
        def __init__(self, path, options, providers):
            self.given = dict(providers)
            monkeypatch.undo()
            super().__init__(path, options, providers=full("CPU"))

        def get_providers(self):
            return list(self.given)

    monkeypatch.setattr(runtime, "InferenceSession", Session)
    monkeypatch.setattr(runtime, "get_available_providers", lambda: full(available))
    given = load_detector(models.yolo(tmp_path / "model.onnx"), provider=asked).session.given
    assert list(given) == full(expected)
    assert ("RequireStaticInputShapes" in next(iter(given.values()))) == (asked == "coreml")


def test_a_provider_that_cannot_serve_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"unknown provider .* 'quantum'; choose from .*cpu"):
        load_detector(models.yolo(tmp_path / "model.onnx"), provider="quantum")
    with pytest.raises(InputError, match="a provider is only for"):
        load_detector("motion", provider="cpu")


def test_a_hub_name_downloads_the_file_and_its_configs(tmp_path, monkeypatch):
    hub = pytest.importorskip("huggingface_hub")
    models.transformers_detr(tmp_path / "model.onnx")
    asked = {}
    monkeypatch.setattr(
        hub,
        "snapshot_download",
        lambda name, allow_patterns: asked.update({name: allow_patterns}) or tmp_path,
    )
    assert load_detector("hf:owner/repo/onnx/model.onnx").class_names == models.NAMES
    assert {"onnx/model.onnx", "config.json", "preprocessor_config.json"} <= set(asked["owner/repo"])
