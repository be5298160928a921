"""Finds chains, and those among them that the cost model expects fusion to slow down."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from hloeval.ir import traits
from hloeval.ir.graph import Block, Op, Value
from hloeval.passes.core.choice import surroundings
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.core.target import SlowedKernel

LINKS = traits.ELEMENTWISE | {traits.RESHAPE, "stablehlo.bitcast_convert"}
_FORCED_LINKS = 3
"""What --force takes for a chain. It would else store nearly every value."""


def makers(op: Op) -> Iterator[Op]:
    return (value.op for value in op.operands if value.op and value.size > 1)


def chain(start: Op, neighbours: Callable[[Op], Iterable[Op]] = makers) -> Iterator[Op]:
    """The elementwise ops that are connected to it, by breadth-first search."""
    found, seen = [start], {start}
    for link in found:
        yield link
        for op in neighbours(link):
            if op not in seen and op.name in LINKS and op.plain and op.parent is start.parent:
                seen.add(op)
                found.append(op)


class _Slowed(dict[Block, dict[Value, SlowedKernel]]):
    """The cost model is asked once about each block. A change shows in the next run of the pass."""


def slowed_kernel(links: Iterable[Op], rewriter: Rewriter) -> SlowedKernel | None:
    """One in which a barrier after one of these ops may pay."""
    if rewriter.target.barrier_call is None:
        return None
    found = next(filter(None, (_kernel_of(link, rewriter) for link in links)), None)
    if found and rewriter.is_partitioned:
        rewriter.decline("the module is sharded")
    return found


def _kernel_of(link: Op, rewriter: Rewriter) -> SlowedKernel | None:
    if rewriter.force:
        is_chain = len(list(islice(chain(link), _FORCED_LINKS))) == _FORCED_LINKS
        return SlowedKernel([link], [link.result]) if is_chain else None
    blocks, costs, block = rewriter.analysis(_Slowed), rewriter.target.costs, link.parent
    assert block is not None
    if block not in blocks:
        around = surroundings(link, costs, other_flops=0, is_final=True)
        kernels = costs.slowed_kernels(block.ops, block.returns, around)
        blocks[block] = {value: kernel for kernel in kernels for value in kernel.values}
    kernel = blocks[block].get(link.result)
    return None if kernel is None or any(op.erased for op in kernel.ops) else kernel
