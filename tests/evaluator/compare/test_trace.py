"""CSV traces, as profilers write them and as spreadsheets save them."""

import csv
import gzip
import io
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hloeval.common.errors import UserError
from hloeval.evaluator.compare.alignment import align
from hloeval.evaluator.compare.comparison import compare
from hloeval.evaluator.compare.trace import read_trace
from hloeval.evaluator.report.changes import changes_json

HEADER = "config.name,kernel_name,duration_us\n"
CLEAN = HEADER + "café,dot,1234.5\ncafé,dot,987\nmlp,fusion.1,0.25\n"
EXPECTED = {("café", "dot"): [1234.5, 987], ("mlp", "fusion.1"): [0.25]}
GERMAN = CLEAN.replace(",", ";").replace("4.5", "4,5").replace("0.25", "0,25")
FUZZ = settings(max_examples=250, derandomize=True, deadline=None, database=None)


def read(content, **options):
    return read_trace(
        content if isinstance(content, bytes) else content.encode(), "t.csv", **options
    )


def microseconds(timings):
    return {
        key: [round(s * 1e6, 6) for s in found.seconds] for key, found in timings.series.items()
    }


SAME = {
    "clean": CLEAN,
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-be"),
    "decomposed accent": CLEAN.replace("é", "e\u0301", 1),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234", "1.234"),
    "thousands spaces": GERMAN.replace("1234", "1\u202f234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "quoted decimal commas": CLEAN.replace("1234.5", '"1234,5"').replace("0.25", '"0,25"'),
    "exponent": GERMAN.replace("1234,5", "1,2345E+03"),
    "titles": 'sep=;\nThe "duration_us, by kernel;;\n;;\n\n' + GERMAN,
    "blank rows": CLEAN.replace("\nmlp", "\n\n  \n,,\nmlp") + ",,\n\n",
    "header's case": CLEAN.replace(HEADER, "Config.Name , KERNEL_NAME,Duration (µs)\n"),
    "spaces": CLEAN.replace(",", " , "),
    "empty columns": "".join(f",{line},\n" for line in CLEAN.splitlines()),
    "other order": "".join(",".join(line.split(",")[::-1]) + "\n" for line in CLEAN.splitlines()),
    "other columns": "".join(f"{i},{line},x\n" for i, line in enumerate(CLEAN.splitlines())),
    "joined files": CLEAN.replace("mlp", "\ufeff" + HEADER + "mlp"),
}


@pytest.mark.parametrize("form", SAME)
def test_reads_the_same(form):
    found = read(SAME[form])
    assert (found.columns, found.notices) == (("config.name", "kernel_name"), ())
    assert microseconds(found) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_first_accent_far_down_is_read_rightly(encoding):
    padded = CLEAN.replace(HEADER, HEADER + (" " * 999 + "\n") * 300)
    assert microseconds(read(padded.encode(encoding))) == EXPECTED


@pytest.mark.parametrize(
    ("content", "notice"),
    [
        (CLEAN.encode("cp1252"), "read as Windows-1252"),
        (CLEAN + "Total,,2221.75\n", "with a total: 1, the first on line 5"),
        (CLEAN + "mlp,dot,\nmlp,dot,NaN\n", "without a duration_us: 2, the first on line 5"),
        (f"```csv\n{CLEAN}```\n", "with only a title: 1, the first on line 6"),
    ],
)
def test_what_is_guessed_or_left_out_is_named(content, notice):
    found = read(content)
    assert microseconds(found) == EXPECTED
    assert [notice in each for each in found.notices] == [True]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (" \n", "t.csv is empty"),
        (HEADER, "no row follows the header"),
        (HEADER + "a,b,\n", "has no samples: .*without a duration_us"),
        (CLEAN.replace("_us", "_ms"), "no column duration_us. Line 1 has .*duration_ms"),
        ("module {}\n", "no header row that names kernel_name and duration_us"),
        (CLEAN.replace("config.name", "Duration_US"), "2 columns 'duration_us'"),
        (CLEAN.replace("0.25", "0,25"), "line 4: the row has 4 fields.*decimal comma"),
        (CLEAN + "mlp,fus", "line 5: the row has 2 fields.*cut short"),
        (CLEAN.replace("mlp", '"mlp'), "line 4: .*quotation mark"),
        (GERMAN.replace("0,25", "0.25"), "line 4: .*another decimal mark than '1234,5' on line 2"),
        (b"PK\x03\x04", "workbook"),
        (gzip.compress(CLEAN.encode(), mtime=0), "gzip"),
        (b"\x89PNG\0\0", "not text"),
        *(
            (CLEAN.replace("987", cell), "line 3: duration_us is .* no number of microseconds")
            for cell in ("-1", "inf", "1e300", "1_000", "#DIV/0!", "12 ms", "1.2.3", "01.Mai")
        ),
    ],
)
def test_refusals_name_the_cause(content, message):
    with pytest.raises(UserError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("delimiter", "cells", "expected"),
    [
        (",", ["1.234", "987"], [1.234, 987]),
        (";", ["1,234", "987"], [1.234, 987]),
        (";", ["1.234", "0,5"], [1234, 0.5]),
        (";", ["1.234", "1.234.567"], [1234, 1234567]),
        (";", ["1.234", "0.500"], [1.234, 0.5]),
        (";", ["1.234", "2.500"], [1.234, 2.5]),
        (";", ["1.234", "987"], None),
        (",", ['"1,234"', "987"], None),
        ("\t", ["1,234"], None),
    ],
)
def test_three_digits_after_a_mark(delimiter, cells, expected):
    content = "".join(f"k{delimiter}{cell}\n" for cell in cells)
    content = f"kernel_name{delimiter}duration_us\n{content}"
    if expected:
        assert microseconds(read(content)) == {("k",): expected}
        return
    with pytest.raises(UserError, match=r"line 2: .*Give --decimal"):
        read(content)
    assert {microseconds(read(content, mark=mark))["k",][0] for mark in ".,"} == {1.234, 1234}


