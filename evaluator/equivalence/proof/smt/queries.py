"""One question to the solver about two expressions."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from bitwuzla import Bitwuzla, Kind, Option, Options, Result

from hloeval.common.dtypes import DType, kind_of
from hloeval.evaluator.equivalence.domains import bounds
from hloeval.evaluator.equivalence.proof.graph.nodes import BOOL, OPAQUE
from hloeval.evaluator.equivalence.proof.outcome import Hint
from hloeval.evaluator.equivalence.proof.smt.constraints import Constraints
from hloeval.evaluator.equivalence.proof.smt.encoding import Encoder, Term, carrier_of
from hloeval.evaluator.equivalence.proof.smt.expressions import Expression, nodes_of
from hloeval.evaluator.equivalence.proof.smt.simulation import GROSS
from hloeval.programs.subject import Domain

_OVERFLOWS = {
    "add": Kind.BV_SADD_OVERFLOW,
    "subtract": Kind.BV_SSUB_OVERFLOW,
    "multiply": Kind.BV_SMUL_OVERFLOW,
}
_QUADRATIC = frozenset({"multiply", "divide", "remainder", "sqrt"})


def difficulty(a: Expression, b: Expression, leaves: set[Expression]) -> int:
    """About how large the circuit is. The solver's time limit does not cover building it."""
    total = 0
    for node in nodes_of([a, b], leaves):
        if node.operands and node not in leaves:
            bits = 8 * max(each.dtype.itemsize for each in (node, node.operands[-1]))
            name, is_float = (
                node.function[0],
                node.dtype != OPAQUE and kind_of(node.dtype) == "float",
            )
            total += bits * (
                bits if name in _QUADRATIC else 16 if is_float and name == "add" else 2
            )
    return total


class Query:
    def __init__(
        self,
        a: Expression,
        b: Expression,
        leaves: set[Expression],
        constraints: Constraints,
        seconds: float,
    ) -> None:
        self._seconds = seconds
        self._encoder = encoder = Encoder()
        self._terms: dict[Expression, Term] = {}
        for node in nodes_of([a, b], leaves):
            if node.value is not None:
                self._terms[node] = encoder.constant(node.value, node.dtype)
            elif node.operands and node not in leaves:
                operands, source = [self._terms[x] for x in node.operands], node.operands[-1].dtype
                self._terms[node] = encoder.apply(node.function, operands, source, node.dtype)
            else:
                self._terms[node] = encoder.variable(node.dtype)
        for node in constraints.finite:
            term = self._terms[node]
            encoder.axioms.append(encoder.apply(("is_finite",), [term], node.dtype, BOOL))
        for operator, x, y in constraints.unwrapped:
            overflows = encoder.make(_OVERFLOWS[operator], self._terms[x], self._terms[y])
            encoder.axioms.append(encoder.make(Kind.NOT, overflows))
        self._sides = list(zip(*(_parts(self._terms[x], x.dtype) for x in (a, b)), strict=True))

    def holds(self, is_strict: bool) -> bool:
        """Whether the two are always equal; unless `is_strict`, up to the sign of a zero."""
        return bool(self._check([self._differ(is_strict)], self._seconds)[0] == Result.UNSAT)

    def counterexample(self, domains: Sequence[Domain | None], rounds_apart: bool) -> Hint | None:
        """Arguments on which they differ, by more than rounding if that is possible.

        If `rounds_apart`, they are known to differ slightly, and only more than that is news.
        """
        arguments = [node for node in self._terms if node.element]
        limits = [
            *self._no_subnormals(),
            *(x for node in arguments for x in self._within(node, domains)),
        ]
        goals = [self._differ_grossly(), *([] if rounds_apart else [self._differ(is_strict=True)])]
        for goal in dict.fromkeys(goals):
            result, solver = self._check(
                [goal, *limits], self._seconds / (4 if rounds_apart else 1)
            )
            if result == Result.SAT:
                values = (
                    self._encoder.value_of(solver, self._terms[n], n.dtype) for n in arguments
                )
                return Hint(tuple(n.element for n in arguments if n.element), tuple(values))
        return None

    def _check(self, formulas: Sequence[Term], seconds: float) -> tuple[Any, Any]:
        options = Options()
        options.set(Option.PRODUCE_MODELS, True)
        options.set(Option.TIME_LIMIT_PER, max(1, int(1000 * seconds)))
        solver = Bitwuzla(self._encoder.manager, options)
        solver.assert_formula(*self._encoder.axioms, *formulas)
        return solver.check_sat(), solver

    def _either(self, formulas: Sequence[Term]) -> Term:
        return formulas[0] if len(formulas) == 1 else self._encoder.make(Kind.OR, *formulas)

    def _differ(self, is_strict: bool) -> Term:
        make, formulas = self._encoder.make, []
        for (a, dtype), (b, _) in self._sides:
            formulas.append(make(Kind.DISTINCT, a, b))
            if dtype is not None and not is_strict:
                formulas[-1] = make(
                    Kind.AND, formulas[-1], make(Kind.NOT, make(Kind.FP_EQUAL, a, b))
                )
        return self._either(formulas)

    def _differ_grossly(self) -> Term:
        """Floats of different classes, or whose bits are far apart as integers."""
        encoder, make, formulas = self._encoder, self._encoder.make, []
        for (a, dtype), (b, _) in self._sides:
            if dtype is None:
                return self._differ(is_strict=True)
            info = np.finfo(carrier_of(dtype))
            gap = int(GROSS * 2**info.nmant)
            distance = make(Kind.BV_SUB, encoder.bits_of(a, dtype), encoder.bits_of(b, dtype))
            distance = make(Kind.BV_ADD, distance, encoder.integer(gap, info.bits))
            formulas.append(make(Kind.BV_UGT, distance, encoder.integer(2 * gap, info.bits)))
        return make(Kind.AND, self._either(formulas), self._differ(is_strict=False))

    def _no_subnormals(self) -> Iterator[Term]:
        """XLA flushes them at will, so a run could not confirm what they show."""
        make = self._encoder.make
        for node, term in self._terms.items():
            for part, dtype in _parts(term, node.dtype) if node.value is None else ():
                if dtype is not None and dtype != np.float16:
                    yield make(Kind.NOT, make(Kind.FP_IS_SUBNORMAL, part))

    def _within(self, node: Expression, domains: Sequence[Domain | None]) -> Iterator[Term]:
        domain = domains[node.element[0]] if node.element and domains else None
        if domain is None or kind_of(node.dtype) == "bool":
            return
        for part, dtype in _parts(self._terms[node], node.dtype):
            own = node.dtype if dtype is None else dtype
            low, high = (self._encoder.constant(each, own) for each in bounds(domain, own))
            at_most = {"signed": Kind.BV_SLE, "unsigned": Kind.BV_ULE}.get(
                kind_of(own), Kind.FP_LEQ
            )
            yield from (self._encoder.make(at_most, *pair) for pair in ((low, part), (part, high)))


def _parts(term: Term, dtype: DType) -> list[tuple[Term, DType | None]]:
    """Each with its type, if that is a float's."""
    if isinstance(term, tuple):
        return [(part, np.finfo(dtype).dtype) for part in term]
    return [(term, dtype if dtype != OPAQUE and kind_of(dtype) == "float" else None)]
