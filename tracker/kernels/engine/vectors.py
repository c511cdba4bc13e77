"""Appearance vectors of any width and scale, and the distance between two.

That is a cosine distance about the scene's centre, which takes out what all its objects have in common.
Vectors stay as they came, with a `NORM` beside each, so that the centre may move without spoiling a memory.
"""

import numpy as np

from tracker.kernels.compiler import inlined, reordered
from tracker.kernels.records import Record

CENTRING = 0.9  # of the mean. With all of it, a lone object would be nothing but its noise.
MIN_SQUARES, MAX_SQUARES = 1e-70, 1e70  # Beyond these, a scale is out of single precision.


@reordered
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = np.float32(0)
    for place in range(len(a)):
        total += a[place] * b[place]
    return float(total)


@reordered
def squared_length(vector: np.ndarray) -> float:
    """In double precision, so that no scale overflows."""
    total = 0.0
    for place in range(len(vector)):
        total += np.float64(vector[place]) ** 2
    return total


@reordered
def squared_distance(mean: np.ndarray, vector: np.ndarray, scale: float) -> float:
    total = np.float32(0)
    for place in range(len(mean)):
        total += (mean[place] - np.float32(scale) * vector[place]) ** 2
    return float(total)


@reordered
def blend(mean: np.ndarray, vector: np.ndarray, scale: float, share: float) -> None:
    """Move a mean toward the scaled vector by this share of the way."""
    kept, added = np.float32(1 - share), np.float32(share * scale)
    for place in range(len(mean)):
        mean[place] = kept * mean[place] + added * vector[place]


@inlined
def unit_scale(vector: np.ndarray) -> float:
    """What brings a vector to unit length: 0 for one of zeros, and NaN for one that is not finite."""
    squares = squared_length(vector)
    return 0.0 if squares < MIN_SQUARES else 1 / np.sqrt(squares) if squares < MAX_SQUARES else np.nan


@inlined
def set_scale(norm: Record, vector: np.ndarray) -> bool:
    """False if the vector is not finite. Like one of zeros, it gets a scale of 0 and says nothing."""
    scale = unit_scale(vector)
    norm.look_scale = scale if scale > 0 else 0.0
    return scale >= 0


@inlined
def set_centre(norm: Record, vector: np.ndarray, mean: np.ndarray, scene: Record) -> None:
    norm.look_along = CENTRING * norm.look_scale * dot(vector, mean) if norm.look_scale else 0.0
    norm.look_length = np.sqrt(max(1 - 2 * norm.look_along + CENTRING**2 * scene.mean_squares, 1e-6))


@inlined
def distance(scene: Record, a: Record, unit: np.ndarray, b: Record, vector: np.ndarray) -> float:
    """From 0 for alike, through 1 for unrelated, to the root of 2. The first is of about unit length."""
    shared = a.look_scale * b.look_scale * dot(unit, vector) - a.look_along - b.look_along
    cosine = (shared + CENTRING**2 * scene.mean_squares) / (a.look_length * b.look_length)
    return np.sqrt(max(1 - cosine, 0.0))
