"""What a module says beyond its formulas, such as the indices that an assumption bounds."""

from collections import Counter
from dataclasses import dataclass, field
from math import prod

from jaxlib.mlir.dialects import stablehlo

from hloeval.common.dtypes import kind_of
from hloeval.evaluator.equivalence.proof.graph.nodes import OPAQUE, Node
from hloeval.evaluator.equivalence.proof.graph.solves import is_small_solve
from hloeval.evaluator.equivalence.proof.graph.source import Source

_SUMS = ("convolution", "dot", "dot_general")


@dataclass
class Premises:
    signature: str = ""
    """The type of `@main`. The graph does not show an argument that is never used."""
    has_barriers: bool = False
    """An `optimization_barrier` holds a computed float."""
    last_starts: dict[Node, int] = field(default_factory=dict)
    """Under `in-bounds`, these indices lie between 0 and a number."""
    has_control_flow: bool = False
    """The graph then also computes values that no run does, such as those of an untaken branch."""
    has_integer_sums: bool = False
    """Their partial results may wrap even if the total does not."""
    pair_reductions: Counter[int] = field(default_factory=Counter)
    """How many reductions of two inputs it has, as an argmax is, of each length."""
    small_solves: int = 0
    """How many of its calls of LAPACK can be written out."""

    def note(self, op: Source, always_runs: bool) -> None:
        """Only an op that always runs says anything of its indices."""
        if op.types and op.dtype != OPAQUE and kind_of(op.dtype) == "signed":
            self.has_integer_sums |= bool(op.regions) or op.name in _SUMS
        if op.name == "reduce" and len(op.types) == 2:
            self.pair_reductions[
                prod(op.operands[0].shape[n] for n in op.numbers("dimensions"))
            ] += 1
        self.small_solves += is_small_solve(op)
        for start, last in _last_starts(op) if always_runs else ():
            self.last_starts[start] = min(last, self.last_starts.get(start, last))


def _last_starts(op: Source) -> list[tuple[Node, int]]:
    if op.name in ("dynamic_slice", "dynamic_update_slice"):
        is_read = op.name == "dynamic_slice"
        starts, sizes = op.operands[2 - is_read :], (op if is_read else op.operands[1]).shape
        triples = zip(starts, op.operands[0].shape, sizes, strict=True)
        return [(start, length - size) for start, length, size in triples]
    if op.name == "gather":
        targets = stablehlo.GatherDimensionNumbers(op["dimension_numbers"]).start_index_map
        lasts = [op.operands[0].shape[n] - op.numbers("slice_sizes")[n] for n in targets]
    elif op.name == "scatter":
        numbers = stablehlo.ScatterDimensionNumbers(op["scatter_dimension_numbers"])
        lasts = [op.operands[0].shape[n] - 1 for n in numbers.scattered_dims_to_operand_dims]
    else:
        return []
    return [(op.operands[len(op.operands) // 2], max(lasts))] if lasts else []
