"""The expressions of one question that the assumptions restrict."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from hloeval.common.dtypes import integer_limits, kind_of
from hloeval.evaluator.equivalence.proof.graph.nodes import OPAQUE
from hloeval.evaluator.equivalence.proof.smt.expressions import Expression, nodes_of

_ARITHMETIC = ("add", "multiply", "divide", "sqrt")


class NoWrap(NamedTuple):
    """`a + b`, `a - b` or `a * b` fits its signed type."""

    operator: str
    a: Expression
    b: Expression


class Constraints(NamedTuple):
    finite: list[Expression]
    unwrapped: list[NoWrap]

    def key(self, nodes: Iterable[Expression]) -> Hashable:
        """Equal for the same constraints on the same positions among `nodes`."""
        number = {node: position for position, node in enumerate(nodes)}
        unwrapped = ((operator, number[a], number[b]) for operator, a, b in self.unwrapped)
        return tuple(map(number.get, self.finite)), tuple(unwrapped)


@dataclass(frozen=True)
class Assumed:
    finite_arguments: bool = False
    finite_arithmetic: bool = False
    """Of the baseline, like the next."""
    no_wrap: bool = False

    def constraints(self, a: Expression, b: Expression, leaves: set[Expression]) -> Constraints:
        """`a` is the baseline's expression."""
        found, ours = Constraints([], []), set(nodes_of([a], leaves))
        for node in nodes_of([a, b], leaves):
            kind = None if node.dtype == OPAQUE else kind_of(node.dtype)
            name = node.function[0] if node in ours else None
            if kind == "float":
                is_computed = self.finite_arithmetic and name in _ARITHMETIC
                if is_computed or (self.finite_arguments and node.element):
                    found.finite.append(node)
            elif kind == "signed" and self.no_wrap and node not in leaves and node.operands:
                found.unwrapped.extend(_unwrapped(node, name, leaves))
        return found


def _unwrapped(node: Expression, name: str | None, leaves: set[Expression]) -> list[NoWrap]:
    """The graph writes `a - b` as `a + -b`, which wraps elsewhere if b is the least integer."""
    a, b = node.operands[0], node.operands[-1]
    if name == "add" and b.function[0] == "negate":
        return [] if b in leaves else [NoWrap("subtract", a, b.operands[0])]
    is_least = b.value is not None and b.value == integer_limits(b.dtype)[0]
    is_sum = name == "add" and (b.element or b.value is not None) and not is_least
    return [NoWrap(str(name), a, b)] if is_sum or name == "multiply" else []
