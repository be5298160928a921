"""JUnit XML: a suite for each pipeline, and a test case for each result."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from hloeval.evaluator.report import text
from hloeval.evaluator.report.factors import factor_with_interval
from hloeval.evaluator.report.groups import is_gone, needs
from hloeval.evaluator.report.rows import explanation, headline, loosened, problem
from hloeval.evaluator.results.records import Document, Result, Status


def render_junit(run: Document) -> str:
    suites = defaultdict(list)
    for result in run.results:
        suites[result.pipeline].append(result)
    root = Element("testsuites", _totals(run.results), name="hloeval")
    del root.attrib["skipped"]  # the schema allows it on a suite only
    for pipeline, results in suites.items():
        suite = SubElement(root, "testsuite", _totals(results), name=text.printable(pipeline))
        suite.extend(_case(result, run.context.command == "gate") for result in results)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _outcome(result: Result) -> str | None:
    if result.status == Status.FINDING:
        return "failure"
    if result.equivalence == "error" and result.status != Status.OK:
        return "error"
    return None if result.unexcused_status == Status.OK else "skipped"


def _totals(results: Sequence[Result]) -> dict[str, str]:
    counts = Counter(map(_outcome, results))
    return {
        "tests": str(len(results)),
        "failures": str(counts["failure"]),
        "errors": str(counts["error"]),
        "skipped": str(counts["skipped"]),
        "time": f"{sum(map(_seconds, results)):.3f}",
    }


def _seconds(result: Result) -> float:
    """What the passes and one compilation of the candidate took."""
    return sum(run.seconds for run in result.passes) + (result.candidate.compile_seconds or 0)


def _case(result: Result, is_gate: bool) -> Element:
    case = Element(
        "testcase",
        name=text.printable(text.full_name(result.key)),
        classname=text.printable(f"hloeval.{result.pipeline}"),
        time=f"{_seconds(result):.3f}",
    )
    if result.file:
        case.set("file", text.printable(result.file))
        case.set("line", str(result.line))
    if tag := _outcome(result):
        kind = problem(result) or tag
        excuse = result.skipped or (f"known ({result.known})" if kind == "known" else "")
        message = ": ".join(filter(None, [excuse, headline(result)])) or kind
        message = "; ".join(filter(None, [message, needs(result), loosened(result)]))
        outcome = SubElement(case, tag, message=text.printable(message))
        outcome.text = text.printable_lines(explanation(result))
        if tag != "skipped":
            outcome.set("type", kind)
    summary = f"{result.equivalence}, {text.counted(result.rewrites, 'rewrite')}"
    if settings := loosened(result):
        summary += f", {text.printable(settings)}"
    if result.speed and is_gate:
        summary += f", {result.speed}"
        if result.speedup:
            summary += f": run time {factor_with_interval(result.speedup, result.interval)}"
    elif result.speed:
        summary += f", {result.speed}: speedup {text.figure(result.speedup)}"
        summary += f" ({text.span(result.interval)})"
    if is_gone(result):
        summary += f"; {text.printable(explanation(result))}"
    SubElement(case, "system-out").text = summary
    return case
