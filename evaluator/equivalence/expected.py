"""The values that a StableHLO test file expects: an oracle that owes nothing to XLA."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.elements import (
    distance,
    epsilon,
    is_inexact,
    magnitude,
    steps_apart,
    typical,
)
from hloeval.evaluator.equivalence.verdict import index_of, show, where
from hloeval.programs.subject import Expectation

_NEAR_MISS = 64
"""Epsilons of the output's scale."""


@dataclass(frozen=True)
class Miss:
    output: int
    index: tuple[int, ...]
    wanted: str
    got: str
    is_slight: bool
    """Another order of operations, or another math library, could explain it."""

    def __str__(self) -> str:
        return f"{where(self.output, self.index)} is {self.got}, and the file expects {self.wanted}"


def worst_miss(expected: Sequence[Expectation], outputs: Sequence[Array]) -> Miss | None:
    misses = [miss for each in expected if (miss := _miss(each, outputs[each.result]))]
    return min(misses, key=lambda miss: miss.is_slight, default=None)


def _miss(expectation: Expectation, output: Array) -> Miss | None:
    wanted, got = expectation.value.reshape(-1), output.reshape(-1)
    gap = distance(wanted, got)
    if expectation.check == "close" and is_inexact(got.dtype):
        is_off = steps_apart(wanted, got) > expectation.tolerance
    else:
        is_off = gap > (expectation.tolerance if expectation.check == "almost_eq" else 0)
    if not is_off.any():
        return None
    scale = np.maximum(magnitude(wanted), typical(wanted))
    is_gross = is_off & (gap > min(_NEAR_MISS * epsilon(got.dtype), 0.05) * scale)
    at = int(np.argmax(is_gross if is_gross.any() else is_off))
    index = index_of(at, output)
    return Miss(expectation.result, index, show(wanted[at]), show(got[at]), not is_gross.any())
