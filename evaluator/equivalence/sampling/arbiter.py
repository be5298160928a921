"""Second opinions, so that XLA's own faults are neither blamed on a pass nor hide one.

A ruling depends on its input alone, never on the inputs before it.
"""

from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.elements import epsilon, magnitude
from hloeval.evaluator.equivalence.sampling.interpreter import Interpreter
from hloeval.evaluator.equivalence.sampling.judge import Cause, Judge, Judgement
from hloeval.evaluator.equivalence.sampling.mismatches import Mismatch, Mismatches, far_apart
from hloeval.evaluator.equivalence.sampling.runnable import Arrays, NoOracle, Runnable
from hloeval.evaluator.runtime.stages import Role


class Oracle(Enum):
    PLAIN = "plain XLA"
    INTERPRETER = "the reference interpreter"
    UNFUSED = "XLA without fusion"


@dataclass(frozen=True)
class Ruling:
    """On one input."""

    judgement: Judgement
    a: Arrays
    b: Arrays
    """The outputs that were judged."""
    miscompiled: Role | None = None
    """The module that XLA gets wrong; the judgement's faults are then XLA's."""
    oracle: Oracle = Oracle.PLAIN
    """Who says so."""
    is_order_unknown: bool = False
    """Under --strict-fp, results moved for a reason that could not be told from XLA's."""


class Arbiter:
    def __init__(self, judge: Judge, interpreter: Interpreter) -> None:
        self.judge, self._interpreter = judge, interpreter
        self._baseline, self._candidate = judge.pair.baseline, judge.pair.candidate

    def with_modules(self, baseline: Runnable, candidate: Runnable) -> "Arbiter":
        return Arbiter(self.judge.with_modules(baseline, candidate), self._interpreter)

    def rule(self, inputs: Arrays, a: Arrays, b: Arrays, is_thorough: bool) -> Ruling:
        """Raises NoOracle if a difference can be neither excused nor confirmed.

        If `is_thorough`, plain XLA is asked even where the two modules agree.
        """
        ruling = Ruling(self.judge(inputs, a, b), a, b)
        is_suspect = is_thorough or (not ruling.judgement.identical and bool(far_apart(a, b)))
        if ruling.judgement.faults or (is_suspect and self._doubts(inputs, ruling)):
            ruling = self._appeal(inputs, ruling)
        if self.judge.options.strict_fp and not (
            ruling.judgement.identical or ruling.judgement.faults
        ):
            ruling = self._order(inputs, ruling)
        return ruling

    def _doubts(self, inputs: Arrays, ruling: Ruling) -> bool:
        """Whether optimization has changed a result. Finding no fault proves little otherwise.

        XLA and a pass can make the same mistake, XLA may leave a downcast out, and the variants
        that excuse a difference run under plain XLA, so they excuse its faults too.
        """
        try:
            runs = (self._baseline, ruling.a), (self._candidate, ruling.b)
            return any(
                not x.is_plain and far_apart(x.plain(inputs), outputs) for x, outputs in runs
            )
        except NoOracle as error:
            self._baseline.runner.notices.append(str(error))
            return False

    def _appeal(self, inputs: Arrays, first: Ruling) -> Ruling:
        judge, baseline, candidate = self.judge, self._baseline.plain, self._candidate.plain
        a, b = baseline(inputs), candidate(inputs)
        is_repeat = not (Mismatches.of(a, first.a) or Mismatches.of(b, first.b))
        plain = judge.with_modules(baseline, candidate)
        second = first if is_repeat else Ruling(plain(inputs, a, b), a, b)
        if second.judgement.faults:
            return self._solvable(inputs, plain) or self._interpreted(inputs, second)
        # Any fault was XLA's, which may itself reorder any sum or product.
        if judge.is_miscompiled(self._candidate, inputs, b, first.b):
            judgement = replace(second.judgement, faults=Mismatches.of(b, first.b))
            return Ruling(judgement, b, first.b, Role.CANDIDATE)
        if judge.is_miscompiled(self._baseline, inputs, a, first.a):
            return replace(second, miscompiled=Role.BASELINE)
        return replace(second, judgement=replace(second.judgement, identical=False))

    def _solvable(self, inputs: Arrays, plain: Judge) -> Ruling | None:
        """A ruling without faults, if they all come from systems that have no solution."""
        if not self._baseline.facts.has_solve:
            return None
        if (outputs := plain.pair.run_both(Runnable.with_defined_solves, inputs)) is None:
            return None
        judgement = replace(plain(inputs, *outputs), identical=False)
        return None if judgement.faults else Ruling(judgement, *outputs)

    def _interpreted(self, inputs: Arrays, ruling: Ruling) -> Ruling:
        outputs, oracle = self._interpret(inputs), Oracle.INTERPRETER
        if outputs is None:
            outputs, oracle = self.judge.pair.run_both(Runnable.unfused, inputs), Oracle.UNFUSED
        if outputs is None:
            return ruling
        a, b = outputs
        faults = ruling.judgement.faults.between(ruling.a, ruling.b)

        def agree(first: Arrays, second: Arrays) -> bool:
            def slight(each: Mismatch) -> Array:
                own = np.sqrt(epsilon(first[each.output].dtype)) * magnitude(each.of(first))
                return np.where(np.isfinite(each.size), each.size / 100, own)

            return all((each.between(first, second) <= slight(each)).all() for each in faults)

        if not agree(a, b):
            return ruling
        role = Role.BASELINE if agree(b, ruling.b) else Role.CANDIDATE
        return replace(ruling, miscompiled=role, oracle=oracle)

    def _order(self, inputs: Arrays, ruling: Ruling) -> Ruling:
        """XLA contracts and vectorizes as it likes, so only some changed bits show a reordering."""
        baseline, candidate = self._baseline.plain, self._candidate.plain
        runs: tuple[Arrays, Arrays] = baseline(inputs), candidate(inputs)
        a, b = runs
        if not Mismatches.of(a, b):
            return ruling
        if baseline.facts.accumulates or not candidate.facts.accumulates:
            if (outputs := self._interpret(inputs)) is None:
                return replace(ruling, is_order_unknown=True)
            a, b = outputs
        if not (faults := Mismatches.of(a, b)):
            return ruling
        return Ruling(replace(ruling.judgement, faults=faults, cause=Cause.ORDER), a, b)

    def _interpret(self, inputs: Arrays) -> tuple[Arrays, Arrays] | None:
        if (a := self._interpreter(self._baseline, inputs)) is None:
            return None
        b = self._interpreter(self._candidate, inputs)
        return None if b is None else (a, b)
