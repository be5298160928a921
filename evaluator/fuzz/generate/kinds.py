"""The kinds of module that can be generated."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from hloeval.evaluator.fuzz.choices import Choices, Seeded
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.chains import slice_chain
from hloeval.evaluator.fuzz.generate.conditioning import ill_conditioned
from hloeval.evaluator.fuzz.generate.expressions import expression
from hloeval.evaluator.fuzz.generate.graphs import op_graph
from hloeval.evaluator.fuzz.generate.hazards import hazard
from hloeval.evaluator.fuzz.generate.indexing import indexing
from hloeval.evaluator.fuzz.generate.inductions import inductions
from hloeval.evaluator.fuzz.generate.large import large_tensors
from hloeval.evaluator.fuzz.generate.layers import layer
from hloeval.evaluator.fuzz.generate.loops.nests import loops
from hloeval.evaluator.fuzz.generate.loops.recurrences import recurrence
from hloeval.evaluator.fuzz.generate.matrices import small_matrices
from hloeval.evaluator.fuzz.generate.siblings import sibling_ops
from hloeval.evaluator.fuzz.generate.vectors import small_vectors
from hloeval.evaluator.fuzz.generate.windows import windows
from hloeval.ir.graph import Value

Generator: TypeAlias = Callable[[Builder], list[Value]]

KINDS: dict[str, Generator] = {
    "expressions": expression,
    "op_graphs": op_graph,
    "slice_chains": slice_chain,
    "near_miss_chains": partial(slice_chain, near_miss=True),
    "sibling_ops": sibling_ops,
    "near_miss_siblings": partial(sibling_ops, near_miss=True),
    "counted_loops": loops,
    "near_miss_loops": partial(loops, near_miss=True),
}
"""StableHLO defines the results of these on every input."""
FOR_THE_BACKEND: dict[str, Generator] = {
    "large_tensors": large_tensors,
    "ill_conditioned": ill_conditioned,
}
"""These aim at what XLA makes of a rewrite, which no proof shows."""
_NARROW: dict[str, Generator] = {
    "hazards": hazard,
    "layers": layer,
    "indexing": indexing,
    "small_matrices": small_matrices,
    "small_vectors": small_vectors,
    "recurrences": recurrence,
    "inductions": inductions,
    "windows": windows,
}
FUZZED = KINDS | _NARROW | FOR_THE_BACKEND


def generate(kind: str, choices: Choices) -> str:
    builder = Builder(choices)
    return builder.module(FUZZED[kind](builder))


def sample(kind: str, seed: int, number: int) -> str:
    """Module `number` of a seeded run. Unlike Hypothesis's draws, it depends on nothing else."""
    return generate(kind, Seeded(f"{kind} {seed} {number}"))
