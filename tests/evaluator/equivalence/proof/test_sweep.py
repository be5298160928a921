"""The sweep alone, without the search that would make up for what it misses."""

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_pairs import lowered, of

from hloeval.evaluator.equivalence.proof.algebra.algebra import Algebra, Laws
from hloeval.evaluator.equivalence.proof.algebra.tensors import Tensor
from hloeval.evaluator.equivalence.proof.budget import Budget
from hloeval.evaluator.equivalence.proof.evaluation.machine import Machine
from hloeval.evaluator.equivalence.proof.evaluation.regions import Shortcuts
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import INDEX, Op, in_order, walk
from hloeval.evaluator.equivalence.proof.outcome import Obstacle
from hloeval.evaluator.equivalence.proof.prover import Prover
from hloeval.evaluator.equivalence.proof.sweep.normal import NormalForm

I32, X, HUGE = np.int32, of(8), of(30_000, 20_000)
N = of(dtype=I32)


def swept(baseline, candidate, *types):
    return Prover().prove(lowered(baseline, *types), lowered(candidate, *types), 5, 0)


def looped(count, body, first):
    return lax.fori_loop(I32(0), I32(count) if isinstance(count, int) else count, body, first)


def carried(step, order=1, start=1.0):
    """Two values that feed each other over a million trips, in either order."""

    def run(x):
        body = lambda _, s: (jnp.sin(step(*s[::order])), jnp.cos(s[::order][0]))[::order]
        return looped(10**6, body, (x, x * start)[::order])[::order]

    return run


def layers(edit):
    def run(x):
        for _ in range(6):
            x = jnp.tanh(edit(x, x[::-1]) @ x)
        return x

    return run


def indexed(index, count=8):
    read = lambda x, i: lax.dynamic_index_in_dim(x, i, keepdims=False, allow_negative_indices=False)
    return lambda x: looped(count, lambda i, v: jnp.sin(v * read(x, index(i))), x)


PAIRS = {
    "layouts, on tensors too large to compute": ("exact", lambda a: jnp.exp(a.T).sum(0) @ a, lambda a: a.T @ jnp.exp(a).sum(1), HUGE),
    "an elementwise edit of such a tensor": ("reordered", lambda a: jnp.sin(a / 3), lambda a: jnp.sin(a * np.float32(1 / 3)), HUGE),
    "an edit in each layer": ("reordered", layers(lambda a, b: a + b + a.T), layers(lambda a, b: a.T + b + a), of(6, 6)),
    "slots in another order, and an edited body": ("exact", carried(lambda a, b: (a + a) * b), carried(lambda a, b: a * 2 * b, -1), X),
    "the bounds of a counter": ("exact", indexed(lambda i: i % 8), indexed(lambda i: i), X),
    "a zero whose sign nothing sees": ("exact", lambda x: jnp.tanh(x + 0.0) / jnp.exp(x), lambda x: jnp.tanh(x) / jnp.exp(x), X),
    "a transpose that was forgotten": (None, lambda a: jnp.exp(a.T).sum(0) @ a, lambda a: jnp.exp(a).sum(0) @ a, of(5, 5)),
    "another constant": (None, lambda x: x / 3, lambda x: x * np.nextafter(np.float32(1 / 3), np.float32(1)), X),
    "an inverse that is subnormal": (None, lambda x: x / 1e38, lambda x: x * np.float32(1 / np.float32(1e38)), X),
    "a slot that starts an ulp apart": (None, carried(jnp.add), carried(jnp.add, start=1 + 2**-23), X),
    "a body that differs on rare values": (None, carried(jnp.add), carried(lambda a, b: jnp.minimum(a + b, 1e9)), X),
    "a counter that passes its bound on the last trip": (None, indexed(lambda i: i % 8, 9), indexed(lambda i: i, 9), X),
    "one more trip": (None, indexed(lambda i: i, 8), indexed(lambda i: i, 9), X),
    "a zero whose sign a later op sees": (None, lambda x: 1 / jnp.tanh(x + 0.0), lambda x: 1 / jnp.tanh(x), X),
    "a zero whose sign a later trip sees": (None, *(lambda x, f=f: looped(9, lambda _, s: (f(jnp.tanh(s[0])), 1 / s[0]), (x, x))[1] for f in (lambda v: v + 0.0, lambda v: v)), X),
    "the bits of a NaN": (None, *(lambda x, f=f: lax.bitcast_convert_type(f(x), I32) for f in (lambda x: jnp.where(x != x, np.float32("nan"), x), lambda x: x)), X),
    "a loop that ends later on rare inputs": (None, *(lambda x, n, f=f: looped(f(n), lambda _, v: jnp.sin(v), x) for f in (lambda n: n, lambda n: n + (n == 1000))), X, N),
}  # fmt: skip


@pytest.mark.parametrize("case", PAIRS)
def test_grades(case):
    grade, *pair = PAIRS[case]
    found = swept(*pair)
    assert found.grade == grade
    assert found.obstacle is not Obstacle.FAILED


def test_a_comparator_may_be_written_otherwise():
    def module(comparison):
        return f"""func.func @main(%x: tensor<8xi32>) -> tensor<8xi32> {{
          %r = "stablehlo.sort"(%x) ({{ ^bb0(%a: tensor<i32>, %b: tensor<i32>):
            %m = stablehlo.maximum %a, %b : tensor<i32>
            %p = stablehlo.compare {comparison} : (tensor<i32>, tensor<i32>) -> tensor<i1>
            stablehlo.return %p : tensor<i1>
          }}) : (tensor<8xi32>) -> tensor<8xi32>
          return %r : tensor<8xi32> }}"""

    rising = module("LT, %a, %b")
    assert Prover().prove(rising, module("NE, %a, %m"), 5, 0).grade == "exact"
    assert Prover().prove(rising, module("NE, %b, %m"), 5, 0).grade is None


def random_node(g, random):
    """Moves, differences, sums and products of one argument."""
    nodes = [g.node(Op.ARGUMENT, (4, 6, 6), INDEX, (), 0)]
    for _ in range(12):
        x = nodes[-1]
        a, b, c = x.shape
        start, step = random.integers(b), random.choice([1, 1, 2, -1])
        twins = [each for each in nodes if each.size == x.size]
        other = g.reshape(twins[random.integers(len(twins))], x.shape)
        total = g.node(Op.REDUCE, (b, c), INDEX, [x, g.iota((b, c), 0)], "add")
        options = [
            g.transpose(x, random.permutation(3).tolist()),
            g.reshape(x, random.permutation(x.shape).tolist()),
            g.reshape(x, (a * b, 1, c)),
            g.slice(x, {1: range(b)[start::step]}),
            g.map("add", g.map("negate", x), other),
            g.spread(total, (2, b, c)),
            g.node(Op.DOT, (a, b, b), INDEX, [x, g.reshape(other, (a, c, b))]),
        ]
        nodes.append(options[random.integers(len(options))])
    return nodes[0], nodes[-1]


def test_the_normal_form_keeps_every_value():
    random = np.random.default_rng(0)
    for _ in range(100):
        g = Graph()
        machine = Machine(g, Algebra(Laws(), 0, Budget(10, 2**30)), Shortcuts())
        (argument, root), normal, views = random_node(g, random), NormalForm(machine), {}
        for node in in_order(walk([root])):
            views[node] = normal.apply(node, [views[each] for each in node.operands])
        given = {argument: Tensor.known(random.integers(99, size=argument.shape), argument.shape)}
        a, b = machine.evaluate([root, normal.node(views[root], root.shape)], given)
        np.testing.assert_array_equal(a.spread(a.values), b.spread(b.values))
