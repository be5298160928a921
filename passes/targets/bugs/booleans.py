"""XLA's importer adds boolean constants as integers of one bit."""

from hloeval.common.dtypes import kind_of
from hloeval.ir import ops, traits
from hloeval.ir.graph import Op
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.core.target import Bug

BOOLEAN_SUM_FOLDED_WRONGLY = Bug(
    "boolean_sum_folded_wrongly",
    "The sum of two boolean constants is folded to their exclusive or",
)


@matches(traits.ADD)
def boolean_sum(op: Op, rewriter: Rewriter) -> None:
    """a + b -> a | b, for booleans"""
    if kind_of(op.results[0].dtype) == "bool":
        rewriter.replace(op, ops.or_(*op.operands))
