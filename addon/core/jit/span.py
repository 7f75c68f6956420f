"""Memory for compiled code: a span is an address and a length, and holds values of any one type.

Unlike arrays, spans can hold lanes, tuples and other spans. Indexing by lanes reads or writes
eight values at once, with lanes in place of each number. Under NUMBA_BOUNDSCHECK=1 every access
is checked against the length.
"""

import math
import operator
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, config
from numba.core.typing import signature as signature_of
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from .simd import INT32, WIDTH, Lanes, call_llvm, lane_order, map_type, suffix_of

CACHE_LINE = 64
INT64 = ir.IntType(64)


class Span(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Span({dtype})")


@register_model(Span)
class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, span: Span) -> None:
        super().__init__(manager, span, [("start", types.voidptr), ("length", types.int64)])


def _make(context: Any, builder: Any, kind: Span, start: Any, length: Any) -> Any:
    start = builder.bitcast(start, cgutils.voidptr_t)
    return cgutils.make_anonymous_struct(builder, [start, length], context.get_value_type(kind))


def _pointer(context: Any, builder: Any, kind: Span, span: Any, index: Any, count: Any) -> Any:
    """The address of `count` values from `index` on."""
    start, length = cgutils.unpack_tuple(builder, span, 2)
    if config.BOUNDSCHECK:
        end = builder.add(index, count)
        outside = builder.or_(
            builder.icmp_unsigned(">", index, end), builder.icmp_unsigned(">", end, length)
        )
        with cgutils.if_unlikely(builder, outside):
            context.call_conv.return_user_exc(builder, IndexError, ("index is outside the span",))
    element = context.get_value_type(kind.dtype)
    return builder.gep(builder.bitcast(start, element.as_pointer()), [index])


def _read(builder: Any, pointer: Any, kind: Any) -> Any:
    """Load member by member, so that LLVM drops the members that go unused."""
    if not isinstance(kind, ir.Aggregate):
        return builder.load(pointer)
    value = kind(ir.Undefined)
    for index, member in enumerate(kind.elements):
        address = builder.gep(pointer, [INT32(0), INT32(index)])
        value = builder.insert_value(value, _read(builder, address, member), index)
    return value


def _numbers_in(kind: Any) -> list[tuple[list[int], Any]]:
    """The way to each number in nested tuples, and its type."""
    if not isinstance(kind, types.BaseTuple):
        return [([], kind)]
    return [([i, *way], end) for i, member in enumerate(kind) for way, end in _numbers_in(member)]


def _runs(context: Any, builder: Any, signature: Any, values: Any) -> Iterator[Any]:
    """Runs of a value's numbers that are moved as one: the ways to them, and each lane's pointer.

    All the numbers must be of one size.
    """
    kind, indices = signature.args[:2]
    ways, kinds = zip(*_numbers_in(kind.dtype), strict=True)
    (size,) = {each.bitwidth for each in kinds}
    starts = []
    for lane in range(WIDTH):
        index = builder.extract_element(values[1], INT32(lane))
        index = context.cast(builder, index, indices.dtype, types.int64)
        start = _pointer(context, builder, kind, values[0], index, INT64(1))
        starts.append(builder.bitcast(start, ir.IntType(size).as_pointer()))
    step = WIDTH if len(ways) >= WIDTH // 2 else 1  # transposing does not pay for fewer
    for first in range(0, len(ways), step):
        run = ways[first : first + step]
        row = ir.VectorType(ir.IntType(size), len(run)).as_pointer()
        yield run, [builder.bitcast(builder.gep(start, [INT32(first)]), row) for start in starts]


def _member(builder: Any, value: Any, way: list[int]) -> Any:
    return builder.extract_value(value, way) if way else value


def _transpose(builder: Any, rows: list[Any]) -> list[Any]:
    """Up to eight vectors of up to eight numbers, with rows and columns exchanged."""

    def pick(first: Any, second: Any, order: Iterable[int]) -> Any:
        return builder.shuffle_vector(first, second, lane_order(list(order)))

    height, width = len(rows), rows[0].type.count
    rows = [
        pick(row, row.type(ir.Undefined), (min(i, width) for i in range(WIDTH))) for row in rows
    ]
    rows += [rows[0].type(ir.Undefined)] * (WIDTH - height)
    for bit in (1, 2, 4):
        low = [i + WIDTH - bit if i & bit else i for i in range(WIDTH)]
        high = [i + bit for i in low]
        rows = [pick(rows[i & ~bit], rows[i | bit], high if i & bit else low) for i in range(WIDTH)]
    return [pick(row, row, range(height)) for row in rows[:width]]


