"""How XLA is likely to fuse ops into kernels. The generic target borrows these rules of the CPU."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import starmap
from typing import TypeAlias

from hloeval.ir import traits
from hloeval.ir.builders import reductions, views
from hloeval.ir.drafts import inputs_of, is_expansion
from hloeval.ir.graph import CONSTANT, Op, Value
from hloeval.passes.analysis.accesses import READS, WRITES
from hloeval.passes.targets.bugs.large_reduces import LIBRARY_ELEMENTS

SLOW = frozenset(f"stablehlo.{name}" for name in ("divide", "remainder", "rsqrt", "sqrt"))
TREE_WIDTH = 32
"""Outside the library a longer reduce becomes a tree, with a kernel for each level."""
_MOST_HOMES = 4
"""An op that more kernels need is taken to be stored."""
_MOVES = traits.MOVES - {traits.UPDATE_SLICE} | {"stablehlo.bitcast_convert"}
_FUSIBLE = traits.ELEMENTWISE | traits.BROADCASTING | _MOVES
_FUSING = _FUSIBLE | {traits.REDUCE, traits.UPDATE_SLICE}
_FREE = (traits.RESHAPE, CONSTANT, "stablehlo.optimization_barrier")
_IN_LIBRARY = traits.ELEMENTWISE | {traits.BROADCAST, traits.RESHAPE, CONSTANT}


@dataclass(eq=False)
class Kernel:
    """Computes and stores the results of its root."""

    root: Op
    in_library: bool
    """A large float reduce goes to a library, with the elementwise ops before it."""
    ops: list[Op] = field(default_factory=list)
    """The root first."""
    is_absorbed: bool = False
    """It is a transpose that costs the dots behind it nothing."""

    @property
    def is_free(self) -> bool:
        return self.is_absorbed or all(op.name in _FREE for op in self.ops)

    def read_bytes(self) -> int:
        """A slice reads only its part, and an update in place does not read its buffer."""
        members, reads = set(self.ops), dict[object, int]()
        for op in self.ops:
            for value in op.operands[is_in_place(op) :]:
                if value.op not in members and not value.made_by(CONSTANT):
                    is_part = op.name in READS and value is op.operands[0]
                    reads[op if is_part else value] = (op.result if is_part else value).type.bytes
        return sum(reads.values())

    def written_bytes(self) -> list[int]:
        root = self.root
        update = root.operands[1 if root.name == traits.UPDATE_SLICE else -1 :][:1]
        return [value.type.bytes for value in (update if is_in_place(root) else root.results)]


_Use: TypeAlias = tuple[Op, Kernel]
"""A user, and a kernel that it is part of."""


def is_in_place(op: Op) -> bool:
    return op.name in WRITES and len(op.results) == 1


def kernels_of(ops: Sequence[Op], outputs: Sequence[Value]) -> list[Kernel]:
    """In the order of `ops`. Loops and branches are kernels of one op."""
    consumers: dict[Op | None, list[_Use]] = defaultdict(list)
    stored = {value.op for value in outputs}
    kernels, repeated = [], set[Op]()
    for op in reversed(ops):
        if op.name == CONSTANT:
            continue
        uses = consumers.pop(op, ())
        homes, is_repeated = list[Kernel](), False
        for user, kernel in uses:
            if not homes or (len(homes) <= _MOST_HOMES and kernel not in homes):
                homes.append(kernel)
            is_repeated = is_repeated or user in repeated
        if op in stored or not _fuses(op, uses, len(homes), is_repeated):
            joins = op.name in traits.ELEMENTWISE and any(home.in_library for _, home in uses)
            is_absorbed = op not in stored and _is_absorbed(op, uses)
            homes = [Kernel(op, joins or _is_library_reduce(op), is_absorbed=is_absorbed)]
            kernels += homes
        if (is_repeated and homes[0].root is not op) or is_expansion(op):
            repeated.add(op)
        inputs = inputs_of(op) if op.blocks else op.operands
        for kernel in homes:
            kernel.ops.append(op)
            use = op, kernel
            for value in inputs:
                consumers[value.op].append(use)
    return kernels[::-1]


def _fuses(op: Op, uses: Sequence[_Use], kernels: int, is_repeated: bool) -> bool:
    """`is_repeated` says that a broadcast follows in one of its kernels."""
    if op.name not in _FUSIBLE or not op.plain or not uses or kernels > _MOST_HOMES:
        return False
    for user, kernel in uses:
        is_buffer = user.name == traits.UPDATE_SLICE and user.operands[0] is op.result
        is_tree = user.name == traits.REDUCE and not kernel.in_library and _is_tree(user)
        if is_buffer or is_tree or kernel.is_absorbed:
            return False
        if kernel.in_library and op.name not in _IN_LIBRARY:
            return False
        if kernel.root.name not in _FUSING and not (op.name == traits.RESHAPE and kernel.is_free):
            return False
    if op.name in traits.MOVES:
        return True
    is_costly = op.name in traits.TRANSCENDENTAL or op.name in SLOW
    if op.result.size == 1 and not is_costly:
        return True
    if is_repeated and (is_costly or any(kernel.in_library for _, kernel in uses)):
        return False
    return kernels == 1 or not (is_costly or op.result.size >= LIBRARY_ELEMENTS)


def _is_absorbed(op: Op, uses: Sequence[_Use]) -> bool:
    """A dot reads a matrix in either layout. Any other operand it transposes in any case."""
    if op.name != traits.TRANSPOSE or not uses or any(user.name != traits.DOT for user, _ in uses):
        return False
    sides = ((user, user.operands.index(op.result)) for user, _ in uses)
    return len(views.long_dims(op.result.shape)) == 2 or not any(starmap(lies_as_matrix, sides))


def lies_as_matrix(dot: Op, side: int) -> bool:
    """Whether this operand has its batch first, and its summed and its free dimensions together."""
    dims = dot["dot_dimension_numbers"]
    shared = (dims.lhs_batching_dimensions, dims.rhs_batching_dimensions)[side]
    summed = (dims.lhs_contracting_dimensions, dims.rhs_contracting_dimensions)[side]
    long = views.long_dims(dot.operands[side].shape)
    roles = "".join("b" if dim in shared else "s" if dim in summed else "f" for dim in long)
    return re.fullmatch("b*(s*f*|f*s*)", roles) is not None


def _is_tree(reduce: Op) -> bool:
    sizes = (reduce.operands[0].shape[dim] for dim in reduce["dimensions"])
    return len(reduce.results) == 1 and max(sizes, default=1) > TREE_WIDTH


def _is_library_reduce(op: Op) -> bool:
    if op.name != traits.REDUCE or op.operands[0].size < LIBRARY_ELEMENTS:
        return False
    is_plain = reductions.combiner_of(op.blocks[0]) in (traits.ADD, traits.MAXIMUM, traits.MINIMUM)
    return is_plain and op.operands[0].dtype.kind == "f"
