"""XLA's CPU backend."""

from hloeval.passes.core.target import Target
from hloeval.passes.targets import bugs
from hloeval.passes.targets.cpu import one_kernel
from hloeval.passes.targets.cpu.model import PROFILE, CpuCosts, shipped_prices

# The older XLA drops an optimization barrier before it fuses, but fuses nothing across a call.
_BARRIER_CALL = {"mhlo.frontend_attributes": {"inlineable": "false"}} if PROFILE == "0.10" else {}

TARGET = Target(
    "cpu",
    CpuCosts(shipped_prices()),
    bugs.PRESENT,
    tile_bytes=(2**23, 2**20, 2**15, 2**9),
    cache_bytes=2**24,
    kernel_calls=one_kernel.CALLS,
    barrier_call=_BARRIER_CALL,
)
