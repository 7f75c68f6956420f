"""Eight numbers at once, for compiled code: a Numba type that is an LLVM vector.

Only portable IR is emitted, so LLVM picks the instructions for whatever processor it finds.
A plain number beside lanes is converted to their type and repeated.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from llvmlite import ir
from numba import float32, float64, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, register_model

from ..elementwise import Vec3, any_of, collapsed, select, sqrt
from .intrinsics import Site, define, intrinsic
from .kernel_cache import inline

WIDTH = 8
INT32, INT64 = ir.IntType(32), ir.IntType(64)
# For each mask's bits, the lanes that are set and then the others: an order for `permute`.
_CLEAR = ~np.arange(1 << WIDTH)[:, None] >> np.arange(WIDTH) & 1
SET_BITS = np.argsort(_CLEAR, kind="stable").astype(np.int32)
Operation = Callable[..., Any]  # of a Site, a type, and values of that type


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


MASK = Lanes(types.boolean)


def _element(kind: Any) -> Any:
    return kind.dtype if isinstance(kind, Lanes) else kind


def _is_float(kind: Any) -> bool:
    return isinstance(_element(kind), types.Float)


def _common(*kinds: Any) -> Any:
    """The type of the lanes among the operands; None if there are none, or they differ."""
    found = {kind for kind in kinds if isinstance(kind, Lanes)}
    return found.pop() if len(found) == 1 else None


def lane_order(order: Sequence[int]) -> Any:
    return ir.Constant(ir.VectorType(INT32, len(order)), list(order))


def map_type(function: Callable[[Any], Any], kind: Any) -> Any:
    """The same nest of tuples, with the function applied to what they hold."""
    if not isinstance(kind, types.BaseTuple):
        return function(kind)
    members = [map_type(function, member) for member in kind]
    return types.BaseTuple.from_types(members, getattr(kind, "instance_class", None))


def suffix_of(kind: Any) -> str:
    element = f"{'f' if _is_float(kind) else 'i'}{_element(kind).bitwidth}"
    return f"v{WIDTH}{element}" if isinstance(kind, Lanes) else element


def _coerce(site: Site, wanted: Any, *values: Any) -> Iterator[Any]:
    """The call's last arguments, each as this type."""
    for value, kind in zip(values, site.kinds[-len(values) :], strict=True):
        if kind == wanted:
            yield value
            continue
        number = site.context.cast(site.builder, value, kind, _element(wanted))
        if isinstance(wanted, Lanes):
            first = site.builder.insert_element(site.llvm_type(wanted)(None), number, INT32(0))
            number = site.builder.shuffle_vector(first, first, lane_order([0] * WIDTH))
        yield number


def _unified(*kinds: Any) -> Any:
    return _common(*kinds) or cpu_target.typing_context.unify_types(*kinds)


def _compared(*kinds: Any) -> Any:
    return _common(*kinds) and MASK


def _instruction(on_floats: str, on_integers: str) -> Operation:
    return lambda site, kind, a, b: getattr(
        site.builder, on_floats if _is_float(kind) else on_integers
    )(a, b)


def _compare(symbol: str, site: Site, kind: Any, a: Any, b: Any) -> Any:
    if not _is_float(kind):
        return site.builder.icmp_signed(symbol, a, b)
    return (site.builder.fcmp_unordered if symbol == "!=" else site.builder.fcmp_ordered)(
        symbol, a, b
    )


def _choose(symbol: str, site: Site, kind: Any, a: Any, b: Any) -> Any:
    return site.builder.select(_compare(symbol, site, kind, a, b), a, b)


def _llvm_function(name: str) -> Operation:
    return lambda site, kind, *values: site.call(
        f"{name}.{suffix_of(kind)}", values[0].type, *values
    )


def _emitter(operation: Operation) -> Callable[..., Any]:
    """Applies the operation to all of a call's arguments, once they are of one type."""

    def emit(site: Site, *values: Any) -> Any:
        kind = _unified(*site.kinds)
        return operation(site, kind, *_coerce(site, kind, *values))

    return emit


