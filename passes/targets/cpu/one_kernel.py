"""What XLA's CPU backend can compile into a single kernel, and how it is asked to."""

from math import prod

from hloeval.passes.core import traits
from hloeval.passes.core.graph import Op
from hloeval.passes.core.target import KernelCalls
from hloeval.passes.targets.bugs import LIBRARY_ELEMENTS

_EMITTED = (
    traits.ELEMENTWISE
    | traits.MOVES
    | traits.CONTROL_FLOW
    | traits.op_names("stablehlo", "bitcast_convert optimization_barrier return")
)


def _can_hold(op: Op) -> bool:
    """XLA fails to compile a kernel that holds an op which it gives to its library."""
    values = (*op.operands, *op.results)
    if not op.plain or not all(value.dtype.kind in "biuf" and value.size for value in values):
        return False
    if op.name == traits.REDUCE:
        return op.operands[0].size < LIBRARY_ELEMENTS
    if op.name == traits.DOT:
        dims, sizes = op["dot_dimension_numbers"], [value.size for value in op.operands]
        depth = prod(op.operands[0].shape[dim] for dim in dims.lhs_contracting_dimensions)
        return min(sizes) == depth and max(sizes) <= 4 * LIBRARY_ELEMENTS  # a matrix and a vector
    return op.name in _EMITTED


CALLS = KernelCalls(
    {"mhlo.frontend_attributes": {"xla_cpu_small_call": "true", "inlineable": "false"}}, _can_hold
)
