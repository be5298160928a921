"""From the PROGRAM arguments of a command to references. Module files need no JAX here."""

import glob
import os
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from difflib import get_close_matches
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from hloeval.common.errors import UserError, unknown_name
from hloeval.programs import registry
from hloeval.programs.files.contents import module_refs
from hloeval.programs.files.read import read_bytes, read_standard_input
from hloeval.programs.ref import LoadOptions, ProgramRef

if TYPE_CHECKING:
    from hloeval.programs.declare import Program

MODULE_SUFFIXES = (".mlir", ".mlirbc", ".hlo", ".hlo.pb")
_PYTHON = re.compile(r"(?P<path>.*\.py)(?::(?P<name>[^:/]*))?", re.IGNORECASE | re.DOTALL)


def find(specs: Sequence[str], options: LoadOptions | None = None) -> list[ProgramRef]:
    """One reference a program, in the order given.

    One bad program must not stop the rest, so it too gets a reference, for which `load` raises.
    UserError is raised here only if nothing at all goes by the names given.
    """
    options = options or LoadOptions()
    refs: list[ProgramRef] = []
    errors: list[UserError] = []
    for spec in dict.fromkeys(specs):
        try:
            refs += _resolve(spec, options)
        except UserError as error:
            errors.append(error)
            refs.append(ProgramRef(Path(spec).stem or spec, "module", error=str(error)))
    if refs and len(errors) == len(refs):
        errors[0].args = ("\n".join(map(str, errors)),)
        raise errors[0]
    return _named_apart(refs)


def registered(passes: Collection[str] | None = None) -> list[ProgramRef]:
    """The built-in programs and those of plugins; with `passes`, those that concern one.

    A pass that no program names, such as a user's new one, concerns them all. Programs that
    call libraries concern none: they take long to check, and run only when named.
    """
    known = registry.programs().values()
    refs = [_program_ref(p) for p in known if passes is None or not registry.needs_libraries(p)]
    wanted = {_plain(name) for name in passes or ()}
    if not wanted or not wanted <= {name for ref in refs for name in ref.passes}:
        return refs
    return [ref for ref in refs if not ref.passes or wanted.intersection(ref.passes)]


def _plain(name: str) -> str:
    return name.replace("-", "_")


def _program_ref(program: "Program") -> ProgramRef:
    return ProgramRef(
        name=program.name,
        kind="registered",
        entry=program.name,
        file_name=f"{program.name}.mlir",
        family=program.family,
        summary=program.summary,
        passes=tuple(map(_plain, program.passes)),
        modes=program.modes,
        size=program.size,
        sizes=program.sizes,
    )


def _resolve(spec: str, options: LoadOptions) -> list[ProgramRef]:
    if spec == "-":
        ref = ProgramRef("stdin", "module", file_name="stdin.mlir")
        return module_refs(replace(ref, data=read_standard_input(options)), options)
    if (python := _PYTHON.fullmatch(spec)) and _exists(python["path"]):
        return _python_refs(Path(python["path"]), python["name"], options)
    if _exists(spec) and not Path(spec).is_dir():
        return _file_refs(Path(spec), options)
    if _exists(spec) and (files := _module_files(Path(spec))):
        if left_out := _left_out(Path(spec)):
            print(f"evaluate: {spec!r}: {left_out}", file=sys.stderr)
        return [ref for path in files for ref in _file_refs(path, options)]
    if named := _named(spec):
        return named
    if _exists(spec):
        remedy = _left_out(Path(spec)) or "Name a folder that does."
        raise UserError(f"{spec}: the folder holds no .mlir file. {remedy}")
    if matches := sorted(glob.glob(spec, recursive=True)):  # noqa: PTH207 (may be absolute)
        if refs := [ref for match in matches for ref in _matched(Path(match), options)]:
            return refs
        raise UserError(f"{spec}: it matches only folders that hold no .mlir file.")
    registry.check_installed(_plain(spec))
    raise _not_found(python["path"] if python else spec)


def _matched(path: Path, options: LoadOptions) -> list[ProgramRef]:
    """Nothing that a glob matches may cost it its other matches."""
    if path.suffix.lower() == ".py" and not path.is_dir():
        return _python_refs(path, None, options)
    try:
        files = _module_files(path) if path.is_dir() else [path]
    except UserError as error:
        return [ProgramRef(path.name, "module", error=str(error))]
    return [ref for file in files for ref in _file_refs(file, options)]


def _exists(spec: str) -> bool:
    try:
        return bool(spec) and Path(spec).exists()
    except OSError:
        return False


def _module_files(folder: Path) -> list[Path]:
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise UserError(f"{folder}: cannot list the folder: {error.strerror}.") from None
    return [path for path in entries if _is_module(path.name) and not path.is_dir()]


