"""Makes JAX rewrite the StableHLO of marked functions while it lowers them.

A marked function is a `jax.jit` function whose name says which rewrite it wants. JAX keeps that
name through grad, vmap and its other transformations, so the rewrite sees their result. A
primitive of our own would need a rule for each of them.
"""

import inspect
import re
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

import jax
from jax._src.pjit import _pjit_lowering
from jax.extend.core.primitives import jit_p
from jax.interpreters import mlir
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

from hloeval.common.errors import UserError
from hloeval.common.mlir import inline_body

Rewrite: TypeAlias = Callable[[str, str, Sequence[str]], str]
"""From a module, the name of its function and the platforms that it is for, to a module."""

_PARTITIONS = "mhlo.num_partitions"
_MARKED = re.compile(r"(?P<name>.*)\.hloeval(?P<number>\d+)")
_rewrites: list[Rewrite] = []  # never shortened: a jaxpr can outlive its function
_lock = threading.Lock()


def marked(function: Callable[..., Any], rewrite: Rewrite, **jit_options: Any) -> Any:
    """`jax.jit(function)`, to be called inside another `jax.jit`: only calls are rewritten."""
    with _lock:
        if not _rewrites:
            mlir.register_lowering(jit_p, _lower_call, cacheable=False)
        if rewrite not in _rewrites:
            _rewrites.append(rewrite)

    def call(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **keywords)

    # Not functools.wraps: JAX would take the name from `__wrapped__`.
    name = re.sub(r"\s", "_", getattr(function, "__name__", "f"))
    call.__name__ = f"{name}.hloeval{_rewrites.index(rewrite)}"
    with suppress(TypeError, ValueError):
        call.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    return jax.jit(call, **jit_options)


def _lower_call(context: Any, *operands: Any, name: str, **parameters: Any) -> Any:
    if not (mark := _MARKED.fullmatch(name)):
        return _pjit_lowering(context, *operands, name=name, **parameters)
    name, outer = mark["name"], context.module_context
    sizes = [size for type_ in context.avals_in for size in getattr(type_, "shape", ())]
    if context.dim_var_values or not all(isinstance(size, int) for size in sizes):
        raise UserError(f"{name} has symbolic shapes, and optimize needs sizes. Give it arrays.")
    effects = [effect for effect, _ in context.tokens_in.items()]
    arguments = [*map(context.tokens_in.get, effects), *operands]

    module, result_types = _lower_apart(context, effects, arguments, name, parameters)
    text = _rewrites[int(mark["number"])](str(module), name, outer.platforms)
    callee = ir.Module.parse(text)
    symbol = mlir.merge_mlir_modules(outer.module, "optimized", callee, outer.symbol_table)
    results = list(func.CallOp(result_types, symbol, arguments).results)
    if effects:
        context.set_tokens_out(_tokens(effects, results))
    return results[len(effects) :]


def _lower_apart(
    context: Any, effects: list[Any], arguments: list[Any], name: str, parameters: dict[str, Any]
) -> tuple[ir.Module, list[ir.Type]]:
    """The call as a module of its own, and its result types. Each ordered effect has a token first.

    It shares the platforms, the mesh and the table of callbacks with the module around it.
    """
    module, outer = ir.Module.create(), context.module_context.module.operation.attributes
    if _PARTITIONS in outer:
        module.operation.attributes[_PARTITIONS] = outer[_PARTITIONS]
    own = context.module_context.replace(
        module=module,
        ip=ir.InsertionPoint(module.body),
        symbol_table=ir.SymbolTable(module.operation),
        lowering_cache={},
        cached_primitive_lowerings={},
    )
    types = [argument.type for argument in arguments]
    main = func.FuncOp("main", (types, []), ip=own.ip)
    own.symbol_table.insert(main)
    block = main.add_entry_block()
    values = list(block.arguments)
    inner = context.replace(
        module_context=own,
        tokens_in=_tokens(effects, values),
        tokens_out=None,
        const_lowering=type(context.const_lowering)(),  # captured arrays become constants
    )
    with ir.InsertionPoint(block):
        results = _pjit_lowering(inner, *values[len(effects) :], name=name, **parameters)
        tokens = inner.tokens_out or inner.tokens_in
        returned = func.ReturnOp([*map(tokens.get, effects), *jax.tree.leaves(results)])
    result_types = [value.type for value in returned.operands]
    main.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(types, result_types))
    _inline_calls(block, own.symbol_table)
    return module, result_types


def _tokens(effects: list[Any], values: list[ir.Value]) -> Any:
    return mlir.TokenSet(dict(zip(effects, values, strict=False)))


def _inline_calls(block: ir.Block, symbols: ir.SymbolTable) -> None:
    """So that `@main` is the function itself, as `jax.jit` would lower it."""
    for call in [op for op in block.operations if isinstance(op, func.CallOp)]:
        callee = symbols[call.attributes["callee"].value]
        with ir.InsertionPoint(call), call.location:
            values = inline_body(callee.operation, list(call.operands))
        for old, new in zip(call.results, values, strict=True):
            old.replace_all_uses_with(new)
        call.erase()
        symbols.erase(callee)
