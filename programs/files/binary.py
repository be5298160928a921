"""MLIR bytecode, portable artifacts and `jax.export` files as text.

Run as a program, it reads one from standard input and lists its entry functions as JSON.
"""

import json
import sys

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from hloeval.common.mlir import new_context
from hloeval.programs.files.decode import BYTECODE
from hloeval.programs.files.editing import Refusal, body_of, constant, set_signature
from hloeval.programs.files.entries import entries
from hloeval.programs.ref import LoadOptions

_PLATFORMS = {"gpu": ("cuda", "rocm")}
_REMEDY = "If it is whole, a newer version wrote it: upgrade jax, or save the module as text."


def as_text(data: bytes, backend: str) -> str:
    platforms: tuple[str, ...] = ()
    if not data.startswith(BYTECODE):
        data, platforms = _exported(data)
    with new_context() as context:
        context.allow_unregistered_dialects = True
        said: list[str] = []

        def listen(diagnostic: ir.Diagnostic) -> bool:
            said.append(diagnostic.message)
            return True

        handler = context.attach_diagnostic_handler(listen)
        try:
            module = stablehlo.deserialize_portable_artifact(context, data)
        except (ValueError, RuntimeError, ir.MLIRError) as error:
            cause = said[0] if said else str(error)
            raise Refusal(None, f"cannot read the bytecode: {cause}. {_REMEDY}") from None
        finally:
            handler.detach()
        if len(platforms) > 1:
            wanted = _PLATFORMS.get(backend, (backend,))
            _bind_platform(module, next((k for k, p in enumerate(platforms) if p in wanted), 0))
        return str(module)


def _exported(data: bytes) -> tuple[bytes, tuple[str, ...]]:
    import jax

    try:
        exported = jax.export.deserialize(bytearray(data))
    except Exception as error:  # a flatbuffer is not validated, so anything may be raised
        raise Refusal(None, f"cannot read the jax.export file: {error}. {_REMEDY}") from None
    return exported.mlir_module_serialized, tuple(exported.platforms)


def _bind_platform(module: ir.Module, index: int) -> None:
    """An export for several platforms takes the one it runs on as its first argument."""
    main = ir.SymbolTable(module.operation)["main"]
    block = body_of(main)
    with ir.InsertionPoint.at_block_begin(block), main.location:
        block.arguments[0].replace_all_uses_with(constant(str(index), block.arguments[0].type))
    block.erase_argument(0)
    set_signature(main)


if __name__ == "__main__":
    found, _ = entries(as_text(sys.stdin.buffer.read(), "cpu"), "", LoadOptions())
    print(json.dumps([entry.function for entry in found]))
