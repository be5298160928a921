"""How a step talks with GitHub's runner: inputs, the event, workflow commands and files."""

import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hloeval.common.errors import UserError
from hloeval.evaluator.report.text import printable, printable_lines

_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = str.maketrans({"%": "%25", ":": "%3A", ",": "%2C"})


def given(name: str) -> str:
    """An input, which action.yml passes in the environment so that no shell reads it."""
    return os.environ[f"INPUT_{name.upper().replace('-', '_')}"].strip()


def is_on(name: str) -> bool:
    if (value := given(name).lower()) not in ("true", "false"):
        raise UserError(f"the input {name} must be true or false, not {given(name)!r}.")
    return value == "true"


def event(*path: str) -> Any:
    """A field of the event that started the workflow; None if it has none."""
    found = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes())
    for name in path:
        found = found.get(name) if isinstance(found, dict) else None
    return found


def issue(command: str, message: str, **properties: object) -> None:
    """Print a workflow command. Whatever the text holds, it stays one line and one command."""
    spelt = ",".join(
        f"{name}={printable(str(value)).translate(_IN_PROPERTY)}"
        for name, value in properties.items()
    )
    head = f"{command} {spelt}".rstrip()
    print(f"::{head}::{printable_lines(message).translate(_IN_MESSAGE)}", flush=True)


@contextmanager
def commands_stopped() -> Iterator[None]:
    """The runner takes what is printed meanwhile for plain text, even a line like `::error::`."""
    word = secrets.token_hex(16)
    issue("stop-commands", word)
    try:
        yield
    finally:
        print(f"\n::{word}::", flush=True)  # the last line may have been left open


def set_output(name: str, value: object) -> None:
    end = secrets.token_hex(16)
    _append("GITHUB_OUTPUT", f"{name}<<{end}\n{value}\n{end}\n")


def add_to_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def _append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)
