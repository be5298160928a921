"""MLIR contexts and calls. The one place that imports private parts of jaxlib."""

import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING

from jaxlib.mlir import ir
from jaxlib.mlir._mlir_libs import _jax_mlir_ext
from jaxlib.mlir.dialects import chlo, mhlo, sdy, stablehlo

if TYPE_CHECKING:
    from jaxlib._hlo import HloModule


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


class _Shared(threading.local):
    context: ir.Context | None = None
    characters = 0


_SHARED = {False: _Shared(), True: _Shared()}
_MOST_CHARACTERS = 2**23


def context_for(text: str, allows_unregistered: bool = False) -> ir.Context:
    """One that others use too, so leave its settings alone. A fresh one takes milliseconds.

    A context never frees a constant, so it is replaced once it has read some megabytes. It also
    renames a resource whose name it has seen, so a module with resources gets one to itself.
    """
    shared = _SHARED[allows_unregistered]
    shared.characters += _MOST_CHARACTERS if "dense_resource" in text else len(text)
    if shared.context is None or shared.characters >= _MOST_CHARACTERS:
        shared.context, shared.characters = new_context(), len(text)
        shared.context.allow_unregistered_dialects = allows_unregistered
    return shared.context


def inline_body(callee: ir.Operation, arguments: Sequence[ir.Value]) -> list[ir.Value]:
    """Copy the body of a single-block function to the current insertion point."""
    return list(_jax_mlir_ext.inlined_func_call(callee, list(arguments)))


def mhlo_to_stablehlo(bytecode: bytes) -> bytes:
    from jaxlib import _jax  # slow to import

    return bytes(_jax.mlir.mhlo_to_stablehlo(bytecode))


def hlo_to_stablehlo(text: str) -> bytes:
    from jaxlib import _hlo, _jax  # slow to import

    proto = _hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto()
    return bytes(_jax.mlir.hlo_to_stablehlo(proto))


def canonical_hlo(text: str) -> str:
    """As XLA prints it: an instruction a line, each name with its `%`, and all constants."""
    from jaxlib import _hlo

    return _printed(_hlo.hlo_module_from_text(text))


def hlo_proto_as_text(module: bytes) -> str:
    from jaxlib import _hlo

    return _printed(_hlo.HloModule.from_serialized_hlo_module_proto(module))


def hlo_proto_reserialized(module: bytes) -> bytes:
    """Without the fields that this jaxlib does not know."""
    from jaxlib import _hlo

    read = _hlo.HloModule.from_serialized_hlo_module_proto(module)
    return bytes(read.as_serialized_hlo_module_proto())


def _printed(module: "HloModule") -> str:
    from jaxlib import _hlo

    options = _hlo.HloPrintOptions()
    options.print_large_constants = options.print_percent = True
    options.print_metadata = options.print_operand_shape = False
    options.print_control_dependencies = False
    return str(module.to_string(options))


def portable_artifact(text: str, version: str) -> bytes:
    """What a jaxlib with this version of StableHLO can read. Raises RuntimeError."""
    from jaxlib import _jax  # slow to import

    target = stablehlo.get_smaller_version(version, stablehlo.get_current_version())
    return bytes(_jax.mlir.serialize_portable_artifact(text, target))
