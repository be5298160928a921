"""The element types that a rule's variables can have."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from math import prod
from typing import Any, TypeVar

import numpy as np

from hloeval.common.dtypes import DTYPES, MLIR_NAMES, DType
from hloeval.evaluator.verify.theory import Unsupported
from hloeval.ir import ops
from hloeval.ir.errors import OperandError
from hloeval.ir.expressions import PROPERTIES, Expr, expressions_in, parts_of
from hloeval.ir.graph import Value
from hloeval.ir.types import BOOL, Type, bits_of
from hloeval.passes.rules.building import built, number_as
from hloeval.passes.rules.evaluation import evaluate
from hloeval.passes.rules.rule import NO_ARITHMETIC, Rule
from hloeval.passes.rules.slots import (
    Kind,
    is_attribute,
    is_elementwise,
    is_op,
    is_tensor,
    is_variable,
    operands_of,
    slots_of,
)

T = TypeVar("T")

_FIRST = [DTYPES[name] for name in ("f32", "i32", "i1", "ui8", "i8", "f16", "f64", "complex<f32>")]
_ALL = [each for each in dict.fromkeys([*_FIRST, *DTYPES.values()]) if each != NO_ARITHMETIC]
_MOST = len(_ALL) ** 3
_CHANGE_THE_TYPE = ("compare", "is_finite", "abs", "real", "imag", "complex")


@dataclass(frozen=True, eq=False)
class Typing:
    dtypes: dict[str, DType]
    """Of the tensors, and of the variables that stand for a type."""
    constants: frozenset[str] = frozenset()
    """The tensors of which `is_constant` holds."""
    _drafts: dict[Expr, Value] = field(default_factory=dict)

    def __str__(self) -> str:
        names = dict.fromkeys(MLIR_NAMES[each] for each in self.dtypes.values())
        return ", ".join(names) or "its own types"

    def dtype(self, node: Expr) -> DType:
        """Raises OperandError if an op does not take these types."""
        return self._draft(node).dtype

    def value(self, expression: Any) -> Any:
        """Of an expression that depends on types alone. Raises OperandError."""
        if not isinstance(expression, Expr):
            return tuple(map(self.value, expression)) if type(expression) is tuple else expression
        head, first = expression.head, expression.arguments[0]
        if head == "attribute":
            return self.dtypes[first]
        if head == "is_constant":
            return is_variable(first) and first.arguments[0] in self.constants
        parts = (
            [self._draft(first)] if head in PROPERTIES else map(self.value, expression.arguments)
        )
        return evaluate(Expr(head, tuple(parts)), {})

    def number(self, expression: Any, dtype: DType) -> np.generic:
        """One that depends on shapes stands as 1, which every type holds."""
        return number_as(self.value(expression) if is_typed(expression) else 1, dtype)

    def _draft(self, node: Expr) -> Value:
        """A scalar of the node's element type."""
        if node not in self._drafts:
            self._drafts[node] = self._new_draft(node)
        return self._drafts[node]

    def _new_draft(self, node: Expr) -> Value:
        if is_variable(node):
            return _scalar(self.dtypes[node.arguments[0]])
        if node.head == "bitcast_convert":
            return _scalar(np.dtype(self.value(node.arguments[1])))
        if node.head == "iota":
            return _scalar(built("iota", [(1,), 0, self.value(node.arguments[2])], {}).dtype)
        if is_elementwise(node):
            arguments = [
                self._draft(each) if is_tensor(each) else self.value(each) if is_typed(each) else 1
                for _, each in slots_of(node)
            ]
            return built(node.head, arguments, {})
        first, *others = operands_of(node)
        if not is_tensor(first):
            raise Unsupported(f"the first operand of {node.head} is a number, which has no shape")
        value = self._draft(first)
        for other in others:
            if not is_tensor(other):
                self.number(other, value.dtype)
            elif self.dtype(other) != value.dtype:
                raise OperandError(f"{node.head} takes operands of one type")
        return built(node.arguments[3], [value, value], {}) if node.head == "reduce" else value

    def changes_width(self, bitcast: Expr) -> bool:
        return bits_of(self.dtype(bitcast)) != bits_of(self.dtype(bitcast.arguments[0]))


class Questions:
    """What some work has asked of a typing. The work holds for any other that answers alike."""

    def __init__(self, typing: Typing) -> None:
        self._typing = typing
        self._answers: list[tuple[Callable[[Typing], Any], Any]] = []

    def ask(self, question: Callable[[Typing], T]) -> T | None:
        """None if it raises OperandError."""
        answer = _answer(question, self._typing)
        self._answers.append((question, answer))
        return answer

    def are_answered_by(self, other: Typing) -> bool:
        return all(repr(_answer(ask, other)) == repr(answer) for ask, answer in self._answers)


