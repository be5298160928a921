"""The work that fusion adds to the elementwise ops of a kernel.

XLA fuses any number of cheap ops into their user. The kernel then computes an element each time
that it is read, so a broadcast or a stencil repeats all that is behind it. And LLVM vectorizes some
kernels badly, or not at all. A barrier cures both.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from math import prod
from typing import TypeAlias

from hloeval.ir import traits
from hloeval.ir.builders import views
from hloeval.ir.drafts import is_expansion
from hloeval.ir.graph import Op, Value
from hloeval.ir.table import op_names
from hloeval.ir.types import F32
from hloeval.passes.targets.cpu.kinds import Work
from hloeval.passes.targets.fusion import SLOW, Kernel

_Reads: TypeAlias = dict[Hashable, float]
"""For each way in which a kernel computes an index into a value, the elements that it reads so."""

POLYNOMIALS = op_names("chlo", "bessel_i1e digamma erf_inv erfc lgamma")
OPS_A_POLYNOMIAL = 60
"""XLA writes each of those out, as a long chain with functions in it."""
_VECTOR_BYTES = 64
_FEW_ELEMENTS = 16
"""With fewer, LLVM computes each element once however often it is asked for."""
_MOST_INDICES = 15
"""XLA stores a value that a kernel would compute at more indices, and a costly one at two."""
_SHORT_SUM = 8
_OPS_A_COMPLEX_PRODUCT, _OPS_A_COMPLEX_TERM = 2, 8
"""In time. Each term of a sum waits for the one before."""
_LONG_CHAIN = 32
"""So many ops in a row run at half speed, unless LLVM interleaves several vectors of them."""
_AWKWARD_ROWS = frozenset(range(3, 32)) - {4, 8, 16}
"""LLVM works row by row, unless the length of a row divides that of a vector."""
_SAME_INDEX = traits.ELEMENTWISE | {traits.RESHAPE, "stablehlo.bitcast_convert"}
_FUNCTIONS = traits.TRANSCENDENTAL - POLYNOMIALS
_COSTLY = _FUNCTIONS | SLOW
_PAD = "stablehlo.pad"


def slowdowns(kernel: Kernel, stalls: bool) -> dict[Op, dict[Work, float]]:
    """For each op that is slowed, what it costs beyond one vectorized run.

    Only with `stalls` does it count what one barrier would mend.
    """
    arithmetic = [
        op
        for op in kernel.ops
        if op.name in traits.ELEMENTWISE and op.plain and op.result.size >= _FEW_ELEMENTS
    ]
    if kernel.in_library or not arithmetic:
        return {}
    reads = _elements_read(kernel)
    runs, scalar = dict[Op, int](), _shifted(kernel, reads) | _complex(kernel, arithmetic)
    if stalls:
        runs, stalled = _stalled(kernel, arithmetic)
        scalar |= stalled | _unvectorized(kernel)
    found: dict[Op, dict[Work, float]] = {
        op: {Work.GATHERED_ROW: (elements - op.result.size) / max(prod(op["slice_sizes"]), 1)}
        for op, elements in reads.items()
        if op.name == traits.GATHER and elements > op.result.size
    }
    if (root := kernel.root).name == traits.REDUCE and _complex(kernel, [root]):
        found[root] = {Work.SCALAR_OP: _OPS_A_COMPLEX_TERM * root.operands[0].size}
    for op in arithmetic:
        size = op.results[0].size
        if op not in scalar and op not in runs and reads.get(op, size) <= size:
            continue
        count = _ops_in(op)
        is_function, elements = op.name in _FUNCTIONS, reads.get(op, size)
        if op in scalar:
            found[op] = {Work.SCALAR_FUNCTION if is_function else Work.SCALAR_OP: elements * count}
        elif extra := max(elements - size, 0) + elements * runs.get(op, 0) / (1 + is_function):
            vectors = count * extra * op.result.dtype.itemsize / _VECTOR_BYTES
            found[op] = {Work.VECTOR_FUNCTION if is_function else Work.VECTOR_OP: vectors}
    return found


def _ops_in(op: Op) -> int:
    if op.result.dtype.kind == "c" and op.name == traits.MULTIPLY:
        return _OPS_A_COMPLEX_PRODUCT
    return OPS_A_POLYNOMIAL if op.name in POLYNOMIALS else 1


def slowdowns_behind(kernel: Kernel) -> dict[Value, dict[Work, float]]:
    """For each value that is slowed, its own slowdown and those before it.

    An op with several users gives each an equal part, so that none is counted twice.
    """
    if not (own := slowdowns(kernel, stalls=True)):
        return {}
    uses = Counter(value for op in kernel.ops for value in op.operands)
    behind: dict[Value, dict[Work, float]] = {}
    for op in reversed(kernel.ops):
        total = defaultdict(float, own.get(op, {}))
        for value in op.operands:
            for kind, amount in behind.get(value, {}).items():
                total[kind] += amount / uses[value]
        if op in own or (total and op.name not in traits.ELEMENTWISE):
            behind[op.results[0]] = total
    return behind


def _elements_read(kernel: Kernel) -> dict[Op, float]:
    """How many elements of each op's result the kernel computes. Empty if it repeats none."""
    if all(op.name in _SAME_INDEX or not _moves_elements(op) for op in kernel.ops):
        return {}
    reads: dict[Op | None, _Reads] = defaultdict(dict)
    for op in kernel.ops:
        own = reads[op]
        if not own or len(own) > (1 if op.name in _COSTLY else _MOST_INDICES):
            own = reads[op] = {op: op.results[0].size}
        for value in op.operands:
            if op.name in _SAME_INDEX:
                reads[value.op] |= own
            elif value.op is not None:
                reads[value.op] |= {(op, way): _read(op, value, n) for way, n in own.items()}
    return {op: sum(reads[op].values()) for op in kernel.ops}


