"""Checks the matrices that tell how the camera moved."""

import numpy as np
from numpy.typing import ArrayLike

from tracker.boxes.detections import as_numbers
from tracker.errors import InputError

MAX_ZOOM = 100.0


def camera_matrices(motion: ArrayLike, ndim: int) -> np.ndarray:
    """Checked 2x3 affine maps: one if `ndim` is 2, one per frame if it is 3."""
    matrices = as_numbers(motion, "camera_motion")
    if matrices.ndim != ndim or matrices.shape[-2:] != (2, 3):
        raise InputError(f"camera_motion must be a 2x3 matrix per frame, not of shape {matrices.shape}")
    with np.errstate(all="ignore"):
        areas = matrices[..., 0, 0] * matrices[..., 1, 1] - matrices[..., 0, 1] * matrices[..., 1, 0]
    if not (np.isfinite(matrices).all() and ((areas > MAX_ZOOM**-2) & (areas < MAX_ZOOM**2)).all()):
        raise InputError(
            "camera_motion must be finite and neither flatten nor mirror the picture; "
            "for no motion pass None or [[1, 0, 0], [0, 1, 0]]"
        )
    return np.ascontiguousarray(matrices)
