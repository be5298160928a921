"""Runs the programs of an outside optimizer. Call it in a worker, which ends one that hangs."""

import os
import re
import shlex
import shutil
import signal
import subprocess
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self, TypeAlias

from hloeval.common.errors import UserError
from hloeval.common.text import text_of
from hloeval.evaluator.results.files import read_file, write_file
from hloeval.evaluator.runtime.inside import temporary_folder
from hloeval.passes.outcome import PassError, PassFailure

NAME = "opt-cmd"
"""Stands where the name of a pass would."""
# Paths that are known only at run time. No argument can hold a NUL, so these collide with nothing.
INPUT, OUTPUT, SCRATCH = "\0input\0", "\0output\0", "\0scratch\0"
GENERIC = "{generic}"
"""Stands for a file with the module in the generic form, which needs no parser for each op."""
_PATTERN_LIST = re.compile(r"\{(enabled|disabled)([,; ]?)\}")
_POLL_SECONDS = 0.2
_NOT_STARTED = (126, 127)
"""The statuses of a shell or a loader that cannot find or run a program."""
_FATAL = (signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGSEGV)

Words: TypeAlias = tuple[str, ...]


class CannotStart(UserError):
    """No module is to blame for this, so it ends the whole run."""


def parse_command(command: str, flag: str = "--opt-cmd") -> list[str]:
    """The words of a command. No shell takes part. Raises UserError if it cannot be run."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UserError(f"{flag} {command!r}: {error}. Mend the quoting.") from None
    if not words:
        raise UserError(f"{flag} is empty. Give a command that rewrites a module.")
    if shutil.which(words[0]) is None:
        raise UserError(f"{flag}: {words[0]!r} is not an executable file, nor on the PATH.")
    return words


def pattern_names(values: Iterable[str], commands: Iterable[str]) -> tuple[str, ...]:
    """From the values of --patterns: each is a file of names, or names with commas."""
    names: list[str] = []
    for value in values:
        if is_file := os.path.isfile(value):  # noqa: PTH113 (a list may be too long for a path)
            value = re.sub("#.*", "", text_of(read_file(Path(value))))
        if "/" in value and not is_file:
            raise UserError(f"--patterns {value}: no such file. Check the path.")
        names += re.findall(r"[^\s,;]+", value)
    lists = [found[1] for command in commands for found in _PATTERN_LIST.finditer(command)]
    if "enabled" in lists and not names:
        raise UserError("the command has {enabled}, so --patterns must give the names.")
    return tuple(dict.fromkeys(names))


@dataclass(frozen=True)
class Steps:
    commands: tuple[Words, ...]
    """Each step reads what the one before wrote: at INPUT, or else from standard input."""
    patterns: tuple[str, ...] = ()
    """--patterns: the names that `{enabled}` and `{disabled}` divide between them."""
    is_choosing: bool = False
    """Blame is choosing among the patterns, so the command hears of it even if all are on."""

    @classmethod
    def parse(cls, line: str, patterns: tuple[str, ...] = (), flag: str = "--opt-cmd") -> Self:
        words = tuple(word.replace("{}", INPUT) for word in parse_command(line, flag))
        return cls((words,), patterns)

    @property
    def reads_generic(self) -> bool:
        return any(GENERIC in word for word in self.commands[0])

    def line(self, disabled: Collection[str]) -> str | None:
        """What --opt-cmd would take to do the same, if it can."""
        words, *others = self.commands
        if others or any(mark in word for word in words for mark in (OUTPUT, SCRATCH, "{}")):
            return None
        return shlex.join(self._listed(word, disabled).replace(INPUT, "{}") for word in words)

    def run(
        self, module: str | Path, disabled: Collection[str] = (), offer: Path | None = None
    ) -> bytes:
        """What the last step prints. A command that knows its patterns names them in `offer`."""
        environment = dict(os.environ)
        if disabled or self.is_choosing:
            environment["HLOEVAL_DISABLED"] = ",".join(sorted(disabled))
        if offer is not None:
            environment["HLOEVAL_PATTERNS"] = str(offer)
        with temporary_folder() as folder:
            given = folder / "input.mlir"
            if isinstance(module, str):
                given.write_bytes(module.encode(errors="replace"))
            else:
                given = module
            for number, step in enumerate(self.commands):
                words = [self._listed(word, disabled) for word in step]
                printed = _run_step(words, given, folder / f"{number}.out.mlir", environment)
                if number + 1 < len(self.commands):
                    write_file(given := folder / f"{number}.mlir", printed)
        return printed

    def _listed(self, word: str, disabled: Collection[str]) -> str:
        def names(found: re.Match[str]) -> str:
            enabled = [name for name in self.patterns if name not in disabled]
            return (found[2] or ",").join(enabled if found[1] == "enabled" else sorted(disabled))

        return _PATTERN_LIST.sub(names, word)


def _run_step(words: list[str], given: Path, output: Path, environment: dict[str, str]) -> bytes:
    if any(GENERIC in word for word in words):
        given = _in_generic_form(given, output.with_suffix(".generic.mlir"))
        words = [word.replace(GENERIC, INPUT) for word in words]
    reads_file, writes_file = (any(mark in word for word in words) for mark in (INPUT, OUTPUT))
    for mark, path in ((INPUT, given), (OUTPUT, output), (SCRATCH, output.parent)):
        words = [word.replace(mark, str(path)) for word in words]
    try:
        with open(os.devnull if reads_file else given, "rb") as stdin:  # noqa: PTH123
            code, out, err = _run(words, stdin, environment)
    except OSError as error:
        raise CannotStart(f"cannot run {words[0]!r}: {error.strerror}.") from None
    if code in _NOT_STARTED:
        raise CannotStart(f"cannot run {words[0]!r}: it exits with status {code}{_last_words(err)}")
    if writes_file:
        out = output.read_bytes() if output.is_file() else b""
    if code == 0 and out.strip():
        return out
    last_words = _last_words(err).replace(f"{output.parent}/", "")  # the same in every run
    kind, how = _how_it_ended(code)
    raise PassError(NAME, None, f"the command {how}{last_words}", kind)


def _in_generic_form(given: Path, copy: Path) -> Path:
    from jaxlib.mlir import ir

    from hloeval.ir.context import context_for

    text = text_of(read_file(given))
    try:
        module = ir.Module.parse(text, context_for(text, allows_unregistered=True))
    except ir.MLIRError as error:
        cause = " ".join(str(error).split())[:300]
        raise UserError(
            f"the module has no generic form, as jaxlib cannot read it: {cause}"
        ) from None
    write_file(copy, module.operation.get_asm(print_generic_op_form=True))
    return copy


def _run(words: list[str], stdin: BinaryIO, env: dict[str, str]) -> tuple[int, bytes, bytes]:
    """Waits for the command, and not for its pipes, which a child of it may keep open."""
    pipe = subprocess.PIPE
    with subprocess.Popen(words, stdin=stdin, stdout=pipe, stderr=pipe, env=env) as process:
        while True:
            code = process.poll()
            try:
                out, err = process.communicate(timeout=_POLL_SECONDS)
                return process.returncode, out, err
            except subprocess.TimeoutExpired as waited:
                if code is not None:  # it had ended before this last read
                    return code, waited.stdout or b"", waited.stderr or b""


def _how_it_ended(code: int) -> tuple[PassFailure, str]:
    number = -code if code < 0 else code - 128  # a shell reports the signal of its child so
    if code < 0 or number in _FATAL:
        return "crash", f"crashed ({signal.strsignal(number)})"
    return ("error", f"exited with status {code}") if code else ("no output", "printed no module")


def _last_words(printed: bytes) -> str:
    lines = [line.strip() for line in printed.decode(errors="replace").splitlines() if line.strip()]
    # MLIR tools print the diagnostic first, and then the IR or a stack trace.
    errors = [
        line for line in lines if re.search("(error|exception):|assertion", line, re.IGNORECASE)
    ]
    return f": {(errors[0] if errors else lines[-1])[:500]}" if lines else ""
