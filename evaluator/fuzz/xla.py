"""`evaluate fuzz --xla`: one trial, and the sorting of what was found. Imports no JAX."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from hloeval.evaluator.fuzz.cases import Coverage, FuzzCase, FuzzInput, FuzzTrial
from hloeval.evaluator.results.records import Result, noting
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task.job import Job
from hloeval.evaluator.task.recording import failed
from hloeval.evaluator.task.xla_steps import with_validation
from hloeval.evaluator.xla.explanation import explained
from hloeval.evaluator.xla.validation import validated
from hloeval.programs.subject import Subject

_WORK = 6e7
"""Of the interpreter on one module. More modules find more than more inputs do."""
_MOST_OF_A_GROUP = 8
_OP = re.compile(r"\b(?:stablehlo|chlo)\.(\w+)")
_EVERYWHERE = {"constant", "return"}


def tried(
    worker: Worker, case: FuzzCase, job: Job, subject: Subject, fuzz_input: FuzzInput
) -> FuzzTrial | None:
    """A run takes a tenth of the time of the proofs, so only some modules get those too."""
    proves = case.seed is not None or case.always_runs
    try:
        found = validated(worker, subject, job.method.check, work=_WORK, proves=proves)
    except Exception as error:
        return FuzzTrial(job, failed(job.blank_result(), error, "run"), fuzz_input)
    if found.verdict.fault == "input" and case.seed is None:
        return None
    if found.is_finding:
        worker.restart()  # wrong code may have written anywhere
    names = [step.name for step in found.steps]
    result = replace(with_validation(job.blank_result(), found), fired=dict(Counter(names)))
    coverage = {"xla": Coverage({*pairwise(names)})}
    return FuzzTrial(
        job, result, fuzz_input, coverage, True, validation=found if found.is_finding else None
    )


def cause_of(result: Result) -> str:
    """What findings are grouped by, such as "algsimp, needs finite"."""
    words = [" + ".join(result.blamed) or "unknown step"]
    words += [result.failure.kind] if result.equivalence == "error" and result.failure else []
    words += [f"needs {','.join(result.needs)}"] if result.needs else []
    return ", ".join(words)


def distinct(worker: Worker, findings: Sequence[FuzzTrial], seconds: float) -> Iterator[Result]:
    """Explains the smallest module of each group. One step can have several faults, so while there
    is time it goes on with those that lack an op of every small module so far."""
    deadline, groups = time.monotonic() + seconds, defaultdict(list)
    for trial in sorted(findings, key=lambda each: (len(each.result.needs), len(_text(each)))):
        groups[cause_of(trial.result)].append(trial)
    for turn in range(_MOST_OF_A_GROUP):
        for members in filter(None, groups.values()):
            if turn and time.monotonic() > deadline:
                return
            first, *others = members
            assert first.validation is not None
            method = first.job.method
            result = explained(
                worker, first.result, first.validation, method.check, method.failures
            )
            small = result.shrunk or (result.counterexample and result.counterexample.module)
            members[:] = [x for x in others if not _ops(small or _text(first)) <= _ops(_text(x))]
            alike = len(others) - len(members)
            yield (
                noting(result, f"{alike:,} more with this blame have these ops")
                if alike
                else result
            )


def _text(trial: FuzzTrial) -> str:
    return trial.fuzz_input.text if trial.fuzz_input else ""


def _ops(text: str) -> set[str]:
    return set(_OP.findall(text)) - _EVERYWHERE
