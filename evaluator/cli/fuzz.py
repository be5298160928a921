"""`evaluate fuzz`."""

import math
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Annotated

from cyclopts import Group, Parameter

from hloeval.common.errors import UserError
from hloeval.evaluator.cli.audit import ToolFlags
from hloeval.evaluator.cli.options import (
    Backend,
    CheckFlags,
    FileFlags,
    Json,
    PassFlags,
    Programs,
    Scheduler,
    TimingFlags,
    WorkerFlags,
)
from hloeval.evaluator.cli.values import POSITIVE
from hloeval.evaluator.results.records import Document, Result, Status, worst
from hloeval.evaluator.runtime.errors import WorkerFailure

_GROUP = Group("Search", sort_key=-1)
_SEARCH = Parameter(group=_GROUP, metavar="N")


def command(
    *programs: Programs,
    minutes: Annotated[float, POSITIVE, _SEARCH] = 1.0,
    examples: Annotated[int | None, POSITIVE, _SEARCH] = None,
    findings: Annotated[int | None, POSITIVE, _SEARCH] = None,
    kind: Annotated[tuple[str, ...], _SEARCH, Parameter(metavar="KIND")] = (),
    require_fired: Annotated[bool, Parameter(group=_GROUP)] = False,
    xla: Annotated[bool, Parameter(group=_GROUP)] = False,
    passes: PassFlags = PassFlags(),
    tools: ToolFlags = ToolFlags(),
    files: FileFlags = FileFlags(),
    checking: CheckFlags = CheckFlags(),
    json: Json = None,
    backend: Backend = "cpu",
    workers: WorkerFlags = WorkerFlags(),
    scheduler: Scheduler = None,
) -> Status:
    """Search for a module that a pass gets wrong, and shrink it.

    PROGRAMS are seeds to mutate; with --tool, lit tests. Without any, it generates modules, and
    builds others around the ops that the patterns name. The same --seed gives the same search.
    Add --force to test unprofitable rewrites too.

    Args:
        minutes: Stop after this long.
        examples: Stop after this many modules.
        findings: Stop after this many modules that go wrong. By default 1; with --xla, no limit.
        kind: Generate only this kind of module, as named in the report. Repeatable.
        require_fired: Exit with status 3 if a pattern never fired.
        xla: Search for modules that XLA itself gets wrong, and group them by the step to blame.
    """
    from hloeval.evaluator.cli.listed import configured
    from hloeval.evaluator.cli.session import (
        context_of,
        inputs_of,
        method_of,
        results_claimed,
        save_results,
    )
    from hloeval.evaluator.fuzz.findings import as_found, shrunk, with_modules
    from hloeval.evaluator.fuzz.report import follow, kind_results, print_search
    from hloeval.evaluator.fuzz.search import Search, kinds_named
    from hloeval.evaluator.fuzz.seeds import seeds_in
    from hloeval.evaluator.fuzz.tally import Tally
    from hloeval.evaluator.fuzz.trials import targets_of
    from hloeval.evaluator.fuzz.xla import distinct
    from hloeval.evaluator.optimizers.passes import Passes
    from hloeval.evaluator.optimizers.xla import Xla
    from hloeval.evaluator.report.rows import loosened
    from hloeval.evaluator.results.files import STANDARD
    from hloeval.evaluator.results.outputs import check_not_inputs
    from hloeval.evaluator.runtime.executor import LocalExecutor, open_executor
    from hloeval.evaluator.task.catalog import prepare
    from hloeval.evaluator.task.job import Job
    from hloeval.evaluator.task.sweep import Sweep
    from hloeval.programs.ref import ProgramRef

    if checking.inputs is not None:
        raise UserError("--inputs fits one signature, and every generated module has its own.")
    method = method_of(files, checking, TimingFlags(no_timing=True), passes.strict_fp).on(backend)
    optimizer, kinds = passes.optimizer(), kinds_named(kind)
    has_tests = bool(tools.tool or tools.lower)
    if xla and (has_tests or replace(passes, plugin=()) != PassFlags()):
        raise UserError("with --xla, XLA is the optimizer. Leave out the flags that name another.")
    if xla:
        optimizer = Xla(plugins=passes.plugin)
    if has_tests and (passes.choices or kinds):
        raise UserError(
            "with --tool, each test's RUN line says what to run. "
            "Leave out --pass, --pipeline, --mlir-pipeline, --opt-cmd and --kind."
        )
    with (
        results_claimed(json),
        LocalExecutor(1, workers.limits()) as local,
        local.borrowed() as worker,
    ):
        backends, specs = () if scheduler else (backend,), () if has_tests else programs
        refs, (optimizer,) = prepare(worker, specs, [optimizer], method.load, backends)
        seeds = (
            Sweep(backends=(backend,)).jobs(configured(refs), [optimizer], method) if specs else []
        )
        if has_tests:
            tests = tools.tests(programs, method.load, passes.patterns)
            seeds, optimizer = seeds_in(worker, tests, method, tools.lowering()), Passes("tests")
        check_not_inputs([json] if json else [], inputs_of(seeds))
        targets = [] if has_tests else worker.call(targets_of, optimizer)
        method = replace(method, load=replace(method.load, entry=None, shapes=()))
        most = findings or (math.inf if xla else 1)
        search = Search(
            optimizer, method, targets, seeds, kinds, minutes * 60, examples, most, has_tests
        )
        tally = Tally([target.name for target in targets], require_fired)
        if backend != "cpu":
            worker.restart()  # it holds the device
        found: list[Result] = []
        interruption: BaseException | None = None
        try:
            with open_executor(
                workers.jobs, workers.limits(), scheduler, search.seconds
            ) as executor:
                executor.run_on([backend])
                follow(search.run(executor), tally)
            if xla:
                found += distinct(worker, tally.findings, search.seconds / 4)
            for trial in () if xla else tally.findings:
                found.append(shrunk(worker, trial, found))
        except (KeyboardInterrupt, SystemExit, WorkerFailure) as error:
            interruption = error
            found += [as_found(trial) for trial in tally.findings[len(found) :]]
        tally.undecided = with_modules(tally.undecided)
        statuses = [tally.status]
        if json is not None:
            context = context_of("fuzz", checking.seed, passes, tools, files, checking, xla=xla)
            others = (*tally.unloaded, *(trial.result for trial in tally.undecided))
            results = (*found, *others, *kind_results(search, tally))
            statuses.append(save_results(json, Document(context, results)))
    with redirect_stdout(sys.stderr if json == STANDARD else sys.stdout):
        blank = Job(ProgramRef("", "module"), method=method).blank_result()
        print_search(tally, found, loosened(blank))
    if interruption is not None:
        raise interruption
    return worst(statuses)
