"""The pass `store_chains`: a long elementwise chain gets a kernel of its own.

XLA's CPU backend fuses cheap ops with their neighbours, however many there are. Before a broadcast
it then computes them again for every row, and before a pad it does not vectorize them. That matters
once `unroll` has made a chain of hundreds of ops: a random mask for 300 columns would be drawn
anew for each row that it is applied to. A fusion barrier at the end of the chain prevents it.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from math import ceil

from hloeval.ir import ops, traits
from hloeval.ir.builders import build, views
from hloeval.ir.graph import Op, Value
from hloeval.passes import inline, simplify
from hloeval.passes.analysis.positions import iota_strides, is_position
from hloeval.passes.core.patterns import Pass, matches
from hloeval.passes.core.rewriter import Rewriter

_LINKS = traits.ELEMENTWISE | {traits.RESHAPE, "stablehlo.bitcast_convert"}
_REARRANGING = traits.op_names(
    "stablehlo",
    "broadcast_in_dim dynamic_slice gather pad reduce_window reverse slice transpose",
)
_SCALAR = ("stablehlo.pad", traits.REDUCE, traits.REDUCE_WINDOW)
"""What XLA fuses into these runs an element at a time. That is dear for even a few functions."""
_AWKWARD_ROWS = frozenset(range(3, 32)) - {4, 8, 16}
"""LLVM vectorizes a long chain only along its rows, unless their length divides a vector's."""
_OPS_A_BARRIER = 25
"""It takes so many ops of a flattened chain to pay for each value that is stored."""


@dataclass(frozen=True)
class Options:
    min_ops: int = 32
    min_work: int = 4096
    """Ops times elements. Below either limit, one more kernel costs more than it saves."""


@matches(*_REARRANGING, traits.REDUCE, *traits.TRANSCENDENTAL)
def store_chain_result(op: Op, rewriter: Rewriter) -> None:
    """pad(f(g(h(x)))) -> pad(barrier(f(g(h(x))))), and so before other moves, or a function"""
    if op.name == traits.REDUCE and len(op.results) == 1:  # unlike an argmax, it is vectorized
        return
    for value in op.operands:
        if (last := value.made_by(*_LINKS)) is None or value.size <= 1:
            continue
        users = list(dict.fromkeys(value.users))
        read = sum(map(_elements_read, users))
        chain = (link for link in _chain(last, _makers) for _ in range(_weight(link, op)))
        # Of a chain that is only read in part, XLA computes only that part.
        if read >= value.size and _pays(chain, read, rewriter):
            stored = _barrier(value, rewriter)
            rewriter.insert(stored, after=last)
            for user in users:
                for position in (at for at, each in enumerate(user.operands) if each is value):
                    rewriter.set_operand(user, position, stored)


class _Tried(set[Op]):
    """A chain is looked at once, and not from each of its ops."""


@matches(*_LINKS - {traits.RESHAPE})
def flatten_short_rows(op: Op, rewriter: Rewriter) -> None:
    """f(g(h(x))) on rows of 3 -> the same on one dimension, between barriers"""
    shape, size = op.result.shape, op.result.size
    sizes = views.squeezed(shape)
    if len(sizes) < 2 or sizes[-1] not in _AWKWARD_ROWS or op.parent is None:
        return

    def fits(link: Op) -> bool:
        if link.name not in _LINKS or link.name == traits.RESHAPE or iota_strides(link.result):
            return False
        return {value.shape for value in (*link.operands, link.result)} <= {shape, ()}

    tried = rewriter.analysis(_Tried)
    if op in tried or not fits(op):
        return
    inside = set(_chain(op, lambda link: filter(fits, (*_makers(link), *link.result.users))))
    tried |= inside
    if not _pays(inside, size, rewriter):
        return
    chain = [link for link in op.parent.ops if link in inside]
    used = dict.fromkeys(value for link in chain for value in link.operands)
    inputs = [value for value in used if value.rank and value.op not in inside]
    stored = [value for value in inputs if not (_is_uniform(value) or is_position(value))]
    outputs = [link for link in chain if not inside.issuperset(link.result.users)]
    if not rewriter.force and len(chain) < _OPS_A_BARRIER * (len(stored) + len(outputs)):
        rewriter.decline("the chain has too many inputs and outputs, each of which is then stored")
    flat = {value: views.reshape(value, (size,)) for value in inputs}
    flat |= {value: build.iota((size,), 0, value.dtype) for value in filter(is_position, inputs)}
    flat |= {value: _barrier(flat[value], rewriter) for value in stored}
    for link in chain:
        operands = [flat.get(value, value) for value in link.operands]
        type_ = ops.tensor((size,), link.result.dtype)
        flat[link.result] = ops.clone(link, operands, [type_]).result
        rewriter.insert(flat[link.result], before=link)
    for link in reversed(outputs):
        rewriter.replace(link, ops.reshape(_barrier(flat[link.result], rewriter), shape))


def _weight(link: Op, user: Op) -> int:
    """As how many cheap ops it counts. XLA fuses a function as such only into a scalar kernel."""
    if link.name not in traits.TRANSCENDENTAL or user.name in traits.TRANSCENDENTAL:
        return 1
    is_polynomial = link.name.startswith("chlo.")  # which XLA writes out
    return 32 if is_polynomial else 16 if user.name in _SCALAR else 1


def _is_uniform(value: Value) -> bool:
    return value.splat is not None or views.view_of(value).source.size == 1


def _elements_read(user: Op) -> int:
    """About how many of an operand. An op that moves elements reads as many as it gives."""
    values = user.results if user.name in traits.MOVES else user.operands
    return max(value.size for value in values)


def _makers(op: Op) -> Iterator[Op]:
    return (value.op for value in op.operands if value.op and value.size > 1)


def _chain(start: Op, neighbours: Callable[[Op], Iterable[Op]]) -> Iterator[Op]:
    """The elementwise ops that are connected to it, by breadth-first search."""
    found, seen = [start], {start}
    for link in found:
        yield link
        for op in neighbours(link):
            if op not in seen and op.name in _LINKS and op.plain and op.parent is start.parent:
                seen.add(op)
                found.append(op)


def _pays(chain: Iterable[Op], elements: int, rewriter: Rewriter) -> bool:
    if rewriter.target.barrier_call is None or elements < 2:
        return False
    options = rewriter.options
    length = 3 if rewriter.force else max(options.min_ops, ceil(options.min_work / elements))
    if len(list(islice(chain, length))) < length:
        return False
    if rewriter.is_partitioned:
        rewriter.decline("the module is sharded")
    return True


def _barrier(value: Value, rewriter: Rewriter) -> Value:
    (stored,) = ops.optimization_barrier([value])
    if stored.op and (attributes := rewriter.target.barrier_call):
        (stored,) = rewriter.outline(stored.op, "barrier", attributes)
    return stored


PASS = Pass(
    "store_chains",
    "Give a long elementwise chain a kernel of its own, which is vectorized and runs once.",
    (store_chain_result, flatten_short_rows),
    Options,
    needs=(inline.PASS, simplify.PASS),
    revisits=False,
    is_lowering=True,
)
