"""Numba's compiler, fitted to kernels: they compile in half the time, and run faster.

Numba would optimise each called function and make machine code for it, and again for each of its callers.
Here that is done once, for the kernel with all that it calls.
"""

import gc
import operator
from collections.abc import Callable
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core import compiler, ir, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import FunctionPass, register_pass
from numba.core.errors import TypingError
from numba.core.ir_utils import build_definitions
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate

# For closures, `with`, `raise`, array expressions and unrolled tuples, none of which kernels use.
_IDLE_PASSES = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.RewriteDynamicRaises,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    untyped_passes.LiteralPropagationSubPipelinePass,
    typed_passes.InlineOverloads,
    typed_passes.NopythonRewrites,
)


class KernelCompiler(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes[:] = [step for step in manager.passes if step[0] not in _IDLE_PASSES]
        manager.add_pass_after(_SettleNoneTests, untyped_passes.IRProcessing)
        manager.add_pass_after(_IndexFromStart, typed_passes.NopythonTypeInference)
        manager.finalize()
        return [manager]

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        library = _CalleeLibrary if self.state.flags.no_compile else _KernelLibrary
        self.state.library = library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        was_collecting = gc.isenabled()
        gc.disable()  # Nearly all that a compile makes stays alive, so each collection would be in vain.
        try:
            return super().compile_extra(function)
        finally:
            if was_collecting:
                gc.enable()


def callee_type(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Numba's type for a function that kernels call, with positional arguments only."""

    @cache
    def signature_or_error(arguments: tuple[Any, ...]) -> Any:
        typing, target, flags = cpu_target.typing_context, cpu_target.target_context, compiler.Flags()
        cpu_target.options.parse_as_flags(flags, options | {"nopython": True, "no_cpython_wrapper": True})
        flags.no_compile = True
        try:
            compiled = KernelCompiler(typing, target, None, arguments, None, flags, {}).compile_extra(
                function
            )
        except TypingError as error:  # Kept, since every caller up the chain tries more than once.
            return error
        target.insert_user_function(function, compiled.fndesc, [compiled.library])
        return compiled.signature

    class Callee(AbstractTemplate):
        key = function

        def generic(self, arguments: tuple[Any, ...], _: object) -> Any:
            if isinstance(outcome := signature_or_error(arguments), TypingError):
                raise outcome
            return outcome

    return types.Function(Callee)


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout


class _CalleeLibrary(_Library):
    """It only holds its own code, until a kernel links it."""

    def finalize(self) -> None:
        self._finalized = True


class _KernelLibrary(_Library):
    def finalize(self) -> None:
        callees: dict[Any, None] = {}
        _add_callees(self, callees)
        self._linking_libraries = list(reversed(callees))  # The linker drops what nothing calls yet.
        super().finalize()

    def _optimize_final_module(self) -> None:
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        tuning.loop_vectorization = tuning.slp_vectorization = True
        builder = llvm.create_pass_builder(self._codegen._tm, tuning)
        builder.getModulePassManager().run(self._final_module, builder)


def _add_callees(library: Any, callees: dict[Any, None]) -> None:
    """Each comes after all that it calls. Numba's own libraries already hold theirs."""
    for callee in library._linking_libraries:
        if callee not in callees:
            if isinstance(callee, _CalleeLibrary):
                _add_callees(callee, callees)
            callees[callee] = None


class _Pass(FunctionPass):
    def __init__(self) -> None:  # Abstract in Numba.
        super().__init__()


@register_pass(mutates_CFG=False, analysis_only=False)
class _SettleNoneTests(_Pass):
    """Answers `is None` by type, so that the branch not taken is never compiled. Numba does so only for None.

    What is tested must be an argument, or a field of one.
    """

    _name = "settle_none_tests"

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for statement in block.find_insts(ir.Assign):
                test = statement.value
                if getattr(test, "op", None) == "binop" and test.fn in (operator.is_, operator.is_not):
                    is_none = _type_of(state, test.lhs) == types.none
                    statement.value = ir.Const(is_none == (test.fn is operator.is_), test.loc)
        state.func_ir._definitions = build_definitions(state.func_ir.blocks)
        return True


def _type_of(state: Any, variable: Any) -> Any:
    source = state.func_ir.get_definition(variable)
    if isinstance(source, ir.Arg):
        return state.args[source.index]
    return state.typingctx.resolve_getattr(_type_of(state, source.value), source.attr)


@register_pass(mutates_CFG=False, analysis_only=False)
class _IndexFromStart(_Pass):
    """Drops the test for a negative index at every access. Only a constant index may count from the end."""

    _name = "index_from_start"

    def run_pass(self, state: Any) -> bool:
        for node, signature in list(state.calltypes.items()):
            is_indexing = isinstance(node, ir.SetItem) or getattr(node, "op", None) == "getitem"
            if is_indexing and isinstance(signature.args[0], types.Array):
                array, index, *value = signature.args
                unsigned = _unsigned(index, state.typemap[node.index.name])
                del state.calltypes[node]
                state.calltypes[node] = signature.replace(args=(array, unsigned, *value))
        return True


def _unsigned(index: Any, as_written: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.Tuple([_unsigned(*parts) for parts in zip(index, as_written, strict=True)])
    is_from_start = isinstance(index, types.Integer) and getattr(as_written, "literal_value", 0) >= 0
    return types.uintp if is_from_start else index
