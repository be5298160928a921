"""An audit from start to end: every test's optimizer first, then the verdicts. Imports no JAX."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hloeval.common.errors import UserError
from hloeval.evaluator.audit.cache import Cache
from hloeval.evaluator.audit.pairing import Case, Pairing, skipped
from hloeval.evaluator.audit.suite import Test
from hloeval.evaluator.equivalence.isolated import check_in
from hloeval.evaluator.optimizers.opt_cmd import Command
from hloeval.evaluator.report.progress import tracked
from hloeval.evaluator.results.records import Result
from hloeval.evaluator.runtime.executor import LocalExecutor
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task import outside, steps
from hloeval.evaluator.task.job import Job, Method
from hloeval.programs.subject import Subject


@dataclass(frozen=True)
class Audit:
    executor: LocalExecutor
    method: Method
    lower: Command | None
    cache: Cache | None
    _blamed: list[str] = field(default_factory=list)

    def pair(self, tests: Sequence[Test]) -> list[Case]:
        """The optimizer runs every time: nothing tells whether a library of it was rebuilt."""

        def cases_of(worker: Worker, index: int) -> list[Case]:
            return Pairing(worker, tests[index], self.method, self.lower).cases()

        answers = self.executor.map(cases_of, range(len(tests)))
        by_index = dict(tracked(answers, len(tests), "Optimizing"))
        return [case for index in range(len(tests)) for case in by_index[index]]

    def judge(self, worker: Worker, case: Case) -> Result:
        if case.subject is None:
            return case.result
        if self.cache and (known := self.cache.load(case)) and _has_its_folder(known):
            return known
        if case.candidate is None:
            result = outside.explain_failure(worker, case.job, case.subject, case.result)
        else:
            result = self._checked(worker, case.job, case.subject, case.candidate, case.result)
        if self.cache:
            self.cache.store(case, result)
        return result

    def _checked(
        self, worker: Worker, job: Job, subject: Subject, candidate: str, blank: Result
    ) -> Result:
        try:
            verdict = check_in(worker, subject, candidate, job.method.check)
        except UserError as error:  # the program is too large, say
            return skipped(blank, "cannot be run", str(error))
        except Exception as error:
            return steps.failed(blank, error, "run")
        result = steps.judged(blank, verdict)
        if verdict.fault == "input":
            return skipped(result, "cannot be run", verdict.message)
        if verdict.equivalence != "different" or (witness := verdict.witness) is None:
            return result
        # Shrinking costs dozens of the optimizer's runs, so the rarer cases are left to `shrink`.
        shrinks, suspects = not verdict.needs, frozenset(self._blamed)
        result = outside.explain(
            worker, job, subject, candidate, witness, result, shrinks, suspects
        )
        self._blamed.extend(result.blamed)
        return result


def _has_its_folder(result: Result) -> bool:
    folder = result.counterexample and result.counterexample.folder
    return not folder or Path(folder).is_dir()
