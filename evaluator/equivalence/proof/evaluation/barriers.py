"""Keeps the rounding behind the baseline's barriers, as in `barrier(x + 2^23) - 2^23`.

A barrier closes the sum or product that it holds, so no term can be regrouped across it. The
candidate's barriers do so only for values that the baseline holds too. Any other is the
optimizer's own, and means nothing.
"""

import numpy as np

from hloeval.evaluator.equivalence.proof.algebra.algebra import Algebra
from hloeval.evaluator.equivalence.proof.algebra.tensors import Tensor


class Barriers:
    def __init__(self, algebra: Algebra) -> None:
        self._algebra = algebra
        self._held: set[int] = set()
        """The keys of the elements that have passed a barrier of the baseline."""

    def apply(self, x: Tensor, in_candidate: bool) -> Tensor:
        """The baseline must be evaluated first."""
        algebra = self._algebra
        if x.is_known:
            return x
        closed, keys = algebra.call("barrier", x), algebra.key(x, is_strict=False)
        listed = keys.reshape(-1).tolist()
        if not in_candidate:
            self._held.update(listed)
            return closed
        is_held = np.array([key in self._held for key in listed]).reshape(keys.shape)
        return algebra.where(is_held, closed, x)
