"""Proofs by way of the modules that an optimizer went through."""

import time
from unittest.mock import Mock

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_pairs import lowered, of

from hloeval.evaluator.equivalence.proof.prover import prove
from hloeval.evaluator.equivalence.verdict import Verdict
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.task import steps
from hloeval.evaluator.task.job import Job, Method
from hloeval.evaluator.timing.plan import Plan
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings
from hloeval.programs.load import load_text
from hloeval.programs.ref import ProgramRef

X, A = of(8), of(4, 4)
TENTH = np.float32(0.1)


def chained(*functions, types=(X,), **options):
    first, *between, last = (lowered(function, *types) for function in functions)
    return prove(first, last, intermediates=lambda _: between, **options)


def test_a_chain_proves_what_no_one_step_does():
    forms = lambda x: x * TENTH * 7 * 3, lambda x: x * TENTH * 21, lambda x: x * (TENTH * 21)
    assert not chained(forms[0], forms[-1]).holds
    assert chained(*forms).grade == "reordered"


def test_a_wrong_link_proves_nothing():
    right, wrong = lambda x: jnp.sin(x + x), lambda x: jnp.cos(x + x)
    assert not chained(right, lambda x: jnp.sin(x * 2), lambda x: jnp.cos(x * 2), wrong).holds


def test_a_barrier_cannot_be_dropped_and_then_crossed():
    held = lambda x: lax.optimization_barrier(x + jnp.sin(x)) + jnp.cos(x)
    dropped, crossed = lambda x: x + jnp.sin(x) + jnp.cos(x), lambda x: x + jnp.cos(x) + jnp.sin(x)
    assert chained(held, dropped).holds and chained(dropped, crossed).holds
    assert not chained(held, dropped, crossed).holds


def test_a_precision_cannot_change_by_way_of_a_sum():
    high, low = (lambda a, p=p: jnp.dot(a, a, precision=p) for p in ("highest", "default"))
    written_out = lambda a: (a[:, :, None] * a).sum(1)
    assert (
        chained(high, written_out, types=[A]).holds and chained(written_out, low, types=[A]).holds
    )
    both = (lambda a, f=f: (f(a), low(a.T), high(-a)) for f in (high, written_out, low))
    assert not chained(*both, types=[A]).holds


def test_an_optimizer_that_fails_when_it_runs_again_costs_only_the_chain():
    found = prove(lowered(jnp.sin, X), lowered(jnp.cos, X), intermediates=lambda _: 1 / 0)
    assert found.unproved == "the formulas differ"


def test_the_time_limit_holds_for_all_stages_together():
    def looped(order):
        step = lambda _, v: jnp.sin(v[::order] @ v[::order].T)[::order, ::order]
        return lambda a: lax.fori_loop(0, 10**5 + order, step, a)

    first, last = (lowered(looped(order), of(64, 64)) for order in (1, -1))
    start = time.thread_time()
    found = prove(first, last, seconds=0.4, intermediates=lambda _: [first + " "] * 50)
    assert not found.holds and time.thread_time() - start < 0.55


def test_the_passes_give_their_intermediate_modules():
    text = lowered(lambda x: (x[0] + x[1] + x[2] + x[3], x[4] * x[5] * x[6] * x[7]), X)
    passes = Passes("reduce_slice_fusion", settings=Settings(force=True))
    counts = [each.count("stablehlo.reduce") for each in passes.intermediates(text)]
    assert 1 in counts and counts == sorted(counts)


def test_of_many_intermediate_modules_some_are_kept_at_even_steps():
    text = lowered(lambda x: [sum(x[k, j] for j in range(4)) for k in range(12)], of(12, 4))

    def reduces(most):
        settings = Settings(force=True, most_stages=most)
        stages = run_pipeline(text, "reduce_slice_fusion", settings).stages
        return [each.count("stablehlo.reduce") for each in stages]

    every = reduces(100)
    assert len(every) >= 12 and reduces(0) == []
    assert reduces(4) == every[3::4]


@pytest.mark.parametrize(
    "method", [Method(plan=None), Method(plan=Plan(0)), Method(plan=None, tune=1.0)]
)
def test_every_run_of_our_passes_offers_the_prover_a_chain(monkeypatch, method):
    offered = []

    def check_in(worker, subject, candidate, options, intermediates=None):
        offered.append(intermediates(subject.text))
        return Verdict("inconclusive")

    monkeypatch.setattr(steps, "check_in", check_in)
    text = lowered(lambda x: (x[0] + x[1] + x[2] + x[3], x[4] * x[5] * x[6] * x[7]), X)
    passes = Passes("reduce_slice_fusion", settings=Settings(force=True))
    job = Job(ProgramRef("sum", "module"), passes, method)
    done = steps.rewritten_as(job, load_text(text, "sum"), passes.rewrite(text))
    steps.concluded(Mock(), job, done)
    assert len(offered) == 1 and offered[0]
