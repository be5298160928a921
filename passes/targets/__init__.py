"""What is true of one backend only: its prices, tile sizes and known bugs."""

from dataclasses import replace
from functools import cache

from hloeval.passes.core.target import Target
from hloeval.passes.targets import cpu, generic


@cache
def target_for(backend: str) -> Target:
    if backend == "cpu":
        return cpu.TARGET
    notice = (
        f"there are no prices for the backend {backend}, so a cautious generic cost model chose "
        "the rewrites; --tune measures them instead"
    )
    return replace(generic.TARGET, notice=notice)
