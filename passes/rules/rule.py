"""Applies what the function of a rule states."""

import inspect
from collections.abc import Callable
from typing import Any, TypeAlias

from hloeval.common.dtypes import DTYPES
from hloeval.common.errors import UserError
from hloeval.ir import ops
from hloeval.ir.drafts import is_unplaced, producers, signature
from hloeval.ir.errors import Declined, OperandError
from hloeval.ir.expressions import Expr
from hloeval.ir.graph import Op, Value
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.rules import evaluation, matching
from hloeval.passes.rules.building import number_as
from hloeval.passes.rules.evaluation import Bindings
from hloeval.passes.rules.printing import show
from hloeval.passes.rules.slots import Kind, kinds_in, op_name
from hloeval.passes.rules.tracing import traced

RuleFunction: TypeAlias = Callable[..., Any]

NO_ARITHMETIC = DTYPES["f8E8M0FNU"]
"""A type of scales, with no zero and no sign. Hardly a law holds of it, so no rule takes it."""


class Rule:
    def __init__(self, left: Expr, right: object, guard: object = True) -> None:
        self.left, self.right, self.guard = left, right, guard
        self.op_name = op_name(left)
        self.kinds = kinds_in(left)
        self.may_match = matching.prefilter(left)
        self._match = matching.compiled(left)

    def bindings(self, value: Value) -> list[Bindings]:
        """Each way in which the value is the left side and the guard holds."""
        matches = self._match(value, {})
        return matches and [each for each in matches if matching.fits(each) and self._allows(each)]

    def right_for(self, bindings: Bindings, like: Value) -> Value:
        """The right side, in the place of `like`. Raises OperandError."""
        new = evaluation.evaluate(self.right, bindings)
        if not isinstance(new, Value):
            return ops.constant(number_as(new, like.dtype), like.dtype, like.shape)
        if new.type != like.type:
            raise OperandError(f"it is {new}, where the left side is {like}")
        return new

    def draft(self, bindings: Bindings, like: Value) -> Value:
        try:
            new = self.right_for(bindings, like)
        except OperandError as error:
            raise Declined(f"the right side is invalid: {error}") from None
        if like.op and any(_repeats(like.op, op) for op in producers([new], is_unplaced)):
            raise Declined("the right side holds the op itself, so the rule would never stop")
        return new

    def _allows(self, bindings: Bindings) -> bool:
        typed = (bindings[n] for n, kind in self.kinds.items() if kind in (Kind.TENSOR, Kind.DTYPE))
        if any((x.dtype if isinstance(x, Value) else x) == NO_ARITHMETIC for x in typed):
            return False
        if callable(self.guard):
            names = inspect.signature(self.guard).parameters
            return bool(self.guard(*(bindings[name] for name in names)))
        return evaluation.is_certain(self.guard, bindings)

    def __repr__(self) -> str:
        guard = f", where {show(self.guard)}" if isinstance(self.guard, Expr) else ""
        return f"{show(self.left)} -> {show(self.right)}{guard}"


class RuleSet:
    """The rules of one function, as the `rewrite` of a pattern. The first that applies wins."""

    def __init__(self, function: RuleFunction) -> None:
        if not callable(function):
            raise UserError("@rule goes above a function, and takes its options by keyword.")
        self.function = function
        self.rules = [Rule(*statement) for statement in traced(function)]
        self.op_names = frozenset(rule.op_name for rule in self.rules)
        self._by_name = {
            n: [rule for rule in self.rules if rule.op_name == n] for n in self.op_names
        }

    def __call__(self, op: Op, rewriter: Rewriter) -> None:
        refusal = None
        for rule in self._by_name.get(op.name, ()):
            if rule.may_match(op.operands):
                for bindings in rule.bindings(op.results[0]):
                    try:
                        rewriter.replace(op, rule.draft(bindings, op.result))
                        return
                    except Declined as declined:
                        refusal = refusal or declined
        if refusal is not None:
            raise refusal

    def __str__(self) -> str:
        return "; ".join(map(str, self.rules))


def _repeats(old: Op, new: Op) -> bool:
    """As `x / c -> x * (1 / c)` does with `1 / c`."""

    def key(value: Value) -> object:
        return value if value.splat is None else (value.type, value.splat.tobytes())

    is_alike = old.name == new.name and signature(old) == signature(new)
    return is_alike and list(map(key, old.operands)) == list(map(key, new.operands))
