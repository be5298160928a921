"""Faults that rounding could seem to explain, and what a verdict rests on."""

from functools import reduce
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_pairs import lowered, of, summed, verdict

from hloeval.evaluator.equivalence.backend import compiled
from hloeval.evaluator.equivalence.check import check
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.proof.outcome import Obstacle, Proof
from hloeval.evaluator.runtime.executable import Executable
from hloeval.programs.load import load_text

SUBTLE = sorted((Path(__file__).parents[4] / "shared/cases/subtle").glob("*.a.mlir"))
X, I32 = of(64), np.int32


def through(dtype):
    return lambda x: x.astype(dtype).astype(x.dtype)


def three(x):
    return lax.optimization_barrier(np.float32(3)) * x


FAULTS = {
    "a tie behind a shared rounding": (lambda x: x * 0.1 >= 2.7, lambda x: x * 0.1 > 2.7, X),
    "a tie beside a folded constant": (lambda x, y: jnp.where(x <= 6, three(5) * y, 0), lambda x, y: jnp.where(x < 6, 15 * y, 0), X, X),
    "a tie beside a reordered sum": (lambda x, y: jnp.where(x * 0.1 <= 2.7, summed(y), 0), lambda x, y: jnp.where(x * 0.1 < 2.7, y.sum(0), 0), X, of(5, 64)),
    "an overflow in a single product": (abs, lambda x: jnp.sqrt(x * x), X),
    "an overflow beside a reordered sum": (lambda x: (abs(x), summed(x)), lambda x: (jnp.sqrt(x * x), x.sum()), X),
    "an integer through a float": (through(np.float32), lambda n: n, of(64, dtype=I32)),
    "floor for round": (lambda x: lax.round(abs(x)), lambda x: jnp.floor(abs(x) + 0.5), X),
    "a dropped reduce_precision": (lambda x: lax.reduce_precision(x, 8, 10), lambda x: x, X),
    "a dropped round trip through f8": (through(jnp.float8_e5m2), lambda x: x, X),
    "f64 beyond the range of f32": (lambda x: (x * 0).astype("f"), lambda x: x.astype("f") * 0, of(10**5, dtype="d")),
    "the sign of a NaN": (jnp.signbit, lambda x: jnp.signbit(x) & (x == x), of(10**5)),
    "zeros beside negative numbers": (lambda x, w: lax.top_k(reduce(jnp.add, x * w[:, None]), 1)[1], lambda x, w: lax.top_k(w @ x, 1)[1], of(40, 64), of(40)),
    "the sign of a zero in a reordered sum": (lambda x: 1 / (x[0] + x[1] + x[2]), lambda x: 1 / x.sum(0), of(3, 4)),
    "one entry of a table": (lambda i: jnp.arange(900, dtype=I32)[i], lambda i: jnp.arange(900, dtype=I32).at[714].set(0)[i], of(dtype=I32)),
    "one value in 2^32": (lambda n: n, lambda n: jnp.where(n * 1000003 == 77, 0, n), of(4, dtype=I32)),
}  # fmt: skip


@pytest.mark.parametrize("case", FAULTS)
def test_a_fault_is_found(case):
    found = verdict(*FAULTS[case])
    assert found.equivalence == "different"
    assert found.witness.baseline != found.witness.candidate


@pytest.mark.parametrize("path", SUBTLE, ids=[path.name for path in SUBTLE])
def test_outside_pairs(path):
    other = path.with_name(path.name.replace(".a.", ".b."))
    found = check(load_text(path.read_text(), path.name), other.read_text())
    right = {"same": {"identical", "equivalent"}, "differ": {"different"}}
    assert found.equivalence in right.get(path.name.split("_")[0], {"different", "inconclusive"})


def test_a_fold_passes_although_its_result_was_a_constant_before():
    def noise(width):
        return lambda x, y: 2 * x + y * width()

    difference = lambda: 1 - lax.optimization_barrier(np.float32(-0.99999994))
    assert verdict(noise(difference), noise(lambda: np.float32(2)), X, X, proves=False).passed


