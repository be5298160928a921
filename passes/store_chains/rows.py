"""A chain on short rows runs on one dimension."""

from collections.abc import Mapping
from functools import partial

from hloeval.ir import ops, traits
from hloeval.ir.builders import build, views
from hloeval.ir.drafts import copy_ops
from hloeval.ir.graph import Op, Value
from hloeval.passes.analysis.positions import iota_strides, is_position
from hloeval.passes.barriers import stored
from hloeval.passes.core.choice import outputs_of
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.store_chains.chains import LINKS, chain, makers, slowed_kernel
from hloeval.passes.targets.cpu.slowdowns import has_awkward_rows


class _Tried(set[Op]):
    """A chain is looked at once, and not from each of its ops."""


@matches(*LINKS - {traits.RESHAPE})
def flatten_short_rows(op: Op, rewriter: Rewriter) -> None:
    """f(g(h(x))) on rows of 3 -> the same on one dimension, between barriers"""
    shape, tried = op.result.shape, rewriter.analysis(_Tried)
    if op in tried or not has_awkward_rows(op.result) or op.parent is None:
        return

    def fits(link: Op) -> bool:
        if link.name not in LINKS or link.name == traits.RESHAPE or iota_strides(link.result):
            return False
        return {value.shape for value in (*link.operands, link.result)} <= {shape, ()}

    if not fits(op):
        return
    found = list(chain(op, lambda link: filter(fits, (*makers(link), *link.result.users))))
    tried |= (inside := set(found))
    if (kernel := slowed_kernel(found, rewriter)) is None:
        return
    context = set(kernel.ops) - inside
    old = [each for each in op.parent.ops if each in inside or each in context]
    flattened = {"flat": partial(_flattened, old, inside)}
    rewriter.choose(op, flattened, replaces=old, context=context, is_final=True)
    links = [link for link in old if link in inside]
    outputs, flat = outputs_of(links), dict[Value, Value]()
    for link in links:
        rewriter.insert(_flat_link(link, flat, {}), before=link)
    for link in reversed([link for link in links if link.result in outputs]):
        rewriter.replace(link, ops.reshape(stored(flat[link.result]), shape))


def _flattened(old: list[Op], links: set[Op]) -> list[Value]:
    """Copies of the ops, with the links among them flat."""
    flat, copies = dict[Value, Value](), dict[Value, Value]()
    for op in old:
        if op in links:
            copies[op.result] = ops.reshape(stored(_flat_link(op, flat, copies)), op.result.shape)
        else:
            copy_ops([op], copies)
    return [copies[value] for value in outputs_of(old)]


def _flat_link(link: Op, flat: dict[Value, Value], copies: Mapping[Value, Value]) -> Value:
    """Its result and its operands join `flat`."""
    for value in link.operands:
        if value.rank and value not in flat:
            flat[value] = _flat_input(value, copies.get(value, value))
    operands = [flat.get(value) or copies.get(value, value) for value in link.operands]
    type_ = ops.tensor((link.result.size,), link.result.dtype)
    flat[link.result] = ops.clone(link, operands, [type_]).result
    return flat[link.result]


def _flat_input(value: Value, copy: Value) -> Value:
    """Without a barrier XLA would move the reshape past the chain."""
    if is_position(value):
        return build.iota((value.size,), 0, value.dtype)
    flat = views.reshape(copy, (value.size,))
    is_uniform = value.splat is not None or views.view_of(value).source.size == 1
    return flat if is_uniform else stored(flat)
