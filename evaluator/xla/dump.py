"""The files that --xla_dump_to writes, as the steps of a compilation. Imports no JAX."""

import re
from dataclasses import dataclass
from pathlib import Path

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
    numbered: dict[str, list[tuple[float, Step]]] = {}
    for path in folder.iterdir():
        if found := _STEP.fullmatch(path.name):
            entry = float(found["number"]), Step(_pass_of(found), path)
        elif found := _FIRST.fullmatch(path.name):
            entry = -1.0, Step(IMPORT, path)
        elif found := _LAST.fullmatch(path.name):
            entry = float("inf"), Step(UNNAMED, path)
        else:
            continue
        numbered.setdefault(found["module"], []).append(entry)
    return {
        module: _changing([step for _, step in sorted(entries, key=lambda each: each[0])])
        for module, entries in sorted(numbered.items())
    }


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
    if (
        all(len(steps) == 1 for steps in compilations_in(folder).values())
        and following == "pipeline-end"
    ):
        following = IMPORT  # a check of XLA's has failed on the module as it came in
    return UNNAMED if following == "pipeline-end" else following, Step("", folder / found[0]).hlo
