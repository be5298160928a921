"""How much arithmetic and memory ops take, on any backend."""

from collections.abc import Sequence

from hloeval.ir import traits
from hloeval.ir.drafts import inputs_of
from hloeval.ir.graph import Op, Value
from hloeval.passes.targets.fusion import kernels_of

_NO_ARITHMETIC = traits.MOVES | traits.CONTROL_FLOW | {traits.SCATTER}


def static_flops(ops: Sequence[Op]) -> float:
    """Roughly, and with each loop's body counted once."""
    inner = (op for outer in ops for op in outer.walk() if op.results and op.plain)
    return sum(
        op.operands[0].size if op.name in (traits.REDUCE, traits.DOT) else op.results[0].size
        for op in inner
        if op.operands and op.name not in _NO_ARITHMETIC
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
