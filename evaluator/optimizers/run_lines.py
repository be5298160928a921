"""Reads the RUN lines of a lit test, and keeps the optimizer's part of each. Imports no JAX.

Nothing is run here, and no command comes out that does not start with one of the user's tools.
"""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import TypeAlias

from hloeval.common.errors import UserError
from hloeval.evaluator.optimizers.steps import (
    INPUT,
    OUTPUT,
    SCRATCH,
    Steps,
    Words,
    parse_command,
)
from hloeval.evaluator.results.records import Skip

Tools: TypeAlias = Mapping[str, Words]
"""From the name in a RUN line to the words that take its place."""

_KEYWORD = re.compile(r"(?<![\w-])(RUN:|DEFINE:|REDEFINE:|END\.\s*$)(.*)")
_EXPECTED_TO_FAIL = re.compile(
    r"^[^\w\n]*XFAIL:|^[^\w\n]*UNSUPPORTED:\s*(?:\*|true)\s*$", re.MULTILINE
)
_CONDITION = re.compile(r"^[^\w\n]*((?:REQUIRES|UNSUPPORTED):.*)", re.MULTILINE)
_TOKEN = re.compile(
    r"""\s*+(?:(?P<join>\|\||&&|\|&?|;|&(?!>))|(?P<redirect>&>>?|\d?(?:>>|>&|<|>))"""
    r"""|(?P<word>(?:[^\s'"\\|&;<>]|\\.|'[^']*+'|"(?:[^"\\]|\\.)*+")++))"""
)
_SUBSTITUTION = re.compile(
    r"%(?:%|/?basename_t|/?[sSptT](?![A-Za-z_])|/?t(?=_)|\{[^}]*\}|[A-Za-z_]\w*)"
)
_NEEDS_SHELL = re.compile(r"`|\$[({A-Za-z_]")
_SPLIT_FLAG = re.compile(r"--?split-input-file(?:=(.+))?")
_OUTPUT_FLAG = re.compile(r"--?o(?:utput)?(?:=(.*))?")
_STANDARD_OUTPUT = ("-", "/dev/stdout")
_NO_COMMAND = Steps(())
_PLAIN_WORD = re.compile(r"[\w%/.,:=+-]+")


@dataclass(frozen=True)
class Run:
    """One use of the tools, from a module file to the last tool's output."""

    line: int
    text: str
    """The tools with their flags, as the test spells them."""
    source: Path
    """The file that the first tool reads; mostly the test itself."""
    command: Steps = _NO_COMMAND
    split_marker: str | None = None
    """With --split-input-file, what starts the lines between the file's parts."""
    skip: Skip | None = None
    """Why it cannot be run."""
    detail: str = ""
    condition: str = ""
    """A REQUIRES or UNSUPPORTED line. Its features are unknown, so a failure proves nothing."""


def parse_tools(specs: Iterable[str]) -> dict[str, Words]:
    """From the values of --tool: NAME=COMMAND, or NAME for a tool on the PATH."""
    tools = {}
    for spec in specs:
        name, is_named, command = (part.strip() for part in spec.partition("="))
        if not re.fullmatch(r"\S+", name):
            raise UserError(
                f"--tool {spec!r} must be NAME=COMMAND, where NAME is the optimizer as the RUN "
                "lines spell it, as in --tool my-opt=build/bin/my-opt."
            )
        tools[_tool_name(name)] = tuple(parse_command(command if is_named else name, "--tool"))
    return tools


def runs_of(path: Path, text: str, tools: Tools) -> list[Run]:
    """Each distinct use of a tool. Lines that only check an output, as by FileCheck, give none."""
    reader = _Reader(path, tools)
    for number, line in _run_lines(text):
        reader.read(number, line)
    runs = list({(run.text, run.source): run for run in reversed(reader.runs)}.values())[::-1]
    if _EXPECTED_TO_FAIL.search(text):
        return [replace(run, skip="expected failure", detail="the test says so") for run in runs]
    condition = _CONDITION.search(text)
    return [replace(run, condition=condition[1].strip()) for run in runs] if condition else runs


