"""Eight numbers at once, for compiled code: a Numba type that is an LLVM vector.

Only portable IR is emitted, so LLVM picks the instructions for whatever processor it finds.
A plain number beside lanes is converted to their type and repeated.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import float32, float64, types
from numba.core import cgutils
from numba.core.typing import signature as signature_of
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from ..elementwise import Vec3, any_of, collapsed, select, sqrt
from .kernel_cache import inline

WIDTH = 8
INT32 = ir.IntType(32)


class Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, WIDTH))


def _element(kind: Any) -> Any:
    return kind.dtype if isinstance(kind, Lanes) else types.unliteral(kind)


def _is_float(kind: Any) -> bool:
    return isinstance(_element(kind), types.Float)


def _common(*kinds: Any) -> Any:
    """The type of the lanes among the operands; None if there are none, or they differ."""
    found = {kind for kind in kinds if isinstance(kind, Lanes)}
    return found.pop() if len(found) == 1 else None


def lane_order(order: Sequence[int]) -> Any:
    return ir.Constant(ir.VectorType(INT32, len(order)), list(order))


def _coerce(context: Any, builder: Any, value: Any, kind: Any, wanted: Any) -> Any:
    if kind == wanted:
        return value
    value = context.cast(builder, value, kind, _element(wanted))
    if not isinstance(wanted, Lanes):
        return value
    first = builder.insert_element(context.get_value_type(wanted)(None), value, INT32(0))
    return builder.shuffle_vector(first, first, lane_order([0] * WIDTH))


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def suffix_of(kind: Any) -> str:
    element = f"{'f' if _is_float(kind) else 'i'}{_element(kind).bitwidth}"
    return f"v{WIDTH}{element}" if isinstance(kind, Lanes) else element


def _define_operator(function: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    def result_type(left: Any, right: Any) -> Any:
        common = _common(left, right)
        return Lanes(types.boolean) if common and gives_mask else common

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        common = _common(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, common, *(_coerce(context, builder, *pair, common) for pair in pairs))

    type_callable(function)(lambda context: result_type)
    lower_builtin(function, Lanes, Lanes)(lower)
    for plain in (types.Number, types.Boolean):
        lower_builtin(function, Lanes, plain)(lower)
        lower_builtin(function, plain, Lanes)(lower)


def _instruction(on_floats: str, on_integers: str) -> Callable[..., Any]:
    def emit(builder: Any, kind: Any, left: Any, right: Any) -> Any:
        return getattr(builder, on_floats if _is_float(kind) else on_integers)(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, kind: Any, left: Any, right: Any) -> Any:
        if not _is_float(kind):
            return builder.icmp_signed(symbol, left, right)
        compare = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
        return compare(symbol, left, right)

    return emit


def _define_unary(function: Any, accepted: Any, emit: Callable[..., Any]) -> None:
    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda value: value if isinstance(value, accepted) else None

    @lower_builtin(function, accepted)
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, signature.args[0], values[0])


def _llvm_function(name: str) -> Callable[..., Any]:
    def emit(builder: Any, kind: Any, *values: Any) -> Any:
        return call_llvm(builder, f"llvm.{name}.{suffix_of(kind)}", values[0].type, *values)

    return emit


_define_operator(operator.add, _instruction("fadd", "add"))
_define_operator(operator.sub, _instruction("fsub", "sub"))
_define_operator(operator.mul, _instruction("fmul", "mul"))
_define_operator(operator.truediv, _instruction("fdiv", "sdiv"))
_define_operator(operator.and_, _instruction("and_", "and_"))
_define_operator(operator.or_, _instruction("or_", "or_"))
_define_operator(operator.lshift, _instruction("shl", "shl"))
_define_operator(operator.rshift, _instruction("ashr", "ashr"))
_define_operator(operator.lt, _comparison("<"), gives_mask=True)
_define_operator(operator.le, _comparison("<="), gives_mask=True)
_define_operator(operator.gt, _comparison(">"), gives_mask=True)
_define_operator(operator.ge, _comparison(">="), gives_mask=True)
_define_operator(operator.eq, _comparison("=="), gives_mask=True)
_define_operator(operator.ne, _comparison("!="), gives_mask=True)
_define_unary(operator.neg, Lanes, lambda builder, kind, value: builder.fneg(value))
_define_unary(operator.invert, Lanes, lambda builder, kind, value: builder.not_(value))
_define_unary(collapsed, Lanes, lambda builder, kind, value: value)
_define_unary(collapsed, types.Integer, lambda builder, kind, value: value)
_define_unary(abs, Lanes, _llvm_function("fabs"))
_define_unary(sqrt, Lanes, _llvm_function("sqrt"))
_define_unary(sqrt, types.Float, _llvm_function("sqrt"))


@type_callable(select)
def _select_type(context: Any) -> Any:
    def result_type(condition: Any, if_true: Any, if_false: Any) -> Any:
        plain = context.unify_types(_element(if_true), _element(if_false))
        return _common(if_true, if_false) or (
            Lanes(plain) if isinstance(condition, Lanes) else plain
        )

    return result_type


@lower_builtin(select, types.Any, types.Any, types.Any)
def _lower_select(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    pairs = zip(values[1:], signature.args[1:], strict=True)
    choices = (_coerce(context, builder, *pair, signature.return_type) for pair in pairs)
    return builder.select(values[0], *choices)


def _chooser(symbol: str) -> Any:
    def choose(typing: Any, left: Any, right: Any) -> Any:
        kind = _common(left, right) or typing.unify_types(left, right)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            pairs = zip(values, signature.args, strict=True)
            a, b = (_coerce(context, builder, *pair, kind) for pair in pairs)
            return builder.select(_comparison(symbol)(builder, kind, a, b), a, b)

        return kind(left, right), emit

    return intrinsic(choose)


# For lanes or plain numbers. Both give their second argument if either is NaN.
minimum = _chooser("<")
maximum = _chooser(">")


def _rounder(name: str) -> Any:
    def round_lanes(typing: Any, lanes: Any) -> Any:
        emit = _llvm_function(name)
        return lanes(lanes), lambda context, builder, _, values: emit(builder, lanes, *values)

    return intrinsic(round_lanes)


floor = _rounder("floor")
ceil = _rounder("ceil")


@intrinsic
def multiply_add(typing: Any, lanes: Any, factor: Any, term: Any) -> Any:
    """`lanes * factor + term`, fused where that is quicker. Not for the triangle test."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values, signature.args, strict=True)
        operands = (_coerce(context, builder, *pair, lanes) for pair in pairs)
        return _llvm_function("fmuladd")(builder, lanes, *operands)

    return lanes(lanes, factor, term), emit


