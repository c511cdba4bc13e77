"""A detector on ONNX Runtime."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tracker.detectors.neural import Outputs, runtime
from tracker.detectors.neural.layouts import Export, Layout, recognise
from tracker.detectors.neural.network import Network
from tracker.detectors.neural.preparation import Canvas, Placement, Preparation, Size
from tracker.errors import InputError


class OnnxDetector(Network):
    """Without a `layout`, it reads the input size, the class names and the output layout from the model."""

    def __init__(
        self,
        path: Path,
        provider: str | None = None,
        layout: Layout | None = None,
        cure: str = runtime.EXPORT_AGAIN,
    ) -> None:
        with runtime.load_failure(path, cure):
            self.session = runtime.open_session(path, provider)
            self._inputs = self.session.get_inputs()
            self._output_names = [output.name for output in self.session.get_outputs()]
            layout = layout or self._recognise(path)
        if (names := path.with_suffix(".names")).is_file():
            lines = names.read_text(encoding="utf-8-sig", errors="replace").strip().splitlines()
            layout = replace(layout, class_names=dict(enumerate(map(str.strip, lines))))
        super().__init__(layout)

    def _run(self, batch: np.ndarray, placement: Placement) -> Outputs:
        feed = {node.name: _fill(node, batch, placement) for node in self._inputs}
        outputs = self.session.run(None, feed)
        return {
            name: np.asarray(output[0], np.float32)
            for name, output in zip(self._output_names, outputs, strict=True)
        }

    def _run_blank(self, size: Size) -> Outputs:
        return self._run(np.zeros((1, 3, size[1], size[0]), np.float32), Placement(size, size))

    def _recognise(self, path: Path) -> Layout:
        image, *others = self._inputs
        extras_known = {node.name for node in others} <= {"pixel_mask", "orig_target_sizes"}
        if extras_known and runtime.takes_pictures(image):
            metadata, size = self.session.get_modelmeta().custom_metadata_map, runtime.fixed_size(image)
            if layout := recognise(Export(path, metadata, size, self._output_names, self._run_blank)):
                _try_out(layout.preparation)
                return layout
        raise InputError(
            f"{path} has an unknown layout, {runtime.describe(self.session)}; use an export of YOLOv8 or "
            "later, YOLOX or the DETR family, or wrap it in a Python function"
        )


def _try_out(preparation: Preparation) -> None:
    """Numbers that a model's files have wrong must fail as it loads, not at the first frame."""
    with np.errstate(all="raise"):
        Canvas(preparation, (1, 1)).paint(np.zeros((1, 1, 3), np.uint8))


def _fill(node: Any, batch: np.ndarray, placement: Placement) -> np.ndarray:
    """One input's value for a (1, 3, h, w) picture, repeated if the export has a fixed batch size."""
    height, width = batch.shape[2:]
    if node.name == "orig_target_sizes":
        batch = np.array([[width, height]])
    elif node.name == "pixel_mask":
        sizes = zip(node.shape[1:], (height, width), strict=True)
        rows, columns = (fixed if isinstance(fixed, int) else free for fixed, free in sizes)
        in_rows = np.arange(rows) * height < placement.content[1] * rows
        in_columns = np.arange(columns) * width < placement.content[0] * columns
        batch = np.outer(in_rows, in_columns)[None]
    batch = runtime.as_input(node, batch)
    return (
        batch.repeat(node.shape[0], axis=0) if isinstance(node.shape[0], int) and node.shape[0] > 1 else batch
    )