_lesser, _greater = partial(_choose, "<"), partial(_choose, ">")
_PLAIN = types.Number, types.Boolean
_WITH_LANES = [(Lanes, Lanes), *product([Lanes], _PLAIN), *product(_PLAIN, [Lanes])]
for _function, *_names in [
    (operator.add, "fadd", "add"), (operator.sub, "fsub", "sub"), (operator.mul, "fmul", "mul"),
    (operator.truediv, "fdiv", "sdiv"), (operator.and_, "and_", "and_"),
    (operator.or_, "or_", "or_"), (operator.lshift, "shl", "shl"),
    (operator.rshift, "ashr", "ashr"),
]:  # fmt: skip
    define(_function, _common, _emitter(_instruction(*_names)), *_WITH_LANES)
for _function, _symbol in [
    (operator.lt, "<"), (operator.le, "<="), (operator.gt, ">"), (operator.ge, ">="),
    (operator.eq, "=="), (operator.ne, "!="),
]:  # fmt: skip
    define(_function, _compared, _emitter(partial(_compare, _symbol)), *_WITH_LANES)
define(operator.neg, _common, lambda site, lanes: site.builder.fneg(lanes), [Lanes])
define(operator.invert, _common, lambda site, lanes: site.builder.not_(lanes), [Lanes])
define(abs, _common, _emitter(_llvm_function("fabs")), [Lanes])
define(sqrt, _unified, _emitter(_llvm_function("sqrt")))
define(collapsed, _unified, lambda site, value: value)

# For lanes or plain numbers. Both give their second argument if either is NaN.
minimum = intrinsic(_unified)(_emitter(_lesser))
maximum = intrinsic(_unified)(_emitter(_greater))
floor = intrinsic(_common)(_emitter(_llvm_function("floor")))
ceil = intrinsic(_common)(_emitter(_llvm_function("ceil")))
# `a * b + c`, fused where that is quicker. Not for the triangle test.
multiply_add = intrinsic(_common)(_emitter(_llvm_function("fmuladd")))


def _selected(condition: Any, *choices: Any) -> Any:
    kind = _unified(*choices)
    return Lanes(_element(kind)) if isinstance(condition, Lanes) else kind


@partial(define, select, _selected)
def _select(site: Site, condition: Any, *choices: Any) -> Any:
    return site.builder.select(condition, *_coerce(site, site.result, *choices))


@partial(define, any_of, lambda mask: types.boolean)
def _any_of(site: Site, mask: Any) -> Any:
    bits = ir.IntType(WIDTH if isinstance(site.kinds[0], Lanes) else 1)
    return cgutils.is_not_null(site.builder, site.builder.bitcast(mask, bits))


@intrinsic(Lanes)
def splat(site: Site, value: Any) -> Any:
    return next(_coerce(site, site.result, value))


@intrinsic(lambda: Lanes(types.int32))
def lane_numbers(site: Site) -> Any:
    return lane_order(range(WIDTH))


@intrinsic(lambda lanes, index: map_type(_element, lanes))
def lane(site: Site, lanes: Any, index: Any) -> Any:
    """One lane of a set of lanes, or of each in a nest of tuples."""

    def extract(kind: Any, value: Any) -> Any:
        if not isinstance(kind, types.BaseTuple):
            return site.builder.extract_element(value, index)
        members = map(extract, kind, cgutils.unpack_tuple(site.builder, value))
        return site.context.make_tuple(site.builder, kind, list(members))

    return extract(site.result, lanes)


def _retyped(kind: Any, dtype: Any) -> Any:
    return Lanes(dtype.instance_type) if isinstance(kind, Lanes) else dtype.instance_type


