"""Shrinks a wrong result or a failing pass. It only steers a worker, and imports no JAX."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.elements import is_inexact
from hloeval.evaluator.equivalence.isolated import check_in
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.verdict import Witness
from hloeval.evaluator.explain.shrink.search import minimize
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.worker import Worker
from hloeval.passes.outcome import PassError
from hloeval.programs.subject import Subject


@dataclass(frozen=True)
class Shrunk:
    subject: Subject
    candidate: str
    witness: Witness
    ops: int
    """In the subject."""


def shrink(
    worker: Worker,
    subject: Subject,
    optimizer: Optimizer,
    witness: Witness,
    options: CheckOptions,
    seconds: float,
    pattern: str | None = None,
) -> Shrunk:
    """A small module that the optimizer gets wrong, and in which `pattern` still fires."""
    options = replace(options, inputs=None)
    subject = _with_examples(subject, witness.inputs)
    steps = [(subject, worker.call(optimizer, subject.text).text)]

    def still_fails(smaller: Subject) -> Subject | None:
        with suppress(PassError, UserError, WorkerFailure):  # each would be another failure
            outcome = worker.call(optimizer, smaller.text)
            if not (outcome.fired[pattern] if pattern else outcome.rewrites):
                return None
            inputs, is_gross = worker.call(_quick_check, smaller, outcome.text, options)
            if inputs is None:
                return None
            if is_gross or check_in(worker, smaller, outcome.text, options, inputs).witness:
                steps.append((_with_examples(smaller, inputs), outcome.text))
                return steps[-1][0]
        return None

    minimize(worker, subject, still_fails, seconds)
    # A quick check can mistake rounding or XLA's fault for the pass's, so a full one decides.
    for smaller, candidate in reversed(steps[1:]):
        inputs = [each.example for each in smaller.arguments if each.example is not None]
        if found := check_in(worker, smaller, candidate, options, inputs).witness:
            return _finished(worker, smaller, candidate, found, options)
    return _finished(worker, *steps[0], witness, options)


def shrink_pair(
    worker: Worker, subject: Subject, candidate: str, witness: Witness, options: CheckOptions
) -> Shrunk:
    """Keeps the wrong output and what it needs. Any other edit could itself make the two differ."""
    if pair := worker.call(_one_output, subject, candidate, witness.output):
        with suppress(UserError):
            if found := check_in(worker, *pair, options, witness.inputs).witness:
                return _finished(worker, *pair, found, options)
    return _finished(worker, subject, candidate, witness, options)


def shrink_error(worker: Worker, subject: Subject, optimizer: Optimizer, seconds: float) -> Subject:
    """A small module on which the same pass fails in the same way: it raises, crashes or hangs."""

    def failure(subject: Subject) -> tuple[object, ...] | None:
        try:
            worker.call(optimizer, subject.text)
        except PassError as error:
            return error.pass_name, error.cause.partition(":")[0]
        except WorkerFailure as error:
            return (error.kind,)
        except UserError:
            pass
        return None

    wanted = failure(subject)
    return minimize(worker, subject, lambda s: s if failure(s) == wanted else None, seconds)


def _with_examples(subject: Subject, inputs: Sequence[Array]) -> Subject:
    pairs = zip(subject.arguments, inputs, strict=True)
    arguments = tuple(replace(argument, example=array) for argument, array in pairs)
    return replace(subject, arguments=arguments, expected=())


def _finished(
    worker: Worker, subject: Subject, candidate: str, witness: Witness, options: CheckOptions
) -> Shrunk:
    """With the plainest floats that still show the failure."""
    is_free = [is_inexact(each.type.dtype) and not each.domain for each in subject.arguments]
    for fill in (1.0, np.inf) if any(is_free) else ():
        pairs = zip(witness.inputs, is_free, strict=True)
        plain = [np.full_like(array, fill) if free else array for array, free in pairs]
        if found := check_in(worker, subject, candidate, options, plain).witness:
            witness = found
            break
        if all(np.isfinite(array).all() for array in witness.inputs if is_inexact(array.dtype)):
            break
    ops = worker.call(_count_ops, subject.text)
    return Shrunk(_with_examples(subject, witness.inputs), candidate, witness, ops)


def _count_ops(text: str) -> int:
    from hloeval.common.modules import count_ops

    return count_ops(text)


def _quick_check(
    subject: Subject, candidate: str, options: CheckOptions
) -> tuple[Sequence[Array] | None, bool]:
    from hloeval.evaluator.explain.shrink.quick_check import quick_check

    return quick_check(subject, candidate, options)


def _one_output(subject: Subject, candidate: str, output: int) -> tuple[Subject, str] | None:
    from hloeval.evaluator.explain.shrink.apply import edited
    from hloeval.evaluator.explain.shrink.edits import keep_results

    edit = partial(keep_results, range(output, output + 1))
    first, second = (
        edited(each, edit, keep_arguments=True)
        for each in (subject, replace(subject, text=candidate))
    )
    return (first, second.text) if first and second else None
