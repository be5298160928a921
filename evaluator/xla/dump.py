"""The files that --xla_dump_to writes, as the steps of a compilation. Imports no JAX."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

IMPORT, CODEGEN = "import", "codegen"
"""What comes before XLA's first pass, and after its last."""
UNNAMED = "between passes"
"""XLA also changes a module outside its pipelines, as when it schedules it."""

_MODULE = r"(?P<module>.*module_\d+\..+?)"
_FIRST = re.compile(_MODULE + r"\.before_optimizations\.txt")
_LAST = re.compile(_MODULE + r"\.(?:sm_[\d.]+a?_|gfx\w+_)?(?:[a-z]+_)?after_optimizations\.txt")
_STEP = re.compile(
    _MODULE + r"\.(?P<number>\d{4,})\.(?P<pipeline>[^.]+)"
    r"\.after_(?P<after>.+?)(?P<before>\.before_.+)?\.txt"
)
_LEAST_PIPELINES = 5
"""A dump of every pass shows the start of each pipeline, and one of chosen passes of hardly any."""

_File: TypeAlias = tuple[float, Path, re.Match[str] | None]
"""Its place in the compilation, and the parts of its name if it has a number."""


def dump_options(folder: Path) -> dict[str, str | bool]:
    """The compile options that dump the module after each pass that changes it."""
    return {
        "xla_dump_to": str(folder),
        "xla_dump_hlo_pass_re": ".*",
        "xla_dump_large_constants": True,
    }


@dataclass(frozen=True)
class Step:
    name: str
    """The pass that made this module, as `xla_disable_hlo_passes` spells it."""
    path: Path

    @property
    def hlo(self) -> str:
        return self.path.read_text(errors="replace")


def compilations_in(folder: Path) -> dict[str, list[Step]]:
    """For each module in the folder, the steps that changed it, in order. The first is the import,
    if the folder has the module before optimizations."""
    numbered = defaultdict[str, list[_File]](list)
    for path in folder.iterdir():
        if found := _STEP.fullmatch(path.name):
            numbered[found["module"]].append((float(found["number"]), path, found))
        elif found := _FIRST.fullmatch(path.name):
            numbered[found["module"]].append((-1.0, path, None))
        elif found := _LAST.fullmatch(path.name):
            numbered[found["module"]].append((float("inf"), path, None))
    return {
        module: _changing(_named(sorted(files, key=lambda each: each[0])))
        for module, files in sorted(numbered.items())
    }


def _named(files: list[_File]) -> list[Step]:
    """A file is named after the pass that ran last. If the dump leaves passes out, an earlier one
    may have made the change, unless the file before it was written just ahead of that pass."""
    names = [name for _, _, name in files if name]
    starts = {name["pipeline"] for name in names if name["after"] == "pipeline-start"}
    is_whole, steps, next_pass = len(starts) >= _LEAST_PIPELINES, [], None
    for number, path, name in files:
        own = IMPORT if number < 0 else _pass_of(name) if name else UNNAMED
        steps.append(Step(own if is_whole or own in (IMPORT, next_pass) else UNNAMED, path))
        next_pass = name and (name["before"] or "").removeprefix(".before_")
    return steps


def _pass_of(name: re.Match[str]) -> str:
    """A pass that dumps its own stages, as copy-insertion does, stands in the pipeline's place."""
    if not name["before"]:
        return name["pipeline"]
    return UNNAMED if name["after"] == "pipeline-start" else name["after"]


def _changing(steps: list[Step]) -> list[Step]:
    """XLA also dumps at the start and the end of each pipeline, where nothing has changed."""
    kept, last = list[Step](), None
    for step in steps:
        if (hlo := step.hlo) != last:
            kept.append(step)
        last = hlo
    return kept


def failing_pass(folder: Path) -> tuple[str, str | None]:
    """Of a compilation that dumped after every pass until it failed: the step that came next, and
    the HLO that it was given."""
    names = [path.name for path in folder.iterdir()]
    if last := next(filter(_LAST.fullmatch, names), None):
        return CODEGEN, Step(UNNAMED, folder / last).hlo
    dumped = filter(None, map(_STEP.fullmatch, names))
    if (found := max(dumped, key=lambda each: int(each["number"]), default=None)) is None:
        return IMPORT, None
    following = (found["before"] or "").removeprefix(".before_") or found["pipeline"]
    if following == "pipeline-end":
        # Either XLA's check of the module has failed, or something that is no pass.
        is_unchanged = all(len(steps) == 1 for steps in compilations_in(folder).values())
        following = IMPORT if is_unchanged else UNNAMED
    return following, Step("", folder / found[0]).hlo
