import gc
from typing import NamedTuple

import numpy as np
import pytest

from tracker.kernels.compiler import kernel
from tracker.kernels.pinning import FixedRows, pinner


class Inner(NamedTuple):
    free: np.ndarray


class Outer(NamedTuple):
    fixed: FixedRows
    inner: Inner
    extra: np.ndarray | None


@kernel
def last_cells(outer, row):
    total = outer.fixed[row, -1] + outer.inner.free[row, -1] + outer.fixed[-1][0]
    if outer.extra is None:
        return total
    return total + outer.extra[row]


@pytest.mark.parametrize("extra", [None, np.arange(9.0)])
def test_a_pin_reads_arrays_of_other_sizes_than_its_example(extra):
    pin = pinner(Outer(np.empty((2, 3)), Inner(np.empty((2, 2))), extra))
    fixed, free = np.arange(15.0).reshape(5, 3), np.arange(42.0).reshape(6, 7)
    expected = fixed[4, 2] + free[4, 6] + fixed[4, 0] + (0 if extra is None else 4)
    assert last_cells(pin(Outer(fixed, Inner(free), extra)), 4) == expected
    assert gc.isenabled()
