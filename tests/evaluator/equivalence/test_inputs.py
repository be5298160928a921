"""Faults that only some inputs show, and inputs that show nothing."""

from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_pairs import lowered, of, verdict

from hloeval.common.dtypes import DTYPES
from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.check import check
from hloeval.evaluator.equivalence.elements import exact
from hloeval.evaluator.equivalence.facts import Facts
from hloeval.evaluator.equivalence.npz import encode_inputs, read_inputs
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.proof.outcome import Proof
from hloeval.evaluator.equivalence.sampling import screen
from hloeval.evaluator.equivalence.sampling.inputs import Inputs, timing_inputs
from hloeval.programs.load import load_text
from hloeval.programs.subject import Argument, Domain, Expectation, Subject, TensorType

I64 = of(dtype=np.int64)
RARE = {
    "a magic number": (lambda n: n + 1, lambda n: jnp.where(n == 77777, 0, n + 1), I64),
    "the least integer": (lambda n: abs(n) >= 0, lambda n: n == n, of(8, dtype="i")),
    "exactly at a constant": (lambda x: x > 0.3, lambda x: x >= 0.3, of()),
    "NaN": (jnp.maximum, lambda x, y: jnp.where(x > y, x, y), of(99_999), of(99_999)),
    "one past the end": (lambda x, i: lax.dynamic_slice(x, [i], [1]), lambda x, i: lax.dynamic_slice(x, [jnp.where(i == x.size, 0, i)], [1]), of(777), I64),
    "repeated indices": (lambda i: jnp.zeros(9999, "i").at[i].add(1), lambda i: jnp.zeros(9999, "i").at[i].set(1), of(3, dtype="i")),
    "finite for one pair of signs": (lambda a, b: jnp.log(a).sum() + jnp.log(-b).sum(), lambda a, b: jnp.log(a).sum() - jnp.log(-b).sum(), of(64), of(64)),
}  # fmt: skip


def doubled_by_a_loop(n):
    return lax.fori_loop(0, n, lambda _, total: total + 2, np.int64(0))


def taking(*types, domain=None):
    arguments = tuple(Argument(TensorType(t.shape, t.dtype), domain) for t in types)
    return Subject("program", "", arguments, ())


def drawn(subject, seed=0):
    trials = Inputs(subject, Facts(integers={300}, floats={0.1}), CheckOptions(seed)).trials()
    return [trial.arrays[0] for trial in trials]


@pytest.mark.parametrize("case", RARE)
def test_a_rare_fault_is_found(case):
    assert verdict(*RARE[case]).equivalence == "different"


def test_a_fault_outside_the_domain_is_none():
    assert verdict(abs, lambda x: x, of(64), domains=[Domain(0, positive=True)]).passed


@pytest.mark.parametrize("name", DTYPES)
def test_every_type_is_drawn_within_its_domain(name):
    subject = taking(of(3, 3, dtype=DTYPES[name]), domain=Domain(0.3, 1.0))
    arrays = drawn(subject)
    assert {(array.shape, array.dtype) for array in arrays} == {((3, 3), DTYPES[name])}
    values = exact(np.stack(arrays)).real
    assert 0.3 <= values.min() <= values.max() <= 1


def test_the_seed_decides_the_inputs():
    first, again, other = (np.stack(drawn(taking(of(9)), seed)).tobytes() for seed in (1, 1, 2))
    assert first == again != other


def test_nothing_but_nan_is_inconclusive():
    found = verdict(lambda x: jnp.sqrt(-1 - x * x), lambda x: jnp.log(-1 - x * x), of(8))
    assert found.equivalence == "inconclusive"
    assert "NaN" in found.message


def test_inputs_on_which_the_baseline_does_not_end_are_dropped_and_counted():
    found = verdict(doubled_by_a_loop, lambda n: 2 * jnp.maximum(n, 0), I64)
    assert found.equivalence == "identical"
    assert f"{found.dropped} inputs dropped" in found.notices[0]
    assert 0 < found.dropped < found.compared
    assert verdict(doubled_by_a_loop, lambda n: 2 * n, I64).equivalence == "different"


def relaxed(x, n):
    return lax.fori_loop(0, n, lambda i, v: v * 31 + (x ^ i), x)


@pytest.mark.parametrize(
    ("cap", "expected"), [(256, "different"), (20_000, "different"), (10**9, "inconclusive")]
)
def test_a_cap_on_the_trips_never_passes(cap, expected):
    types = of(16, dtype="i"), of(dtype="i")
    found = verdict(
        relaxed, lambda x, n: relaxed(x, jnp.minimum(n, np.int32(cap))), *types, proves=False
    )
    assert found.equivalence == expected


