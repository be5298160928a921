"""Markdown for a pull request or a job summary."""

import html
import re
from collections.abc import Sequence
from dataclasses import replace

from hloeval.evaluator.compare.comparison import environment_warnings
from hloeval.evaluator.compare.stored import environment_of
from hloeval.evaluator.report import declined, text
from hloeval.evaluator.report.audit import counts
from hloeval.evaluator.report.factors import factor, factor_interval
from hloeval.evaluator.report.groups import groups_of, is_gone, needs, skips_of
from hloeval.evaluator.report.outcome import baseline_of, outcome_of
from hloeval.evaluator.report.rows import (
    Row,
    against_baseline,
    basis,
    errors,
    explanation,
    headline,
    is_notable,
    is_unchanged,
    loosened,
    place,
    problem,
    proof_tally,
    proof_word,
    rank,
    rows_of,
    tally,
)
from hloeval.evaluator.results.records import Context, Document, Result
from hloeval.evaluator.timing.statistics import FLOOR

_KEY = ("pipeline", "backend", "mode")
_HEADER = ("current", "previous", "ratio", "interval", "proof", "error (ULP)", "verdict")
_ALIGNMENT = (":--", "--:", "--:", "--:", "--:", ":--", "--:", ":--")
# GitHub refuses a comment of more than 65,536 characters.
_LONGEST_EXPLANATION = 3000
_MOST_EXPLANATIONS = 10
_MOST_QUIET_ROWS = 10
_MOST_TESTED = 20
_MOST_FINDINGS = 60
_LONGEST_CELL = 120


def render_markdown(current: Document, previous: Document | None = None) -> str:
    """Without `previous`, each result is set against the baseline that it was timed with."""
    if current.context.command == "audit":
        return _audit(current)
    rows = sorted(rows_of(current, previous), key=lambda row: rank(row.verdict))
    shown = [row for row in rows if is_notable(row.verdict)]
    quiet = rows[len(shown) :]
    if len(quiet) <= _MOST_QUIET_ROWS:
        shown, quiet = rows, []
    problems = [row for row in rows if problem(row.result) or is_gone(row.result)]
    shared = _shared(rows)
    ruling = f"gate {outcome_of(current).word}, " if current.context.command == "gate" else ""
    blocks = [
        f"### hloeval: {ruling}{tally(row.verdict for row in rows) or 'no results'}",
        _provenance(current),
        *(_differences(current, previous) if previous else []),
        _all_have(shared),
        _table(shown, shared),
        _folded(tally(row.verdict for row in quiet), _table(quiet, shared)),
        _proofs(rows),
        "" if previous else _declined(current.results, shared),
        _legend(current, previous) if previous or any(row.current for row in rows) else "",
        *map(_problem, problems[:_MOST_EXPLANATIONS]),
    ]
    if unexplained := problems[_MOST_EXPLANATIONS:]:
        blocks.append(f"The result file and its HTML report explain {len(unexplained):,} more.")
    return "\n\n".join(filter(None, blocks)) + "\n"


def _audit(run: Document) -> str:
    """The groups in place of a row for each program."""
    first, *others = counts(run.results)
    blocks = [f"### hloeval: {first}", _provenance(run)]
    blocks += [
        f"{label.capitalize()}: {code(rest)}"
        for label, _, rest in (line.partition(": ") for line in others)
    ]
    groups, room = groups_of(run.results), _MOST_FINDINGS
    for group in groups:
        shown = group.results[: max(room, _MOST_QUIET_ROWS)]
        room -= len(shown)
        lines = ["| test | program | pattern | what |", "| :-- | :-- | :-- | :-- |"]
        lines += map(_finding, shown)
        more = len(group.results) - len(shown)
        table = "\n".join(lines) + (f"\n\nAnd {more:,} more." if more else "")
        title = f"{group.title} ({len(group.results):,})"
        blocks.append(_folded(title, table) if group.is_excused else f"#### {title}\n\n{table}")
    skips = [
        f"| {len(group.results):,} | {group.title} | {code(place(group.results[0]))} |"
        for group in skips_of(run.results)
    ]
    if skips:
        blocks.append("#### Skipped")
        blocks.append("\n".join(["| count | cause | as in |", "| --: | :-- | :-- |", *skips]))
    # Findings that are blamed on the same patterns mostly look alike, so the first stands for all.
    causes: dict[object, Result] = {}
    for result in (r for group in groups if not group.is_excused for r in group.results):
        causes.setdefault(result.blamed or result.key, result)
    for result in list(causes.values())[:_MOST_EXPLANATIONS]:
        details = f"{place(result)}: {result.pipeline}\n{explanation(result)}"
        title = f"<code>{html.escape(text.printable(result.program))}</code>"
        blocks.append(_folded(title, fenced(_shortened(details))))
    return "\n\n".join(blocks) + "\n"


def _finding(result: Result) -> str:
    what = (result.known or headline(result))[:_LONGEST_CELL]
    what = "; ".join(filter(None, [what, loosened(result)]))
    cells = place(result), result.program, ", ".join(result.blamed), what
    return "| " + " | ".join(cell and code(cell) for cell in cells) + " |"


def code(value: str) -> str:
    """Inline code, safe in a table's cell. GitHub makes no link, mention or emoji of code."""
    value = text.printable(value)
    if value.strip() and not re.search(r"[`|\\<>]", value):
        return f"`{value}`"
    # Markdown is still read between the tags, but not within character references.
    return "<code>" + re.sub(r"[!-/:-@\[-`{-~]", lambda c: f"&#{ord(c[0])};", value) + "</code>"


