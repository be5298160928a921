"""Rewrites that are the same formula, and what they cost in accuracy or range."""

from dataclasses import replace
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_pairs import lowered, of, summed, verdict

from hloeval.evaluator.equivalence import judge
from hloeval.evaluator.equivalence.backend import compiled
from hloeval.evaluator.equivalence.check import check
from hloeval.evaluator.equivalence.npz import read_inputs
from hloeval.programs.load import load_text

NUMERICS = sorted((Path(__file__).parents[4] / "shared/cases/numerics").glob("*.a.mlir"))
BF16, F16, X, MAGIC = jnp.bfloat16, np.float16, of(32), np.float32(1.5 * 2**23)


def neumaier(x):
    def step(state, term):
        total, lost = state
        new = total + term
        is_larger = abs(total) >= abs(term)
        large, small = jnp.where(is_larger, total, term), jnp.where(is_larger, term, total)
        return (new, lost + ((large - new) + small)), None

    total, lost = lax.scan(step, (x[0] * 0, x[0] * 0), x)[0]
    return total + lost


def high_half(x):
    scaled = x * 4097
    return scaled - (scaled - x)


def angle(limit):
    def between(a, b):
        return jnp.arccos(
            limit((a * b).sum(1) / jnp.sqrt((a * a).sum(1)) / jnp.sqrt((b * b).sum(1)))
        )

    return between


def elu(x):
    return jnp.where(x > 0, x, jnp.exp(x) - 1)


def one_pass(x):
    return (x * x).mean() - x.mean() ** 2


def chaos(x):
    return lax.fori_loop(0, 200, lambda _, v: 3.9 * v * (1 - v), jax.nn.sigmoid(x))


LOSSES = {
    "a product for a sum of logarithms": (lambda x: jnp.log(jax.nn.sigmoid(x)).sum(), lambda x: jnp.log(jax.nn.sigmoid(x).prod()), of(256)),
    "differences as two totals": (lambda x, y: (x - y).sum(), lambda x, y: x.sum() - y.sum(), of(256), of(256)),
    "ratios as two products": (lambda x, y: (x / y).prod(), lambda x, y: x.prod() / y.prod(), of(64), of(64)),
    "a dot as a running sum of bf16": (jnp.dot, lambda x, y: summed(x * y), of(1024, dtype=BF16), of(1024, dtype=BF16)),
    "squares before their scale": (lambda x: (x / 512) * (x / 512), lambda x: x * x / 512 / 512, of(16, dtype=F16)),
    "a magic number": (lambda x: (x + MAGIC) - MAGIC, lambda x: x, X),
    "the error of a sum": (lambda x, y: y - ((x + y) - x), lambda x, y: y - y + (x - x), X, X),
    "Veltkamp's split": (high_half, lambda x: x * 4097 - x * 4096, X),
    "what bf16 loses": (lambda x: x - x.astype(BF16).astype("f"), lambda x: x - x, X),
    "a magic number, clipped": (lambda x: jnp.clip(x + MAGIC, MAGIC - 128, MAGIC + 127) - MAGIC, lambda x: jnp.clip(x, -128, 127), X),
    "a test for absorption": (lambda x, y: x + y == x, lambda x, y: y == 0, X, X),
    "the digits of small elements": (lambda x: jax.nn.sigmoid(-x * 8), lambda x: 1 - jax.nn.sigmoid(x * 8), X),
    "a variance behind a harmless overflow": (lambda x: jnp.var(elu(x)), lambda x: one_pass(elu(x)), X),
    "a guard against rounding below zero": (lambda x: jnp.sqrt(jnp.maximum(one_pass(x), 0)), lambda x: jnp.sqrt(one_pass(x)), X),
    "a cosine beyond 1": (angle(lambda c: jnp.clip(c, -1, 1)), angle(lambda c: c), of(32, 3), of(32, 3)),
    "a period in one piece": (lambda x: jnp.sin(x - jnp.round(x / 6.28) * 6.28125 - jnp.round(x / 6.28) * 0.0019353), lambda x: jnp.sin(x - jnp.round(x / 6.28) * 6.2831853), X),
}  # fmt: skip
HARMLESS = {
    "exp as a power of 2": (lambda x: jnp.exp(-abs(x)), lambda x: 2 ** (-abs(x) * np.float32(1.442695)), X),
    "a division as rsqrt": (lambda x: x / jnp.sqrt(x.var() + 1), lambda x: x * lax.rsqrt(x.var() + 1), X),
    "a dot as a loop": (jnp.dot, lambda x, y: summed(x * y), of(512), of(512)),
    "three terms backwards": (lambda x, y, z: x + y + z, lambda x, y, z: z + y + x, of(), of(), of()),
    "many sums that cancel by luck": (lambda x: x[0] + x[1] + x[2], lambda x: x[2] + x[1] + x[0], of(3, 4096)),
    "two divisions as one": (lambda x, y, z: x / y / z, lambda x, y, z: x / (y * z), X, X, X),
    "a sum behind chaos that both share": (lambda x: summed(chaos(x)), lambda x: chaos(x).sum(), X),
    "a sum of rounded values": (lambda x: summed((x + MAGIC) - MAGIC + x), lambda x: ((x + MAGIC) - MAGIC + x).sum(), X),
}  # fmt: skip


