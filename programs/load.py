"""From a reference to a module. Bad input can crash MLIR, so this belongs in a worker."""

from dataclasses import replace
from pathlib import Path

from hloeval.common.errors import UserError, unknown_name
from hloeval.programs import callbacks, registry
from hloeval.programs.domains import with_domains
from hloeval.programs.files.binary import as_text
from hloeval.programs.files.console import module_within
from hloeval.programs.files.decode import BYTECODE, decode, is_binary_module
from hloeval.programs.files.directives import argument_names
from hloeval.programs.files.entries import entries
from hloeval.programs.files.lexical import excerpt, is_blank, without_locations
from hloeval.programs.files.module import load_module
from hloeval.programs.files.read import contents_of
from hloeval.programs.files.refusal import Refusal
from hloeval.programs.files.weights import restored
from hloeval.programs.ref import LoadOptions, ProgramRef, Span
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
    subject = with_own_domains(subject, ref, options)
    return callbacks.with_notice(subject) if options.runnable else subject


def with_own_domains(subject: Subject, ref: ProgramRef, options: LoadOptions) -> Subject:
    """With the domains that `ref` states, whose arguments may go by their names in its file."""
    if not ref.domains:
        return subject
    names = []
    if ref.line is not None:
        lines = excerpt(decode(contents_of(ref, options), ref.label), ref.part or ())
        names = argument_names(lines.split("\n", ref.line - 1)[-1])
    return with_domains(subject, ref.domains, names)


def as_written(ref: ProgramRef, options: LoadOptions) -> str | None:
    """The program as its file spells it, foreign attributes and all, without the other programs.

    None if it must be converted before a tool can read it.
    """
    if ref.written is None:
        return None
    text = decode(data := contents_of(ref, options), ref.label)
    edges = [0, *(edge for span in ref.written for edge in span), len(text)]
    if not is_blank(excerpt(text, map(Span, edges[::2], edges[1::2]))):
        text = excerpt(text, ref.written)
    return None if "vhlo.func_v" in text else restored(without_locations(text), data)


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


def load_printed(printed: bytes, name: str, options: LoadOptions | None = None) -> Subject:
    """The module among all that a tool printed. The tool may have renamed `options.entry`."""
    text, options = text_printed(printed, name), options or LoadOptions()
    if options.entry is not None and not entries(text, name, options)[0]:
        options = replace(options, entry=None)
    return load_text(text, name, options)


def text_printed(printed: bytes, name: str) -> str:
    """Without the warnings around it, and as text even if the tool wrote bytecode."""
    if (start := printed.find(BYTECODE)) < 0:
        return restored(module_within(decode(printed, name)), printed)
    try:
        return as_text(printed if is_binary_module(printed) else printed[start:], "cpu")[0]
    except Refusal as refusal:
        raise UserError(f"{name}: {refusal}") from None
