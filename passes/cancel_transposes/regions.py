"""Transposes around elementwise work, and in front of a dot."""

from collections.abc import Collection, Sequence

from hloeval.ir import ops, traits
from hloeval.ir.attributes import Dims
from hloeval.ir.builders import views
from hloeval.ir.drafts import is_unplaced, producers
from hloeval.ir.graph import Op, Value
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.transposed import IN_ANY_LAYOUT, permuted_op


class _Tried(set[tuple[Op, Dims]]):
    """A region has many transposes at its edge. It is priced once for each permutation."""


@matches(traits.TRANSPOSE)
def transpose_region(op: Op, rewriter: Rewriter) -> None:
    """transpose(f(transpose(x), transpose(y))) -> f(x, y)"""
    order, last = op["permutation"], op.operands[0].made_by(*IN_ANY_LAYOUT)
    tried = rewriter.analysis(_Tried)
    if last is None or last.parent is not op.parent or (last, order) in tried:
        return
    region = _region_of(last)
    tried.update((member, order) for member in region)
    inside, back = set(region), tuple(order.index(dim) for dim in range(len(order)))
    turned: dict[Value, Value] = {}
    for member in region:
        for value in member.operands:
            if value not in turned:
                turned[value] = views.transpose(value, order) if value.rank else value
        turned[member.result] = permuted_op(member, [turned[v] for v in member.operands], order)
    restored = {m: views.transpose(turned[m.result], back) for m in region}
    users = {user: m for m in region for user in m.result.users if user not in inside}
    exits = [user for user in users if user.name == traits.TRANSPOSE]
    ends = {e.result: views.transpose(restored[users[e]], e["permutation"]) for e in exits}
    results = [restored[m] for m in region if not {*inside, *exits}.issuperset(m.result.users)]
    # An exit that leads back into the region stays a transpose, as in `x == transpose(x)`.
    results += [restored[users[each]] for each in exits if not inside.isdisjoint(each.result.users)]
    entries = dict.fromkeys(
        value.op
        for member in region
        for value in member.operands
        if value.op and value.op.name == traits.TRANSPOSE and inside.issuperset(value.users)
        if value.op not in exits
    )
    old = [*entries, *region, *exits]
    absorbed = {new for value, new in ends.items() if _only_for_dots(value)}
    drafts = producers([*ends.values(), *results], is_unplaced)
    old_absorbed = {each.result for each in old if _only_for_dots(each.result)}
    if _transposed(drafts, absorbed) >= _transposed(old, old_absorbed):
        return
    _choose(op, "as it lies", old, ends, results, rewriter)
    for member in region:
        rewriter.insert(turned[member.result], before=member)
    for member in reversed(region):
        if not member.erased:
            rewriter.replace(member, restored[member])


@matches(traits.CONCATENATE)
def concatenate_for_dot(op: Op, rewriter: Rewriter) -> None:
    """dot(concatenate(transpose(x), transpose(y)), w) -> dot(transpose(concatenate(x, y)), w)"""
    if not _only_for_dots(op.result):
        return
    parts = [part for value in op.operands if (part := value.made_by(traits.TRANSPOSE))]
    if len(parts) < len(op.operands) or len({part["permutation"] for part in parts}) > 1:
        return
    order = parts[0]["permutation"]
    joined = ops.concatenate([part.operands[0] for part in parts], order[op["dimension"]])
    result = views.transpose(joined, order)
    freed = [part for part in dict.fromkeys(parts) if set(part.result.users) == {op}]
    if not freed:
        return
    _choose(op, "joined first", [*freed, op], {op.result: result}, [], rewriter)
    rewriter.replace(op, result)


def _choose(
    op: Op,
    name: str,
    old: list[Op],
    ends: dict[Value, Value],
    others: list[Value],
    rewriter: Rewriter,
) -> None:
    """The dots that read `ends` are priced too, since a dot may absorb a transpose."""
    read = [value for value in ends if _only_for_dots(value)]
    dots = list(dict.fromkeys(dot for value in read for dot in value.users))
    results = [new for value, new in ends.items() if value not in read]
    results += [ops.clone(dot, [ends.get(v, v) for v in dot.operands]).result for dot in dots]
    rewriter.choose(op, {name: lambda: [*results, *others]}, replaces=[*old, *dots], context=dots)


def _only_for_dots(value: Value) -> bool:
    block = value.defining_block
    return all(user.name == traits.DOT and user.parent is block for user in value.users)


def _region_of(op: Op) -> list[Op]:
    """All that is connected to it through ops that work in any layout, in order."""
    found = {op}
    pending = [op]
    for member in pending:
        sources = (value.op for value in member.operands if value.rank)
        for other in (*sources, *member.result.users):
            if other and other not in found and other.name in IN_ANY_LAYOUT:
                if other.plain and other.parent is op.parent and other.result.size:
                    found.add(other)
                    pending.append(other)
    assert op.parent is not None
    return [each for each in op.parent.ops if each in found] if len(found) > 1 else [op]


def _transposed(some: Sequence[Op], absorbed: Collection[Value]) -> tuple[int, int]:
    """The elements that no dot absorbs, then all. Each rewrite lowers this, so rewriting ends."""
    results = [op.result for op in some if op.name == traits.TRANSPOSE]
    return sum(x.size for x in results if x not in absorbed), sum(x.size for x in results)
