"""The pass `inline`: JAX hides most of a loop's body behind calls."""

from collections.abc import Mapping
from dataclasses import dataclass

from hloeval.ir.graph import Op
from hloeval.passes.analysis.folding import Copier
from hloeval.passes.core.patterns import Pass, matches
from hloeval.passes.core.rewriter import Rewriter

_CALLEE = {"func.call": "callee", "stablehlo.composite": "decomposition"}
_STRUCTURAL = frozenset(
    {*_CALLEE.values(), "name", "composite_attributes", "version"}
    | {"sym_name", "sym_visibility", "function_type"}
)


@dataclass(frozen=True)
class Options:
    max_ops: int = 20_000
    """A function that is larger, with all that it calls, stays a function."""


@matches(*_CALLEE, any_types=True)
def inline_call(op: Op, rewriter: Rewriter) -> None:
    """call @f(x) -> the body of f"""
    functions, name = rewriter.functions, op[_CALLEE[op.name]]
    if not rewriter.analysis(_Reachable).holds(op, functions):
        return
    if name not in functions:
        rewriter.decline(f"@{name} has no body of one block")
    if op.get("no_inline") is not None or functions[name].get("no_inline") is not None:
        rewriter.decline(f"@{name} is marked no_inline")
    if lost := _lost_attributes(op, functions[name]):
        rewriter.decline(f"inlining @{name} would drop its attribute {lost[0]}")
    size = rewriter.analysis(_Sizes).of(name, functions)
    if size > rewriter.options.max_ops:
        rewriter.decline(f"@{name} is recursive, or expands to more than max_ops ops")
    (body,) = functions[name].blocks
    mapping = dict(zip(body.arguments, op.operands, strict=True))
    rewriter.insert(*Copier().copy(body.ops, mapping), before=op)
    rewriter.replace(op, *(mapping[value] for value in body.returns))


def _lost_attributes(call: Op, function: Op) -> list[str]:
    """Such as a sharding, or the wish to run on the host. They have no place on the body's ops."""
    names = []
    for name, value in (*call.attributes.items(), *function.attributes.items()):
        is_nested = name in ("arg_attrs", "res_attrs")
        names += [entry.name for each in value for entry in each] if is_nested else [name]
    return [name for name in names if name not in _STRUCTURAL and not name.startswith("jax.")]


class _Reachable:
    """Once @main has taken in its callees, most functions are dead, and not worth the work."""

    def __init__(self) -> None:
        self._functions: list[Op] | None = None

    def holds(self, op: Op, functions: Mapping[str, Op]) -> bool:
        while op.parent is not None and op.parent.owner is not None:
            op = op.parent.owner
        if op.get("sym_visibility") != "private":
            return True
        if self._functions is None:
            self._functions = [
                f for f in functions.values() if f.get("sym_visibility") != "private"
            ]
            for function in self._functions:
                called = {functions.get(name) for name in _callees(function)} - {None}
                self._functions += filter(None, called.difference(self._functions))
        return op in self._functions


def _callees(function: Op) -> list[str]:
    return [op[_CALLEE[op.name]] for op in function.walk() if op.name in _CALLEE]


class _Sizes:
    """The ops of each function, with those of all that it calls; infinite under recursion."""

    def __init__(self) -> None:
        self._sizes: dict[str, float] = {}

    def of(self, root: str, functions: Mapping[str, Op]) -> float:
        pending = [(root, False)]
        while pending:
            name, is_ready = pending.pop()
            if name not in functions or (name in self._sizes and not is_ready):
                continue
            ops, callees = functions[name].walk(), _callees(functions[name])
            if is_ready:
                self._sizes[name] = len(ops) + sum(self._sizes.get(c, 0) for c in callees)
            else:
                self._sizes[name] = float("inf")
                pending += [(name, True), *((callee, False) for callee in callees)]
        return self._sizes[root]


PASS = Pass(
    "inline",
    "Replace calls and composites by the bodies of their functions.",
    (inline_call,),
    Options,
    looks_at="operands",
    finish=Rewriter.erase_unused_functions,
)
