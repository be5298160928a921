"""Carried values that need not be carried."""

from hloeval.ir import ops, traits
from hloeval.ir.builders import build, reductions, views
from hloeval.ir.drafts import inputs_of, producers, signature, substitute
from hloeval.ir.graph import CONSTANT, Op, Value
from hloeval.passes.analysis.loops import Loop
from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.analysis.trips import count_as, draft_trip_count, induction_value
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.while_noop.rebuild import drop_carried, open_loop


@matches(traits.WHILE, any_types=True)
def unchanged_carry(op: Op, rewriter: Rewriter) -> None:
    """a carried value that is yielded as it came -> its initial value"""
    loop = open_loop(op)
    finals = {
        p: value
        for p, value in enumerate(op.operands)
        if loop.is_unchanged(p) and not value.type.opaque
    }
    if finals:
        drop_carried(loop, rewriter, finals)


@matches(traits.WHILE, any_types=True)
def dead_carry(op: Op, rewriter: Rewriter) -> None:
    """carried values that reach no used result, no condition and no effect -> nothing"""
    loop, ranges = open_loop(op), rewriter.analysis(Ranges)
    pending = [loop.body.returns[r.index] for r in op.results if r.user_count or r.type.opaque]
    pending += [*loop.condition.returns, *(a for a in loop.body.arguments if a.type.opaque)]
    inner_ops = [inner for block in op.blocks for inner in block.ops]
    live_ops = {inner for inner in inner_ops if not ranges.is_removable(inner)}
    pending += [value for inner in live_ops for value in inputs_of(inner)]
    live = {result.index for result in op.results if result.user_count}
    while pending:
        value = pending.pop()
        if value.defining_block not in op.blocks:
            continue
        if value.op is None and value.index not in live:
            live.add(value.index)
            pending.append(loop.body.returns[value.index])
        elif value.op is not None and value.op not in live_ops:
            live_ops.add(value.op)
            pending += inputs_of(value.op)
    if finals := {p: value for p, value in enumerate(op.operands) if p not in live}:
        drop_carried(loop, rewriter, finals, frozenset(inner_ops) - live_ops)


@matches(traits.WHILE, any_types=True)
def duplicate_carry(op: Op, rewriter: Rewriter) -> None:
    """two carried values that start and change alike, or counters a constant apart -> one"""
    loop = open_loop(op)
    mapping: dict[Value, Value] = {}
    distinct: dict[object, list[int]] = {}
    for position in sorted(
        range(len(op.results)), key=lambda p: not loop.condition.arguments[p].user_count
    ):
        if op.operands[position].type.opaque is not None:
            continue
        others = distinct.setdefault(_start(loop, position), [])
        twin = next((other for other in others if _change_alike(loop, other, position)), None)
        if twin is None:
            others.append(position)
        else:
            gap = _gap(op.operands[position], op.operands[twin])
            for values in (op.results, *(block.arguments for block in op.blocks)):
                if values[position].user_count and not (gap and values is op.results):
                    twin_value = values[twin]
                    mapping[values[position]] = (
                        build.add(twin_value, build.like(twin_value, gap)) if gap else twin_value
                    )
    for block in op.blocks:
        own = {old: new for old, new in mapping.items() if old.block is block}
        if any(user is not block.terminator for old in own for user in old.users):
            rewriter.replace_uses(own, before=block.all_ops[0])
    if own := {old: new for old, new in mapping.items() if old.op is op}:
        rewriter.replace_uses(own, before=op)


def _start(loop: Loop, position: int) -> object:
    """Equal for values that start alike, or for counters of one step that start at constants."""
    initial = loop.op.operands[position]
    if position in loop.induction_variables:
        start = None if build.integer_of(initial) is not None else initial
        return initial.type, start, loop.induction_variables[position].step
    return signature(initial.op) if initial.op and initial.op.name == CONSTANT else initial


def _change_alike(loop: Loop, first: int, second: int) -> bool:
    """The step of an induction: if the two are equal, the same ops give their next values."""
    if first in loop.induction_variables:
        return True
    body = loop.body
    equal = {body.arguments[first], body.arguments[second]}
    pending, seen = [(body.returns[first], body.returns[second])], set()
    while pending:
        a, b = pair = pending.pop()
        if a is b or pair in seen or {a, b} == equal:
            continue
        seen.add(pair)
        if a.op is None or b.op is None or a.index != b.index:
            return False
        if any(
            op.parent is not body or op.blocks or not traits.is_simple(op) for op in (a.op, b.op)
        ):
            return False
        if signature(a.op) != signature(b.op) or len(a.op.operands) != len(b.op.operands):
            return False
        pending += zip(a.op.operands, b.op.operands, strict=True)
    return True


