"""Several numbers at once, in vector instructions, for formulas that are written for one.

`lanes_from` takes eight items of an array, and an array that is indexed by lanes gives eight too. `lanes_of`
takes a tuple or a record's field whole. Operators, `abs`, `np.sqrt` and `where` work on each lane, and take a
plain number as the same in all. In Python, lanes are NumPy arrays, and the functions at the top say what the
machine code below them does.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, lower_cast, models, register_model

LANES = 8
WINDOW = 64

Value = Any  # A number, or one in each lane.


def lanes_from(array: np.ndarray, start: int) -> Value:
    """There must be eight from `start` on."""
    return array[start : start + LANES]


def lanes_of(items: tuple[float, ...] | np.ndarray) -> Value:
    return np.array(items, np.float64)


def where(condition: Value, a: Value, b: Value) -> Value:
    """A choice without a branch."""
    return np.where(condition, a, b) if np.ndim(condition) else a if condition else b


def as_bits(condition: Value) -> int:
    """Lane 0 is the lowest."""
    return int.from_bytes(np.packbits(np.atleast_1d(condition), bitorder="little").tobytes(), "little")


def at_most(values: np.ndarray, start: int, limit: int) -> int:
    """As bits, which of a window of 16-bit `values` from `start` on are not over the limit."""
    return as_bits(values[start : start + WINDOW] <= limit)


def lowest_bit(bits: int | np.uint64) -> int:
    """Its place, or 64 if there is none."""
    return (int(bits) & -int(bits)).bit_length() - 1 if bits else WINDOW


def count_bits(bits: int) -> int:
    return int(bits).bit_count()


def store(array: np.ndarray, start: int, value: Value) -> None:
    array[start : start + np.size(value)] = value


def put(field: np.ndarray, value: Value) -> None:
    """Set the whole of a record's field, from lanes or to one number."""
    field[:] = value


def prefetch(array: np.ndarray, row: int) -> None:
    """Start to bring a row into the cache. It need not exist."""


class _Lanes(types.Type):
    def __init__(self, dtype: Any, count: int = LANES) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")

    def unify(self, _: Any, other: Any) -> Any:
        return _common(self, other)


@register_model(_Lanes)
class _Vector(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager[lanes.dtype].get_value_type(), lanes.count))


def _common(*kinds: Any) -> Any:
    """The type that holds them all: in lanes if any of them is."""
    items = [kind.dtype if isinstance(kind, _Lanes) else kind for kind in kinds]
    if all(isinstance(item, types.Boolean) for item in items):
        item = types.boolean
    else:
        item = types.float64 if any(isinstance(item, types.Float) for item in items) else types.int64
    return next((_Lanes(item, kind.count) for kind in kinds if isinstance(kind, _Lanes)), item)


def _has_lanes(kinds: Any) -> bool:
    return any(isinstance(kind, _Lanes) for kind in kinds)


def _define(function: Any, signature: Callable[..., Any], generate: Callable[..., Any]) -> None:
    """`signature` maps argument types to Numba's signature, or to None where other definitions apply."""

    def emit(context: Any, builder: Any, typed: Any, values: Any) -> Any:
        return generate(context, builder, typed, *values)

    class Template(AbstractTemplate):
        key = function

        def generic(self, arguments: Any, _: object) -> Any:
            return signature(*arguments)

        def get_impl_key(self, _: object) -> Any:
            return emit

    infer_global(function, types.Function(Template))
    lower_builtin(emit, types.VarArg(types.Any))(emit)


def _vector(builder: Any, items: list[Any]) -> Any:
    vector = ir.Constant(ir.VectorType(items[0].type, len(items)), ir.Undefined)
    for lane, item in enumerate(items):
        vector = builder.insert_element(vector, item, cgutils.int32_t(lane))
    return vector


def _repeated(builder: Any, item: Any, count: int) -> Any:
    first = _vector(builder, [item])
    return builder.shuffle_vector(first, first, ir.Constant(ir.VectorType(cgutils.int32_t, count), None))


def _items(builder: Any, vector: Any) -> list[Any]:
    return [builder.extract_element(vector, cgutils.int32_t(lane)) for lane in range(LANES)]


@lower_cast(types.Number, _Lanes)
@lower_cast(types.Boolean, _Lanes)
def _broadcast(context: Any, builder: Any, source: Any, target: _Lanes, value: Any) -> Any:
    return _repeated(builder, context.cast(builder, value, source, target.dtype), target.count)


@lower_cast(_Lanes, _Lanes)
def _to_floats(context: Any, builder: Any, source: _Lanes, target: _Lanes, value: Any) -> Any:
    convert = builder.uitofp if source.dtype == types.boolean else builder.sitofp
    return convert(value, context.get_value_type(target))


def _on(dtype: Any, *arguments: Any) -> Any:
    if not _has_lanes(arguments):
        return None
    kind = _Lanes(dtype, _common(*arguments).count)
    return kind(*[kind] * len(arguments))


def _instruction(name: str, _: Any, builder: Any, __: Any, *values: Any) -> Any:
    return getattr(builder, name)(*values)


def _call(name: str, _: Any, builder: Any, __: Any, *values: Any) -> Any:
    kind = ir.FunctionType(values[0].type, [value.type for value in values])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{values[0].type.count}f64"),
        values,
    )


def _comparison(a: Any, b: Any) -> Any:
    if not _has_lanes((a, b)):
        return None
    both = _common(a, b)
    return _Lanes(types.boolean, both.count)(both, both)


def _compare(symbol: str, _: Any, builder: Any, signature: Any, a: Any, b: Any) -> Any:
    if signature.args[0].dtype != types.float64:
        return builder.icmp_signed(symbol, a, b)
    return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, a, b)


