"""Long chains, such as unrolled random generators, get kernels of their own."""

import re

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax, random
from jax_pairs import lowered, of

from hloeval.evaluator.equivalence.proof.prover import prove
from hloeval.evaluator.runtime.executable import Executable
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings

KEY = of(2, dtype="uint32")
KEY_AND_COUNTERS = {"1", "2", "50", "64"}
SEED = [np.array([7, 11], "uint32")]


def bits(key, *shape):
    return random.bits(key, shape, "uint32")


def rewritten(function, settings=None):
    text = lowered(function, KEY)
    unrolled = run_pipeline(text, "unroll", Settings(force=True)).text
    return text, run_pipeline(unrolled, "store_chains", settings)


def shapes_beside_the_generator(text):
    """Those of the tensors in each kernel that holds the generator's rotations."""
    kernels = [each for each in Executable(text).hlo.split("\n\n") if each.count("shift-left") > 9]
    assert kernels
    return {shape for each in kernels for shape in re.findall(r"= u32\[([\d,]+)\]", each)}


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (lambda key: bits(key, 300)[None] ^ jnp.arange(200, dtype="uint32")[:, None], "300"),
        (lambda key: jnp.pad(bits(key, 300), 3), "300"),
        (lambda key: bits(key, 50, 64).argmax(1), "50,64"),
        (lambda key: jnp.diff(bits(key, 2000)), "2000"),
        (lambda key: bits(key, 200, 10), "2000"),
    ],
    ids=["broadcast", "pad", "argmax", "slices", "short rows"],
)
def test_the_generator_runs_once_and_on_long_rows(function, shape):
    text, outcome = rewritten(function)
    assert shapes_beside_the_generator(outcome.text) - KEY_AND_COUNTERS == {shape}
    assert prove(text, outcome.text).grade == "exact"
    np.testing.assert_array_equal(Executable(outcome.text)(SEED), Executable(text)(SEED))


def test_a_few_functions_are_stored_before_a_pad_but_not_before_a_slice():
    def fired(after):
        text = lowered(lambda x: after(jnp.exp(jnp.tanh(x))), of(50, 64))
        return run_pipeline(text, "store_chains").fired["store_chain_result"]

    assert fired(lambda x: jnp.pad(x, 3)) == 1
    assert fired(jnp.diff) == 0


@pytest.mark.parametrize(("factor", "is_iota"), [(3, True), (4, False)])
def test_only_the_row_major_position_becomes_a_flat_iota(factor, is_iota):
    def function(key):
        row, column = (lax.broadcasted_iota("uint32", (2000, 3), dim) for dim in (0, 1))
        return ((row * factor + column) ^ key[0]) * key[1] // 7

    text = lowered(function, KEY)
    made = run_pipeline(text, "store_chains", Settings(force=True)).text
    assert ("iota dim = 0 : tensor<6000xui32>" in made) == is_iota
    np.testing.assert_array_equal(Executable(made)(SEED), Executable(text)(SEED))


def test_short_rows_are_flattened_inside_a_loop():
    def walk(key):
        step = lambda x, own: (x // 2 + bits(own, 100, 3), None)
        return lax.scan(step, jnp.zeros((100, 3), "uint32"), random.split(key, 20))[0]

    text, outcome = rewritten(walk)
    assert outcome.fired["flatten_short_rows"] == 1
    np.testing.assert_array_equal(Executable(outcome.text)(SEED), Executable(text)(SEED))


@pytest.mark.parametrize(
    "function",
    [
        lambda key: bits(key, 64, 64),
        lambda key: bits(key, 64, 64)[0],
        lambda key: bits(key, 64, 64).sum(0),
        lambda key: jnp.pad(bits(key, 8), 3),
        lambda key: jnp.pad(jnp.tile(key, 300) // 3 + 1, 3),
    ],
    ids=["no move", "a part", "a sum", "few elements", "few ops"],
)
def test_a_chain_that_fuses_well_is_left_alone(function):
    assert not rewritten(function)[1].rewrites


def test_a_normal_draw_on_short_rows_is_flattened():
    outcome = rewritten(lambda key: random.normal(key, (100, 12), "float32"))[1]
    assert outcome.fired["flatten_short_rows"] == 1


def test_another_backend_gets_no_barrier():
    padded = lambda key: jnp.pad(bits(key, 300), 3)
    assert not rewritten(padded, Settings(backend="cuda"))[1].rewrites
