"""`batch_last` keeps the results, is proved, and is chosen where it pays."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_pairs import lowered, of

from hloeval.evaluator.equivalence.proof.prover import prove
from hloeval.evaluator.fuzz.generate.kinds import sample
from hloeval.evaluator.runtime.executable import Executable
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings


def turned(text):
    outcome = run_pipeline(text, "batch_last", Settings(force=True))
    assert outcome.fired["move_batch_last"]
    return outcome.text


def test_generated_modules_are_proved_and_come_to_rest():
    texts = (sample("small_vectors", 0, number) for number in range(30))
    outcomes = {text: run_pipeline(text, "batch_last", Settings(force=True)) for text in texts}
    changed = {text: outcome.text for text, outcome in outcomes.items() if outcome.rewrites}
    assert len(changed) > 15
    for before, after in changed.items():
        assert prove(before, after).holds, before


def test_no_arithmetic_is_left_on_short_rows():
    def step(a, x, v):
        return jnp.concatenate([(a @ x)[1:] * v[0], jnp.cross(x[:3], v)[np.int32([2, 0])]]) + 1

    text = turned(lowered(jax.vmap(step), of(40, 4, 4), of(40, 4), of(40, 3)))
    shapes = re.findall(r"stablehlo.(?:add|multiply|subtract) .*tensor<(\S+)xf32>", text)
    assert shapes and all(shape.endswith("40") for shape in shapes)
    assert "dot_general" not in text


def test_a_sum_that_is_written_out_keeps_the_sign_of_its_zero():
    text = lowered(lambda x: 1 / (-x).sum(1), of(40, 3))
    (found,) = Executable(turned(text))([np.zeros((40, 3), "f")])
    assert (found == np.inf).all()


def test_a_product_keeps_its_precision_beside_another():
    def both(a, b):
        return jax.vmap(jnp.dot)(-a, a), jnp.dot(b, b, precision="highest")

    text = lowered(both, of(40, 2, 2), of(20, 20))
    assert turned(text).count("[DEFAULT, DEFAULT]") == 2
    assert prove(text, turned(text)).holds


def test_strict_fp_leaves_the_operand_of_a_sum_as_it_lies():
    text = lowered(lambda x: (x * x).sum(1), of(40, 3))
    assert not run_pipeline(text, "batch_last", Settings(force=True, strict_fp=True)).rewrites
    assert "stablehlo.reduce" not in turned(text)


def test_an_outer_product_gives_the_zero_that_it_gave():
    text = lowered(lambda a, b: 1 / jax.vmap(jnp.dot)(-a, b), of(40, 3, 1), of(40, 1, 2))
    inputs = [np.zeros((40, 3, 1), "f"), np.ones((40, 1, 2), "f")]
    np.testing.assert_array_equal(Executable(turned(text))(inputs), Executable(text)(inputs))


def test_a_scatter_that_widens_its_elements_keeps_its_type():
    text = """
    func.func @main(%x: tensor<40x3xbf16>, %i: tensor<1xi32>, %u: tensor<40xbf16>) -> tensor<40x3xf32> {
      %y = stablehlo.negate %x : tensor<40x3xbf16>
      %r = "stablehlo.scatter"(%y, %i, %u) <{scatter_dimension_numbers = #stablehlo.scatter<
          update_window_dims = [0], inserted_window_dims = [1], scatter_dims_to_operand_dims = [1]>}> ({
      ^bb0(%old: tensor<f32>, %new: tensor<f32>):
        stablehlo.return %new : tensor<f32>
      }) : (tensor<40x3xbf16>, tensor<1xi32>, tensor<40xbf16>) -> tensor<40x3xf32>
      return %r : tensor<40x3xf32>
    }"""
    assert prove(text, turned(text)).holds


def test_a_sum_that_counts_its_init_value_keeps_its_operand():
    total = lambda x: lax.reduce(lax.sign(x), np.int32(1), lax.add, (0, 1, 2))
    text = lowered(total, of(35, 2, 2, dtype="i"))
    assert not run_pipeline(text, "batch_last", Settings(force=True)).rewrites


def lorenz(state):
    def slope(s):
        return jnp.stack([10 * (s[1] - s[0]), s[0] * (28 - s[2]) - s[1], s[0] * s[1] - 3 * s[2]])

    def step(_, s):
        return s + slope(s + slope(s + slope(s + slope(s) / 512) / 512) / 512) / 256

    return lax.fori_loop(0, 40, step, state)


@pytest.mark.parametrize(
    ("function", "types", "pays"),
    [
        (jax.vmap(lorenz), [of(512, 3)], True),
        (lambda x, s: x * s + 1, [of(50_000, 3), of(3)], False),
        (lambda x: (x * x).sum(1), [of(50_000, 6)], False),
    ],
    ids=["a long chain", "less work than the transposes", "only the sum gains"],
)
def test_the_cost_model_takes_it_only_where_the_layout_pays(function, types, pays):
    outcome = run_pipeline(lowered(function, *types), "default")
    assert bool(outcome.fired["move_batch_last"]) == pays
