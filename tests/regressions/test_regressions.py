"""Modules that a pass or the checker once got wrong. The first line of each says how.

Each also says what the default pipeline must do with it under --force: FIRES and NEVER name
patterns, DECLINES gives words of a refusal, and KEEPS text that must stay. FLAGS adds --strict-fp,
or --no-run for a module that XLA cannot compile.
"""

import re
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest

from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings
from hloeval.testing import assert_pass_preserves

MODULES = sorted(Path(__file__).parent.glob("*.mlir"))


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.stem)
def test_the_default_pipeline_does_its_part_and_keeps_the_results(path):
    text = path.read_text()
    fires, never, declines, keeps, flags = (
        re.findall(rf"^// {name}: (.*)$", text, re.MULTILINE)
        for name in ("FIRES", "NEVER", "DECLINES", "KEEPS", "FLAGS")
    )
    assert fires or never or declines or keeps
    strict_fp = "--strict-fp" in flags
    outcome = run_pipeline(text, "default", Settings(force=True, strict_fp=strict_fp, explain=True))
    assert set(fires) <= outcome.fired.keys()
    assert not outcome.fired.keys() & set(never)
    refusals = " ".join(remark.message for remark in outcome.remarks if remark.kind == "declined")
    assert all(words in refusals for words in declines)
    code = re.sub(r"//.*", "", outcome.text)
    assert all(words in code for words in keeps)
    if "--no-run" not in flags:
        assert_pass_preserves("default", text, strict_fp=strict_fp)


def test_plain_xla_survives_calls_that_fold_to_a_constant_tuple():
    def loss(matrices):
        logs = jax.lax.map(lambda a: jnp.linalg.slogdet(a @ a.T + jnp.eye(4))[1], matrices)
        return (logs**2).sum()

    text = jax.jit(jax.grad(loss)).lower(jnp.ones((3, 4, 4))).as_text()
    assert assert_pass_preserves("default", text)["batch_loop"]


@pytest.mark.parametrize("combine", [jnp.maximum, jnp.minimum, jnp.bitwise_and, jnp.bitwise_or])
def test_a_start_survives_a_reduce_that_xla_splits(combine):
    def folded(a, b):
        rows = jnp.stack([a, b])
        return jax.lax.fori_loop(0, 2, lambda i, s: combine(s, rows[i]), jnp.full_like(a, 5))

    text = jax.jit(folded).lower(jnp.arange(8), jnp.arange(8)).as_text()
    assert assert_pass_preserves("default", text)["batch_loop"]


def test_a_sum_that_starts_from_three_is_not_batched_into_one_that_xla_splits():
    def products(x):
        sums = [jax.lax.reduce(x[i : i + 2], 3.0, jax.lax.add, [0]) * x for i in range(3)]
        return jnp.stack([sums[0] * sums[1], sums[1] * sums[2]], 1)

    assert_pass_preserves("default", jax.jit(products).lower(jnp.ones(4)).as_text())
