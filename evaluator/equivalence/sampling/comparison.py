"""Runs two modules on one input after another, until it has a verdict."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hloeval.evaluator.equivalence import rule
from hloeval.evaluator.equivalence.backend.compiled import Arrays
from hloeval.evaluator.equivalence.case import Case, Cause, Fault
from hloeval.evaluator.equivalence.execution import OnBackend
from hloeval.evaluator.equivalence.expected import worst_miss
from hloeval.evaluator.equivalence.judge import BASELINE, CANDIDATE, Judge
from hloeval.evaluator.equivalence.mismatches import Mismatches, worst_of
from hloeval.evaluator.equivalence.module import NoJudge
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.pair import Pair
from hloeval.evaluator.equivalence.proof.outcome import Obstacle, Proof
from hloeval.evaluator.equivalence.reference.state import Endless, OutOfFuel
from hloeval.evaluator.equivalence.sampling.assumptions import WATCHED, Assumptions, Drop
from hloeval.evaluator.equivalence.sampling.confirmation import (
    Confirmation,
    is_zero_sign,
    suspected,
)
from hloeval.evaluator.equivalence.sampling.evidence import Evidence
from hloeval.evaluator.equivalence.sampling.inputs import Inputs, Origin, Trial
from hloeval.evaluator.equivalence.sampling.needs import Finding, plainest
from hloeval.evaluator.equivalence.sampling.screen import Screen, Step
from hloeval.evaluator.equivalence.verdict import Verdict, Witness, index_of, show
from hloeval.evaluator.results.records import Assumption, Equivalence, Failure
from hloeval.programs.subject import Subject

_ASK_XLA = "`evaluate xla` or hloeval.check_xla finds the step to blame, and a cure"
_MISCOMPILED = Failure("miscompiled", "running the candidate")


def compare(
    subject: Subject, pair: Pair, options: CheckOptions, proof: Proof, only: Arrays | None
) -> Verdict:
    """On a few inputs if the proof holds; else on many, or `only` on this one."""

    def under(more: frozenset[Assumption]) -> Finding:
        judge = Judge(pair, replace(options, assume=options.assume | more), proof)
        return _Comparison(subject, judge).run(only)

    with np.errstate(all="ignore"):
        first = under(frozenset())
        return plainest(first, under) if first.excuses else first.verdict


class _Comparison:
    def __init__(self, subject: Subject, judge: Judge) -> None:
        self._subject, self._judge, self._pair = subject, judge, judge.pair
        facts, self._assumed = self._pair.baseline.facts, judge.options.assume
        self._inputs = Inputs(subject, facts | self._pair.candidate.facts, judge.options)
        domains = (*subject.domains, *[None] * len(facts.random_values))
        self._assumptions = Assumptions(judge, self._inputs, domains, self._assumed)
        self._screen, self._evidence = Screen(judge), Evidence(self._pair)
        self._so_far = Verdict("identical", judge="reference")
        self._notices: list[str] = []
        self._doubts: list[str] = []
        self._confirmation = Confirmation(
            judge, self._inputs, self._assumptions, self._doubts.append
        )
        self._dropped = Counter[Drop]()
        self._compared = self._trips = 0
        self._is_measured_on_example = self._has_noted_xla = False
        self._shown_by: tuple[Trial, Case] | None = None
        self._put_off: Trial | None = None

    def run(self, only: Arrays | None) -> Finding:
        try:
            verdict = self._run(only)
        except NoJudge as error:
            verdict = self._ruled("inconclusive", str(error))
        for why, count in self._dropped.items():
            self._notices.append(f"{count} inputs dropped: the baseline {why.value}")
        if witness := verdict.witness:  # a replay draws its own random values
            inputs = witness.inputs[: len(self._subject.arguments)]
            verdict = replace(verdict, witness=replace(witness, inputs=inputs))
        notices, dropped = tuple(dict.fromkeys(self._notices)), self._dropped.total()
        verdict = replace(verdict, notices=notices, compared=self._compared, dropped=dropped)
        if self._shown_by is None or only is not None:
            return Finding(verdict)
        return Finding(verdict, self._excuses(*self._shown_by), self._shown_by[0].generic)

    def _ruled(
        self, equivalence: Equivalence, message: str, witness: Witness | None = None
    ) -> Verdict:
        return replace(
            self._so_far, equivalence=equivalence, message=message, witness=witness, max_error=None
        )

    def _excuses(self, trial: Trial, case: Case) -> frozenset[Assumption]:
        """The assumptions that rule this input out. A program's own example needs none."""
        if trial.origin in (Origin.EXAMPLE, Origin.NEARBY):
            return frozenset()
        events = self._judge.watched(trial.arrays) or case.executions[BASELINE].run.events
        excuses: set[Assumption] = {each for each in WATCHED if each in events}
        if is_zero_sign(case):
            excuses.add("no-signed-zeros")
        return frozenset(excuses - self._assumed)

    def _run(self, only: Arrays | None) -> Verdict:
        for trial in self._trials() if only is None else self._inputs.given(only):
            before = self._judge.spent
            if verdict := self._examine(trial):
                return verdict
            if trial.is_real or trial.origin is Origin.NEARBY:
                self._screen.forgive(self._judge.spent - before)
            self._screen.restart_clock()
        if self._put_off:  # this run may meet the time limit, so the others had their chance first
            self._pair.candidate.on_backend(self._put_off.arrays)
            self._doubts.append(f"the candidate runs too long to be judged on {self._put_off}")
        if doubt := next(iter(self._doubts), None) or self._lacking_evidence():
            return self._ruled("inconclusive", doubt)
        if not self._judge.is_proved:
            self._notices += self._evidence.notices()
            if self._so_far.equivalence != "identical":
                self._notices += [
                    f"the candidate drops a round trip through {name}: it errs less"
                    for name in self._pair.dropped_round_trips
                ]
        return self._so_far

    def _lacking_evidence(self) -> str | None:
        dropped, is_proved = self._dropped, self._judge.is_proved
        if not self._compared:
            why = next((each for each in Drop if dropped[each]), Drop.UNDEFINED)
            if why is not Drop.UNDEFINED or not is_proved:
                return f"the baseline {why.value} on every input tried. Give one with --inputs"
        if is_proved:
            return None
        if dropped[Drop.LONG] and (beyond := [n for n in self._pair.thresholds if n > self._trips]):
            return (
                f"the modules may part after {beyond[0]:,} trips of a loop, and runs that long "
                "were not judged. Give the loop's limit a domain"
            )
        may_hang = dropped[Drop.ENDLESS] or dropped[Drop.LONG]
        if may_hang and self._judge.proof.obstacle is Obstacle.TERMINATION:
            return f"{Obstacle.TERMINATION.value}, and on some inputs that loop does not end"
        if self._so_far.judge == "backend" and self._judge.proof.obstacle is Obstacle.PROMISE:
            return f"{Obstacle.PROMISE.value}, and the run is too long to see whether that holds"
        return self._evidence.doubt()

    def _trials(self) -> Iterator[Trial]:
        """Those that need the interpreter."""
        inputs, judge, screen, tried = self._inputs, self._judge, self._screen, list[str]()
        if judge.is_proved:
            first = inputs.for_proved(judge.proof.grade != "reordered")
        else:
            is_open = self._pair.baseline.facts.has_open_loop
            first = inputs.trials(judge.proof.hints, self._pair.thresholds if is_open else ())
        for trials, is_search in ((first, False), (inputs.search(), True)):
            for trial in trials:
                is_wanted = not self._compared or (
                    not judge.is_proved and self._evidence.wants_more
                )
                if (is_search or self._pair.is_same) and not (is_wanted or trial.is_real):
                    return
                if screen.is_out_of_time(trial.is_optional or is_search):
                    self._notices.append(_out_of_time(tried))
                    return
                tried.append(trial.name)
                is_first = not judge.is_proved and trial.origin in (Origin.ORDINARY, Origin.LONG)
                is_needed = (
                    is_wanted and (trial.generic or not self._compared) and not screen.is_exhausted
                )
                step = (
                    Step.EXAMINE
                    if trial.is_real or is_first or is_needed
                    else screen.step_for(trial)
                )
                self._compared += step is Step.AGREED
                self._dropped.update([Drop.LONG] if step is Step.TOO_LONG else [])
                if step is Step.EXAMINE and screen.is_exhausted and not trial.is_real:
                    self._doubts.append(f"there was no time left to judge {trial}")
                    return
                if step is Step.EXAMINE:
                    yield trial

    def _examine(self, trial: Trial) -> Verdict | None:
        if isinstance(found := self._assumptions.admitted(trial), Drop):
            self._dropped[found] += 1
            is_settled = self._judge.proof.grade == "exact" or self._pair.is_same
            if trial.is_real and found in (Drop.LONG, Drop.ENDLESS) and not is_settled:
                self._doubts.append(f"the baseline {found.value} on {trial}")
            return None
        trial, baseline = found
        if trial.is_real or trial.origin is Origin.ORDINARY:
            self._judge.note_ordinary(baseline)
        try:
            candidate = self._judge.candidate_on(trial.arrays, baseline)
        except Endless:
            return self._never_ends(trial, baseline.run.outputs)
        except OutOfFuel:
            self._put_off = self._put_off or trial
            return None
        case = Case(self._judge, trial.arrays, (baseline, candidate))
        if not case.is_interpreted:
            self._so_far = replace(self._so_far, judge="backend")
        fault, seen = suspected(trial, case)
        if fault and not case.is_interpreted and self._judge.trusts_backend:
            self._judge.trusts_backend = False  # it may be XLA's fault, so plain XLA stands in
            return self._examine(trial)
        self._measure(trial, case, seen)
        if fault and seen and fault.cause is Cause.BACKEND and self._judge.proof.grade == "exact":
            seen = replace(seen, only_in_candidate=fault.elements)
            fault = None
        if fault and self._confirmation.stands(trial, case, fault):
            self._shown_by = trial, case
            return self._different(trial, fault)
        self._add(trial, case, seen)
        is_example = trial.origin is Origin.EXAMPLE or not self._subject.arguments
        return self._consult_file(trial, seen) if is_example and seen else None

    def _measure(self, trial: Trial, case: Case, seen: OnBackend | None) -> None:
        """The figures of a result: on the user's inputs if there are any, else on ordinary ones."""
        if not (
            trial.is_real or (trial.origin is Origin.ORDINARY and not self._is_measured_on_example)
        ):
            return
        self._is_measured_on_example = trial.is_real
        a, b = seen.outputs if seen else case.outputs
        largest = rule.largest_difference(Mismatches.of(a, b).without(case.chaotic()), a)
        self._so_far = replace(self._so_far, max_error=max(largest, self._so_far.max_error or 0))
        if (truth := case.truth_at_hand()) is not None:
            runs = [[outputs] for outputs in case.outputs]
            for side in (BASELINE, CANDIDATE) if seen else ():
                runs[side] += [] if not seen or seen.miscompiled[side] else [seen.outputs[side]]
            before, after = (
                rule.error_in_ulps(each, truth, case.outputs[BASELINE]) for each in runs
            )
            self._so_far = replace(self._so_far, errors=(before, after))

    def _add(self, trial: Trial, case: Case, seen: OnBackend | None) -> None:
        self._compared += 1
        baseline, candidate = case.executions
        self._trips = max(
            self._trips, baseline.run.trips if baseline.is_interpreted else trial.count
        )
        if "promise" in candidate.run.events:
            self._doubts.append(
                f"the candidate promises unique or sorted indices, and on {trial} they are "
                "not: its results are undefined where the baseline's are defined"
            )
        if trial.generic and not self._judge.is_proved:
            self._evidence.add(case)
        if Mismatches.of(*case.outputs) or (
            seen and not any(seen.miscompiled) and Mismatches.of(*seen.outputs)
        ):
            self._so_far = replace(self._so_far, equivalence="equivalent")
        if seen and seen.only_in_candidate and not self._so_far.failure:
            wrong = worst_of(
                seen.only_in_candidate,
                trial.arrays,
                case.outputs[CANDIDATE],
                seen.outputs[CANDIDATE],
            )
            self._so_far = replace(self._so_far, failure=_MISCOMPILED)
            self._doubts.insert(
                0,
                f"XLA miscompiles the candidate: {wrong} ({trial.name or 'no'} inputs), yet as "
                f"they are written the two modules agree. {_ASK_XLA}",
            )
        elif seen and seen.miscompiled[BASELINE] and not self._has_noted_xla:
            self._has_noted_xla = True
            wrong = worst_of(
                seen.miscompiled[BASELINE],
                trial.arrays,
                case.outputs[BASELINE],
                seen.outputs[BASELINE],
            )
            which = "both modules alike" if seen.miscompiled[CANDIDATE] else "the baseline"
            which = "the module" if self._pair.is_same else which
            notice = f"XLA miscompiles {which}: {wrong} ({trial.name or 'no'} inputs). {_ASK_XLA}"
            self._notices.append(notice)
            self._so_far = replace(self._so_far, miscompile=notice if trial.is_real else None)

    def _different(self, trial: Trial, fault: Fault) -> Verdict:
        witness = fault.witness(trial.arrays)
        words = [f"{witness} ({trial.name or 'no'} inputs)", fault.cause.value]
        if downcasts := self._pair.downcasts:
            words.append(f"the candidate computes in {', '.join(downcasts)}")
        verdict = self._ruled("different", "; ".join(words), witness)
        return replace(verdict, failure=None, is_loss=fault.cause is not Cause.FORMULA)

    def _never_ends(self, trial: Trial, outputs: Arrays) -> Verdict:
        position = next((n for n, output in enumerate(outputs) if output.size), 0)
        output = outputs[position]
        index, value = (index_of(0, output), show(output.flat[0])) if output.size else ((), "empty")
        witness = Witness(trial.arrays, position, index, value, "never computed")
        message = f"the candidate never ends on {trial}, and the baseline does"
        return self._ruled("different", message, witness)

    def _consult_file(self, trial: Trial, seen: OnBackend) -> Verdict | None:
        expected, (a, b) = self._subject.expected, seen.outputs
        if seen.only_in_candidate or not (miss := worst_miss(expected, b)):
            return None
        if own := worst_miss(expected, a):
            self._doubts.insert(0, f"before any rewrite, {own}: XLA or the file is wrong")
        elif not miss.is_slight:
            witness = Witness(trial.arrays, miss.output, miss.index, miss.wanted, miss.got)
            return self._ruled("different", f"rewritten, {miss}", witness)
        else:
            self._notices.append(f"rewritten, {miss}: a matter of rounding")
        return None


def _out_of_time(tried: list[str]) -> str:
    return (
        f"the time for testing ran out after {len(tried)} inputs "
        f"({'; '.join(dict.fromkeys(tried))}). The rest were not tried"
    )
