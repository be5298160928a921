"""Runs two modules on one input after another, until it has a verdict."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from hloeval.evaluator.equivalence.expected import worst_miss
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.proof.outcome import Proof
from hloeval.evaluator.equivalence.sampling.arbiter import Arbiter, Oracle, Ruling
from hloeval.evaluator.equivalence.sampling.assumptions import Assumptions, Drop
from hloeval.evaluator.equivalence.sampling.evidence import Evidence
from hloeval.evaluator.equivalence.sampling.inputs import Inputs, Origin, Trial
from hloeval.evaluator.equivalence.sampling.interpreter import Interpreter
from hloeval.evaluator.equivalence.sampling.judge import Judge, Judgement, largest_error
from hloeval.evaluator.equivalence.sampling.mismatches import Mismatches, far_apart
from hloeval.evaluator.equivalence.sampling.needs import Finding, plainest
from hloeval.evaluator.equivalence.sampling.pair import Pair
from hloeval.evaluator.equivalence.sampling.runnable import Arrays, NoOracle, Runnable, TooCostly
from hloeval.evaluator.equivalence.verdict import Verdict, Witness, index_of, show
from hloeval.evaluator.results.records import Assumption
from hloeval.evaluator.runtime.errors import TooLarge
from hloeval.evaluator.runtime.stages import Role
from hloeval.programs.subject import Subject

_LEAST_SECONDS = 20.0
_COMPILATIONS = 4
"""No further input is begun after those seconds or, if longer, the time of so many compilations."""
_OPTIONAL = (Origin.NEARBY, Origin.DRAWN)


class _BaselineMiscompiled(Exception):
    """What seemed to agree with it proves nothing, so the comparison starts again."""


def compare(
    subject: Subject, pair: Pair, options: CheckOptions, proof: Proof, only: Arrays | None
) -> Verdict:
    """On a few inputs if the proof holds; else on many, or `only` on this one."""
    is_proved = proof.holds and options.allows_reordering
    baseline, candidate = pair.baseline, pair.candidate
    # Compiled alike, they would agree even if XLA had made the same mistake as the rewrite.
    if not proof.holds and baseline is not candidate:
        if baseline.executable.fingerprint == candidate.executable.fingerprint:
            pair = _plainly(pair)
    domains = (*subject.domains, *[None] * len(baseline.facts.random_values))
    interpreter, deadline = Interpreter(), _Deadline(baseline)
    with np.errstate(all="ignore"):

        def run(pair: Pair) -> Verdict:
            judge = Judge(pair, domains, options)
            shared = Arbiter(judge, interpreter), Assumptions(judge), deadline, proof

            def under(more: frozenset[Assumption]) -> Finding:
                is_known = is_proved or baseline is candidate
                return _Comparison(subject, *shared, is_known, options.assume | more).run(only)

            first = under(frozenset())
            return plainest(first, under) if first.excuses else first.verdict

        try:
            return run(pair)
        except _BaselineMiscompiled:
            verdict = run(pair.with_modules(baseline.plain, pair.candidate))
    notice = (_miscompiled_baseline(Oracle.PLAIN),) if verdict.passed else ()
    return replace(verdict, notices=(*notice, *verdict.notices))


def _plainly(pair: Pair) -> Pair:
    plain = pair.with_modules(pair.baseline.plain, pair.candidate.plain)
    try:
        for module in (plain.baseline, plain.candidate):
            module.executable.check_memory()
    except (NoOracle, TooLarge) as error:
        pair.baseline.runner.notices.append(str(error))
        return pair
    return plain


def _miscompiled_baseline(oracle: Oracle) -> str:
    return f"XLA miscompiles the baseline; the candidate agrees with {oracle.value}"


class _Deadline:
    def __init__(self, baseline: Runnable) -> None:
        self.seconds = max(_LEAST_SECONDS, _COMPILATIONS * baseline.executable.compile_seconds)
        # On a CPU, a busy machine should try as many inputs as an idle one.
        self._clock = time.process_time if baseline.runner.backend == "cpu" else time.monotonic
        self._end = self._clock() + self.seconds

    @property
    def has_passed(self) -> bool:
        return self._clock() > self._end


class _Comparison:
    def __init__(
        self,
        subject: Subject,
        arbiter: Arbiter,
        assumptions: Assumptions,
        deadline: _Deadline,
        proof: Proof,
        is_proved: bool,
        assumed: frozenset[Assumption],
    ) -> None:
        self._subject, self._arbiter, self._deadline = subject, arbiter, deadline
        self._proof, self._is_proved = proof, is_proved
        self._assumptions, self._assumed = assumptions, assumed
        self._pair = pair = arbiter.judge.pair
        self._baseline, self._candidate = pair.baseline, pair.candidate
        self._is_same = pair.baseline is pair.candidate
        self._inputs = Inputs(
            subject, pair.baseline.facts | pair.candidate.facts, arbiter.judge.options
        )
        self._evidence = Evidence(arbiter.judge.responds)
        self._notices: list[str] = []
        self._doubts: list[str] = []
        self._dropped = Counter[Drop]()
        self._shown_by: tuple[Trial, Ruling] | None = None
        self._put_off: Trial | None = None

    def run(self, only: Arrays | None) -> Finding:
        try:
            verdict = self._run(only)
        except NoOracle as error:
            verdict = Verdict("inconclusive", str(error))
        for why, count in self._dropped.items():
            self._notices.append(f"{count} inputs dropped: the baseline {why.value}")
        if witness := verdict.witness:  # a replay draws its own random values
            inputs = witness.inputs[: len(self._subject.arguments)]
            verdict = replace(verdict, witness=replace(witness, inputs=inputs))
        notices = tuple(dict.fromkeys([*self._baseline.runner.notices, *self._notices]))
        compared, dropped = self._evidence.compared, self._dropped.total()
        verdict = replace(verdict, notices=notices, compared=compared, dropped=dropped)
        if self._shown_by is None or only is not None:
            return Finding(verdict)
        return Finding(verdict, self._excuses(*self._shown_by), self._shown_by[0].generic)

    def _excuses(self, trial: Trial, ruling: Ruling) -> frozenset[Assumption]:
        """The assumptions that rule this input out. A program's own example needs none."""
        excuses = set[Assumption]()
        if trial.origin not in (Origin.EXAMPLE, Origin.NEARBY):
            with suppress(NoOracle):
                excuses |= self._assumptions.broken_by(trial.arrays)
            if self._assumptions.is_zero_sign(trial.arrays, ruling.a, ruling.b):
                excuses.add("no-signed-zeros")
        return frozenset(excuses - self._assumed)

    def _run(self, only: Arrays | None) -> Verdict:
        evidence, is_open = self._evidence, self._inputs.are_open
        for trial in self._trials() if only is None else self._inputs.given(only):
            if verdict := self._try(trial):
                return verdict
        # The candidate may never end on this one, so every other input had its chance first.
        if self._put_off and (verdict := self._compare(self._put_off)):
            return verdict
        if self._doubts:
            return Verdict("inconclusive", self._doubts[0])
        if not evidence.compared:
            causes = (Drop.ENDLESS, Drop.ASSUMED)
            why = next((each for each in causes if self._dropped[each]), Drop.UNDEFINED)
            if why in causes or not self._is_proved:
                message = f"the baseline {why.value} on every input tried. Give one with --inputs"
                return Verdict("inconclusive", message)
        if not self._is_proved:
            if doubt := evidence.doubt(is_open):
                return Verdict("inconclusive", doubt)
            self._notices += evidence.notices(is_open)
            self._notices += [] if evidence.identical else self._dropped_round_trips()
        return Verdict(
            "identical" if evidence.identical else "equivalent", max_error=evidence.max_error
        )

    def _trials(self) -> Iterator[Trial]:
        inputs, evidence, tried = self._inputs, self._evidence, list[str]()
        first = (
            inputs.few(self._baseline.is_cheap)
            if self._is_proved
            else inputs.trials(self._proof.hints)
        )
        for trials, is_search in ((first, False), (inputs.search(), True)):
            for trial in trials:
                is_done = evidence.compared > 0 if self._is_proved else not evidence.wants_more
                if (is_search or self._is_same) and trial.origin in _OPTIONAL and is_done:
                    return
                if self._deadline.has_passed and evidence.compared:
                    seconds = self._deadline.seconds
                    self._notices.append(
                        f"the check's {seconds:.0f} s ran out after {len(tried)} inputs "
                        f"({'; '.join(dict.fromkeys(tried))}). The rest were not tried"
                    )
                    return
                tried.append(trial.name)
                yield trial

    def _try(self, trial: Trial) -> Verdict | None:
        if not self._is_proved or self._proof.is_conditional:
            if isinstance(found := self._assumptions.admitted(trial, self._assumed), Drop):
                self._dropped[found] += 1
                return None
            trial = found
        if not self._baseline.ends(trial.arrays, trial.fuel):
            self._dropped[Drop.ENDLESS] += 1
            return None
        if not self._is_proved and not self._candidate.ends(
            trial.arrays, trial.fuel, generous=True
        ):
            self._put_off = self._put_off or trial
            return None
        return self._compare(trial)

    def _compare(self, trial: Trial) -> Verdict | None:
        a = self._baseline(trial.arrays)
        b = a if self._is_same else self._candidate(trial.arrays)
        is_far = self._inputs.has_example and trial.origin in (Origin.ORDINARY, Origin.DRAWN)
        self._baseline.runner.may_probe = not (is_far and self._baseline.compiles_slowly)
        try:
            if (ruling := self._rule(trial, a, b)) is None:
                return None
        except TooCostly:
            self._dropped[Drop.COSTLY] += 1
            return None
        except NoOracle as error:
            self._doubts.append(f"the modules cannot be compared on {_named(trial)}, since {error}")
            return None
        finally:
            self._baseline.runner.may_probe = True
        if ruling.judgement.faults and ruling.miscompiled is None:
            self._shown_by = trial, ruling
            return self._different(trial, ruling)
        if ruling.miscompiled is Role.CANDIDATE:
            self._doubts.append(
                f"XLA miscompiles the candidate: {_witness(trial, ruling)}, yet under "
                f"{ruling.oracle.value} the two modules agree"
            )
            if ruling.oracle is Oracle.PLAIN:  # all that is left to learn is whether they differ
                self._baseline, self._candidate = self._baseline.plain, self._candidate.plain
                self._arbiter = self._arbiter.with_modules(self._baseline, self._candidate)
        elif ruling.miscompiled is Role.BASELINE:
            if ruling.oracle is Oracle.PLAIN and not self._baseline.is_plain:
                raise _BaselineMiscompiled
            self._notices.append(_miscompiled_baseline(ruling.oracle))
        if ruling.is_order_unknown:
            self._notices.append(
                "rounding differs; whether XLA or the rewrite reordered is unknown"
            )
        self._evidence.add(trial, ruling.judgement, ruling.b)
        is_example = trial.origin is Origin.EXAMPLE or not self._subject.arguments
        return self._consult_file(trial, ruling) if is_example else None

    def _rule(self, trial: Trial, a: Arrays, b: Arrays) -> Ruling | None:
        """None if the input shows nothing."""
        mismatches = Mismatches.of(a, b)
        if self._is_proved:
            far = mismatches.far_apart(a, least=np.sqrt(self._pair.coarsest))
            if not far or not self._arbiter.judge.beyond_perturbations(trial.arrays, far, a):
                error = largest_error(mismatches.without(far), a)
                return Ruling(Judgement(not mismatches, max_error=error), a, b)
        if self._is_proved and (why := self._assumptions.objection(trial.arrays, self._assumed)):
            self._dropped[why] += 1
            return None
        if "no-signed-zeros" in self._assumed and mismatches.far_apart(a):
            if self._assumptions.is_zero_sign(trial.arrays, a, b):
                return Ruling(Judgement(), a, b)
        if mismatches.far_apart(a) and far_apart(a, self._baseline(trial.arrays)):
            if not self._baseline.is_plain:
                raise _BaselineMiscompiled
            self._doubts.append(
                "the baseline disagrees with itself: it gives other results on each run"
            )
            return None
        is_thorough = not self._baseline.compiles_slowly and (
            self._baseline.is_cheap or trial.origin is not Origin.DRAWN
        )
        ruling = self._arbiter.rule(trial.arrays, a, b, is_thorough)
        if not ruling.judgement.faults and self._candidate.breaks_promise(trial.arrays):
            self._doubts.append(
                f"the candidate promises unique or sorted indices, and on {_named(trial)} they are "
                "not: its results are undefined where the baseline's are defined"
            )
        return ruling

    def _different(self, trial: Trial, ruling: Ruling) -> Verdict:
        witness, cause = _witness(trial, ruling), ruling.judgement.cause
        words = [f"{witness} ({trial.name or 'no'} inputs)", *([cause.value] if cause else [])]
        if downcasts := self._pair.downcasts:
            words.append(f"the candidate computes in {', '.join(downcasts)}")
        return Verdict("different", "; ".join(words), witness=witness)

    def _dropped_round_trips(self) -> list[str]:
        if all(dtype.itemsize != 2 for dtype in self._baseline.facts.inexact):
            return []
        ours, theirs = (Counter(sites.round_trips) for sites in self._pair.sites)
        return [
            f"the candidate drops a round trip through {name}, so it is more precise"
            for name in ours - theirs
        ]

    def _consult_file(self, trial: Trial, ruling: Ruling) -> Verdict | None:
        expected = self._subject.expected
        if not (miss := worst_miss(expected, ruling.b)):
            return None
        if own := worst_miss(expected, ruling.a):
            self._doubts.insert(0, f"before any rewrite, {own}: XLA or the file is wrong")
        elif not miss.is_slight:
            witness = Witness(trial.arrays, miss.output, miss.index, miss.wanted, miss.got)
            return Verdict("different", f"rewritten, {miss}", witness=witness)
        else:
            self._notices.append(f"rewritten, {miss}: a matter of rounding")
        return None


def _named(trial: Trial) -> str:
    return f"the inputs ({trial.name or 'none'})"


def _witness(trial: Trial, ruling: Ruling) -> Witness:
    """The element that is furthest off."""
    worst = max(ruling.judgement.faults, key=lambda each: each.size.max())
    at = int(worst.at[np.argmax(worst.size)])
    a, b = ruling.a[worst.output], ruling.b[worst.output]
    return Witness(trial.arrays, worst.output, index_of(at, a), show(a.flat[at]), show(b.flat[at]))
