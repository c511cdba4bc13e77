"""Kernels keep their state in NumPy's record arrays, so that every field has a name."""

from typing import Any

import numpy as np

Record = Any  # One element of a record array; its fields are attributes.

X, Y = range(2)  # in a field that is a pair, and in anything else that has one item for each axis


def record(floats: str, integers: str = "", pairs: str = "") -> np.dtype:
    fields = [(name, "<f8") for name in floats.split()] + [(name, "<i8") for name in integers.split()]
    return np.dtype((np.record, [*fields, *((name, "<f8", 2) for name in pairs.split())]))
