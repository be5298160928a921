"""The variants that tell rounding from a fault: widened, with noise, or with a reduced range."""

from dataclasses import dataclass
from enum import Enum, auto

from jaxlib.mlir import ir

from hloeval.common.modules import flattened, operations, statements, text_of
from hloeval.evaluator.equivalence.sampling.sites import Sites
from hloeval.evaluator.equivalence.sampling.variants.dataflow import rounds
from hloeval.evaluator.equivalence.sampling.variants.reduced_range import reduce_range
from hloeval.evaluator.equivalence.sampling.variants.rounding_noise import add_noise, folding_errors
from hloeval.evaluator.equivalence.sampling.variants.widen import widen


class Probe(Enum):
    NOISE = auto()
    RANGE = auto()


@dataclass(frozen=True)
class Form:
    widened: float | None = None
    """Types with an epsilon up to this become f64."""
    is_local: bool = False
    """Only the changed ops are widened, and only they have noise."""
    probe: Probe | None = None

    def __str__(self) -> str:
        probes = {Probe.NOISE: "rounding noise", Probe.RANGE: "a reduced range", None: ""}
        return " and ".join(filter(None, ["f64" * (self.widened is not None), probes[self.probe]]))

    def of(self, sites: Sites) -> tuple[frozenset[int], ...]:
        """What it takes from the sites."""
        none = frozenset[int]()
        folds = self.probe is Probe.NOISE and self.widened is not None
        return (
            sites.changed if self.is_local else none,
            sites.reordered if self.probe is Probe.RANGE else none,
            sites.refolded if folds else none,
        )

    def applied(self, text: str, sites: Sites) -> str | None:
        """None if there is no op to probe."""
        with flattened(text) as main:
            ops = operations(main)
            changed, reordered, refolded = (
                [ops[n] for n in sorted(each)] for each in self.of(sites)
            )
            rounding: list[ir.Operation] = [op for op in statements(main) if rounds(op)]
            probed = (
                reordered if self.probe is Probe.RANGE else changed if self.is_local else rounding
            )
            if self.probe is not None and not probed:
                return None
            # An op's hash changes with its types, so no set of ops outlives the first edit.
            folding = folding_errors(main, probed, set(refolded))
            if self.widened is not None:
                kept = set(changed)
                widen(
                    main, self.widened, [op for op in rounding if self.is_local and op not in kept]
                )
            if self.probe is Probe.NOISE:
                add_noise(main, probed, folding)
            elif self.probe is Probe.RANGE:
                reduce_range(main, probed)
            return text_of(main)
