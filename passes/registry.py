"""The passes and pipelines that can be named: the project's own, and those of plugins."""

import inspect
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import MISSING, fields, is_dataclass, replace
from typing import Any, TypeAlias, overload

from hloeval.common.errors import UserError, unknown_name
from hloeval.ir.context import context_for
from hloeval.passes import (
    barriers,
    batch_last,
    cancel_transposes,
    expand,
    if_to_select,
    inline,
    loop_to_batch,
    loop_to_kernel,
    reduce_slice_fusion,
    simplify,
    slice_to_batch,
    store_chains,
    unroll,
    while_noop,
    workarounds,
)
from hloeval.passes.core.patterns import (
    ModuleFunction,
    NoOptions,
    Pass,
    Pattern,
    Reassociates,
    RewriteFunction,
    matches,
)
from hloeval.passes.rules import RuleFunction, as_rule
from hloeval.passes.settings import ASSUMPTIONS

Needs: TypeAlias = str | Pattern | Pass | Iterable[str | Pattern | Pass]

_BUILT_IN: dict[str, Pass] = {
    module.PASS.name: module.PASS
    for module in (
        inline,
        simplify,
        while_noop,
        reduce_slice_fusion,
        loop_to_batch,
        slice_to_batch,
        if_to_select,
        unroll,
        cancel_transposes,
        batch_last,
        expand,
        store_chains,
        loop_to_kernel,
        workarounds,
        barriers,
    )
}
_PIPELINES = {
    "default": (
        *("while_noop", "reduce_slice_fusion", "loop_to_batch", "slice_to_batch"),
        *("if_to_select", "unroll", "cancel_transposes", "batch_last", "expand"),
        *("store_chains", "loop_to_kernel"),
    )
}
_added: dict[str, Pass] = {}


def shipped() -> list[Pass]:
    return list(_BUILT_IN.values())


def passes() -> list[Pass]:
    return [*shipped(), *_added.values()]


def pipelines() -> dict[str, tuple[str, ...]]:
    """The passes of each, which run in turn until none changes anything; then the lowerings."""
    return dict(_PIPELINES)


def canonical(name: str) -> str:
    return name.strip().replace("-", "_")


def find_pass(name: str) -> Pass:
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    known = {alias: found for found in passes() for alias in (found.name, *found.aliases)}
    if canonical(name) not in known:
        raise unknown_name("pass", name, [*known, *_PIPELINES])
    return known[canonical(name)]


@contextmanager
def scope() -> Iterator[None]:
    """Forget the passes that are defined within."""
    before = dict(_added)
    try:
        yield
    finally:
        _added.clear()
        _added.update(before)


def pattern(
    *op_names: str,
    reassociates: Reassociates = False,
    assumes: str | Iterable[str] = (),
    needs: Needs = (),
    any_types: bool = False,
) -> Callable[[RewriteFunction], Pattern]:
    """Decorate `rewrite(op, rewriter)`, which is tried on ops of these names, or on all.

    The pattern takes the function's name, and is also a pass of that name.
    """
    if not all(isinstance(name, str) for name in op_names):
        raise UserError('@pattern needs the names of ops, as in @pattern("stablehlo.add").')
    for name in op_names:
        if not context_for("").is_registered_operation(name):
            raise UserError(f"@pattern: there is no op {name!r}. A name looks like stablehlo.add.")
    make = matches(
        *op_names, any_types=any_types, reassociates=reassociates, assumes=_assumptions(assumes)
    )
    return lambda rewrite: _registered(make(rewrite), needs)


@overload
def rule(function: RuleFunction, /) -> Pattern: ...
@overload
def rule(
    *, reassociates: bool = ..., assumes: str | Iterable[str] = ..., needs: Needs = ...
) -> Callable[[RuleFunction], Pattern]: ...
def rule(
    function: RuleFunction | None = None,
    /,
    *,
    reassociates: bool = False,
    assumes: str | Iterable[str] = (),
    needs: Needs = (),
) -> Pattern | Callable[[RuleFunction], Pattern]:
    """Decorate a function that returns `left, right` or `left, right, guard`, or yields several.

    Its parameters are the variables. The result is a pattern, and a pass of the function's name.
    """
    assumed = _assumptions(assumes)

    def decorate(given: RuleFunction) -> Pattern:
        made = replace(as_rule(given), reassociates=reassociates, assumes=assumed)
        return _registered(made, needs)

    return decorate if function is None else decorate(function)


