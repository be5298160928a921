"""An audit from start to end. Imports no JAX."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hloeval.evaluator.audit.pairing import AuditCase, Pairing, skipped
from hloeval.evaluator.audit.suite import Test
from hloeval.evaluator.explain.finding import Effort
from hloeval.evaluator.optimizers.steps import Steps
from hloeval.evaluator.report.progress import tracked
from hloeval.evaluator.results.records import Result
from hloeval.evaluator.runtime.executor import LocalExecutor
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task import steps
from hloeval.evaluator.task.evaluation import Evaluation
from hloeval.evaluator.task.job import Method
from hloeval.evaluator.task.verdicts import Verdicts


@dataclass(frozen=True)
class Audit:
    executor: LocalExecutor
    method: Method
    lower: Steps | None
    verdicts: Verdicts
    _blamed: list[str] = field(default_factory=list)

    def pair(self, tests: Sequence[Test]) -> list[AuditCase]:
        """The optimizer runs every time: nothing tells whether a library of it was rebuilt."""

        def cases_of(worker: Worker, index: int) -> list[AuditCase]:
            return Pairing(worker, tests[index], self.method, self.lower).cases()

        answers = self.executor.map(cases_of, range(len(tests)))
        by_index = dict(tracked(answers, len(tests), "Optimizing"))
        return [case for index in range(len(tests)) for case in by_index[index]]

    def judge(self, worker: Worker, case: AuditCase) -> Result:
        done = Evaluation(case.result, case.subject, case.candidate)
        done = steps.checked(worker, case.job, done, self.verdicts)
        if case.candidate is not None and done.result.fault == "input":
            return skipped(done.result, "cannot be run", done.result.message)
        # Shrinking costs dozens of the optimizer's runs, so the rarer cases are left to `shrink`.
        effort = Effort(
            0 if done.result.needs else Effort.seconds, suspects=frozenset(self._blamed)
        )
        result = steps.explained(worker, case.job, done, effort).result
        self._blamed.extend(result.blamed)
        return result
