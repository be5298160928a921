"""`evaluate audit`, on small lit tests of an optimizer that replaces text."""

import errno
import json
import os
from contextlib import chdir, redirect_stdout
from io import StringIO
from pathlib import Path
from types import SimpleNamespace

import pytest
from command_line import MY_OPT, chain

from hloeval.evaluator.cli.main import evaluate
from hloeval.evaluator.optimizers.bisection import fewest_patterns
from hloeval.evaluator.optimizers.run_lines import runs_of
from hloeval.evaluator.optimizers.steps import INPUT, SCRATCH

TOOL = f"--tool=my-opt={MY_OPT}"
INT = "tensor<2xi32>"
# x - x -> x ^ x is right for integers, x + x -> x ^ x never, and x - x -> 0 only for finite x.
RIGHT, WRONG = chain("subtract", type_=INT), chain("abs", "add", type_=INT)
ZERO = """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<2xf32>
  %diff = stablehlo.subtract %x, %x : tensor<2xf32>
  return %diff : tensor<2xf32>
}
"""
TO_ZERO = "'--return %%diff=return %%zero'"


def named(name, module):
    return module.replace("@main", f"@{name}")


def lit(flags, *modules, joint=""):
    return f"// RUN: my-opt {flags} %s | FileCheck %s\n{joint.join(modules)}"


