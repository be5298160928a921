"""The table that `run`, `diff` and `gate` print, and what follows it."""

import sys
import textwrap
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from operator import attrgetter

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hloeval.evaluator.report import text
from hloeval.evaluator.report.kernels import kernel_tables
from hloeval.evaluator.report.phases import phase_tables
from hloeval.evaluator.report.rows import explanation, problem, tally
from hloeval.evaluator.results.records import Document, Result
from hloeval.passes.outcome import PassRun

_UNBOUNDED = 10_000
_MOST_MODULES = 3
_STYLES = {
    "identical": "green",
    "equivalent": "green",
    "faster": "green",
    "different": "bold red",
    "error": "bold red",
    "regression": "bold red",
    "slower": "red",
    "inconclusive": "yellow",
    "undecided": "yellow",
}


def print_results(document: Document) -> None:
    results, command = document.results, document.context.command
    print_table(results_table(results, command))
    for table in (*phase_tables(results), *kernel_tables(results)):
        print()
        print_table(table)
    print(*_details(results), _summary(results, command), sep="\n")


def print_table(table: Table) -> None:
    """Plain and one line a row when piped. On a narrow terminal, cells wrap but are not cut."""
    console = Console(markup=False, emoji=False, highlight=False)
    if console.is_terminal:
        roomy = console.options.update_width(_UNBOUNDED)
        console.width = max(console.width, console.measure(table, options=roomy).minimum)
        console.print(table)
        return
    table.box, console.width = None, _UNBOUNDED
    with console.capture() as captured:
        console.print(table)
    print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n")


def plain_table(columns: Iterable[str], numbers: Sequence[str] = ()) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in columns:
        table.add_column(name, justify="right" if name in numbers else "left", overflow="fold")
    return table


def results_table(results: Sequence[Result], command: str = "run") -> Table:
    """Columns that would say nothing are left out."""
    cells: dict[str, Callable[[Result], str | Text]] = {"program": _program}
    for name in ("pipeline", "mode", "backend"):
        if len({getattr(result, name) for result in results}) > 1:
            cells[name] = attrgetter(name)
    if command != "diff":
        cells["rewrites"] = _rewrites
    cells |= {"ops": _ops, "equivalence": _equivalence}
    if any(result.speedup for result in results):
        cells |= {
            "before": lambda result: text.duration(result.baseline.seconds),
            "after": lambda result: text.duration(result.candidate.seconds),
            "speedup": _speedup,
            "compile": _compile_ratio,
        }
    if any(result.speed or result.regressions for result in results):
        cells["verdict"] = _verdict
    table = plain_table(cells, numbers=("rewrites", "ops", "before", "after", "compile"))
    for result in results:
        row = [cell(result) for cell in cells.values()]
        table.add_row(*(Text(text.printable(c)) if isinstance(c, str) else c for c in row))
    return table


def _program(result: Result) -> str:
    return text.program_name(result.key)


def _rewrites(result: Result) -> str | Text:
    if result.baseline.ops is None:
        return text.NOTHING
    return str(result.rewrites) if result.rewrites else Text("not applied", "dim")


def _ops(result: Result) -> str:
    before, after = result.baseline.ops, result.candidate.ops
    return text.NOTHING if before is None else f"{before} -> {after}"


def _equivalence(result: Result) -> Text:
    error = f" ({result.max_error:.0e})" if result.max_error else ""
    return Text.assemble((result.equivalence, _STYLES[result.equivalence]), error)


def _speedup(result: Result) -> str:
    if result.speedup is None or result.interval is None:
        return text.NOTHING
    low, high = map(text.figure, result.interval)
    return f"{text.figure(result.speedup)}x [{low}, {high}]"


def _compile_ratio(result: Result) -> str:
    """Only from a timing, as the compilations of a check compete for the machine."""
    return f"{text.figure(result.compile_ratio)}x" if result.speedup else text.NOTHING


def _verdict(result: Result) -> Text:
    word = problem(result) if result.regressions or result.unsettled else result.speed
    untimed = word == "same" and result.same_hlo and result.speedup is None
    return Text("same HLO" if untimed else word or text.NOTHING, _STYLES.get(word or "", "dim"))


def _details(results: Sequence[Result]) -> list[str]:
    """Problems, notices and remarks, program by program."""
    blocks, modules = [], 0
    name = text.full_name if len({r.key[2:] for r in results}) > 1 else text.program_name
    for result in results:
        if result.counterexample and (modules := modules + 1) > _MOST_MODULES:
            result = replace(result, counterexample=replace(result.counterexample, module=None))
        if lines := [*remark_lines(result), *filter(None, [explanation(result)])]:
            title = ": ".join(filter(None, [text.printable(name(result.key)), problem(result)]))
            body = textwrap.indent(text.printable_lines("\n".join(lines)), "  ")
            blocks.append(f"\n{title}\n{body}")
    return blocks


def remark_lines(result: Result) -> list[str]:
    lines = [f"note: {notice}" for notice in result.notices]
    for remark in result.remarks:
        who = "/".join(dict.fromkeys(filter(None, [remark.pass_name, remark.pattern])))
        where = f" at {remark.location}" if remark.location else ""
        lines.append(f"{remark.kind}: {who}{where}" + (remark.message and f": {remark.message}"))
    return lines


def print_dumps(name: str, dumps: Iterable[PassRun]) -> None:
    for run in dumps:
        banner = text.printable(f"// -----// IR Dump After {run.name} ({name}) //----- //")
        print(banner, run.ir, sep="\n", file=sys.stderr)


def _summary(results: Sequence[Result], command: str) -> str:
    head = text.counted(len(results), "result")
    if command != "diff":
        head += f", {sum(result.rewrites > 0 for result in results)} rewritten"
    lines = [f"\n{head}: {tally(problem(result) or result.equivalence for result in results)}."]
    speedups = [result.speedup for result in results if result.speedup]
    if len(speedups) > 1:
        mean = text.figure(text.mean_ratio(speedups))
        speeds = tally(result.speed for result in results if result.speed and result.speedup)
        lines.append(f"geometric mean speedup of {len(speedups)} timed: {mean}x ({speeds}).")
    return "\n".join(lines)
