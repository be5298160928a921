"""The smallest module that shows a fault. It only steers a worker, and imports no JAX."""

from dataclasses import replace
from functools import partial

from hloeval.evaluator.explain.plain_inputs import counting, uniform
from hloeval.evaluator.explain.shrink.search import minimize
from hloeval.evaluator.explain.symptoms import Evidence, Symptom, WrongValue, with_examples
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.programs.subject import Subject


def smallest(
    symptom: Symptom, first: Evidence, optimizer: Optimizer, fires: str | None, seconds: float
) -> Evidence:
    """After each edit the optimizer runs afresh, and the pattern `fires` must still do so."""
    found = [first]

    def still_fails(smaller: Subject) -> Subject | None:
        if (evidence := symptom.on_smaller(optimizer, smaller, fires)) is None:
            return None
        found.append(evidence)
        return evidence.subject

    start = with_examples(first.subject, first.witness.inputs) if first.witness else first.subject
    minimize(symptom.worker, start, still_fails, seconds)
    return _plainest(symptom, next(filter(None, map(symptom.confirmed, reversed(found)))))


def one_output(symptom: WrongValue, first: Evidence) -> Evidence:
    """Of two given modules, the wrong output and what it needs. Any other edit could itself make
    the two differ."""
    witness = symptom.witness
    cut = symptom.worker.call(_one_output, first.subject, first.candidate, witness.output)
    return _plainest(symptom, (cut and symptom.on_inputs(Evidence(*cut), witness.inputs)) or first)


def _plainest(symptom: Symptom, evidence: Evidence) -> Evidence:
    """With the plainest input that still shows a wrong value."""
    if not isinstance(symptom, WrongValue) or evidence.witness is None:
        return evidence
    given = evidence.subject.arguments, evidence.witness.inputs
    tried = (symptom.on_inputs(evidence, each) for each in (*counting(*given), *uniform(*given)))
    return next(filter(None, tried), evidence)


def _one_output(subject: Subject, candidate: str | None, output: int) -> tuple[Subject, str] | None:
    from hloeval.evaluator.explain.shrink.apply import edited
    from hloeval.evaluator.explain.shrink.edits import keep_results

    assert candidate is not None
    edit = partial(keep_results, range(output, output + 1))
    first, second = (
        edited(each, edit, keep_arguments=True)
        for each in (subject, replace(subject, text=candidate))
    )
    return (first, second.text) if first and second else None
