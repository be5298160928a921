"""Which programs a module file holds. Imports no JAX."""

import json
import re
import subprocess
import sys
from collections import Counter
from dataclasses import replace

from hloeval.common.errors import UserError, unknown_name
from hloeval.programs.files.decode import decode, is_binary_module, is_hlo
from hloeval.programs.files.directives import directives_in, with_directives
from hloeval.programs.files.entries import Entry, entries, hlo_entries
from hloeval.programs.files.proto import hlo_module_in
from hloeval.programs.files.read import contents_of
from hloeval.programs.ref import LoadOptions, ProgramRef

_LISTING_SECONDS = 60


def module_refs(file: ProgramRef, options: LoadOptions) -> list[ProgramRef]:
    """Never raises: a file that cannot be read is one reference with an error."""
    text = ""
    try:
        data = contents_of(file, options)
        if file.path is not None and not file.path.is_file():  # a pipe is read only once
            file = replace(file, data=data)
        if is_binary_module(data):
            found = [Entry(1, name, None) for name in _binary_entries(data, options)]
        elif hlo_module_in(data) is not None:
            found = [Entry(1, None, None)]
        elif is_hlo(text := decode(data, file.label)):
            # An outside optimizer gets the StableHLO, not the text as it is written.
            found = [Entry(e.module, None, e.part, scope=e.scope) for e in hlo_entries(text)]
        else:
            found = programs_of(text, file.label, options)
    except UserError as error:
        return [replace(file, error=str(error))]
    return refs_to(file, text, found)


def refs_to(file: ProgramRef, text: str, found: list[Entry]) -> list[ProgramRef]:
    """A reference to each of these entries of the file, whose decoded content is `text`."""
    refs, directives = [], directives_in(text)
    position, line = 0, 1
    for entry, suffix in zip(found, _suffixes(found), strict=True):
        ref = replace(file, entry=entry.function, part=entry.part, written=entry.written)
        ref = replace(ref, private=entry.private)
        if suffix:
            ref = replace(ref, name=ref.name + suffix, file_name=f"{ref.name}{suffix}.mlir")
        if (start := entry.start) is not None:  # counted from the entry before, to stay linear
            line += text.count("\n", position, start) - text.count("\n", start, position)
            position, ref = start, replace(ref, line=line)
        refs.append(with_directives(ref, entry, text, directives))
    return refs


def programs_of(text: str, label: str, options: LoadOptions) -> list[Entry]:
    found, names = entries(text, label, options)
    if found:
        return found
    if names and options.entry is not None:
        raise UserError(f"{label}: --entry: {unknown_name('function', options.entry, set(names))}")
    raise UserError(
        f"{label}:1: the input is empty, or holds no function. Give a module with a func.func."
    )


def _suffixes(found: list[Entry]) -> list[str]:
    """What sets the names of a file's programs apart: the module's number, and the function."""
    programs = Counter(entry.module for entry in found)
    numbered = len(found) > 1 and len({e.module for e in found if e.function is not None}) != 1
    suffixes = []
    for entry in found:
        suffix = f".{entry.module}" if numbered or (len(found) > 1 and not entry.function) else ""
        if programs[entry.module] > 1 and entry.function != "main":
            suffix += "." + re.sub(r"[^\w.\-]", "_", str(entry.function))[:100]
        suffixes.append(suffix)
    return suffixes


def _binary_entries(data: bytes, options: LoadOptions) -> list[str | None]:
    """Only MLIR can read bytecode, and it may crash, so another process does.

    That takes half a second, which is spared where the file plainly has a `main`. On any
    failure, loading meets the same fault and reports it.
    """
    if options.entry is not None or b"\0main\0" in data:
        return [options.entry]
    command = [sys.executable, "-P", "-m", "hloeval.programs.files.binary"]
    try:
        listing = subprocess.run(
            command, input=data, capture_output=True, timeout=_LISTING_SECONDS, check=True
        )
        return list(json.loads(listing.stdout)) or [None]
    except (OSError, ValueError, subprocess.SubprocessError):
        return [None]
