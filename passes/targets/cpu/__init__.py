"""XLA's CPU backend."""

from hloeval.passes.core.target import Target
from hloeval.passes.targets import bugs
from hloeval.passes.targets.cpu import one_kernel
from hloeval.passes.targets.cpu.model import CpuCosts, shipped_prices

TARGET = Target(
    "cpu",
    CpuCosts(shipped_prices()),
    bugs.PRESENT,
    tile_bytes=(2**23, 2**20, 2**15, 2**9),
    cache_bytes=2**24,
    kernel_calls=one_kernel.CALLS,
)
