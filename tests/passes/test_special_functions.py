"""Newer versions of JAX emit some functions as custom calls, and older ones as CHLO."""

import numpy as np
import pytest
from jax import lax
from jax_pairs import lowered

from hloeval.evaluator.equivalence.proof.prover import prove
from hloeval.evaluator.runtime.executable import Executable
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings

X = np.float32([0.5, 1, 30, 0, -1, -2.5, np.inf, np.nan, 1e-3, 7, 1e6, 2])


@pytest.mark.parametrize(
    ("function", "shape"),
    [
        (lambda x: lax.lgamma(x) - lax.digamma(x), (2, 2, 3)),
        (lambda x: lax.cond(x > 1, lax.lgamma, lax.digamma, x), (12,)),
    ],
    ids=["rows", "scalars in a branch"],
)
def test_a_loop_with_gamma_functions_is_batched(function, shape):
    inputs = [X.reshape(shape)]
    text = lowered(lambda x: lax.map(function, x), *inputs)
    batched = run_pipeline(text, "loop_to_batch", Settings(force=True)).text
    assert "stablehlo.while" not in batched
    assert prove(text, batched).holds
    np.testing.assert_allclose(Executable(batched)(inputs), Executable(text)(inputs), rtol=1e-5)
