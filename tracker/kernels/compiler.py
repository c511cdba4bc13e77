"""How kernels are compiled. Only the modules of this folder itself import Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import cgutils
from numba.extending import intrinsic

from tracker.kernels.cache import cache_for
from tracker.kernels.passes import KernelCompiler, callee_type

Function = TypeVar("Function", bound=Callable[..., Any])

THREADS: int = numba.config.NUMBA_NUM_THREADS

# NumPy's error model drops the test before each division, which would stop loops from vectorising.
# Without the runtime (NRT) arrays are not reference-counted, so kernels cannot allocate: callers do.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


def inlined(function: Function) -> Function:
    """A small function that kernels call, merged into its callers. Python runs it as it is."""
    return compiled_as(function, function)


def subroutine(function: Function) -> Function:
    """A larger function that kernels call, compiled once for all its callers."""
    return compiled_as(function, function, forceinline=False)


def reordered(function: Function) -> Function:
    """A subroutine whose sums may be taken in any order, which lets them use vector instructions."""
    return compiled_as(function, function, forceinline=False, fastmath={"reassoc", "contract"})


def compiled_as(function: Any, source: Callable[..., Any], **options: Any) -> Any:
    """`function`, in whose place kernels call `source`."""
    function._numba_type_ = callee_type(source, _OPTIONS | {"forceinline": True} | options)
    return function


def kernel(function: Function) -> Function:
    """A function that Python calls. It releases the GIL, and its machine code is kept on disk."""
    dispatcher = numba.njit(function, nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)
    if not numba.config.DISABLE_JIT:
        dispatcher._cache = cache_for(function)
    return cast(Function, dispatcher)


def bind(function: Function, *examples: object) -> Function:
    """A kernel's machine code for arguments like `examples`, without Numba's look at each call's types.

    That look costs more than tracking a small frame. The caller answers for every dtype, rank and layout.
    """
    if numba.config.DISABLE_JIT:
        return function
    return cast(Any, function).compile(tuple(map(numba.typeof, examples)))


@intrinsic(prefer_literal=True)
def _stack_array(_: Any, rows: Any, columns: Any, dtype: Any) -> Any:
    shape = rows.literal_value, columns.literal_value
    array_type = numba.types.Array(dtype.dtype, 2, "C")

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        from numba.np.arrayobj import populate_array  # Slow to import, and only a compile needs it.

        item = context.get_data_type(array_type.dtype)
        size = context.get_abi_sizeof(item)
        data = cgutils.alloca_once(builder, item, size=shape[0] * shape[1])
        data.align = 64
        array = context.make_array(array_type)(context, builder)
        lengths, strides = (
            [context.get_constant(numba.types.intp, value) for value in values]
            for values in (shape, (shape[1] * size, size))
        )
        return populate_array(array, data, lengths, strides, size, meminfo=None)._getvalue()

    return array_type(rows, columns, dtype), generate


# stack_array(rows, columns, dtype): the sizes are constants, and the array dies when its function returns.
stack_array: Any = _stack_array

if numba.config.DISABLE_JIT:

    def stack_array(rows: int, columns: int, dtype: type) -> np.ndarray:
        return np.empty((rows, columns), dtype)
