"""The pass `inline`: JAX hides most of a loop's body behind calls."""

from dataclasses import dataclass

from hloeval.passes.core.drafts import copy_ops
from hloeval.passes.core.graph import Op
from hloeval.passes.core.module import Module
from hloeval.passes.core.patterns import Pass, matches
from hloeval.passes.core.rewriter import Rewriter

_CALLEE = {"func.call": "callee", "stablehlo.composite": "decomposition"}


@dataclass(frozen=True)
class Options:
    max_ops: int = 20_000
    """A function that is larger, with all that it calls, stays a function."""


@matches(*_CALLEE, any_types=True)
def inline_call(op: Op, rewriter: Rewriter) -> None:
    """call @f(x) -> the body of f"""
    functions, name = rewriter._module.functions, op[_CALLEE[op.name]]
    if name not in functions:
        rewriter.decline(f"@{name} has no body of one block")
    if op.get("no_inline") is not None or functions[name].get("no_inline") is not None:
        rewriter.decline(f"@{name} is marked no_inline")
    size = rewriter._share(_Sizes).of(name, functions)
    if size > rewriter.options.max_ops:
        rewriter.decline(f"@{name} is recursive, or expands to more than max_ops ops")
    (body,) = functions[name].blocks
    mapping = dict(zip(body.arguments, op.operands, strict=True))
    copies = copy_ops(body.ops, mapping)
    rewriter._replace(op, [mapping[value] for value in body.returns], copies)


class _Sizes:
    """The ops of each function, with those of all that it calls; infinite under recursion."""

    def __init__(self) -> None:
        self._sizes: dict[str, float] = {}

    def of(self, root: str, functions: dict[str, Op]) -> float:
        pending = [(root, False)]
        while pending:
            name, is_ready = pending.pop()
            if name not in functions or (name in self._sizes and not is_ready):
                continue
            ops = list(functions[name].walk())
            callees = [op[_CALLEE[op.name]] for op in ops if op.name in _CALLEE]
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
    finish=Module.drop_unused_functions,
)
