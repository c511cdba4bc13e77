"""Which family an ONNX detector is of, and so how its input is made and its outputs are read."""

import ast
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from tracker.boxes.conversion import convert_boxes
from tracker.data import ClassNames, Detections, names_by_number
from tracker.detectors.neural import MIN_SCORE, Outputs
from tracker.detectors.neural.preparation import IMAGENET_DEVIATION, IMAGENET_MEAN, Preparation, Size
from tracker.detectors.neural.tasks import TAILS, Detect, Pose, Rotate, Segment
from tracker.errors import InputError

USUAL_SIZE = (640, 640)
_PYRAMIDS = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))
COCO_NAMES = (
    "person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat", "traffic light",
    "fire hydrant", "stop sign", "parking meter", "bench", "bird", "cat", "dog", "horse", "sheep", "cow",
    "elephant", "bear", "zebra", "giraffe", "backpack", "umbrella", "handbag", "tie", "suitcase", "frisbee",
    "skis", "snowboard", "sports ball", "kite", "baseball bat", "baseball glove", "skateboard", "surfboard",
    "tennis racket", "bottle", "wine glass", "cup", "fork", "knife", "spoon", "bowl", "banana", "apple",
    "sandwich", "orange", "broccoli", "carrot", "hot dog", "pizza", "donut", "cake", "chair", "couch",
    "potted plant", "bed", "dining table", "toilet", "tv", "laptop", "mouse", "remote", "keyboard",
    "cell phone", "microwave", "oven", "toaster", "sink", "refrigerator", "book", "clock", "vase", "scissors",
    "teddy bear", "hair drier", "toothbrush",
)  # fmt: skip


@dataclass(frozen=True)
class Layout:
    preparation: Preparation
    decode: Callable[[Outputs, Size], Detections]  # in the input's pixels
    class_names: Mapping[int, str] = field(default_factory=dict)
    task: Detect = field(default_factory=Detect)


@dataclass(frozen=True)
class Export:
    """What there is to tell a model by."""

    path: Path
    metadata: Mapping[str, str]
    fixed_size: Size | None
    output_names: list[str]
    run_blank: Callable[[Size], Outputs]


def recognise(export: Export) -> Layout | None:
    names = set(export.output_names)
    if {"logits", "pred_boxes"} <= names:
        return _transformers(export)
    if {"dets", "labels"} <= names:
        return _rf_detr(export)
    if {"labels", "boxes", "scores"} <= names:
        return Layout(Preparation(export.fixed_size or USUAL_SIZE, "stretch"), decode_labelled)
    return _one_table(export) if len(names) == 1 or "names" in export.metadata else None


def _transformers(export: Export) -> Layout:
    """Optimum's exports. Their graphs look alike, yet DETR and RT-DETR need different pixels and scores."""
    names = _numbered(_json_beside(export, "config.json")["id2label"])
    settings = _json_beside(export, "preprocessor_config.json")
    normalised = settings.get("do_normalize", True)
    preparation = replace(
        _transformers_geometry(settings, export.fixed_size),
        scale=settings.get("rescale_factor", 1 / 255) if settings.get("do_rescale", True) else 1,
        mean=settings.get("image_mean", IMAGENET_MEAN) if normalised else (0, 0, 0),
        deviation=settings.get("image_std", IMAGENET_DEVIATION) if normalised else (1, 1, 1),
    )
    softmax = export.run_blank(preparation.place((1, 1)).canvas)["logits"].shape[1] == len(names) + 1
    decode = partial(decode_detr, boxes="pred_boxes", logits="logits", softmax=softmax)
    return Layout(preparation, decode, names)


def _transformers_geometry(settings: dict, fixed_size: Size | None) -> Preparation:
    size, padded = settings["size"], settings.get("do_pad") and settings.get("pad_size")
    if isinstance(size, int):
        size = {"shortest_edge": size, "longest_edge": settings.get("max_size")}
    canvas = fixed_size or ((padded["width"], padded["height"]) if padded else None)
    if size.get("max_height"):
        return Preparation((size["max_width"], size["max_height"]), "within", pad_to=canvas)
    if fixed_size and not padded:
        return Preparation(fixed_size, "stretch")
    if size.get("shortest_edge"):
        return Preparation((size["shortest_edge"], size.get("longest_edge") or 1333), "edges", pad_to=canvas)
    return Preparation((size["width"], size["height"]), "stretch", pad_to=canvas)