for _name, _opcode in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _operator in (getattr(operator, _name), getattr(operator, "i" + _name)):
        _define(_operator, partial(_on, types.float64), partial(_instruction, _opcode))
_define(operator.neg, partial(_on, types.float64), partial(_instruction, "fneg"))
for _name in ("and_", "or_", "xor"):
    _define(getattr(operator, _name), partial(_on, types.boolean), partial(_instruction, _name))
for _operator, _name in ((abs, "fabs"), (np.sqrt, "sqrt"), (operator.pow, "pow")):
    _define(_operator, partial(_on, types.float64), partial(_call, _name))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _define(getattr(operator, _name), _comparison, partial(_compare, _symbol))


def _address(context: Any, builder: Any, kind: Any, array: Any, indices: list[Any]) -> Any:
    made = context.make_array(kind)(context, builder, array)
    return cgutils.get_item_pointer(
        context, builder, kind, made, indices, boundscheck=context.enable_boundscheck
    )


def _run(context: Any, builder: Any, kind: Any, array: Any, start: Any, length: int) -> Any:
    """Points to so many items as one vector. The address of the last is only for the check of bounds."""
    _address(context, builder, kind, array, [builder.add(start, start.type(length - 1))])
    first = _address(context, builder, kind, array, [start])
    return builder.bitcast(first, ir.VectorType(context.get_data_type(kind.dtype), length).as_pointer())


def _load(context: Any, builder: Any, kind: Any, array: Any, indices: list[Any]) -> Any:
    item = builder.load(_address(context, builder, kind, array, indices))
    return context.cast(builder, item, kind.dtype, _common(kind.dtype))


def _consecutive(context: Any, builder: Any, signature: Any, array: Any, start: Any) -> Any:
    places = [builder.add(start, start.type(lane)) for lane in range(LANES)]
    return _vector(builder, [_load(context, builder, signature.args[0], array, [place]) for place in places])


def _store(context: Any, builder: Any, signature: Any, array: Any, start: Any, value: Any) -> Any:
    address = _run(context, builder, signature.args[0], array, start, getattr(value.type, "count", 1))
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)
    return context.get_dummy_value()


def _whole(context: Any, builder: Any, signature: Any, items: Any) -> Any:
    kind, count = signature.args[0], signature.return_type.count
    if isinstance(kind, types.Array):
        return builder.load(_run(context, builder, kind, items, cgutils.intp_t(0), count), align=1)
    values = zip(cgutils.unpack_tuple(builder, items), kind, strict=True)
    return _vector(builder, [context.cast(builder, *typed, types.float64) for typed in values])


def _lanes_like(items: Any) -> _Lanes:
    return _Lanes(types.float64, items.nitems if isinstance(items, types.NestedArray) else len(items))


def _put(context: Any, builder: Any, signature: Any, field: Any, value: Any) -> Any:
    return _store(context, builder, signature, field, cgutils.intp_t(0), value)


def _at_most(context: Any, builder: Any, signature: Any, array: Any, start: Any, limit: Any) -> Any:
    values = builder.load(_run(context, builder, signature.args[0], array, start, WINDOW), align=1)
    return builder.bitcast(builder.icmp_signed("<=", values, _repeated(builder, limit, WINDOW)), start.type)


def _prefetch(context: Any, builder: Any, signature: Any, array: Any, row: Any) -> Any:
    made = context.make_array(signature.args[0])(context, builder, array)
    offset = builder.mul(row, builder.extract_value(made.strides, 0))
    address = cgutils.pointer_add(builder, made.data, offset, cgutils.voidptr_t)
    arguments = [address, *map(cgutils.int32_t, (1, 3, 1))]  # to write, in every cache, data
    kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
    builder.call(builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind), arguments)


def _gathering(array: Any, index: Any) -> Any:
    """Of `array[lanes]` and `array[lanes, column]`."""
    parts = list(index) if isinstance(index, types.Tuple) else [index]
    return _Lanes(_common(array.dtype))(array, index) if _has_lanes(parts[:1]) else None


def _gather(context: Any, builder: Any, signature: Any, array: Any, index: Any) -> Any:
    rows, *rest = cgutils.unpack_tuple(builder, index) if signature.args[0].ndim > 1 else [index]
    return _vector(
        builder,
        [_load(context, builder, signature.args[0], array, [row, *rest]) for row in _items(builder, rows)],
    )


def _choice(condition: Any, a: Any, b: Any) -> Any:
    result = _common(_common(a, b), condition)
    return result(_common(condition), result, result)


def _pack(_: Any, builder: Any, __: Any, condition: Any) -> Any:
    bits = builder.bitcast(condition, ir.IntType(getattr(condition.type, "count", 1)))
    return builder.zext(bits, ir.IntType(64))


_define(lanes_from, lambda array, _: _Lanes(_common(array.dtype))(array, types.int64), _consecutive)
_define(lanes_of, lambda items: _lanes_like(items)(items), _whole)
_define(put, lambda field, _: types.none(field, _lanes_like(field)), _put)
_define(operator.getitem, _gathering, _gather)
_define(where, _choice, partial(_instruction, "select"))
_define(as_bits, types.int64, _pack)
_define(store, lambda array, _, value: types.none(array, types.int64, value), _store)
_define(at_most, lambda array, *_: types.int64(array, types.int64, array.dtype), _at_most)
_define(prefetch, lambda array, _: types.none(array, types.int64), _prefetch)
_define(count_bits, lambda _: types.int64(types.int64), partial(_instruction, "ctpop"))
_define(
    lowest_bit,
    lambda _: types.int64(types.int64),
    lambda _, builder, __, bits: builder.cttz(bits, cgutils.false_bit),
)
