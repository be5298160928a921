"""Works out the final value of each carried value that needs no loop."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial, reduce
from itertools import combinations

import numpy as np

from hloeval.common.dtypes import DType
from hloeval.ir import ops, traits
from hloeval.ir.builders import build, reductions, slices, views
from hloeval.ir.drafts import remake
from hloeval.ir.errors import Declined
from hloeval.ir.graph import Value
from hloeval.ir.types import I32, I64
from hloeval.passes.analysis import deliberate
from hloeval.passes.analysis.accesses import READS, Windows, Write, read_windows
from hloeval.passes.analysis.arithmetic import is_integer
from hloeval.passes.analysis.placement import are_disjoint, may_precede, place
from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.analysis.trips import count_as, induction_value
from hloeval.passes.batching import rules, sums, totals, writes
from hloeval.passes.batching.batch import Batch, Batched
from hloeval.passes.batching.batcher import Batcher
from hloeval.passes.loop_to_batch import argmax
from hloeval.passes.loop_to_batch.body import Body
from hloeval.passes.loop_to_batch.carries import (
    Argmax,
    Buffer,
    Carry,
    Latest,
    Reduction,
    as_argmax,
    classify,
    rounds,
    sparse_term,
)


def classify_all(
    body: Body, may_reassociate: Callable[[DType], bool]
) -> tuple[dict[int, Carry], dict[int, str]]:
    """The carried values other than counters, and why the rest are of no kind."""
    carries, reasons = {}, {}
    for position, argument in enumerate(body.block.arguments):
        if position not in body.loop.induction_variables and body.yields[position] is not argument:
            try:
                carries[position] = classify(body, position, may_reassociate(argument.dtype))
            except Declined as declined:
                reasons[position] = str(declined)
    return carries, reasons


class CarrySolver:
    def __init__(self, body: Body, carries: Mapping[int, Carry], batch: Batch) -> None:
        self.body, self.carries, self.batch = body, carries, batch
        self.batcher = Batcher(batch, body.block)
        self.batcher.runs_all_lanes = body.is_active is None
        self.finals: dict[int, Value] = {}
        self.reasons: dict[int, str] = {}
        self.totals: dict[tuple[str, Value], Value] = {}
        """Of terms over all trips, where the caller has them already."""
        self._may_reassociate = batch.rewriter.may_reassociate
        self._initial = body.loop.op.operands
        self._best_trips: dict[frozenset[Value], Value] = {}
        self._give_induction_variables()
        self._give_first_reads()

    def solve(self) -> "CarrySolver":
        """A fixpoint: carried values depend on each other, so retry while one more is solved."""
        behind = {
            p: self.body.carried_behind(self.body.yields[p]).bit_count() for p in self.carries
        }
        pending = sorted(self.carries, key=behind.__getitem__)
        while pending:
            for position in pending:
                try:
                    self.finals[position] = self._solve(position, self.carries[position])
                    self.reasons.pop(position, None)
                except Declined as declined:
                    self.reasons[position] = f"carried value {position}: {declined}"
            if len(self.reasons) == len(pending):
                break
            pending = list(self.reasons)
        return self

    def is_order_free(self) -> bool:
        """Whether the trips, all solved, could as well run from the last to the first."""
        carried = sum(1 << position for position in self.carries)
        for carry in self.carries.values():
            if isinstance(carry, Buffer) and len(carry.writes) == 1:
                (write,) = carry.writes.values()
                if write.combiner is None and not _never_overlap(self._windows(write.windows)):
                    return False
                used = (write.update, *write.windows.starts, *filter(None, [write.guard]))
            elif isinstance(carry, Reduction):
                used = carry.terms
            else:
                return False
            if any(self.body.carried_behind(value) & carried for value in used):
                return False
        dtypes = (self._initial[position].dtype for position in self.carries)
        return self.body.is_active is None and all(map(self._may_reassociate, dtypes))

    def _give_induction_variables(self) -> None:
        body, size = self.body, self.batch.size
        for position, argument in enumerate(body.block.arguments):
            counter = body.loop.induction_variables.get(position)
            if body.yields[position] is argument or (counter and not counter.step):
                self.batcher.give(argument, Batched(self._initial[position], False))
                self.finals[position] = self._initial[position]
            elif counter is not None:
                is_roomy = size <= np.iinfo(argument.dtype).max
                trips = build.iota((size,), 0, argument.dtype if is_roomy else I64)
                if body.is_reversed:
                    trips = build.subtract(build.like(trips, size - 1), trips)
                self.batcher.give(argument, Batched(induction_value(body.loop, position, trips)))
                self.finals[position] = induction_value(body.loop, position, body.count)
        if body.is_active is not None:
            count = views.broadcast(count_as(body.count, I32), (size,))
            self.batcher.give(
                body.is_active, Batched(ops.compare("LT", build.iota((size,), 0), count))
            )

    def _give_first_reads(self) -> None:
        """A read of a buffer that no earlier write reaches is a read of its initial value."""
        buffers = {p: carry for p, carry in self.carries.items() if isinstance(carry, Buffer)}
        owners = {state: p for p, buffer in buffers.items() for state in buffer.states}
        for op in self.body.ops if owners else ():
            if (
                op.name in READS
                and op.plain
                and (position := owners.get(op.operands[0])) is not None
            ):
                with suppress(Declined):
                    buffer = buffers[position]
                    place_read, seen = (
                        self._windows(read_windows(op)),
                        buffer.states[op.operands[0]],
                    )
                    if not any(
                        may_precede(self._windows(write.windows), place_read, source in seen)
                        for source, write in buffer.writes.items()
                    ):
                        first = remake(op, [self._initial[position], *op.operands[1:]])
                        self.batcher.give(op.result, self.batcher.of(first.result))

    def _windows(self, windows: Windows) -> Windows:
        starts = map(self.batcher.of, windows.starts)
        return rules.lane_windows(self.batch, windows, starts, own_buffer=False)

    def _solve(self, position: int, carry: Carry) -> Value:
        argument, initial = self.body.block.arguments[position], self._initial[position]
        match carry:
            case Buffer():
                return self._buffer(position, list(carry.writes.values()))
            case Reduction():
                return self._reduction(position, carry)
            case Argmax():
                trip = self._argmax(carry, initial)
                return argmax.value_on(trip, self.batcher.spread(carry.candidate), initial)
        lanes = self.batcher.spread(carry.value)
        if not carry.guards:
            self.batcher.give(argument, Batched(sums.delayed(initial, lanes)))
            return slices.element_at(lanes, 0, self.batch.size - 1)
        if (won := self._best_trips.get(frozenset(carry.guards))) is None:
            mask = self._mask(carry.guards)
            won = argmax.last_true(mask)
            if mask.rank == 1:
                self.batcher.give(argument, Batched(argmax.filled_forward(lanes, mask, initial)))
        return argmax.value_on(won, lanes, initial)

    def _mask(self, guards: Sequence[Value], shape: tuple[int, ...] = ()) -> Value:
        masks = [self.batcher.spread(guard) for guard in guards]
        widest = max((self.batch.size, *shape), *(mask.shape for mask in masks), key=len)
        return reduce(
            lambda a, b: ops.elementwise(traits.AND, a, b),
            (views.broadcast(m, widest) for m in masks),
        )

    def _argmax(self, reduction: Argmax, initial: Value) -> Value:
        if any(guard.shape not in ((), initial.shape) for guard in reduction.guards):
            raise Declined("the guards of a comparison differ in shape")
        mask = self._mask(reduction.guards, initial.shape) if reduction.guards else None
        trip = argmax.best_trip(reduction, self.batcher.spread(reduction.candidate), initial, mask)
        self._best_trips[frozenset((reduction.test, *reduction.guards))] = trip
        return trip

    def _reduction(self, position: int, carry: Reduction) -> Value:
        argument, initial = self.body.block.arguments[position], self._initial[position]
        combiner, final = carry.combiner, initial
        sparse = []
        for term in carry.terms:
            if (write := sparse_term(combiner, term)) is None:
                final = self._fold(position, combiner, final, term)
            else:
                sparse.append((term, write))
        if sparse:
            blanks = (self.batcher.of(term.op.operands[0]).value for term, _ in sparse if term.op)
            blank = reduce(partial(reductions.combine, combiner), blanks)
            written = self._writes(position, blank, [write for _, write in sparse])
            final = reductions.combine(combiner, final, written)
        self._give_prefix(argument, initial, carry)
        if combiner in (traits.MAXIMUM, traits.MINIMUM) and len(carry.terms) == 1:
            wanted = ("GT", "GE") if combiner == traits.MAXIMUM else ("LT", "LE")
            tests = (g for c in self.carries.values() if isinstance(c, Latest) for g in c.guards)
            for test in tests:
                reduction = as_argmax(test, argument, carry.terms[0], (), False)
                if reduction is not None and reduction.direction in wanted:
                    self._argmax(reduction, initial)
        return final

    def _fold(self, position: int, combiner: str, so_far: Value, term: Value) -> Value:
        """Combine with the term of every trip."""
        if (known := self.totals.get((combiner, term))) is not None:
            return reductions.combine(combiner, so_far, known)
        lanes, sign_matters = self.batcher.spread(term), self.sign_matters(position)
        if reductions.may_be_init(combiner, so_far):
            init = reductions.scalar_of(so_far)
            return totals.total(self.batch, combiner, lanes, [0], init, sign_matters)
        total = totals.total(self.batch, combiner, lanes, [0], None, sign_matters)
        return ops.elementwise(combiner, so_far, total)

    def sign_matters(self, position: int) -> bool:
        """Whether the total of a carried value's terms must give a zero the right sign."""
        carry = self.carries[position]
        if isinstance(carry, Reduction):
            if totals.starts_at_plus_zero(carry.combiner, self._initial[position]):
                return False
        return self.batch.sign_matters(self.body.loop.op.results[position])

    def _give_prefix(self, argument: Value, initial: Value, carry: Reduction) -> None:
        """For whatever else reads the running value. If nothing does, this draft is dropped."""
        term = self.batcher.of(
            reduce(lambda a, b: ops.elementwise(carry.combiner, a, b), carry.terms)
        )
        terms = self.batch.spread(term)
        start = views.insert_dim(initial, 0, self.batch.size)
        if carry.combiner == traits.ADD and not term.varies and is_integer(terms.dtype):
            trips = build.convert(build.iota(terms.shape, 0), terms.dtype)
            self.batcher.give(argument, Batched(build.add(build.multiply(trips, terms), start)))
            return
        running = reductions.combine(
            carry.combiner, start, sums.running_total(carry.combiner, terms)
        )
        self.batcher.give(argument, Batched(sums.delayed(initial, running)))
        self.batcher.give(self.body.yields[argument.index], Batched(running))

    def _buffer(self, position: int, chain: list[Write]) -> Value:
        windows = [self._windows(write.windows) for write in chain]
        for (a, earlier), (b, later) in combinations(zip(chain, windows, strict=True), 2):
            is_strict = not self._may_reassociate(a.update.dtype)
            commute = a.combiner is not None and a.combiner == b.combiner and not is_strict
            if not commute and may_precede(later, earlier, same_trip=False):
                raise Declined("its writes overlap from trip to trip")
        return self._writes(position, self._initial[position], chain)

    def _writes(self, position: int, buffer: Value, chain: list[Write]) -> Value:
        """Each write of all trips in turn, unless that gathers opposite terms apart."""
        batched = list(map(self._for_all_trips, chain))
        if len(chain) > 1 and _must_alternate(chain, batched):
            batched = [writes.alternating(batched)]
        for write in batched:
            buffer = writes.write(
                self.batch,
                buffer,
                write.windows,
                write.update,
                write.combiner,
                write.guard,
                self.sign_matters(position),
            )
        return buffer

    def _for_all_trips(self, write: Write) -> Write:
        windows = self._windows(write.windows)
        if write.combiner in (traits.ADD, traits.MULTIPLY):
            if not self._may_reassociate(write.update.dtype) and not _never_overlap(windows):
                raise Declined("its updates would be reordered, and --strict-fp is set")
        mask = write.guard and views.broadcast(self.batcher.spread(write.guard), windows.grid)
        return Write(windows, self.batcher.spread(write.update), write.combiner, mask)


def _must_alternate(chain: Sequence[Write], batched: Sequence[Write]) -> bool:
    """Whether several writes keep coming back to their places, with factors or opposite terms."""
    piling = [
        (own.combiner, deliberate.signed_source(own.combiner, own.update)[1])
        for own, wide in zip(chain, batched, strict=True)
        if own.combiner and rounds(own.combiner, own.update) and not _never_overlap(wide.windows)
    ]
    return len(set(piling)) > 1 or (len(piling) > 1 and piling[0][0] == traits.MULTIPLY)


def _never_overlap(windows: Windows) -> bool:
    ranges = Ranges()
    return are_disjoint(windows, [place(windows, dim, ranges) for dim in range(len(windows.sizes))])
