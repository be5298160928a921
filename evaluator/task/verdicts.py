"""Remembers verdicts by what was judged and how. Imports no JAX.

Nothing here guesses whether an optimizer has changed: it always runs, and its output is the key.
"""

from dataclasses import dataclass, field

from hloeval.evaluator.equivalence.isolated import check_in
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.verdict import Verdict
from hloeval.evaluator.results.cache import Cache, key_of
from hloeval.evaluator.runtime.worker import Worker
from hloeval.programs.subject import Subject


def key_of_pair(subject: Subject, candidate: str, *settings: object) -> str:
    return key_of(subject.text, subject.arguments, subject.expected, candidate, settings)


@dataclass
class Verdicts:
    """Checks a pair, unless it has passed before. A finding is always looked at anew, so that its
    blame and its reproducer are those of today's optimizer."""

    is_cached: bool = True
    hits: list[str] = field(default_factory=list)
    """The programs whose verdicts came from the cache."""

    def __call__(
        self, worker: Worker, subject: Subject, candidate: str, options: CheckOptions
    ) -> Verdict:
        if not self.is_cached:
            return check_in(worker, subject, candidate, options)
        cache, key = Cache("verdicts", Verdict), key_of_pair(subject, candidate, options)
        if (verdict := cache.load(key)) is not None:
            self.hits.append(subject.name)
            return verdict
        verdict = check_in(worker, subject, candidate, options)
        if verdict.passed and verdict.failure is None:
            cache.save(key, verdict)
        return verdict
