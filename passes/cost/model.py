"""The cost model: work times price. scripts/calibrate_costs.py measures the prices."""

import json
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple, TypeAlias

from jaxlib.version import __version_info__ as _JAXLIB

from hloeval.passes.core import traits
from hloeval.passes.core.drafts import inputs_of
from hloeval.passes.core.graph import Op, Value
from hloeval.passes.cost.kernels import kernels_of
from hloeval.passes.cost.ops import FLOPS
from hloeval.passes.cost.work import TOUCHED, count_work

# XLA changed which loops it compiles into a single kernel, and with that what batching gains.
PROFILE, _SMALL_LOOP_BYTES = ("0.10", 1024.0) if _JAXLIB < (0, 11) else ("0.12", float("inf"))
_INLINE_FLOPS = 1000
"""A program that XLA thinks is cheaper runs on the caller's thread, without a hand-over."""
_IN_TURN = 8
"""Up to this many kernels run one after another; more are spread over a thread pool."""
_SAFETY, _LEAST_GAIN, _LEAST_SECONDS = 1.1, 0.03, 1e-6
"""The model is rough, so what a rewrite saves must clearly outweigh what it adds."""


Cost: TypeAlias = dict[str, float]
"""Seconds, by the kind of work."""


class Setting(NamedTuple):
    """What surrounds the ops."""

    other_flops: float = 0
    """Of the rest of the program, as `static_flops` counts them."""
    trips: float = 1
    """Of the loops around them."""


@cache
def prices() -> Mapping[str, float]:
    """Nanoseconds for each unit of each kind of work."""
    table = json.loads(files(__package__).joinpath("prices.json").read_text())
    # A hand-over is nearly free on an idle machine, as when prices are measured, and else dear.
    return dict(table["guess"] | table[PROFILE] | {"hand-over": table["guess"]["hand-over"]})


def priced_work(ops: Sequence[Op], outputs: Sequence[Value], setting: Setting) -> dict[str, float]:
    work = count_work(ops, outputs, _SMALL_LOOP_BYTES)
    work.pop(TOUCHED, None)
    flops = setting.other_flops + work.pop(FLOPS, 0)
    if setting.trips == 1 and flops >= _INLINE_FLOPS:
        kernels = sum(not kernel.is_free for kernel in kernels_of(ops, outputs))
        work["kernel on the thread pool"] = max(kernels - _IN_TURN, 0)
    found = {kind: amount * setting.trips for kind, amount in work.items() if amount}
    return found | ({"hand-over": 1} if setting.other_flops < _INLINE_FLOPS <= flops else {})


def estimate(ops: Sequence[Op], outputs: Sequence[Value], setting: Setting) -> Cost:
    work = priced_work(ops, outputs, setting)
    return {kind: amount * prices()[kind] * 1e-9 for kind, amount in work.items()}


def is_better(new: Cost, old: Cost) -> bool:
    """Work of the same kind cancels, and with it the error in its price."""
    shared = sum(min(seconds, old.get(kind, 0.0)) for kind, seconds in new.items())
    added, saved = sum(new.values()) - shared, sum(old.values()) - shared
    return saved > _SAFETY * added + _LEAST_GAIN * shared + _LEAST_SECONDS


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
