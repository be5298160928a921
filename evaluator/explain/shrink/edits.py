"""Edits that make a module smaller. They need not keep its meaning, nor even its validity."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

from jaxlib.mlir import ir

from hloeval.ir.raw import (
    CONSTANTS,
    CONTROL_FLOW,
    blocks,
    body,
    is_used,
    operations,
    rebuilt,
    replace_by_region,
    replace_op,
    returned,
    set_returned,
    statements,
    terminator,
)

Edit: TypeAlias = Callable[[ir.Operation], None]
"""Changes `@main`. Ops are named by their place in `editable(main)`."""

_MOST_ISOLATED = 24


def editable(main: ir.Operation) -> list[ir.Operation]:
    return [op for op in statements(main) if op.results and not _is_plain_constant(op)]


def _is_plain_constant(op: ir.Operation) -> bool:
    """An argument in its place would be no easier to read."""
    if op.name not in CONSTANTS:
        return False
    try:
        return bool(op.attributes["value"].is_splat)
    except (TypeError, AttributeError):
        return not op.result.type.shape


def result_edits(main: ir.Operation) -> Iterator[Edit]:
    if (count := len(returned(body(main)))) > 1:
        yield from (partial(keep_results, span) for span in _spans(count))


def isolating_edits(main: ir.Operation) -> Iterator[Edit]:
    """Each keeps only one op of some kind. If the failure stays, the search is nearly over."""
    kinds = {_kind(op): place for place, op in reversed(list(enumerate(editable(main))))}
    ordered = sorted(kinds, key=lambda kind: (not kind[0], kinds[kind]))
    for depth in (0, 1):
        yield from (partial(_isolate, kinds[kind], depth) for kind in ordered[:_MOST_ISOLATED])


def prefix_edits(main: ir.Operation) -> Iterator[Edit]:
    ops = editable(main)
    outer = [place for place, op in enumerate(ops) if op.parent == main]
    ends = [outer[len(outer) >> n] for n in range(len(outer).bit_length(), 0, -1)]
    ends += [place for place in outer if ops[place].name in CONTROL_FLOW]
    for end in dict.fromkeys(ends):
        yield from (partial(_return_early, end, n) for n in range(len(ops[end].results)))


def loop_edits(main: ir.Operation) -> Iterator[Edit]:
    for place, op in enumerate(editable(main)):
        if op.name in CONTROL_FLOW:
            regions = [1] if op.name == "stablehlo.while" else range(len(op.regions))
            yield from (partial(_unwrap, place, region) for region in regions)
        if op.name != "stablehlo.while":
            continue
        slots = range(len(op.results))
        free = [n for n in slots if not is_used(body(op).arguments[n])]
        unchanged = [n for n in slots if returned(body(op, 1))[n] == body(op, 1).arguments[n]]
        unused = [n for n in free if not is_used(op.results[n])]
        groups = [unchanged, unused, *(free[s.start : s.stop] for s in _spans(len(free)))]
        yield from (partial(_drop_carried, place, group, None) for group in groups if group)
        for slot in free:
            twins = [n for n in slots if n != slot and op.results[n].type == op.results[slot].type]
            yield from (partial(_drop_carried, place, [slot], twin) for twin in twins[:2])


def op_edits(main: ir.Operation) -> Iterator[Edit]:
    for span in _spans(len(editable(main))):
        yield partial(_cut, span)
        yield from (partial(_bypass, span, which) for which in (0, -1))


def _spans(count: int) -> list[range]:
    """Halves, quarters and so on, later ops first."""
    spans: list[range] = []
    length = count
    while length > 1 or (count == 1 and not spans):
        length = (length + 1) // 2
        spans += [range(start, min(start + length, count)) for start in range(0, count, length)][
            ::-1
        ]
    return list(dict.fromkeys(spans))


def _kind(op: ir.Operation) -> tuple[bool, str, tuple[str, ...]]:
    sources = tuple(getattr(value.owner, "name", "") for value in op.operands)
    return len(set(op.operands)) < len(op.operands), op.name, sources


def keep_results(span: range, main: ir.Operation) -> None:
    set_returned(body(main), returned(body(main))[span.start : span.stop])


def _return_early(place: int, result: int, main: ir.Operation) -> None:
    set_returned(body(main), [editable(main)[place].results[result]])


def _argument(main: ir.Operation, like: ir.Value) -> ir.Value:
    return body(main).add_argument(like.type, ir.Location.unknown())


def _cut(span: range, main: ir.Operation) -> None:
    """The results become arguments."""
    for op in editable(main)[span.start : span.stop]:
        for value in op.results:
            value.replace_all_uses_with(_argument(main, value))


def _bypass(span: range, which: int, main: ir.Operation) -> None:
    """Each result gives way to the first or the last operand of its type."""
    for op in editable(main)[span.start : span.stop]:
        for value in op.results if op.name not in CONTROL_FLOW else ():
            if alike := [operand for operand in op.operands if operand.type == value.type]:
                value.replace_all_uses_with(alike[which])


def _isolate(place: int, depth: int, main: ir.Operation) -> None:
    """Only this op, with the ops that feed it to this depth, and their constants."""
    copies: dict[ir.Value, ir.Value] = {}

    def copy(op: ir.Operation, depth: int) -> ir.Operation:
        inside = set(operations(op))
        for value in [value for each in inside for value in each.operands if value not in copies]:
            owner = value.owner
            source = None if isinstance(owner, ir.Block) else owner.operation
            if (source or owner.owner.operation) in inside or value in copies:
                continue
            if source is not None and (depth > 0 or source.name in CONSTANTS):
                copies.update(zip(source.results, copy(source, depth - 1).results, strict=True))
            else:
                copies[value] = _argument(main, value)
        clone = op.clone(ir.InsertionPoint(terminator(body(main)))).operation
        for each in operations(clone):
            for position, value in enumerate(each.operands):
                each.operands[position] = copies.get(value, value)
        return clone

    set_returned(body(main), list(copy(editable(main)[place], depth).results))


def _drop_carried(place: int, slots: list[int], twin: int | None, main: ir.Operation) -> None:
    """Carried values stay as they began, or are replaced by another."""
    for slot in reversed(slots):
        _drop_slot(editable(main)[place], slot, twin)


def _drop_slot(loop: ir.Operation, slot: int, twin: int | None) -> None:
    start = loop.operands[slot]
    for values in (*(block.arguments for block in blocks(loop)), loop.results):
        values[slot].replace_all_uses_with(start if twin is None else values[twin])
    kept = [n for n in range(len(loop.results)) if n != slot]
    set_returned(body(loop, 1), [returned(body(loop, 1))[n] for n in kept])
    for block in blocks(loop):
        block.erase_argument(slot)
    new = rebuilt(loop, [loop.operands[n] for n in kept], [loop.results[n].type for n in kept])
    replace_op(loop, [*new.results[:slot], start, *new.results[slot:]])


def _unwrap(place: int, region: int, main: ir.Operation) -> None:
    """One trip of a loop, or one arm of a branch, takes its place."""
    replace_by_region(editable(main)[place], region)