@pytest.mark.parametrize("dtype", [np.float16, jnp.bfloat16])
def test_a_dropped_round_trip_through_16_bits_gets_a_notice(dtype):
    found = verdict(lambda x: through(dtype)(jnp.sin(x)), jnp.sin, X)
    assert found.passed
    assert any("drops a round trip" in notice for notice in found.notices)


def test_a_dot_that_the_backend_rounds_coarsely_does_not_pass(monkeypatch):
    class Tf32(Executable):
        """Rounds the operands of a dot of f32, as a GPU does."""

        def __init__(self, text, backend, **options):
            super().__init__(text, backend, **options)
            self.is_lossy = "dot_general" in text

        def put(self, arrays):
            return super().put(
                [(a.view("i") & -(2**13)).view("f") if self.is_lossy else a for a in arrays]
            )

    monkeypatch.setattr(compiled, "Executable", Tf32)
    monkeypatch.setattr(compiled.Device, "run", lambda _, executable, x: executable(x))
    found = verdict(lambda a: (a[:, :, None] * a).sum(1), lambda a: a @ a, of(16, 16), proves=False)
    assert not found.passed


def test_an_input_that_saturates_is_no_evidence():
    def logistic(r):
        return lambda x: lax.fori_loop(0, 200, lambda _, v: r * v * (1 - v), jax.nn.sigmoid(x))

    assert not verdict(logistic(3.9), logistic(3.8), of(8), proves=False).passed


@pytest.mark.parametrize(("factor", "expected"), [(1, "equivalent"), (1.001, "different")])
def test_a_check_compiles_only_the_two_modules(monkeypatch, factor, expected):
    monkeypatch.setattr(compiled, "Form", None)
    found = verdict(summed, lambda x: x.sum(0) * factor, of(200, 8))
    assert (found.equivalence, found.judge) == (expected, "reference")


def test_a_run_has_the_last_word_over_a_proof():
    subject = load_text(lowered(jnp.sin, X), "pair")
    found = check(subject, lowered(jnp.cos, X), proof=Proof("exact"))
    assert (found.equivalence, found.proof) == ("different", None)
    assert found.unproved == Obstacle.CONTRADICTED.value


@pytest.mark.parametrize("setting", ["highest", "F32_F32_F32"])
def test_a_changed_precision_is_unproved_and_gets_a_notice(setting):
    found = verdict(lambda a: jnp.dot(a, a, precision=setting), lambda a: a @ a, of(4, 4))
    assert (found.passed, found.proof, found.unproved) == (True, None, Obstacle.PRECISION.value)
    assert any("precision_config" in notice for notice in found.notices)


@pytest.mark.parametrize("flag", ["unique_indices", "indices_are_sorted"])
def test_promises_about_indices(flag):
    def in_a_loop(write, is_promised):
        step = lambda i, _, x: write(x.at[i])(1, **{flag: is_promised})
        return lambda i: lax.fori_loop(0, 1, lambda k, x: step(i, k, x), jnp.zeros(8, I32))

    add, indices = lambda at: at.add, of(6, dtype=I32)
    invented = verdict(in_a_loop(add, False), in_a_loop(add, True), indices)
    assert invented.equivalence == "inconclusive"
    assert "promises" in invented.message
    used = verdict(in_a_loop(add, True), in_a_loop(lambda at: at.set, True), indices)
    assert used.passed == (flag == "unique_indices")
    assert used.dropped or not used.passed


def with_noise(formula, count=1):
    def run(x):
        return formula(x) + sum(lax.rng_uniform(*np.float32([0, 1]), x.shape) for _ in range(count))

    return run


def test_both_sides_get_the_same_random_values():
    sine = with_noise(jnp.sin)
    assert verdict(sine, with_noise(lambda x: -jnp.sin(-x)), X).passed
    wrong = verdict(sine, with_noise(lambda x: jnp.sin(x) * 1.001), X)
    assert (wrong.equivalence, len(wrong.witness.inputs)) == ("different", 1)
    assert verdict(sine, with_noise(jnp.sin, 2), X).equivalence == "inconclusive"


def test_a_backend_that_gives_other_results_on_each_run(monkeypatch):
    class Erratic(Executable):
        def outputs(self, buffers):
            return [each + np.float32(np.random.rand()) for each in super().outputs(buffers)]

    monkeypatch.setattr(compiled, "Executable", Erratic)
    found = verdict(jnp.sin, lambda x: -jnp.sin(-x), X)
    assert found.equivalence == "inconclusive"
    assert found.message.startswith("XLA miscompiles the candidate")


