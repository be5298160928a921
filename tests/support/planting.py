"""Plants one fault in the shipped passes, for as long as a test needs it.

A fault stands in for a function while one pattern runs. It gets the right function and the
call's arguments. Functions are found by name, so they can be rewritten and moved freely.
"""

import sys
from collections.abc import Callable
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cache, wraps
from inspect import unwrap
from types import FunctionType
from unittest.mock import patch

from hloeval.passes.pipeline import parse_pipeline

_PACKAGES = ("hloeval.passes", "hloeval.ir")


@dataclass(frozen=True)
class Mutant:
    name: str
    pattern: str
    """The pattern that has the fault, and must get the blame."""
    function: str | None
    """What the fault stands in for, with as much of its dotted name as makes it unique. None is
    the pattern itself."""
    fault: Callable
    within: str | None = None
    """The fault shows only while this function runs too."""
    kinds: tuple[str, ...] = ()
    """Where to search, if not in all that concerns the pass."""


@cache
def places_of(name):
    """The function, and each module, class or table that holds it, with its name there."""
    modules = [m for key, m in list(sys.modules.items()) if key.split(".")[0] == "hloeval"]
    classes = {c for m in modules for c in vars(m).values() if isinstance(c, type)}
    tables = [t for m in modules for t in vars(m).values() if type(t) is dict]
    places = {}
    for owner in (*modules, *classes, *tables):
        for key, found in (owner if type(owner) is dict else vars(owner)).items():
            is_ours = isinstance(found, FunctionType) and found.__module__.startswith(_PACKAGES)
            if is_ours and f"{found.__module__}.{found.__qualname__}".endswith(f".{name}"):
                places.setdefault(unwrap(found), []).append((owner, key))
    if len(places) != 1:
        raise LookupError(f"{len(places)} functions are named {name}: update the mutant")
    return next(iter(places.items()))


def named(name):
    return places_of(name)[0]


@contextmanager
def _replaced(name, by):
    right, places = places_of(name)

    @wraps(right)
    def faulty(*arguments, **options):
        return by(right, *arguments, **options)

    with ExitStack() as stack:
        for owner, key in places:
            is_table = type(owner) is dict
            stack.enter_context(
                patch.dict(owner, {key: faulty}) if is_table else patch.object(owner, key, faulty)
            )
        yield


def _during(name, fault):
    """A fault of its own: it runs the right function while `fault` stands in for `name`."""

    def around(right, *arguments, **options):
        with _replaced(name, fault):
            return right(*arguments, **options)

    return around


@contextmanager
def planted(pass_name, mutant):
    pattern = next(
        found for found in parse_pipeline(pass_name).patterns if found.name == mutant.pattern
    )
    fault, right = mutant.fault, pattern.rewrite
    for name in filter(None, (mutant.function, mutant.within)):
        named(name)  # fail here, not inside the pass
        fault = _during(name, fault)
    with patch.dict(vars(pattern), rewrite=lambda op, rewriter: fault(right, op, rewriter)):
        yield