def _is_module(name: str) -> bool:
    """Hidden files are editors' locks, and macOS's "._" companions."""
    return name.lower().endswith(MODULE_SUFFIXES) and not name.startswith(".")


def module_files_below(folder: Path) -> list[Path]:
    """In the folder and its subfolders, but for hidden ones and links to folders."""
    found = []
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if _is_module(name)]
    return sorted(found)


def _left_out(folder: Path) -> str:
    deeper = [path for path in module_files_below(folder) if path.parent != folder]
    if not deeper:
        return ""
    count = f"{len(deeper):,} files in subfolders" if deeper[1:] else "1 file in a subfolder"
    pattern = f"{glob.escape(str(folder))}/**/*{deeper[0].suffix}"
    return f"{count} left out. To take subfolders too, give {pattern!r}, with the quotes."


def _file_refs(path: Path, options: LoadOptions) -> list[ProgramRef]:
    # What is written is text, whatever was read.
    file_name = path.name if path.suffix.lower() == ".mlir" else f"{path.stem}.mlir"
    return module_refs(ProgramRef(path.stem, "module", path, file_name=file_name), options)


def _python_refs(path: Path, name: str | None, options: LoadOptions) -> list[ProgramRef]:
    from hloeval.programs.python_file import programs_in

    try:
        found = programs_in(path, read_bytes(path, options), name)
    except UserError as error:
        return [ProgramRef(name or path.stem, "python", path, error=str(error))]
    return [replace(_program_ref(program), kind="python", path=path) for program in found]


def _named(spec: str) -> list[ProgramRef]:
    """The registered programs that a name, a glob or a family's name selects."""
    refs, pattern = registered(), _plain(spec)
    return (
        [ref for ref in refs if _plain(ref.name) == pattern]
        or [ref for ref in refs if fnmatchcase(_plain(ref.name), pattern)]
        or [ref for ref in refs if fnmatchcase(_plain(ref.family), pattern)]
    )


def _not_found(spec: str) -> UserError:
    path = Path(spec)
    if not path.suffix and len(path.parts) <= 1:
        names = {name for ref in registered() for name in (ref.name, ref.family)}
        return unknown_name("program", spec, names)
    siblings = [str(other) for other in path.parent.glob("*")] if _exists(str(path.parent)) else []
    by_name = {Path(other).name: other for other in siblings}
    nearest = [by_name[name] for name in get_close_matches(path.name, by_name, cutoff=0.8)]
    hint = f"Did you mean {', '.join(nearest)}?" if nearest else "Check the path."
    return UserError(f"{spec}: no such file or folder. {hint}")


def _named_apart(refs: list[ProgramRef]) -> list[ProgramRef]:
    """Drop repeats, and rename namesakes, so that no result or output file hides another."""
    distinct = {
        (ref.kind, ref.path and ref.path.absolute(), ref.entry, ref.part, ref.name): ref
        for ref in refs
    }
    namesakes: dict[str, list[ProgramRef]] = defaultdict(list)
    for ref in distinct.values():
        namesakes[ref.name].append(ref)
    renamed = {
        id(ref): replace(ref, name=name, short_name=ref.name, file_name=_file_name(name))
        for group in namesakes.values()
        if len(group) > 1
        for ref, name in zip(group, _names_by_path(group), strict=True)
    }
    return _numbered([renamed.get(id(ref), ref) for ref in distinct.values()])


def _names_by_path(group: list[ProgramRef]) -> list[str]:
    """With the folders below the one that all share; where that is not enough, the extension."""
    folders = [
        Path(os.path.normpath(ref.path.absolute())).parent if ref.path else None for ref in group
    ]
    root = os.path.commonpath(list(filter(None, folders)) or [Path()])
    prefixes = [folder.relative_to(root) if folder else Path() for folder in folders]
    counts = Counter(prefixes)
    names = []
    for ref, prefix in zip(group, prefixes, strict=True):
        name = ref.name
        if ref.path and counts[prefix] > 1:
            rest = f":{name}" if ref.kind == "python" else name.removeprefix(ref.path.stem)
            name = ref.path.name + rest
        names.append(f"{prefix}/{name}" if prefix.parts else name)
    return names


def _file_name(name: str) -> str:
    return f"{name.replace('/', '_')}.mlir"


def _numbered(refs: list[ProgramRef]) -> list[ProgramRef]:
    """For namesakes that no path tells apart."""
    taken = {ref.name for ref in refs}
    seen: Counter[str] = Counter()
    apart = []
    for ref in refs:
        seen[ref.name] += 1
        if (count := seen[ref.name]) > 1:
            while (name := f"{ref.name}.{count}") in taken:
                count += 1
            taken.add(name)
            ref = replace(ref, name=name, file_name=_file_name(name))
        apart.append(ref)
    return apart
