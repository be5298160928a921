"""An outside optimizer, run as a command. Call it in a worker, which ends a command that hangs."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import time
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self, TypeAlias

from hloeval.common.errors import UserError
from hloeval.common.text import text_of
from hloeval.evaluator.results.files import read_file, write_file
from hloeval.evaluator.runtime.inside import temporary_folder
from hloeval.passes.outcome import Outcome, PassError, PassRun, Rewrite
from hloeval.programs.ref import LoadOptions

NAME = "opt-cmd"
"""Stands where the name of a pass would."""
# Paths that are known only at run time. No argument can hold a NUL, so these collide with nothing.
INPUT, OUTPUT, SCRATCH = "\0input\0", "\0output\0", "\0scratch\0"
_PATTERN_LIST = re.compile(r"\{(enabled|disabled)([,; ]?)\}")
_POLL_SECONDS = 0.2

Words: TypeAlias = tuple[str, ...]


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
class Command:
    steps: tuple[Words, ...]
    """Each step reads what the one before wrote: at INPUT, or else from standard input."""
    patterns: tuple[str, ...] = ()
    """--patterns: the names that `{enabled}` and `{disabled}` divide between them."""

    @classmethod
    def parse(cls, line: str, patterns: tuple[str, ...] = (), flag: str = "--opt-cmd") -> Self:
        words = tuple(word.replace("{}", INPUT) for word in parse_command(line, flag))
        return cls((words,), patterns)

    def line(self, disabled: Collection[str]) -> str | None:
        """What --opt-cmd would take to do the same, if it can."""
        words, *others = self.steps
        if others or any(mark in word for word in words for mark in (OUTPUT, SCRATCH, "{}")):
            return None
        return shlex.join(self._listed(word, disabled).replace(INPUT, "{}") for word in words)

    def run(
        self, module: str | Path, disabled: Collection[str] | None = None, offer: Path | None = None
    ) -> bytes:
        """What the last step prints. A command that knows its patterns names them in `offer`."""
        environment = dict(os.environ)
        if disabled is not None:
            environment["HLOEVAL_DISABLED"] = ",".join(sorted(disabled))
        if offer is not None:
            environment["HLOEVAL_PATTERNS"] = str(offer)
        with temporary_folder() as folder:
            given = folder / "input.mlir"
            if isinstance(module, str):
                given.write_bytes(module.encode(errors="replace"))
            else:
                given = module
            for number, step in enumerate(self.steps):
                words = [self._listed(word, disabled or ()) for word in step]
                printed = _run_step(words, given, folder / f"{number}.out.mlir", environment)
                if number + 1 < len(self.steps):
                    write_file(given := folder / f"{number}.mlir", printed)
        return printed

    def rewrite(
        self,
        baseline: str,
        disabled: Collection[str] | None = None,
        written: str | None = None,
        options: LoadOptions | None = None,
    ) -> Outcome:
        """The command reads `written`, the text that `options` load as `baseline`, if given."""
        from hloeval.programs.load import load_printed

        start = time.perf_counter()
        printed = self.run(written or baseline, disabled)
        seconds = time.perf_counter() - start
        try:
            rewritten = load_printed(printed, "its output", options).text
        except UserError as error:
            raise PassError(NAME, None, str(error)) from None
        return outcome_of(baseline, rewritten, seconds)

    def _listed(self, word: str, disabled: Collection[str]) -> str:
        def names(found: re.Match[str]) -> str:
            enabled = [name for name in self.patterns if name not in disabled]
            return (found[2] or ",").join(enabled if found[1] == "enabled" else sorted(disabled))

        return _PATTERN_LIST.sub(names, word)


def outcome_of(baseline: str, rewritten: str, seconds: float) -> Outcome:
    """A changed module counts as one rewrite."""
    from hloeval.common.modules import count_ops, normalized

    before, after = count_ops(baseline), count_ops(rewritten)
    runs = (PassRun(NAME, seconds, after, None),)
    spellings = {normalized(text).replace(" public @", " @") for text in {baseline, rewritten}}
    if len(spellings) == 1:
        return Outcome(baseline, before, before, passes=runs)
    trace = (Rewrite(NAME, NAME, "", supporting=False),)
    return Outcome(rewritten, before, after, trace, passes=runs)


def is_foreign_output(message: str) -> bool:
    """Whether a failure says only that the output is in a dialect that XLA does not run."""
    return "its output" in message and "belongs to the dialect" in message


def _run_step(words: list[str], given: Path, output: Path, environment: dict[str, str]) -> bytes:
    reads_file, writes_file = (any(mark in word for word in words) for mark in (INPUT, OUTPUT))
    for mark, path in ((INPUT, given), (OUTPUT, output), (SCRATCH, output.parent)):
        words = [word.replace(mark, str(path)) for word in words]
    try:
        with open(os.devnull if reads_file else given, "rb") as stdin:  # noqa: PTH123
            code, out, err = _run(words, stdin, environment)
    except OSError as error:
        raise UserError(f"cannot run {words[0]!r}: {error.strerror}.") from None
    if writes_file:
        out = output.read_bytes() if output.is_file() else b""
    if code == 0 and out.strip():
        return out
    last_words = _last_words(err).replace(f"{output.parent}/", "")  # the same in every run
    raise PassError(NAME, None, _how_it_ended(code) + last_words)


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


def _how_it_ended(code: int) -> str:
    if code < 0:
        return f"the command crashed ({signal.strsignal(-code)})"
    return f"the command exited with status {code}" if code else "the command printed no module"


def _last_words(printed: bytes) -> str:
    lines = [line.strip() for line in printed.decode(errors="replace").splitlines() if line.strip()]
    # MLIR tools print the diagnostic first, and then the IR or a stack trace.
    errors = [line for line in lines if re.search("error:|assertion", line, re.IGNORECASE)]
    return f": {(errors[0] if errors else lines[-1])[:500]}" if lines else ""
