"""Compile two modules, run them on many inputs and give a verdict."""

import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

import numpy as np

from hloeval.evaluator.equivalence.expected import worst_miss
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.sampling.arbiter import Arbiter, Ruling
from hloeval.evaluator.equivalence.sampling.evidence import Evidence
from hloeval.evaluator.equivalence.sampling.inputs import Inputs, Trial
from hloeval.evaluator.equivalence.sampling.judge import Judge
from hloeval.evaluator.equivalence.sampling.runnable import (
    AMPLE_FUEL,
    Arrays,
    Runner,
    Side,
    SideError,
)
from hloeval.evaluator.equivalence.verdict import Compiled, Verdict, Witness, index_of, show
from hloeval.programs.subject import Subject

_PATIENCE = 20.0
"""Seconds of running after which no further input is begun."""


def check(
    subject: Subject,
    candidate: str,
    options: CheckOptions | None = None,
    only: Arrays | None = None,
) -> Verdict:
    """Compare on many inputs, or `only` on this one.

    Runs in this process, which XLA can crash or hang; `isolated.check_in` contains that.
    """
    options = options or CheckOptions()
    try:
        runner = Runner()
        first = Side.compiled("baseline", subject.text, options.backend, runner)
        is_same = candidate == subject.text
        second = (
            first if is_same else Side.compiled("candidate", candidate, options.backend, runner)
        )
        if (before := first.facts.signature) != (after := second.facts.signature):
            return Verdict("different", f"the signature {before} became {after}")
        arbiter = Arbiter(Judge(first, second, subject.domains, options), options.strict_fp)
        with closing(arbiter), np.errstate(all="ignore"):
            verdict = _Comparison(subject, arbiter, options).run(only)
    except SideError as error:
        return Verdict("error", str(error), error.fault)
    return replace(verdict, baseline=_compiled(first), candidate=_compiled(second))


def _compiled(side: Side) -> Compiled:
    executable = side.executable
    return Compiled(executable.compile_seconds, executable.memory_bytes, executable.fingerprint)


class _Comparison:
    def __init__(self, subject: Subject, arbiter: Arbiter, options: CheckOptions) -> None:
        self._subject, self._arbiter, self._options = subject, arbiter, options
        self._is_same = arbiter.judge.baseline is arbiter.judge.candidate
        self._evidence = Evidence()
        self._notices: list[str] = []
        self._doubt: str | None = None
        self._dropped = 0
        self._running = 0.0
        self._put_off: Trial | None = None

    def run(self, only: Arrays | None) -> Verdict:
        trials = self._trials() if only is None else [Trial("given", tuple(only), fuel=AMPLE_FUEL)]
        for trial in trials:
            if verdict := self._try(trial):
                return verdict
        # The candidate may never end on this one, so every other input had its chance first.
        if self._put_off and (verdict := self._compare(self._put_off)):
            return verdict
        if doubt := self._doubt or self._evidence.doubt():
            return self._verdict(Verdict("inconclusive", doubt))
        self._notices += self._evidence.notices()
        if self._arbiter.unverified_order:
            self._notices.append(
                "rounding differs; whether XLA or the rewrite reordered is unknown"
            )
        equivalence = Verdict("identical" if self._evidence.identical else "equivalent")
        return self._verdict(replace(equivalence, max_error=self._evidence.max_error))

    def _trials(self) -> Iterator[Trial]:
        judge, evidence = self._arbiter.judge, self._evidence
        inputs = Inputs(self._subject, judge.baseline.facts | judge.candidate.facts, self._options)
        for trials, is_search in ((inputs.trials(), False), (inputs.search(), True)):
            for trial in trials:
                is_optional = (is_search or self._is_same) and trial.name != "example"
                if is_optional and not evidence.wants_more:
                    return
                if self._running > _PATIENCE and evidence.compared > 2:
                    self._notices.append(f"runs are slow: only {evidence.compared} inputs tried")
                    return
                yield trial

    def _try(self, trial: Trial) -> Verdict | None:
        judge = self._arbiter.judge
        if not judge.baseline.ends(trial.arrays, trial.fuel):
            self._dropped += 1
            return None
        if not self._is_same and not judge.candidate.ends(trial.arrays, trial.fuel, generous=True):
            self._put_off = self._put_off or trial
            return None
        return self._compare(trial)

    def _compare(self, trial: Trial) -> Verdict | None:
        judge, start = self._arbiter.judge, time.monotonic()
        a = judge.baseline(trial.arrays)
        b = a if self._is_same else judge.candidate(trial.arrays)
        self._running += time.monotonic() - start
        ruling = self._arbiter.rule(trial.arrays, a, b)
        if ruling.judgement.faults and ruling.miscompiled is None:
            witness = _witness(trial, ruling)
            message = f"{witness} ({trial.name or 'no'} inputs); {ruling.judgement.reason}"
            return self._verdict(Verdict("different", message, witness=witness))
        if ruling.miscompiled == "candidate":
            self._doubt = self._doubt or (
                f"XLA miscompiles the candidate: {_witness(trial, ruling)}, yet under "
                f"{ruling.authority} the two modules agree"
            )
        elif ruling.miscompiled == "baseline":
            self._notices.append(
                f"XLA miscompiles the baseline; the candidate agrees with {ruling.authority}"
            )
        self._evidence.add(ruling.judgement, ruling.b, trial.generic)
        is_example = trial.name == "example" or not self._subject.arguments
        return self._consult_file(trial, ruling) if is_example else None

    def _consult_file(self, trial: Trial, ruling: Ruling) -> Verdict | None:
        expected = self._subject.expected
        if not (miss := worst_miss(expected, ruling.b)):
            return None
        if own := worst_miss(expected, ruling.a):
            self._doubt = f"before any rewrite, {own}: XLA or the file is wrong"
        elif not miss.is_slight:
            witness = Witness(trial.arrays, miss.output, miss.index, miss.wanted, miss.got)
            return self._verdict(Verdict("different", f"rewritten, {miss}", witness=witness))
        else:
            self._notices.append(f"rewritten, {miss}: a matter of rounding")
        return None

    def _verdict(self, verdict: Verdict) -> Verdict:
        if self._dropped:
            self._notices.append(f"{self._dropped} inputs dropped: the baseline does not end soon")
        notices = tuple(dict.fromkeys(self._notices))
        return replace(
            verdict, notices=notices, compared=self._evidence.compared, dropped=self._dropped
        )


def _witness(trial: Trial, ruling: Ruling) -> Witness:
    """The element that is furthest off."""
    gap = max(ruling.judgement.faults, key=lambda gap: gap.size.max())
    at = int(gap.at[np.argmax(gap.size)])
    a, b = ruling.a[gap.output], ruling.b[gap.output]
    return Witness(trial.arrays, gap.output, index_of(at, a), show(a.flat[at]), show(b.flat[at]))
