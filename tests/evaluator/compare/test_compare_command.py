import json
import os
import statistics
from dataclasses import replace
from pathlib import Path

import pytest
from scipy import stats
from stored_results import document, mixed, saved, saying, timed, wrong

from hloeval.evaluator.cli.main import evaluate

STEADY, SLOW = [100, 101, 99, 100.5, 99.5, 103], [120, 122, 119, 121, 118]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def compare(capsys):
    def run(*arguments, status=0):
        assert evaluate(["compare", *arguments]) == status
        return capsys.readouterr()

    return run


def trace(name, columns, samples):
    rows = [f"{key},{value}\n" for key, values in samples.items() for value in values]
    Path(name).write_text(f"{columns},kernel_name,duration_us\n{''.join(rows)}", encoding="utf-8")
    return name


@pytest.fixture
def traces():
    old = {"a,dot": STEADY, "a,add": STEADY, "a,gone": [1]}
    new = {"a,dot": SLOW, "a,add": STEADY, "b,added": [1]}
    return trace("old.csv", "config.name", old), trace("new.csv", "config.name", new)


def test_table(compare, traces):
    out, err = compare(*traces)
    assert not err
    assert out.splitlines()[:12] == [
        "config.name=a",
        "kernel_name    n  old mean  new mean  old median  new median  change      p      q       d  verdict",
        "dot          6/5    101 µs    120 µs      100 µs      120 µs  +19.4%  2e-08  4e-08  +13.08  slower",
        "add          6/6    101 µs    101 µs      100 µs      100 µs   +0.0%  1.000  1.000   +0.00  same",
        "",
        "Only in the old file:",
        "  a / gone",
        "",
        "Only in the new file:",
        "  b / added",
        "",
        "2 keys in both: 1 slower, 1 same.",
    ]


def test_json(compare, traces):
    found = json.loads(compare(*traces, "--json", "-").out)
    dot, p = found["changes"][0], stats.ttest_ind(STEADY, SLOW, equal_var=False).pvalue
    assert dot["key"] == {"config.name": "a", "kernel_name": "dot"}
    assert dot["old"]["median"] == pytest.approx(statistics.median(STEADY) / 1e6)
    assert (dot["change"], dot["p"], dot["q"]) == pytest.approx((120 / 100.5 - 1, p, 2 * p))
    assert dot["interval"][0] < dot["change"] < dot["interval"][1]
    assert found["only_old"] == [{"config.name": "a", "kernel_name": "gone"}]


def test_zero_durations(compare):
    old = trace("old.csv", "config.n", {"1,a": [0, 0], "1,b": [0, 0], "1,c": [5, 5]})
    new = trace("new.csv", "config.n", {"1,a": [0, 0], "1,b": [5, 5], "1,c": [0, 0]})
    changes = json.loads(compare(old, new, "--json", "-").out)["changes"]
    found = [(change["change"], change["verdict"]) for change in changes]
    assert found == [(None, "same"), (None, "slower"), (-1, "faster")]
    assert "1 slower, 1 faster, 1 same" in compare(old, new).out


def test_columns_match_by_name_and_values_by_meaning(compare):
    old = trace("old.csv", "config.x64,config.rate", {"True,0.50,k": STEADY})
    new = trace("new.csv", "config.rate,config.seed,config.x64", {'"0,5",7,TRUE,k': SLOW})
    out, err = compare(old, new)
    assert "1 key in both: 1 slower." in out
    assert "True is taken for TRUE" in err
    assert "no column config.seed, so it is ignored" in err


def test_values_that_one_file_tells_apart_stay_apart(compare):
    old = trace("old.csv", "config.v", {"1.1,k": STEADY, "1.10,k": SLOW})
    new = trace("new.csv", "config.v", {"1.10,k": SLOW})
    found = json.loads(compare(old, new, "--json", "-").out)
    assert [change["verdict"] for change in found["changes"]] == ["same"]
    assert found["only_old"] == [{"config.v": "1.1", "kernel_name": "k"}]


def test_ignore(compare):
    old = trace("old.csv", "config.commit,jax_version", {"abc,1,j": STEADY, "abc,1,k": STEADY})
    new = trace("new.csv", "config.commit,jax_version", {"def,2,k": SLOW})
    err = compare(old, new, status=3).err
    assert "share no value of config.commit" in err
    assert "jax_version differs: 1 before, 2 now" in err
    assert "1 slower" in compare(old, new, "--ignore", "commit").out
    assert (
        "Did you mean config.commit" in compare(old, new, "--ignore", "config.comit", status=2).err
    )
    assert "would mix" in compare(old, new, "--ignore", "kernel_name", status=2).err


def test_two_pipelines_of_result_files(compare):
    old = saved(Path("old.json"), document(timed("a")))
    new = saved(Path("new.json"), document(replace(timed("a", after=5e-4), pipeline="mine")))
    assert "1 key in both: 1 faster." in compare(old, new, "--ignore", "pipeline").out


def test_a_result_that_went_wrong_comes_first(compare):
    old = saved(Path("old.json"), document(timed("a"), timed("b")))
    new = saved(Path("new.json"), document(timed("a"), wrong("b")))
    out = compare(old, new).out
    assert out.splitlines()[2].endswith("was timed, now different")
    assert "2 keys in both: 1 different, 1 same." in out


def test_a_result_file_in_a_pipe(compare):
    name = saved(Path("a.json"), document(timed("a")))
    reading, writing = os.pipe()
    os.write(writing, Path(name).read_bytes())
    os.close(writing)
    assert "1 same" in compare(f"/dev/fd/{reading}", name).out
    os.close(reading)


def test_names_cannot_steer_the_terminal(compare):
    old, new = (saved(Path(f"{day}.json"), saying("\x1b[2J[red]\n\ud800", day)) for day in (1, 2))
    printed = "".join(compare(old, new, "--json", "out.json"))
    assert r"\x1b[2J[red]\n\ud800" in printed
    assert "\x1b" not in printed


def test_refusals(compare, traces):
    results = saved(Path("a.json"), mixed())
    Path("cut.json").write_text(Path(results).read_text()[:500])
    Path("newer.json").write_text('{"format": 2}')
    for arguments, message in [
        ([results, traces[0]], "old.csv is a CSV trace, and a.json is a result file"),
        ([results, "missing.json"], "cannot read missing.json"),
        ([results, "cut.json"], "not valid JSON"),
        ([results, "newer.json"], "A newer hloeval wrote it"),
        ([*traces, "--json", traces[1]], "it is an input"),
        ([*traces, "--json", results], "it holds results"),
    ]:
        assert message in compare(*arguments, status=2).err
