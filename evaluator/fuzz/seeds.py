"""Seeds from an optimizer's own lit tests. Imports no JAX."""

from collections.abc import Sequence
from dataclasses import replace

from hloeval.common.errors import UserError
from hloeval.evaluator.audit.pairing import Pairing
from hloeval.evaluator.audit.suite import Test
from hloeval.evaluator.optimizers.steps import Steps
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task.job import Job, Method


def seeds_in(
    worker: Worker, tests: Sequence[Test], method: Method, lower: Steps | None
) -> list[Job]:
    """Each program of each test, with the optimizer of its RUN line."""
    method = replace(method, load=replace(method.load, lifts_inputs=False, dynamic_sizes=(3,)))
    seeds = []
    for test in (test for test in tests if not test.run.skip):
        if lower is None:
            refs = [ref for part in test.parts if not part.expects_error for ref in part.programs]
        else:  # only what --lower makes of a program can be mutated
            refs = [
                replace(case.job.ref, data=case.subject.text.encode(), part=None, entry="main")
                for case in Pairing(worker, test, method, lower).cases()
                if case.subject
            ]
        seeds += [Job(ref, test.optimizer, method) for ref in refs]
    if not seeds:
        raise UserError("these tests hold no program to mutate. `evaluate audit` says why.")
    return seeds