def module_pass(function: ModuleFunction, /) -> Pass:
    """Decorate a function that edits an `ir.Module` with MLIR's own bindings.

    The result is a pass of the function's name, which runs once where a pipeline names it.
    """
    if not callable(function) or not hasattr(function, "__name__"):
        raise UserError("@module_pass takes no arguments. Put it on a function of an ir.Module.")
    name = _free_name(function.__name__)
    try:
        inspect.signature(function).bind(None)
    except TypeError:
        raise UserError(f"@module_pass: {name} must take one argument, the ir.Module.") from None
    made = Pass(name, (function.__doc__ or "").strip().partition("\n")[0], (), edit=function)
    add_pass(made)
    return made


def define_pass(
    name: str,
    patterns: Sequence[Pattern],
    *,
    summary: str = "",
    options: type[Any] = NoOptions,
    needs: Needs = (),
) -> Pass:
    """Name a group of patterns. `options` is a dataclass, given to them as `rewriter.options`.

    The passes that it or its patterns need run before it, and again after each change.
    """
    name = _free_name(name)
    if not all(isinstance(item, Pattern) for item in patterns):
        raise UserError(f"pass {name}: each of its patterns needs the decorator @pattern.")
    if not is_dataclass(options) or any(field.default is MISSING for field in fields(options)):
        raise UserError(f"pass {name}: options must be a dataclass with a default for each field.")
    needed = dict.fromkeys([*_needed(needs), *(own for each in patterns for own in each.needs)])
    if edits := [own.name for own in needed if own.edit is not None]:
        raise UserError(
            f"pass {name} cannot need {edits[0]}, since a module pass runs only once. "
            f"Write the pipeline {edits[0]},{name}."
        )
    made = Pass(name, summary, tuple(patterns), options, needs=tuple(needed))
    add_pass(made)
    return made


def add_pass(new: Pass) -> None:
    old = _added.get(new.name)
    if old is not None and (old.edit != new.edit or not set(old.patterns) <= set(new.patterns)):
        _warn(f"{new.name} is defined twice. The name now stands for the later definition.")
    _added[new.name] = new


def _free_name(name: str) -> str:
    name = canonical(name)
    taken = [alias for own in _BUILT_IN.values() for alias in (own.name, *own.aliases)]
    if name in (*taken, *_PIPELINES, "all"):
        raise UserError(f"the pass name {name!r} is taken by hloeval. Choose another.")
    if not name.isidentifier():
        raise UserError(f"the pass name {name!r} may hold only letters, digits and underscores.")
    return name


def _registered(made: Pattern, needs: Needs) -> Pattern:
    made = replace(made, needs=_needed(needs))
    define_pass(made.name, [made], summary=made.summary)
    if any(found.name == made.name for own in shipped() for found in own.patterns):
        _warn(
            f"{made.name} is defined twice: hloeval has such a pattern, and --disable stops both."
        )
    return made


def _warn(message: str) -> None:
    """It points at the user's line: the first one outside this file."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename == __file__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)


def _needed(needs: Needs) -> tuple[Pass, ...]:
    if isinstance(needs, str):
        names = (canonical(name) for name in needs.split(","))
        found = ((name, find_pass(each)) for name in names for each in _PIPELINES.get(name, [name]))
        return tuple(own for name, own in found if not (own.is_lowering and name in _PIPELINES))
    if isinstance(needs, Pattern):
        return (needs.as_pass(),)
    return (needs,) if isinstance(needs, Pass) else tuple(p for n in needs for p in _needed(n))


def _assumptions(given: str | Iterable[str]) -> frozenset[str]:
    listed = given if isinstance(given, str) else ",".join(given)
    names = listed.replace(",", " ").replace("_", "-").split()
    for name in names:
        if name not in ASSUMPTIONS:
            raise unknown_name("assumption", name, ASSUMPTIONS)
    return frozenset(names)
