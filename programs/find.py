"""From the PROGRAM arguments of a command to references."""

import sys
from collections.abc import Collection, Sequence
from pathlib import Path

from hloeval.programs.ref import LoadOptions, ProgramRef


def find(specs: Sequence[str], options: LoadOptions | None = None) -> list[ProgramRef]:
    """One reference a program. A bad one gets a reference too, for which `load` raises."""
    refs = []
    for spec in specs:
        if spec == "-":
            data = sys.stdin.buffer.read()
            refs.append(ProgramRef("stdin", "module", data=data, file_name="stdin.mlir"))
            continue
        paths = sorted(Path(spec).glob("*.mlir")) if Path(spec).is_dir() else [Path(spec)]
        refs += [ProgramRef(path.stem, "module", path, file_name=path.name) for path in paths]
    return refs


def registered(passes: Collection[str] | None = None) -> list[ProgramRef]:
    """The built-in programs and those of plugins; with `passes`, those that concern one."""
    return []
