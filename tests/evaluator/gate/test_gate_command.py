import json
import subprocess
import sys
from pathlib import Path

from command_line import PLUGIN, chain, write

GATE = "gate a.mlir b.mlir --plugin mine.py --pass double_negation -j 1 --json -"
TIMID = PLUGIN.replace("if inner is None or", "if True or")


def git(*arguments):
    identity = ["-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *identity, *arguments], text=True)


def commit():
    git("init", "--quiet")
    git("add", ".")
    git("commit", "--quiet", "--message", "baseline")


def kinds(done):
    return {name: [found["kind"] for found in r["regressions"]] for name, r in done.results.items()}


def test_saved_modules_cost_no_timing_and_show_a_rewrite_that_stopped(cli):
    write(a=chain("negate", "negate", "abs"), b=chain("abs"))
    assert cli(f"{GATE} --save kept").status == 0
    assert "negate" not in Path("kept/a.mlir").read_text()

    unchanged = cli(f"{GATE} --baseline kept")
    assert unchanged.status == 0
    assert {(r["speed"], r["speedup"]) for r in unchanged.results.values()} == {("same", None)}

    Path("mine.py").write_text(TIMID)
    stopped = cli(f"{GATE} --baseline kept --save kept --no-timing")
    assert (stopped.status, kinds(stopped)) == (1, {"a": ["stopped_firing"], "b": []})
    assert "negate" not in Path("kept/a.mlir").read_text()
    assert "firings that changed: double_negation 1 -> 0." in stopped.err


def test_mending_a_wrong_rewrite_is_no_regression(cli):
    write(a=chain("subtract"), b=chain("abs"))
    cli("opt . --plugin mine.py --pass subtract_self --out-dir kept -j 1")
    done = cli(f"{GATE} --baseline kept --no-timing")
    assert done.status == 0
    assert "does not compute this program" in done.results["a"]["notices"][-1]


def test_a_git_refs_plugin_runs_from_a_checkout_and_the_tree_stays_as_it_is(cli):
    write(a=chain("negate", "negate", "abs"), b=chain("abs"))
    Path("pyproject.toml").write_text(
        '[tool.hloeval.opt]\nbackend = "cpu,gpu"\nentry = "f"\nshape = "8"'
    )
    commit()
    Path("mine.py").write_text(TIMID)
    git("add", "mine.py")
    before = git("status", "--porcelain"), git("worktree", "list")
    done = cli(f"{GATE} --baseline HEAD --no-timing")
    assert (done.status, kinds(done)) == (1, {"a": ["stopped_firing"], "b": []})
    assert json.loads(done.out)["context"]["baseline_commit"] == git("rev-parse", "HEAD").strip()
    assert "double_negation" in done.results["a"]["regressions"][0]["message"]
    assert [r["baseline_fired"] for r in done.results.values()] == [{"double_negation": 1}, None]
    assert (git("status", "--porcelain"), git("worktree", "list")) == before


def test_an_outside_optimizer_that_begins_to_waste_time_and_memory_fails(cli):
    """Two hundred sorts against none: the verdict does not depend on the machine."""
    write(a=chain("abs", "abs", type_="tensor<512xi32>"))
    wasteful = """func.func @main(%x: T) -> T {
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %r:2 = stablehlo.while(%i = %zero, %v = %x) : tensor<i32>, T cond {
        %n = stablehlo.constant dense<200> : tensor<i32>
        %go = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %go : tensor<i1>
      } do {
        %one = stablehlo.constant dense<1> : tensor<i32>
        %next = stablehlo.add %i, %one : tensor<i32>
        %s:2 = "stablehlo.sort"(%x, %v) ({
        ^bb0(%p: tensor<i32>, %q: tensor<i32>, %c: tensor<i32>, %d: tensor<i32>):
          %lt = stablehlo.compare LT, %c, %d : (tensor<i32>, tensor<i32>) -> tensor<i1>
          stablehlo.return %lt : tensor<i1>
        }) {dimension = 0 : i64} : (T, T) -> (T, T)
        stablehlo.return %next, %s#0 : tensor<i32>, T
      }
      %hidden = stablehlo.xor %x, %r#1 : T
      %held = stablehlo.optimization_barrier %hidden : T
      %back = stablehlo.xor %held, %r#1 : T
      %y = stablehlo.abs %back : T
      return %y : T
    }""".replace(" T", " tensor<512xi32>").replace("(T", "(tensor<512xi32>")
    Path("tool.py").write_text(f"print({chain('abs', type_='tensor<512xi32>')!r})")
    commit()
    Path("tool.py").write_text(f"print({wasteful!r})")
    line = "gate a.mlir --baseline HEAD --memory-threshold 10% -j 1 --json - --opt-cmd"
    done = cli(line, f"{sys.executable} tool.py")
    assert (done.status, kinds(done)) == (1, {"a": ["run_time", "memory"]})

    Path("built.py").write_text("")
    assert "--save DIR" in cli(line, f"{sys.executable} built.py").err
