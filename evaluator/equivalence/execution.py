"""Holds the backend's runs of both modules against the reference interpreter's."""

from dataclasses import dataclass, field

from hloeval.evaluator.equivalence import rule
from hloeval.evaluator.equivalence.backend.compiled import Arrays
from hloeval.evaluator.equivalence.case import Case, Cause, Fault
from hloeval.evaluator.equivalence.judge import BASELINE, CANDIDATE
from hloeval.evaluator.equivalence.mismatches import Mismatches, far_apart


@dataclass(frozen=True)
class OnBackend:
    """What users get on one input."""

    outputs: tuple[Arrays, Arrays]
    miscompiled: tuple[Mismatches, Mismatches]
    """Of each side."""
    only_in_candidate: Mismatches = field(default_factory=lambda: Mismatches([]))
    """What XLA gets wrong in both modules alike, the rewrite has not brought about."""


def on_backend(case: Case) -> OnBackend:
    judge = case.judge
    outputs: list[Arrays] = []
    for module, execution in zip(judge.modules, case.executions, strict=True):
        if outputs and judge.pair.is_same:
            outputs.append(outputs[0])
        elif execution.is_interpreted or not judge.trusts_backend:
            outputs.append(module.on_backend(case.inputs))
        else:
            outputs.append(execution.run.outputs)
    a, b = outputs
    before = _miscompiled(case, BASELINE, a)
    after = before if judge.pair.is_same else _miscompiled(case, CANDIDATE, b)
    return OnBackend((a, b), (before, after), after.between(a, b).far_apart(a))


def _miscompiled(case: Case, side: int, outputs: Arrays) -> Mismatches:
    """The backend may round and order its sums as it likes, so the rule applies to it too."""
    run = case.executions[side].run
    if "unspecified" in run.events or not (suspects := far_apart(run.outputs, outputs)):
        return Mismatches([])
    if "unspecified" in case.executions[BASELINE].run.events:  # the candidate may skip shared ops
        return Mismatches([])
    wrong = rule.less_accurate(suspects, case.measurement(side, False, sums_narrow=True), outputs)
    if wrong and "no-signed-zeros" in case.judge.options.assume:
        if unsigned := case.with_unsigned_zeros():
            return rule.less_accurate(wrong, unsigned.measurement(side, False, True), outputs)
    return wrong


def fault_on_backend(case: Case, seen: OnBackend, judges_accuracy: bool) -> Fault | None:
    """The interpreter sums in higher precision, which can hide what a rewrite loses: a plain sum
    is there as good as a compensated one. So the rule holds of the backend's run as well."""
    judge, (a, b) = case.judge, seen.outputs
    if any(seen.miscompiled) or any("unspecified" in each.run.events for each in case.executions):
        return None
    if judge.options.has_tolerance:
        beyond = rule.beyond_tolerance(a, b, judge.options)
        return Fault(Cause.TOLERANCE, beyond, a, b) if beyond else None
    if not judges_accuracy:
        return None
    if not (
        suspects := rule.noticeable(a, b).between(case.outputs[CANDIDATE], b).beyond(lambda _: 0.0)
    ):
        return None
    baseline = case.measurement(BASELINE, is_local=False, sums_narrow=True)
    baseline.note(a)
    baseline.note(case.outputs[CANDIDATE])  # it has passed, and what it may err, its run may too
    worse = rule.less_accurate(suspects, baseline, b)
    return Fault(Cause.BACKEND, worse, a, b, may_be_luck=True) if worse else None
