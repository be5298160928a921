"""A result as a Python caller gets it: the stored record, which prints as a short report."""

import json
from collections.abc import Iterator
from html import escape
from typing import Any

from hloeval.evaluator.report import rows, text
from hloeval.evaluator.results import records
from hloeval.evaluator.results.store import encode

_COLOURS = {None: "#1a7f37", "undecided": "#9a6700"}
_BAD_COLOUR = "#cf222e"


class Result(records.Result):
    """The verdicts on one program. Its fields are those of the JSON record in docs/results.md.

    It is true if the command would exit with 0, so `assert hloeval.compare(a, b)` is a test.
    """

    def __bool__(self) -> bool:
        return self.status == records.Status.OK

    def to_dict(self) -> dict[str, Any]:
        """The record as `--json` writes it."""
        return dict(json.loads(encode(self)))

    def __repr__(self) -> str:
        lines = [_headline(self), *(f"  {name}: {value}" for name, value in details(self))]
        return text.printable_lines("\n".join([*lines, *_small_module(self)]))

    def _repr_html_(self) -> str:
        def safe(value: str) -> str:
            return escape(text.printable_lines(value))

        colour = _COLOURS.get(rows.problem(self), _BAD_COLOUR)
        style = 'style="text-align: left; vertical-align: top; white-space: pre-wrap"'
        cells = (f"<th {style}>{n}</th><td {style}>{safe(v)}</td>" for n, v in details(self))
        modules = {
            "A small module that shows it": self.counterexample and self.counterexample.module,
            **dict(rows.guilty_step(self)),
            "Baseline": self.baseline.ir,
            "Candidate": self.candidate.ir,
        }
        return (
            # Notebooks would typeset whatever stands between two dollar signs.
            '<div class="tex2jax_ignore mathjax_ignore">'
            f'<p style="color: {colour}"><b>{safe(_headline(self))}</b></p>'
            f"<table>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"
            + "".join(
                f"<details><summary>{title}</summary><pre>{safe(module)}</pre></details>"
                for title, module in modules.items()
                if module
            )
            + "</div>"
        )


def _headline(result: Result) -> str:
    basis = rows.basis(result) if result.passed else ""
    return f"{text.program_name(result.key)}: " + ", ".join(
        filter(None, [result.equivalence, basis or rows.loosened(result)])
    )


def details(result: Result) -> Iterator[tuple[str, str]]:
    """What is known beside the verdict, as names and values."""
    yield from (("reason", reason) for reason in rows.reasons(result))
    yield from rows.facts(result)
    if result.passes:
        fired = ", ".join(f"{name} {result.fired[name]}" for name in result.applied)
        yield "rewrites", f"{result.rewrites} ({fired})" if fired else "none"
    yield from (("declined", f"{name}: {reason}") for name, reason in result.declines.items())
    if result.candidate.ops is not None and not result.steps:
        yield "ops", f"{result.baseline.ops} -> {result.candidate.ops}"
    if accuracy := rows.accuracy(result):
        yield "error", accuracy
    if result.speedup:
        before, after = (
            text.duration(side.seconds) for side in (result.baseline, result.candidate)
        )
        speedup = f"{text.figure(result.speedup)}x ({text.span(result.interval)})"
        yield "speed", f"{result.speed}, {speedup}, {before} -> {after}"
    elif result.speed:
        yield "speed", "same HLO" if result.same_hlo else result.speed
    yield from (("note", notice) for notice in result.notices)


def _small_module(result: Result) -> list[str]:
    found = result.counterexample
    if not (found and found.module):
        return []
    sides = [side for side in rows.guilty_step(result) if not found.module.endswith(side[1])]
    shown = (line for title, module in sides for line in ("", f"// {title}", module.rstrip()))
    return ["", found.module.rstrip(), *shown]
