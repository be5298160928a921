"""The two modules of a check, and what differs between them."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from hloeval.common.dtypes import MLIR_NAMES
from hloeval.common.modules import flattened, operations, statements
from hloeval.evaluator.equivalence.elements import epsilon
from hloeval.evaluator.equivalence.sampling.runnable import Arrays, Runnable, Variant
from hloeval.evaluator.equivalence.sampling.sites import Sites, sites_of
from hloeval.evaluator.equivalence.sampling.variants.dataflow import rounds
from hloeval.evaluator.equivalence.sampling.variants.forms import Form

DOUBLE = epsilon(np.dtype(np.float64))


class Pair:
    def __init__(
        self,
        baseline: Runnable,
        candidate: Runnable,
        sites: Callable[[], tuple[Sites, Sites]] | None = None,
    ) -> None:
        self.baseline, self.candidate = baseline, candidate
        self._sites = sites or cache(partial(sites_of, baseline.text, candidate.text))
        self.coarsest = max(map(epsilon, baseline.facts.computed), default=DOUBLE)
        """The epsilon of the least precise type in which the baseline computes."""
        self.limit = max(map(epsilon, baseline.facts.inexact), default=DOUBLE)
        """The same of any type that it holds. A coarser one in the candidate is a downcast."""

    @classmethod
    def of_compilations(cls, module: Runnable) -> "Pair":
        """One module under plain and under optimizing XLA, which may reorder any op."""
        return cls(module.plain, module, cache(lambda: (_everywhere(module.text),) * 2))

    @property
    def sites(self) -> tuple[Sites, Sites]:
        return self._sites()

    @property
    def downcasts(self) -> list[str]:
        dtypes = self.candidate.facts.inexact
        return sorted(MLIR_NAMES[dtype] for dtype in dtypes if epsilon(dtype) > self.limit)

    @property
    def can_widen(self) -> bool:
        return (
            self.limit > DOUBLE and self.baseline.facts.can_widen and self.candidate.facts.can_widen
        )

    def with_modules(self, baseline: Runnable, candidate: Runnable) -> "Pair":
        """Other compilations of the same two modules."""
        return Pair(baseline, candidate, self._sites)

    def variant(self, side: int, form: Form) -> Variant | None:
        """Of the baseline for side 0, and of the candidate for side 1."""
        needs_sites = form.is_local or form.probe is not None
        module = (self.baseline, self.candidate)[side]
        return module.in_form(form, self.sites[side] if needs_sites else Sites())

    def run_both(
        self, variant: Callable[[Runnable], Variant | None] | Form, inputs: Arrays
    ) -> tuple[Arrays, Arrays] | None:
        """The outputs of one variant of each module, or None if either gives none."""
        runs = []
        for side, module in enumerate((self.baseline, self.candidate)):
            found = self.variant(side, variant) if isinstance(variant, Form) else variant(module)
            if not found or (outputs := found(inputs)) is None:
                return None
            runs.append(outputs)
        return runs[0], runs[1]


def _everywhere(text: str) -> Sites:
    with flattened(text) as main:
        rounding = set(filter(rounds, statements(main)))
        positions = frozenset(n for n, op in enumerate(operations(main)) if op in rounding)
        outputs = frozenset(range(len(main.attributes["function_type"].value.results)))
    return replace(Sites(), changed=positions, reordered=positions, reordered_outputs=outputs)
