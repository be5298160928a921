import json
import re
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from command_line import chain

import hloeval
from hloeval import Input, UserError
from hloeval.passes import registry

X = np.arange(12, dtype=np.float32).reshape(4, 3)
NEGATIONS = chain("negate", "negate")


@pytest.fixture(autouse=True)
def own_registry():
    with registry.scope():
        yield


def column_sum(x):
    return x[:, 0] + x[:, 1] + x[:, 2]


def dropping(name):
    def drop(op, rewriter):
        rewriter.replace(op, op.operands[0])

    drop.__name__ = f"drop_{name}"
    return hloeval.pattern(f"stablehlo.{name}")(drop)


def test_every_kind_of_program_is_rewritten_alike(tmp_path):
    lowered = jax.jit(column_sum).lower(X)
    (path := tmp_path / "sum (1).mlir").write_text(text := lowered.as_text())
    texts = [
        hloeval.rewrite(program, "reduce_slice_fusion", args=[X], force=True)
        for program in (text, text.encode(), path, str(path), lowered, column_sum)
    ]
    assert len({text.split("\n", 2)[2] for text in texts}) == 1  # names differ above the body
    assert "stablehlo.reduce" in texts[0]
    assert "stablehlo.slice" not in texts[0]


def test_the_settings_reach_the_passes():
    strict = hloeval.rewrite(column_sum, "reduce_slice_fusion", args=X, force=True, strict_fp=True)
    assert "stablehlo.reduce" not in strict


def test_a_list_mixes_objects_and_names():
    both = hloeval.define_pass("both", [dropping("abs")])
    text = hloeval.rewrite(chain("abs", "sine", "tanh"), [both, dropping("sine"), "simplify"])
    assert re.findall(r"stablehlo\.\w+", text) == ["stablehlo.tanh"]


def test_a_shape_and_an_entry_choose_the_program():
    dynamic = chain("abs", type_="tensor<?xf32>").replace("@main", "@other")
    text = hloeval.rewrite(NEGATIONS + dynamic, "simplify", entry="other", shape="7")
    assert re.findall(r"stablehlo.*", text) == ["stablehlo.abs %arg0 : tensor<7xf32>"]


def test_a_result_is_the_record_of_the_command(cli):
    Path("sum.mlir").write_text(jax.jit(column_sum).lower(X).as_text())
    stored = cli("sum.mlir --pass reduce_slice_fusion --force --proof-only --json -").results["sum"]
    result = hloeval.evaluate("sum.mlir", "reduce_slice_fusion", force=True, proof_only=True)
    assert result
    assert isinstance(result, hloeval.Result)
    record = json.loads(json.dumps(result.to_dict()))
    assert record.keys() == stored.keys()
    assert {name for name in record if record[name] != stored[name]} <= {"digest", "passes"}
    assert repr(result).splitlines()[:2] == [
        "sum: equivalent, proved to differ only in the order of float sums and products",
        "  rewrites: 1 (fuse_slices 1)",
    ]


def test_a_wrong_pattern_is_found_at_its_line_of_the_function():
    def f(x):
        return jnp.abs(x) + 1

    result = hloeval.evaluate(f, dropping("abs"), args=(Input(3),))
    assert not result
    assert (result.equivalence, result.counterexample.pattern) == ("different", "drop_abs")
    assert f"test_api.py:{f.__code__.co_firstlineno + 1}" in result.counterexample.location
    assert "pattern: drop_abs" in repr(result)
    assert "stablehlo.abs" in result.counterexample.module


def test_a_failing_pass_is_a_result():
    @hloeval.pattern("stablehlo.negate")
    def broken(op, rewriter):
        raise KeyError("oops")

    result = hloeval.evaluate(NEGATIONS, broken)
    assert (bool(result), result.equivalence, result.fault) == (False, "error", "pass")
    assert "oops" in repr(result)


def test_args_give_a_module_its_domain_and_its_example():
    assert hloeval.compare(chain("abs"), chain(), args=[Input(4, positive=True)])
    needle = lambda x: jnp.where(x[0] * 7 + x[1] == x[2] * x[3] + 12345, x[0], x[1])
    texts = [jax.jit(f).lower(np.zeros(4, np.int32)) for f in (needle, lambda x: x[1])]
    found = hloeval.compare(*texts, args=[np.array([2000, 345, 40, 50])]).counterexample
    assert found.inputs == ("[2000, 345, 40, 50]",)


def test_a_text_keeps_the_comments_that_a_file_would():
    commented = "// hloeval: domain %v0 between 1 and 2\n" + chain("abs")
    assert hloeval.compare(commented, chain())


