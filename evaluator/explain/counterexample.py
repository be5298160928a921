"""Makes a `different` verdict explain itself. It only steers a worker, and imports no JAX."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.elements import exact, is_inexact
from hloeval.evaluator.equivalence.isolated import check_in
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.verdict import Witness, index_of, show
from hloeval.evaluator.explain.blame import first_bad_rewrite
from hloeval.evaluator.explain.reproducer import folder_for, write_reproducer
from hloeval.evaluator.explain.shrink.failures import Shrunk, shrink
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.results.records import Counterexample
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.worker import Worker
from hloeval.passes.outcome import Outcome, PassError, Rewrite
from hloeval.programs.subject import Subject

_SHRINK_SECONDS = 4.0
_SHOWN_OPS = 30
_SHOWN_ELEMENTS = 16


def explain(
    worker: Worker,
    subject: Subject,
    candidate: str,
    witness: Witness,
    options: CheckOptions,
    optimizer: Optimizer | None = None,
    folder: Path | None = None,
    shrinks: bool = True,
) -> Counterexample:
    """With an `optimizer`, finds the rewrite and a small module; with a `folder`, saves it all."""
    inputs = tuple(map(abbreviated, witness.inputs))
    found = Counterexample(
        witness.output, witness.index, witness.baseline, witness.candidate, inputs
    )
    if folder is not None:
        folder = folder_for(folder, subject.name, subject.text, candidate)
        texts = subject.text, candidate
        command = write_reproducer(folder, subject.name, texts, witness, options, optimizer)
        found = replace(found, folder=str(folder), command=command)
    if optimizer is None:
        return found
    with suppress(PassError, WorkerFailure):  # what is known so far still stands
        if rewrite := blame(worker, subject, optimizer, witness, options):
            where = rewrite.location or None
            found = replace(
                found, pass_name=rewrite.pass_name, pattern=rewrite.pattern, location=where
            )
        if not shrinks:
            return found
        small = shrink(worker, subject, optimizer, witness, options, _SHRINK_SECONDS, found.pattern)
        if small.ops <= _SHOWN_OPS:
            found = replace(found, module=annotated(small))
    return found


def blame(
    worker: Worker, subject: Subject, optimizer: Optimizer, witness: Witness, options: CheckOptions
) -> Rewrite | None:
    def rewrite(limit: int | None) -> Outcome:
        settings = replace(optimizer.settings, rewrite_limit=limit)
        return worker.call(replace(optimizer, settings=settings), subject.text)

    def differs(text: str) -> bool:
        return check_in(worker, subject, text, options, witness.inputs).equivalence == "different"

    return first_bad_rewrite(rewrite, differs)


def annotated(shrunk: Shrunk) -> str:
    """The module, under a comment that gives the inputs and what goes wrong."""
    lines = shrunk.subject.text.strip().splitlines()
    text = textwrap.dedent("\n".join(lines[1:-1] if lines[0] == "module {" else lines))
    return f"// {_for_inputs(shrunk.witness.inputs)}, {shrunk.witness} once rewritten\n{text}\n"


def _for_inputs(inputs: Sequence[Array]) -> str:
    values = [f"%arg{position} = {abbreviated(array)}" for position, array in enumerate(inputs)]
    return f"For {' and '.join(values)}" if values else "With no input"


def abbreviated(array: Array) -> str:
    """On one line. Of a large array, the first values and the first one that is not finite."""
    if array.size <= _SHOWN_ELEMENTS:
        return _nested(array) if array.size else "[]"
    text = f"[{', '.join(map(show, array.flat[:4]))}, ...] of shape {list(array.shape)}"
    if is_inexact(array.dtype) and not (finite := np.isfinite(exact(array))).all():
        at = int(np.argmin(finite))
        text += f" with {show(array.flat[at])} at {list(index_of(at, array))}"
    return text


def _nested(array: Array) -> str:
    if array.ndim == 0:
        return show(array.flat[0])
    return f"[{', '.join(_nested(np.asarray(part)) for part in array)}]"
