"""What is true of one backend only: its prices, tile sizes and known bugs."""

from collections.abc import Mapping
from dataclasses import replace

from hloeval.passes.core.target import Target
from hloeval.passes.targets import cpu, generic


def target_for(backend: str, prices: Mapping[str, float] | None = None) -> Target:
    """`prices` are those that `evaluate calibrate` has fitted."""
    target = cpu.TARGET if backend == "cpu" else generic.TARGET
    if prices:
        return replace(target, costs=target.costs.with_prices(prices))
    notice = (
        f"there are no prices for the backend {backend}, so a cautious generic cost model chose "
        "the rewrites; `evaluate calibrate` fits some, and --tune measures instead"
    )
    return target if backend == "cpu" else replace(target, notice=notice)
