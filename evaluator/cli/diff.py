"""`evaluate diff`."""

from dataclasses import replace
from typing import Annotated

from cyclopts import Parameter

from hloeval.evaluator.cli.options import (
    CHECKING,
    Backend,
    CheckFlags,
    FileFlags,
    Json,
    Plugins,
    ProofOnly,
    TimingFlags,
    WorkerFlags,
)
from hloeval.evaluator.results.records import Status


def command(
    baseline: str,
    candidate: str,
    /,
    *,
    plugin: Plugins = (),
    files: FileFlags = FileFlags(),
    checking: CheckFlags = CheckFlags(),
    proof_only: ProofOnly = False,
    strict_fp: Annotated[bool, Parameter(group=CHECKING)] = False,
    timing: TimingFlags = TimingFlags(),
    json: Json = None,
    backend: Backend = "cpu",
    workers: WorkerFlags = WorkerFlags(),
) -> Status:
    """Check and time two given modules.

    Args:
        baseline: The original program, or a folder of them.
        candidate: The rewritten program, or a folder with files of the same names.
        strict_fp: Count reordered floating-point arithmetic as a difference.
    """
    from hloeval.evaluator.cli.pairs import paired_jobs
    from hloeval.evaluator.cli.session import context_of, method_of, open_session

    method = method_of(files, checking, timing, strict_fp, proof_only)
    method = replace(method, load=replace(method.load, lifts_weights=True))
    with open_session(workers, json) as session:
        jobs = paired_jobs(session, baseline, candidate, plugin, method.on(backend))
        document = session.evaluate(
            jobs, context_of("diff", checking.seed, files, checking, timing, proof_only=proof_only)
        )
    return session.conclude(document)
