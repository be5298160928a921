"""Products that are written out keep the precision of their dot or convolution.

A plain `multiply` stands for the precision HIGHEST in a module that asks for that anywhere, and
else for the default. Any other product becomes a dot that sums nothing, which XLA fuses too.
"""

from collections.abc import Collection

from hloeval.ir import ops, traits
from hloeval.ir.attributes import DotDims
from hloeval.ir.drafts import copy_ops, is_unplaced, producers
from hloeval.ir.graph import Op, Value
from hloeval.passes.core.rewriter import Rewriter


def has_plain_precision(op: Op, rewriter: Rewriter) -> bool:
    if op.name not in (traits.DOT, traits.CONVOLUTION) or op.result.dtype.kind != "f":
        return True
    plain = "HIGHEST" if rewriter.uses_highest_precision else "DEFAULT"
    return set(op.get("precision_config") or ["DEFAULT"]) == {plain}


def at_precision_of(op: Op, draft: Value, given: Collection[Value] = ()) -> Value:
    """Each `multiply` of the draft must take its factors in the order of the op's operands.

    `given` are the drafts that it starts from, and that stay as they are.
    """
    copies: dict[Value, Value] = {}
    for each in producers([draft], lambda value: is_unplaced(value) and value not in given):
        if each.name == traits.MULTIPLY:
            lhs, rhs = (copies.get(value, value) for value in each.operands)
            dims = DotDims(tuple(range(lhs.rank)), tuple(range(rhs.rank)), (), ())
            copies[each.result] = ops.dot_general(lhs, rhs, dims, op.get("precision_config"))
        else:
            copy_ops([each], copies)
    return copies[draft]
