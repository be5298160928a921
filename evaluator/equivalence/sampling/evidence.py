"""Whether the inputs tried so far have really tested each output."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from hloeval.evaluator.equivalence.elements import is_inexact
from hloeval.evaluator.equivalence.sampling.inputs import Origin, Trial
from hloeval.evaluator.equivalence.sampling.judge import Judgement
from hloeval.evaluator.equivalence.sampling.runnable import Arrays


class Evidence:
    def __init__(self, responds: Callable[[Arrays, int], bool]) -> None:
        """`responds` tells whether an input could have shown a fault in an output."""
        self.compared = 0
        self.identical = True
        self._errors: dict[bool, float] = {}
        self._responds = responds
        self._numbers: dict[int, float] = {}
        """For each output that has elements, the best share of them that was not NaN."""
        self._chaotic: set[int] = set()
        self._tested: set[int] = set()
        self._tame: dict[int, list[Arrays]] = defaultdict(list)
        """For each output, the inputs that rounding left alone, not yet asked if they respond."""

    def add(self, trial: Trial, judgement: Judgement, outputs: Arrays) -> None:
        self.compared += 1
        self.identical &= judgement.identical
        if trial.generic:
            is_real = trial.origin in (Origin.GIVEN, Origin.EXAMPLE, Origin.NEARBY)
            self._errors[is_real] = max(self._errors.get(is_real, 0.0), judgement.max_error)
        unclear = {each.output: len(each.at) for each in judgement.ill_conditioned}
        for position, output in enumerate(outputs):
            if output.size == 0:
                continue
            self._numbers.setdefault(position, 0.0)
            if not trial.generic:
                continue
            numbers = finite = output.size
            if is_inexact(output.dtype):
                numbers -= int(np.count_nonzero(np.isnan(output)))
                finite = int(np.count_nonzero(np.isfinite(output)))
            self._numbers[position] = max(self._numbers[position], numbers / output.size)
            if finite > 2 * unclear.get(position, 0):
                self._tame[position].append(trial.arrays)
            elif position in unclear:
                self._chaotic.add(position)

    @property
    def max_error(self) -> float:
        """On the user's inputs and those near them, if there are any; else on ordinary ones."""
        return self._errors.get(True, self._errors.get(False, 0.0))

    def _untested(self) -> list[int]:
        """The outputs that are chaotic on some input, and that no tamer one has tested."""
        for position in self._chaotic - self._tested:
            if any(self._responds(inputs, position) for inputs in self._tame.pop(position, ())):
                self._tested.add(position)
        return sorted(self._chaotic - self._tested)

    @property
    def wants_more(self) -> bool:
        mostly_nan = any(share < 0.5 for share in self._numbers.values())
        return mostly_nan or not self.compared or bool(self._untested())

    def doubt(self, has_other_inputs: bool) -> str | None:
        """Why no verdict can be given, if so."""
        if has_other_inputs and self._numbers and not any(self._numbers.values()):
            return "every output is NaN on every ordinary input. Give a better one with --inputs"
        if chaotic := self._untested():
            advice = ". Give a tamer one with --inputs" * has_other_inputs
            return (
                f"output {chaotic[0]} is chaotic: rounding alone changes it as much as the rewrite "
                f"does, on every ordinary input that does not saturate it{advice}"
            )
        return None

    def notices(self, has_other_inputs: bool) -> list[str]:
        untested = [n for n, share in self._numbers.items() if has_other_inputs and not share]
        return [
            *(f"output {position} is NaN on every ordinary input" for position in untested),
            *(
                f"output {position} is chaotic on some inputs, and was judged on tamer ones"
                for position in sorted(self._tested)
            ),
        ]
