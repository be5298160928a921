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

from hloeval.evaluator.fuzz.cases import FuzzTrial
from hloeval.evaluator.fuzz.fired_on import described
from hloeval.evaluator.fuzz.search import Search
from hloeval.evaluator.fuzz.tally import Tally
from hloeval.evaluator.fuzz.xla import cause_of
from hloeval.evaluator.report.rows import explanation, problem
from hloeval.evaluator.report.terminal import print_table
from hloeval.evaluator.report.text import counted, printable, printable_lines
from hloeval.evaluator.results.records import Result, Status
from hloeval.evaluator.task.job import Job
from hloeval.programs.ref import ProgramRef

_UNDECIDED_SHOWN = 5
_MOST_DETAILED = 12
"""Patterns. The details of more would bury the verdict."""
_MOST_DECLINES = 4


def follow(trials: Iterable[FuzzTrial], tally: Tally) -> None:
    """Count the trials as they come, with the progress on a terminal."""
    console = Console(stderr=True, quiet=not sys.stderr.isatty())
    with console.status("Fuzzing", refresh_per_second=2) as status:
        for trial in trials:
            tally.add(trial)
            status.update(f"Fuzzing: {_totals(tally)}")


def print_search(tally: Tally, findings: Sequence[Result], loosened: str = "") -> None:
    """`loosened` names the settings that let more pass."""
    undecided = Counter(trial.kind for trial in tally.undecided)
    wrong = Counter(trial.kind for trial in tally.findings)
    counts = [tally.tried, tally.rewritten, tally.passed, tally.proved, tally.run, undecided, wrong]
    heads = ("kind", "modules", "rewritten", "passed", "proved", "run", "undecided", "wrong")
    print_table(_table(heads, sorted(tally.tried), counts))
    if tally.patterns:
        print()
        counts = [sum(tally.fired.values(), Counter[str]()), tally.modules]
        print_table(_table(("pattern", "fired", "modules"), tally.patterns, counts))
    if not tally.findings:
        _print_details(tally)
    if causes := Counter(cause_of(x.result) for x in tally.findings if x.validation):
        print()
        print_table(_table(("step to blame", "modules"), dict(causes.most_common()), [causes]))
    others = [*tally.unloaded, *(trial.result for trial in tally.undecided)]
    later = tally.undecided[max(0, _UNDECIDED_SHOWN - len(tally.unloaded)) :]
    suspects = (trial.result for trial in later if trial.is_suspect)
    for result in [*others[:_UNDECIDED_SHOWN], *suspects, *findings]:
        shown = explanation(result)
        if result.status == Status.FINDING and not result.counterexample:
            shown = "\n".join([shown, *result.notices])
            shown += "" if result.shrunk else f"\n\n{(result.baseline.ir or '').rstrip()}"
        elif result.status == Status.UNDECIDED or result.steps:
            shown = "\n".join([shown, *result.notices])
        word = "miscompiled by XLA" if result.is_miscompiled else problem(result)
        print(f"\n{printable(result.program)}: {word}")
        print(textwrap.indent(printable_lines(shown), "  "))
    print(f"\n{_totals(tally)}{loosened and '; judged '}{loosened}.")
    if tally.findings:
        return
    if not tally.rewritten:
        print("No pattern fired, so nothing was tested. Try --force, or more --minutes.")
    elif tally.is_mostly_undecided:
        print("Too few rewrites could be checked to say that the pass is right.")
    elif any(trial.formulas_differ for trial in tally.undecided):
        print("The prover found that a rewrite changes the formula, and no run could judge it.")
    if tally.idle and (tally.rewritten or tally.require_fired):
        print(f"Never fired, so not tested: {', '.join(map(printable, tally.idle))}.")


def _print_details(tally: Tally) -> None:
    """What each pattern fired on, and why it did not."""
    if len(tally.patterns) > _MOST_DETAILED:
        print("\nTo see what each pattern fired on, use --json, or choose fewer with --pass.")
        return
    for name in tally.patterns or sorted(tally.modules):
        facts = (fact for (_, own), each in tally.fired_on.items() if own == name for fact in each)
        reasons = tally.declines[name].most_common(_MOST_DECLINES)
        declines = [(counted(count, "module"), reason) for reason, count in reasons]
        for title, rows in (
            ("fired on", list(described(facts).items())),
            ("declined in", declines),
        ):
            if rows:
                print(f"\n{printable(name)} {title}")
                width = max(len(key) for key, _ in rows)
                print(*(printable(f"  {key:<{width}}  {value}") for key, value in rows), sep="\n")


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
                    fired_on={
                        name: dict(described(facts))
                        for (own, name), facts in sorted(tally.fired_on.items())
                        if own == kind
                    },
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
    if count := sum(trial.result.is_miscompiled for trial in tally.undecided):
        parts[-1] += f" ({count:,} miscompiled by XLA)"
    parts += [f"{counted(len(tally.unloaded), 'seed')} not loaded"] if tally.unloaded else []
    parts += [f"{count:,} skipped ({cause})" for cause, count in sorted(tally.skipped.items())]
    return ", ".join([*parts, counted(len(tally.findings), "finding")])


def _table(heads: Sequence[str], names: Iterable[str], counts: Sequence[Counter[str]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for position, head in enumerate(heads):
        table.add_column(head, justify="right" if position else "left")
    for name in names:
        table.add_row(Text(printable(name)), *(f"{column[name]:,}" for column in counts))
    return table
