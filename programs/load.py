"""From a reference to a module. Bad input can crash MLIR, so this belongs in a worker."""

from jaxlib.mlir import ir

from hloeval.common.errors import UserError, unknown_name
from hloeval.common.mlir import new_context
from hloeval.programs import registry
from hloeval.programs.files.read import contents_of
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
    options = options or LoadOptions()
    if ref.kind == "module":
        return load_text(contents_of(ref, options).decode(), ref.name, options)
    return _lower(ref, mode, size, options)


def _lower(ref: ProgramRef, mode: Mode, size: int | None, options: LoadOptions) -> Subject:
    from hloeval.programs.lower import lower
    from hloeval.programs.python_file import programs_in, source_file, users_code

    if ref.path is not None:
        program = programs_in(ref.path, contents_of(ref, options), ref.entry)[0]
    elif (known := registry.programs()).get(str(ref.entry)):
        program = known[str(ref.entry)]
    else:
        raise unknown_name("program", ref.name, known)
    with users_code(ref.name, f"lowering {ref.name} in mode {mode}", source_file(program)):
        return lower(program, ref.name, mode, size)


def load_text(text: str, name: str, options: LoadOptions | None = None) -> Subject:
    """A module that is in memory, such as an outside optimizer's output."""
    with new_context():
        try:
            arguments, results = signature(ir.Module.parse(text))
        except (ir.MLIRError, KeyError) as error:
            raise UserError(f"{name}: {error}") from None
    return Subject(name, text, tuple(map(Argument, arguments)), results)
