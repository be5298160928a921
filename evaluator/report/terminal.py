"""What `run`, `diff` and `gate` print: the tables, the problems and a summary."""

import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table

from hloeval.evaluator.report import declined, text
from hloeval.evaluator.report.ablation import ablation_tables
from hloeval.evaluator.report.audit import audit_text
from hloeval.evaluator.report.factors import factor
from hloeval.evaluator.report.groups import groups_of
from hloeval.evaluator.report.kernels import kernel_tables
from hloeval.evaluator.report.outcome import baseline_of, outcome_of
from hloeval.evaluator.report.phases import phase_tables
from hloeval.evaluator.report.results_table import results_table
from hloeval.evaluator.report.rows import basis, explanation, problem, proof_tally, tally
from hloeval.evaluator.report.xla import compares_compilers
from hloeval.evaluator.results.records import Document, Result
from hloeval.passes.outcome import PassRun

_UNBOUNDED = 10_000
_NARROWEST = 14
"""What is left for the columns that wrap."""
_MOST_MODULES = 3
_MOST_DECLINES = 5


def print_results(document: Document) -> None:
    results, command = document.results, document.context.command
    if command == "audit":
        print(audit_text(results))
        return
    wide = results_table(results, command)
    print_table(wide if _fits(wide) else results_table(results, command, stacked=True))
    for table in (*ablation_tables(results), *phase_tables(results), *kernel_tables(results)):
        print()
        print_table(table)
    print(*_details(results), _summary(results, command), sep="\n")
    if theirs := (versions := document.context.versions).get("baseline jaxlib"):
        print(
            text.printable(
                f"baseline: jaxlib {theirs}; candidate: jaxlib {versions.get('jaxlib')}."
            )
        )
    if command == "gate":
        baseline = " ".join(filter(None, baseline_of(document.context)))
        print(text.printable(f"gate {outcome_of(document).word}, against {baseline}."))


def print_table(table: Table) -> None:
    """Plain and one line a row when piped. On a narrow terminal, cells wrap but are not cut."""
    console = _console()
    if console.is_terminal:
        fixed = sum(_width(column) + 2 for column in table.columns if column.no_wrap)
        console.width = max(console.width, fixed + _NARROWEST)
        console.print(table)
        return
    table.box, table.padding, console.width = None, (0, 1), _UNBOUNDED
    with console.capture() as captured:
        console.print(table)
    print(*(line.rstrip() for line in captured.get().splitlines()), sep="\n")


def _console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def _fits(table: Table) -> bool:
    console = _console()
    roomy = console.options.update_width(_UNBOUNDED)
    return not console.is_terminal or console.measure(table, options=roomy).maximum <= console.width


def _width(column: Column) -> int:
    lines = (line for cell in (column.header, *column.cells) for line in str(cell).splitlines())
    return max(map(cell_len, lines), default=0)


def _details(results: Sequence[Result]) -> list[str]:
    """Problems, notices and remarks, program by program."""
    blocks, modules = [], 0
    name = text.full_name if len({r.key[2:] for r in results}) > 1 else text.program_name
    # What shows only on special values comes last, where it does not bury the rest.
    for result in sorted(map(declined.at_fault, results), key=lambda each: len(each.needs)):
        if result.counterexample and (modules := modules + 1) > _MOST_MODULES:
            brief = replace(result.counterexample, module=None, before=None, after=None)
            result = replace(result, counterexample=brief)
        is_proved = result.is_proved or (bool(result.steps) and result.proof is not None)
        is_tested = result.passed and not (is_proved or result.lacks_proof)
        lines = [*filter(None, [basis(result) if is_tested else ""]), *remark_lines(result)]
        lines += _trial_lines(result.forced) if result.forced else []
        if lines := [*lines, *filter(None, [explanation(result)])]:
            title = ": ".join(filter(None, [text.printable(name(result.key)), problem(result)]))
            body = textwrap.indent(text.printable_lines("\n".join(lines)), "  ")
            blocks.append(f"\n{title}\n{body}")
    return blocks


def _trial_lines(trial: Result) -> list[str]:
    """Of a declined rewrite that is not known to be wrong."""
    doubt = basis(trial) if trial.passed else f"{trial.equivalence}: {trial.message}"
    lines = [*([] if trial.passed and trial.is_proved else [doubt]), *trial.notices]
    return [f"with --force: {line}" for line in lines if line]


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
    if command not in ("diff", "xla", "verify") and not any(map(compares_compilers, results)):
        # In a gate's results the HLO is set against the gate's baseline, not the program's.
        undone = [r for r in results if r.rewrites and r.same_hlo and command != "gate"]
        head += f", {sum(result.rewrites > 0 for result in results) - len(undone)} rewritten"
        if undone:
            head += f" (and {len(undone)} that XLA compiles to the same HLO as before)"
    lines = [f"\n{head}: {tally(problem(result) or result.equivalence for result in results)}."]
    if proofs := proof_tally(results):
        lines.append(f"of those that passed: {proofs}.")
    lines += [
        f"{len(group.results):,} {group.title[0].lower()}{group.title[1:]}."
        for group in groups_of(results)
        if group.is_excused or group.results[0].needs
    ]
    if command != "diff":
        lines += _not_applied(results)
    speedups = [result.speedup for result in results if result.speedup]
    if len(speedups) > 1:
        mean = text.mean_ratio(speedups)
        what, size = ("speedup", f"{text.figure(mean)}x")
        if command == "gate":
            what, size = "run time", factor(mean)
        speeds = tally(result.speed for result in results if result.speed and result.speedup)
        lines.append(f"geometric mean {what} of {len(speedups)} timed: {size} ({speeds}).")
    return "\n".join(filter(None, [*lines, declined.summary(results)]))


def _not_applied(results: Sequence[Result]) -> list[str]:
    left = [result for result in results if not result.rewrites and result.equivalence != "error"]
    reasons = Counter(pair for result in left for pair in result.declines.items())
    lines = [
        text.printable(f"{pattern} declined in {text.counted(count, 'program')}: {reason}")
        for (pattern, reason), count in reasons.most_common(_MOST_DECLINES)
    ]
    if len(reasons) > _MOST_DECLINES:
        lines.append("--explain shows every reason.")
    if not (count := sum(result.declined for result in left)):
        return lines
    return [
        *lines,
        f"the cost model declined {count:,} of the {len(left):,} not applied: "
        "--explain shows its estimates, and which pass to run with --force to overrule it.",
    ]
