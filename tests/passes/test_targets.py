"""The known bugs of XLA, and the target of a backend that has no prices."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from apart import outputs_apart
from jax_pairs import lowered, of

import hloeval
from hloeval.evaluator.runtime.executable import Executable
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings
from hloeval.passes.targets import bugs, cpu
from hloeval.passes.targets.cpu.kinds import Work

HERE = Path(__file__).parent


def with_nan(shape, place, dtype):
    array = np.ones(shape, dtype)
    array[place] = np.nan
    return array


ROW = np.arange(4, dtype="f4")
TABLE = np.arange(42, dtype="f4").reshape(7, 6)
POINTS = np.arange(120_000, dtype="f4").reshape(40_000, 3) % 7
GRID = np.arange(30, dtype="i4").reshape(6, 5)
BUGS = {bug.name: bug for bug in bugs.KNOWN}
RIGHT_RESULTS = {
    "fused_max_drops_nan": ([with_nan((64, 64), (3, 5), "f4")], 64 * with_nan(64, 3, "f4")),
    "fused_dot_misread": ([np.eye(3, dtype="f4"), POINTS], (POINTS**2).sum(1)),
    "arithmetic_regrouped": ([ROW + 0.25], ROW),
    "shifted_update_reads_output": ([GRID], 3 * GRID[None, [0, 0, 1, 2, 3, 4]]),
    "crop_folded_into_window": ([np.ones((1, 7), "i4")], np.array([[1, 2, 3, 3, 3]])),
    "cropped_convolution_misreads": (
        [np.ones((1, 12, 7, 8), "f4"), np.ones((1, 1, 8, 8), "f4")],
        np.broadcast_to(np.array([[8], [8], [8], [0]]), (1, 12, 4, 8)),
    ),
    "library_op_in_kernel": ([np.ones(4096, "f4")] * 2, np.array(4096.0)),
    "large_max_drops_nan": ([with_nan((128, 64), 5, "f4")], np.full(64, np.nan, "f4")),
    "large_reduce_loses_zero_sign": ([np.full((128, 64), -0.0, "f4")], np.full(64, -0.0, "f4")),
    "depthwise_spreads_nan": (
        [with_nan((1, 3, 4), (0, 0), "f8"), np.ones((3, 1, 2))],
        2 * with_nan((1, 3, 3), (0, 0), "f8"),
    ),
    "split_reduce_miscounts_init": ([np.ones((1, 8), "i4")] * 2, np.full(8, 5, "i4")),
    "abs_assumed_nonnegative": ([ROW + 1, np.array([-(2**31), 1, -2], "i4")], ROW[:3] + 1),
    "unsigned_start_misread": ([ROW], ROW[2:]),
    "narrow_start_wraps": (
        [np.zeros(300, "f4"), np.array(50, "i1")],
        np.eye(300, dtype="f4")[50],
    ),
    "boolean_sum_folded_wrongly": ([], np.ones(2, bool)),
    "unsigned_step_miscounted": ([np.array(1, "i4")], np.array(2**12, "i4")),
    "complex_to_integer_crashes": ([], np.array(2, "i4")),
    "abs_start_not_clamped": ([TABLE, np.array(-(2**31), "i4")], TABLE[:1]),
    "unused_kernel_argument": ([ROW + 1, ROW], -ROW - 1),
}


def reproducer(bug):
    return (HERE / "known_bugs" / f"{bug}.mlir").read_text()


def is_right(text, bug):
    inputs, expected = RIGHT_RESULTS[bug]
    if (outputs := outputs_apart(text, inputs)) is None:
        return False
    (found,) = outputs
    same_zeros = (np.signbit(found) == np.signbit(expected))[expected == 0].all()
    return np.array_equal(found, expected, equal_nan=True) and same_zeros


@pytest.mark.parametrize("bug", BUGS)
def test_a_bug_shows_in_just_the_versions_that_are_listed(bug):
    """If a new jaxlib fails this, it has mended the bug: set `fixed_in`."""
    assert is_right(reproducer(bug), bug) == (BUGS[bug] not in bugs.PRESENT)


@pytest.mark.parametrize(
    "bug",
    [
        "split_reduce_miscounts_init",
        "abs_assumed_nonnegative",
        "abs_start_not_clamped",
        "unsigned_start_misread",
        "narrow_start_wraps",
        "boolean_sum_folded_wrongly",
        "unsigned_step_miscounted",
        "fused_max_drops_nan",
        "fused_dot_misread",
        "arithmetic_regrouped",
        "shifted_update_reads_output",
        "crop_folded_into_window",
        "cropped_convolution_misreads",
    ],
)
def test_the_last_pass_avoids_the_bug(bug):
    assert is_right(run_pipeline(reproducer(bug), "workarounds").text, bug)


def test_a_complex_constant_is_converted_before_xla_meets_it():
    bug = "complex_to_integer_crashes"
    assert is_right(run_pipeline(reproducer(bug), "simplify").text, bug)


def test_a_check_never_lets_xla_write_outside_a_tensor():
    text = reproducer("narrow_start_wraps").replace("300", "139")
    (found,) = Executable(text)([np.zeros(139, "f4"), np.array(50, "i1")])
    assert np.flatnonzero(found).tolist() == [50]
    result = hloeval.compare(text, run_pipeline(text, "workarounds").text)
    assert result.equivalence == "identical"
    has_notice = any("narrow_start_wraps" in notice for notice in result.notices)
    assert has_notice == (BUGS["narrow_start_wraps"] in bugs.PRESENT)


@pytest.mark.parametrize("bug", ["abs_start_not_clamped", "abs_assumed_nonnegative"])
def test_a_check_never_lets_xla_read_outside_a_tensor(bug):
    inputs, expected = RIGHT_RESULTS[bug]
    np.testing.assert_array_equal(Executable(reproducer(bug))(inputs)[0], expected)


def test_a_kernel_compiles_although_xla_finds_all_of_its_inputs_unused():
    def step(h, w):
        return jnp.where(jax.lax.optimization_barrier(True), jnp.sin(ROW), h + w)

    text = lowered(
        lambda x, w: jax.lax.scan(lambda h, _: (step(h, w), None), x, length=1)[0], of(4), of(4)
    )
    outcome = run_pipeline(text, "loop_to_kernel", Settings(force=True))
    assert outcome.fired["outline_loop"]
    np.testing.assert_allclose(outputs_apart(outcome.text, [ROW, ROW])[0], np.sin(ROW), rtol=1e-6)


def test_the_docs_list_every_bug():
    docs = (HERE.parents[1] / "docs" / "passes.md").read_text()
    for bug in bugs.KNOWN:
        limits = {"after": bug.after, "before": bug.fixed_in}.items()
        versions = ", ".join(f"{w} {'.'.join(map(str, v))}" for w, v in limits if v) or "all"
        assert f"| `{bug.name}` | {bug.summary} | {versions} |" in docs


def test_every_kind_of_work_has_a_price():
    assert set(cpu.TARGET.costs.prices) == set(Work) - {Work.FLOPS, Work.TOUCHED}


def mapped(function, *shapes):
    return lowered(lambda x, *rest: jax.lax.map(lambda row: function(row, *rest), x), *shapes)


@pytest.mark.parametrize(("backend", "is_pinned"), [("cpu", False), ("cuda", True)])
def test_a_new_dot_asks_for_full_precision_only_where_the_default_is_less(backend, is_pinned):
    text = lowered(lambda a, b: sum(a[:, k : k + 1] * b[k] for k in range(8)), of(9, 8), of(8, 9))
    made = run_pipeline(text, "reduce_slice_fusion", Settings(force=True, backend=backend)).text
    assert "stablehlo.dot_general" in made
    assert ("HIGHEST" in made) == is_pinned


def test_a_new_dot_asks_for_full_precision_where_the_module_does():
    def program(a, b):
        return sum(a[:, k : k + 1] * b[k] for k in range(8)), jnp.dot(b, a, precision="highest")

    text = lowered(program, of(9, 8), of(8, 9))
    made = run_pipeline(text, "reduce_slice_fusion", Settings(force=True)).text
    assert made.count("stablehlo.dot_general") == made.count("[HIGHEST, HIGHEST]") == 2


def test_a_backend_without_prices_takes_clear_gains_and_says_how_it_chose():
    text = mapped(jnp.sin, of(500, 8))
    outcome = run_pipeline(text, "default", Settings(backend="cuda"))
    assert "stablehlo.while" not in outcome.text
    assert "no prices for the backend cuda" in outcome.notices[0]
    assert not run_pipeline(text, "default").notices


def test_the_generic_target_leaves_a_doubtful_gain():
    text = lowered(lambda x: x[0] + x[1] + x[2], of(3, 8))
    (decision,) = run_pipeline(text, "reduce_slice_fusion", Settings(backend="cuda")).decisions
    assert decision.chosen == "keep"


@pytest.mark.parametrize(
    ("product", "rows", "backend", "is_batched"),
    [
        (jnp.matmul, of(64, 32), "cuda", False),
        (jnp.matmul, of(64, 32), "cpu", True),
        (jnp.matmul, of(64, 4, 32), "cuda", True),
        (lambda a, b: jnp.matmul(a, b, precision="highest"), of(64, 32), "cuda", True),
    ],
)
def test_no_product_is_newly_rounded_to_tf32(product, rows, backend, is_batched):
    settings = Settings(force=True, backend=backend, explain=True)
    outcome = run_pipeline(mapped(product, rows, of(32, 16)), "default", settings)
    assert ("stablehlo.while" not in outcome.text) == is_batched
    assert any("TF32" in remark.message for remark in outcome.remarks) != is_batched
