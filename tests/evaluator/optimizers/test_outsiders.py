"""Users' plugins, and outside optimizers."""

import sys
import tempfile
from pathlib import Path

import pytest
from command_line import chain, write

from hloeval.common.errors import UserError
from hloeval.evaluator.optimizers.command import Command
from hloeval.evaluator.optimizers.plugins import load_plugins
from hloeval.passes.outcome import PassError


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import os\ndef broken(:\n", r"mine.py:2: SyntaxError"),
        ("\n\nimport no_such_module\n", r"mine.py:3: ModuleNotFoundError"),
        ("raise SystemExit(0)", r"mine.py:1: SystemExit"),
    ],
)
def test_a_broken_plugin_is_refused_with_its_line_every_time(source, message, tmp_path):
    (path := tmp_path / "mine.py").write_text(source)
    for _ in range(2):
        with pytest.raises(UserError, match=message):
            load_plugins([path])


def test_an_installed_plugin_needs_no_flag(cli, monkeypatch):
    write(program=chain("negate", "negate"))
    (info := Path("mine-1.0.dist-info")).mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[hloeval.plugins]\nmine = mine\n")
    monkeypatch.syspath_prepend(Path.cwd())
    done = cli("program.mlir --pass double_negation --no-timing --json -")
    assert (done.status, done.results["program"]["rewrites"]) == (0, 1)


@pytest.mark.parametrize("command", ["sed s/abs/negate/", "sed s/abs/negate/ {}"])
def test_a_command_reads_standard_input_or_a_file(command):
    outcome = Command.parse(command).rewrite(chain("abs"))
    assert outcome.rewrites == 1
    assert "stablehlo.negate" in outcome.text


def test_a_command_that_changes_nothing_is_not_applied():
    assert Command.parse("sed s/%v/%other/g").rewrite(chain("abs")).rewrites == 0


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("sh -c 'echo error: no good >&2; echo trace >&2; exit 4'", "status 4: error: no good"),
        ("sh -c 'kill -SEGV $$'", "crashed"),
        ("true", "printed no module"),
        ("sed s/abs/absurd/", "absurd"),
    ],
)
def test_a_command_that_fails_is_a_failing_pass(command, cause):
    with pytest.raises(PassError, match=cause):
        Command.parse(command).rewrite(chain("abs"))


@pytest.mark.parametrize("command", ["", "no-such-optimizer", "sed 'open"])
def test_a_command_that_cannot_start_is_bad_usage(command):
    with pytest.raises(UserError, match="--opt-cmd"):
        Command.parse(command).rewrite(chain("abs"))


@pytest.mark.parametrize(
    "script",
    [
        "sleep 5 & sed s/abs/negate/",
        "echo 'Note: no {config}'; sed s/abs/negate/; echo Done.",
    ],
)
def test_a_child_left_behind_and_lines_around_the_module_are_no_fault(cli, script):
    write(program=chain("abs"))
    done = cli("opt program.mlir -j 1 --timeout 3 --opt-cmd", f'sh -c "{script}"')
    assert (done.status, "stablehlo.negate" in done.out) == (0, True)


def test_a_pass_that_forks_or_exits_spoils_no_other_program(cli):
    write(a=chain("sine"), b=chain("cosine"), c=chain("subtract"))
    Path("rude.py").write_text(
        "import os, sys, hloeval\n"
        "@hloeval.pattern('stablehlo.sine')\n"
        "def forks(op, rewriter): os.fork()\n"
        "@hloeval.pattern('stablehlo.cosine')\n"
        "def exits(op, rewriter): sys.exit(0)\n"
    )
    line = "--plugin rude.py --plugin mine.py --pipeline forks,exits,subtract_self"
    done = cli(f". {line} -j 1 --no-timing --json -")
    seen = [(result["equivalence"], result["fault"]) for result in done.results.values()]
    assert seen == [("identical", None), ("error", "pass"), ("different", None)]


def test_a_command_that_hangs_is_a_finding_and_leaves_no_folder(cli, monkeypatch):
    (temporary := Path("temporary").absolute()).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    write(program=chain("abs"))
    command = f"{sys.executable} -c 'import sys, time; print(sys.argv[1], file=open(sys.argv[2], \"w\"), flush=True); time.sleep(600)' {{}} given"
    done = cli("program.mlir --timeout 3 --json - --opt-cmd", command)
    assert done.status == 1
    assert "while rewriting: no end after 3 s" in done.results["program"]["message"]
    assert Path(Path("given").read_text()).is_relative_to(temporary)
    assert list(temporary.iterdir()) == []