def test_what_loading_changes_is_a_warning():
    with pytest.warns(UserWarning, match="mine.tag"):
        hloeval.rewrite(NEGATIONS.replace("%v0 :", "%v0 {mine.tag = #mine.tag<1>} :"), "simplify")


def test_tolerances_and_assumptions_reach_the_check():
    scaled = lambda x: x * 1.001
    assert not hloeval.compare(jnp.positive, scaled, args=Input(4, between=(1, 2)))
    assert hloeval.compare(jnp.positive, scaled, args=Input(4, between=(1, 2)), rtol=0.01)
    assert not hloeval.compare(lambda x: x - x, jnp.zeros_like, args=X)
    assert hloeval.compare(lambda x: x - x, jnp.zeros_like, args=X, assume="finite")


def test_only_time_times():
    pair = column_sum, lambda x: x.sum(1)
    assert hloeval.compare(*pair, args=X).speed is None
    timed = hloeval.compare(*pair, args=X, time=True, time_budget=0.01)
    assert timed.interval[0] < timed.speedup < timed.interval[1]
    assert re.search(r"speed: \w+, [\d.]+x", repr(timed))


def test_a_users_text_stays_text():
    result = hloeval.Result("<img src=x>\x1b[2J", "p", "cpu", "primal", message="</td><script>")
    assert "\x1b" not in repr(result)
    page = result._repr_html_()
    assert "&lt;img src=x&gt;" in page
    assert "&lt;/td&gt;&lt;script&gt;" in page


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ([None], {}, "must be StableHLO text, a path"),
        ([X], {}, "must be StableHLO text, a path"),
        (["missing.mlir"], {}, "no such file"),
        (["func.func @main("], {}, "program"),
        (["slice_chains"], {}, r"holds \d+ programs"),
        ([column_sum], {}, r"needs its arguments: give args="),
        ([column_sum], {"args": {"x": X}}, "args takes a tuple"),
        ([column_sum], {"args": ["x"]}, "a str cannot be an argument"),
        ([column_sum], {"args": [X, X]}, "TypeError while lowering column_sum"),
        ([NEGATIONS], {"args": [X, X]}, "holds 2 arrays, and program takes 1"),
        ([NEGATIONS], {"args": [X]}, r"has the shape \[4, 3\]"),
        ([NEGATIONS], {"args": [Input(4, below=2)]}, r"is i32\[4\], and its argument f32\[4\]"),
        ([NEGATIONS, column_sum], {}, "needs the decorator"),
        ([NEGATIONS, "simplfy"], {}, "Did you mean simplify"),
        ([NEGATIONS], {"rtoll": 1}, "Did you mean rtol"),
        ([NEGATIONS], {"rtol": "1e-3"}, "rtol takes a number"),
        ([NEGATIONS], {"rtol": -1}, "0 or more"),
        ([NEGATIONS], {"seed": 1.5}, "seed takes an integer"),
        ([NEGATIONS], {"time": 10}, "time takes True or False"),
        ([NEGATIONS], {"assume": True}, "assume takes a name"),
        ([NEGATIONS], {"assume": ["finit"]}, "Did you mean finite"),
        ([NEGATIONS], {"time": True, "proof_only": True}, "runs nothing"),
    ],
)
def test_a_bad_argument_is_named(arguments, keywords, message):
    with pytest.raises(UserError, match=message):
        hloeval.evaluate(*arguments, **keywords)


def test_the_example_of_the_manual_prints_what_it_shows(capsys):
    page = (Path(__file__).parents[3] / "docs" / "api.md").read_text()
    code, shown = re.search(
        r"(?s)```python\n([^`]*evaluate[^`]*)```\s+```\n(.*?)```", page
    ).groups()
    exec(code, {})
    assert capsys.readouterr().out == shown


FAST_MATH = {"xla_cpu_enable_fast_math": True, "xla_cpu_fast_math_honor_nans": False}


def lowered_with(options):
    return jax.jit(lambda x: jnp.where(x != x, 0, x), compiler_options=options).lower(X)


def test_each_lowered_is_checked_with_its_own_compiler_options():
    plain, fast = lowered_with({}), lowered_with(FAST_MATH)
    assert plain.as_text() == fast.as_text()
    result = hloeval.compare(plain, fast)
    assert (bool(result), result.same_hlo) == (False, False), result
    assert "nan" in result.message
    assert hloeval.compare(plain, fast, proof_only=True).equivalence == "inconclusive"
    assert hloeval.compare(fast, fast, proof_only=True)
    with pytest.raises(UserError, match="xla_no_such_option"):
        hloeval.evaluate(lowered_with({"xla_no_such_option": 1}), "simplify")
