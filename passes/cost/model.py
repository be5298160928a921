"""The cost model: work times price. scripts/calibrate_costs.py measures the prices."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from jaxlib.version import __version_info__ as _JAXLIB

from hloeval.passes.cost.kernels import kernels_of
from hloeval.passes.cost.work import count_work
from hloeval.passes.ir import traits
from hloeval.passes.ir.drafts import inputs_of
from hloeval.passes.ir.graph import Op, Value

# XLA changed which loops it compiles into a single kernel, and with that what batching gains.
PROFILE, _SMALL_LOOP_BYTES = ("0.10", 1024.0) if _JAXLIB < (0, 11) else ("0.12", float("inf"))
INLINE_FLOPS = 1000
"""A program that XLA thinks is cheaper runs on the caller's thread, without a hand-over."""


class Cost(NamedTuple):
    seconds: float
    largest_part: str
    """The kind of work that takes the most time."""


@cache
def prices() -> Mapping[str, float]:
    """Nanoseconds for each unit of each kind of work."""
    table = json.loads(files(__package__).joinpath("prices.json").read_text())
    return dict(table[PROFILE])


def priced_work(
    ops: Sequence[Op], outputs: Sequence[Value], other_flops: float
) -> dict[str, float]:
    """`other_flops` are those of the rest of the program, as `static_flops` counts them."""
    work = count_work(ops, outputs, _SMALL_LOOP_BYTES)
    work.pop("touched", None)
    work["hand-over"] = other_flops < INLINE_FLOPS <= other_flops + work.pop("static flop", 0)
    work.pop("static flop", None)
    return {kind: amount for kind, amount in work.items() if amount}


def estimate(ops: Sequence[Op], outputs: Sequence[Value], other_flops: float) -> Cost:
    work = priced_work(ops, outputs, other_flops)
    parts = {kind: amount * prices().get(kind, 0.0) * 1e-9 for kind, amount in work.items()}
    return Cost(sum(parts.values()), max(parts, key=parts.__getitem__, default="nothing"))


def static_flops(ops: Sequence[Op]) -> float:
    """Roughly, and with each loop's body counted once."""
    inner = (op for outer in ops for op in outer.walk() if op.results and op.plain)
    return sum(
        op.operands[0].type.size
        if op.name in (traits.REDUCE, traits.DOT)
        else op.results[0].type.size
        for op in inner
        if op.operands and op.name not in traits.MOVES | traits.CONTROL_FLOW | {traits.SCATTER}
    )


def peak_bytes(ops: Sequence[Op], outputs: Sequence[Value]) -> int:
    """The most that the temporaries take at once. A reduce is assumed to store its operand."""
    reduced = [v for op in ops if op.name == traits.REDUCE for v in op.operands if _is_computed(v)]
    kernels = kernels_of(ops, [*outputs, *reduced])
    exempt = set(outputs)
    for kernel in reversed(kernels):  # results, and what they are merely reshaped or updated from
        is_alias = kernel.is_free or kernel.root.name in (
            traits.WHILE,
            traits.SCATTER,
            traits.UPDATE_SLICE,
        )
        if is_alias and exempt.intersection(kernel.root.results):
            last = kernel.ops[-1] if kernel.is_free else kernel.root
            exempt.update(last.operands if last.name == traits.WHILE else last.operands[:1])
    own = {r for k in kernels if not k.is_free for r in k.root.results} - exempt
    live: set[Value] = set()
    peak = size = 0
    for kernel in reversed(kernels):
        needed = {v for op in kernel.ops for v in inputs_of(op) if v in own} - live
        live |= needed
        size += sum(value.type.bytes for value in needed)
        blocks = kernel.root.blocks if kernel.root.name in traits.CONTROL_FLOW else ()
        peak = max(peak, size + max((peak_bytes(b.ops, b.returns) for b in blocks), default=0))
        size -= sum(result.type.bytes for result in kernel.root.results if result in live)
    return peak


def _is_computed(value: Value) -> bool:
    return value.op is not None and value.op.name not in traits.MOVES - {traits.GATHER}