def test_rows_of_one_compilation_count_once():
    rows = [(1, 10), (1, 11), (1, 90), (2, 20), (2, 22)]
    found = read("kernel_name,compilation,duration_us\n" + "".join(f"k,{c},{d}\n" for c, d in rows))
    assert (microseconds(found), found.by_row) == ({("k",): [11, 21]}, False)


@FUZZ
@given(
    samples=st.lists(
        st.tuples(st.text('ab,;\t|"\n é', max_size=4).map("k{}k".format), st.integers(0, 10**9)),
        min_size=1,
    ),
    delimiter=st.sampled_from(",;\t"),
    marks=st.sampled_from(
        [(".", ""), (".", ","), (".", "'"), (",", ""), (",", "."), (",", "\xa0")]
    ),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    titles=st.lists(st.lists(st.text('Tt ,;"', max_size=5), max_size=3), max_size=3),
)
def test_whatever_a_spreadsheet_saves_is_read_back(
    samples, delimiter, marks, quoting, encoding, titles
):
    locale = str.maketrans({".": marks[0], ",": marks[1]})
    rows = [[name, name, f"{value / 100:,.2f}".translate(locale)] for name, value in samples]
    file = io.StringIO()
    writer = csv.writer(file, delimiter=delimiter, quoting=quoting)
    writer.writerows([*titles, HEADER.strip().upper().split(","), *rows])
    expected = {}
    for name, value in samples:
        expected.setdefault((name, name), []).append(value / 100)
    assert microseconds(read(file.getvalue().encode(encoding))) == expected


_PIECES = [*',;\t"\n\r\0.-e 019', "1e17", "1e-11", "config.x", "compilation,", HEADER, "mlp,dot,"]
_EDITS = st.tuples(st.integers(0, 90), st.integers(0, 4), st.sampled_from(_PIECES) | st.text())


@FUZZ
@given(edits=st.lists(_EDITS, max_size=5), tail=st.just(b"") | st.binary(max_size=4))
def test_a_damaged_file_is_compared_or_refused(edits, tail):
    content = CLEAN
    for start, length, piece in edits:
        content = content[:start] + piece + content[start + length :]
    with suppress(UserError):
        found = compare(*align(read(CLEAN), read(content.encode() + tail)))
        assert all(0 <= change.q <= 1 for change in found.changes if change.test)
        assert changes_json(found).startswith(b"{")