@intrinsic(_retyped)
def convert(site: Site, value: Any, dtype: Any) -> Any:
    """The same values as another type of number. A float must fit the integer that it becomes."""
    source, target = _element(site.kinds[0]), _element(site.result)
    wider = target.bitwidth > source.bitwidth
    if _is_float(source):
        instruction = ("fpext" if wider else "fptrunc") if _is_float(target) else "fptosi"
    else:
        instruction = "sitofp" if _is_float(target) else "zext" if wider else "trunc"
    return getattr(site.builder, instruction)(value, site.llvm_type(site.result))


@intrinsic(_retyped)
def reinterpret(site: Site, value: Any, dtype: Any) -> Any:
    """The same bits as another type of number, for lanes or a plain number."""
    return site.builder.bitcast(value, site.llvm_type(site.result))


def shuffler(*order: int) -> Any:
    """A function of two sets of lanes that picks these from the sixteen."""
    return intrinsic(_common)(
        lambda site, a, b: site.builder.shuffle_vector(a, b, lane_order(order))
    )


@intrinsic(lambda lanes, order: lanes if order == Lanes(types.int32) else None)
def permute(site: Site, lanes: Any, order: Any) -> Any:
    """The lanes that the low three bits of `order` name."""
    builder = site.builder
    result, sources = lanes, builder.and_(order, lane_order([WIDTH - 1] * WIDTH))
    for index in map(INT32, range(WIDTH)):
        number = builder.extract_element(lanes, builder.extract_element(sources, index))
        result = builder.insert_element(result, number, index)
    return result


def _with_partners(site: Site, lanes: Any, partner_bits: int) -> tuple[Any, ...]:
    """The arguments for an Operation on each lane and another."""
    order = lane_order([i ^ partner_bits for i in range(WIDTH)])
    return site, site.kinds[0], lanes, site.builder.shuffle_vector(lanes, lanes, order)


def _reducer(combine: Operation) -> Any:
    @intrinsic(_element)
    def reduce(site: Site, lanes: Any) -> Any:
        for distance in (4, 2, 1):
            lanes = combine(*_with_partners(site, lanes, distance))
        return site.builder.extract_element(lanes, INT32(0))

    return reduce


reduce_min = _reducer(_lesser)
reduce_max = _reducer(_greater)
reduce_or = _reducer(_instruction("or_", "or_"))
reduce_add = _reducer(_instruction("fadd", "add"))


@intrinsic(_common)
def sort_descending(site: Site, lanes: Any) -> Any:
    """Batcher's bitonic network: six rounds of compare and exchange, with no branch."""
    for partner_bits in (1, 3, 1, 7, 2, 1):
        pair = _with_partners(site, lanes, partner_bits)
        order = [i if i < i ^ partner_bits else i + WIDTH for i in range(WIDTH)]
        lanes = site.builder.shuffle_vector(_greater(*pair), _lesser(*pair), lane_order(order))
    return lanes


@intrinsic(lambda mask: types.int64)
def movemask(site: Site, mask: Any) -> Any:
    """An integer whose bit i is lane i of the mask."""
    return site.builder.zext(site.builder.bitcast(mask, ir.IntType(WIDTH)), INT64)


def _bit_counter(name: str, *flags: Any) -> Any:
    @intrinsic(lambda word: types.int64)
    def count(site: Site, word: Any) -> Any:
        return site.call(f"{name}.i64", INT64, *_coerce(site, types.int64, word), *flags)

    return count


count_bits = _bit_counter("ctpop")
leading_zeros = _bit_counter("ctlz", cgutils.false_bit)
first_bit = _bit_counter("cttz", cgutils.false_bit)


@inline
def widen(point: Vec3) -> Vec3:
    return convert(point[0], float64), convert(point[1], float64), convert(point[2], float64)


@inline
def narrow(point: Vec3) -> Vec3:
    return convert(point[0], float32), convert(point[1], float32), convert(point[2], float32)


@inline
def take_first(members: int) -> tuple[int, int]:
    """The lowest member of a set of bits, which must have one, and the rest."""
    first = first_bit(members)
    # Not `members & members - 1`: on Zen 5 that waits for whatever its register last held.
    return first, members & -2 << first
