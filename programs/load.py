"""From a reference to a module. Bad input can crash MLIR, so this belongs in a worker."""

from jaxlib.mlir import ir

from hloeval.common.errors import UserError
from hloeval.common.mlir import new_context
from hloeval.programs.ref import LoadOptions, ProgramRef
from hloeval.programs.signature import signature
from hloeval.programs.subject import Argument, Mode, Subject


def load(
    ref: ProgramRef,
    mode: Mode = "primal",
    size: int | None = None,
    options: LoadOptions | None = None,
) -> Subject:
    """Raises UserError, with the file, line, cause and remedy."""
    if ref.error is not None:
        raise UserError(ref.error)
    if mode not in ref.modes:
        raise UserError(f"{ref.name} has no mode {mode}; it has {', '.join(ref.modes)}.")
    data = ref.portable().data or b""
    return load_text(data.decode(), ref.name, options)


def load_text(text: str, name: str, options: LoadOptions | None = None) -> Subject:
    """A module that is in memory, such as an outside optimizer's output."""
    with new_context():
        try:
            arguments, results = signature(ir.Module.parse(text))
        except (ir.MLIRError, KeyError) as error:
            raise UserError(f"{name}: {error}") from None
    return Subject(name, text, tuple(map(Argument, arguments)), results)