def test_a_module_without_arguments_is_decided_by_one_run():
    zero = lambda: lax.optimization_barrier(np.float32(0))
    assert verdict(lambda: zero() / zero(), lambda: jnp.log(zero() - 1), proves=False).passed


def test_a_verdict_does_not_depend_on_the_order_of_the_inputs(monkeypatch, tmp_path):
    """XLA and the pass make the same mistake, on an input that comes first or late."""

    class Shared(Executable):
        def __init__(self, text, backend, **options):
            super().__init__(text, backend, **options)
            self.drops_nan = not options

        def outputs(self, buffers):
            return [np.nan_to_num(x) if self.drops_nan else x for x in super().outputs(buffers)]

    monkeypatch.setattr(compiled, "Executable", Shared)
    np.savez(path := tmp_path / "nan.npz", np.full(64, np.nan))
    pair = jnp.sin, lambda x: jnp.nan_to_num(jnp.sin(x))
    for inputs in (None, path):
        assert verdict(*pair, X, proves=False, inputs=inputs).equivalence == "different"


def test_integer_inputs_have_names_of_their_own():
    found = verdict(lambda n: n, lambda n: jnp.minimum(n, 99), of(64, dtype=I32), proves=False)
    assert "(odd inputs)" in found.message  # floats would be "near one"


def test_outputs_of_another_shape_than_declared_are_the_modules_fault():
    """MLIR does not verify an einsum, and XLA works out a shape of its own."""
    text = """func.func @main(%a: tensor<2x3xf32>, %b: tensor<3x4xf32>) -> tensor<2x4xf32> {
      %0 = stablehlo.einsum %a, %b, config = "ab,bc->ac" : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32>
      return %0 : tensor<2x4xf32>
    }"""
    found = check(load_text(text, "einsum"), text.replace("->ac", "->ca"))
    assert (found.equivalence, found.fault, found.proof) == ("error", "pass", None)
    assert "has the shape [4, 2], not the declared [2, 4]" in found.message


def test_proof_only_compiles_nothing(monkeypatch):
    monkeypatch.setattr(compiled, "Executable", None)

    def judged(candidate):
        subject = load_text(lowered(summed, of(9, 2)), "pair")
        found = check(subject, lowered(candidate, of(9, 2)), CheckOptions(proof_only=True))
        return found.equivalence, found.proof

    assert judged(lambda x: x.sum(0)) == ("equivalent", "reordered")
    assert judged(lambda x: (2 * x - x).sum(0)) == ("inconclusive", "real")
    assert judged(lambda x: x.max(0)) == ("inconclusive", None)


def test_proof_only_sees_a_dropped_argument():
    subject = load_text(lowered(lambda x, y: x, X, X), "pair")
    assert (
        check(subject, lowered(lambda x: x, X), CheckOptions(proof_only=True)).equivalence
        == "different"
    )


def test_noise_that_explodes_at_a_distance_of_zero_excuses_no_wrong_step():
    def repelled(step):
        def moved(x):
            distance = abs(x[:, None] - x + 2.5) - 2.5
            return x + step * jnp.where(distance != 0, 1 / distance, 0).sum(1)

        return lowered(moved, of(3))

    given = [np.array([1.0, 1.25, 2.0], np.float32)]
    found = check(load_text(repelled(1e-3), "pair"), repelled(1.002e-3), only=given)
    assert found.equivalence == "different"


@pytest.mark.parametrize("dtype", [jnp.bfloat16, jnp.float16, jnp.float32])
@pytest.mark.parametrize("product", [jnp.matmul, jnp.multiply])
def test_factoring_is_no_fault_where_a_product_has_another_user(product, dtype):
    types = [of(16, 16, dtype=dtype)] * 3

    def expanded(a, b, c):
        return product(a, b) + product(a, c), product(a, c)

    def factored(a, b, c):
        return product(a, b + c), product(a, c)

    assert verdict(expanded, factored, *types, assume=frozenset({"finite"})).passed
