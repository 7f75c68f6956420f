"""Functions for kernels that are written in LLVM IR, and not in Python."""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing import signature
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin


class Site(NamedTuple):
    """One call: where its IR goes, and its Numba types."""

    context: Any
    builder: Any
    kinds: tuple[Any, ...]
    result: Any

    def llvm_type(self, kind: Any) -> Any:
        return self.context.get_value_type(kind)

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [each.type for each in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}")
        return self.builder.call(function, arguments)


def define(
    function: Any, result_of: Callable[..., Any], emit: Callable[..., Any], *overloads: Any
) -> Any:
    """Let kernels call a function, with arguments by position.

    `result_of` takes their types, and gives the result's or None. `emit` takes a Site and their
    values. For a function that Numba has too, `overloads` are the classes of types that are ours.
    """

    class Typing(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            kinds = tuple(map(types.unliteral, arguments))
            result = None if keywords else result_of(*kinds)
            return None if result is None else signature(result, *kinds)

    def lower(context: Any, builder: Any, called: Any, values: Any) -> Any:
        value = emit(Site(context, builder, called.args, called.return_type), *values)
        return context.get_dummy_value() if value is None else value

    infer_global(function, types.Function(Typing))
    for classes in overloads or [(types.VarArg(types.Any),)]:
        lower_builtin(function, *classes)(lower)
    return function


def intrinsic(result_of: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Decorates an `emit`, which kernels then call without its Site."""
    return lambda emit: define(emit, result_of, emit)