def test_a_candidate_that_never_ends_is_different():
    def halvings(limit):
        return lambda x: lax.while_loop(lambda v: v > 1, lambda v: v / 2, limit(x))

    found = verdict(
        halvings(lambda x: jnp.minimum(x, np.finfo("f").max)), halvings(lambda x: x), of()
    )
    assert (found.equivalence, found.witness.inputs[0]) == ("different", np.inf)
    assert "never ends" in found.message


@pytest.mark.parametrize(
    "join", [lambda *parts: parts, lambda *parts: jnp.stack(parts)], ids=["output", "row"]
)
def test_what_is_always_nan_was_not_judged(join):
    def logs(factor):
        return lambda x: join(x + 1, factor * jnp.log(1 - abs(x * x - 777.7).sum()) + x)

    found = verdict(logs(2), logs(3), of(8), proves=False)
    assert found.equivalence == "inconclusive"
    assert "NaN or infinite on every ordinary input" in found.message


def test_an_example_only_adds_inputs():
    plain = taking(of(9))
    with_example = replace(plain, arguments=(replace(plain.arguments[0], example=np.ones(9, "f")),))
    assert np.stack(drawn(with_example)[3:]).tobytes() == np.stack(drawn(plain)).tobytes()


@pytest.mark.parametrize("has_example", [False, True])
def test_the_backend_finds_an_input_for_which_the_interpreter_has_no_time(monkeypatch, has_example):
    monkeypatch.setitem(screen._SHARE, None, 0)
    subject = load_text(lowered(lambda x: jnp.clip(x, -50, 50), of(64)), "pair")
    example = np.ones(64, "f") if has_example else None
    subject = replace(subject, arguments=(replace(subject.arguments[0], example=example),))
    found = check(subject, lowered(lambda x: jnp.maximum(x, -50), of(64)), proof=Proof())
    assert (found.equivalence, found.judge) == ("different", "reference")


def test_a_baseline_that_never_ends_is_inconclusive():
    def endless(x):
        return lax.while_loop(lambda v: (v | 1 != 0).all(), lambda v: v * 3, x)

    found = verdict(endless, lambda x: x, of(4096, dtype="i"))
    assert (found.equivalence, found.compared) == ("inconclusive", 0)


def test_timing_takes_an_input_that_ends():
    def until_negative(x):
        return lax.while_loop(lambda v: v.max() >= 0, abs, x)

    subject = load_text(lowered(until_negative, of(4096)), "program")
    assert timing_inputs(subject, CheckOptions())[0].max() < 0


def test_the_users_inputs_come_first(tmp_path):
    path = tmp_path / "inputs.npz"
    np.savez(path, np.float32([1234.5]))
    pair = jnp.floor, lambda x: jnp.floor(x) + (x * x == 1234.5**2)
    assert verdict(*pair, of(1)).passed
    assert verdict(*pair, of(1), inputs=path).witness.inputs[0] == 1234.5


@pytest.mark.parametrize("name", DTYPES)
def test_saved_inputs_read_back(name, tmp_path):
    subject = taking(of(4, 4, dtype=DTYPES[name]))
    arrays = drawn(subject)[:12]
    (path := tmp_path / "inputs.npz").write_bytes(encode_inputs(arrays))
    back = read_inputs(path, replace(subject, arguments=subject.arguments * 12))
    np.testing.assert_array_equal(exact(np.stack(back)), exact(np.stack(arrays)))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "not an intact .npz file"),
        (encode_inputs([np.zeros(2)])[:-40], "not an intact .npz file"),
        (encode_inputs([np.zeros(2), np.zeros(2)]), "holds 2 arrays, and program takes 1"),
        (encode_inputs([np.zeros(3)]), r"has the shape \[3\], and its argument \[2\]"),
        (encode_inputs([np.array([0.5, 1])]), "do not fit i8"),
        (encode_inputs([np.array([300, 1])]), "do not fit i8"),
        (encode_inputs([np.array([None, 1])]), "not an intact .npz file of numbers"),
    ],
    ids=["empty", "cut", "count", "shape", "fraction", "range", "pickle"],
)
def test_bad_inputs_are_refused(content, cause, tmp_path):
    (path := tmp_path / "inputs.npz").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        read_inputs(path, taking(of(2, dtype=np.int8)))


@pytest.mark.parametrize(("value", "expected"), [(6.0, "identical"), (7.0, "inconclusive")])
def test_expected_values_are_honoured(value, expected):
    subject = load_text(lowered(lambda x: x * 2, of()), "test")
    arguments = (replace(subject.arguments[0], example=np.array(3, "f")),)
    oracle = (Expectation(0, np.array(value, "f"), "close", 3),)
    found = check(replace(subject, arguments=arguments, expected=oracle), subject.text)
    assert found.equivalence == expected
    assert ("the file expects 7.0" in found.message) == (value == 7)
