"""Makes a `different` verdict explain itself. Imports no JAX."""

from pathlib import Path

import numpy as np

from hloeval.evaluator.check.optimizer import Optimizer
from hloeval.evaluator.check.options import CheckOptions
from hloeval.evaluator.check.verdict import Witness
from hloeval.evaluator.results.records import Counterexample
from hloeval.evaluator.runtime.worker import Worker
from hloeval.programs.subject import Subject


def explain(
    worker: Worker,
    subject: Subject,
    candidate: str,
    witness: Witness,
    options: CheckOptions,
    optimizer: Optimizer | None = None,
    folder: Path | None = None,
) -> Counterexample:
    inputs = tuple(np.array2string(array, threshold=16) for array in witness.inputs)
    return Counterexample(
        witness.output, witness.index, witness.baseline, witness.candidate, inputs
    )
