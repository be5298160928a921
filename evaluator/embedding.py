"""A JAX primitive that calls a given StableHLO module."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import jax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

from hloeval.common.errors import UserError


@dataclass(frozen=True, eq=False, repr=False)
class Embedded:
    name: str
    text: str
    result_types: tuple[Any, ...]
    """JAX's abstract values."""

    def __call__(self, *arguments: Any) -> Sequence[Any]:
        results: Sequence[Any] = _call.bind(*arguments, module=self)
        return results

    def __repr__(self) -> str:
        return self.name


def _run(*arguments: Any, module: Embedded) -> Any:
    with jax.disable_jit(False):  # a module can only run compiled
        return jax.jit(module)(*arguments)


def _lower(context: Any, *arguments: ir.Value, module: Embedded) -> Any:
    callee = ir.Module.parse(module.text)
    result_types = ir.SymbolTable(callee.operation)["main"].type.results
    outer = context.module_context
    name = mlir.merge_mlir_modules(outer.module, "optimized", callee, outer.symbol_table)
    return list(func.CallOp(result_types, name, list(arguments)).results)


def _refuse(transformation: str, example: str, module: Embedded) -> NoReturn:
    raise UserError(
        f"{transformation} cannot transform {module.name}, which hloeval.optimize has already "
        f"lowered. Transform first and optimize last, as in optimize({example}({module.name}))."
    )


def _differentiate(*_: Any, module: Embedded) -> NoReturn:
    _refuse("differentiation (grad, jvp, vjp)", "jax.grad", module)


def _vectorize(*_: Any, module: Embedded) -> NoReturn:
    _refuse("vmap", "jax.vmap", module)


_call = Primitive("hloeval_optimized")
_call.multiple_results = True
_call.def_impl(_run)
_call.def_abstract_eval(lambda *_, module: module.result_types)
mlir.register_lowering(_call, _lower)
ad.primitive_jvps[_call] = _differentiate
batching.primitive_batchers[_call] = _vectorize
