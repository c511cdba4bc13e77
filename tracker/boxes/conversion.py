"""From one box format to another."""

from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from tracker.boxes.inputs import (
    FLOAT32,
    FLOAT64,
    Floats,
    TensorT,
    UprightFormat,
    as_array,
    as_boxes,
    flat_format,
    is_tensor,
)
from tracker.kernels.geometry.overlap import XYXY, from_corners, to_corners
from tracker.kernels.geometry.pairwise import conversion_kernel


@overload
def convert_boxes(boxes: TensorT, source: UprightFormat, target: UprightFormat) -> TensorT: ...
@overload
def convert_boxes(boxes: ArrayLike, source: UprightFormat, target: UprightFormat) -> Floats: ...
def convert_boxes(boxes: Any, source: UprightFormat, target: UprightFormat) -> Any:
    """A copy of `boxes` (..., 4) in another of the formats "xyxy", "xywh" and "cxcywh".

    Further columns, such as score and class, are kept. float32 stays float32, and all else is float64.
    A PyTorch tensor gives a tensor on its device, with gradients.
    """
    codes = flat_format(source), flat_format(target)
    if source == target:
        codes = XYXY, XYXY  # A trip through corners would round.
    if is_tensor(boxes):
        return _convert_tensor(boxes, *codes)
    boxes = _with_four_columns(as_array(boxes, "boxes"))
    rows = np.ascontiguousarray(boxes if boxes.ndim == 2 else boxes.reshape(-1, boxes.shape[-1]), FLOAT64)
    result = np.empty(rows.shape, FLOAT32 if boxes.dtype.type is np.float32 else FLOAT64)
    conversion_kernel()[result.dtype](rows, *codes, result)
    return result if boxes.ndim == 2 else result.reshape(boxes.shape)


def _convert_tensor(boxes: Any, source: int, target: int) -> Any:
    from tracker.boxes.tensors import torch, widened

    columns = _with_four_columns(widened(boxes, "boxes")).unbind(-1)
    return torch.stack(from_corners(to_corners(columns[:4], source), target) + columns[4:], -1)


def _with_four_columns(boxes: Any) -> Any:
    return boxes if boxes.ndim and boxes.shape[-1] >= 4 else as_boxes(boxes, 4, "boxes")
