"""The public functions. docs/api.md describes their options."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from hloeval.evaluator.api.options import Evaluating, Judging, Optimizing, Timing, parse_options
from hloeval.evaluator.api.programs import Args, ProgramLike
from hloeval.evaluator.api.result import Result
from hloeval.evaluator.api.task import Task, compared, validated_by_xla
from hloeval.passes.outcome import PassError
from hloeval.passes.pipeline import PipelineLike


def rewrite(
    program: ProgramLike,
    pipeline: PipelineLike = "default",
    *,
    args: Args = None,
    force: bool = False,
    **options: Unpack[Optimizing],
) -> str:
    """The program's StableHLO after the pipeline, unchecked, as `evaluate opt` writes it.

    A program is StableHLO text, a path, an `ir.Module`, a `jax.stages.Lowered`, or a JAX function
    with `args`. A pipeline is a string, a pattern, a pass, or a list of those. The options
    `opt_cmd`, `patterns`, `strict_fp`, `assume`, `backend`, `entry` and `shape` mean what the flags
    of those names do.
    """
    parsed = parse_options(options, Optimizing, force=force)
    method = replace(parsed.method, load=replace(parsed.method.load, runnable=False))
    task = Task.of(program, "program", pipeline, args, replace(parsed, method=method))
    outcome = task.rewrite()
    for notice in (*task.subject.notices, *outcome.notices):
        warnings.warn(notice, stacklevel=2)
    return outcome.text


def compare(
    a: ProgramLike,
    b: ProgramLike,
    *,
    args: Args = None,
    time: bool = False,
    **options: Unpack[Timing],
) -> Result:
    """Whether `b` computes what `a` does and, with `time`, which is faster, as `evaluate diff`.

    It takes the programs and options of `hloeval.evaluate`.
    """
    return compared(a, b, args, parse_options(options, Timing, time))


def check_xla(program: ProgramLike, *, args: Args = None, **options: Unpack[Judging]) -> Result:
    """Whether XLA compiles the program right, and which step is to blame, as `evaluate xla`.

    It takes the programs of `hloeval.rewrite`, whose `args` are the first input that is tried, and
    the options `assume`, `backend`, `entry`, `shape`, `seed`, `rtol`, `atol`, `ulp`,
    `require_proof` and `timeout`. With `failures`, a folder there gets a script for a bug report.
    """
    failures = options.pop("failures", None)
    parsed = parse_options(options, Judging)
    method = replace(parsed.method, failures=None if failures is None else Path(failures))
    return validated_by_xla(program, args, replace(parsed, method=method))


def evaluate(
    program: ProgramLike,
    pipeline: PipelineLike = "default",
    *,
    args: Args = None,
    time: bool = False,
    force: bool = False,
    **options: Unpack[Evaluating],
) -> Result:
    """Rewrite the program, check the result and, with `time`, time it, as `evaluate run` does.

    It takes the programs, pipelines and options of `hloeval.rewrite`, and also `seed`, `rtol`,
    `atol`, `ulp`, `proof_only`, `require_proof`, `timeout` and `time_budget`. A wrong rewrite or a
    failing pass is a `Result`; bad arguments raise `UserError`.
    """
    parsed = parse_options(options, Evaluating, time, force)
    task = Task.of(program, "program", pipeline, args, parsed)
    try:
        outcome = task.rewrite()
    except PassError as error:
        return task.failure(error)
    return task.judge(outcome)
