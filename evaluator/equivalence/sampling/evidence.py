"""Whether the inputs tried so far have really tested each output."""

from collections.abc import Sequence

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.elements import is_inexact
from hloeval.evaluator.equivalence.sampling.judge import Judgement


class Evidence:
    def __init__(self) -> None:
        self.compared = 0
        self.identical = True
        self.max_error = 0.0
        self._numbers: dict[int, float] = {}
        """For each output that has elements, the best share of them that was not NaN."""
        self._blurred: set[int] = set()
        self._clear: set[int] = set()

    def add(self, judgement: Judgement, outputs: Sequence[Array], generic: bool) -> None:
        self.compared += 1
        self.identical &= judgement.identical
        if generic:
            self.max_error = max(self.max_error, judgement.max_error)
        blurred = {gap.output: len(gap.at) for gap in judgement.blurred}
        for position, output in enumerate(outputs):
            if output.size == 0 or (position in self._clear and self._numbers[position] == 1):
                continue
            self._numbers.setdefault(position, 0.0)
            if not generic:
                continue
            numbers = finite = output.size
            if is_inexact(output.dtype):
                numbers -= int(np.count_nonzero(np.isnan(output)))
                finite = int(np.count_nonzero(np.isfinite(output)))
            self._numbers[position] = max(self._numbers[position], numbers / output.size)
            if finite > 2 * blurred.get(position, 0):
                self._clear.add(position)
            elif position in blurred:
                self._blurred.add(position)

    @property
    def wants_more(self) -> bool:
        mostly_nan = any(share < 0.5 for share in self._numbers.values())
        return mostly_nan or not self.compared or bool(self._blurred - self._clear)

    def doubt(self) -> str | None:
        """Why no verdict can be given, if so."""
        if not self.compared:
            return "the baseline does not end on any input tried. Give one with --inputs"
        if self._numbers and not any(self._numbers.values()):
            return "every output is NaN on every ordinary input. Give a better one with --inputs"
        if chaotic := sorted(self._blurred - self._clear):
            return (
                f"output {chaotic[0]} is chaotic: rounding alone changes it as much as the rewrite "
                "does, on every ordinary input. Give a tamer one with --inputs"
            )
        return None

    def notices(self) -> list[str]:
        untested = [position for position, share in self._numbers.items() if not share]
        return [
            *(f"output {position} is NaN on every ordinary input" for position in untested),
            *(
                f"output {position} is chaotic on some inputs, and was judged on tamer ones"
                for position in sorted(self._blurred & self._clear)
            ),
        ]
