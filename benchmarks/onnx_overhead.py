"""The work around an ONNX network on a 1080p frame: resizing, normalising, decoding and NMS.

The network is left out. Its outputs are those of a street with 40 objects, each seen by 10 anchors.
"""

from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np
from timing import duration, measure, print_table

from tracker.data import Frame
from tracker.detectors.neural import DUPLICATE_IOU, MIN_SCORE, layouts
from tracker.detectors.neural.layouts import IMAGENET_DEVIATION, IMAGENET_MEAN, Layout
from tracker.detectors.neural.network import Network
from tracker.detectors.neural.preparation import PADDING_GREY, Placement, Preparation

SIZE, OBJECTS, ANCHORS = (640, 640), 40, 8400
random = np.random.default_rng(0)


class Recorded(Network):
    def __init__(self, layout: Layout, outputs: dict[str, np.ndarray]) -> None:
        super().__init__(layout)
        self._outputs = outputs

    def _run(self, batch: np.ndarray, placement: Placement) -> dict[str, np.ndarray]:
        return self._outputs


def predictions(rows: int, classes: int, repeats: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Centres and sizes in pixels, and scores per class."""
    boxes = random.uniform((50, 180, 10, 20), (590, 460, 40, 80), (rows, 4)).astype(np.float32)
    scores = random.uniform(0, 0.01, (rows, classes)).astype(np.float32)
    for same in random.choice(rows, (OBJECTS, repeats), replace=False):
        boxes[same] = boxes[same[0]] + random.normal(0, 0.3, (repeats, 4))
        scores[same, random.integers(3)] = random.uniform(0.3, 0.9, repeats)
    return boxes, scores


def opencv_recipe(image: np.ndarray, table: np.ndarray) -> np.ndarray:
    """The same for YOLOv8, with OpenCV's own functions."""
    settings = cv2.dnn.Image2BlobParams((1 / 255,) * 3, SIZE, swapRB=True)
    settings.paddingmode, settings.borderValue = cv2.dnn.DNN_PMODE_LETTERBOX, (PADDING_GREY,) * 3
    cv2.dnn.blobFromImageWithParams(image, settings)
    scores = table[4:].max(axis=0)
    rows = table[:, scores >= MIN_SCORE].T
    boxes, scores = np.hstack([rows[:, :2] - rows[:, 2:4] / 2, rows[:, 2:4]]), scores[scores >= MIN_SCORE]
    kept = cv2.dnn.NMSBoxesBatched(boxes, scores, rows[:, 4:].argmax(axis=1), MIN_SCORE, DUPLICATE_IOU)
    return (boxes[kept] - (0, 140, 0, 0)) * 3


def cases() -> Iterator[tuple[str, Layout, dict[str, np.ndarray]]]:
    boxes, scores = predictions(ANCHORS, 80, repeats=10)
    letterbox, table = Preparation(SIZE, "centre"), np.hstack([boxes, scores]).T.copy()
    yield "YOLOv8, 640", Layout(letterbox, partial(layouts.decode_yolo, class_count=80)), {"output": table}
    cells = layouts.anchor_cells(SIZE, (8, 16, 32)).astype(np.float32)
    on_grid = boxes[:, :2] / cells[:, 2:] - cells[:, :2], np.log(boxes[:, 2:] / cells[:, 2:])
    table = np.column_stack([*on_grid, scores.max(axis=1), scores / scores.max(axis=1, keepdims=True)])
    layout = Layout(
        Preparation(SIZE, "corner", rgb=False, scale=1), partial(layouts.decode_yolox, on_grid=True)
    )
    yield "YOLOX, 640", layout, {"output": table}
    boxes, scores = predictions(300, 80)
    table = np.column_stack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:], scores.max(1), scores.argmax(1)])
    decode = partial(layouts.decode_end_to_end, is_centred=False)
    yield "End to end, 640", Layout(letterbox, decode), {"output": table}
    outputs = {"boxes": boxes / 640, "logits": np.log(scores / (1 - scores))}
    decode = partial(layouts.decode_detr, boxes="boxes", logits="logits", softmax=False)
    yield "RT-DETR, 640", Layout(Preparation(SIZE, "stretch"), decode), outputs
    edges = Preparation((800, 1333), "edges", mean=IMAGENET_MEAN, deviation=IMAGENET_DEVIATION)
    yield "DETR, 1333x750", Layout(edges, decode), outputs


def rows() -> Iterator[list[str]]:
    image = random.integers(0, 256, (1080, 1920, 3), np.uint8)
    for name, layout, outputs in cases():
        detector = Recorded(layout, outputs)
        calls = {"tracker": partial(detector.detect, Frame(0, 0, image))}
        if name.startswith("YOLOv8"):
            calls["OpenCV"] = partial(opencv_recipe, image, outputs["output"])
        seconds = measure(calls, summary=np.median)
        peer = duration(seconds["OpenCV"]) if "OpenCV" in seconds else ""
        yield [name, str(len(calls["tracker"]())), duration(seconds["tracker"]), peer]


if __name__ == "__main__":
    print_table(
        "Work around an ONNX network, per 1080p frame",
        ["Layout", "Boxes", "tracker", "OpenCV's dnn helpers"],
        rows(),
    )
