import json
from pathlib import Path

import pytest
from command_line import chain, write

from hloeval.evaluator.cli.main import application


def configure(text):
    Path("pyproject.toml").write_text(f"[tool.hloeval]\n{text}\n")


def parsed(line):
    return application().parse_args(line.split())[1].arguments


def test_flags_win_over_a_commands_table_which_wins_over_the_rest(cli):
    configure("seed = 1\nstrict_fp = true\nforce = true\n[tool.hloeval.gate]\nseed = 2")
    assert parsed("run")["checking"].seed == 1
    assert parsed("gate")["checking"].seed == 2
    given = parsed("gate --seed 3 --force=false")
    assert given["checking"].seed == 3
    assert (given["passes"].force, given["passes"].strict_fp) == (False, True)


def test_only_commands_that_make_results_write_the_configured_result_file(cli):
    configure('json = "results.json"')
    assert parsed("run")["json"] == Path("results.json")
    assert "json" not in parsed("list")


def test_a_flag_overrules_its_configured_rivals(cli):
    configure('pass = ["a", "b"]\nno-timing = true')
    assert parsed("run")["passes"].optimizer().pipeline == "a,b"
    given = parsed("run --pipeline c --always-time")
    assert given["passes"].optimizer().pipeline == "c"
    assert given["timing"].plan() is not None


def test_paths_are_relative_to_the_file_and_pass_options_reach_the_pass(cli, monkeypatch):
    callee = chain("abs", "negate").replace("@main", "private @f")
    caller = "func.func @main(%x: T) -> T {\n%y = call @f(%x) : (T) -> T\nreturn %y : T\n}\n"
    write(calls=callee + caller.replace("T", "tensor<4xf32>"))
    configure(
        'plugin = "mine.py"\nprograms = ["calls.mlir"]\npass = ["double_negation", "inline"]\n'
        "[tool.hloeval.passes.inline]\nmax-ops = 1"
    )
    Path("below").mkdir()
    monkeypatch.chdir("below")
    assert "call @f" in cli("opt -j 1").out
    assert "call @f" not in cli("opt -j 1 --pipeline inline{max_ops=100}").out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("treshold = 3", "unknown key 'treshold'. Did you mean threshold"),
        ("[tool.hloeval.gat]", "Did you mean gate"),
        ("[tool.hloeval.gate]\nbaselin = 'main'", "Did you mean baseline"),
        ("gate = 3", "must be a table"),
        ("passes = ['simplify']", "use `pass`"),
        ("force = 'maybe'", "true or false"),
        ("seed = true", "a string or a number"),
        ("seed = [1, 2]", "one value"),
        ("seed = 'x'", "for seed"),
        ("timeout = -1", "above 0"),
        ("seed = ", "not valid TOML"),
        ("[tool.hloeval.passes.inline]\nmax_op = 1", "Did you mean max_ops"),
    ],
)
def test_bad_configuration_names_the_file_and_the_cause(cli, text, message):
    configure(text)
    done = cli("run")
    assert done.status == 2
    assert done.err.splitlines()[-1].startswith("evaluate: pyproject.toml: ")
    assert message in done.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_file_is_read_as_windows_saves_it(cli, encoding):
    Path("pyproject.toml").write_bytes('[tool.hloeval]\r\nentry = "café"\r\n'.encode(encoding))
    assert parsed("run")["files"].entry == "café"


def test_the_search_stops_at_the_repositorys_root(cli, monkeypatch):
    configure("rtol = 0.1")
    Path("project/below").mkdir(parents=True)
    monkeypatch.chdir("project/below")
    assert parsed("run")["checking"].rtol == 0.1
    Path("../.git").mkdir()
    assert "checking" not in parsed("run")
    Path("../pyproject.toml").write_text("[tool.hloeval]\nrtol = 0.2")
    assert parsed("run")["checking"].rtol == 0.2


def test_the_file_and_all_that_it_loosens_are_named_and_recorded(cli):
    write(a=chain("abs"))
    configure(
        'rtol = 0.1\nthreshold = "50%"\n[tool.hloeval.modules.a]\nassume = ["finite"]\n'
        'domains = { 0 = "between 1 and 2" }'
    )
    done = cli("gate a.mlir --no-timing -j 1 --json -")
    assert done.err.startswith("Using the settings in pyproject.toml.\n")
    assert (
        "assuming finite, within rtol 0.1, for arguments 0 between 1 and 2, up to 50% slower"
        in done.err
    )
    assert json.loads(done.out)["context"]["configuration"] == "pyproject.toml"
