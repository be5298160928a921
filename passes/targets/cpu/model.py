"""The CPU's cost model: work times price. `evaluate calibrate` measures the prices."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

from jaxlib.version import __version_info__ as _JAXLIB

from hloeval.ir.graph import Op, Value
from hloeval.passes.analysis.trips import expected_trips
from hloeval.passes.core.target import Cost, SlowedKernel, Surroundings
from hloeval.passes.targets.cpu.kinds import Work
from hloeval.passes.targets.cpu.slowdowns import slowdowns_behind
from hloeval.passes.targets.cpu.work import IN_TURN, count_work
from hloeval.passes.targets.fusion import kernels_of
from hloeval.passes.targets.sizes import peak_bytes, static_flops

# XLA changed which loops it compiles into a single kernel, and with that what batching gains.
PROFILE, _SMALL_LOOP_BYTES = ("0.10", 1024.0) if _JAXLIB < (0, 11) else ("0.12", float("inf"))
_INLINE_FLOPS = 1000
"""A program that XLA thinks is cheaper runs on the caller's thread, without a hand-over."""
_SAFETY, _LEAST_GAIN, _LEAST_SECONDS = 1.35, 0.12, 1e-6
"""The model is rough, so what a rewrite saves must clearly outweigh what it adds."""
_UNFITTED = (Work.CODE, Work.HAND_OVER)
"""A hand-over is nearly free on an idle machine, as when prices are measured, and else dear."""
PRICES = files(__package__).joinpath("prices.json")


def _table(name: str) -> dict[Work, float]:
    return {Work[kind]: price for kind, price in json.loads(PRICES.read_text())[name].items()}


def shipped_prices() -> dict[Work, float]:
    """Nanoseconds for each unit of each kind of work."""
    return _table("guess") | _table(PROFILE)


def priced_work(
    ops: Sequence[Op], outputs: Sequence[Value], around: Surroundings
) -> dict[Work, float]:
    """The amount of each kind of work that has a price."""
    kernels = kernels_of(ops, outputs)
    work = count_work(kernels, _SMALL_LOOP_BYTES, around.is_final)
    work.pop(Work.TOUCHED, None)
    if around.is_in_kernel:
        work[Work.KERNEL_IN_COMPILED_LOOP] += work.pop(Work.KERNEL, 0)
    flops = around.other_flops + work.pop(Work.FLOPS, 0)
    if around.trips == 1 and flops >= _INLINE_FLOPS:
        launches = sum(not kernel.is_free for kernel in kernels)
        work[Work.KERNEL_ON_THE_THREAD_POOL] = max(launches - IN_TURN, 0)
    found = {kind: amount * around.trips for kind, amount in work.items() if amount}
    found[Work.CODE] = work[Work.CODE]
    return found | ({Work.HAND_OVER: 1} if around.other_flops < _INLINE_FLOPS <= flops else {})


@dataclass(frozen=True)
class CpuCosts:
    prices: Mapping[Work, float]

    peak_bytes = staticmethod(peak_bytes)
    flops = staticmethod(static_flops)
    expected_trips = staticmethod(expected_trips)
    work = staticmethod(priced_work)

    @property
    def guesses(self) -> dict[Work, float]:
        return {kind: price for kind, price in _table("guess").items() if kind not in _UNFITTED}

    def with_prices(self, prices: Mapping[str, float]) -> "CpuCosts":
        return CpuCosts({kind: prices.get(kind.name, own) for kind, own in self.prices.items()})

    def estimate(self, ops: Sequence[Op], outputs: Sequence[Value], around: Surroundings) -> Cost:
        work = priced_work(ops, outputs, around)
        return {kind: amount * self.prices[kind] * 1e-9 for kind, amount in work.items()}

    def is_better(self, new: Cost, old: Cost) -> bool:
        """Work of the same kind cancels, and with it the error in its price."""
        new, old = dict(new), dict(old)
        growth = max(new.pop(Work.CODE, 0) - old.pop(Work.CODE, 0), 0)
        shared = sum(min(seconds, old.get(kind, 0.0)) for kind, seconds in new.items())
        added, saved = sum(new.values()) - shared, sum(old.values()) - shared
        return saved > _SAFETY * added + _LEAST_GAIN * shared + _LEAST_SECONDS + growth

    def slowed_kernels(
        self, ops: Sequence[Op], outputs: Sequence[Value], around: Surroundings
    ) -> list[SlowedKernel]:
        def cost(work: Mapping[Work, float]) -> Cost:
            return {
                kind: amount * around.trips * self.prices[kind] * 1e-9
                for kind, amount in work.items()
            }

        found, launch = [], Work.KERNEL_IN_COMPILED_LOOP if around.is_in_kernel else Work.KERNEL
        for kernel in kernels_of(ops, outputs):
            gains = {}
            for value, work in slowdowns_behind(kernel).items():
                lost, store = cost(work), cost({launch: 1, Work.BYTE: 2 * value.type.bytes})
                if self.is_better(store, lost):
                    gains[value] = sum(lost.values()) - sum(store.values())
            if gains:
                found.append(SlowedKernel(kernel.ops, sorted(gains, key=lambda v: -gains[v])))
        return found
