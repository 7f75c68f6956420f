"""Numba's compiler, cut down to what kernels need.

Numba would optimise each function and make machine code of it, again at every level of calls,
though only the kernels ever run. Here the functions that they call go only as far as LLVM IR.
"""

import gc
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cache
from typing import Any

from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target

from .intrinsics import Site, define

OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "nopython": True}
# Kernels have no closures, generators, array expressions or reference counts.
PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class _Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[PassManager]:
        manager = PassManager("nopython")
        for each in PASSES:
            manager.add_pass(each)
        manager.finalize()
        return [manager]


@dataclass
class _WholeArguments:
    """Passes a tuple as one value, where Numba would take it apart and rebuild it at each call."""

    argument_types: list[Any]

    def as_arguments(self, builder: Any, values: Any) -> Any:
        return values

    from_arguments = as_arguments

    def assign_names(self, arguments: Any, names: Any) -> None:
        pass


class _IrLibrary(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def finalize(self) -> None:
        self._finalized = True


class _KernelLibrary(_IrLibrary):
    def finalize(self) -> None:
        module = self._final_module
        exported = {each.name for each in module.functions if not each.is_declaration}
        for library in dict.fromkeys(_callees(self)):
            module.link_in(library._final_module, preserve=True)
        for function in module.functions:
            if not function.is_declaration and function.name not in exported:
                function.linkage = "internal"
        passes, builder = self._codegen._module_pass_manager(opt=1, loop_vectorize=False)
        passes.run(module, builder)
        self._finalize_final_module()


def _callees(library: JITCodeLibrary) -> Iterator[JITCodeLibrary]:
    for each in dict.fromkeys(library._linking_libraries):
        if not isinstance(each, _IrLibrary):  # it would take its arguments apart
            raise TypeError(f"a kernel may only call `inline` functions, not {each.name}")
        yield each
        yield from _callees(each)


@cache
def _contexts() -> tuple[Any, Any]:
    """Copies of Numba's, so that other users of it are not affected."""
    cpu_target.target_context.refresh()
    typing, target = copy(cpu_target.typing_context), copy(cpu_target.target_context)
    resolve = typing.resolve_function_type
    recall = cache(lambda function, args, kws: resolve(function, args, dict(kws)))
    typing.resolve_function_type = lambda f, args, kws: recall(f, (*args,), (*dict(kws).items(),))
    target.get_arg_packer = lambda kinds: _WholeArguments(list(map(target.get_value_type, kinds)))
    target.post_lowering = lambda module, library: None  # which links in Numba's allocator
    return typing, target


@global_compiler_lock
def _compile(function: Any, arguments: Any, library: JITCodeLibrary, **options: bool) -> Any:
    flags = compiler.Flags()
    cpu_target.options.parse_as_flags(flags, OPTIONS | options)
    flags.no_compile = flags.no_cpython_wrapper
    return _Pipeline(*_contexts(), library, arguments, None, flags, {}).compile_extra(function)


def compile_kernel(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    library = _KernelLibrary(cpu_target.target_context.codegen(), function.__name__)
    library.enable_object_caching()
    # Nearly all that the compiler makes stays in use to the end, so collecting only takes time.
    thresholds = gc.get_threshold()
    gc.set_threshold(0)
    try:
        return _compile(function, arguments, library, nogil=True)
    finally:
        gc.set_threshold(*thresholds)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let kernels call this function, with arguments by position. It becomes part of each."""

    @cache
    def compiled(arguments: tuple[Any, ...]) -> Any:
        library = _IrLibrary(cpu_target.target_context.codegen(), function.__name__)
        return _compile(function, arguments, library, no_cpython_wrapper=True, forceinline=True)

    def call(site: Site, *values: Any) -> Any:
        result = compiled(site.kinds)
        site.context.add_linking_libs([result.library])
        return site.context.call_internal(site.builder, result.fndesc, result.signature, values)

    define(function, lambda *kinds: compiled(kinds).signature.return_type, call)
    return function
