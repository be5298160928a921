"""Finds the lit tests below some paths, and the programs in each. Imports no JAX."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from glob import glob
from itertools import pairwise
from pathlib import Path

from hloeval.common.errors import UserError
from hloeval.evaluator.optimizers.command import Command
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.optimizers.run_lines import Run, Tools, commands_named, runs_of
from hloeval.evaluator.optimizers.steps import Steps
from hloeval.programs.files.contents import refs_to
from hloeval.programs.files.decode import decode, is_hlo
from hloeval.programs.files.entries import functions
from hloeval.programs.files.read import read_bytes
from hloeval.programs.files.weights import restored
from hloeval.programs.find import module_files_below
from hloeval.programs.ref import LoadOptions, ProgramRef, Span

_NOTHING = Command("", Steps(()))
_SUFFIXES = (".mlir", ".hlo")
_EXPECTED_ERROR = re.compile(r"//.*\bexpected-error\b")


@dataclass(frozen=True)
class Part:
    """What the optimizer reads as one module: a file, or a piece of it under --split-input-file."""

    text: str
    """After as many blank lines as stand above it, so that messages name the file's lines."""
    programs: tuple[ProgramRef, ...]

    @property
    def expects_error(self) -> bool:
        return bool(_EXPECTED_ERROR.search(self.text))


@dataclass(frozen=True)
class Test:
    """One file under one of its RUN lines."""

    file: ProgramRef
    """Names the test as a whole. Its `error` says if it cannot be read."""
    run: Run
    optimizer: Optimizer
    """The RUN line's tools and flags, and then --lower."""
    parts: tuple[Part, ...] = ()
    text: str | None = None
    """The content, where the file itself would not do: with a BOM, say, or in UTF-16."""
    is_hlo: bool = False
    """Then the optimizer reads HLO text, and takes no module that hloeval makes."""


def find_tests(
    paths: Sequence[str],
    tools: Tools,
    options: LoadOptions,
    lower: Steps | None = None,
    patterns: tuple[str, ...] = (),
) -> list[Test]:
    """Raises UserError if no RUN line uses a tool, which would else pass for a clean audit."""
    files = _files(paths)
    tests, named = [], Counter[str]()
    for path, name in files.items():
        file = ProgramRef(name, "module", path, line=1)
        try:
            text = restored(decode(data := read_bytes(path, options), str(path)), data)
            named.update(commands_named(text))
            runs = runs_of(path, text, tools)
        except UserError as error:
            tests.append(Test(replace(file, error=str(error)), Run(1, "", path), _NOTHING))
            continue
        if not runs:
            run = Run(1, "", path, skip="no RUN line", detail="no RUN line uses a --tool")
            tests.append(Test(file, run, _NOTHING))
        tests += [_test(file, run, options, lower, patterns) for run in _named_apart(runs)]
    if not any(test.run.text or test.file.error for test in tests):
        common = ", ".join(name for name, _ in named.most_common(5))
        hint = f"They start with {common}." if named else "There is no RUN line at all."
        raise UserError(f"no RUN line uses {' or '.join(tools)}, which --tool names. {hint}")
    return tests


def _files(paths: Sequence[str]) -> dict[Path, str]:
    """Each with its name: the path below the folder that holds all that was named."""
    found: dict[Path, Path] = {}
    roots = []
    for spec in paths:
        matches = [spec] if os.path.lexists(spec) else sorted(glob(spec, recursive=True))  # noqa: PTH207
        if not matches:
            raise UserError(f"{spec}: no such file or folder. Check the path.")
        for match in map(Path, matches):
            roots.append(_absolute(match if match.is_dir() else match.parent))
            below = [path for path in module_files_below(match) if path.suffix.lower() in _SUFFIXES]
            for path in below if match.is_dir() else [match]:
                found.setdefault(_absolute(path), path)
    if not found:
        raise UserError(
            f"{', '.join(paths)}: there is no .mlir or .hlo file. Name a folder of lit tests."
        )
    root = os.path.commonpath(roots)
    names = {path: whole.relative_to(root) for whole, path in found.items()}
    stems = Counter(name.with_suffix("") for name in names.values())
    return {
        path: str(name if stems[name.with_suffix("")] > 1 else name.with_suffix(""))
        for path, name in names.items()
    }


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _named_apart(runs: list[Run]) -> list[Run]:
    """The same flags on two inputs must not make two results of one name."""
    counts = Counter(run.text for run in runs)
    return [
        replace(run, text=f"{run.text} < {run.source.name}") if counts[run.text] > 1 else run
        for run in runs
    ]


def _test(
    file: ProgramRef,
    run: Run,
    options: LoadOptions,
    lower: Steps | None,
    patterns: tuple[str, ...],
) -> Test:
    run = replace(run, command=Steps(run.command.commands, patterns))
    steps = Steps((*run.command.commands, *(lower.commands if lower else ())), patterns)
    test = Test(replace(file, line=run.line), run, Command(run.text, steps))
    if run.skip:
        return test
    try:
        text = restored(decode(data := read_bytes(run.source, options), str(run.source)), data)
        found = functions(text, str(run.source), options)
    except UserError as error:
        return replace(test, run=replace(run, skip="cannot be loaded", detail=str(error)))
    entries = [entry for entry, is_helper in found if not is_helper]
    refs = refs_to(replace(file, path=run.source), text, entries)
    placed = [
        (entry.start or 0, ref)
        for entry, ref in zip(entries, refs, strict=True)
        if options.entry in (None, entry.function)
    ]
    parts = tuple(
        Part(
            "\n" * text.count("\n", 0, start) + text[start:end],
            tuple(ref for position, ref in placed if start <= position < end),
        )
        for start, end in split(text, run.split_marker)
    )
    is_plain = data.replace(b"\r\n", b"\n") == text.encode(errors="replace")
    return replace(test, parts=parts, text=None if is_plain else text, is_hlo=is_hlo(text))


def split(text: str, marker: str | None) -> list[Span]:
    """As --split-input-file does. A longer rule, such as `// ----------`, is only a comment."""
    lines = re.finditer(rf"{re.escape(marker)}(?!-).*", text) if marker else ()
    edges = [0, *(edge for line in lines for edge in line.span()), len(text)]
    return [Span(*pair) for pair in pairwise(edges)][::2]
