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
from hloeval.evaluator.equivalence.proof.evaluation.moves import places_of
from hloeval.evaluator.equivalence.proof.evaluation.regions import Shortcuts
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import INDEX, Op, in_order, walk
from hloeval.evaluator.equivalence.proof.outcome import Obstacle
from hloeval.evaluator.equivalence.proof.prover import Prover
from hloeval.evaluator.equivalence.proof.sweep.normal import NormalForm
from hloeval.evaluator.equivalence.proof.sweep.views import composed, strided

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


def filtered(taps):
    """A convolution that is too large to compute, as a sum of shifted copies."""
    return lambda a, k: sum(jnp.pad(a, ((0, 0), (1, 1)))[:, n : n + a.shape[1]] * k[tap] for n, tap in enumerate(taps))  # fmt: skip


def convolved(a, k):
    return lax.conv(a[:, None], k[None, None], (1,), "SAME")[:, 0]


def stacked(turn, back):
    """A loop of a million trips that carries its matrix in some layout."""
    step = lambda _, a: turn(jnp.cumsum(jnp.sin(back(a)), 0))
    return lambda a: back(looped(10**6, step, turn(a)))


def twice(first, second):
    step = lambda _, s: (jnp.sin(s[0]), second(s[1]))
    return lambda x: jnp.subtract(*looped(10**6, step, (x, first(x))))


def once(x):
    y = looped(10**6, lambda _, v: jnp.sin(v), x)
    return y - y


def products(order):
    return lambda a, b: sum(a[:, :, k, None] * b[:, None, j] for k, j in enumerate(order))


def guarded(last):
    """An update that writes back what was there, unless its index lies between 0 and `last`."""

    def update(x, i):
        old = lax.dynamic_slice(x, [i], [1], allow_negative_indices=False)
        new = jnp.where(i == lax.clamp(I32(0), i, I32(last)), jnp.ones_like(old), old)
        return lax.dynamic_update_slice(x, new, [i], allow_negative_indices=False)

    return update


def scattered(x, i):
    return x.at[i].set(1, mode="drop", wrap_negative_indices=False)


SAME, MATRICES = lambda x: x, of(10**8, 3, 3)
PAIRS = {
    "a scatter as a guarded update": ("exact", scattered, guarded(10**8 - 1), of(10**8), N),
    "a guard that lets one more index pass": (None, scattered, guarded(8), X, N),
    "a guard that stops the last index": (None, scattered, guarded(6), X, N),
    "a convolution, written out": ("reordered", convolved, filtered([0, 1, 2]), HUGE, of(3)),
    "a convolution with its taps reversed": (None, convolved, filtered([2, 1, 0]), HUGE, of(3)),
    "tiny dots, written out": ("reordered", jnp.matmul, products([0, 1, 2]), MATRICES, MATRICES),
    "tiny dots with two rows exchanged": (None, jnp.matmul, products([0, 2, 1]), MATRICES, MATRICES),
    "a matrix that is carried transposed": ("exact", stacked(SAME, SAME), stacked(jnp.transpose, jnp.transpose), of(3, 5)),
    "a slot that duplicates another": ("exact", twice(SAME, jnp.sin), once, X),
    "a slot that only starts like another": (None, twice(SAME, lambda v: jnp.sin(jnp.minimum(v, 1e9))), once, X),
    "a zero added to a sum that may be -0.0": (None, *(lambda x, f=f: 1 / f(x + jnp.sin(x)) for f in (lambda v: v + 0.0, SAME)), X),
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


def test_both_precisions_may_be_written_out_but_not_exchanged():
    high, low = (lambda a, p=p: jnp.dot(a, a, precision=p) for p in ("highest", "default"))
    plain = lambda a: (a[:, :, None] * a).sum(1)
    sides = [lambda a, f=f, g=g: (f(a), g(jnp.sin(a)), plain(a)) for f, g in [(high, low), (plain, plain), (low, plain)]]  # fmt: skip
    assert swept(sides[0], sides[1], of(4, 4)).holds
    assert not swept(sides[0], sides[2], of(4, 4)).holds


def test_composed_views_hold_the_elements_of_one_through_the_other():
    random, base = np.random.default_rng(0), Graph().parameter(0, (), INDEX)

    def drawn(size):
        """Any strides, with an offset that keeps the view within so many elements."""
        sizes = random.choice([1, 2, 3, 4, 6], random.integers(4)).tolist()
        strides = random.choice([0, 1, 1, 2, 3, 4, 6, 12, -1, -6], len(sizes)).tolist()
        low, high = strided(base, 0, zip(sizes, strides, strict=True)).extremes
        offset = int(random.integers(max(1, size - high + low))) - low
        return strided(base, offset, zip(sizes, strides, strict=True))

    def places(view):
        sizes, strides = (tuple(axis[n] for axis in view.axes) for n in (0, 1))
        return np.broadcast_to(places_of(view.offset, sizes, strides), sizes).reshape(-1)

    found = 0
    for _ in range(2000):
        outer = drawn((inner := drawn(500)).size)
        if outer.extremes[1] < inner.size and (view := composed(outer, inner)):
            np.testing.assert_array_equal(places(view), places(inner)[places(outer)])
            found += len(view.axes) > 1
    assert found > 20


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
            g.pad(
                x,
                g.full((), 7, INDEX),
                [
                    (random.integers(2), random.integers(2), random.integers(2))
                    if random.random() < 0.4
                    else (0, 0, 0)
                    for _ in range(3)
                ],
            ),
            g.node(Op.CONCATENATE, (a, 2 * b, c), INDEX, [x, other], 1),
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


def test_a_select_that_only_restates_the_nan_of_a_maximum_changes_nothing():
    def guarded(other):
        return lambda x: jnp.sqrt(jnp.where((m := jnp.maximum(x, 1.0)) == m, m, other))

    plain = lambda x: jnp.sqrt(jnp.maximum(x, 1.0))
    assert swept(plain, guarded(np.float32("nan")), X).grade == "exact"
    assert not swept(plain, guarded(np.float32(1)), X).holds


def test_a_value_is_matched_although_only_its_transpose_is_used():
    def twice(total, order):
        def run(x):
            first = jnp.pad(jnp.tanh(total(x).T), ((0, 0), (1, 1)))
            return first[:, 1:][::order] * first[:, :-1]

        return run

    reduced, written_out = lambda x: x.sum(0), lambda x: x[0] + x[1] + x[2] + 0.0
    assert swept(twice(reduced, 1), twice(written_out, 1), of(3, 300, 200)).holds
    assert not swept(twice(reduced, 1), twice(written_out, -1), of(3, 300, 200)).holds
