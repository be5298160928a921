from collections.abc import Sequence
from typing import NamedTuple

from hloeval.passes.ir import traits
from hloeval.passes.ir.graph import Op, Value


class Cost(NamedTuple):
    seconds: float
    peak_bytes: int


def estimate(ops: Sequence[Op], outputs: Sequence[Value]) -> Cost:
    big = [
        r.type.bytes
        for o in ops
        for op in o.walk()
        if op.name not in traits.MOVES
        for r in op.results
        if r not in outputs
    ]
    return Cost(sum(1e-6 for o in ops for _ in o.walk()), max(big, default=0))
