"""Works out the final value of each carried value that needs no loop."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import combinations

import numpy as np

from hloeval.passes.analysis.accesses import READS, WRITES, Windows, Write, as_write, read_windows
from hloeval.passes.analysis.arithmetic import is_inexact, is_integer
from hloeval.passes.analysis.placement import are_disjoint, may_precede, place
from hloeval.passes.analysis.ranges import Ranges
from hloeval.passes.analysis.sensitivity import zero_sign_matters
from hloeval.passes.analysis.trips import count_as, counter_after
from hloeval.passes.batching import rules, sums, writes
from hloeval.passes.batching.batcher import Batcher
from hloeval.passes.batching.lanes import Batch, Lanes
from hloeval.passes.builders import build, reductions, slices, views
from hloeval.passes.core import traits
from hloeval.passes.core.drafts import remake
from hloeval.passes.core.graph import Value
from hloeval.passes.core.rewriter import Declined
from hloeval.passes.core.types import I32, I64
from hloeval.passes.loop_to_batch import winners
from hloeval.passes.loop_to_batch.body import Body
from hloeval.passes.loop_to_batch.carries import (
    Buffer,
    Carry,
    Contest,
    Latest,
    Reduction,
    classify,
    contest_in,
)


def classify_all(body: Body, strict_fp: bool) -> tuple[dict[int, Carry], dict[int, str]]:
    """The carried values other than counters, and why the rest are of no kind."""
    carries, reasons = {}, {}
    for position, argument in enumerate(body.block.arguments):
        if position not in body.loop.counters and body.yields[position] is not argument:
            try:
                carries[position] = classify(body, position, strict_fp)
            except Declined as declined:
                reasons[position] = str(declined)
    return carries, reasons


class Plan:
    def __init__(self, body: Body, carries: Mapping[int, Carry], batch: Batch) -> None:
        self.body, self.carries, self.batch = body, carries, batch
        self.batcher = Batcher(batch, body.block)
        self.finals: dict[int, Value] = {}
        self.reasons: dict[int, str] = {}
        self.totals: dict[tuple[str, Value], Value] = {}
        """Of terms over all trips, where the caller has them already."""
        self._initial = body.loop.op.operands
        self._winners: dict[frozenset[Value], Value] = {}
        self._give_counters()
        self._give_first_reads()

    def solve(self) -> "Plan":
        """Carried values depend on each other, so go round while that helps."""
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
        return self.body.is_active is None and not self.batch.strict_fp

    def _give_counters(self) -> None:
        body, size = self.body, self.batch.size
        for position, argument in enumerate(body.block.arguments):
            counter = body.loop.counters.get(position)
            if body.yields[position] is argument or (counter and not counter.step):
                self.batcher.give(argument, Lanes(self._initial[position], False))
                self.finals[position] = self._initial[position]
            elif counter is not None:
                is_roomy = size <= np.iinfo(argument.dtype).max
                trips = build.iota((size,), 0, argument.dtype if is_roomy else I64)
                if body.is_turned:
                    trips = build.subtract(build.like(trips, size - 1), trips)
                self.batcher.give(argument, Lanes(counter_after(body.loop, position, trips)))
                self.finals[position] = counter_after(body.loop, position, body.count)
        if body.is_active is not None:
            count = views.broadcast(count_as(body.count, I32), (size,))
            self.batcher.give(
                body.is_active, Lanes(build.compare("LT", build.iota((size,), 0), count))
            )

    def _give_first_reads(self) -> None:
        """A read of a buffer that no earlier write reaches is a read of its initial value."""
        buffers = {p: carry for p, carry in self.carries.items() if isinstance(carry, Buffer)}
        owners = {state: p for p, buffer in buffers.items() for state in buffer.states}
        for op in self.body.ops_behind(self.body.yields) if owners else ():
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
            case Contest():
                trip = self._hold(carry, initial)
                return winners.value_on(trip, self.batcher.spread(carry.candidate), initial)
        lanes = self.batcher.spread(carry.value)
        if not carry.guards:
            self.batcher.give(argument, Lanes(sums.delayed(initial, lanes)))
            return slices.element_at(lanes, 0, self.batch.size - 1)
        if (won := self._winners.get(frozenset(carry.guards))) is None:
            mask = self._mask(carry.guards)
            won = winners.last_true(mask)
            if mask.rank == 1:
                self.batcher.give(argument, Lanes(winners.filled_forward(lanes, mask, initial)))
        return winners.value_on(won, lanes, initial)

    def _mask(self, guards: Sequence[Value], shape: tuple[int, ...] = ()) -> Value:
        masks = [self.batcher.spread(guard) for guard in guards]
        widest = max((self.batch.size, *shape), *(mask.shape for mask in masks), key=len)
        return reduce(
            lambda a, b: build.apply(traits.AND, a, b), (views.broadcast(m, widest) for m in masks)
        )

    def _hold(self, contest: Contest, initial: Value) -> Value:
        if any(guard.shape not in ((), initial.shape) for guard in contest.guards):
            raise Declined("the guards of a comparison differ in shape")
        mask = self._mask(contest.guards, initial.shape) if contest.guards else None
        trip = winners.winning_trip(contest, self.batcher.spread(contest.candidate), initial, mask)
        self._winners[frozenset((contest.test, *contest.guards))] = trip
        return trip

    def _reduction(self, position: int, carry: Reduction) -> Value:
        argument, initial = self.body.block.arguments[position], self._initial[position]
        combiner, final = carry.combiner, initial
        for term in carry.terms:
            final = self._fold(position, combiner, final, term)
        self._give_prefix(argument, initial, carry)
        if combiner in (traits.MAXIMUM, traits.MINIMUM) and len(carry.terms) == 1:
            wanted = ("GT", "GE") if combiner == traits.MAXIMUM else ("LT", "LE")
            tests = (g for c in self.carries.values() if isinstance(c, Latest) for g in c.guards)
            for test in tests:
                contest = contest_in(test, argument, carry.terms[0], (), False)
                if contest is not None and contest.direction in wanted:
                    self._hold(contest, initial)
        return final

    def _fold(self, position: int, combiner: str, so_far: Value, term: Value) -> Value:
        """Combine with the term of every trip."""
        if (known := self.totals.get((combiner, term))) is not None:
            return reductions.combine(combiner, so_far, known)
        if (write := sparse_term(combiner, term)) is not None and term.op is not None:
            background = self.batcher.of(term.op.operands[0]).value
            return reductions.combine(combiner, so_far, self._write(position, background, write))
        lanes, contract = self.batcher.spread(term), self.may_contract(position)
        if reductions.may_start(combiner, so_far):
            is_zero = combiner == traits.ADD and not reductions.is_identity(combiner, so_far)
            start = reductions.scalar_of(so_far)
            return sums.total(combiner, lanes, [0], start, is_zero or not is_inexact(term.dtype))
        return build.apply(combiner, so_far, sums.total(combiner, lanes, [0], None, contract))

    def may_contract(self, position: int) -> bool:
        return not zero_sign_matters([self.body.loop.op.results[position]])

    def _give_prefix(self, argument: Value, initial: Value, carry: Reduction) -> None:
        """For whatever else reads the running value. If nothing does, this draft is dropped."""
        term = self.batcher.of(reduce(lambda a, b: build.apply(carry.combiner, a, b), carry.terms))
        terms = self.batch.spread(term)
        start = views.insert_dim(initial, 0, self.batch.size)
        if carry.combiner == traits.ADD and not term.varies and is_integer(terms.dtype):
            trips = build.convert(build.iota(terms.shape, 0), terms.dtype)
            self.batcher.give(argument, Lanes(build.add(build.multiply(trips, terms), start)))
            return
        running = reductions.combine(
            carry.combiner, start, sums.running_total(carry.combiner, terms)
        )
        self.batcher.give(argument, Lanes(sums.delayed(initial, running)))
        self.batcher.give(self.body.yields[argument.index], Lanes(running))

    def _buffer(self, position: int, chain: list[Write]) -> Value:
        windows = [self._windows(write.windows) for write in chain]
        for (a, earlier), (b, later) in combinations(zip(chain, windows, strict=True), 2):
            rounds = is_inexact(a.update.dtype) and self.batch.strict_fp
            commute = a.combiner is not None and a.combiner == b.combiner and not rounds
            if not commute and may_precede(later, earlier, same_trip=False):
                raise Declined("its writes overlap from trip to trip")
        buffer = self._initial[position]
        for write in chain:
            buffer = self._write(position, buffer, write)
        return buffer

    def _write(self, position: int, buffer: Value, write: Write) -> Value:
        windows = self._windows(write.windows)
        if self.batch.strict_fp and write.combiner in (traits.ADD, traits.MULTIPLY):
            if is_inexact(buffer.dtype) and not _never_overlap(windows):
                raise Declined("its updates would be reordered, and --strict-fp is set")
        mask = write.guard and views.broadcast(self.batcher.spread(write.guard), windows.grid)
        update, contract = self.batcher.spread(write.update), self.may_contract(position)
        return writes.write(buffer, windows, update, write.combiner, mask, contract)


def _never_overlap(windows: Windows) -> bool:
    ranges = Ranges()
    return are_disjoint(windows, [place(windows, dim, ranges) for dim in range(len(windows.sizes))])


def sparse_term(combiner: str, term: Value) -> Write | None:
    """A term that is a write into a tensor of neutral elements, as the gradient of `x[i]` is."""
    op = term.made_by(*WRITES)
    if op is None or combiner != traits.ADD or (write := as_write(op)) is None:
        return None
    background = op.operands[0]
    if build.splat_of(background) is None or not reductions.may_start(combiner, background):
        return None
    sets_once = write.combiner is None and not write.windows.grid
    return replace(write, combiner=combiner) if sets_once or write.combiner == combiner else None