def _rf_detr(export: Export) -> Layout | None:
    size = export.fixed_size or USUAL_SIZE
    blank = export.run_blank(size)
    if blank["labels"].ndim != 2 or blank["dets"].shape[1:] != (4,):  # MMDeploy uses these names too.
        return None
    notes = json.loads(export.metadata.get("rfdetr_inference", "{}"))
    mean, deviation = notes.get("means", IMAGENET_MEAN), notes.get("stds", IMAGENET_DEVIATION)
    return Layout(
        Preparation(size, "stretch", mean=mean, deviation=deviation),
        partial(decode_detr, boxes="dets", logits="labels", softmax=False),
        _numbered(notes.get("class_id_to_name")),
    )


def _one_table(export: Export) -> Layout | None:
    """The YOLOs, and Ultralytics' RT-DETR. Shapes overlap, so the values for a blank picture help decide."""
    task = _task(export)
    names = _numbered(ast.literal_eval(export.metadata.get("names", "{}")))
    height, width = json.loads(export.metadata.get("imgsz", "0")) or USUAL_SIZE
    size = export.fixed_size or (width, height)
    blank = export.run_blank(size)
    table = _first(blank)
    if table.ndim != 2:
        return None
    rows, columns = table.shape
    anchor_counts = [len(anchor_cells(size, strides)) for strides in _PYRAMIDS]
    stride = 0 if export.fixed_size else int(export.metadata.get("stride", 64))
    letterbox = Preparation(size, "centre", stride)
    if columns in anchor_counts and rows > 4:
        class_count = len(names) or rows - 4
        decode = partial(decode_yolo, class_count=class_count)
        layout = Layout(letterbox, decode, names or _guess_names(class_count), task)
        return layout if task.fits(rows - 4 - class_count, blank) else None
    if rows in anchor_counts[:2] and columns > 5 and not names:
        on_grid = bool(table[:, 0].mean() < size[0] / 8)  # Centres in pixels would average half the width.
        preparation = Preparation(size, "corner", rgb=False, scale=1)
        return Layout(preparation, partial(decode_yolox, on_grid=on_grid), _guess_names(columns - 5))
    numbered = columns >= 6 and not (table[:, 5] % 1).any() and (table[:, 4] <= 1).all()
    if names and 0 < table[:, :4].max(initial=0) <= 1 and (numbered or columns == 4 + len(names)):
        decode = partial(decode_ultralytics_detr, per_class=not (numbered and columns == 6))
        return Layout(Preparation(size, "stretch"), decode, names)
    if numbered and (names or columns == 6) and task.fits(columns - 6, blank):
        return Layout(letterbox, partial(decode_end_to_end, is_centred=isinstance(task, Rotate)), names, task)
    return None


def _task(export: Export) -> Detect:
    """As Ultralytics names it."""
    match export.metadata.get("task", "detect"):
        case "detect":
            return Detect()
        case "obb":
            return Rotate()
        case "segment":
            return Segment()
        case "pose":
            count, numbers_each = ast.literal_eval(export.metadata.get("kpt_shape", "[17, 3]"))
            return Pose(count=count, numbers_each=numbers_each)
        case other:
            raise InputError(
                f"{export.path} is a model for the task {other!r}; use one for detect, obb, pose or segment"
            )


def _numbered(names: ClassNames) -> dict[int, str]:
    """JSON has its keys as text, and YAML reads a name such as 50 as a number."""
    return {int(number): str(name) for number, name in names_by_number(names).items()}


def _guess_names(class_count: int) -> dict[int, str]:
    return dict(enumerate(COCO_NAMES)) if class_count == len(COCO_NAMES) else {}