def _answer(question: Callable[[Typing], T], typing: Typing) -> T | None:
    with suppress(OperandError):
        return question(typing)
    return None


def _scalar(dtype: DType) -> Value:
    return ops.create("stablehlo.custom_call", (), [Type((), dtype)]).result


def is_typed(expression: Any) -> bool:
    """Whether it depends on element types alone, or on nothing."""
    if isinstance(expression, Expr):
        if expression.head in PROPERTIES:
            return expression.head not in ("shape", "rank")
        if is_attribute(expression):
            return expression.arguments[1] is Kind.DTYPE
    return not is_tensor(expression) and all(map(is_typed, parts_of(expression)))


def typings_of(rule: Rule) -> Iterator[Typing]:
    """Those in which the left side is valid and the guard may hold, the commonest types first."""
    groups = _Groups(rule.left)
    names = [name for name, kind in rule.kinds.items() if kind in (Kind.TENSOR, Kind.DTYPE)]
    roots = list(dict.fromkeys(map(groups.root, names)))
    choices = [[root] if isinstance(root, np.dtype) else _ALL for root in roots]
    if prod(map(len, choices)) > _MOST:
        raise Unsupported("it has more than three element types that vary apart")
    tested = [x.arguments[0] for x in expressions_in(rule.guard) if x.head == "is_constant"]
    maybe = sorted({each.arguments[0] for each in tested if is_variable(each)})
    for chosen in sorted(
        product(*choices), key=lambda types: max(map(_ALL.index, types), default=0)
    ):
        of_root = dict(zip(roots, chosen, strict=True))
        dtypes = {name: of_root[groups.root(name)] for name in names}
        for flags in product((False, True), repeat=len(maybe)):
            typing = Typing(
                dtypes, frozenset(n for n, flag in zip(maybe, flags, strict=True) if flag)
            )
            if (
                _may_hold(rule.guard, typing)
                and _answer(lambda t: t.dtype(rule.left), typing) is not None
            ):
                yield typing


def builds_right(rule: Rule, typing: Typing) -> bool:
    """If not, the rule declines on these types."""
    dtype = typing.dtype(rule.left)
    try:
        if isinstance(rule.right, Expr) and is_tensor(rule.right):
            return bool(typing.dtype(rule.right) == dtype)
        typing.number(rule.right, dtype)
    except OperandError:
        return False
    return True


def _may_hold(guard: Any, typing: Typing) -> bool:
    if isinstance(guard, Expr) and guard.head in ("and", "or"):
        join = all if guard.head == "and" else any
        return join(_may_hold(part, typing) for part in guard.arguments)
    if callable(guard) or not is_typed(guard):
        return True
    return (found := _answer(lambda t: t.value(guard), typing)) is not None and bool(np.all(found))


class _Groups:
    """The variables that the left side gives one element type."""

    def __init__(self, left: Expr) -> None:
        self._parents: dict[str, str | DType] = {}
        self._group(left)

    def root(self, member: str | DType) -> str | DType:
        while isinstance(member, str) and member in self._parents:
            member = self._parents[member]
        return member

    def _joined(self, members: list[str | DType | None]) -> str | DType | None:
        roots = [self.root(each) for each in members if each is not None]
        roots.sort(key=lambda each: isinstance(each, str))
        for root in roots[1:]:
            if isinstance(root, str) and str(root) != str(roots[0]):
                self._parents[root] = roots[0]
        return roots[0] if roots else None

    def _group(self, node: Any) -> str | DType | None:
        """None for a type that is only derived from others."""
        if is_variable(node) or is_attribute(node):
            return str(node.arguments[0])
        if not is_op(node):
            return None
        groups = [self._group(each) for each in operands_of(node) if is_tensor(each)]
        if node.head == "select" and is_tensor(node.arguments[0]):
            self._joined([groups.pop(0), BOOL])
        own = self._joined(groups)
        for kind, given in slots_of(node):
            if kind is Kind.DTYPE and isinstance(given, Expr):
                return self._group(given.arguments[0] if given.head == "dtype" else given)
            if kind is Kind.DTYPE:
                fixed: DType = np.dtype(given)
                return fixed
        if node.head in ("compare", "is_finite"):
            return BOOL
        return None if node.head in _CHANGE_THE_TYPE else own
