"""The prover's reading of LAPACK's triangular solve, against LAPACK's run and the pass `expand`."""

from functools import partial
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_pairs import lowered, of

from hloeval.evaluator.equivalence.proof.budget import Budget
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import Op, walk
from hloeval.evaluator.equivalence.proof.graph.reader import Reading, read
from hloeval.evaluator.equivalence.proof.outcome import Obstacle
from hloeval.evaluator.equivalence.proof.prover import prove
from hloeval.evaluator.equivalence.proof.sweep.simulation import Simulation
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings

FLAGS = ("left_side", "lower", "transpose_a", "unit_diagonal")
SQUARES = of(2, 3, 3), of(2, 3, 3)


def solve(choices):
    return partial(lax.linalg.triangular_solve, **dict(zip(FLAGS, choices, strict=True)))


def expanded(text):
    outcome = run_pipeline(text, "expand", Settings(force=True))
    assert outcome.fired["expand_lapack"]
    return outcome.text


@pytest.mark.parametrize("choices", list(product((False, True), repeat=4)), ids=str)
def test_the_substitution_computes_what_lapack_does(choices):
    types = of(2, 3, 3), of(2, 3, 4) if choices[0] else of(2, 4, 3)
    graph, budget = Graph(), Budget(10, 2**30)
    text = lowered(solve(choices), *types)
    result, _ = read(graph, text, budget, None, Reading(writes_out_solves=True))
    nodes = list(walk([result]))
    assert all(node.op is not Op.ROWS for node in nodes)
    arguments = sorted((x for x in nodes if x.op is Op.ARGUMENT), key=lambda x: x.attributes)
    a, b, x = (each.values for each in Simulation(graph, budget, {}).values([*arguments, result]))
    np.testing.assert_allclose(x, jax.jit(solve(choices))(a, b), rtol=1e-3)


@pytest.mark.parametrize("flipped", range(4), ids=FLAGS)
def test_a_written_out_solve_is_proved_and_that_of_another_system_is_not(flipped):
    own = True, True, False, False
    other = [choice != (n == flipped) for n, choice in enumerate(own)]
    first, second = (lowered(solve(each), *SQUARES) for each in (own, other))
    assert prove(second, expanded(second)).grade == "reordered"
    assert not prove(first, expanded(second)).holds


def test_a_replaced_call_that_the_prover_does_not_know_is_named():
    text = lowered(jnp.linalg.cholesky, SQUARES[0])
    found = prove(text, lowered(jnp.tril, SQUARES[0]))
    assert found.obstacle is Obstacle.CALL and "potrf" in found.unproved
