"""Finds the fastest candidate, checks it, and confirms its gain. Runs in a worker."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from statistics import median

from hloeval.evaluator.equivalence.check import check, prove
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.sampling.inputs import timing_inputs
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.runtime.errors import BackendError, TooLarge
from hloeval.evaluator.runtime.executable import TimedExecutable
from hloeval.evaluator.runtime.inside import alone, stage
from hloeval.evaluator.runtime.stages import Activity, Role, Work
from hloeval.evaluator.timing.plan import FEWEST_REPLICAS, Plan, run_time_estimate
from hloeval.evaluator.timing.sampling import sample
from hloeval.evaluator.timing.statistics import FLOOR
from hloeval.evaluator.tuning.candidates import Candidate, Choices, Frontier, declined
from hloeval.evaluator.tuning.places import choices_by_place
from hloeval.ir.raw import count_ops
from hloeval.passes.outcome import Outcome, PassError
from hloeval.programs.subject import Subject

_PLACES = 0.6
"""The share of the budget for measuring each place alone."""
_WHOLE_SECONDS, _SEARCH, _FINAL, _CONFIRMATION = 10.0, 0.55, 0.15, 0.15
"""The most that goes to measuring the whole program, and its shares. The rest is for the check."""
_FINALISTS = 4
_SAMPLE_SECONDS = 0.003


@dataclass(frozen=True)
class Winner:
    candidate: Candidate
    account: str


def tune(
    subject: Subject,
    optimizer: Passes,
    rewrite: Callable[[Choices], Outcome],
    options: CheckOptions,
    budget: float,
) -> Winner:
    """Raises PassError if the fastest candidate is wrong."""
    ops = count_ops(subject.text)
    original = Candidate(None, Outcome(subject.text, ops, ops))
    frontier = Frontier(rewrite)
    first = frontier.pop()
    assert first is not None
    if first.text == subject.text and not first.outcome.decisions:
        return Winner(first, "there is nothing to choose from")
    with alone():
        by_place = choices_by_place(subject.text, optimizer, time.monotonic() + _PLACES * budget)
        budget = min(budget, _WHOLE_SECONDS)
        deadline, race = time.monotonic() + _SEARCH * budget, _Race(subject, options, original)
        race.search(frontier, [first, *filter(None, [frontier.made(by_place)])], deadline)
        ranking = race.final(first, time.monotonic() + _FINAL * budget)
    tried = f"of {race.entrants} measured"
    for candidate in ranking:
        if candidate.text == subject.text:
            break
        way = optimizer.choosing(candidate.choices or {}).intermediates
        proof = prove(subject, candidate.text, options, way)
        verdict = check(subject, candidate.text, options, None, proof)
        if verdict.equivalence == "different":
            cause = f"{verdict.message}, with the choices {dict(candidate.choices or {})}"
            raise PassError("--tune", None, cause)
        if verdict.equivalence not in ("identical", "equivalent"):
            continue
        if race.compile_seconds > budget / 2 / FEWEST_REPLICAS:  # no time for fresh compilations
            return Winner(candidate, f"the fastest {tried}")
        plan = Plan(_CONFIRMATION * budget)
        gain = run_time_estimate(
            sample((subject.text, candidate.text), race.inputs, options.backend, plan)
        )
        # The fresh samples may be too few for a narrow interval, but they must agree with the race.
        if gain.low > 1 or gain.ratio > 1 + 2 * FLOOR:
            return Winner(candidate, f"the fastest {tried}; {gain.ratio:.2f}x on fresh samples")
        break
    unchanged = declined(subject.text, first.outcome)
    return Winner(Candidate(None, unchanged), f"no rewrite {tried} is both right and faster")


class _Race:
    """Times are taken in turns with the leader, so that the machine's moods cancel."""

    def __init__(self, subject: Subject, options: CheckOptions, original: Candidate) -> None:
        self.inputs = timing_inputs(subject, options)
        self._backend, self._original = options.backend, original
        with stage(Work(Activity.COMPILING, Role.BASELINE)):
            self._compiled = {original: TimedExecutable(original.text, options.backend)}
        self._buffers = self._compiled[original].put(self.inputs)
        self._calls: dict[Candidate, int] = {}
        self._seconds = {original: self._warm_up(original)}
        self._by_hlo = {self._compiled[original].fingerprint: original}

    @property
    def entrants(self) -> int:
        return len(self._seconds)

    @property
    def compile_seconds(self) -> float:
        return self._compiled[self._original].compile_seconds

    def search(self, frontier: Frontier, seeded: Sequence[Candidate], deadline: float) -> None:
        for each in seeded:
            frontier.extend(each, self._enter(each))
        while frontier and time.monotonic() < deadline:
            if (candidate := frontier.pop()) is not None:
                frontier.extend(candidate, self._enter(candidate))

    def final(self, favourite: Candidate, deadline: float) -> list[Candidate]:
        """The best few, measured again. In a tie the original wins, and then the model's choice."""
        best = sorted(self._seconds, key=self._seconds.__getitem__)
        near = [c for c in best[:_FINALISTS] if self._seconds[c] < 2 * self._seconds[best[0]]]
        near += [
            c
            for c in (self._original, favourite)
            if c not in near and self._seconds.get(c, inf) < 1.5 * self._seconds[best[0]]
        ]
        rounds = [self._round(near, 0)]
        while len(near) > 1 and len(rounds) < 60 and time.monotonic() < deadline:
            rounds.append(self._round(near, len(rounds)))
        favour = {favourite: 1 - FLOOR / 2, self._original: 1 - FLOOR}
        scores = {c: median(r[c] / r[near[0]] for r in rounds) * favour.get(c, 1) for c in near}
        return [*sorted(near, key=scores.__getitem__), *(c for c in best if c not in near)][
            : _FINALISTS + 1
        ]

    def _enter(self, candidate: Candidate) -> float:
        """Its time, on the scale of the earlier entrants."""
        if candidate.text == self._original.text:
            return self._seconds[self._original]
        try:
            with stage(Work(Activity.COMPILING, Role.CANDIDATE)):
                executable = TimedExecutable(candidate.text, self._backend)
                executable.check_memory()
        except TooLarge:
            return inf
        except BackendError as error:
            raise PassError("--tune", None, f"a candidate does not compile: {error}") from None
        twin = self._by_hlo.setdefault(executable.fingerprint, candidate)
        if twin is not candidate:
            return self._seconds[twin]
        self._compiled[candidate] = executable
        leader = min(self._seconds, key=self._seconds.__getitem__)
        seconds = self._warm_up(candidate)
        if seconds < 3 * self._seconds[leader]:
            rounds = [
                self._round([leader, candidate], turn) for turn in range(1 if seconds > 0.05 else 5)
            ]
            seconds = self._seconds[leader] * median(r[candidate] / r[leader] for r in rounds)
        self._seconds[candidate] = seconds
        return seconds

    def _warm_up(self, candidate: Candidate) -> float:
        executable = self._compiled[candidate]
        with stage(
            "running the baseline" if candidate is self._original else "running the candidate"
        ):
            seconds = executable.seconds(self._buffers)
            if seconds < 0.1:
                seconds = min(
                    executable.seconds(self._buffers) for _ in range(1 if seconds > 0.01 else 4)
                )
        self._calls[candidate] = max(1, round(_SAMPLE_SECONDS / seconds))
        return seconds

    def _round(self, candidates: Sequence[Candidate], turn: int) -> dict[Candidate, float]:
        shift = turn % len(candidates)
        with stage("timing"):
            return {
                candidate: self._compiled[candidate].seconds(self._buffers, self._calls[candidate])
                for candidate in (*candidates[shift:], *candidates[:shift])
            }
