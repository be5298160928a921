"""`evaluate fuzz`."""

import sys
from contextlib import redirect_stdout
from typing import Annotated

from cyclopts import Group, Parameter

from hloeval.common.errors import UserError
from hloeval.evaluator.cli.options import (
    Backend,
    CheckFlags,
    FileFlags,
    Json,
    PassFlags,
    Scheduler,
    TimingFlags,
    WorkerFlags,
)
from hloeval.evaluator.cli.values import POSITIVE
from hloeval.evaluator.results.records import Document, Status

_SEARCH = Parameter(group=Group("Search", sort_key=-1), metavar="N")


def command(
    *,
    minutes: Annotated[float, POSITIVE, _SEARCH] = 1.0,
    examples: Annotated[int | None, POSITIVE, _SEARCH] = None,
    findings: Annotated[int, POSITIVE, _SEARCH] = 1,
    kind: Annotated[tuple[str, ...], _SEARCH, Parameter(metavar="KIND")] = (),
    passes: PassFlags = PassFlags(),
    checking: CheckFlags = CheckFlags(),
    json: Json = None,
    backend: Backend = "cpu",
    workers: WorkerFlags = WorkerFlags(),
    scheduler: Scheduler = None,
) -> Status:
    """Search generated modules for one that a pass gets wrong, and shrink it.

    The same --seed gives the same modules. Add --force to test unprofitable rewrites too.

    Args:
        minutes: Stop after this long.
        examples: Stop after this many modules.
        findings: Stop after this many modules that go wrong.
        kind: Generate only this kind of module, as named in the report. Repeatable.
    """
    from hloeval.evaluator.cli.session import context_of, method_of, results_claimed
    from hloeval.evaluator.fuzz.findings import explained
    from hloeval.evaluator.fuzz.report import kind_results, print_search, watched
    from hloeval.evaluator.fuzz.search import Search, kinds_named, patterns_of
    from hloeval.evaluator.results.files import STANDARD
    from hloeval.evaluator.results.store import write_results
    from hloeval.evaluator.runtime.executor import LocalExecutor, jobs_on, open_executor
    from hloeval.evaluator.task.catalog import prepare

    if checking.inputs is not None:
        raise UserError("--inputs fits one signature, and every generated module has its own.")
    method = method_of(FileFlags(), checking, TimingFlags(no_timing=True), passes.strict_fp)
    optimizer, kinds = passes.optimizer(), kinds_named(kind)
    with (
        results_claimed(json),
        LocalExecutor(1, workers.limits()) as local,
        local.borrowed() as worker,
    ):
        _, (optimizer,) = prepare(worker, (), [optimizer], backends=() if scheduler else (backend,))
        patterns = worker.call(patterns_of, optimizer)
        search = Search(optimizer, method.on(backend), kinds, minutes * 60, examples, findings)
        if backend != "cpu":
            worker.restart()  # it holds the device
        with open_executor(
            jobs_on([backend], workers.jobs), workers.limits(), scheduler
        ) as executor:
            tally = watched(search, executor)
        found = [explained(worker, job, result) for job, result in tally.findings]
        if json is not None:
            context = context_of("fuzz", checking.seed, passes, checking)
            undecided = (result for _, result in tally.undecided)
            results = (*found, *undecided, *kind_results(search, tally))
            write_results(json, Document(context, results))
    with redirect_stdout(sys.stderr if json == STANDARD else sys.stdout):
        print_search(tally, patterns, found)
    return tally.status