def save(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HLOEVAL_CACHE", str(tmp_path / "cache"))


SUITE = {
    "t/ints.mlir": lit(
        "--negate=abs --subtract=xor --add=xor --cosine=sine",
        named("right", RIGHT), named("wrong", WRONG), named("same", chain("sine")),
    ),
    "t/deep/er/split.mlir": lit(
        "--split-input-file --subtract=xor --tanh=CRASH",
        RIGHT, chain("abs", "tanh"), "// expected-error @below {{no}}\n" + chain("abs"),
        joint="// -----\n",
    ),
    "t/several.mlir": lit("--tanh=FAIL", named("fine", chain("abs")), named("bad", chain("tanh"))),
    "t/dynamic.mlir": lit("--subtract=xor", chain("subtract", type_="tensor<?x?xi32>")),
    "t/invalid.mlir": lit("--abs=add", chain("abs")),
    "t/foreign_in.mlir": lit("--mine=stablehlo", chain("abs").replace("stablehlo", "mine")),
    "t/foreign_out.mlir": lit("--stablehlo=mine", chain("abs")),
    "t/retyped.mlir": lit("--f32=f64", chain("abs")),
    "t/renamed.mlir": lit("--@main=@other", chain("abs")),
    "t/xfail.mlir": "// XFAIL: *\n" + lit("--abs=CRASH", chain("abs")),
    "t/needs_gpu.mlir": "// REQUIRES: gpu\n" + lit("--abs=FAIL", chain("abs")),
    "t/untouched.mlir": "// RUN: touch pwned && FileCheck %s\n" + chain("abs"),
    "t/zero.mlir": lit(TO_ZERO, ZERO),
    "t/zero_commented.mlir": lit(TO_ZERO, "// hloeval: assume finite\n", ZERO),
}  # fmt: skip


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audit")
    with chdir(folder), pytest.MonkeyPatch.context() as patch, redirect_stdout(StringIO()) as out:
        patch.setenv("HLOEVAL_CACHE", str(folder / "cache"))
        save(SUITE)
        status = evaluate(["audit", "t", TOOL, "-j1", "--json", "a.json"])
    results = {r["program"]: r for r in json.loads((folder / "a.json").read_text())["results"]}
    return SimpleNamespace(status=status, out=out.getvalue(), results=results, folder=folder)


def test_every_function_is_judged_or_skipped_for_a_cause(audited):
    seen = {n: r["skipped"] or r["fault"] or r["equivalence"] for n, r in audited.results.items()}
    assert {name: word.replace("identical", "equivalent") for name, word in seen.items()} == {
        "deep/er/split.1": "equivalent",
        "deep/er/split.2": "pass",
        "deep/er/split.3": "expected failure",
        "dynamic": "equivalent",
        "foreign_in": "other dialect",
        "foreign_out": "other dialect in the output",
        "ints.right": "equivalent",
        "ints.wrong": "different",
        "ints.same": "equivalent",
        "invalid": "pass",
        "needs_gpu": "condition",
        "renamed": "function removed",
        "retyped": "signature changed",
        "several.fine": "equivalent",
        "several.bad": "pass",
        "untouched": "no RUN line",
        "xfail": "expected failure",
        "zero": "different",
        "zero_commented": "equivalent",
    }
    assert audited.status == 1
    assert not (audited.folder / "pwned").exists()
    assert "tensor<3x4xi32>" in audited.results["dynamic"]["baseline"]["ir"]


def test_a_finding_is_placed_blamed_and_shrunk(audited):
    wrong, crash = audited.results["ints.wrong"], audited.results["deep/er/split.2"]
    assert (wrong["file"], wrong["line"], wrong["blamed"]) == ("t/ints.mlir", 6, ["add"])
    assert (crash["line"], crash["blamed"]) == (7, ["tanh"])
    assert audited.results["invalid"]["blamed"] == ["abs"]
    for module, op in ((wrong["counterexample"]["module"], "add"), (crash["shrunk"], "tanh")):
        assert f"stablehlo.{op}" in module
        assert "stablehlo.abs" not in module


def test_the_summary_puts_the_plainest_findings_first(audited):
    assert audited.results["zero"]["needs"] == ["finite"]
    titles = [line for line in audited.out.splitlines() if line.endswith(")") and line[0] != " "]
    assert titles == [
        "Different on ordinary inputs (1)",
        "The optimizer fails, hangs or makes invalid IR (3)",
        "Different only with a NaN or an infinity; passes under --assume finite (1)",
        "Skipped (8)",
    ]
    assert "  t/ints.mlir:6: ints.wrong\n" in audited.out
    assert "11 programs judged in 14 files" in audited.out


def test_a_second_audit_judges_only_what_changed(audited, cli, monkeypatch):
    monkeypatch.setenv("HLOEVAL_CACHE", str(audited.folder / "cache"))
    monkeypatch.chdir(audited.folder)
    save({"t/ints.mlir": "\n" + SUITE["t/ints.mlir"].replace("@right", "@right ")})
    save({"t/zero.mlir": SUITE["t/zero.mlir"].replace("%diff = stablehlo.subtract %x, %x", "%diff = stablehlo.abs %zero")})  # fmt: skip
    done = cli("audit t/ints.mlir t/zero.mlir -j1 --json -", TOOL)
    assert "1 verdicts came from the cache" in done.err
    now, before = (each.results["ints.wrong"]["counterexample"] for each in (done, audited))
    assert now == before
    assert (done.results["ints.wrong"]["line"], done.results["zero"]["proof"]) == (7, "exact")


def test_lowering_serves_both_sides_and_skips_change_no_status(cli):
    mine = RIGHT.replace("stablehlo", "mine")
    save({"a.mlir": lit("--subtract=xor", mine), "b.mlir": SUITE["t/retyped.mlir"]})
    done = cli("audit . -j1 --proof-only --json - --lower", "sed s/mine/stablehlo/", TOOL)
    assert (done.status, done.results["a"]["proof"], done.results["a"]["rewrites"]) == (0, "exact", 1)  # fmt: skip


def test_known_findings_pass_and_say_when_they_have_gone(cli):
    save({"t/several.mlir": SUITE["t/several.mlir"], "t/zero.mlir": SUITE["t/zero.mlir"]})
    known = '[tool.hloeval.known]\n"t/several.mlir:bad" = { reason = "no tanh yet", kind = "error" }\n"t/zero*" = "fast math"\n'
    save({"pyproject.toml": known + '[tool.hloeval.modules."t/**/z*.mlir"]\nassume = ["finite"]\n'})
    os.chdir("t")
    done = cli("audit . -j1 --json -", TOOL)
    assert done.status == 0
    assert {name: result["known"] for name, result in done.results.items()} == {
        "several.fine": None,
        "several.bad": "no tanh yet",
        "zero": "fast math",
    }
    assert "have gone; take them off the list (1)\n  zero.mlir:2: zero\n    fast math" in done.err


def test_the_gate_lets_a_known_finding_pass(cli):
    save(
        {
            "a.mlir": chain("tanh"),
            "pyproject.toml": '[tool.hloeval.known]\na = { reason = "no tanh yet", kind = "error" }\n',
        }
    )
    done = cli("gate a.mlir --no-timing -j1 --opt-cmd false")
    assert (done.status, "known: no tanh yet" in done.out) == (0, True)
    save({"pyproject.toml": '[tool.hloeval.known]\na = ""\n'})
    assert "'a' has no reason" in cli("gate a.mlir --no-timing -j1 --opt-cmd false").err


def test_a_known_finding_excuses_only_its_own_fault(cli):
    def audit(flags, module, known=""):
        save({"a.mlir": lit(flags, module), "pyproject.toml": known})
        return cli("audit a.mlir -j1", TOOL)

    bare = '[tool.hloeval.known]\n"a.mlir" = "fast math"\n'
    assert audit(TO_ZERO, ZERO, bare).status == 0
    assert audit("--subtract=CRASH", ZERO, bare).status == 1
    first = audit("--add=xor", WRONG, bare)
    pasted = first.out[first.out.index("[tool.hloeval.known]") :]
    assert first.status == 1
    assert (
        pasted.split("\n")[1]
        == '"a.mlir:main" = { reason = "...", kind = "different", needs = [], pattern = "add" }'
    )
    assert audit("--add=xor", WRONG, pasted).status == 0
    assert audit("--abs=negate", WRONG, pasted).status == 1
    assert audit("--add=CRASH", WRONG, pasted).status == 1
    assert (
        "unknown kind 'diferent'" in audit("", WRONG, pasted.replace("different", "diferent")).err
    )


@pytest.mark.parametrize("printed", ["usage: my-opt [options] module.mlir", "module {}"])
def test_an_audit_that_judged_nothing_is_undecided(cli, printed):
    save({"a.mlir": lit("", RIGHT), "tool": f"#!/bin/sh\necho '{printed}'\n"})
    Path("tool").chmod(0o755)
    assert cli("audit a.mlir -j1 --tool my-opt=./tool").status == 3


@pytest.mark.parametrize(
    ("comment", "flags", "lower"),
    [
        ("// REQUIRES: gpu\n", "--subtract=CRASH", ()),
        ("// expected-error @below {{no}}\n", "--subtract=CRASH", ()),
        ("", "--subtract=xor", ("--lower", f"{MY_OPT} --xor=CRASH")),
    ],
    ids=["REQUIRES", "expected-error", "--lower"],
)
def test_no_test_excuses_a_crash(cli, comment, flags, lower):
    save({"a.mlir": lit(flags, comment + RIGHT)})
    done = cli("audit a.mlir -j1 --json -", TOOL, *lower)
    assert (done.status, done.results["a"]["failure"]["kind"]) == (1, "crash")


def test_blame_is_never_stale(cli):
    """The verdict's pair stays the same, and another pattern makes it."""
    save({"a.mlir": lit("", WRONG)})
    for pattern, new in (("add", "xor"), ("o.add", "o.xor")):
        done = cli("audit a.mlir -j1 --json -", f"{TOOL} --{pattern}={new}")
        assert done.results["a"]["blamed"] == [pattern]


def test_a_finding_is_printed_on_a_full_disk(cli, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    save({"a.mlir": lit("--add=xor", WRONG)})
    monkeypatch.setattr(Path, "replace", full)
    monkeypatch.setattr(os, "replace", full)
    done = cli("audit a.mlir -j1 --json r.json", TOOL)
    assert (done.status, "No space left" in done.err) == (1, True)
    assert "Different on ordinary inputs" in done.out


def test_a_hang_is_blamed_too(cli):
    save({"a.mlir": lit("--abs=HANG", chain("abs"))})
    done = cli("audit a.mlir -j1 --timeout 2 --patterns abs --json -", TOOL)
    assert (done.status, done.results["a"]["blamed"]) == (1, ["abs"])


def test_an_audit_that_would_run_nothing_is_refused(cli):
    save({"a.mlir": lit("--abs=negate", chain("abs"))})
    done = cli("audit a.mlir --tool myopt=cat")
    assert (done.status, "They start with my-opt" in done.err) == (2, True)


def test_a_command_sees_the_file_as_written(cli):
    save({"a.mlir": named("f", RIGHT.replace(" :", " {foo.zero = #foo<yes>} :", 1))})
    rewrite = r"sed -E '/foo.zero/s/subtract (.*) \{.*\}/add \1/'"
    done = cli("a.mlir -j1 --no-timing --json - --opt-cmd", rewrite)
    assert (done.status, done.results["a"]["equivalence"]) == (1, "different")


@pytest.mark.parametrize("culprits", [[], [0], [599], [3, 400], [7, 8, 300]])
def test_the_fewest_patterns_are_found_by_bisection(culprits):
    names, tried = [f"p{k}" for k in range(600)], []
    wanted = [names[k] for k in culprits]

    def fails(enabled):
        tried.append(enabled)
        return set(wanted) <= set(enabled)

    assert fewest_patterns(names, fails) == wanted
    assert len(tried) <= 2 + 12 * len(wanted)
    assert fewest_patterns(names, lambda _: False) is None


def hlo(opcode):
    return (
        "HloModule m\n\n// CHECK: func.func\nENTRY e {\n  x = s32[2] parameter(0)\n"
        f"  ROOT y = s32[2] {opcode}(x, x)\n}}\n"
    )


def test_tests_in_hlo(tmp_path):
    flags = "--subtract=xor --add=xor --multiply=CRASH"
    files = {
        "t/split.hlo": lit(
            f"--split-input-file {flags}", hlo("subtract"), hlo("add"), joint="// -----\n"
        ),
        "t/several.hlo": lit(flags, hlo("multiply"), hlo("maximum")),
        "t/ptx.hlo": lit("--HloModule=.version --ENTRY=.entry --func.func=ret", hlo("add")),
    }
    with chdir(tmp_path):
        save(files)
        assert evaluate(["audit", "t", TOOL, "-j1", "--json", "a.json"]) == 1
    results = json.loads((tmp_path / "a.json").read_text())["results"]
    assert {
        r["program"]: r["skipped"] or r["fault"] or r["proof"] or r["equivalence"] for r in results
    } == {
        "ptx": "other dialect in the output",
        "several.1": "pass",
        "several.2": "exact",
        "split.1": "exact",
        "split.2": "different",
    }


def test_a_temporary_folder_that_the_test_makes():
    text = """// RUN: rm -rf %t_dir && mkdir -p %t_dir/sub && cp %s %t_dir/in.mlir
    // RUN: my-opt %t_dir/in.mlir --dump=%t_dir/sub --log=%t_dir/log --other=%t_other"""
    (run,) = runs_of(Path("a.mlir"), text, {"my-opt": ("opt",)})
    flags = f"--dump={SCRATCH}", f"--log={SCRATCH}/log", f"--other={SCRATCH}/test.tmp_other"
    assert (run.skip, run.command.commands) == (None, (("opt", INPUT, *flags),))
