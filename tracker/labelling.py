"""Puts track ids where supervision and Ultralytics keep them."""

from typing import Any

import numpy as np


def with_ids(tracked: Any, ids: np.ndarray) -> Any:
    if hasattr(tracked, "is_track"):
        return _with_id_column(tracked, ids)
    if hasattr(tracked, "obb"):
        name = "boxes" if tracked.obb is None else "obb"
        setattr(tracked, name, _with_id_column(getattr(tracked, name), ids))
    else:
        tracked.tracker_id = ids
    return tracked


def _with_id_column(boxes: Any, ids: np.ndarray) -> Any:
    """Ultralytics' `Boxes` and `OBB` have the id before the score and class. Halves would round it."""
    data = boxes.data[:, [*range(boxes.data.shape[1] - 2 - boxes.is_track), -2, -2, -1]]
    if isinstance(data, np.ndarray):
        data = data.astype(np.float32)
        data[:, -3] = ids
    else:
        data = data.float()
        data[:, -3] = data.new_tensor(ids)
    return type(boxes)(data, boxes.orig_shape)
