"""What `evaluate fuzz` prints and records. Imports no JAX."""

import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hloeval.evaluator.fuzz.search import Search, Tally
from hloeval.evaluator.report.rows import explanation, problem
from hloeval.evaluator.report.terminal import print_table
from hloeval.evaluator.report.text import counted, printable, printable_lines
from hloeval.evaluator.results.records import Result, Status
from hloeval.evaluator.runtime.executor import Executor
from hloeval.evaluator.task.job import Job
from hloeval.programs.ref import ProgramRef

_UNDECIDED_SHOWN = 5


def watched(search: Search, executor: Executor) -> Tally:
    """Run the search, with its progress on a terminal."""
    tally, console = Tally(), Console(stderr=True, quiet=not sys.stderr.isatty())
    with console.status("Fuzzing", refresh_per_second=2) as status:
        for job, result in search.run(executor):
            tally.add(job, result)
            status.update(f"Fuzzing: {_totals(tally)}")
    return tally


def print_search(tally: Tally, patterns: Sequence[str], findings: Sequence[Result]) -> None:
    undecided = Counter(job.ref.family for job, _ in tally.undecided)
    wrong = Counter(job.ref.family for job, _ in tally.findings)
    counts = [tally.tried, tally.rewritten, tally.passed, tally.proved, undecided, wrong]
    heads = ("kind", "modules", "rewritten", "passed", "proved", "undecided", "wrong")
    print_table(_table(heads, sorted(tally.tried), counts))
    if patterns:
        print()
        firings = sum(tally.fired.values(), Counter[str]())
        print_table(_table(("pattern", "fired", "modules"), patterns, [firings, tally.modules]))
    for result in [*(result for _, result in tally.undecided[:_UNDECIDED_SHOWN]), *findings]:
        shown = explanation(result)
        if result.status == Status.FINDING and not result.counterexample:
            shown = "\n".join([shown, *result.notices, "", (result.baseline.ir or "").rstrip()])
        print(f"\n{result.program}: {problem(result)}")
        print(textwrap.indent(printable_lines(shown), "  "))
    print(f"\n{_totals(tally)}.")
    idle = [printable(name) for name in patterns if not tally.modules[name]]
    if tally.findings:
        return
    if not tally.rewritten:
        print("No pattern fired, so nothing was tested. Try --force, or more --minutes.")
    elif tally.status != Status.OK:
        print("Too few rewrites could be checked to say that the pass is right.")
    elif idle:
        print(f"Never fired, so not tested: {', '.join(idle)}.")


def kind_results(search: Search, tally: Tally) -> list[Result]:
    """One record for each kind of module, which sums up those that passed."""
    results = []
    for kind, tried in sorted(tally.tried.items()):
        blank = Job(ProgramRef(kind, "module", family=kind), search.optimizer, search.method)
        passed = tally.passed[kind]
        if tally.rewritten[kind] or not tally.rewritten:
            results.append(
                replace(
                    blank.blank_result(),
                    equivalence="equivalent" if passed else "inconclusive",
                    message="" if passed else "no rewrite was shown to be right",
                    rewrites=tally.rewrites[kind],
                    fired=dict(tally.fired[kind]),
                    notices=(
                        f"{tried} modules, {tally.rewritten[kind]} rewritten, {passed} passed",
                        f"{tally.proved[kind]} proved",
                    ),
                )
            )
    return results


def _totals(tally: Tally) -> str:
    parts = [counted(tally.tried.total(), "module"), f"{tally.rewritten.total():,} rewritten"]
    parts += [f"{len(tally.undecided):,} undecided"] if tally.undecided else []
    return ", ".join([*parts, counted(len(tally.findings), "finding")])


def _table(heads: Sequence[str], names: Iterable[str], counts: Sequence[Counter[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, head in enumerate(heads):
        table.add_column(head, justify="right" if position else "left")
    for name in names:
        table.add_row(Text(printable(name)), *(f"{column[name]:,}" for column in counts))
    return table
