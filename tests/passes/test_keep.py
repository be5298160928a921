import jax
import jax.numpy as jnp
from jax.experimental.xla_metadata import set_xla_metadata

from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings


def test_jax_can_mark_one_loop_to_be_kept():
    def two_loops(x):
        with set_xla_metadata(**{"hloeval.keep": "true"}):
            y = jax.lax.map(jnp.sin, x)
        return jax.lax.map(jnp.cos, y)

    text = jax.jit(two_loops).lower(jnp.zeros(8)).as_text()
    rewritten = run_pipeline(text, "default", Settings(force=True)).text
    assert rewritten.count("stablehlo.while") == 1
    (sine,), (cosine,) = (
        [line for line in rewritten.splitlines() if f"stablehlo.{name}" in line]
        for name in ("sine", "cosine")
    )
    assert sine.endswith("tensor<f32>") and cosine.endswith("tensor<8xf32>")
