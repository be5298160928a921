"""A failure explains itself: blame, reproducer, replay and shrinking."""

import json
import shlex
import shutil
from pathlib import Path

import jax.numpy as jnp
import pytest
from command_line import chain, write
from jax import lax
from jax_pairs import lowered, of

from hloeval.evaluator.explain.reproducer import read_manifest
from hloeval.evaluator.explain.shrink.search import minimize
from hloeval.evaluator.optimizers.bisection import shortest_failing_prefix
from hloeval.evaluator.runtime.worker import Worker
from hloeval.ir.raw import count_ops
from hloeval.programs.load import load_text

THREE_LINES = """\
// For %arg0 = inf, output 0 is 0.0, not nan once rewritten
func.func @main(%arg0: tensor<f32>) -> tensor<f32> {
  %0 = stablehlo.subtract %arg0, %arg0 : tensor<f32>
  return %0 : tensor<f32>
}
"""


@pytest.mark.parametrize("bad", [0, 1, 499, 999])
def test_bisection_finds_the_one_rewrite_in_few_steps(bad):
    tried = []

    def fails_after(count):
        tried.append(count)
        return count > bad

    assert shortest_failing_prefix(1000, fails_after) == bad + 1
    assert len(tried) <= 10


def test_a_wrong_pattern_is_named_saved_replayed_and_shrunk(cli):
    write(**{"my program": chain("negate", "negate", "abs", "subtract", "negate", "negate")})
    line = "--plugin mine.py --pass double_negation --pass subtract_self --no-timing --json -"
    done = cli(line, "my program.mlir", "--failures", "saved here")
    found = done.results["my program"]["counterexample"]
    assert (done.status, found["pattern"], found["module"]) == (1, "subtract_self", THREE_LINES)

    replayed = cli("", *shlex.split(found["command"])[1:], "--json", "-")
    again = replayed.results["baseline"]["counterexample"]
    assert replayed.status == 1
    assert [again[key] for key in ("index", "baseline", "candidate")] == [
        found["index"],
        "nan",
        "0.0",
    ]

    assert found["location"] == "my program.mlir:5"

    Path("mine.py").unlink()
    shrunk = cli("shrink", shutil.move(found["folder"], "downloaded"))
    assert (shrunk.status, shrunk.out) == (1, THREE_LINES)
    assert "First wrong rewrite: subtract_self" in shrunk.err


def test_stored_modules_and_remarks_show_no_path_of_this_machine(cli):
    write()
    Path("program.py").write_text("import numpy\ndef f(x=numpy.ones(4, 'f')):\n return x - x")
    line = "--plugin mine.py --pass subtract_self --explain --no-timing -j 1 --json -"
    done = cli(line, str(Path("program.py").absolute()))
    result = done.results["f"]
    saved = Path(result["counterexample"]["folder"], "baseline.mlir").read_text()
    assert saved == result["baseline"]["ir"]
    assert "loc(" not in saved
    assert result["counterexample"]["location"] == "program.py:3"
    assert str(Path.cwd()) not in json.dumps(result)


def test_a_pass_that_raises_is_shrunk_too(cli):
    write(program=chain("abs", "add", "tanh", "negate"))
    done = cli("shrink program.mlir --plugin mine.py --pass complain -o small.mlir")
    assert done.status == 1
    assert "no tanh, please" in done.err
    assert count_ops(Path("small.mlir").read_text()) == 1


def test_a_right_pass_leaves_nothing_to_shrink(cli):
    write(program=chain("negate", "negate"))
    done = cli("shrink program.mlir --plugin mine.py --pass double_negation")
    assert (done.status, done.out) == (0, "")


def test_of_two_given_modules_the_wrong_output_is_kept(cli):
    write(
        a=lowered(lambda x: (jnp.sin(x), abs(x), jnp.cos(x)), of(4)),
        b=lowered(lambda x: (jnp.sin(x), x, jnp.cos(x)), of(4)),
    )
    done = cli("shrink a.mlir b.mlir")
    assert done.status == 1
    assert "stablehlo.abs" in done.out
    assert count_ops(done.out) == 1


def test_results_ops_trips_and_shapes_all_shrink():
    def program(x):
        rows = lax.fori_loop(0, 40, lambda i, y: y.at[i].set(jnp.tanh(x[i] * 3) + 1), x)
        return jnp.cos(x), rows.sum(1)

    def has_tanh_in_a_loop(subject):
        body = subject.text.partition(" do {")[2].partition("\n    }")[0]
        return subject if "tanh" in body and "dynamic_slice" in body else None

    with Worker() as worker:
        small = minimize(
            worker, load_text(lowered(program, of(40, 16)), "p"), has_tanh_in_a_loop, 60
        )
    assert count_ops(small.text) <= 7
    assert len(small.results) == 1
    assert "40" not in small.text
    assert "16" not in small.text


def test_diff_pairs_folders_by_name(cli):
    for folder, ops in (("old", ("negate", "abs", "add")), ("new", ("abs", "abs"))):
        Path(folder).mkdir()
        for name, op in zip("xyz", ops, strict=False):
            Path(folder, f"{name}.mlir").write_text(chain(op))
    done = cli("diff old new --no-timing --json -")
    verdicts = {name: result["equivalence"] for name, result in done.results.items()}
    assert (done.status, verdicts) == (1, {"x": "different", "y": "identical", "z": "error"})


def test_stored_failures_of_each_format_are_read_and_newer_ones_refused(cli):
    shutil.copytree(Path(__file__).parent / "format_1", "stored")
    manifest = read_manifest(Path("stored"))
    assert manifest.optimizer().settings.force
    assert manifest.check_options(Path("stored")).seed == 3
    Path("stored/failure.json").write_text(json.dumps({"format": 2}))
    done = cli("shrink stored")
    assert done.status == 2
    assert "upgrade" in done.err
