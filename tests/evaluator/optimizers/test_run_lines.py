"""Which commands a lit test's RUN lines stand for."""

from pathlib import Path

import pytest

from hloeval.common.errors import UserError
from hloeval.evaluator.optimizers.run_lines import parse_tools, runs_of
from hloeval.evaluator.optimizers.steps import INPUT, OUTPUT, SCRATCH, Steps

TEST = Path("/tests/a.mlir")
TOOLS = {"my-opt": ("real", "-q"), "other-opt": ("other",)}


def runs(*lines):
    return runs_of(TEST, "\n".join(f"// {line}" for line in lines), TOOLS)


def steps(*lines):
    found = runs(*lines)
    assert [run.skip for run in found] == [None] * len(found)
    return [[" ".join(step) for step in run.command.commands] for run in found]


@pytest.mark.parametrize(
    ("line", "step"),
    [
        ("my-opt --a %s | FileCheck %s", f"--a {INPUT}"),
        ("my-opt %s --a 2>&1|FileCheck %s --check-prefix=A", f"{INPUT} --a"),
        ("my-opt --a < %s | FileCheck %s", "--a"),
        ("my-opt <%s --a >%t && FileCheck %s <%t", "--a"),
        ("cat %s | my-opt --a - | FileCheck %s", "--a -"),
        ("%my-opt --a %s; rm -rf /", f"--a {INPUT}"),
        ("../bin/my-opt %s -o -", f"{INPUT} -o -"),
        ("my-opt %s -o %s", f"{INPUT} -o {OUTPUT}"),
        ("my-opt %s -o=/etc/passwd", f"{INPUT} -o={OUTPUT}"),
        ("my-opt %s --p=\"a<16>;b|c{} && d\" '$x'", f"{INPUT} --p=a<16>;b|c{{}} && d $x"),
        ("my-opt %s --lib=%S/b --log=%t --n=5%%", f"{INPUT} --lib=/tests/b --log={SCRATCH}/test.tmp --n=5%"),
    ],
)  # fmt: skip
def test_only_the_tools_part_of_a_line_is_kept(line, step):
    assert steps(f"RUN: {line}") == [[f"real -q {step}"]]


def test_lines_continue_and_definitions_fill_in():
    lines = (
        "DEFINE: %{pass} = --a",
        "DEFINE: %{opt} = my-opt %{pass} \\",
        "DEFINE:   %s",
        "RUN: %{opt} \\",
        "RUN:   --b | \\",
        "RUN: FileCheck %s",
        "REDEFINE: %{pass} = --c",
        "RUN:%{opt}",
        "RUN: %{opt} | FileCheck %s --check-prefix=AGAIN",
        "END.",
        "RUN: my-opt --never %s",
    )
    assert steps(*lines) == [[f"real -q --a {INPUT} --b"], [f"real -q --c {INPUT}"]]
    assert [(run.line, run.text) for run in runs(*lines)] == [
        (4, "my-opt --a --b"),
        (8, "my-opt --c"),
    ]


def test_a_module_is_followed_through_pipes_and_temporary_files():
    assert steps("RUN: my-opt --a %s | other-opt --b | FileCheck %s") == [
        [f"real -q --a {INPUT}", "other --b"]
    ]
    assert steps("RUN: my-opt %s -o %t.1", "RUN: other-opt %t.1 | translate | FileCheck %s") == [
        [f"real -q {INPUT} -o {OUTPUT}", f"other {INPUT}"]
    ]
    assert runs("RUN: my-opt %S/Inputs/b.mlir")[0].source == Path("/tests/Inputs/b.mlir")


@pytest.mark.parametrize(
    ("lines", "skip"),
    [
        (["RUN: not my-opt %s 2>&1 | FileCheck %s"], "expected failure"),
        (["RUN: my-opt %s", "XFAIL: *"], "expected failure"),
        (["RUN: generate %s | my-opt"], "RUN line"),
        (["RUN: env LD_PRELOAD=x my-opt %s"], "RUN line"),
        (["RUN: my-opt %s $(flags)"], "RUN line"),
        (["RUN: my-opt %s --lib=%shlibdir/a.so"], "RUN line"),
        (["RUN: my-opt %s 'open"], "RUN line"),
    ],
)
def test_what_cannot_be_run_says_why(lines, skip):
    assert [run.skip for run in runs(*lines)] == [skip]


def test_other_commands_give_no_run():
    assert runs("RUN: rm -rf %t && FileCheck %s", "CHECK: my-opt", "NORUN: my-opt %s") == []


@pytest.mark.parametrize("spec", ["=sed", "my-opt=", "my-opt=no-such-optimizer", "sed s/a/b/"])
def test_a_bad_tool_is_bad_usage(spec):
    with pytest.raises(UserError, match="--tool"):
        parse_tools([spec])


def test_a_command_lists_the_patterns_that_are_on_or_off():
    command = Steps.parse("echo on={enabled;} off={disabled}", ("a", "b", "c", "d"))
    assert command.run("", {"d", "b"}) == b"on=a;c off=b,d\n"
    assert command.run("") == b"on=a;b;c;d off=\n"
