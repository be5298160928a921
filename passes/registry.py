"""The passes and pipelines that can be named: the project's own, and those of plugins."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import MISSING, fields, is_dataclass
from typing import Any

from jaxlib.mlir import ir

from hloeval.common.errors import UserError, unknown_name
from hloeval.common.mlir import new_context
from hloeval.passes import (
    inline,
    loop_to_batch,
    reduce_slice_fusion,
    simplify,
    slice_to_batch,
    while_noop,
)
from hloeval.passes.core.patterns import NoOptions, Pass, Pattern, Rewrite, matches

_BUILT_IN = {
    module.PASS.name: module.PASS
    for module in (inline, simplify, while_noop, reduce_slice_fusion, loop_to_batch, slice_to_batch)
}
_PIPELINES = {"default": ("while_noop", "reduce_slice_fusion", "loop_to_batch", "slice_to_batch")}
_added: dict[str, Pass] = {}


def shipped() -> list[Pass]:
    return list(_BUILT_IN.values())


def passes() -> list[Pass]:
    return [*shipped(), *_added.values()]


def pipelines() -> dict[str, tuple[str, ...]]:
    """The passes of each, which run in turn until none changes anything."""
    return dict(_PIPELINES)


def canonical(name: str) -> str:
    return name.strip().replace("-", "_")


def find_pass(name: str) -> Pass:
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


def pattern(*op_names: str) -> Callable[[Rewrite], Pattern]:
    """Decorate `rewrite(op, rewriter)`, which is tried on ops of these names, or on all.

    The pattern takes the function's name, and is also a pass of that name.
    """
    if not all(isinstance(name, str) for name in op_names):
        raise UserError('@pattern needs the names of ops, as in @pattern("stablehlo.add").')
    context: ir.Context = new_context()
    for name in op_names:
        if not context.is_registered_operation(name):
            raise UserError(f"@pattern: there is no op {name!r}. A name looks like stablehlo.add.")

    def decorate(rewrite: Rewrite) -> Pattern:
        made = matches(*op_names)(rewrite)
        define_pass(made.name, [made], summary=made.summary)
        return made

    return decorate


def define_pass(
    name: str, patterns: Sequence[Pattern], *, summary: str = "", options: type[Any] = NoOptions
) -> Pass:
    """Name a group of patterns. `options` is a dataclass, given to them as `rewriter.options`."""
    name = canonical(name)
    taken = [alias for own in _BUILT_IN.values() for alias in (own.name, *own.aliases)]
    if name in (*taken, *_PIPELINES, "all"):
        raise UserError(f"the pass name {name!r} is taken by hloeval. Choose another.")
    if not name.isidentifier():
        raise UserError(f"the pass name {name!r} may hold only letters, digits and underscores.")
    if not all(isinstance(item, Pattern) for item in patterns):
        raise UserError(f"pass {name}: each of its patterns needs the decorator @pattern.")
    if not is_dataclass(options) or any(field.default is MISSING for field in fields(options)):
        raise UserError(f"pass {name}: options must be a dataclass with a default for each field.")
    made = Pass(name, summary, tuple(patterns), options)
    add_pass(made)
    return made


def add_pass(new: Pass) -> None:
    _added[new.name] = new
