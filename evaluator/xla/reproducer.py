"""Saves what it takes to replay a fault of an option or a version of XLA. Imports no JAX."""

import shlex
from dataclasses import replace
from pathlib import Path

from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.npz import encode_inputs
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.explain.counterexample import counterexample_of
from hloeval.evaluator.explain.reproducer import BASELINE, INPUTS, folder_for, replay_command
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.results.files import write_file
from hloeval.evaluator.results.records import Result, noting, plain_ir
from hloeval.evaluator.xla.comparison import Comparison


def with_reproducer(
    result: Result, found: Comparison, options: CheckOptions, xla: Optimizer, failures: Path | None
) -> Result:
    witness = found.verdict.witness
    result = replace(result, counterexample=counterexample_of(witness) if witness else None)
    if failures is None:
        return result
    folder = folder_for(failures, result.program, found.subject.text, xla.label)
    try:
        write_file(folder / BASELINE, plain_ir(found.subject.text))
        if witness is None or result.counterexample is None:
            return noting(result, f"the module is in {folder / BASELINE}")
        write_file(folder / INPUTS, encode_inputs(witness.inputs))
    except UserError as error:
        return noting(result, f"the reproducer could not be saved: {error}")
    flags = shlex.join([*xla.flags(str), "--no-timing"])
    command = f"{replay_command(folder, options, 'xla')} {flags}"
    saved = replace(result.counterexample, folder=str(folder), command=command)
    return replace(result, counterexample=saved)
