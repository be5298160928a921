"""The one path from a finding to blame, a small module and a reproducer.

It only steers a worker, and imports no JAX.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.explain.counterexample import annotated, counterexample_of, unwrapped
from hloeval.evaluator.explain.plain_inputs import counting
from hloeval.evaluator.explain.reproducer import BASELINE, folder_for, write_reproducer
from hloeval.evaluator.explain.shrink.smallest import one_output, smallest
from hloeval.evaluator.explain.symptoms import (
    Evidence,
    FailingOptimizer,
    Symptom,
    UnusableOutput,
    WrongValue,
)
from hloeval.evaluator.optimizers.optimizer import Blame, Inquiry, Optimizer, Source
from hloeval.evaluator.results.files import write_file
from hloeval.evaluator.results.records import Result, Side, bounded_ir, noting
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.worker import Worker
from hloeval.passes.outcome import PassError

_SHOWN_OPS = 30
_MOST_COUNTED = 2**16
"""Elements of all arguments. Beyond that, the numbers grow too large to be read as positions."""
_WHOLE = re.compile(r"-?\d+(\.0)? -?\d+(\.0)?")
_EMPTY = "func.func @main() {\n  return\n}\n"


@dataclass(frozen=True)
class Finding:
    result: Result
    evidence: Evidence
    options: CheckOptions
    optimizer: Optimizer | None = None
    """None if the candidate was given."""
    source: Source | None = None
    folder: Path | None = None
    """Under which its reproducer goes."""


@dataclass(frozen=True)
class Effort:
    seconds: float = 4.0
    """For shrinking; with 0, there is only blame."""
    keeps_small: bool = False
    """The small module takes the place of the original, in the result and the reproducer."""
    suspects: Collection[str] = ()
    """Patterns that earlier findings were blamed on. They are tried first."""
    shrinks_repeats: bool = True
    """Whether to shrink a finding that is blamed on the suspects alone."""


def explained(worker: Worker, finding: Finding, effort: Effort) -> Finding:
    """Whatever goes wrong on the way, the finding stands, with what is known so far."""
    # The user may not wait for the rest, so the original is saved first.
    finding = _with_counterexample(finding) if effort.keeps_small else saved(finding)
    try:
        finding = finding if effort.keeps_small else _counted(worker, finding)
        if (symptom := _symptom(worker, finding)) is not None:
            finding, blame = _blamed(symptom, finding, effort)
            is_repeat = bool(blame and blame.patterns and set(blame.patterns) <= {*effort.suspects})
            if effort.seconds and (effort.shrinks_repeats or not is_repeat):
                finding = _shrunk(symptom, finding, blame, effort)
    except (PassError, UserError, WorkerFailure) as error:
        finding = _noting(finding, f"the failure could not be explained in full: {error}")
    return saved(finding) if effort.keeps_small else finding


def saved(finding: Finding) -> Finding:
    """With its reproducer written, as it is. That needs no worker, and takes no time."""
    finding = _with_counterexample(finding)
    result, evidence = finding.result, finding.evidence
    if finding.folder is None:
        return finding
    name, texts = result.program, (evidence.subject.text, evidence.candidate or "")
    folder = folder_for(finding.folder, name, *texts)
    try:
        if evidence.witness is None or result.counterexample is None:
            write_file(folder / BASELINE, texts[0])
            return _noting(finding, f"the module is in {folder / BASELINE}")
        line = write_reproducer(
            folder, name, texts, evidence.witness, finding.options, finding.optimizer
        )
    except UserError as error:
        return _noting(finding, f"the reproducer could not be saved: {error}")
    found = replace(result.counterexample, folder=str(folder), command=line)
    return replace(finding, result=replace(result, counterexample=found))


def _with_counterexample(finding: Finding) -> Finding:
    result, witness = finding.result, finding.evidence.witness
    if witness is None or result.counterexample is not None:
        return finding
    return replace(finding, result=replace(result, counterexample=counterexample_of(witness)))


def _counted(worker: Worker, finding: Finding) -> Finding:
    """On the inputs 0, 1, 2, ..., if they show that elements get mixed up."""
    result, evidence, witness = finding.result, finding.evidence, finding.evidence.witness
    if witness is None or finding.optimizer is None or finding.options.inputs or result.needs:
        return finding
    arguments = evidence.subject.arguments
    has_example = any(each.example is not None for each in arguments)
    is_drawn = result.message.startswith(f"{witness} (") and not has_example
    if not is_drawn or sum(array.size for array in witness.inputs) > _MOST_COUNTED:
        return finding
    symptom = WrongValue(worker, finding.options, witness)
    for inputs in counting(arguments, witness.inputs):
        plain = (symptom.on_inputs(evidence, inputs) or evidence).witness
        if (
            plain
            and plain is not witness
            and _WHOLE.fullmatch(plain.baseline + " " + plain.candidate)
        ):
            rest = result.message.partition(" inputs)")[2]
            message = f"{plain} (counting inputs){rest}"
            result = replace(result, message=message, counterexample=None)
            return saved(replace(finding, result=result, evidence=replace(evidence, witness=plain)))
    return finding


def _symptom(worker: Worker, finding: Finding) -> Symptom | None:
    """None where each look at another module would take until a limit."""
    evidence, failure = finding.evidence, finding.result.failure
    options = replace(finding.options, inputs=None)
    if evidence.witness is not None:
        return WrongValue(worker, options, evidence.witness)
    if evidence.candidate is None:
        return FailingOptimizer(worker, options, failure) if failure else None
    if failure and failure.is_limit:
        return None
    return UnusableOutput(worker, options, finding.result.equivalence, failure)


def _blamed(symptom: Symptom, finding: Finding, effort: Effort) -> tuple[Finding, Blame | None]:
    if finding.optimizer is None:
        return finding, None
    blame = _blame(symptom, finding.optimizer, finding.evidence, finding.source, effort.suspects)
    result = replace(finding.result, blamed=blame.patterns, defined_at=blame.defined_at)
    if found := result.counterexample:
        pattern = ", ".join(blame.patterns) or None
        found = replace(found, pass_name=blame.pass_name, pattern=pattern, location=blame.location)
        result = replace(result, counterexample=found)
    finding = _between(replace(finding, result=result), blame.sides)
    return (_noting(finding, blame.notice) if blame.notice else finding), blame


def _blame(
    symptom: Symptom,
    optimizer: Optimizer,
    evidence: Evidence,
    source: Source | None = None,
    suspects: Collection[str] = (),
) -> Blame:
    def shows_fault(variant: Optimizer) -> bool:
        return symptom.shown_by(variant, evidence.subject, source)

    text = evidence.subject.text
    try:
        return optimizer.blame(
            Inquiry(symptom.worker, text, source, shows_fault, symptom.timeout, suspects)
        )
    except WorkerFailure:
        return Blame(optimizer)


def _between(finding: Finding, sides: tuple[str, str] | None) -> Finding:
    """With the module before and after the guilty rewrite."""
    if sides is None or (found := finding.result.counterexample) is None:
        return finding
    before, after = (bounded_ir(unwrapped(side)) for side in sides)
    found = replace(found, before=before, after=after)
    return replace(finding, result=replace(finding.result, counterexample=found))


def _sides(symptom: Symptom, small: Evidence, blame: Blame) -> tuple[str, str] | None:
    """Of the guilty rewrite in the small module, unless another now goes wrong first."""
    if small.witness is None or small.candidate is None:
        return None
    if blame.pass_name is None:  # a command's whole run counts as one rewrite
        return small.subject.text, small.candidate
    again = _blame(
        WrongValue(symptom.worker, symptom.options, small.witness), blame.optimizer, small
    )
    return again.sides if again.patterns == blame.patterns else None


def _shrunk(symptom: Symptom, finding: Finding, blame: Blame | None, effort: Effort) -> Finding:
    first, optimizer = finding.evidence, blame.optimizer if blame else None
    if isinstance(symptom, FailingOptimizer) and optimizer is not None:
        is_hang = symptom.failure.is_limit and effort.seconds < 2 * symptom.timeout
        if is_hang or symptom.fails_on(optimizer, _EMPTY):  # then no module is to blame
            return finding
    if optimizer is not None and not symptom.shown_by(optimizer, first.subject):
        if symptom.shown_by(optimizer, first.subject, finding.source):
            finding = _noting(
                finding, "the fault needs what loading drops from the file as written"
            )
        finding, optimizer = replace(finding, optimizer=None), None
        finding = finding if effort.keeps_small or first.witness is None else saved(finding)
    if blame is not None and optimizer is not None:
        fires = blame.patterns[0] if blame.pass_name and blame.patterns else None
        small = smallest(symptom, first, optimizer, fires, effort.seconds)
    elif isinstance(symptom, WrongValue):
        small = one_output(symptom, first)
    else:
        return finding
    ops = symptom.worker.call(_count_ops, small.subject.text)
    finding = _showing(finding, small, ops, effort)
    is_shown = blame and optimizer and (effort.keeps_small or ops <= _SHOWN_OPS)
    return _between(finding, _sides(symptom, small, blame) if blame and is_shown else None)


def _showing(finding: Finding, small: Evidence, ops: int, effort: Effort) -> Finding:
    result, found = finding.result, finding.result.counterexample
    if small.witness is None or found is None:
        result = replace(result, shrunk=bounded_ir(small.subject.text))
    elif effort.keeps_small:
        own = counterexample_of(small.witness)
        found = replace(own, pass_name=found.pass_name, pattern=found.pattern)
        found = replace(found, module=annotated(small.subject.text, small.witness))
        result = replace(result, message=str(small.witness), counterexample=found)
    elif ops <= _SHOWN_OPS:
        module = annotated(small.subject.text, small.witness)
        result = replace(result, counterexample=replace(found, module=module))
    if not effort.keeps_small:
        return replace(finding, result=result)
    baseline = Side(ops, ir=bounded_ir(small.subject.text))
    candidate = Side(ir=small.candidate and bounded_ir(small.candidate))
    result = replace(result, baseline=baseline, candidate=candidate)
    return replace(finding, result=result, evidence=small, source=None)


def _noting(finding: Finding, notice: str) -> Finding:
    return replace(finding, result=noting(finding.result, notice))


def _count_ops(text: str) -> int:
    from hloeval.ir.raw import count_ops

    return count_ops(text)
