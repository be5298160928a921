"""What XLA's CPU backend can compile into a single kernel, and how it is asked to."""

from hloeval.ir import traits
from hloeval.ir.graph import Op
from hloeval.ir.table import op_names
from hloeval.passes.core.target import KernelCalls
from hloeval.passes.targets.bugs.kernels import may_go_to_library

_EMITTED = (
    traits.ELEMENTWISE
    | traits.MOVES
    | traits.CONTROL_FLOW
    | op_names("stablehlo", "bitcast_convert optimization_barrier return")
)


def _can_hold(op: Op) -> bool:
    values = (*op.operands, *op.results)
    if not op.plain or not all(value.dtype.kind in "biufc" and value.size for value in values):
        return False
    if op.name in (traits.REDUCE, traits.REDUCE_WINDOW, traits.DOT):
        return not may_go_to_library(op)
    return op.name in _EMITTED


CALLS = KernelCalls(
    {"mhlo.frontend_attributes": {"xla_cpu_small_call": "true", "inlineable": "false"}}, _can_hold
)