@intrinsic
def splat(typing: Any, value: Any) -> Any:
    result = Lanes(_element(value))

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _coerce(context, builder, values[0], value, result)

    return result(value), emit


@intrinsic
def lane_numbers(typing: Any) -> Any:
    return Lanes(types.int32)(), lambda *_: lane_order(range(WIDTH))


def map_type(function: Callable[[Any], Any], kind: Any) -> Any:
    """The same nest of tuples, with the function applied to what they hold."""
    if not isinstance(kind, types.BaseTuple):
        return function(kind)
    members = [map_type(function, member) for member in kind]
    return types.BaseTuple.from_types(members, getattr(kind, "instance_class", None))


@intrinsic
def lane(typing: Any, lanes: Any, index: Any) -> Any:
    """One lane of a set of lanes, or of each in a nest of tuples."""

    def extract(context: Any, builder: Any, kind: Any, value: Any, index: Any) -> Any:
        if not isinstance(kind, types.BaseTuple):
            return builder.extract_element(value, index)
        pairs = zip(kind, cgutils.unpack_tuple(builder, value), strict=True)
        return context.make_tuple(
            builder, kind, [extract(context, builder, *pair, index) for pair in pairs]
        )

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return extract(context, builder, signature.return_type, *values)

    return signature_of(map_type(_element, lanes), lanes, types.intp), emit


@intrinsic
def convert(typing: Any, lanes: Any, dtype: Any) -> Any:
    """The same values as another type of number. A float must fit the integer that it becomes."""
    source, target = _element(lanes), dtype.instance_type
    result = Lanes(target) if isinstance(lanes, Lanes) else target
    wider = target.bitwidth > source.bitwidth
    if _is_float(source):
        instruction = ("fpext" if wider else "fptrunc") if _is_float(target) else "fptosi"
    else:
        instruction = "sitofp" if _is_float(target) else "zext" if wider else "trunc"

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(values[0], context.get_value_type(result))

    return result(lanes, dtype), emit


