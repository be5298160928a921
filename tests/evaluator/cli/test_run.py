import io
import json
from pathlib import Path

import numpy as np
import pytest
from command_line import chain, write

MINE = "--plugin mine.py -j 1"


def test_a_rewrite_is_checked_and_recorded(cli):
    write(twice=chain("negate", "negate", "abs"), once=chain("negate"))
    done = cli(f"twice.mlir once.mlir {MINE} --pass double-negation --seed 7 --json -")
    document = json.loads(done.out)
    assert (done.status, document["format"], document["context"]["seed"]) == (0, 1, 7)
    assert {"commit", "ref", "dirty", "date", "versions", "hardware"} <= set(document["context"])
    twice, once = document["results"]
    assert [twice[key] for key in ("program", "pipeline", "backend", "mode", "rewrites")] == [
        *("twice", "double_negation", "cpu", "primal", 1)
    ]
    assert twice["equivalence"] == "identical"
    assert twice["baseline"]["ops"] - twice["candidate"]["ops"] == 2
    assert (once["rewrites"], once["speed"], once["speedup"]) == (0, "same", None)


def test_proofs_are_shown_and_can_be_required(cli):
    write(
        same=chain("negate", "negate"),
        tested=chain("negate", "sine", "negate"),
        sine=chain("sine"),
        plain=chain(),
    )
    done = cli("diff same.mlir plain.mlir --require-proof --no-timing --json -")
    (result,) = json.loads(done.out)["results"]
    assert (done.status, result["proof"], result["unproved"]) == (0, "exact", None)
    assert "proved exact" in done.err
    done = cli("diff tested.mlir sine.mlir --no-timing")
    assert (done.status, "only tested, since it is proved only over" in done.out) == (0, True)
    done = cli("diff tested.mlir sine.mlir --no-timing --require-proof --json results.json")
    assert (done.status, "--require-proof: only tested" in done.out) == (3, True)
    for format_ in ("markdown", "html"):
        assert "only over the real numbers" in cli(f"report results.json --format {format_}").out


def test_the_npz_file_beside_a_module_is_its_example(cli):
    write(a=chain("floor"), b=chain("floor", "abs"))
    np.savez("a.npz", np.float32([1, 2, -1234.5, 4]))
    (result,) = json.loads(cli("diff a.mlir b.mlir --no-timing --json -").out)["results"]
    assert "(example inputs)" in result["message"]
    assert result["counterexample"]["baseline"] == "-1235.0"
    np.savez("a.npz", np.float32([1, 2]))
    done = cli("a.mlir --no-timing")
    assert (done.status, "the example is ignored" in done.out) == (0, True)


def test_proof_only_neither_runs_nor_times(cli):
    write(twice=chain("negate", "negate", "abs"), wrong=chain("subtract"))
    done = cli(f". {MINE} --pass double_negation --pass subtract_self --proof-only --json -")
    found = [(r["equivalence"], r["proof"], r["speed"]) for r in json.loads(done.out)["results"]]
    assert found == [("equivalent", "exact", None), ("inconclusive", "real", None)]
    assert done.status == 3
    assert cli("twice.mlir --proof-only --kernels").status == 2


def test_the_table_is_plain_when_piped_and_keeps_names_as_text(cli):
    write(**{"[bold]a:smile:\x1b[2J": chain("negate", "negate"), "b": chain("negate")})
    done = cli(f". {MINE} --pass double_negation --always-time --time-budget 0.01 --explain")
    header, first, second = done.out.splitlines()[:3]
    assert header.split() == [
        *(
            "program",
            "rewrites",
            "ops",
            "equivalence",
            "proof",
            "error",
            "(ULP)",
            "before",
            "after",
            "speedup",
        ),
        *("interval", "verdict", "compile", "time"),
    ]
    assert first.startswith(r"[bold]a:smile:\x1b[2J ")
    assert "not applied" in second
    assert "\x1b" not in done.out
    assert "geometric mean speedup of 2 timed" in done.out
    assert "the operand is no negation" in done.out


