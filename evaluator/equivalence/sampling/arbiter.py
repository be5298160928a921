"""Second opinions, so that XLA's own faults are neither blamed on a pass nor hide one."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.elements import epsilon, is_inexact, magnitude
from hloeval.evaluator.equivalence.sampling.interpreter import Interpreter
from hloeval.evaluator.equivalence.sampling.judge import Judge, Judgement
from hloeval.evaluator.equivalence.sampling.mismatches import Gap, Gaps, far_apart
from hloeval.evaluator.equivalence.sampling.runnable import Arrays, Side
from hloeval.evaluator.runtime.errors import BackendError, TooLarge


@dataclass(frozen=True)
class Ruling:
    """On one input."""

    judgement: Judgement
    a: Arrays
    b: Arrays
    """The outputs that were judged."""
    miscompiled: Literal["baseline", "candidate"] | None = None
    """The side that XLA gets wrong; the judgement's faults are then XLA's."""
    authority: str = ""
    """Who says so."""


class Arbiter:
    def __init__(self, judge: Judge, strict_fp: bool) -> None:
        self.judge, self._strict_fp = judge, strict_fp
        self.unverified_order = False
        """Under --strict-fp, results moved for a reason that could not be told from XLA's."""
        self._interpreter = Interpreter()
        self._is_first = True
        first, second = judge.baseline, judge.candidate
        # Compiled alike, they would agree even if XLA had made the same mistake as the rewrite.
        if first is not second and first.executable.fingerprint == second.executable.fingerprint:
            with suppress(BackendError, TooLarge):
                for side in (first, second):
                    side.plain.executable.check_memory()
                self.judge = judge.with_sides(first.plain, second.plain)

    def close(self) -> None:
        self._interpreter.close()

    def rule(self, inputs: Arrays, a: Arrays, b: Arrays) -> Ruling:
        ruling = Ruling(self.judge(inputs, a, b), a, b)
        try:
            if ruling.judgement.faults or self._doubts(inputs, ruling):
                ruling = self._appeal(inputs, ruling)
            if self._strict_fp and not (ruling.judgement.identical or ruling.judgement.faults):
                ruling = self._order(inputs, ruling)
        except (BackendError, TooLarge):  # plain XLA cannot run it, so the first ruling stands
            pass
        return ruling

    def _doubts(self, inputs: Arrays, ruling: Ruling) -> bool:
        """Whether optimization has changed a result. Finding no fault proves little otherwise.

        The variants that excuse a difference run under plain XLA, so they excuse its faults too.
        On the first input there is more to ask: XLA and a pass can miscount the same loop, XLA may
        leave a downcast out, and a miscompiled baseline passes for an inaccurate or undefined one.
        """
        is_first, self._is_first = self._is_first, False
        baseline, candidate = self.judge.baseline, self.judge.candidate
        differs = not ruling.judgement.identical and bool(far_apart(ruling.a, ruling.b))
        if is_first:
            has_nan = any(np.isnan(output).any() for output in ruling.a if is_inexact(output.dtype))
            can_hide = baseline.facts.has_loop and candidate is not baseline
            if (differs or has_nan or can_hide) and far_apart(baseline.plain(inputs), ruling.a):
                return True
            is_suspect = differs or bool(self.judge.downcasts)
        else:  # a long product can leave the range in any order
            is_suspect = differs and not candidate.facts.has_long_product
        return is_suspect and bool(far_apart(candidate.plain(inputs), ruling.b))

    def _appeal(self, inputs: Arrays, first: Ruling) -> Ruling:
        judge = self.judge
        baseline, candidate = judge.baseline.plain, judge.candidate.plain
        a, b = baseline(inputs), candidate(inputs)
        is_repeat = not (Gaps.of(a, first.a) or Gaps.of(b, first.b))
        plain = judge.with_sides(baseline, candidate)
        second = first if is_repeat else Ruling(plain(inputs, a, b), a, b)
        if second.judgement.faults:
            return self._solvable(inputs, plain) or self._interpreted(inputs, second)
        # Any fault was XLA's. Later inputs are judged without it.
        trusted = judge.with_sides(baseline, judge.candidate)
        third = Ruling(trusted(inputs, a, first.b), a, first.b)
        is_off = bool(third.judgement.faults)
        if is_off or judge.is_miscompiled(judge.candidate, inputs, b, first.b):
            self.judge = plain
            judgement = replace(second.judgement, faults=Gaps.of(b, first.b))
            return Ruling(judgement, b, first.b, "candidate", "plain XLA")
        if not judge.is_miscompiled(judge.baseline, inputs, a, first.a):
            return third
        self.judge = trusted
        return replace(third, miscompiled="baseline", authority="plain XLA")

    def _solvable(self, inputs: Arrays, plain: Judge) -> Ruling | None:
        """A ruling without faults, if they all come from systems that have no solution."""
        if not plain.baseline.facts.has_solve:
            return None
        if (outputs := self.judge.run_both(Side.with_defined_solves, inputs)) is None:
            return None
        judgement = replace(plain(inputs, *outputs), identical=False)
        return None if judgement.faults else Ruling(judgement, *outputs)

    def _interpreted(self, inputs: Arrays, ruling: Ruling) -> Ruling:
        outputs, authority = self._interpret(inputs), "the reference interpreter"
        if outputs is None:
            outputs, authority = self.judge.run_both(Side.unfused, inputs), "XLA without fusion"
        if outputs is None:
            return ruling
        a, b = outputs
        faults = ruling.judgement.faults.between(ruling.a, ruling.b)

        def agree(first: Arrays, second: Arrays) -> bool:
            def slight(gap: Gap) -> Array:
                own = np.sqrt(epsilon(first[gap.output].dtype)) * magnitude(gap.of(first))
                return np.where(np.isfinite(gap.size), gap.size / 100, own)

            return all((gap.between(first, second) <= slight(gap)).all() for gap in faults)

        if not agree(a, b):
            return ruling
        side: Literal["baseline", "candidate"] = "baseline" if agree(b, ruling.b) else "candidate"
        return replace(ruling, miscompiled=side, authority=authority)

    def _order(self, inputs: Arrays, ruling: Ruling) -> Ruling:
        """XLA contracts and vectorizes as it likes, so only some changed bits show a reordering."""
        baseline, candidate = self.judge.baseline.plain, self.judge.candidate.plain
        runs: tuple[Arrays, Arrays] = baseline(inputs), candidate(inputs)
        a, b = runs
        if not Gaps.of(a, b):
            return ruling
        if baseline.facts.accumulates or not candidate.facts.accumulates:
            if (outputs := self._interpret(inputs)) is None:
                self.unverified_order = True
                return ruling
            a, b = outputs
        if not (faults := Gaps.of(a, b)):
            return ruling
        reason = "the arithmetic was reordered, which --strict-fp forbids"
        return Ruling(replace(ruling.judgement, faults=faults, reason=reason), a, b)

    def _interpret(self, inputs: Arrays) -> tuple[Arrays, Arrays] | None:
        if (a := self._interpreter(self.judge.baseline, inputs)) is None:
            return None
        b = self._interpreter(self.judge.candidate, inputs)
        return None if b is None else (a, b)