def commands_named(text: str) -> list[str]:
    """The first word of each RUN line, to suggest a --tool."""
    return [line.split()[0] for _, line in _run_lines(text) if line]


def _tool_name(word: str) -> str:
    """`%my-opt`, `%{my-opt}` and `bin/my-opt` are all `my-opt`."""
    return word.rpartition("/")[2].strip("%{}")


def _run_lines(text: str) -> Iterator[tuple[int, str]]:
    """With continuations joined, and what DEFINE lines name filled in."""
    defined: dict[str, str] = {}
    start, pending = 0, ""
    for number, line in enumerate(text.split("\n"), 1):
        if not (found := _KEYWORD.search(line)):
            continue
        if found[1].startswith("END."):
            break
        start, pending = start or number, f"{pending} {found[2].strip()}".strip()
        if pending.endswith("\\"):
            pending = pending[:-1].rstrip()
            continue
        if found[1] == "RUN:":
            yield start, _expanded(pending, defined)
        else:
            name, _, value = pending.partition("=")
            defined[name.strip()] = value.strip()
        start, pending = 0, ""
    if pending:
        yield start, _expanded(pending, defined)


def _expanded(line: str, defined: Mapping[str, str]) -> str:
    """As in lit, the latest definition first, so that one may use an earlier one."""
    for name, value in reversed(list(defined.items())):
        line = line.replace(name, value) if name else line
    return line


@dataclass
class _Call:
    """One command of a pipeline, with its quotes removed."""

    words: list[str] = field(default_factory=list)
    reads: str | None = None
    writes: str | None = None
    needs_shell: bool = False


def _pipelines(line: str) -> Iterator[list[_Call]]:
    """Raises ValueError for an open quote."""
    calls, redirect, position = [_Call()], "", 0
    while position < len(line):
        if not (token := _TOKEN.match(line, position)):
            raise ValueError("a quote is not closed")
        position, call = token.end(), calls[-1]
        if token["redirect"]:
            redirect = token["redirect"]
        elif token["join"] in ("|", "|&"):
            calls.append(_Call())
        elif token["join"]:
            yield calls
            calls = [_Call()]
        else:
            (word,) = shlex.split(token["word"])
            call.needs_shell |= bool(_NEEDS_SHELL.search(re.sub("'.*?'", "", token["word"])))
            if not redirect:
                call.words.append(word)
            elif redirect in ("<", "0<"):
                call.reads = word
            elif redirect in (">", "1>", "&>"):
                call.writes = word
            redirect = ""
    yield calls


