"""Plants one fault in the code of the shipped passes, for as long as a test needs it."""

import inspect
import re
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, reduce
from importlib import import_module
from types import CodeType

from hloeval.passes.rules.rule import RuleSet


@dataclass(frozen=True)
class Mutant:
    name: str
    pattern: str
    """The pattern that must get the blame."""
    function: str
    """As module:name, within hloeval.passes."""
    old: str
    """Source text in that function. Spacing does not matter."""
    new: str
    kinds: tuple[str, ...] = ()
    """Where to search, if not in all that concerns the pass."""


def named_by(mutant):
    module, name = mutant.function.split(":")
    return reduce(getattr, name.split("."), import_module(f"hloeval.passes.{module}"))


def target_of(mutant):
    found = named_by(mutant)
    return getattr(found, "function", found)  # a pattern wraps its function


def give_code(mutant, code):
    """The function object stays, so every module that imported it gets the code."""
    target_of(mutant).__code__ = code
    if isinstance(rules := getattr(named_by(mutant), "rewrite", None), RuleSet):
        rules.__init__(rules.function)  # trace it again


@cache
def mutated_code(mutant):
    function = target_of(mutant)
    file, first = inspect.findsource(function)
    lines, _ = inspect.getsourcelines(function)
    old = r"\s*".join(map(re.escape, re.findall(r"\w+|\S", mutant.old)))
    source, count = re.subn(old, lambda _: mutant.new, "".join(lines))
    if count != 1:
        raise LookupError(
            f"{mutant.function} holds `{mutant.old}` {count} times: update the mutant"
        )
    text = "".join([*file[:first], source, *file[first + len(lines) :]])
    pending = [compile(text, function.__code__.co_filename, "exec")]
    for code in pending:
        pending += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return next(code for code in pending if code.co_qualname == function.__qualname__)


def plant(mutant):
    give_code(mutant, mutated_code(mutant))


@contextmanager
def planted(mutant):
    original = target_of(mutant).__code__
    plant(mutant)
    try:
        yield
    finally:
        give_code(mutant, original)
