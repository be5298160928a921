"""Each format, read back by a parser that is not ours."""

import csv
import io
import json
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from stored_results import audited, document, mixed, result, saying, timed

from hloeval.common.errors import UserError
from hloeval.evaluator.report.formats import render
from hloeval.evaluator.report.text import duration, printable
from hloeval.evaluator.results.records import Regression, Side

FORMATS = ("markdown", "html", "csv", "junit", "benchmark")


class Parsed(HTMLParser):
    """Markdown as a browser gets it."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.rows, self.in_cell = [], [], False
        self.feed(MarkdownIt().enable(["table", "strikethrough"]).render(markdown))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.in_cell = True
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "th")

    def handle_data(self, data):
        if self.in_cell:
            self.rows[-1][-1] += data


def verdicts(markdown):
    return {row[0].split()[0]: row[-1] for row in Parsed(markdown).rows[1:]}


def test_markdown_sets_a_result_against_its_baseline():
    halved = replace(timed("a", spread=0), size=64, speedup=2, interval=(1.6, 2.5))
    header, row = Parsed(render("markdown", [document(halved)])).rows
    assert header == ["program", "current", "previous", "ratio", "interval", "verdict"]
    assert row == ["a[64]", "1.00 ms", "2.00 ms", "2.00x faster", "1.60 to 2.50", "faster"]


def test_markdown_states_once_what_never_varies():
    proved = result("a", proof="exact", rewrites=1)
    results = [replace(proved, mode=mode) for mode in ("primal", "reverse")]
    markdown = render("markdown", [document(*results)])
    assert Parsed(markdown).rows[:2] == [
        ["program / mode", "verdict"],
        ["a / primal", "not timed"],
    ]
    assert "In every row: pipeline `default`, backend `cpu`, proof `proved exact`." in markdown


def test_markdown_names_the_commit_of_a_gates_baseline():
    fields = {"command": "gate", "settings": {"baseline": "origin/main"}}
    run = document(result("a"), baseline_commit="0123456789", **fields)
    assert "against the baseline `0123456 (origin/main)`" in render("markdown", [run])


def test_markdown_puts_problems_first_and_explains_them():
    markdown = render("markdown", [mixed()])
    assert list(verdicts(markdown).values()) == [
        *("different", "error", "error", "undecided", "slower", "faster", "not applied", "same")
    ]
    assert "input 0:   [1, 2, inf, 4]" in markdown


def test_markdown_sets_a_run_against_the_one_before():
    old = document(
        timed("a"), timed("b", seed=1), timed("c"), timed("gone"), versions={"jax": "0.9"}
    )
    new = document(timed("a", after=1.5e-3), timed("b", seed=1), result("c"), timed("d"), day=2)
    markdown = render("markdown", [old, new])
    assert verdicts(markdown) == {
        "a": "slower (net 1.50x slower)",
        "b": "same (net 1.00x)",
        "c": "inconclusive (was timed, now not applied)",
        "d": "new",
    }
    assert Parsed(markdown).rows[1][3] == "1.50x slower"
    assert "jax differs: 0.9 before, 0.10.2 now" in markdown
    assert "`gone / default / cpu / primal`" in markdown


def test_a_gate_keeps_its_own_baseline():
    slower = replace(
        timed("a", 1e-3, 2e-3, spread=0), regressions=(Regression("run_time", "twice as long"),)
    )
    runs = [document(slower, day=day, command="gate") for day in (1, 2)]
    markdown = render("markdown", runs)
    assert Parsed(markdown).rows[1][3::2] == ["2.00x slower", "regression (run time)"]
    assert "twice as long" in markdown
    assert 'failures="1"' in render("junit", runs)


def test_markdown_folds_many_quiet_rows():
    markdown = render("markdown", [document(*(result(f"p{i}") for i in range(30)), timed("a"))])
    shown, folded = markdown.split("<details><summary>30 not applied")
    assert (len(Parsed(shown).rows), len(Parsed(folded).rows)) == (2, 31)


def test_markdown_fits_a_comment_however_much_fails():
    failures = [result(f"p{i}", "error", message="traceback\n" * 1000) for i in range(200)]
    markdown = render("markdown", [document(*failures)])
    assert len(markdown) < 65_536
    assert len(verdicts(markdown)) == 200


def test_benchmark_json():
    entries = json.loads(render("benchmark", [mixed()]))
    assert [entry["name"].split()[0] for entry in entries] == ["steady", "gains", "loses"]
    assert entries[2].keys() == {"name", "unit", "value", "range", "extra"}
    assert (entries[2]["unit"], entries[2]["value"]) == ("us", pytest.approx(2000, rel=0.02))


def test_benchmark_json_is_never_empty():
    untimed = result("a", candidate=Side(ops=5))
    (entry,) = json.loads(render("benchmark", [document(untimed)]))
    assert (entry["unit"], entry["value"]) == ("ops", 5)
    with pytest.raises(UserError, match="cannot be empty"):
        render("benchmark", [document(result("a", "error"))])


def test_csv_holds_every_run_at_full_precision():
    runs = [mixed(1), mixed(2)]
    rows = list(csv.DictReader(io.StringIO(render("csv", runs))))
    assert [row["commit"][0] for row in rows] == ["1"] * 8 + ["2"] * 8
    assert float(rows[2]["speedup"]) == runs[0].results[2].speedup
    assert (rows[4]["verdict"], rows[4]["speedup"]) == ("different", "")


@pytest.mark.parametrize("words", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "a;=1", "a\r=1"])
def test_csv_holds_no_formula(words):
    written = render("csv", [saying(words)])
    for delimiter in ",;\t":  # whichever a spreadsheet takes for the separator
        rows = list(csv.reader(io.StringIO(written, newline=""), delimiter=delimiter))
        assert len(rows) == 3
        assert not [cell for row in rows for cell in row if cell.strip().startswith((*"=+-@",))]


def test_junit():
    root = ElementTree.fromstring(render("junit", [mixed()]))
    names = ("tests", "failures", "errors", "skipped")
    assert [root.get(name) for name in names] == [*"821", None]
    assert [root[0].get(name) for name in names] == [*"8211"]
    outcomes = {case.get("name").split()[0]: case[0].tag for case in root.iter("testcase")}
    assert {name: tag for name, tag in outcomes.items() if tag != "system-out"} == {
        "broken": "failure",
        "crashes": "failure",
        "unreadable": "error",
        "chaotic": "skipped",
    }
    assert "pattern:   subtract_self" in root.find(".//failure").text


_MARKUP = [
    "|",
    "\\",
    "`",
    "```",
    "\n",
    "\r",
    "<b>",
    "</code>",
    "*a*",
    "[a](b)",
    "&amp;",
    "]]>",
    "\0",
]


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(_MARKUP) | st.text(max_size=3), min_size=1).map("".join))
@example("a\\|b \ud800\uffff\n```\n# title\n</details>")
def test_users_text_stays_text(words):
    words = f"a{words}z"
    runs, plain = ([saying(each, day) for day in (1, 2)] for each in (words, "plain"))
    name = printable(" / ".join([words] * 4))
    parsed = Parsed(render("markdown", runs))
    assert parsed.tags == Parsed(render("markdown", plain)).tags
    assert parsed.rows[2][0] == name
    assert ElementTree.fromstring(render("junit", runs).encode())[0][0].get("name") == name
    assert json.loads(render("benchmark", runs))[0]["name"] == name


@pytest.mark.parametrize("format_", FORMATS)
@pytest.mark.parametrize("odd", [0.0, -1.0, 1e-300, 1e300, float("nan"), float("inf")])
def test_figures_that_no_run_gives_do_not_crash_a_report(format_, odd):
    good = timed("a")
    side = replace(good.candidate, seconds=odd, compile_seconds=odd, samples=((odd,), (), (odd,)))
    run = document(replace(good, speedup=odd, interval=(odd, odd), candidate=side), timed("sound"))
    assert "sound" in render(format_, [run, run])


@pytest.mark.parametrize(
    ("seconds", "written"),
    [(0.99996e-3, "1.00 ms"), (99.97e-6, "100 µs"), (1234.5, "1234 s"), (4e-10, "0.400 ns")],
)
def test_durations(seconds, written):
    assert duration(seconds) == written


FINITE = "only with a NaN or an infinity; passes under --assume finite"


def test_an_audit_in_markdown_has_its_groups_plainest_first():
    markdown = render("markdown", [audited()])
    places = [row[0] for row in Parsed(markdown).rows if row[0].startswith("t/")]
    order = ["plain", "crashes", "infinite", "both", "mended", "listed"]
    assert [place[2:].partition(".")[0] for place in places] == order
    assert places[0] == "t/plain.mlir:7"
    assert f"#### Different {FINITE} (1)" in markdown
    assert "7 programs judged in 8 files" in markdown


def test_users_text_stays_text_in_an_audit():
    def tags(words):
        run = saying(words)
        run = replace(run, results=(*run.results, replace(run.results[1], known=words)))
        run = replace(run, context=replace(run.context, command="audit"))
        return Parsed(render("markdown", [run])).tags

    assert tags("</code></summary><b>*x* | [a](b)\n\n# c") == tags("plain")


def test_junit_and_csv_say_what_a_finding_needs_and_where_it_is():
    root = ElementTree.fromstring(render("junit", [audited()]))
    cases = {case.get("name").split()[0]: case for case in root.iter("testcase")}
    assert {name: case[0].tag for name, case in cases.items()} == {
        **dict.fromkeys(("both", "infinite", "crashes", "plain"), "failure"),
        **dict.fromkeys(("listed", "foreign"), "skipped"),
        **dict.fromkeys(("mended", "fine"), "system-out"),
    }
    assert cases["infinite"][0].get("message") == f"1 of 4 differ; {FINITE}"
    assert (cases["plain"].get("file"), cases["plain"].get("line")) == ("t/plain.mlir", "7")
    first = next(csv.DictReader(io.StringIO(render("csv", [audited()]))))
    assert (first["needs"], first["line"]) == ("finite no-wrap", "1")