def test_a_wrong_pass_is_a_finding_with_a_counterexample_and_no_speedup(cli):
    write(minus=chain("abs", "subtract"))
    done = cli(f"minus.mlir {MINE} --pass subtract_self --json out.json")
    (result,) = json.loads(Path("out.json").read_text())["results"]
    assert (done.status, result["equivalence"], result["speedup"]) == (1, "different", None)
    assert result["counterexample"]["pattern"] == "subtract_self"
    assert result["counterexample"]["command"] in done.out


def test_ablate_times_the_rewrite_without_each_pattern(cli):
    done = cli("column_sum --pass reduce_slice_fusion --ablate --time-budget 0.01 --json -")
    result = done.results["column_sum"]
    assert result["ablation"].keys() == result["fired"].keys()
    assert result["ablation"]["fuse_slices"] > 0
    assert "speedup without it" in done.err
    assert cli("column_sum --ablate --no-timing").status == 2


def test_each_kind_of_failure_is_one_row_and_the_rest_still_runs(cli):
    write(a=chain("sine"), b=chain("cosine"), c=chain("tanh"), d="func.func @main(", e=chain("abs"))
    done = cli(f". {MINE} --pipeline crash,hang,complain --timeout 3 --no-timing --json -")
    seen = {name: (r["equivalence"], r["fault"]) for name, r in done.results.items()}
    assert seen == {
        **dict.fromkeys("abc", ("error", "pass")),
        "d": ("error", "input"),
        "e": ("identical", None),
    }
    assert "Segmentation fault" in done.results["a"]["message"]
    assert "no end after 3 s" in done.results["b"]["message"]
    assert "no tanh, please" in done.results["c"]["message"]
    assert done.status == 1


def test_unreadable_input_is_status_2(cli, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"func.func @main(")))
    done = cli("- --json -")
    assert (done.status, done.results["stdin"]["equivalence"]) == (2, "error")
    assert "Traceback" not in done.err


def test_a_sweep_is_the_product_of_its_axes(cli):
    Path("mine.py").write_text(
        "from hloeval import Input, program\n"
        "@program(lambda n: [Input(n)], sizes=[2, 3], modes=['primal', 'reverse'])\n"
        "def square(x): return x * x\n"
    )
    line = "--pipeline inline --pipeline simplify --size all --mode all --no-timing --json -"
    results = json.loads(cli(f"square {MINE} {line}").out)["results"]
    assert [(r["size"], r["pipeline"], r["mode"]) for r in results] == [
        (size, pipeline, mode)
        for size in (2, 3)
        for pipeline in ("inline", "simplify")
        for mode in ("primal", "reverse")
    ]


def test_phases_and_kernels_get_their_tables(cli):
    write(a=chain("sine"))
    done = cli(
        "a.mlir -j 1 --pass simplify --phases --kernel-pattern all=.:regex --group-by-pattern"
    )
    assert "compile before" in done.out
    assert "(total)" in done.out


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--pass simplfy", "Did you mean simplify"),
        ("a.mlir --disable dead_cod", "Did you mean dead_code"),
        ("a.mlir --backend tpu", "'tpu' is not available"),
        ("a.mlir --plugin gone.py", "gone.py: cannot read the plugin"),
        ("a.mlr", "Did you mean a.mlir"),
        ("--seed 1 gat", "begin with `evaluate gate`"),
        ("--forse", "Did you mean --force"),
        ("--json --force", "--json needs a value"),
        ("--pass a --pipeline b", "only one of"),
        ("--no-timing --always-time", "contradict"),
        ("--mode backward", "unknown mode"),
        ("--size 0", "above 0"),
        ("--timeout nan", "finite number"),
        ("--max-memory lots", "such as 500M"),
        ("--inputs gone.npz", "no such file"),
        ("a.mlir --resume", "needs --json"),
        ("--json a.mlir/out.json", "cannot write"),
        ("--json .", "it is a folder"),
        ("--failures a.mlir/here", "cannot write"),
        ("opt a.mlir --out-dir a.mlir", "cannot write"),
        ("opt a.mlir --json -", "one place"),
        ("gate --save a.mlir", "cannot write"),
        ("gate --pass-threshold 5", "needs --baseline GIT_REF"),
        ("gate --baseline nowhere", "no such folder"),
    ],
)
def test_bad_usage_gets_one_message_and_status_2(cli, line, message):
    write(a=chain("abs"))
    done = cli(line)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