class _Reader:
    """Follows a module from its file through pipes and temporary files, as a shell would."""

    def __init__(self, path: Path, tools: Tools) -> None:
        self._path, self._tools = path, tools
        self._files: dict[str, Run] = {}
        """How each temporary file was made."""
        self._folders: set[str] = set()
        """The temporary folders that the test makes."""
        self.runs: list[Run] = []

    def read(self, number: int, line: str) -> None:
        try:
            pipelines = list(_pipelines(line))
        except ValueError as error:
            if any(name in line for name in self._tools):
                self.runs.append(Run(number, line, self._path, skip="RUN line", detail=str(error)))
            return
        for calls in pipelines:
            piped = None
            for call in calls:
                piped = self._output_of(call, piped, number)

    def _output_of(self, call: _Call, piped: Run | None, number: int) -> Run | None:
        """None if no tool made it from a module file."""
        name, *arguments = call.words or [""]
        given = self._content(call.reads, number) if call.reads else piped
        if name == "cat" and len(arguments) == 1:
            made = self._content(arguments[0], number)
        elif name == "cp" and len(arguments) == 2:
            made, call.writes = self._content(arguments[0], number), arguments[1]
        elif name == "mkdir":
            made, paths = None, [PurePosixPath(word) for word in arguments if word.startswith("%t")]
            self._folders |= {str(each) for path in paths for each in (path, *path.parents[:-1])}
        elif _tool_name(name) in self._tools:
            made = self._applied(call, given, number)
        else:
            made = None
            self._note_wrapped_tool(call, number)
        if call.writes and made:
            self._files[call.writes] = made
        elif call.writes:
            self._files.pop(call.writes, None)
        return None if call.writes else made

    def _note_wrapped_tool(self, call: _Call, number: int) -> None:
        """As in `not my-opt %s` and `env A=1 my-opt %s`."""
        if any(_tool_name(word) in self._tools for word in call.words):
            wrapper = call.words[0]
            skip: Skip = "expected failure" if wrapper == "not" else "RUN line"
            detail = f"the tool runs under `{wrapper}`"
            self.runs.append(Run(number, _shown(call.words), self._path, skip=skip, detail=detail))

    def _content(self, word: str, number: int) -> Run | None:
        if word in self._files:
            return self._files[word]
        if word in ("%s", "%/s"):
            return Run(number, "", self._path)
        if re.fullmatch(r"%[Sp]/.*\.(?:mlir|hlo)", word):
            return Run(number, "", self._path.parent / word.partition("/")[2])
        return None

    def _applied(self, call: _Call, given: Run | None, number: int) -> Run:
        name, *arguments = call.words
        words, shown, marker = list(self._tools[_tool_name(name)]), [name], None
        unknown: list[str] = []
        remaining = iter(arguments)
        for word in remaining:
            if output := _OUTPUT_FLAG.fullmatch(word):
                target = next(remaining, "-") if output[1] is None else output[1]
                is_file = target not in _STANDARD_OUTPUT
                call.writes = target if is_file else call.writes
                ours = OUTPUT if is_file else target  # a test never chooses where a tool writes
                words += [word, ours] if output[1] is None else [f"{word.partition('=')[0]}={ours}"]
            elif INPUT not in words and (content := self._content(word, number)):
                given = content
                words.append(INPUT)
                shown += [word] if content.source != self._path else []
            else:
                if split := _SPLIT_FLAG.fullmatch(word):
                    marker = split[1] or "// -----"
                words.append(self._substituted(word, unknown))
                shown.append(word)
        before = given or Run(number, "", self._path)
        run = replace(
            before,
            line=number,
            text=" | ".join(filter(None, [before.text, _shown(shown)])),
            command=Steps((*before.command.commands, tuple(words))),
            split_marker=before.split_marker or marker,
        )
        if given is None:
            run = replace(run, skip="RUN line", detail="no --tool makes the tool's input")
        elif unknown or call.needs_shell:
            detail = f"{unknown[0]} is unknown" if unknown else "it needs a shell"
            run = replace(run, skip="RUN line", detail=detail)
        # A step that feeds another is judged as a part of the longer run, if that can be run.
        self.runs = [*(other for other in self.runs if other is not given or run.skip), run]
        return run

    def _substituted(self, word: str, unknown: list[str]) -> str:
        file, folder = str(self._path.absolute()), str(self._path.absolute().parent)
        values = {"%": "%", "s": file, "S": folder, "p": folder, "basename_t": self._path.name}
        values |= {"t": f"{SCRATCH}/test.tmp", "T": SCRATCH}

        def value(found: re.Match[str]) -> str:
            if (name := found[0][1:].removeprefix("/")) not in values:
                unknown.append(found[0])
            return values.get(name, found[0])

        # `mkdir` is never run, so the one folder that exists stands for all that it would make.
        for made in sorted(self._folders, key=len, reverse=True):
            word = re.sub(rf"{re.escape(made)}(?![\w.\-])", "%T", word)
        return _SUBSTITUTION.sub(value, word)


def _shown(words: Iterable[str]) -> str:
    return " ".join(word if _PLAIN_WORD.fullmatch(word) else shlex.quote(word) for word in words)
