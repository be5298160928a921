"""An outside optimizer, run as a command. Call it in a worker, which ends a command that hangs."""

import os
import shlex
import shutil
import signal
import subprocess
from typing import BinaryIO

from hloeval.common.errors import UserError
from hloeval.evaluator.results.files import write_file
from hloeval.evaluator.runtime.inside import temporary_folder
from hloeval.passes.outcome import PassError

NAME = "opt-cmd"
"""Stands where the name of a pass would."""
_POLL_SECONDS = 0.2


def parse_command(command: str) -> list[str]:
    """The words of a command. No shell takes part. Raises UserError if it cannot be run."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise UserError(f"--opt-cmd {command!r}: {error}. Mend the quoting.") from None
    if not words:
        raise UserError("--opt-cmd is empty. Give a command that rewrites a module.")
    if shutil.which(words[0]) is None:
        raise UserError(f"--opt-cmd: {words[0]!r} is not an executable file, nor on the PATH.")
    return words


def run_command(command: str, text: str) -> bytes:
    """What the command prints for a module on its standard input, or in the file at `{}`."""
    words = parse_command(command)
    with temporary_folder() as folder:
        write_file(file := folder / "input.mlir", text)
        takes_file = any("{}" in word for word in words)
        try:
            with open(os.devnull if takes_file else file, "rb") as given:  # noqa: PTH123
                code, out, err = _run([word.replace("{}", str(file)) for word in words], given)
        except OSError as error:
            raise UserError(f"--opt-cmd: cannot run {words[0]!r}: {error.strerror}.") from None
    if code == 0 and out.strip():
        return out
    raise PassError(NAME, None, _how_it_ended(code) + _last_words(err))


def _run(words: list[str], given: BinaryIO) -> tuple[int, bytes, bytes]:
    """Waits for the command, and not for its pipes, which a child of it may keep open."""
    pipe = subprocess.PIPE
    with subprocess.Popen(words, stdin=given, stdout=pipe, stderr=pipe) as process:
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
    errors = [line for line in lines if "error:" in line.lower()]
    return f": {(errors[0] if errors else lines[-1])[:500]}" if lines else ""
