"""Counts the kinds of work that ops amount to on a CPU. The model puts a price on each kind."""

from collections import defaultdict
from collections.abc import Sequence

from hloeval.passes.analysis.accesses import READS, WRITES
from hloeval.passes.analysis.loops import Loop
from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.core import traits
from hloeval.passes.core.graph import CONSTANT, Op, Value
from hloeval.passes.cost.kernels import Kernel, kernels_of
from hloeval.passes.cost.ops import FLOPS, Work, count_ops

TOUCHED = "touched"
"""Bytes by XLA's own estimate, which ignores trip counts."""

_THREADED_SHARE = 0.6
"""Of its arithmetic, what a kernel that is split among threads takes in time."""
_LAST_CACHE_BYTES = 2**24
_FEW_TRIPS = 4
_NEVER_IN_ONE_KERNEL = (
    "library call",
    "scattered row",
    "sorted element",
    "other element",
    "threaded kernel",
)
_COMPILED_IN = {"kernel": "kernel in compiled loop", "trip": "trip of compiled loop"}


def count_work(ops: Sequence[Op], outputs: Sequence[Value], small_loop_bytes: float) -> Work:
    """A loop whose body touches fewer than `small_loop_bytes` is compiled into one kernel."""
    work: Work = defaultdict(float)
    for kernel in kernels_of(ops, outputs):
        if kernel.root.name in traits.CONTROL_FLOW:
            _count_control_flow(kernel.root, small_loop_bytes, work)
        elif not kernel.is_free:
            _count_kernel(kernel, work)
    return work


def expected_trips(op: Op) -> float:
    """Where the inputs decide, few are assumed: the case in which batching would lose."""
    loop, ranges = Loop(op), Ranges()
    if loop.trips is not None:
        return loop.trips
    most = ranges.most_trips(loop)
    if loop.bound is None or most is None:
        return _FEW_TRIPS
    ends = (loop.bound.limit, loop.counters[loop.bound.position].start)
    is_triangular = all(end.constant is not None or ranges.exactly(end) is not None for end in ends)
    return most / 2 if is_triangular else min(most, _FEW_TRIPS)


def _count_control_flow(op: Op, small_loop_bytes: float, work: Work) -> None:
    is_loop = op.name == traits.WHILE
    blocks = op.blocks[1:] if is_loop else op.blocks
    times = expected_trips(op) if is_loop else 1 / len(blocks)
    for block in blocks:
        inner = count_work(block.ops, block.returns, small_loop_bytes)
        inner["trip"] += 1
        is_small = is_loop and inner[TOUCHED] < small_loop_bytes
        is_small &= not any(inner[kind] for kind in _NEVER_IN_ONE_KERNEL)
        for kind, amount in inner.items():
            total = amount if kind in (TOUCHED, FLOPS) else amount * times
            work[_COMPILED_IN.get(kind, kind) if is_small else kind] += total
    if is_loop:  # a constant that the loop writes into has to be made first
        work["filled byte"] += sum(v.type.bytes for v in op.operands if v.made_by(CONSTANT))


def _count_kernel(kernel: Kernel, work: Work) -> None:
    root, members = kernel.root, set(kernel.ops)
    reads: dict[object, int] = {}
    for op in kernel.ops:
        for value in op.operands[_is_in_place(op) :]:
            if value.op not in members and not value.made_by(CONSTANT):
                is_part = op.name in READS and value is op.operands[0]
                reads[op if is_part else value] = (op.result if is_part else value).type.bytes
    update = root.operands[1 if root.name == traits.UPDATE_SLICE else -1 :][:1]
    written = [value.type.bytes for value in (update if _is_in_place(root) else root.results)]
    touched = sum(reads.values()) + sum(written)
    own = count_ops(kernel)
    is_library = kernel.in_library or "library call" in own
    is_threaded = not is_library and _is_threaded(root, own[FLOPS], touched)
    work[TOUCHED] += touched
    work["library byte" if is_library else "threaded byte" if is_threaded else "byte"] += touched
    work["updated byte"] += sum(written) * _is_in_place(root)
    work["fresh byte"] += sum(size for size in written if size > _LAST_CACHE_BYTES)
    work["library call" if kernel.in_library else "kernel"] += 1
    work["threaded kernel"] += is_threaded
    for kind, amount in own.items():
        is_shared = is_threaded and kind.startswith(("vector", "element", "slow", "strided"))
        work[kind] += amount * (_THREADED_SHARE if is_shared else 1)


def _is_threaded(root: Op, flops: float, touched: int) -> bool:
    """XLA splits a kernel if each thread gets enough arithmetic, or else enough bytes."""
    if root.name not in traits.ELEMENTWISE | traits.MOVES | {traits.REDUCE} or _is_in_place(root):
        return False
    return flops + 10 * touched >= 200_000 if flops > touched else touched >= 2**19


def _is_in_place(op: Op) -> bool:
    return op.name in WRITES and len(op.results) == 1