def _json_beside(export: Export, name: str) -> dict:
    for folder in export.path.parents[:2]:  # The hub's repositories keep the graph one folder down.
        if (folder / name).is_file():
            return json.loads((folder / name).read_bytes())
    raise InputError(f"{export.path} is a transformers export, which needs its {name}; put that beside it")


def decode_yolo(outputs: Outputs, canvas: Size, class_count: int) -> Detections:
    """(4 + classes + tail, anchors): centre and size in pixels, then a score per class."""
    table = _first(outputs)
    return _best_classes(table[:4].T, table[4 : 4 + class_count].T, table[4 + class_count :].T)


def decode_end_to_end(outputs: Outputs, canvas: Size, is_centred: bool) -> Detections:
    """(boxes, 6 + tail): corners, or centre and size, in pixels, then score and class."""
    found = _confident(_first(outputs))
    if is_centred:
        found.boxes = convert_boxes(found.boxes, "cxcywh", "xyxy")
    return found


def decode_yolox(outputs: Outputs, canvas: Size, on_grid: bool) -> Detections:
    """(anchors, 5 + classes): centre and size, objectness, then a score per class."""
    table = _first(outputs)
    anchors = np.flatnonzero(table[:, 4] >= MIN_SCORE)
    rows = table[anchors]
    if on_grid:  # The centre is counted from the anchor's cell, and the size is a logarithm, both in cells.
        cells = anchor_cells(canvas, (8, 16, 32, 64))[anchors]
        rows[:, :2] = (rows[:, :2] + cells[:, :2]) * cells[:, 2:]
        rows[:, 2:4] = np.exp(rows[:, 2:4]) * cells[:, 2:]
    return _best_classes(rows[:, :4], rows[:, 5:] * rows[:, 4:5])


def decode_ultralytics_detr(outputs: Outputs, canvas: Size, per_class: bool) -> Detections:
    """(queries, columns): centre and size as fractions, then a score per class, or score and class."""
    table = _first(outputs)
    boxes = table[:, :4] * (canvas * 2)
    if per_class:
        return _best_classes(boxes, table[:, 4:])
    return _confident(np.column_stack([convert_boxes(boxes, "cxcywh", "xyxy"), table[:, 4:]]))


def decode_detr(outputs: Outputs, canvas: Size, boxes: str, logits: str, softmax: bool) -> Detections:
    """(queries, 4) centre and size as fractions, and logits. Under a softmax, the last is "nothing"."""
    odds = np.exp(outputs[logits].clip(-80, 80))
    scores = (odds / odds.sum(axis=1, keepdims=True))[:, :-1] if softmax else odds / (1 + odds)
    return _best_classes(outputs[boxes] * (canvas * 2), scores)


def decode_labelled(outputs: Outputs, canvas: Size) -> Detections:
    """`boxes` as corners in pixels, with `scores` and `labels`."""
    return _confident(np.column_stack([outputs["boxes"], outputs["scores"], outputs["labels"]]))


@cache
def anchor_cells(canvas: Size, strides: tuple[int, ...]) -> np.ndarray:
    """(anchors, 3): column, row and stride of each grid cell, finest grid first."""
    grids = []
    for stride in strides:
        rows, columns = np.indices((canvas[1] // stride, canvas[0] // stride)).reshape(2, -1)
        grids.append(np.column_stack([columns, rows, np.full_like(rows, stride)]))
    return np.concatenate(grids)


def _first(outputs: Outputs) -> np.ndarray:
    return next(iter(outputs.values()))


def _confident(rows: np.ndarray) -> Detections:
    found = Detections(rows[:, :6].astype(np.float64), {TAILS: rows[:, 6:]})
    return found.select(found.scores >= MIN_SCORE)


def _best_classes(
    centred_boxes: np.ndarray, scores: np.ndarray, tails: np.ndarray | None = None
) -> Detections:
    best = scores.max(axis=1)
    kept = np.flatnonzero(best >= MIN_SCORE)
    corners = convert_boxes(centred_boxes[kept], "cxcywh", "xyxy")
    extras = {} if tails is None else {TAILS: tails[kept]}
    return Detections.from_columns(corners, best[kept], scores[kept].argmax(axis=1), **extras)
