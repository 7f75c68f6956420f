"""Functions that kernels call, taken only as far as LLVM IR.

Numba would optimise each and make machine code of it, again at every level of calls, though only
the kernels ever run. That is most of the time that compiling takes.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class ShortPipeline(compiler.CompilerBase):
    """Kernels have no closures, generators or array expressions, so most passes are left out."""

    def define_pipelines(self) -> list[PassManager]:
        manager = PassManager("nopython")
        for each in PASSES:
            manager.add_pass(each)
        manager.finalize()
        return [manager]


class _IrLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let kernels call this function, with arguments by position. It becomes part of each."""

    @cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        flags, target = compiler.Flags(), cpu_target.target_context
        cpu_target.options.parse_as_flags(flags, {**OPTIONS, "nopython": True, "forceinline": True})
        flags.no_compile = flags.no_cpython_wrapper = True
        library = _IrLibrary(target.codegen(), function.__name__)
        contexts = cpu_target.typing_context, target
        return ShortPipeline(*contexts, library, arguments, None, flags, {}).compile_extra(function)

    class Typing(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, arguments: Any, keywords: Any) -> Any:
            return None if keywords else compiled(tuple(map(types.unliteral, arguments))).signature

    @lower_builtin(function, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        result = compiled(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, values)

    infer_global(function, types.Function(Typing))
    return function
