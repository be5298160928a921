"""Reads the values of --option as people paste them. Imports no JAX."""

import re
import shlex
from collections.abc import Iterable
from contextlib import suppress

from hloeval.common.errors import UserError
from hloeval.evaluator.runtime.xla_options import PASS_LISTS, XlaValue, passes_in

_SETTING = re.compile(r"(?:--)?([A-Za-z][\w-]*)\s*(?:=(.*))?", re.DOTALL)
_BOOLS = {"true": True, "false": False, "1": True, "0": False}


def parse_options(values: Iterable[str]) -> dict[str, str]:
    """Each value is NAME=VALUE, or flags as XLA_FLAGS holds them. Lists of passes add up."""
    options: dict[str, str] = {}
    for word in (word for value in values for word in _words(value.strip())):
        if not (found := _SETTING.fullmatch(word)) or (found[2] is None and word[0] != "-"):
            raise UserError(f"--option takes NAME=VALUE, not {word!r}.")
        name = found[1].replace("-", "_")
        value = "true" if found[2] is None else _unquoted(found[2].strip())
        if name in PASS_LISTS:
            value = ",".join(passes_in(f"{options.get(name, '')},{value}"))
        elif options.get(name, value) != value:
            raise UserError(f"--option gives {name} two values. Evaluate each in its own run.")
        options[name] = value
    return dict(sorted(options.items()))


def readings(value: str) -> list[XlaValue]:
    """The likeliest first. Only XLA knows an option's type, and it converts next to nothing."""
    found: list[XlaValue] = []
    for number in (int, float):
        with suppress(ValueError):
            found.append(number(value))
    truth = [_BOOLS[value.lower()]] if value.lower() in _BOOLS else []
    return [*found, *truth, value]


def _words(value: str) -> list[str]:
    if not re.match(r"--.*\s--", value, re.DOTALL):
        return [_unquoted(value)]
    try:
        return shlex.split(value)
    except ValueError as error:
        raise UserError(f"--option {value!r}: {error}. Mend the quoting.") from None


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
