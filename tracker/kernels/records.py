"""Kernels keep their state in NumPy's record arrays, so that every field has a name."""

from typing import Any

import numpy as np

Record = Any  # One element of a record array; its fields are attributes.

X, Y = range(2)  # in a field that is a pair, and in anything else that has one item for each axis


def record(floats: str = "", integers: str = "", pairs: str = "", fours: str = "") -> np.dtype:
    """Each argument names fields. Pairs and fours are of floats."""
    kinds = (floats, "<f8"), (integers, "<i8"), (pairs, "(2,)<f8"), (fours, "(4,)<f8")
    return np.dtype((np.record, [(name, kind) for names, kind in kinds for name in names.split()]))
