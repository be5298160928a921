"""Counts the kinds of work that ops amount to on a CPU. The model puts a price on each kind."""

from collections import defaultdict
from collections.abc import Sequence

from hloeval.ir import traits
from hloeval.ir.graph import CONSTANT, Block, Op
from hloeval.passes.analysis.trips import expected_trips
from hloeval.passes.targets.cpu.kinds import Work
from hloeval.passes.targets.cpu.op_work import Amounts, copied_across, count_ops
from hloeval.passes.targets.cpu.slowdowns import OPS_A_POLYNOMIAL, POLYNOMIALS, slowdowns
from hloeval.passes.targets.fusion import Kernel, is_in_place, kernels_of
from hloeval.passes.targets.sizes import static_flops

_THREADED_SHARE = 0.6
"""Of its arithmetic, what a kernel that is split among threads takes in time."""
_SPLIT = traits.ELEMENTWISE | traits.MOVES | {traits.REDUCE}
_LAST_CACHE_BYTES = 2**24
_NEVER_IN_ONE_KERNEL = (
    Work.LIBRARY_CALL,
    Work.LAPACK_CALL,
    Work.SCATTERED_ROW,
    Work.SORTED_ELEMENT,
    Work.OTHER_ELEMENT,
    Work.THREADED_KERNEL,
)
_SHARED_BY_THREADS = frozenset(
    kind for kind in Work if kind.name.startswith(("VECTOR", "ELEMENT", "SLOW", "STRIDED"))
)
_COMPILED_IN = {Work.KERNEL: Work.KERNEL_IN_COMPILED_LOOP, Work.TRIP: Work.TRIP_OF_COMPILED_LOOP}
_STATIC = (Work.TOUCHED, Work.FLOPS, Work.CODE)
_OPS_A_KERNEL = 50
"""A kernel takes as long to compile as this many more ops in one."""
_OPS_A_FUNCTION = 20
_ONLY_IN_THE_RUNTIME = (Work.CARRIED_VALUE, Work.INITIAL_VALUE, Work.KERNEL_IN_A_GRAPH)
IN_TURN, _SMALL_BUFFER_BYTES = 8, 512
"""XLA runs kernels one after another if they are this few, or all this small. Otherwise it follows
the graph of their dependences, on a thread pool."""


def count_work(kernels: Sequence[Kernel], small_loop_bytes: float, stalls: bool = False) -> Amounts:
    """A loop whose body touches fewer than `small_loop_bytes` is compiled into one kernel."""
    work: Amounts = defaultdict(float)
    for kernel in kernels:
        if kernel.root.name in traits.CONTROL_FLOW:
            _count_control_flow(kernel.root, small_loop_bytes, work)
        elif not kernel.is_free:
            _count_kernel(kernel, stalls, work)
        work[Work.COPIED_ACROSS] += copied_across(kernel.root)
    return work


def _count_control_flow(op: Op, small_loop_bytes: float, work: Amounts) -> None:
    is_loop = op.name == traits.WHILE
    blocks = op.blocks[1:] if is_loop else op.blocks
    lightest = blocks[0] if is_loop else min(blocks, key=_weight)
    for block in blocks:
        # The data may always pick the lightest branch, and a rewrite must not lose then.
        times = expected_trips(op) if is_loop else float(block is lightest)
        kernels = [each for each in kernels_of(block.ops, block.returns) if not each.is_free]
        inner = count_work(kernels, small_loop_bytes)
        inner[Work.TRIP] += 1
        inner[Work.CARRIED_VALUE] += len(block.returns)
        inner[Work.CARRIED_BYTE] += sum(  # XLA copies what it cannot update in place
            value.type.bytes for value in block.returns if value.op and not is_in_place(value.op)
        )
        for value in () if is_loop else block.returns:
            if value.op is None or value.op.parent is not block:  # a branch copies what it hands on
                inner[Work.KERNEL] += 1
                inner[Work.BYTE] += 2 * value.type.bytes
        largest = max((size for each in kernels for size in each.written_bytes()), default=0)
        if len(kernels) + len(block.returns) > IN_TURN and largest > _SMALL_BUFFER_BYTES:
            inner[Work.KERNEL_IN_A_GRAPH] += len(kernels)
        is_small = is_loop and (inner[Work.TOUCHED] < small_loop_bytes or op.get(traits.ONE_KERNEL))
        is_small = is_small and not any(inner[kind] for kind in _NEVER_IN_ONE_KERNEL)
        if is_small and op.get(traits.ONE_KERNEL):  # an older code generator writes such a kernel
            inner[Work.ONE_KERNEL_BYTE] += inner[Work.BYTE]
            inner[Work.ONE_KERNEL_FUNCTION] += inner[Work.VECTOR_FUNCTION]
            inner[Work.ONE_KERNEL_PAIR] += inner[Work.ELEMENT_OF_A_PAIRED_REDUCE]
        for kind in _ONLY_IN_THE_RUNTIME if is_small else ():
            inner.pop(kind, None)
        for kind, amount in inner.items():
            total = amount if kind in _STATIC else amount * times
            work[_COMPILED_IN.get(kind, kind) if is_small else kind] += total
    if is_loop:  # XLA copies each initial value, or makes it if it is a constant
        work[Work.INITIAL_VALUE] += len(op.operands)
        work[Work.CODE] += _OPS_A_KERNEL * len(op.operands) / 2
        work[Work.FILLED_BYTE] += sum(v.type.bytes for v in op.operands if v.made_by(CONSTANT))


def _weight(branch: Block) -> float:
    functions = (op for op in branch.ops if op.name in traits.TRANSCENDENTAL and op.plain)
    return static_flops(branch.ops) + _OPS_A_FUNCTION * sum(op.result.size for op in functions)


def _count_kernel(kernel: Kernel, stalls: bool, work: Amounts) -> None:
    root, written = kernel.root, kernel.written_bytes()
    touched = kernel.read_bytes() + sum(written)
    own = count_ops(kernel)
    is_library = kernel.in_library or Work.LIBRARY_CALL in own
    written_out = (op for op in kernel.ops if op.name in POLYNOMIALS and op.plain)
    flops = own[Work.FLOPS] + OPS_A_POLYNOMIAL * sum(op.result.size for op in written_out)
    is_threaded = not is_library and _is_threaded(root, flops, touched)
    work[Work.TOUCHED] += touched
    work[Work.CODE] += _OPS_A_KERNEL + len(kernel.ops)
    work[Work.LIBRARY_BYTE if is_library else Work.THREADED_BYTE if is_threaded else Work.BYTE] += (
        touched
    )
    work[Work.UPDATED_BYTE] += sum(written) * is_in_place(root)
    work[Work.FRESH_BYTE] += sum(size for size in written if size > _LAST_CACHE_BYTES)
    work[Work.LIBRARY_CALL if kernel.in_library else Work.KERNEL] += 1
    work[Work.THREADED_KERNEL] += is_threaded
    for lost in slowdowns(kernel, stalls).values():
        for kind, amount in lost.items():
            own[kind] += amount
    for kind, amount in own.items():
        is_shared = is_threaded and kind in _SHARED_BY_THREADS
        work[kind] += amount * (_THREADED_SHARE if is_shared else 1)


def _is_threaded(root: Op, flops: float, touched: int) -> bool:
    """XLA splits a kernel if each thread gets enough arithmetic, or else enough bytes."""
    if root.name not in _SPLIT or is_in_place(root):
        return False
    return flops + 10 * touched >= 200_000 if flops > touched else touched >= 2**19
