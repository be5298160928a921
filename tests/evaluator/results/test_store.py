import json
import math
import os
from dataclasses import replace
from pathlib import Path

import pytest

from hloeval.common.errors import UserError
from hloeval.evaluator.results import files
from hloeval.evaluator.results.records import FORMAT, Result, Status, bounded_ir, worst
from hloeval.evaluator.results.store import read_results, write_results

SAMPLES = Path(__file__).parent / "samples"


@pytest.mark.parametrize("version", range(1, FORMAT + 1))
def test_every_format_is_still_read_and_survives_a_round_trip(version, tmp_path):
    document = read_results(SAMPLES / f"format_{version}.json")
    timed, wrong = document.results
    assert (timed.equivalence, timed.speed) == ("identical", "faster")
    assert timed.interval[0] < timed.speedup < timed.interval[1]
    assert (wrong.status, wrong.counterexample.pattern) == (Status.FINDING, "subtract_self")
    write_results(tmp_path / "again.json", document)
    assert read_results(tmp_path / "again.json") == document


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"format": 99}', "A newer hloeval wrote it"),
        ("", "it is empty"),
        ('{"format": 1, "context": {', "not valid JSON"),
        ("[1]", 'no "format" number'),
        ('{"format": 1, "context": {}, "results": [{"program": 3}]}', r"results\[0\].program"),
    ],
)
def test_what_cannot_be_read_is_explained(content, cause, tmp_path):
    (tmp_path / "r.json").write_text(content)
    with pytest.raises(UserError, match=cause):
        read_results(tmp_path / "r.json")


def test_an_infinite_error_is_stored_as_valid_json(tmp_path):
    document = read_results(SAMPLES / "format_1.json")
    result = replace(document.results[0], max_error=math.inf)
    write_results(tmp_path / "r.json", replace(document, results=(result,)))
    assert json.loads((tmp_path / "r.json").read_text())["results"][0]["max_error"] is None


def test_an_interrupted_write_leaves_the_old_file_and_no_other(tmp_path, monkeypatch):
    def interrupt(_):
        raise KeyboardInterrupt

    files.write_file(tmp_path / "r.json", "old")
    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        files.write_file(tmp_path / "r.json", "new")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("r.json", "old")]


def test_a_finding_outranks_bad_input_which_outranks_doubt():
    blank = Result("p", "q", "cpu", "primal")
    wrong, unreadable = replace(blank, equivalence="different"), replace(blank, fault="input")
    untested = replace(blank, equivalence="inconclusive")
    assert worst(r.status for r in (untested, wrong, unreadable)) == 1
    assert worst(r.status for r in (untested, unreadable)) == 2
    assert worst(r.status for r in (untested, replace(blank, equivalence="identical"))) == 3


def test_a_record_keeps_the_ops_of_a_module_with_huge_constants():
    kept = bounded_ir(f"%0 = constant dense<{'0' * 10**6}>\n%1 = add %0, %0\n")
    assert len(kept) < 1000
    assert kept.endswith("%1 = add %0, %0\n")
