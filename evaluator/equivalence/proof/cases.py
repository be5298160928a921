"""Case splitting: a run-time integer with few possible values is tried with each of them.

A limit such as `clamp(n, 0, 8)` then makes a counted loop, and an index a plain slice.
"""

from collections.abc import Sequence
from itertools import product

from hloeval.common.dtypes import kind_of
from hloeval.evaluator.equivalence.proof.evaluation.machine import Machine
from hloeval.evaluator.equivalence.proof.graph.nodes import OPAQUE, Node, Op, in_order, walk
from hloeval.evaluator.equivalence.proof.locality import Goal, sides_of


def cases(machine: Machine, goals: Sequence[Goal], most: int) -> list[dict[Node, int]]:
    """Values for integers that both sides compute, in at most so many combinations."""
    ours, theirs = (set(walk(roots)) for roots in sides_of(goals))
    scalars = in_order(node for node in ours & theirs if _is_run_time_integer(node))
    tensors, ranges, settled, count = machine.run(scalars, ()), {}, set(), 1
    for node in scalars:
        low, high = machine.algebra.bounds(tensors[node])
        if any(each in settled for each in walk(node.operands, lambda each: each.size > 1)):
            settled.add(node)
        elif count * (high - low + 1) <= most:
            ranges[node], count = range(low, high + 1), count * (high - low + 1)
            settled.add(node)
    combinations = product(*ranges.values()) if count > 1 else ()
    return [dict(zip(ranges, values, strict=True)) for values in combinations]


def _is_run_time_integer(node: Node) -> bool:
    is_integer = node.dtype != OPAQUE and kind_of(node.dtype) in ("signed", "unsigned")
    return is_integer and node.op is Op.MAP and node.size == 1 and node.level > 0