def fenced(value: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", value))])
    return f"{fence}text\n{text.printable_lines(value)}\n{fence}"


def fitted(markdown: str, size: int) -> str:
    """Within `size` bytes. It is cut between lines: half a line could leave a user's text bare."""
    if len(data := markdown.encode()) <= size:
        return markdown
    note = b"**This report is cut short. The HTML report has all of it.**\n\n"
    return (note + data[: size - len(note)].rpartition(b"\n")[0] + b"\n").decode()


def _provenance(document: Document) -> str:
    environment = environment_of(document)
    parts = [f"Results of {code(text.revision(document.context))}"]
    if environment["hardware"]:
        parts.append(f"on {code(environment['hardware'])}")
    if "jax" in environment:
        parts.append(f"with jax {code(environment['jax'])}")
    if document.context.configuration:
        parts.append(f"under the settings in {code(document.context.configuration)}")
    against = (
        f", against {_baseline(document.context)}" if document.context.command == "gate" else ""
    )
    return f"{' '.join(parts)}{against}."


def _baseline(context: Context) -> str:
    words, name = baseline_of(context)
    return " ".join(filter(None, [words, name and code(name)]))


def _shared(rows: Sequence[Row]) -> dict[str, str]:
    """The labels that never vary. They are stated once, and get no column."""
    values = {name: {getattr(row.result, name) for row in rows} for name in _KEY}
    values["proof"] = {proof_word(row.result) for row in rows} if len(rows) > 1 else set()
    return {name: found.pop() for name, found in values.items() if len(found) == 1}


def _all_have(shared: dict[str, str]) -> str:
    labels = ", ".join(f"{name} {code(value)}" for name, value in shared.items() if value)
    return f"In every row: {labels}." if labels else ""


def _differences(current: Document, previous: Document) -> list[str]:
    warnings = environment_warnings(environment_of(previous), environment_of(current))
    blocks = [f"> **Warning:** {code(warning)}" for warning in warnings]
    keys = {result.key for result in current.results}
    if gone := [text.full_name(r.key) for r in previous.results if r.key not in keys]:
        listing = "\n".join(f"- {code(name)}" for name in gone)
        blocks.append(_folded(f"{len(gone):,} only in the previous run", listing))
    return blocks


def _table(rows: Sequence[Row], shared: dict[str, str]) -> str:
    """Without a column that is shared, or empty throughout."""
    varying = [name for name in _KEY if name not in shared]
    header = (" / ".join(["program", *varying]), *_HEADER)
    cells = [_cells(row, varying) for row in rows]
    kept = [
        n
        for n, name in enumerate(header)
        if name not in shared and any(line[n] not in ("", text.NOTHING) for line in cells)
    ]
    lines = (
        "| " + " | ".join(line[n] for n in kept) + " |" for line in (header, _ALIGNMENT, *cells)
    )
    return "\n".join(lines) if rows else ""


def _cells(row: Row, varying: Sequence[str]) -> tuple[str, ...]:
    key = row.result.key
    verdict = f"**{row.verdict}**" if rank(row.verdict) <= rank("slower") else row.verdict
    note = row.note or ", ".join(found.kind.replace("_", " ") for found in row.result.regressions)
    settings = loosened(row.result)
    note = "; ".join(filter(None, [needs(row.result) or note, settings and code(settings)]))
    return (
        code(" / ".join([text.program_name(key), *(getattr(key, name) for name in varying)])),
        text.duration(row.current),
        text.duration(row.previous),
        factor(row.speedup),
        text.span(factor_interval(row.speedup, row.interval)),
        proof_word(row.result),
        " → ".join(errors(row.result) or ()),
        f"{verdict} ({note})" if note else verdict,
    )


def _folded(summary: str, body: str) -> str:
    return f"<details><summary>{summary}</summary>\n\n{body}\n\n</details>" if body else ""


def _proofs(rows: Sequence[Row]) -> str:
    """How many results are proved, and why each of the others is not."""
    if not (counts := proof_tally([row.result for row in rows])):
        return ""
    passed = [row for row in rows if row.result.passed and not is_unchanged(row.result)]
    tested = [row for row in passed if not row.result.is_proved]
    listed = [f"- {code(row.name)}: {code(basis(row.result))}" for row in tested[:_MOST_TESTED]]
    listed += [f"- and {len(tested) - _MOST_TESTED:,} more"] if tested[_MOST_TESTED:] else []
    return "\n\n".join(filter(None, [f"Of those that passed: {counts}.", "\n".join(listed)]))


def _declined(results: Sequence[Result], shared: dict[str, str]) -> str:
    trials = declined.trials_of(results)
    rows = [replace(against_baseline(trial), note=declined.choice(trial)) for trial in trials]
    labels = {name: value for name, value in shared.items() if name in _KEY}
    return _folded(declined.summary(results), _table(rows, labels))


def _legend(current: Document, previous: Document | None) -> str:
    floor = f"A change under {FLOOR:.0%} counts as none."
    if previous is None:
        baseline = _baseline(current.context)
        return f"Previous is {baseline}, timed in turns with the current one. {floor}"
    return (
        f"Previous is the stored time of {code(text.revision(previous.context))}. "
        "Machines drift between runs, so a verdict rests on the net ratio, which has the change "
        f"in the baseline's time divided out. {floor}"
    )


def _problem(row: Row) -> str:
    details = _shortened(explanation(row.result))
    return f"#### {code(row.name)}: {row.verdict}\n\n{fenced(details)}" if details else ""


def _shortened(details: str) -> str:
    if len(details) <= _LONGEST_EXPLANATION:
        return details
    return details[:_LONGEST_EXPLANATION] + "\n... (the result file has the rest)"