@intrinsic
def reinterpret(typing: Any, value: Any, dtype: Any) -> Any:
    """The same bits as another type of number, for lanes or a plain number."""
    result = Lanes(dtype.instance_type) if isinstance(value, Lanes) else dtype.instance_type

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(result))

    return result(value, dtype), emit


def shuffler(*order: int) -> Any:
    """A function of two sets of lanes that picks these from the sixteen."""

    def shuffle(typing: Any, first: Any, second: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.shuffle_vector(*values, lane_order(order))

        return first(first, second), emit

    return intrinsic(shuffle)


@intrinsic
def permute(typing: Any, lanes: Any, order: Any) -> Any:
    """The lanes that the low three bits of `order` name."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result, sources = values[0], builder.and_(values[1], lane_order([WIDTH - 1] * WIDTH))
        for index in map(INT32, range(WIDTH)):
            number = builder.extract_element(values[0], builder.extract_element(sources, index))
            result = builder.insert_element(result, number, index)
        return result

    return lanes(lanes, Lanes(types.int32)), emit


def _exchange(builder: Any, value: Any, partner_bits: int) -> Any:
    return builder.shuffle_vector(
        value, value, lane_order([i ^ partner_bits for i in range(WIDTH)])
    )


def _reducer(combine: Callable[..., Any]) -> Any:
    def reduce(typing: Any, lanes: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            value = values[0]
            for distance in (4, 2, 1):
                value = combine(builder, lanes, value, _exchange(builder, value, distance))
            return builder.extract_element(value, INT32(0))

        return lanes.dtype(lanes), emit

    return intrinsic(reduce)


def _lesser(builder: Any, kind: Any, a: Any, b: Any) -> Any:
    return builder.select(_comparison("<")(builder, kind, a, b), a, b)


def _greater(builder: Any, kind: Any, a: Any, b: Any) -> Any:
    return builder.select(_comparison(">")(builder, kind, a, b), a, b)


reduce_min = _reducer(_lesser)
reduce_max = _reducer(_greater)
reduce_or = _reducer(_instruction("or_", "or_"))
reduce_add = _reducer(_instruction("fadd", "add"))


@intrinsic
def sort_descending(typing: Any, lanes: Any) -> Any:
    """Batcher's bitonic network: six rounds of compare and exchange, with no branch."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = values[0]
        for partner_bits in (1, 3, 1, 7, 2, 1):
            pair = (builder, lanes, value, _exchange(builder, value, partner_bits))
            order = [i if i < i ^ partner_bits else i + WIDTH for i in range(WIDTH)]
            value = builder.shuffle_vector(_greater(*pair), _lesser(*pair), lane_order(order))
        return value

    return lanes(lanes), emit


@intrinsic
def movemask(typing: Any, mask: Any) -> Any:
    """An integer whose bit i is lane i of the mask."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(WIDTH)), ir.IntType(64))

    return types.int64(mask), emit


type_callable(any_of)(lambda context: lambda mask: types.boolean)


@lower_builtin(any_of, types.Any)
def _lower_any_of(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    width = WIDTH if isinstance(signature.args[0], Lanes) else 1
    return cgutils.is_not_null(builder, builder.bitcast(values[0], ir.IntType(width)))


@intrinsic
def mask_of(typing: Any, word: Any) -> Any:
    """The mask whose lane i is bit i of an integer."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        byte = builder.trunc(values[0], ir.IntType(WIDTH))
        return builder.bitcast(byte, ir.VectorType(ir.IntType(1), WIDTH))

    return Lanes(types.boolean)(types.int64), emit


def _bit_counter(name: str, *flags: Any) -> Any:
    def count(typing: Any, word: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return call_llvm(builder, f"llvm.{name}.i64", ir.IntType(64), *values, *flags)

        return types.int64(types.int64), emit

    return intrinsic(count)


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
    """The lowest member of a set of bits, and the rest."""
    return first_bit(members), members & members - 1
