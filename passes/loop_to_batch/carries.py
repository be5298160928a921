"""What a trip does to each carried value."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from hloeval.ir import ops, traits
from hloeval.ir.builders import build, reductions, views
from hloeval.ir.drafts import producers
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Op, Value
from hloeval.ir.types import is_inexact
from hloeval.passes.analysis import deliberate
from hloeval.passes.analysis.accesses import READS, WRITES, Windows, Write, as_write, read_windows
from hloeval.passes.analysis.arithmetic import MIRRORED, direction_of
from hloeval.passes.analysis.rounding import (
    binades,
    is_extreme_factor,
    is_moderate,
    rounding_compounds,
)
from hloeval.passes.loop_to_batch.body import Body

_INVERSES = {traits.SUBTRACT: traits.ADD, traits.DIVIDE: traits.MULTIPLY}


@dataclass(frozen=True)
class Reduction:
    """Combined with terms that do not depend on it."""

    combiner: str
    terms: tuple[Value, ...]
    is_deliberate: bool = False
    """A trip adds a term and takes it away again, for the sake of the rounding."""


@dataclass(frozen=True)
class Latest:
    """Replaced by a value that does not depend on it, on the trips where all guards hold."""

    value: Value
    guards: tuple[Value, ...] = ()


@dataclass(frozen=True)
class Argmax:
    """An argmax or argmin reduction: `best = candidate` where `candidate direction best`."""

    test: Value
    direction: str
    candidate: Value
    guards: tuple[Value, ...]
    """What else must hold."""
    by_select: bool
    """If not, `best` is a running maximum or minimum, which stays NaN once it has met one."""


@dataclass(frozen=True)
class Buffer:
    """Written in windows."""

    writes: dict[Op, Write]
    """In order."""
    states: dict[Value, frozenset[Op]]
    """The buffer between the writes, with those that it has seen."""


Carry: TypeAlias = Reduction | Latest | Argmax | Buffer


def classify(body: Body, position: int, may_reassociate: bool) -> Carry:
    """Raises Declined for a true recurrence."""
    own, new = body.block.arguments[position], body.yields[position]
    if not own.size:
        return Latest(body.loop.op.operands[position])
    if (buffer := _buffer(body, own, new, may_reassociate)) is not None and buffer.writes:
        return buffer
    value, guards = _guarded(new, own)
    if not body.depends(value, own):
        tests = [guard for guard in guards if body.depends(guard, own)]
        if not tests:
            return Latest(value, guards)
        if len(tests) == 1 and (reduction := as_argmax(tests[0], own, value, guards, True)):
            return reduction
    found = _reduction(new, lambda v: v is own, lambda v: body.depends(v, own))
    if found is None:
        raise Declined(f"carried value {position} is a true recurrence")
    if not rounds(found.combiner, own):
        return found
    if not may_reassociate:
        raise Declined(f"carried value {position} would be reordered, and --strict-fp is set")
    if (
        found.is_deliberate
        or is_compensated(body, position)
        or _reduces_range(body, position, found)
    ):
        raise Declined(f"the loop relies on how carried value {position} is rounded on each trip")
    if rounding_compounds(body.loop.op.results[position]):
        raise Declined(
            f"an outer recurrence would amplify the rounding of carried value {position}"
        )
    if _product_may_overflow(body, position, found := _with_one_term(found)):
        raise Declined(f"the factors of carried value {position} may overflow by themselves")
    return found


def _with_one_term(reduction: Reduction) -> Reduction:
    """What a trip adds or multiplies by, combined in its order. The totals of `a[i]` and of `b[i]`
    may overflow or cancel, where that of `a[i] - b[i]` does not. Sparse terms stay sparse."""
    combiner = reduction.combiner
    sparse = [term for term in reduction.terms if sparse_term(combiner, term)]
    dense = [term for term in reduction.terms if term not in sparse]
    joined = [deliberate.in_order(combiner, dense)] if dense else []
    return Reduction(combiner, (*joined, *sparse))


def _reduces_range(body: Body, position: int, reduction: Reduction) -> bool:
    start = body.loop.op.operands[position]
    for term in reduction.terms if reduction.combiner == traits.ADD else ():
        product = deliberate.signed_source(traits.ADD, term)[0].op
        factors = product.operands if product else ()
        invariant = [factor for factor in factors if not body.carried_behind(factor)]
        if deliberate.reduces_range(start, term, invariant, body.lanes):
            return True
    return False


def is_compensated(body: Body, position: int) -> bool:
    """Whether a carried value is a float sum whose rounding errors the loop works out."""
    own, new = body.block.arguments[position], body.yields[position]

    def depends(value: Value) -> bool:
        return body.depends(value, own)

    found = _reduction(new, lambda v: v is own, depends) if is_inexact(own.dtype) else None
    if found is None or found.combiner != traits.ADD:
        return False
    steps = set(producers([new], depends))
    sums = {result for op in steps for result in op.results}
    operands = (value for op in steps for value in op.operands)
    parts = {deliberate.signed_source(traits.ADD, value)[0] for value in operands}
    readers = (op for op in body.ops if op not in steps and depends(op.results[0]))
    return any(deliberate.takes_rounding_error(op, sums, parts) for op in readers)


def _product_may_overflow(body: Body, position: int, reduction: Reduction) -> bool:
    """`x * c * c * c` is finite for a small or zero `x`, even where `c * c * c` is not."""
    start, factor = body.loop.op.operands[position], reduction.terms[0]
    if reduction.combiner != traits.MULTIPLY or start.splat == 1:
        return False
    if body.carried_behind(factor):
        return is_extreme_factor(start)
    numbers = deliberate.signed_source(traits.MULTIPLY, factor)[0].constant
    return numbers is None or not is_moderate(binades(numbers) * body.lanes, start.dtype)


def as_argmax(
    test: Value, best: Value, candidate: Value, guards: tuple[Value, ...], by_select: bool
) -> Argmax | None:
    op = test.made_by(traits.COMPARE)
    if op is None or set(op.operands) != {best, candidate} or best.dtype.kind in "bc":
        return None
    direction = direction_of(op)
    if direction is None or direction in ("EQ", "NE"):
        return None
    direction = direction if op.operands[0] is candidate else MIRRORED[direction]
    others = tuple(guard for guard in guards if guard is not test)
    return Argmax(test, direction, candidate, others, by_select)


def rounds(combiner: str, value: Value) -> bool:
    return is_inexact(value.dtype) and combiner in (traits.ADD, traits.MULTIPLY)


def _guarded(value: Value, own: Value) -> tuple[Value, tuple[Value, ...]]:
    """`select(a & b, select(c, v, own), own)` gives `v` and `a, b, c`."""
    guards: list[Value] = []
    while (op := value.made_by(traits.SELECT)) and own in op.operands[1:]:
        test, on_true, on_false = op.operands
        value = on_true if on_false is own else on_false
        pending = [_plain_test(test if on_false is own else _inverse(test))]
        for guard in pending:
            both = guard.made_by(traits.AND) if len(pending) < 16 else None
            pending += map(_plain_test, both.operands) if both else ()
            guards += () if both else [guard]
    return value, tuple(guards)


def _inverse(test: Value) -> Value:
    negation = test.made_by("stablehlo.not")
    return negation.operands[0] if negation else ops.not_(test)


def _plain_test(test: Value) -> Value:
    source = views.view_of(test).source
    return source if not source.rank else test


def _reduction(
    value: Value, is_seed: Callable[[Value], bool], depends: Callable[[Value], bool]
) -> Reduction | None:
    """`value` as the seed, combined with terms."""
    terms: dict[Value, tuple[Value, ...]] = {}
    combiners: set[str] = set()
    chain = producers([value], lambda v: depends(v) and not is_seed(v))
    for op in chain:
        combiner = _INVERSES.get(op.name, op.name)
        if op.name == traits.REDUCE and len(op.results) == 1:
            combiner = reductions.combiner_of(op.blocks[0]) or ""
        combiners |= {combiner} & traits.ASSOCIATIVE
    if len(combiners) != 1 or (neutral := reductions.identity(min(combiners), value.dtype)) is None:
        return None
    (combiner,) = combiners

    def so_far(operand: Value) -> tuple[Value, ...] | None:
        return () if is_seed(operand) else terms.get(operand)

    def joined(operand: Value, parts: tuple[Value, ...]) -> Value:
        if not parts:
            return build.like(operand, neutral)
        return deliberate.in_order(combiner, parts)

    for op in chain:
        own = [depends(operand) for operand in op.operands]
        found = [so_far(operand) for operand in op.operands]
        if not op.plain or any(
            is_own and parts is None for is_own, parts in zip(own, found, strict=True)
        ):
            return None
        before = next((parts for parts in found if parts is not None), ())
        if op.name == combiner and sum(own) == 1:
            terms[op.result] = (*before, op.operands[own.index(False)])
        elif op.name == traits.SUBTRACT and own == [True, False]:
            terms[op.result] = (*before, ops.negate(op.operands[1]))
        elif (
            op.name == traits.DIVIDE
            and own == [True, False]
            and value.dtype in (np.float32, np.float64)
        ):
            terms[op.result] = (
                *before,
                ops.elementwise(traits.DIVIDE, build.like(op.result, 1), op.operands[1]),
            )
        elif op.name == traits.SELECT and own == [False, True, True]:
            arms = (joined(op.result, parts or ()) for parts in found[1:])
            terms[op.result] = (ops.select(op.operands[0], *arms),)
        elif op.name in traits.VIEWS and _is_reshape(op):
            terms[op.result] = tuple(views.reshape(term, op.result.shape) for term in before)
        elif op.name == traits.REDUCE and own == [False, True] and not op.result.rank:
            if (
                reductions.combiner_of(op.blocks[0]) != combiner
                or op.operands[0].dtype != value.dtype
            ):
                return None
            terms[op.result] = (
                *before,
                ops.clone(op, [op.operands[0], build.like(op.result, neutral)]).result,
            )
        else:
            return None
    if not terms.get(value):
        return None
    is_deliberate = rounds(combiner, value) and any(
        deliberate.have_inverses(combiner, parts) for parts in terms.values()
    )
    return Reduction(combiner, terms[value], is_deliberate)


def sparse_term(combiner: str, term: Value) -> Write | None:
    """A term that is a write into a tensor of neutral elements, as the gradient of `x[i]` is."""
    op = term.made_by(*WRITES)
    if op is None or combiner != traits.ADD or (write := as_write(op)) is None:
        return None
    background = op.operands[0]
    if background.splat is None or not reductions.may_be_init(combiner, background):
        return None
    sets_once = write.combiner is None and not write.windows.grid
    return replace(write, combiner=combiner) if sets_once or write.combiner == combiner else None


def _is_reshape(op: Op) -> bool:
    if op.name == traits.RESHAPE:
        return True
    origins = list((views.operand_dims(op) or {}).items())
    in_order = sorted(origins) == sorted(origins, key=lambda pair: pair[1])
    return in_order and op.result.size == op.operands[0].size


def _buffer(body: Body, own: Value, new: Value, may_reassociate: bool) -> Buffer | None:
    chain = [new]
    for state in chain:
        op = state.made_by(*WRITES, traits.SELECT)
        if state is not own and (op is None or not body.is_inside(state) or len(chain) > 4096):
            return None
        if state is not own and op is not None:
            earlier = op.operands[1:] if op.name == traits.SELECT else op.operands[:1]
            chain += [value for value in earlier if value not in chain]
    writes: dict[Value, dict[Op, Write]] = {own: {}}
    members = set(chain)
    for op in producers([new], lambda value: value in members and value is not own):
        if op.name == traits.SELECT:
            test = _plain_test(op.operands[0])
            if test.rank:
                return None
            writes[op.result] = _either(test, writes[op.operands[1]], writes[op.operands[2]])
        elif (write := as_write(op)) is not None:
            write = _accumulating(body, own, op, write, may_reassociate) or write
            writes[op.result] = writes[op.operands[0]] | {op: write}
        else:
            return None
    return Buffer(writes[new], {state: frozenset(seen) for state, seen in writes.items()})


def _either(test: Value, on_true: dict[Op, Write], on_false: dict[Op, Write]) -> dict[Op, Write]:
    merged = {op: write for op, write in on_true.items() if on_false.get(op) is write}
    for guard, arm in ((test, on_true), (_inverse(test), on_false)):
        for op, write in arm.items():
            if op in merged and on_true[op] is not on_false[op]:
                raise Declined("one write is guarded in two ways")
            if op not in merged:
                both = (
                    guard
                    if write.guard is None
                    else ops.elementwise(traits.AND, guard, write.guard)
                )
                merged[op] = replace(write, guard=both)
    return merged


def _accumulating(
    body: Body, own: Value, op: Op, write: Write, may_reassociate: bool
) -> Write | None:
    """`x[i] = x[i] + v` as `x[i] += v`."""
    if write.combiner is not None or write.windows.grid:
        return None
    update = op.operands[1] if op.name == traits.UPDATE_SLICE else op.operands[2]

    def is_old(value: Value) -> bool:
        found = value.made_by(*READS)
        if found is None or found.operands[0] is not op.operands[0]:
            return False
        return value.size == update.size and _same_place(read_windows(found), write.windows)

    found = _reduction(update, is_old, lambda value: body.depends(value, own))
    if found is None:
        return None
    # As a plain write, `(x[i] - a) - b` keeps its order.
    is_one_step = len(found.terms) == 1 and not found.is_deliberate
    if rounds(found.combiner, own) and not (may_reassociate and is_one_step):
        return None
    term = deliberate.in_order(found.combiner, found.terms)
    return replace(write, update=views.reshape(term, write.windows.shape), combiner=found.combiner)


def _same_place(a: Windows, b: Windows) -> bool:
    """If `b` is dropped, where `a` was clamped to does not matter."""
    if a.grid or a.sizes != b.sizes:
        return False
    return all(
        x is y or not a.room(dim) or (build.integer_of(x) == build.integer_of(y) is not None)
        for dim, (x, y) in enumerate(zip(a.starts, b.starts, strict=True))
    )
