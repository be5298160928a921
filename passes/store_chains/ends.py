"""A barrier between a chain and the op that repeats it, or keeps it from being vectorized."""

from functools import cache, partial

from hloeval.ir import traits
from hloeval.ir.drafts import copy_ops
from hloeval.ir.graph import Op, Value
from hloeval.ir.table import op_names
from hloeval.passes.barriers import store_for_users, stored
from hloeval.passes.core.choice import outputs_of
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.store_chains.chains import LINKS, chain, slowed_kernel

_SLOWING = traits.TRANSCENDENTAL | op_names(
    "stablehlo",
    "broadcast_in_dim dynamic_slice gather pad reduce reduce_window reverse slice transpose",
)
_MOST_ALTERNATIVES = 2


class _Tried(set[Op]):
    """The roots of the kernels that have been priced."""


@matches(*_SLOWING)
def store_chain_result(op: Op, rewriter: Rewriter) -> None:
    """pad(f(g(h(x)))) -> pad(barrier(f(g(h(x))))), and so before other moves, or a function"""
    kernel = slowed_kernel(filter(None, map(_last_link, op.operands)), rewriter)
    tried = rewriter.analysis(_Tried)
    if kernel is None or kernel.ops[0] in tried:
        return
    tried.add(kernel.ops[0])
    ends, old = list(filter(None, map(_last_link, kernel.values))), list(reversed(kernel.ops))
    places = {f"barrier after op {old.index(end) + 1}": [end] for end in ends[:_MOST_ALTERNATIVES]}
    if len(ends) > 1:  # in a stencil one barrier gains little
        places[f"barriers after {len(ends)} ops"] = ends
    drafts = {name: cache(partial(_cut, old, set(some))) for name, some in places.items()}
    links = {link for link in chain(ends[0]) if link.name not in traits.TRANSCENDENTAL}
    chosen = rewriter.choose(op, drafts, replaces=old, context=set(old) - links, is_final=True)
    for last in next(places[name] for name, draft in drafts.items() if draft() is chosen):
        store_for_users(last.result, rewriter)


def _last_link(value: Value) -> Op | None:
    """The op that makes it, if a user slows that down. A plain reduce does not, but an argmax."""
    if value.size <= 1 or (last := value.made_by(*LINKS)) is None:
        return None
    users = (user for user in value.users if user.name != traits.REDUCE or len(user.results) > 1)
    return last if any(user.name in _SLOWING for user in users) else None


def _cut(old: list[Op], ends: set[Op]) -> list[Value]:
    """Copies of the ops, with a barrier after each of `ends`."""
    mapping: dict[Value, Value] = {}
    for op in old:
        copy_ops([op], mapping)
        if op in ends:
            mapping[op.result] = stored(mapping[op.result])
    return [mapping[value] for value in outputs_of(old)]
