"""The rewrites that --force passes over, and that the cost model or --tune may take."""

import random

import jax
import jax.numpy as jnp
import pytest

from hloeval.evaluator.fuzz.generate.kinds import sample
from hloeval.passes.driver import run_pipeline
from hloeval.passes.outcome import KEEP
from hloeval.passes.settings import Settings
from hloeval.testing import assert_equivalent


def unusual_rewrite(text, pipeline, rng):
    """At each place in turn, any rewrite but the first, where there is another."""
    choices = {}
    while True:
        outcome = run_pipeline(text, pipeline, Settings(choices=choices, is_tuning=True))
        decision = next((each for each in outcome.decisions if each.site not in choices), None)
        if decision is None:
            return outcome.text, set(choices.values())
        names = [name for name in decision.costs if name != KEEP]
        choices[decision.site] = rng.choice(names[1:] or names)


@pytest.mark.parametrize("kind", ["counted_loops", "slice_chains", "sibling_ops"])
def test_random_alternatives_keep_the_results(kind):
    checked = 0
    for number in range(200):
        text = sample(kind, 0, number)
        rewritten, taken = unusual_rewrite(text, "default", random.Random(number))
        if taken - {"lanes first", "reduce", "siblings"}:
            assert_equivalent(text, rewritten)
            if (checked := checked + 1) == 3:
                return
    pytest.fail("too few modules had an alternative")


def test_every_layout_and_tile_with_a_remainder_of_one_trip():
    def pulls(x):
        def step(total, p):
            return total + p * p, (jnp.abs(x - p) * p).sum(0)

        return jax.lax.scan(step, x[0], x)

    text = jax.jit(pulls).lower(jnp.zeros((9, 2), jnp.int32)).as_text()
    pipeline = "loop_to_batch{memory_budget=1300}"
    (decision,) = run_pipeline(text, pipeline, Settings(is_tuning=True)).decisions
    assert {"tiles of 4, lanes last", "tiles of 4, longest last"} <= decision.costs.keys()
    for name in decision.costs.keys() - {KEEP}:
        settings = Settings(choices={decision.site: name}, is_tuning=True)
        assert_equivalent(text, run_pipeline(text, pipeline, settings).text)
