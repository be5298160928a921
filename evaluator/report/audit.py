"""What `audit` prints: no row for each program, but its findings in groups, and the counts."""

import textwrap
from collections.abc import Sequence

from hloeval.evaluator.report import text
from hloeval.evaluator.report.groups import Group, blame_tally, groups_of, skips_of
from hloeval.evaluator.report.rows import (
    headline,
    loosened,
    loosened_tally,
    place,
    problem,
    proof_tally,
    tally,
)
from hloeval.evaluator.results.records import Result

_MOST_MODULES = 3


def audit_text(results: Sequence[Result]) -> str:
    groups, lines = groups_of(results), []
    shown: set[object] = set()
    for group in groups:
        lines += [f"{group.title} ({len(group.results):,})", *_findings(group, shown), ""]
    if skips := skips_of(results):
        lines.append(f"Skipped ({sum(len(group.results) for group in skips):,})")
        for group in skips:
            lines.append(
                f"  {len(group.results):>5,}  {group.title}, as in {place(group.results[0])}"
            )
        lines.append("")
    if groups:
        lines += ["Summary", *(f"  {len(g.results):>5,}  {g.title}" for g in groups), ""]
    return text.printable_lines("\n".join([*lines, *counts(results)]))


def counts(results: Sequence[Result]) -> list[str]:
    judged = [result for result in results if not result.skipped]
    files = text.counted(len({result.file for result in results}), "file")
    changed = sum(result.rewrites > 0 for result in judged)
    head = f"{text.counted(len(judged), 'program')} judged in {files}, {changed:,} rewritten"
    verdicts = tally(problem(result) or result.equivalence for result in judged)
    lines = [f"{head}: {verdicts}." if judged else f"Nothing in {files} could be judged."]
    if skipped := len(results) - len(judged):
        lines[0] += f" {skipped:,} skipped."
    if settings := loosened_tally(results):
        lines.append(f"judged: {settings}.")
    if proofs := proof_tally(results):
        lines.append(f"of those that passed: {proofs}.")
    if blamed := blame_tally([result for result in results if result.known is None]):
        lines.append(f"patterns to blame: {blamed}.")
    return lines


def _findings(group: Group, shown: set[object]) -> list[str]:
    """`shown` collects the causes whose small module has been printed. One each is enough."""
    lines = []
    for result in group.results:
        lines.append(text.printable(f"  {place(result)}: {result.program}"))
        if group.is_excused:
            lines.append(f"    {text.printable(str(result.known))}")
            continue
        found = result.counterexample
        details = [
            headline(result),
            *(f"note: {notice}" for notice in result.notices),
            loosened(result) and f"judged:  {loosened(result)}",
            result.pipeline and f"run:     {result.pipeline}",
            result.blamed and f"pattern: {', '.join(result.blamed)}",
            found and found.command and f"replay:  {found.command}",
        ]
        module, cause = result.shrunk or (found and found.module), result.blamed or result.file
        if module and cause not in shown and len(shown) < _MOST_MODULES:
            shown.add(cause)
            details.append(textwrap.indent(module.rstrip(), "  "))
        lines += [textwrap.indent(detail, "    ") for detail in details if detail]
    return lines
