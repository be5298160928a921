"""The keyword options of the Python API. Each means what the flag of its name does."""

import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from reprlib import repr as short_repr
from typing import Any, NamedTuple, TypedDict

from hloeval.common.errors import UserError, unknown_name
from hloeval.evaluator.equivalence.options import CheckOptions, assumptions
from hloeval.evaluator.optimizers.command import Command
from hloeval.evaluator.optimizers.steps import pattern_names
from hloeval.evaluator.runtime.worker import Limits
from hloeval.evaluator.task.job import Method
from hloeval.evaluator.timing.plan import Plan
from hloeval.passes.settings import Settings
from hloeval.programs.ref import LoadOptions


class Loading(TypedDict, total=False):
    assume: str | Collection[str]
    backend: str
    entry: str | None
    shape: str | Sequence[str]


class Rewriting(Loading, total=False):
    strict_fp: bool


class Commanding(TypedDict, total=False):
    opt_cmd: str | None
    patterns: str | Collection[str]


class Optimizing(Rewriting, Commanding, total=False):
    pass


class Comparing(Loading, total=False):
    seed: int
    rtol: float | None
    atol: float | None
    ulp: int | None
    require_proof: bool
    timeout: float


class Checking(Rewriting, Comparing, total=False):
    proof_only: bool


class Judging(Comparing, total=False):
    failures: str | os.PathLike[str] | None


class Timing(Checking, total=False):
    time_budget: float


class Preserving(Checking, Commanding, total=False):
    pass


class Evaluating(Timing, Commanding, total=False):
    pass


def _is_number(value: Any) -> bool:
    """Also a scalar of NumPy or JAX."""
    return isinstance(value, Real) or getattr(value, "shape", None) == ()


def _is_names(value: Any) -> bool:
    is_collection = isinstance(value, list | tuple | set | frozenset)
    return isinstance(value, str) or (is_collection and all(isinstance(v, str) for v in value))


class _Kind(NamedTuple):
    """What an option takes: in words, and as a test."""

    words: str
    admits: Callable[[Any], bool]


_FLAG = _Kind("True or False", lambda value: _is_number(value) and value in (True, False))
_TOLERANCE = _Kind("a number", lambda value: value is None or _is_number(value))
_SECONDS = _Kind("a number of seconds above 0", lambda value: _is_number(value) and value > 0)
_KINDS = {
    **dict.fromkeys(["time", "force", "strict_fp", "proof_only", "require_proof"], _FLAG),
    **dict.fromkeys(["rtol", "atol", "ulp"], _TOLERANCE),
    **dict.fromkeys(["timeout", "time_budget"], _SECONDS),
    "seed": _Kind("an integer", lambda value: isinstance(value, Integral)),
    "backend": _Kind("a name such as 'cpu'", lambda value: isinstance(value, str)),
    "entry": _Kind("the name of a function", lambda value: isinstance(value, str | None)),
    "assume": _Kind("a name such as 'finite', or a list of names", _is_names),
    "opt_cmd": _Kind("a command line, as a string", lambda value: isinstance(value, str | None)),
    "patterns": _Kind("a list of names", _is_names),
    "shape": _Kind("a string such as '4x8', or a list of those", _is_names),
}


@dataclass(frozen=True)
class Options:
    method: Method
    settings: Settings
    limits: Limits
    command: Command | None = None


def parse_options(
    given: Mapping[str, Any], kind: type, time: bool = False, force: bool = False
) -> Options:
    """`kind` is the TypedDict that lists what the calling function takes."""
    for name in given:
        if name not in kind.__annotations__:
            raise unknown_name("option", name, kind.__annotations__, "help(hloeval.evaluate)")
    for name, value in {**given, "time": time, "force": force}.items():
        if not _KINDS[name].admits(value):
            raise UserError(f"{name} takes {_KINDS[name].words}, not {short_repr(value)}.")
    if time and given.get("proof_only"):
        raise UserError("proof_only runs nothing, so it cannot time. Give one of the two.")
    numbers = {n: float(given[n]) for n in ("rtol", "atol", "ulp") if given.get(n) is not None}
    flags = {n: bool(given.get(n)) for n in ("strict_fp", "proof_only", "require_proof")}
    values: dict[str, Any] = numbers | flags | {"seed": int(given.get("seed", 0))}
    check = CheckOptions(assume=assumptions(given.get("assume", ())), **values)
    shape, backend = given.get("shape", ()), given.get("backend", "cpu")
    load = LoadOptions(given.get("entry"), (shape,) if isinstance(shape, str) else tuple(shape))
    plan = Plan(given.get("time_budget", Plan.seconds)) if time else None
    return Options(
        Method(load, check, plan).on(backend),
        Settings(force=force, strict_fp=check.strict_fp, backend=backend, assume=check.assume),
        Limits(given.get("timeout", Limits.timeout)),
        _command(given.get("opt_cmd"), given.get("patterns", ())),
    )


def _command(line: str | None, patterns: str | Collection[str]) -> Command | None:
    if line is None:
        if patterns:
            raise UserError("patterns names those of a command, so it needs opt_cmd.")
        return None
    listed = [patterns] if isinstance(patterns, str) else list(patterns)
    return Command.parse(line, pattern_names(listed, [line]))
