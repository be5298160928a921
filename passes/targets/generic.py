"""The target of a backend that has no prices of its own, such as a GPU."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum

from hloeval.ir import traits
from hloeval.ir.graph import Op, Value
from hloeval.passes.analysis.trips import expected_trips
from hloeval.passes.core.target import Cost, SlowedKernel, Surroundings, Target
from hloeval.passes.targets import bugs
from hloeval.passes.targets.fusion import kernels_of
from hloeval.passes.targets.sizes import peak_bytes, static_flops


class Work(StrEnum):
    LAUNCH = "kernel launch"
    BYTE = "byte"
    FLOP = "arithmetic"


_GUESSES = {Work.LAUNCH: 1000.0, Work.BYTE: 0.01, Work.FLOP: 0.01}
"""All on the side of keeping the original: launches are cheap, and the rest is dear."""
_LEAST_SPEEDUP = 2


@dataclass(frozen=True)
class GenericCosts:
    """It takes only a rewrite that saves many kernel launches, or much of the work."""

    prices: Mapping[Work, float]

    guesses = _GUESSES
    peak_bytes = staticmethod(peak_bytes)
    flops = staticmethod(static_flops)
    expected_trips = staticmethod(expected_trips)

    def with_prices(self, prices: Mapping[str, float]) -> "GenericCosts":
        return GenericCosts({kind: prices.get(kind.name, own) for kind, own in self.prices.items()})

    def work(
        self, ops: Sequence[Op], outputs: Sequence[Value], around: Surroundings
    ) -> dict[Work, float]:
        work: dict[Work, float] = defaultdict(float)
        _count(ops, outputs, around.trips, work)
        return work

    def estimate(self, ops: Sequence[Op], outputs: Sequence[Value], around: Surroundings) -> Cost:
        work = self.work(ops, outputs, around)
        return {kind: amount * self.prices[kind] * 1e-9 for kind, amount in work.items()}

    def is_better(self, new: Cost, old: Cost) -> bool:
        return sum(old.values()) > _LEAST_SPEEDUP * sum(new.values())

    def slowed_kernels(
        self, ops: Sequence[Op], outputs: Sequence[Value], around: Surroundings
    ) -> list[SlowedKernel]:
        """It knows of no time that fusion loses."""
        return []


def _count(
    ops: Sequence[Op], outputs: Sequence[Value], times: float, work: dict[Work, float]
) -> None:
    for kernel in kernels_of(ops, outputs):
        root = kernel.root
        if root.name in traits.CONTROL_FLOW:
            runs = expected_trips(root) if root.name == traits.WHILE else 1 / len(root.blocks)
            for block in root.blocks:
                _count(block.ops, block.returns, times * runs, work)
        elif not kernel.is_free:
            work[Work.LAUNCH] += times
            work[Work.BYTE] += times * (kernel.read_bytes() + sum(kernel.written_bytes()))
            work[Work.FLOP] += times * static_flops(kernel.ops)


TARGET = Target(
    "generic",
    GenericCosts(_GUESSES),
    frozenset(bug for bug in bugs.PRESENT if not bug.cpu_only),
    tile_bytes=(2**24,),
    cache_bytes=2**24,
    rounds_matmuls=True,
)
