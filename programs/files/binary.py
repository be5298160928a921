"""MLIR bytecode, portable artifacts and `jax.export` files as text.

Run as a program, it reads one from standard input and lists its entry functions as JSON.
"""

import json
import sys
from typing import Any

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from hloeval.ir.context import new_context
from hloeval.programs.files.decode import BYTECODE
from hloeval.programs.files.entries import entries
from hloeval.programs.files.platforms import bind_platform
from hloeval.programs.files.refusal import Refusal
from hloeval.programs.ref import LoadOptions

_PLATFORMS = {"gpu": ("cuda", "rocm")}
_REMEDY = "If it is whole, a newer version wrote it: upgrade jax, or save the module as text."


def as_text(data: bytes, backend: str) -> tuple[str, list[str]]:
    """The text, and notices."""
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
        wanted = _PLATFORMS.get(backend, (backend,))
        index = next((k for k, platform in enumerate(platforms) if platform in wanted), 0)
        if len(platforms) > 1:
            bind_platform(module, index)
        if not platforms or platforms[index] in wanted:
            return str(module), []
        return str(module), [
            f"exported for {', '.join(platforms)} only: "
            f"what runs on {backend} is the code for {platforms[index]}"
        ]


def _exported(data: bytes) -> tuple[bytes, tuple[str, ...]]:
    """The module of a `jax.export` file, and its platforms.

    `jax.export.deserialize` also rebuilds the pytrees, and fails on a type such as a namedtuple
    that only the exporting process had registered.
    """
    from jax._src.export.serialization_generated import Exported

    try:
        exported: Any = Exported.GetRootAs(data)  # type: ignore[no-untyped-call]
        platforms = (exported.Platforms(k).decode() for k in range(exported.PlatformsLength()))
        return exported.MlirModuleSerializedAsNumpy().tobytes(), tuple(platforms)
    except Exception as error:  # a flatbuffer is not validated, so anything may be raised
        raise Refusal(None, f"cannot read the jax.export file: {error}. {_REMEDY}") from None


if __name__ == "__main__":
    found, _ = entries(as_text(sys.stdin.buffer.read(), "cpu")[0], "", LoadOptions())
    print(json.dumps([entry.function for entry in found]))
