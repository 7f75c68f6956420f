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
from numba.extending import models, register_model

from .intrinsics import Site, define, intrinsic
from .simd import INT32, INT64, WIDTH, Lanes, lane_order, map_type, suffix_of

CACHE_LINE = 64


class Span(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Span({dtype})")


@register_model(Span)
class _SpanModel(models.StructModel):
    def __init__(self, manager: Any, span: Span) -> None:
        super().__init__(manager, span, [("start", types.voidptr), ("length", types.int64)])


def _make(site: Site, kind: Span, start: Any, length: Any) -> Any:
    start = site.builder.bitcast(start, cgutils.voidptr_t)
    return cgutils.make_anonymous_struct(site.builder, [start, length], site.llvm_type(kind))


def _integer(site: Site, place: int, value: Any) -> Any:
    """The call's argument at this place, as an int64."""
    return site.context.cast(site.builder, value, site.kinds[place], types.int64)


def _pointer(site: Site, span: Any, index: Any, count: Any, to: Any = None) -> Any:
    """The address of `count` values, or of none unchecked, in the call's first argument."""
    builder, element = site.builder, site.llvm_type(site.kinds[0].dtype)
    start, length = cgutils.unpack_tuple(builder, span, 2)
    if config.BOUNDSCHECK and count is not None:
        end = builder.add(index, count)
        outside = builder.or_(
            builder.icmp_unsigned(">", index, end), builder.icmp_unsigned(">", end, length)
        )
        with cgutils.if_unlikely(builder, outside):
            message = ("index is outside the span",)
            site.context.call_conv.return_user_exc(builder, IndexError, message)
    pointer = builder.gep(builder.bitcast(start, element.as_pointer()), [index])
    return builder.bitcast(pointer, (element if to is None else to).as_pointer())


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


def _runs(site: Site, span: Any, indices: Any) -> Iterator[Any]:
    """Runs of a value's numbers that are moved as one: the ways to them, and each lane's pointer.

    All the numbers must be of one size.
    """
    builder, (ways, kinds) = site.builder, zip(*_numbers_in(site.kinds[0].dtype), strict=True)
    (word,) = {ir.IntType(each.bitwidth) for each in kinds}
    starts = []
    for lane in range(WIDTH):
        index = builder.extract_element(indices, INT32(lane))
        index = site.context.cast(builder, index, site.kinds[1].dtype, types.int64)
        starts.append(_pointer(site, span, index, INT64(1), word))
    step = WIDTH if len(ways) >= WIDTH // 2 else 1  # transposing does not pay for fewer
    for first in range(0, len(ways), step):
        run = ways[first : first + step]
        row = ir.VectorType(word, len(run)).as_pointer()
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


def _item_type(span: Any, index: Any) -> Any:
    if not isinstance(span, Span):
        return None
    return map_type(Lanes, span.dtype) if isinstance(index, Lanes) else span.dtype


def _no_result(span: Any, *_: Any) -> Any:
    return types.none if isinstance(span, Span) else None


def _getitem(site: Site, span: Any, index: Any) -> Any:
    builder = site.builder
    if not isinstance(site.kinds[1], Lanes):
        pointer = _pointer(site, span, _integer(site, 1, index), INT64(1))
        return _read(builder, pointer, site.llvm_type(site.result))
    result = site.context.get_constant_undef(site.result)
    for ways, pointers in _runs(site, span, index):
        columns = _transpose(builder, [builder.load(pointer, align=1) for pointer in pointers])
        for way, column in zip(ways, columns, strict=True):
            lanes = builder.bitcast(column, _member(builder, result, way).type)
            result = builder.insert_value(result, lanes, way) if way else lanes
    return result


def _setitem(site: Site, span: Any, index: Any, value: Any) -> None:
    builder = site.builder
    value = site.context.cast(builder, value, site.kinds[2], _item_type(*site.kinds[:2]))
    if not isinstance(site.kinds[1], Lanes):
        builder.store(value, _pointer(site, span, _integer(site, 1, index), INT64(1)))
        return
    for ways, pointers in _runs(site, span, index):
        members = [_member(builder, value, way) for way in ways]
        word = ir.IntType(8 * site.context.get_abi_sizeof(members[0].type.element))
        columns = [builder.bitcast(each, ir.VectorType(word, WIDTH)) for each in members]
        for row, pointer in zip(_transpose(builder, columns), pointers, strict=True):
            builder.store(row, pointer, align=4)


define(operator.getitem, _item_type, _getitem, (Span, types.Any))
define(operator.setitem, _no_result, _setitem, (Span, types.Any, types.Any))


def _span_of_tuples(dtype: Any, shape: tuple[int, ...]) -> Span:
    return Span(reduce(types.UniTuple, reversed(shape), dtype))


def tuple_reader(*shape: int) -> Any:
    """A function from an array of shape (N, *shape), in C order, to a span of nested tuples.

    The array must outlive the span.
    """

    @intrinsic(lambda array: _span_of_tuples(array.dtype, shape) if array.layout == "C" else None)
    def read(site: Site, array: Any) -> Any:
        fields = site.context.make_array(site.kinds[0])(site.context, site.builder, array)
        length = site.builder.udiv(fields.nitems, INT64(math.prod(shape)))
        return _make(site, site.result, fields.data, length)

    return read


def _tuples_at(*shape: int) -> Any:
    @intrinsic(lambda address, length, dtype: _span_of_tuples(dtype.instance_type, shape))
    def at(site: Site, address: Any, length: Any, dtype: Any) -> Any:
        start = site.builder.inttoptr(address, cgutils.voidptr_t)
        return _make(site, site.result, start, _integer(site, 1, length))

    return at


span_of = tuple_reader()  # all the numbers of an array
span_at, triples_at, quadruples_at = _tuples_at(), _tuples_at(3), _tuples_at(4)


@intrinsic(lambda span, index, length: span)
def part(site: Site, span: Any, index: Any, length: Any) -> Any:
    return _make(site, site.result, _pointer(site, span, index, length), length)


@intrinsic(lambda scratch, example, length: types.Tuple([Span(example), scratch]))
def arena_alloc(site: Site, scratch: Any, example: Any, length: Any) -> Any:
    """From a span of aligned bytes, room for values like the example, and the bytes left over."""
    builder, each = site.builder, site.context.get_abi_sizeof(example.type)
    size = builder.add(builder.mul(length, INT64(each)), INT64(CACHE_LINE - 1))
    size = builder.and_(size, INT64(-CACHE_LINE))
    start = _pointer(site, scratch, INT64(0), size)
    left = builder.sub(builder.extract_value(scratch, 1), size)
    room = _make(site, site.result[0], start, length)
    rest = _make(site, site.result[1], builder.gep(start, [size]), left)
    return site.context.make_tuple(builder, site.result, [room, rest])


@intrinsic(lambda example, length: Span(example))
def stack_alloc(site: Site, example: Any, length: Any) -> Any:
    """Room on the kernel's own stack for a constant number of values like the example."""
    start = cgutils.alloca_once(site.builder, example.type, length.constant)
    return _make(site, site.result, start, length)


@intrinsic(lambda span, index: Lanes(span.dtype))
def load(site: Site, span: Any, index: Any) -> Any:
    """Eight numbers from `index` on, as lanes."""
    index, lanes = _integer(site, 1, index), site.llvm_type(site.result)
    return site.builder.load(_pointer(site, span, index, INT64(WIDTH), lanes), align=4)


@intrinsic(lambda span, lane: map_type(lambda lanes: lanes.dtype, span.dtype))
def load_lane(site: Site, span: Any, lane: Any) -> Any:
    """One lane of the span's first value, a nest of tuples of lanes, without reading the rest."""
    builder, start = site.builder, _pointer(site, span, INT64(0), INT64(1))
    result = site.context.get_constant_undef(site.result)
    for way, number in _numbers_in(site.result):
        lanes = builder.gep(start, [INT32(each) for each in (0, *way)])
        first = builder.bitcast(lanes, site.llvm_type(number).as_pointer())
        result = builder.insert_value(result, builder.load(builder.gep(first, [lane])), way)
    return result


def _stored(span: Any, *others: Any) -> Any:
    return types.none if others[-1] == Lanes(span.dtype) else None


@intrinsic(_stored)
def store(site: Site, span: Any, index: Any, lanes: Any) -> None:
    pointer = _pointer(site, span, _integer(site, 1, index), INT64(WIDTH), lanes.type)
    site.builder.store(lanes, pointer, align=1)


@intrinsic(_stored)
def store_first(site: Site, span: Any, index: Any, count: Any, lanes: Any) -> None:
    """Store the first `count` lanes, from 0 to 8, and leave the words after them alone."""
    builder, pointer = site.builder, _pointer(site, span, index, count, lanes.type)
    ones = builder.trunc(builder.sub(builder.shl(INT64(1), count), INT64(1)), ir.IntType(WIDTH))
    mask = builder.bitcast(ones, ir.VectorType(ir.IntType(1), WIDTH))
    name = f"masked.store.{suffix_of(site.kinds[-1])}.p0"
    site.call(name, ir.VoidType(), lanes, pointer, INT32(1), mask)


@intrinsic(_no_result)
def prefetch(site: Site, span: Any, index: Any) -> None:
    """Start fetching a value that will soon be read. Any index is harmless."""
    address = _pointer(site, span, _integer(site, 1, index), None, ir.IntType(8))
    for_reading, keep_close, is_data = INT32(0), INT32(3), INT32(1)
    site.call("prefetch.p0", ir.VoidType(), address, for_reading, keep_close, is_data)


@intrinsic(lambda counters, index, amount: counters.dtype)
def add_atomically(site: Site, counters: Any, index: Any, amount: Any) -> Any:
    """Add to an int64 that threads share, and give the value that it had."""
    pointer = _pointer(site, counters, index, INT64(1))
    return site.builder.atomic_rmw("add", pointer, amount, "monotonic")
