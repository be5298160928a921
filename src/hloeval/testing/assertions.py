"""Assertions for pytest. Modules run in a worker, so a crash or a hang only fails the test."""

from collections import Counter
from collections.abc import Collection
from typing import Unpack

import hypothesis

from hloeval.common.errors import UserError
from hloeval.evaluator.api.options import Checking, Preserving, parse_options
from hloeval.evaluator.api.programs import Args, ProgramLike
from hloeval.evaluator.api.result import Result, details
from hloeval.evaluator.api.task import Task, compared, verified
from hloeval.evaluator.results.records import Status
from hloeval.passes.core.patterns import Pattern
from hloeval.passes.outcome import PassError
from hloeval.passes.pipeline import PipelineLike
from hloeval.passes.rules import rules_of


def assert_equivalent(
    baseline: ProgramLike, candidate: ProgramLike, *, args: Args = None, **options: Unpack[Checking]
) -> None:
    """Fail unless two programs compute the same, as `hloeval.compare` judges it, with its options.

    A check that cannot decide fails too. Under Hypothesis it discards the example instead. The
    error's `result` is the `hloeval.Result`.
    """
    __tracebackhide__ = True
    _require(compared(baseline, candidate, args, parse_options(options, Checking)), "the modules")


def assert_pass_preserves(
    pipeline: "PipelineLike | None" = None,
    module: ProgramLike | None = None,
    *,
    args: Args = None,
    force: bool = True,
    **options: Unpack[Preserving],
) -> Counter[str]:
    """Fail unless the pipeline runs, makes valid IR, and keeps the program's results.

    It takes the pipelines, programs and options of `hloeval.evaluate`, and the error's `result` is
    the `hloeval.Result`. Returns how often each pattern fired. If none did, nothing was tested.
    For a command, write `assert_pass_preserves(module=module, opt_cmd="my-opt")`.
    """
    __tracebackhide__ = True
    if module is None:
        raise UserError("the module is missing. Give it after the pipeline, or as module=.")
    parsed = parse_options(options, Preserving, force=force)
    task = Task.of(module, "module", pipeline, args, parsed)
    try:
        outcome = task.rewrite()
    except PassError as error:
        raise _failure(str(error), task.failure(error, shrinks=False)) from error
    if not outcome.rewrites:
        return Counter()
    if hypothesis.currently_in_test_context():
        for name in outcome.fired:
            hypothesis.event(f"{name} fired")
    result = task.judge(outcome, shrinks=False)  # that takes seconds, and Hypothesis does its own
    sides = f"the module and its rewrite by {result.pipeline}"
    _require(result, sides, f"rewritten:\n{result.candidate.ir}")
    return outcome.fired


def assert_verified(rule: Pattern, *, assume: str | Collection[str] = ()) -> Result:
    """Fail unless a `@rule` is proved for every shape and element type, as by `evaluate verify`.

    The error's `result` is the `hloeval.Result`, and so is what it returns.
    """
    __tracebackhide__ = True
    if not isinstance(rule, Pattern) or not rules_of(rule):
        raise UserError("assert_verified takes a @rule. assert_pass_preserves tests a @pattern.")
    if not (result := verified(rule, parse_options({"assume": assume}, Checking))):
        raise _failure(repr(result), result)
    return result


def _require(result: Result, sides: str, *modules: str) -> None:
    __tracebackhide__ = True
    if result:
        return
    if result.status == Status.FINDING:
        verdict = "differ"
    elif result.lacks_proof:
        verdict = "are not proved equal"
    elif hypothesis.currently_in_test_context():
        hypothesis.reject()
    else:
        verdict = "could not be compared"
    (_, reason), *rest = details(result)
    lines = [f"{sides} {verdict}: {reason}", *(f"{name}: {value}" for name, value in rest)]
    raise _failure("\n".join([*lines, *modules]), result)


def _failure(message: str, result: Result) -> AssertionError:
    error = AssertionError(message)
    error.result = result  # type: ignore[attr-defined]
    return error
