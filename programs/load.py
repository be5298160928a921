"""From a reference to a module. Bad input can crash MLIR, so this belongs in a worker."""

from dataclasses import replace
from pathlib import Path

from hloeval.common.errors import UserError, unknown_name
from hloeval.programs import callbacks, registry
from hloeval.programs.files.console import module_within
from hloeval.programs.files.decode import BYTECODE, decode, is_binary_module
from hloeval.programs.files.module import load_module
from hloeval.programs.files.read import contents_of
from hloeval.programs.ref import LoadOptions, ProgramRef
from hloeval.programs.subject import Mode, Subject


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
        subject = load_module(ref, contents_of(ref, options), ref.label, options)
    else:
        subject = _lower(ref, mode, size, options)
    return callbacks.with_notice(subject) if options.runnable else subject


def _lower(ref: ProgramRef, mode: Mode, size: int | None, options: LoadOptions) -> Subject:
    from hloeval.programs.lower import lower
    from hloeval.programs.python_file import programs_in, source_file, users_code

    if ref.path is not None:
        program = programs_in(ref.path, contents_of(ref, options), ref.entry)[0]
    elif (known := registry.programs()).get(str(ref.entry)):
        program = known[str(ref.entry)]
    else:
        registry.check_installed(str(ref.entry))
        raise unknown_name("program", ref.name, known)
    with users_code(ref.name, f"lowering {ref.name} in mode {mode}", source_file(program)):
        subject = lower(program, ref.name, mode, size, options.locations, options.backend)
    return replace(subject, text=_with_short_paths(subject.text)) if options.locations else subject


def _with_short_paths(text: str) -> str:
    """Locations reach published reports, which should not show this machine's folders."""
    package = Path(__file__).parents[1]
    return text.replace(f'"{package}/', '"hloeval/').replace(f'"{Path.cwd()}/', '"')


def load_text(text: str | bytes, name: str, options: LoadOptions | None = None) -> Subject:
    """A module that is in memory, such as a lowered function."""
    data = text.encode(errors="replace") if isinstance(text, str) else text
    return load_module(ProgramRef(name, "module"), data, name, options or LoadOptions())


def load_printed(printed: bytes, name: str) -> Subject:
    """The module among all that a tool printed, which may include warnings."""
    if (start := printed.find(BYTECODE)) >= 0 and not is_binary_module(printed):
        return load_text(printed[start:], name)
    return load_text(printed if start >= 0 else module_within(decode(printed, name)), name)
