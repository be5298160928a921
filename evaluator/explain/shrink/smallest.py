"""The smallest module that shows a fault. It only steers a worker, and imports no JAX."""

from dataclasses import replace
from functools import partial

import numpy as np

from hloeval.evaluator.equivalence.elements import is_inexact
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
    """With the plainest floats that still show a wrong value."""
    if not isinstance(symptom, WrongValue) or evidence.witness is None:
        return evidence
    inputs, arguments = evidence.witness.inputs, evidence.subject.arguments
    is_free = [is_inexact(x.type.dtype) and not x.domain and not x.is_fixed for x in arguments]
    is_finite = all(np.isfinite(array).all() for array in inputs if is_inexact(array.dtype))
    for fill in (1.0, np.inf)[: 1 if is_finite else 2] if any(is_free) else ():
        plain = [
            np.full_like(x, fill) if free else x for x, free in zip(inputs, is_free, strict=True)
        ]
        if found := symptom.on_inputs(evidence, plain):
            return found
    return evidence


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
