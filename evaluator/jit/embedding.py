"""Makes JAX rewrite the StableHLO of marked functions while it lowers them.

A marked function is a `jax.jit` function whose name says which options it has. JAX keeps that
name through grad, vmap and its other transformations, so the rewrite sees their result. A
primitive of our own would need a rule for each of them.
"""

import hashlib
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

import jax
import numpy as np
from jax._src.interpreters.mlir import ShapePolyLoweringState, lower_per_platform
from jax._src.pjit import _pjit_lowering
from jax.extend.core.primitives import jit_p
from jax.interpreters import mlir
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

from hloeval.common.errors import UserError
from hloeval.evaluator.jit.arguments import DIRECT_CALL, DirectCall, concrete_arguments
from hloeval.evaluator.jit.call import Call, Options
from hloeval.evaluator.jit.rewriting import PARTITIONS, rewritten
from hloeval.ir.context import inline_body

_MARKED = re.compile(r"(?P<name>.*)\.hloeval_(?P<digest>\w+)")
_options: dict[str, Options] = {}  # never shortened: a jaxpr can outlive its function
_ENCLOSING = ContextVar[tuple[ir.Module, dict[str, Call]] | None]("enclosing", default=None)
"""The module of the marked function that is being lowered, and the marked ones that it calls."""


def marked(function: Callable[..., Any], options: Options, **jit_options: Any) -> Any:
    """`jax.jit(function)`, to be called inside another `jax.jit`: only calls are rewritten."""
    mlir.register_lowering(jit_p, _lower_call, cacheable=False)
    # A digest stands for the same options in every process that the name may reach.
    digest = hashlib.sha256(repr(options).encode()).hexdigest()[:16]
    _options[digest] = options

    def call(*arguments: Any, **keywords: Any) -> Any:
        return function(*arguments, **keywords)

    # Not functools.wraps: JAX would take the name from `__wrapped__`.
    call.__name__ = f"{_name_of(function)}.hloeval_{digest}"
    with suppress(TypeError, ValueError):
        call.__signature__ = inspect.signature(function)  # type: ignore[attr-defined]
    return jax.jit(call, **jit_options)


def _name_of(function: Callable[..., Any]) -> str:
    return re.sub(r"\s", "_", getattr(function, "__name__", "f"))


def _lower_call(context: Any, *operands: Any, name: str, **parameters: Any) -> Any:
    mark, outer = _MARKED.fullmatch(name), context.module_context
    if not mark or mark["digest"] not in _options:
        return _pjit_lowering(context, *operands, name=name, **parameters)
    name, shapes = mark["name"], outer.shape_poly_state
    sizes = [size for type_ in context.avals_in for size in getattr(type_, "shape", ())]
    has_variables = len(context.dim_var_values) > shapes.has_platform_index_argument
    if has_variables or not all(isinstance(size, int) for size in sizes):
        raise UserError(f"{name} has symbolic shapes, and optimize needs sizes. Give it arrays.")
    rules = {
        platform: partial(_lower_for, platform, name, _options[mark["digest"]], parameters)
        for platform in outer.platforms
    }
    if len(rules) == 1:
        return rules[outer.platforms[0]](context, *operands)
    effects, listed = parameters["jaxpr"].effects, context.replace(avals_out=[*context.avals_out])
    results = lower_per_platform(listed, name, dict(rules), None, effects, *operands)
    if listed.tokens_out is not None:
        context.set_tokens_out(listed.tokens_out)
    return results


