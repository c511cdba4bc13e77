"""What lets one formula serve numbers and lanes in a kernel, and PyTorch tensors in plain Python.

A formula uses operators and the primitives below, and never branches on a value.
"""

import math
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np

from tracker.kernels.compiler import compiled_as
from tracker.kernels.lanes import where

Value = Any  # A number, lanes or a tensor.


def _primitive(on_tensors: Callable[..., Value]) -> Callable[[Callable[..., float]], Callable[..., Value]]:
    def decorate(on_numbers: Callable[..., float]) -> Callable[..., Value]:
        @wraps(on_numbers)
        def on_either(*values: Value) -> Value:
            return (on_numbers if isinstance(values[0], (float, int, np.number, np.ndarray)) else on_tensors)(
                *values
            )

        return compiled_as(on_either, on_numbers)

    return decorate


@_primitive(on_tensors=lambda a, b: a.maximum(b))
def larger(a: float, b: float) -> float:
    return where(a > b, a, b)  # One instruction, which passes on a NaN in `b`.


@_primitive(on_tensors=lambda a, b: a.minimum(b))
def smaller(a: float, b: float) -> float:
    return where(a < b, a, b)


@_primitive(on_tensors=lambda value: value.relu())
def positive(value: float) -> float:
    return where(value < 0, 0.0, value)


@_primitive(on_tensors=lambda value: value.masked_fill(value == 0, 1))
def nonzero(value: float) -> float:
    """A divisor that makes 0 / 0 into 0. Mending the quotient instead would leave NaN in the gradient."""
    return where(value == 0, 1.0, value)


@_primitive(on_tensors=lambda rise, run: rise.atan2(run.masked_fill(rise + run == 0, 1)))
def slope_angle(rise: float, run: float) -> float:
    """In radians, for lengths of 0 or more. A point has the angle 0, and a finite gradient."""
    return math.atan(rise / run) if run != 0 else math.atan2(rise, 0.0)  # atan is the quicker.


@_primitive(on_tensors=lambda angle: angle.cos())
def cosine(angle: float) -> float:
    return np.cos(angle)


@_primitive(on_tensors=lambda angle: angle.sin())
def sine(angle: float) -> float:
    return np.sin(angle)
