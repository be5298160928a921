"""What is proved, at which grade, and what must never be."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_pairs import folded, lowered, of, summed

from hloeval.common.dtypes import DTYPES, kind_of
from hloeval.evaluator.equivalence.proof import prover
from hloeval.evaluator.equivalence.proof.outcome import Obstacle
from hloeval.evaluator.equivalence.proof.prover import prove
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings
from hloeval.programs.load import load_text

TESTS = Path(__file__).parents[3]
CASES = TESTS.parents[1] / "shared/cases"
I8, I32, F64 = np.int8, np.int32, np.float64
N, X = of(dtype=I32), of(8)


def proof(baseline, candidate, *types, **limits):
    return prove(lowered(baseline, *types), lowered(candidate, *types), **limits)


def looped(count, body, first):
    return lax.fori_loop(I32(0), I32(count) if isinstance(count, int) else count, body, first)


def doubled(times):
    return lambda x: looped(times, lambda _, v: v + v, x)


def halved_until_small(step):
    return lambda x: lax.while_loop(lambda v: abs(v).max() > 1, step, x)


def matmul_by_loops(a, b):
    def add(i, j, k, c):
        return c.at[i, j].add(a[i, k] * b[k, j])

    inner = lambda i, j, c: looped(len(b), lambda k, c: add(i, j, k, c), c)
    return looped(len(a), lambda i, c: looped(b.shape[1], lambda j, c: inner(i, j, c), c), jnp.zeros((len(a), b.shape[1]), a.dtype))  # fmt: skip


def counted_by_loop(indices, weights):
    return looped(len(indices), lambda k, h: h.at[indices[k]].add(weights[k]), jnp.zeros(5, weights.dtype))  # fmt: skip


def bounded(n):
    return jnp.clip(n, 0, 8)


def tabled(wrap):
    table = np.arange(8, dtype=I32)[::-1]
    read = lambda x, i: lax.dynamic_index_in_dim(x, i, keepdims=False, allow_negative_indices=False)
    return lambda x: looped(10**6, lambda k, v: jnp.sin(v * read(x, wrap(read(table, k & 7)))), x)


def stepped(pick, first=1):
    body = lambda s: (s[0] + 1, s[1] + 1, jnp.sin(s[2] + pick(*s[:2])))
    return lambda x, n: lax.while_loop(lambda s: s[0] < n, body, (I32(0), I32(first), x))[2]


EXACT = {
    "data movement": (lambda x: x.T[::-1][1], lambda x: x[:, -2], of(3, 4)),
    "a commuted sum": (lambda x, y: x + y, lambda x, y: y + x, X, X),
    "a zero whose sign nothing sees": (lambda x, y: -(x + y) + 0.0, lambda x, y: -x - y, X, X),
    "folded constants": (lambda x: x * (jnp.float32(0.1) + 0.2), lambda x: x * (np.float32(0.1) + np.float32(0.2)), X),
    "a division by a power of two": (lambda x: x / 8, lambda x: x * 0.125, X),
    "integers distribute": (lambda a, b: (a + b) * (a - b), lambda a, b: a * a - b * b, *[of(4, dtype=I8)] * 2),
    "a maximum in any order": (lambda x: folded(jnp.maximum, -np.inf, x), lambda x: x[::-1].max(0), of(9, 2)),
    "a batched map": (lambda x: lax.map(lambda r: jnp.sort(jnp.tanh(r)) @ r, x), jax.vmap(lambda r: jnp.sort(jnp.tanh(r)) @ r), of(5, 4)),
    "a branch as a select": (lambda p, x: lax.cond(p > 0, jnp.sin, jnp.cos, x), lambda p, x: jnp.where(p > 0, jnp.sin(x), jnp.cos(x)), N, X),
    "a read at a run-time index": (lambda x, i: lax.map(lambda j: x[j], i), lambda x, i: x[i], of(50, 3), of(4, dtype=I32)),
    "a redundant clamp": (lambda x, i: x[i & 7], lambda x, i: x[jnp.clip(i & 7, 0, 7)], X, N),
    "writes at run-time indices": (counted_by_loop, lambda i, w: jnp.zeros(5, I32).at[i].add(w), *[of(6, dtype=I32)] * 2),
    "a loop with a run-time limit": (halved_until_small(lambda v: v / 2), halved_until_small(lambda v: v[::-1][::-1] * 0.5), X),
    "a count in closed form": (lambda n: looped(n, lambda _, s: s + 3, I32(0)), lambda n: 3 * jnp.maximum(n, 0), N),
    "a counter that doubles": (lambda x: lax.while_loop(lambda s: s[0] < 8, lambda s: (s[0] * 2, jnp.sin(s[1])), (1, x))[1], lambda x: jnp.sin(jnp.sin(jnp.sin(x))), X),
    "a factor of one beside a shared value": (lambda x: (-x * jnp.sin(-x), -(x * 1.0) + 1), lambda x: (-x * jnp.sin(-x), -x + 1), X),
    "an exponent that is folded": (lambda x: x ** (lax.optimization_barrier(np.float32(2)) - 1), lambda x: x, X),
    "an index from a table, over a million trips": (tabled(lambda i: jnp.where(i < 0, i + 8, i)), tabled(lambda i: i), X),
    "a branch on a computed flag": (lambda x: lax.cond(x.sum() > 0, jnp.sin, jnp.cos, x), lambda x: lax.select(x.sum() > 0, jnp.sin(x), jnp.cos(x)), X),
    "an induction variable one ahead of another": (stepped(lambda i, j: j), stepped(lambda i, j: i + 1), X, N),
    "case by case": (lambda x, n: looped(bounded(n), lambda _, v: jnp.sin(v), x), lambda x, n: lax.scan(lambda v, _: (jnp.sin(v), v), x, length=9)[1][bounded(n)], X, N),
    "the solver: twice a float": (lambda x: x + x, lambda x: 2 * x, X),
    "the solver: nested clamps": (lambda x: jnp.clip(jnp.clip(x, -2, 5), 0, 9), lambda x: jnp.clip(x, 0, 5), X),
    "the solver: bits": (lambda n: (n | 5) - (n & 5), lambda n: n ^ 5, of(1000, dtype=I32)),
    "the solver: a wider type and back": (lambda x: x.astype(F64).astype("f"), lambda x: x[::-1][::-1], X),
}  # fmt: skip
REORDERED = {
    "a sum": (summed, lambda x: x[::-1].sum(0), of(1000, 2)),
    "a product with constants": (lambda x: (x * 3) * x * 5, lambda x: 15 * (x * x), X),
    "a complex product from one": (lambda z: z[0] * z[1] * z[2], lambda z: z[::-1].prod(), of(3, dtype=np.complex64)),
    "quotients": (lambda x: x[0] / x[1] / x[2], lambda x: x[0] / x[2] / x[1], of(3, 4)),
    "a triple loop": (matmul_by_loops, lambda a, b: a @ b, of(12, 40), of(40, 36)),
    "prefix sums": (lambda x: lax.scan(lambda s, v: (s + v,) * 2, np.float32(0), x)[1], jnp.cumsum, of(37)),
    "a guarded sum": (lambda x: folded(lambda s, v: jnp.where(v > 0, s + v, s), 0, x), lambda x: jnp.where(x > 0, x, 0).sum(0), of(9, 2)),
    "a bounded run-time limit": (lambda x, n: looped(bounded(n), lambda i, s: s + x[i], np.float32(0)), lambda x, n: jnp.where(jnp.arange(8, dtype=I32) < bounded(n), x, 0).sum(), X, N),
    "a sum under a division": (lambda x: 1 / (x[0] + x[1] + x[2]), lambda x: 1 / (x[2] + x[1] + x[0]), of(3)),
    "a convolution": (lambda x, k: jnp.correlate(x, k), lambda x, k: sum(x[i : i + 6] * k[i] for i in range(3)), X, of(3)),
    "inside a loop with a run-time limit": (halved_until_small(lambda v: (v + v[0] + v[1]) / 8), halved_until_small(lambda v: (v[1] + v[0] + v) / 8), X),
}  # fmt: skip
REAL = {
    "x - x": (lambda x: x - x, jnp.zeros_like, X),
    "factored dots": (lambda a, b: a @ a + a @ b, lambda a, b: a @ (a + b), of(3, 3), of(3, 3)),
    "softmax without its maximum": (jax.nn.softmax, lambda x: jnp.exp(x) / jnp.exp(x).sum(), X),
    "a sum of constant multiples": (lambda x: 3 * x + 5 * x, lambda x: 4 * x + 4 * x, X),
    "a negated sum under a division": (lambda x, y: 1 / -(x + y), lambda x, y: 1 / (-x - y), X, X),
    "adding zero before atan2": (lambda x, y: jnp.arctan2(x + 0.0, y), jnp.arctan2, X, X),
    "a dot loses the sign of a zero": (lambda x, y: 1 / (x[0] * y[0] + x[1] * y[1]), lambda x, y: 1 / (x @ y), of(2), of(2)),
    "a mask as a factor": (lambda x: jnp.where(x > 1, x, 0), lambda x: x * (x > 1).astype("f"), X),
    "a sum in another type": (lambda x, y: (x + y).astype(F64), lambda x, y: x.astype(F64) + y.astype(F64), X, X),
}  # fmt: skip
WRONG = {
    "64 doublings are not 0": (doubled(64), jnp.zeros_like, of(2, dtype=F64)),
    "61 doublings are not 1": (doubled(61), lambda x: x, of(2, dtype=F64)),
    "a maximum 64 times over": (lambda x: looped(64, lambda _, v: jnp.maximum(v, v[::-1]), x), lambda x: jnp.full_like(x, -np.inf), X),
    "a sum that wraps first": (lambda a: (a + a).astype(I32), lambda a: a.astype(I32) * 2, of(4, dtype=I8)),
    "a comparison of a sum that wraps": (lambda n: n + 1 > n, lambda n: n == n, N),
    "the least integer": (lambda n: abs(n) >= 0, lambda n: n == n, of(dtype=np.int64)),
    "an unsigned value read as signed": (lambda n: n.astype(np.int64) >= 0, lambda n: n == n, of(dtype=np.uint64)),
    "a maximum does not distribute": (lambda a, b: jnp.maximum(a + b - 1, 7), lambda a, b: jnp.maximum(a, 7) + jnp.maximum(b, 7) - 7, N, N),
    "a clamped write is not a dropped one": (lambda x, i: lax.dynamic_update_slice(x, x[:1], [abs(i)]), lambda x, i: x.at[abs(i)].set(x[0]), X, N),
    "the last of two writes": (lambda x, i, j: x.at[i].set(1).at[j].set(2), lambda x, i, j: x.at[j].set(2).at[i].set(1), X, N, N),
    "wrong in the last case alone": (lambda x, n: x[bounded(n) // 2], lambda x, n: x[jnp.minimum(bounded(n), 7) // 2], X, N),
    "one trip too many": (lambda x, n: looped(n, lambda _, v: jnp.sin(v), x), lambda x, n: looped(n + 1, lambda _, v: jnp.sin(v), x), X, N),
    "carried values that start alike": (*(lambda x, n, k=k: looped(n, lambda _, s: (jnp.sin(s[1]), jnp.cos(s[0])), (x, x))[k] for k in (0, 1)), X, N),
    "a stable sort": (lambda x: jnp.argsort(x), lambda x: jnp.argsort(x, stable=False), X),
}  # fmt: skip
GRADES = {"exact": EXACT, "reordered": REORDERED, "real": REAL, None: WRONG}


@pytest.mark.parametrize(("grade", "case"), [(g, case) for g in GRADES for case in GRADES[g]])
def test_grades(grade, case):
    found = proof(*GRADES[grade][case])
    assert (found.grade, found.obstacle) == (grade, None if found.holds else Obstacle.MISMATCH)


@pytest.mark.parametrize("name", [name for name in DTYPES if name != "i1"])
def test_every_element_type(name):
    def module(*order):
        type_ = f"tensor<2x{name}>"
        return f"""func.func @main(%0: {type_}, %1: {type_}, %2: {type_}) -> {type_} {{
          %p = stablehlo.multiply %{order[0]}, %{order[1]} : {type_}
          %q = stablehlo.multiply %p, %{order[2]} : {type_}
          return %q : {type_} }}"""

    is_integer = kind_of(DTYPES[name]) in ("signed", "unsigned")
    grade = "exact" if is_integer else "reordered"
    assert prove(module(0, 1, 2), module(2, 1, 0)).grade == grade
    assert not prove(module(0, 1, 2), module(0, 1, 1)).holds


def test_batch_normalization_is_its_formula():
    def module(axis, before):
        return f"""func.func @main(%x: tensor<3x3xf32>, %s: tensor<3xf32>) -> tensor<3xf32> {{
          %t = stablehlo.transpose %x, dims = {before} : (tensor<3x3xf32>) -> tensor<3x3xf32>
          %r:3 = "stablehlo.batch_norm_training"(%t, %s, %s) <{{epsilon = 1.0e-3 : f32, feature_index = {axis} : i64}}>
            : (tensor<3x3xf32>, tensor<3xf32>, tensor<3xf32>) -> (tensor<3x3xf32>, tensor<3xf32>, tensor<3xf32>)
          return %r#2 : tensor<3xf32> }}"""

    assert prove(module(0, [0, 1]), module(1, [1, 0])).grade == "exact"
    assert prove(module(0, [0, 1]), module(1, [0, 1])).grade is None
    assert prove(module(0, [0, 1]), lowered(lambda x, s: x.var(1), of(3, 3), of(3))).holds


def test_unchanged_parts_are_not_computed():
    def around(middle):
        def run(a, x):
            x = (jnp.linalg.cholesky(a) @ a).sum() * x
            return jnp.fft.fft(a * middle(x)[0]) @ a

        return run

    pair = around(lambda x: x + x[0] + x[1]), around(lambda x: x[1] + x[0] + x)
    assert proof(*pair, of(20_000, 20_000), X, memory=2**20).grade == "reordered"


def test_past_its_budget_the_prover_gives_a_reason():
    pair = summed, lambda x: x.sum(0), of(1000, 1000)
    assert proof(*pair, seconds=0).obstacle is Obstacle.TIME
    assert proof(*pair, memory=2**16).unproved == Obstacle.MEMORY.value


def test_a_fault_of_the_prover_is_a_reason_too(monkeypatch):
    monkeypatch.setattr(prover, "read", lambda *_: 1 / 0)
    assert "ZeroDivisionError" in proof(abs, jnp.negative, X).unproved


def test_a_loop_may_not_leave_its_guard():
    def loop(x):
        return lax.while_loop(lambda v: v != 0, lambda v: v - 2, x)

    guarded = lambda x: lax.cond(x % 2 == 0, loop, lambda v: v, x)
    speculated = lambda x: jnp.where(x % 2 == 0, loop(x), x)
    assert proof(guarded, speculated, N).obstacle is Obstacle.TERMINATION
    assert proof(speculated, guarded, N).grade == "exact"


@pytest.mark.parametrize("flag", ["unique_indices", "indices_are_sorted"])
def test_a_promise_may_be_dropped_and_not_invented(flag):
    def add(is_promised, indices=None):
        return lambda x, i: x.at[i if indices is None else indices].add(1.0, **{flag: is_promised})

    types = X, of(3, dtype=I32)
    assert proof(add(True), add(False), *types).grade == "exact"
    assert proof(add(False), add(True), *types).obstacle is Obstacle.PROMISE
    for indices, holds in (([1, 4, 6], True), ([4, 1, 1], False)):
        assert proof(*(add(p, np.array(indices)) for p in (False, True)), *types).holds == holds


def test_writes_in_order_are_no_scatter():
    by_loop = lambda x, i: looped(3, lambda k, y: y.at[i[k]].set(x[k]), x)
    found = proof(by_loop, lambda x, i: x.at[i].set(x[:3]), X, of(3, dtype=I32))
    assert found.obstacle is Obstacle.WRITE_ORDER


@pytest.mark.parametrize("results", ["", "tensor<0xf32>", "tensor<f32>"])
def test_side_effects_keep_their_order(results):
    def module(*order):
        calls = (f"stablehlo.custom_call @log(%{n}) {{has_side_effect = true}} : (tensor<f32>) -> ({results})" for n in order)  # fmt: skip
        return f"func.func @main(%0: tensor<f32>, %1: tensor<f32>) {{ {' '.join(calls)} return }}"

    assert prove(module(0, 1), module(0, 1) + " ").grade == "exact"
    assert not prove(module(0, 1), module(1, 0)).holds
    assert not prove(module(0, 1), module(0)).holds


@pytest.mark.parametrize("folder", ["traps", "idioms"])
@pytest.mark.skipif(not CASES.exists(), reason="needs the cases beside the repository")
def test_the_default_pipeline_is_proved_on_outside_modules(folder):
    unproved = []
    for path in sorted((CASES / folder).glob("*.mlir")):
        text = load_text(path.read_text(), path.stem).text
        if not prove(text, run_pipeline(text, "default", Settings(force=True)).text).holds:
            unproved.append(path.stem)
    assert set(unproved) <= {"loop_argmax"}


def test_induction_variables_that_start_apart_stay_apart():
    assert not proof(stepped(lambda i, j: j, 2), stepped(lambda i, j: i + 1), X, N).holds