@type_callable(operator.getitem)
def _getitem_type(context: Any) -> Any:
    def result_type(span: Any, index: Any) -> Any:
        if not isinstance(span, Span):
            return None
        return map_type(Lanes, span.dtype) if isinstance(index, Lanes) else span.dtype

    return result_type


@lower_builtin(operator.getitem, Span, Lanes)
def _gather(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    result = context.get_constant_undef(signature.return_type)
    for ways, pointers in _runs(context, builder, signature, values):
        columns = _transpose(builder, [builder.load(pointer, align=1) for pointer in pointers])
        for way, column in zip(ways, columns, strict=True):
            lanes = builder.bitcast(column, _member(builder, result, way).type)
            result = builder.insert_value(result, lanes, way) if way else lanes
    return result


@lower_builtin(operator.getitem, Span, types.Integer)
def _getitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    index = context.cast(builder, values[1], signature.args[1], types.int64)
    pointer = _pointer(context, builder, kind, values[0], index, INT64(1))
    return _read(builder, pointer, context.get_value_type(kind.dtype))


@type_callable(operator.setitem)
def _setitem_type(context: Any) -> Any:
    return lambda span, index, value: types.none if isinstance(span, Span) else None


@lower_builtin(operator.setitem, Span, types.Integer, types.Any)
def _setitem(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    index = context.cast(builder, values[1], signature.args[1], types.int64)
    value = context.cast(builder, values[2], signature.args[2], kind.dtype)
    builder.store(value, _pointer(context, builder, kind, values[0], index, INT64(1)))
    return context.get_dummy_value()


@lower_builtin(operator.setitem, Span, Lanes, types.Any)
def _scatter(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    value = context.cast(
        builder, values[2], signature.args[2], map_type(Lanes, signature.args[0].dtype)
    )
    for ways, pointers in _runs(context, builder, signature, values):
        members = [_member(builder, value, way) for way in ways]
        size = 8 * context.get_abi_sizeof(members[0].type.element)
        columns = [
            builder.bitcast(each, ir.VectorType(ir.IntType(size), WIDTH)) for each in members
        ]
        for row, pointer in zip(_transpose(builder, columns), pointers, strict=True):
            builder.store(row, pointer, align=4)
    return context.get_dummy_value()


@intrinsic
def span_of(typing: Any, array: Any) -> Any:
    """All the numbers of an array in C order, which must outlive the span."""
    kind = Span(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        fields = context.make_array(array)(context, builder, values[0])
        return _make(context, builder, kind, fields.data, fields.nitems)

    return (kind(array), emit) if array.layout == "C" else None


def tuple_reader(*shape: int) -> Any:
    """A function like `span_of` for an array of shape (N, *shape), giving nested tuples."""

    def read(typing: Any, array: Any) -> Any:
        kind = Span(reduce(types.UniTuple, reversed(shape), array.dtype))

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            fields = context.make_array(array)(context, builder, values[0])
            length = builder.udiv(fields.nitems, INT64(math.prod(shape)))
            return _make(context, builder, kind, fields.data, length)

        return (kind(array), emit) if array.layout == "C" else None

    return intrinsic(read)


def _from_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    start = builder.inttoptr(values[0], cgutils.voidptr_t)
    return _make(context, builder, signature.return_type, start, values[1])


@intrinsic
def span_at(typing: Any, address: Any, length: Any, dtype: Any) -> Any:
    return Span(dtype.instance_type)(types.int64, types.int64, dtype), _from_address


def _tuples_at(size: int) -> Any:
    def at(typing: Any, address: Any, length: Any, dtype: Any) -> Any:
        kind = Span(types.UniTuple(dtype.instance_type, size))
        return kind(types.int64, types.int64, dtype), _from_address

    return intrinsic(at)


triples_at, quadruples_at = _tuples_at(3), _tuples_at(4)


@intrinsic
def part(typing: Any, span: Any, index: Any, length: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _make(context, builder, span, _pointer(context, builder, span, *values), values[2])

    return span(span, types.int64, types.int64), emit


@intrinsic
def arena_alloc(typing: Any, scratch: Any, example: Any, length: Any) -> Any:
    """From a span of aligned bytes, room for values like the example, and the bytes left over."""
    kind = Span(types.unliteral(example))
    result = types.Tuple([kind, scratch])

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        each = context.get_abi_sizeof(context.get_value_type(kind.dtype))
        size = builder.add(builder.mul(values[2], INT64(each)), INT64(CACHE_LINE - 1))
        size = builder.and_(size, INT64(-CACHE_LINE))
        start = _pointer(context, builder, scratch, values[0], INT64(0), size)
        left = builder.sub(builder.extract_value(values[0], 1), size)
        room = _make(context, builder, kind, start, values[2])
        rest = _make(context, builder, scratch, builder.gep(start, [size]), left)
        return context.make_tuple(builder, result, [room, rest])

    return result(scratch, example, types.int64), emit


@intrinsic(prefer_literal=True)
def stack_alloc(typing: Any, example: Any, length: Any) -> Any:
    """Room on the kernel's own stack for a constant number of values like the example."""
    kind = Span(types.unliteral(example))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = cgutils.alloca_once(
            builder, context.get_value_type(kind.dtype), length.literal_value
        )
        return _make(context, builder, kind, start, INT64(length.literal_value))

    return kind(example, length), emit


def _lanes_pointer(context: Any, builder: Any, kind: Span, span: Any, index: Any) -> Any:
    pointer = _pointer(context, builder, kind, span, index, INT64(WIDTH))
    return builder.bitcast(pointer, context.get_value_type(Lanes(kind.dtype)).as_pointer())


@intrinsic
def load(typing: Any, span: Any, index: Any) -> Any:
    """Eight numbers from `index` on, as lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_lanes_pointer(context, builder, span, *values), align=4)

    return Lanes(span.dtype)(span, types.int64), emit


@intrinsic
def load_lane(typing: Any, span: Any, lane: Any) -> Any:
    """One lane of the span's first value, a nest of tuples of lanes, without reading the rest."""
    kind = map_type(lambda lanes: lanes.dtype, span.dtype)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start = _pointer(context, builder, span, values[0], INT64(0), INT64(1))
        result = context.get_constant_undef(kind)
        for way, number in _numbers_in(kind):
            lanes = builder.gep(start, [INT32(each) for each in (0, *way)])
            first = builder.bitcast(lanes, context.get_value_type(number).as_pointer())
            result = builder.insert_value(
                result, builder.load(builder.gep(first, [values[1]])), way
            )
        return result

    return signature_of(kind, span, types.int64), emit


@intrinsic
def store(typing: Any, span: Any, index: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _lanes_pointer(context, builder, span, *values[:2]), align=1)
        return context.get_dummy_value()

    return types.none(span, types.int64, Lanes(span.dtype)), emit


@intrinsic
def store_first(typing: Any, span: Any, index: Any, count: Any, lanes: Any) -> Any:
    """Store the first `count` lanes, from 0 to 8, and leave the words after them alone."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words, start, used, numbers = values
        pointer = _pointer(context, builder, span, words, start, used)

        ones = builder.trunc(builder.sub(builder.shl(INT64(1), used), INT64(1)), ir.IntType(WIDTH))
        mask = builder.bitcast(ones, ir.VectorType(ir.IntType(1), WIDTH))
        address = builder.bitcast(pointer, numbers.type.as_pointer())
        name = f"llvm.masked.store.{suffix_of(lanes)}.p0"
        call_llvm(builder, name, ir.VoidType(), numbers, address, INT32(1), mask)
        return context.get_dummy_value()

    return types.none(span, types.int64, types.int64, Lanes(span.dtype)), emit


@intrinsic
def prefetch(typing: Any, span: Any, index: Any) -> Any:
    """Start fetching a value that will soon be read. Any index is harmless."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        element = context.get_value_type(span.dtype)
        start = builder.bitcast(builder.extract_value(values[0], 0), element.as_pointer())
        address = builder.bitcast(builder.gep(start, [values[1]]), cgutils.voidptr_t)
        for_reading, keep_close, is_data = INT32(0), INT32(3), INT32(1)
        call_llvm(
            builder, "llvm.prefetch.p0", ir.VoidType(), address, for_reading, keep_close, is_data
        )
        return context.get_dummy_value()

    return types.none(span, types.int64), emit


@intrinsic
def add_atomically(typing: Any, counters: Any, index: Any, amount: Any) -> Any:
    """Add to a counter that threads share, and give the value that it had."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pointer = _pointer(context, builder, counters, values[0], values[1], INT64(1))
        return builder.atomic_rmw("add", pointer, values[2], "monotonic")

    return types.int64(Span(types.int64), types.int64, types.int64), emit