@pytest.mark.parametrize("case", LOSSES)
def test_a_loss_is_different(case):
    found = verdict(*LOSSES[case], assume=frozenset(() if "overflow" in case else ["finite"]))
    assert found.equivalence == "different"
    assert found.proof != "exact"


@pytest.mark.parametrize("case", HARMLESS)
def test_another_rounding_is_equivalent(case):
    found = verdict(*HARMLESS[case], proves=False, assume=frozenset({"finite"}))
    assert found.equivalence == "equivalent", found.message


def test_a_loss_leaves_the_proof_of_another_order_standing():
    found = verdict(*LOSSES["differences as two totals"])
    assert (found.equivalence, found.proof) == ("different", "reordered")


def test_the_backends_plain_sum_is_held_against_a_compensated_one():
    """The interpreter's own sum is as good as Neumaier's."""
    terms = np.float32([1e8, *[1] * 14, -1e8])
    found = check(
        load_text(lowered(neumaier, of(16)), "sum"), lowered(jnp.sum, of(16)), only=[terms]
    )
    assert (found.equivalence, found.witness.baseline) == ("different", "14.0")
    assert "as the backend runs it" in found.message


def test_what_the_authors_inputs_keep_exact_is_no_luck():
    """The pieces of the period have few bits, so that their multiples are exact."""
    turns = np.arange(30_000, 30_032, dtype="f")
    given = [turns * np.float32(2 * np.pi), turns, np.float32([6.28125, 0.001953125, -1.7817e-5])]
    by_pieces = lambda x, k, p: x - k * p[0] - k * p[1] - k * p[2]
    pair = [lowered(f, *given) for f in (by_pieces, lambda x, k, p: x - k * p.sum())]
    assert check(load_text(pair[0], "reduction"), pair[1], only=given).equivalence == "different"


def test_each_sides_error_is_measured():
    rows = np.random.default_rng(0).uniform(1, 2, (256, 8)).astype(BF16)
    true = rows.astype(float).sum(0)
    stalled = np.add.accumulate(rows)[-1].astype(float)
    precise = lambda x: x.astype("f").sum(0).astype(BF16)
    found = check(load_text(lowered(summed, rows), "sum"), lowered(precise, rows), only=[rows])
    assert found.errors[0] >= abs(stalled - true).max() / 2 > 2  # from 256 to 512 a unit is 2
    assert found.errors[1] == abs(true.astype(BF16).astype(float) - true).max() / 2


@pytest.mark.parametrize(
    ("factor", "proves", "expected"),
    [(1, True, "equivalent"), (1, False, "equivalent"), (1.01, False, "different")],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_backend_stands_in_on_a_long_loop(monkeypatch, dtype, factor, proves, expected):
    monkeypatch.setattr(judge, "_is_slow", lambda module, _: "stablehlo.while" in module.text)
    scaled = (lambda x: x.sum(0) * factor) if factor != 1 else lambda x: x.sum(0)
    found = verdict(summed, scaled, of(200, 8, dtype=dtype), proves=proves)
    assert (found.equivalence, found.judge) == (expected, "backend"), found.message


def test_without_any_judge_the_verdict_is_inconclusive(monkeypatch):
    monkeypatch.setattr(judge, "_MOST_WORK", 0)
    monkeypatch.setattr(compiled, "PLAIN", {"xla_no_such_flag": True})
    found = verdict(summed, lambda x: x[::-1].sum(0), of(200, 8), proves=False)
    assert found.equivalence == "inconclusive"
    assert "beyond the reference interpreter" in found.message


@pytest.mark.parametrize("path", NUMERICS, ids=[path.name for path in NUMERICS])
def test_outside_pairs_on_their_witness(path):
    subject = load_text(path.read_text(), path.name)
    if (witness := path.with_name(path.name.replace(".a.mlir", ".witness.npz"))).exists():
        pairs = zip(subject.arguments, read_inputs(witness, subject), strict=True)
        subject = replace(subject, arguments=tuple(replace(a, example=x) for a, x in pairs))
    found = check(subject, path.with_name(path.name.replace(".a.", ".b.")).read_text())
    if path.name.startswith("same"):  # jaxlib 0.10 miscompiles a convolution's negative padding
        assert found.passed or ("convolution" in path.name and "XLA miscompiles" in found.message)
    else:
        allowed = {"different"} if path.name.startswith("differ") else {"different", "inconclusive"}
        assert found.equivalence in allowed
        assert found.proof != "exact"


def test_an_output_that_is_mere_noise_does_not_swamp_the_error():
    x = np.random.default_rng(0).normal(size=(8, 64)).astype("f")
    centred = lambda x: (x - x.mean(1, keepdims=True)).sum(1)
    pair = [
        lowered(lambda x, f=f: (centred(x), f(x)), x) for f in (lambda x: x * 2, lambda x: x + x)
    ]
    assert check(load_text(pair[0], "noise"), pair[1], only=[x]).errors == (0, 0)
