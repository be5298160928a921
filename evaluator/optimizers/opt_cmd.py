"""An outside optimizer, run as a command. Call it in a worker, which ends a command that hangs."""

import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from hloeval.common.errors import UserError
from hloeval.passes.outcome import PassError

NAME = "opt-cmd"
"""Stands where the name of a pass would."""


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
    with tempfile.TemporaryDirectory(prefix="hloeval-") as folder:
        file = Path(folder, "input.mlir")
        file.write_text(text, encoding="utf-8")
        takes_file = any("{}" in word for word in words)
        try:
            done = subprocess.run(
                [word.replace("{}", str(file)) for word in words],
                input=b"" if takes_file else text.encode(),
                capture_output=True,
            )
        except OSError as error:
            raise UserError(f"--opt-cmd: cannot run {words[0]!r}: {error.strerror}.") from None
    if done.returncode == 0 and done.stdout.strip():
        return done.stdout
    raise PassError(NAME, None, _how_it_ended(done.returncode) + _last_words(done.stderr))


def _how_it_ended(code: int) -> str:
    if code < 0:
        return f"the command crashed ({signal.strsignal(-code)})"
    return f"the command exited with status {code}" if code else "the command printed no module"


def _last_words(printed: bytes) -> str:
    lines = [line.strip() for line in printed.decode(errors="replace").splitlines() if line.strip()]
    # MLIR tools print the diagnostic first, and then the IR or a stack trace.
    errors = [line for line in lines if "error:" in line.lower()]
    return f": {(errors[0] if errors else lines[-1])[:500]}" if lines else ""