def _moves_elements(op: Op) -> bool:
    return op.name in traits.MOVES and bool(op.operands) and op.operands[0].size > 1


def _read(op: Op, operand: Value, elements: float) -> float:
    """Of an operand, for so many elements of the result."""
    result = op.results[0]
    if is_expansion(op):
        along = views.long_dims(result.shape)[-1]
        if along in (views.operand_dims(op) or {}):
            return elements
        # What is the same along a row is computed once for it, but not for several rows at once.
        row, lanes = result.shape[along], _VECTOR_BYTES // operand.dtype.itemsize
        return elements / row * (lanes if row >= lanes else 1)
    if op.name in (traits.SLICE, traits.DYNAMIC_SLICE, traits.GATHER):
        return min(elements, elements * operand.size / max(result.size, 1))
    return elements * operand.size / max(result.size, 1)


def _unvectorized(kernel: Kernel) -> set[Op]:
    """The ops before an argmax, and those before a pad if LLVM cannot run them under its mask."""
    if kernel.root.name == traits.REDUCE and len(kernel.root.results) > 1:
        return set(kernel.ops)
    padded = _behind(kernel, [op for op in kernel.ops if op.name == _PAD])
    return padded if any(map(_needs_a_branch, padded)) else set()


def _shifted(kernel: Kernel, reads: dict[Op, float]) -> set[Op]:
    """A concatenation is a branch. A stencil makes a tree of them, which is not vectorized."""
    joins = [op for op in reads if op.name == traits.CONCATENATE]
    return _behind(kernel, [op for op in joins if reads[op] > op.result.size])


def _complex(kernel: Kernel, some: list[Op]) -> set[Op]:
    """LLVM vectorizes complex arithmetic only where it has unrolled a short sum."""
    root = kernel.root
    if root.name == traits.REDUCE and root.operands[0].size <= _SHORT_SUM * root.results[0].size:
        return set()
    return {op for op in some if op.results[0].dtype.kind == "c"}


def _needs_a_branch(op: Op) -> bool:
    """A function, or the load of a scalar."""
    if op.name == traits.BROADCAST:
        return op.operands[0].size == 1 and op.operands[0].splat is None
    return op.name in traits.TRANSCENDENTAL


def _stalled(kernel: Kernel, arithmetic: list[Op]) -> tuple[Counter[Op], set[Op]]:
    """How many more runs' time each op takes, and the ops that run an element at a time.

    A long chain takes twice as long on awkward rows, and so it does before a function. With both,
    and rows that fill no vector, it is not vectorized. A function in f32 is slowed by itself, on
    the longer of the awkward rows.
    """
    functions = [op for op in arithmetic if op.name in _FUNCTIONS and op.result.dtype == F32]
    stalls = Counter(op for op in functions if has_awkward_rows(op.result) and _row(op.result) > 8)
    chain = [op for op in arithmetic if op.name not in _FUNCTIONS]
    if not _is_long(chain):
        return stalls, set()
    behind = _behind(kernel, [op for op in arithmetic if op.name in traits.TRANSCENDENTAL])
    early = [op for op in chain if op in behind]
    awkward = [op for op in chain if has_awkward_rows(op.result)]
    for slowed in filter(_is_long, (early, awkward)):
        stalls.update(slowed)
    short = [op for op in awkward if _row(op.result) < 16]
    both = {op for op in short if op in behind or op.name in POLYNOMIALS}
    return stalls, both if _is_long(both) else set()


def _is_long(chain: Iterable[Op]) -> bool:
    return sum(map(_ops_in, chain)) >= _LONG_CHAIN


def has_awkward_rows(value: Value) -> bool:
    return _row(value) in _AWKWARD_ROWS


def _row(value: Value) -> int:
    """The length of its rows, or 0 if it has only one."""
    sizes = views.squeezed(value.shape)
    return sizes[-1] if len(sizes) > 1 else 0


def _behind(kernel: Kernel, users: list[Op]) -> set[Op]:
    """The ops of the kernel that these depend on."""
    wanted = {value.op for op in users for value in op.operands}
    found = set()
    for op in kernel.ops if users else ():
        if op in wanted:
            found.add(op)
            wanted.update(value.op for value in op.operands)
    return found
