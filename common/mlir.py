"""MLIR contexts and calls. The one place that imports private parts of jaxlib."""

from collections.abc import Sequence

from jaxlib.mlir import ir
from jaxlib.mlir._mlir_libs import _jax_mlir_ext
from jaxlib.mlir.dialects import chlo, mhlo, sdy, stablehlo


def new_context() -> ir.Context:
    """A fresh context. JAX's own factory reuses contexts, so their settings leak."""
    registry = ir.DialectRegistry()
    _jax_mlir_ext.register_dialects(registry)
    context = ir.Context()
    context.enable_multithreading(False)
    context.append_dialect_registry(registry)
    context.load_all_available_dialects()
    stablehlo.register_dialect(context)
    chlo.register_dialect(context)
    sdy.register_dialect(context)
    mhlo.register_mhlo_dialect(context)
    return context


def inline_body(callee: ir.Operation, arguments: Sequence[ir.Value]) -> list[ir.Value]:
    """Copy the body of a single-block function to the current insertion point."""
    return list(_jax_mlir_ext.inlined_func_call(callee, list(arguments)))


def mhlo_to_stablehlo(bytecode: bytes) -> bytes:
    from jaxlib import _jax  # slow to import

    return bytes(_jax.mlir.mhlo_to_stablehlo(bytecode))
