"""Calls that XLA's CPU backend is asked to compile as one kernel, and then cannot."""

from math import prod

from hloeval.ir import traits
from hloeval.ir.graph import Op
from hloeval.passes.core.target import Bug
from hloeval.passes.targets.bugs.large_reduces import LIBRARY_ELEMENTS

UNUSED_KERNEL_ARGUMENT = Bug(
    "unused_kernel_argument",
    "The compiler aborts on a call that is one kernel, if an argument is unused",
    fixed_in=(0, 12, 2),
    cpu_only=True,
)
"""`Rewriter.outline` packs all arguments into one tuple, a part of which is always used."""
LIBRARY_OP_IN_KERNEL = Bug(
    "library_op_in_kernel",
    "A call that is one kernel does not compile if it holds a sum or dot of 4,096 terms",
    fixed_in=(0, 12, 2),
    cpu_only=True,
)
_LIBRARY_MATRIX = 8
"""XLA writes the code itself for matrices that are smaller than this in every dimension."""


def may_go_to_library(op: Op) -> bool:
    """For a reduce, a window or a dot. XLA turns a dot of two vectors into a reduce."""
    if op.name != traits.DOT:
        return max(op.operands[0].size, op.results[0].size) >= LIBRARY_ELEMENTS
    (lhs, rhs), dims = op.operands, op["dot_dimension_numbers"]
    depth = prod(lhs.shape[dim] for dim in dims.lhs_contracting_dimensions)
    batch = prod(lhs.shape[dim] for dim in dims.lhs_batching_dimensions)
    rows, columns = sorted(value.size // (batch * depth) for value in (lhs, rhs))
    if columns == 1:
        return lhs.size >= LIBRARY_ELEMENTS
    if rows == 1:
        return batch * depth * columns > 4 * LIBRARY_ELEMENTS
    return (
        max(columns, depth) >= _LIBRARY_MATRIX or batch * rows * columns * depth >= LIBRARY_ELEMENTS
    )