def _lower_for(
    platform: str,
    name: str,
    options: Options,
    parameters: dict[str, Any],
    context: Any,
    *operands: Any,
) -> Any:
    outer, direct = context.module_context, _direct_call(name)
    effects = [effect for effect, _ in context.tokens_in.items()]
    arguments = [*map(context.tokens_in.get, effects), *operands]
    module, nested = ir.Module.create(), dict[str, Call]()
    token = _ENCLOSING.set((module, nested))
    try:
        apart = _context_apart(context, module, platform)
        result_types = _lower_main(apart, effects, arguments, name, parameters)
    finally:
        _ENCLOSING.reset(token)
    tokens = [np.zeros(0, np.bool_)] * len(effects)
    call = Call(
        name,
        options,
        platform,
        str(module),
        module.operation.get_asm(enable_debug_info=True),
        nested,
        bool(getattr(outer.axis_context, "manual_axes", ())),
        lambda: [*tokens, *concrete_arguments(direct, parameters["jaxpr"])],
    )

    merge = partial(mlir.merge_mlir_modules, outer.module, dst_symtab=outer.symbol_table)
    enclosing = _ENCLOSING.get()
    if enclosing is not None and enclosing[0] is outer.module:
        # The outermost one rewrites and checks them all, since only it knows all the options.
        symbol = merge("nested", module)
        enclosing[1][symbol] = call
    else:
        symbol = merge("optimized", rewritten(call) or module)
    with _location_of_call(context):
        results = list(func.CallOp(result_types, symbol, arguments).results)
    if effects:
        context.set_tokens_out(_tokens(effects, results))
    return results[len(effects) :]


def _direct_call(name: str) -> DirectCall | None:
    """While a function is traced, it may run other jitted functions, with other arguments."""
    call = DIRECT_CALL.get()
    return call if call is not None and _name_of(call.function) == name else None


def _location_of_call(context: Any) -> ir.Location:
    """XLA puts its name before those of the callee's ops, which then read as under `jax.jit`."""
    scope = str(context.name_stack)
    return ir.Location.name(scope) if scope else ir.Location.unknown()


def _context_apart(context: Any, module: ir.Module, platform: str) -> Any:
    """For lowering into `module`, with the mesh and the table of callbacks of the one around it."""
    outer = context.module_context
    if outer.lowering_parameters.for_export:
        # Whoever loads an exported function may call it on sharded arrays.
        module.operation.attributes[PARTITIONS] = ir.Attribute.parse("2 : i32")
    elif PARTITIONS in outer.module.operation.attributes:
        module.operation.attributes[PARTITIONS] = outer.module.operation.attributes[PARTITIONS]
    own = outer.replace(
        module=module,
        ip=ir.InsertionPoint(module.body),
        symbol_table=ir.SymbolTable(module.operation),
        platforms=(platform,),
        shape_poly_state=ShapePolyLoweringState((), (platform,)),
        lowering_cache={},
        cached_primitive_lowerings={},
    )
    return context.replace(
        module_context=own,
        dim_var_values=(),
        tokens_out=None,
        const_lowering=type(context.const_lowering)(),  # captured arrays become constants
    )


def _lower_main(
    context: Any, effects: list[Any], arguments: list[Any], name: str, parameters: dict[str, Any]
) -> list[ir.Type]:
    """Makes the call `@main`, and gives its result types. Each ordered effect has a token first."""
    own, types = context.module_context, [argument.type for argument in arguments]
    main = func.FuncOp("main", (types, []), ip=own.ip)
    own.symbol_table.insert(main)
    block = main.add_entry_block()
    values = list(block.arguments)
    inner = context.replace(tokens_in=_tokens(effects, values))
    with ir.InsertionPoint(block):
        results = _pjit_lowering(inner, *values[len(effects) :], name=name, **parameters)
        tokens = inner.tokens_out or inner.tokens_in
        returned = func.ReturnOp([*map(tokens.get, effects), *jax.tree.leaves(results)])
    result_types = [value.type for value in returned.operands]
    main.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(types, result_types))
    _inline_calls(block, own.symbol_table)
    return result_types


def _tokens(effects: list[Any], values: list[ir.Value]) -> Any:
    return mlir.TokenSet(dict(zip(effects, values, strict=False)))


def _inline_calls(block: ir.Block, symbols: ir.SymbolTable) -> None:
    """So that `@main` is the function itself, as `jax.jit` would lower it."""
    for call in [op for op in block.operations if isinstance(op, func.CallOp)]:
        callee = symbols[call.attributes["callee"].value]
        with ir.InsertionPoint(call), ir.Location.unknown():  # any other would prefix op names
            values = inline_body(callee.operation, list(call.operands))
        for old, new in zip(call.results, values, strict=True):
            old.replace_all_uses_with(new)
        call.erase()
        symbols.erase(callee)
