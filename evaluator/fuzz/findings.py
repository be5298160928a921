"""Explains and saves what the fuzzer found. It only steers a worker."""

from collections.abc import Sequence
from dataclasses import replace

from hloeval.evaluator.explain.finding import Effort, explained, saved
from hloeval.evaluator.fuzz.cases import FuzzTrial
from hloeval.evaluator.results.records import Result, noting
from hloeval.evaluator.runtime.worker import Worker

_SHRINK_SECONDS = 30.0
_MOST_UNDECIDED_SAVED = 20


def shrunk(worker: Worker, trial: FuzzTrial, earlier: Sequence[Result] = ()) -> Result:
    """Shrinking is slow, so it is left out where an `earlier` finding has the same blame."""
    assert trial.finding is not None
    suspects = {name for each in earlier for name in each.blamed}
    effort = Effort(_SHRINK_SECONDS, keeps_small=True, suspects=suspects, shrinks_repeats=False)
    return explained(worker, trial.finding, effort).result


def as_found(trial: FuzzTrial) -> Result:
    if trial.finding is None:
        return noting(trial.result, "the search was interrupted before this was explained")
    return noting(saved(trial.finding).result, "`evaluate shrink` can shrink it")


def with_modules(undecided: Sequence[FuzzTrial]) -> list[FuzzTrial]:
    """The first of them get their module saved, and so do all that are suspect: a mutant
    cannot be made again by its name."""
    return [
        replace(trial, result=saved(trial.finding).result)
        if trial.finding and (index < _MOST_UNDECIDED_SAVED or trial.is_suspect)
        else trial
        for index, trial in enumerate(undecided)
    ]
