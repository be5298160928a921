"""XLA crashes when it folds the conversion of a complex constant to another kind of type.

So `fold_constants` takes the real part first, which is all that the conversion reads.
"""

from hloeval.ir import traits
from hloeval.ir.graph import Op
from hloeval.passes.core.target import Bug

COMPLEX_TO_INTEGER_CRASHES = Bug(
    "complex_to_integer_crashes",
    "Converting a complex constant to an integer or a float crashes the compiler",
)


def takes_real_part(op: Op) -> bool:
    if op.name != traits.CONVERT:
        return False
    return op.operands[0].dtype.kind == "c" and op.result.dtype.kind not in "bc"
