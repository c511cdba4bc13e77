"""A named tuple of many arrays, unpacked for Numba once rather than at every call.

Unpacking the engine takes as long as tracking a small frame. A kernel takes the tuple's pin in its place, and
reads the same fields from it. As with `bind`, the caller answers for the types.
"""

import hashlib
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import numba
import numpy as np
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

from tracker.kernels.compiler import bind, kernel

Fields = TypeVar("Fields", bound=tuple[Any, ...])

# For a field whose rows always have the example's shape, which is then compiled in.
FixedRows = Annotated[np.ndarray, "fixed rows"]

_WORDS = 512  # An array takes 5, and 2 for each dimension.


class Pin(int):
    """The address of a tuple in Numba's layout. It keeps the tuple's arrays alive."""

    kind: Any
    kept: object


def pinner(example: Fields) -> Callable[[Fields], Fields]:
    """A function that pins any tuple of the example's types. Only kernels can read a pin's fields."""
    if numba.config.DISABLE_JIT:
        return lambda value: value
    pin_type, store = _PinType(example), bind(_store, example, np.empty(_WORDS, np.uint64))

    def pin(value: Any) -> Any:
        memory = np.empty(_WORDS, np.uint64)
        made = Pin(store(value, memory))
        made.kind, made.kept = pin_type, (value, memory)
        return made

    return pin


class _PinType(numba.types.Type):
    def __init__(self, example: Any) -> None:
        self.whole = numba.typeof(example)
        self.fields, self.row_layouts = dict(zip(example._fields, self.whole, strict=True)), {}
        for name, value in example._asdict().items():
            if isinstance(value, tuple):
                self.fields[name] = _PinType(value)
            elif type(example).__annotations__[name] is FixedRows:
                self.row_layouts[name] = value.shape[1:], value.strides
        # Spelt out, the name would add pages to that of every function that takes the pin.
        digest = hashlib.sha256(repr((self.fields, self.row_layouts)).encode()).hexdigest()
        super().__init__(f"Pin({type(example).__name__} {digest[:16]})")


register_model(_PinType)(models.OpaqueModel)
typeof_impl.register(Pin, lambda pin, _: pin.kind)


@unbox(_PinType)
def _address(_: Any, pin: Any, unboxing: Any) -> Any:
    return NativeValue(unboxing.pyapi.long_as_voidptr(pin))


@intrinsic
def _write(_: Any, value: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        layout = arguments[0].type
        assert context.get_abi_sizeof(layout) <= 8 * _WORDS
        builder.store(arguments[0], builder.inttoptr(arguments[1], layout.as_pointer()))
        return arguments[1]

    return address(value, address), generate


@kernel
def _store(value: Any, memory: np.ndarray) -> int:
    return _write(value, memory.ctypes.data)


@infer_getattr
class _Fields(AttributeTemplate):
    key = _PinType

    def generic_resolve(self, pin: _PinType, name: str) -> Any:
        return pin.fields.get(name)


@lower_getattr_generic(_PinType)
def _field(context: Any, builder: Any, pin: _PinType, address: Any, name: str) -> Any:
    whole = builder.bitcast(address, context.get_value_type(pin.whole).as_pointer())
    field = cgutils.gep_inbounds(builder, whole, 0, pin.whole.fields.index(name))
    if isinstance(pin.fields[name], _PinType):
        return builder.bitcast(field, address.type)
    value = builder.load(field)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    if name not in pin.row_layouts:
        return value
    array = context.make_array(pin.fields[name])(context, builder, value)
    row, strides = ([cgutils.intp_t(number) for number in part] for part in pin.row_layouts[name])
    array.shape = cgutils.pack_array(builder, [builder.extract_value(array.shape, 0), *row])
    array.strides = cgutils.pack_array(builder, strides)
    return array._getvalue()
