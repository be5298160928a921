"""Assertions for pytest. Modules run in a worker, so a crash or a hang only fails the test."""

import atexit
from collections import Counter
from dataclasses import replace
from functools import cache

import hypothesis

from hloeval.evaluator.equivalence.isolated import check_in
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.verdict import Verdict
from hloeval.evaluator.explain.blame import first_bad_rewrite
from hloeval.evaluator.explain.counterexample import abbreviated
from hloeval.evaluator.runtime.worker import Worker
from hloeval.passes.driver import run_pipeline
from hloeval.passes.outcome import PassError
from hloeval.passes.patterns import Pattern
from hloeval.passes.settings import Settings
from hloeval.programs.load import load_text


def assert_equivalent(
    baseline: str,
    candidate: str,
    *,
    seed: int = 0,
    strict_fp: bool = False,
    rtol: float | None = None,
    atol: float | None = None,
    ulp: int | None = None,
) -> None:
    """Fail unless two modules compute the same, as `evaluate diff --no-timing` judges it.

    A check that cannot decide fails too. Under Hypothesis it discards the example instead.
    """
    __tracebackhide__ = True
    options = CheckOptions(seed=seed, strict_fp=strict_fp, rtol=rtol, atol=atol, ulp=ulp)
    subject, text = load_text(baseline, "baseline"), load_text(candidate, "candidate").text
    _require(check_in(_worker(), subject, text, options), "the modules")


def assert_pass_preserves(
    pipeline: str | Pattern,
    module: str,
    *,
    force: bool = True,
    strict_fp: bool = False,
    seed: int = 0,
) -> Counter[str]:
    """Fail unless the pass runs, makes valid IR, and keeps the module's results.

    `pipeline` is a pattern, a pass's name or a pipeline's spec. Returns how often each pattern
    fired: if that is empty, nothing was tested.
    """
    __tracebackhide__ = True
    spec = pipeline.name if isinstance(pipeline, Pattern) else pipeline
    subject, settings = load_text(module, "module"), Settings(force=force, strict_fp=strict_fp)
    try:
        outcome = run_pipeline(subject.text, spec, settings)
    except PassError as error:
        raise AssertionError(str(error)) from error
    if not outcome.rewrites:
        return Counter()
    if hypothesis.currently_in_test_context():
        for name in outcome.fired:
            hypothesis.event(f"{name} fired")
    options = CheckOptions(seed, strict_fp=strict_fp)
    verdict = check_in(_worker(), subject, outcome.text, options)
    details = [f"rewritten:\n{outcome.text}"]
    if (witness := verdict.witness) and (
        culprit := first_bad_rewrite(
            lambda limit: run_pipeline(subject.text, spec, replace(settings, rewrite_limit=limit)),
            lambda text: bool(check_in(_worker(), subject, text, options, witness.inputs).witness),
        )
    ):
        details.insert(0, f"pattern: {culprit.pattern}")
    _require(verdict, f"the module and its rewrite by {spec}", *details)
    return outcome.fired


@cache
def _worker() -> Worker:
    worker = Worker()
    atexit.register(worker.close)
    return worker


def _require(verdict: Verdict, sides: str, *details: str) -> None:
    __tracebackhide__ = True
    if verdict.passed:
        return
    is_wrong = verdict.equivalence == "different" or verdict.fault == "pass"
    if not is_wrong and hypothesis.currently_in_test_context():
        hypothesis.reject()
    lines = [f"{sides} {'differ' if is_wrong else 'could not be compared'}: {verdict.message}"]
    for position, array in enumerate(verdict.witness.inputs if verdict.witness else ()):
        lines.append(f"input {position}: {abbreviated(array)}")
    raise AssertionError("\n".join([*lines, *details]))