def _gap(a: Value, b: Value) -> int:
    first, second = build.integer_of(a), build.integer_of(b)
    return 0 if first is None or second is None else first - second


@matches(traits.WHILE, any_types=True)
def closed_form(op: Op, rewriter: Rewriter) -> None:
    """the result of for i: s += c -> s + trips * c; of for i: v = f(i) -> f(last i)"""
    loop, ranges = open_loop(op), rewriter.analysis(Ranges)
    used = [result for result in op.results if result.user_count and not result.type.opaque]
    if not used or (count := draft_trip_count(loop, ranges)) is None:
        return
    forms = {result: _final(loop, result.index, count, rewriter) for result in used}
    if found := {result: form for result, form in forms.items() if form is not None}:
        rewriter.replace_uses(found, before=op)


def _final(loop: Loop, position: int, count: Value, rewriter: Rewriter) -> Value | None:
    if position in loop.induction_variables:
        return induction_value(loop, position, count)
    own, new = loop.body.arguments[position], loop.body.returns[position]
    initial = loop.op.operands[position]
    final = _repeated(loop, own, new, count, rewriter.may_reassociate(own.dtype))
    if final is None:
        final = _last_trip(loop, own, new, count)
    if final is None or loop.trip_count:
        return final
    if loop.trip_count == 0:
        return initial
    assert loop.bound is not None  # or there would be no count
    counter, direction, limit, _ = loop.bound
    first, last = (views.reshape(end, ()) for end in (loop.op.operands[counter], limit))
    return ops.select(ops.compare(direction, first, last), final, initial)


def _repeated(
    loop: Loop, own: Value, new: Value, count: Value, may_reassociate: bool
) -> Value | None:
    """The same invariant, combined with the value once or more."""
    op, initial = new.made_by(*traits.ASSOCIATIVE, traits.SUBTRACT), loop.op.operands[own.index]
    if op is None or own not in op.operands[: 1 if op.name == traits.SUBTRACT else 2]:
        return None
    term = op.operands[op.operands[0] is own]
    if not _is_invariant(loop, term):
        return None
    (term,) = substitute([term], {}, loop.body)
    if reductions.is_idempotent(op.name, own.dtype):
        return ops.elementwise(op.name, initial, term)
    if op.name == traits.XOR:
        is_odd = ops.compare(
            "NE", ops.elementwise(traits.AND, count, build.like(count, 1)), build.like(count, 0)
        )
        return ops.select(is_odd, ops.elementwise(op.name, initial, term), initial)
    # Narrow floats stop growing after a few hundred trips, and (n + 0j) * inf is not a sum.
    is_countable = own.dtype.kind in "iu" or (own.dtype.kind == "f" and own.dtype.itemsize >= 4)
    if op.name == traits.MULTIPLY or not is_countable or not may_reassociate:
        return None
    times = views.broadcast(count_as(count, own.dtype), own.shape)
    return ops.elementwise(op.name, initial, build.multiply(term, times))


def _is_invariant(loop: Loop, value: Value) -> bool:
    return _arguments_behind(loop, [value]) == set()


def _arguments_behind(loop: Loop, values: list[Value]) -> set[Value] | None:
    """None unless all ops on the way may be run outside the loop."""
    ops = producers(values, lambda value: value.defining_block is loop.body)
    inputs = [*values, *(value for op in ops for value in inputs_of(op))]
    return {v for v in inputs if v.block is loop.body} if all(map(traits.is_simple, ops)) else None


def _last_trip(loop: Loop, own: Value, new: Value, count: Value) -> Value | None:
    """What the last trip alone decides: a function of counters, or its writes to fixed places."""
    sources: list[Value] = []
    buffer = new
    while (write := buffer.made_by(traits.UPDATE_SLICE)) and write.parent is loop.body:
        if not all(_is_invariant(loop, start) for start in write.operands[2:]):
            break
        buffer, sources = write.operands[0], [*sources, write.operands[1]]
    arguments = _arguments_behind(loop, sources if buffer is own else [new])
    if arguments is None or any(
        argument.index not in loop.induction_variables for argument in arguments
    ):
        return None
    mapping = {a: induction_value(loop, a.index, _minus_one(count)) for a in arguments}
    return substitute([new], mapping | {own: loop.op.operands[own.index]}, loop.body)[0]


def _minus_one(count: Value) -> Value:
    number = build.integer_of(count)
    return (
        build.subtract(count, build.like(count, 1))
        if number is None
        else build.like(count, number - 1)
    )


PATTERNS = (unchanged_carry, dead_carry, duplicate_carry, closed_form)
