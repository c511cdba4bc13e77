"""What the pipeline asks of a detector."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np


class Detector(Protocol):
    """Any callable from a BGR image to rows of `x1, y1, x2, y2, score, class`, in pixels.

    It may carry `class_names`, a mapping from class number to name.
    """

    def __call__(self, image: np.ndarray, /) -> Any: ...


def class_names_of(detector: object) -> Mapping[int, str]:
    names = getattr(detector, "class_names", None) or {}
    return names if isinstance(names, Mapping) else dict(enumerate(names))
