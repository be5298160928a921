"""Rules: what they match, what they refuse, and the instances that the fuzzer gets."""

from random import Random

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax_pairs import lowered, of

from hloeval import UserError, ops, rule
from hloeval.evaluator.equivalence.proof.prover import prove
from hloeval.evaluator.verify.sampling import module_for
from hloeval.passes import registry, simplify
from hloeval.passes.driver import run_pipeline
from hloeval.passes.rules import as_rule, rules_of
from hloeval.passes.settings import Settings


@pytest.fixture(autouse=True)
def own_passes():
    with registry.scope():
        yield


def fires(stated, function, *arguments, **settings):
    text = lowered(function, *arguments)
    return bool(
        run_pipeline(text, ["inline", as_rule(stated)], Settings(**settings)).fired["<lambda>"]
    )


F, I, U = (jnp.zeros((3, 3), dtype) for dtype in ("float32", "int32", "uint8"))  # noqa: E741

INDEX = jnp.uint32(1)

# fmt: off
READ_BACK = lambda x, u, i, j: (ops.dynamic_slice(ops.dynamic_update_slice(x, u, i), j, u.shape), u, (i == j).all())
MATCHES = {
    "either order": (lambda x: (x * 2, x + x), lambda a: 2 * a, [F], True),
    "not a subtraction's other order": (lambda x: (x - 2, x + -2), lambda a: 2 - a, [F], False),
    "a second way of matching": (lambda x, y: ((x + y) - y, x), lambda a, b: (b + a) - b, [I, I], True),
    "one variable, two values": (lambda x: (x - x, 0), lambda a, b: a - b, [I, I], False),
    "a mirrored comparison": (lambda x, y: (~(x < y), x >= y), lambda a, b: ~(b > a), [I, I], True),
    "another comparison": (lambda x, y: (~(x < y), x >= y), lambda a, b: ~(a >= b), [I, I], False),
    "the other zero": (lambda x: (x + 0.0, x), lambda a: a + -0.0, [F], False),
    "a fraction in an integer": (lambda x: (x * 0.5, x / 2), lambda a: a * 0, [I], False),
    "a number out of range": (lambda x: (x * -1, -x), lambda a: a * np.uint8(255), [U], False),
    "a right side out of range": (lambda x: ((x * 16) * 16, x * 256), lambda a: a * 16 * 16, [U], False),
    "a right side of another type": (lambda x, y: (x < y, x), lambda a, b: a < b, [F, F], False),
    "a guard on the type": (lambda x: (x - x, 0, x.is_integer), lambda a: a - a, [F], False),
    "a guard on a range": (lambda x: (abs(x), x, x >= 0), lambda a: abs(a & 7), [I], True),
    "a range that is not known": (lambda x: (abs(x), x, x >= 0), lambda a: abs(a | 7), [I], False),
    "a guard on a constant": (lambda x, c: (x / c, x * (1 / c), c > 1), lambda a: a / 4, [F], True),
    "a constant that fails": (lambda x, c: (x / c, x * (1 / c), c > 1), lambda a: a / 0.5, [F], False),
    "a guard as a function": (lambda x: (abs(x), x, lambda x: x.rank == 1), abs, [F], False),
    "attributes that agree": (lambda x, d: (ops.reverse(ops.reverse(x, d), d), x), lambda a: a[::-1][::-1], [F], True),
    "attributes that differ": (lambda x, d: (ops.reverse(ops.reverse(x, d), d), x), lambda a: a[::-1][:, ::-1], [F], False),
    "a batched product": (lambda a, b: ((-a) @ (-b), a @ b), lambda a, b: -a @ -b, [of(2, 3, 4), of(2, 4, 5)], True),
    "another contraction": (lambda a, b: ((-a) @ (-b), a @ b), lambda a, b: jnp.einsum("ij,kj", -a, -b), [F, F], False),
    "precisions that differ": (lambda a, b, c: (a @ b + a @ c, a @ (b + c)), lambda a, b, c: a @ b + jnp.dot(a, c, precision="highest"), [F, F, F], False),
    "a stride where there is none": (lambda x, s, e: (ops.slice(-x, s, e), -ops.slice(x, s, e)), lambda a: jax.lax.slice(-a, (0, 0), (3, 3), (2, 1)), [F], False),
    "a guard on each axis": (lambda x, s, e: (ops.slice(-x, s, e), -ops.slice(x, s, e), (s == 0) | (e == x.shape)), lambda a: (-a)[:2, 1:], [F], True),
    "a guard that one axis fails": (lambda x, s, e: (ops.slice(-x, s, e), -ops.slice(x, s, e), s == 0), lambda a: (-a)[:2, 1:], [F], False),
    "another number of pieces": (lambda x, y, d: (-ops.concatenate([x, y], d), ops.concatenate([-x, -y], d)), lambda a: -jnp.concatenate([a, a, a]), [F], False),
    "another combiner": (lambda x, v, d: (ops.reduce(abs(x), v, d, ops.add), ops.reduce(x, v, d, ops.add)), lambda a: abs(a).max(0), [F], False),
    "indices that are the same": (READ_BACK, lambda a, i, j: jax.lax.dynamic_slice(jax.lax.dynamic_update_slice(a, a[:1], (i, i)), (i, i), (1, 3)), [F, INDEX, INDEX], True),
    "indices that may differ": (READ_BACK, lambda a, i, j: jax.lax.dynamic_slice(jax.lax.dynamic_update_slice(a, a[:1], (i, i)), (j, i), (1, 3)), [F, INDEX, INDEX], False),
    "a right side that is invalid": (lambda x, s, e: (ops.slice(-x, s, e), -ops.slice(x, s + 2, e + 2)), lambda a: (-a)[:2, 1:], [F], False),
}
# fmt: on


