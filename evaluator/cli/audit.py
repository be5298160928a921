"""`evaluate audit`."""

import sys
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from hloeval.common.errors import UserError
from hloeval.evaluator.cli.options import (
    CHECKING,
    Backend,
    CheckFlags,
    FileFlags,
    Json,
    ProofOnly,
    TimingFlags,
    WorkerFlags,
)
from hloeval.evaluator.results.records import Document, Status

if TYPE_CHECKING:
    from hloeval.evaluator.audit.suite import Test
    from hloeval.evaluator.optimizers.steps import Steps
    from hloeval.programs.ref import LoadOptions

TOOLS = Group("Tools", sort_key=-1)


@Parameter(name="*", group=TOOLS)
@dataclass(frozen=True, kw_only=True)
class ToolFlags:
    tool: Annotated[tuple[str, ...], Parameter(metavar="NAME=COMMAND")] = ()
    """Run COMMAND where a RUN line has NAME. No other command is ever run. Repeatable."""
    lower: Annotated[str | None, Parameter(metavar="COMMAND")] = None
    """Turns your own dialects into StableHLO, on both sides. It reads standard input, or {}."""

    def lowering(self) -> "Steps | None":
        from hloeval.evaluator.optimizers.steps import Steps

        return None if self.lower is None else Steps.parse(self.lower, flag="--lower")

    def tests(
        self,
        paths: tuple[str, ...],
        options: "LoadOptions",
        patterns: tuple[str, ...] = (),
        with_hlo: bool = False,
    ) -> list["Test"]:
        """Each test under each of its RUN lines, with the configured assumptions and domains."""
        from hloeval.evaluator.audit.suite import find_tests
        from hloeval.evaluator.cli.listed import configured
        from hloeval.evaluator.optimizers.run_lines import parse_tools
        from hloeval.evaluator.optimizers.steps import pattern_names

        if not (paths and self.tool):
            raise UserError(
                "name the tests and their optimizer, as in "
                "`evaluate audit test/ --tool my-opt=build/bin/my-opt`."
            )
        names = pattern_names(patterns, self.tool)
        tests = find_tests(paths, parse_tools(self.tool), options, self.lowering(), names)
        tests = [test for test in tests if with_hlo or not test.is_hlo]
        refs = iter(configured([ref for t in tests for part in t.parts for ref in part.programs]))

        def renewed(test: "Test") -> "Test":
            parts = (replace(p, programs=tuple(next(refs) for _ in p.programs)) for p in test.parts)
            return replace(test, parts=tuple(parts))

        return list(map(renewed, tests))


def command(
    *paths: Annotated[str, Parameter(name="PATHS", help="Lit tests, or folders of them.")],
    tools: ToolFlags = ToolFlags(),
    patterns: Annotated[tuple[str, ...], Parameter(group=TOOLS, metavar="NAMES|FILE")] = (),
    files: FileFlags = FileFlags(),
    checking: CheckFlags = CheckFlags(),
    proof_only: ProofOnly = False,
    strict_fp: Annotated[bool, Parameter(group=CHECKING)] = False,
    no_cache: Annotated[bool, Parameter(group=CHECKING)] = False,
    json: Json = None,
    backend: Backend = "cpu",
    workers: WorkerFlags = WorkerFlags(),
) -> Status:
    """Run an optimizer on its own lit tests, and judge each function before and after.

    Args:
        patterns: The tool's patterns, for blame. {enabled} or {disabled} in COMMAND lists them.
        strict_fp: Count reordered floating-point arithmetic as a difference.
        no_cache: Judge every pair again, even one that has not changed.
    """
    from hloeval.evaluator.audit.procedure import Audit
    from hloeval.evaluator.cli.known import KnownFindings
    from hloeval.evaluator.cli.session import context_of, method_of, open_session
    from hloeval.evaluator.report.progress import tracked
    from hloeval.evaluator.results.outputs import check_not_inputs
    from hloeval.evaluator.task.catalog import prepare
    from hloeval.evaluator.task.verdicts import Verdicts

    if checking.inputs is not None:
        raise UserError("--inputs fits one signature, and every test has its own.")
    method = method_of(files, checking, TimingFlags(no_timing=True), strict_fp, proof_only)
    method = replace(method, load=replace(method.load, lifts_inputs=False)).on(backend)
    known, verdicts = KnownFindings(), Verdicts(is_cached=not no_cache)
    with open_session(workers, json) as session:
        tests = tools.tests(paths, method.load, patterns, with_hlo=True)
        check_not_inputs([json] if json else [], {test.run.source for test in tests})
        context = context_of("audit", checking.seed, tools, files, checking, proof_only=proof_only)
        if backend != "cpu":
            session.local.run_on([backend])
            with session.local.borrowed() as worker:
                prepare(worker, (), (), backends=[backend])
        audit = Audit(session.local, method, tools.lowering(), verdicts)
        cases = audit.pair(tests)
        answers = session.local.map(lambda w, k: audit.judge(w, cases[k]), range(len(cases)))
        by_index = dict(tracked(answers, len(cases), "Checking"))
        jobs = [case.job for case in cases]
        refs = [job.ref for job in jobs]
        results = known.mark(refs, [by_index[k] for k in range(len(cases))])
        document = Document(session.with_devices(context, jobs), results)
        if hits := len(verdicts.hits):
            print(f"evaluate: {hits:,} verdicts came from the cache.", file=sys.stderr)
        return session.conclude(document, saves=True, epilogue=known.suggestion(refs, results))