@pytest.mark.parametrize("name", MATCHES)
def test_what_a_rule_matches(name):
    stated, function, arguments, expected = MATCHES[name]
    assert fires(stated, function, *arguments) == expected


def test_the_right_side_keeps_the_precision_of_the_left():
    negated = as_rule(lambda a, b: ((-a) @ (-b), a @ b))
    text = lowered(lambda a, b: jnp.dot(-a, -b, precision="highest"), F, F)
    rewritten = run_pipeline(text, negated).text
    assert "HIGHEST" in rewritten and "negate" not in rewritten


def test_a_rule_fires_only_under_what_it_assumes():
    @rule(assumes="finite")
    def cancel(x):
        return x - x, 0

    text = lowered(lambda a, b: a - a + (a - b), F, F)
    (remark,) = run_pipeline(text, cancel, Settings(explain=True)).remarks
    assert (remark.kind, remark.message) == ("declined", "it needs --assume finite")
    assert run_pipeline(text, cancel, Settings(assume=frozenset({"finite"}))).rewrites == 1
    assert cancel.summary == "x - x -> 0"


def test_strict_fp_stops_a_rule_that_reassociates_floats_only():
    @rule(reassociates=True)
    def factor(a, b, c):
        return a * b + a * c, a * (b + c)

    for argument, rewrites in [(F, 0), (I, 1)]:
        text = lowered(lambda a, b, c: a * b + c * a, *[argument] * 3)
        assert run_pipeline(text, factor, Settings(strict_fp=True)).rewrites == rewrites


@pytest.mark.parametrize(
    ("stated", "message"),
    [
        (lambda x: x + 0, "must return, or yield"),
        (lambda x: (x, x + 0), "left side must be an op"),
        (lambda x, y: (x + 0, y), "y is used"),
        (lambda x: (x + 0, x, x.is_float and x.rank), "symbolic"),
        (lambda x: (jnp.sin(x), x), "write a @pattern"),
        (lambda x: (ops.sort(x, 0, ops.add), x), "cannot hold ops.sort"),
        (lambda x, d: (ops.reverse(x, d), ops.reverse(x, list(d))), "cannot loop"),
        (lambda x, s: (ops.slice(x, 0, s + 1), x), "tensor"),
        (lambda x, s, e: (ops.slice(x, s, e), x + s), "s is a PerAxis"),
        (lambda x: (-abs(x), x, abs(x).is_constant), "only a parameter"),
        (lambda x, y: (ops.concatenate([x, y], -1), x), "count from 0"),
        (lambda x: (x // 2, x), "left side must be an op"),
        (lambda x: (x + 0, x // 1), "no //"),
        (lambda x, v, d: (ops.reduce(x, v, d, ops.subtract), x), "combines with"),
        (lambda x, i, n: (ops.dynamic_slice(x, i, n), ops.slice(x, i, i + n)), "only at run time"),
        (lambda x, p: (ops.transpose(x, p), ops.transpose(x, p.inverse)), "not called"),
    ],
)
def test_a_mistake_is_named_when_the_rule_is_defined(stated, message):
    with pytest.raises(UserError, match=message):
        as_rule(stated)


def test_an_unknown_assumption_is_refused():
    with pytest.raises(UserError, match="Did you mean finite"):
        rule(assumes="finit")


def instances(each, dtypes=("float32", "int8", "uint8", "bool", "complex64")):
    texts = (module_for(each, (2, 3), np.dtype(dtype), Random(0)) for dtype in dtypes)
    return [text for text in texts if text is not None]


@pytest.mark.parametrize(
    "own", [own for own in simplify.PASS.patterns if rules_of(own)], ids=lambda own: own.name
)
def test_each_shipped_rule_has_instances_and_they_are_proved(own):
    for each in rules_of(own):
        texts = instances(each)
        assert texts, each
        for text in texts:
            outcome = run_pipeline(text, own)
            assert outcome.rewrites and prove(text, outcome.text).grade == "exact", text


@pytest.mark.parametrize(
    "name",
    [name for name in MATCHES if MATCHES[name][3]] + ["precisions that differ"],
)
def test_a_rule_fires_on_its_instances(name):
    own = as_rule(MATCHES[name][0])
    texts = instances(rules_of(own)[0], ("float32", "int32"))
    assert texts
    assert all(run_pipeline(text, own).rewrites for text in texts)
