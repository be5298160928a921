"""`evaluate verify` and `assert_verified`: what is proved, what is refuted, and what is neither."""

import shlex
from pathlib import Path

import pytest

from hloeval import Axes, Axis, PerAxis, Permutation, UserError, ops, pattern, rule
from hloeval.passes import registry
from hloeval.passes.rules import as_rule, rules_of
from hloeval.testing import assert_verified

SHIPPED = {x.name: x for each in registry.shipped() for x in each.patterns if rules_of(x)}
PLUGIN = """
from hloeval import Axes, PerAxis, ops, rule

@rule
def twice(x, axes: Axes):
    return ops.reverse(ops.reverse(x, axes), axes), x

@rule
def pads(x, v, a: PerAxis, b: PerAxis):
    return ops.pad(ops.pad(x, v, a, 0), v, b, 0), ops.pad(x, v, a + b, 0)

@rule
def by_bits(x, s: PerAxis, e: PerAxis):
    return ops.slice(-x, s, e), -ops.slice(x, s | s, e)
"""


@pytest.fixture(autouse=True)
def own_passes():
    with registry.scope():
        yield


def refutation(made):
    with pytest.raises(AssertionError) as caught:
        assert_verified(made)
    return caught.value.result


@pytest.mark.parametrize("name", SHIPPED)
def test_each_shipped_rule_is_proved(name):
    assert assert_verified(SHIPPED[name]).proof == "exact"


def test_the_command_has_a_verdict_and_a_status_for_each_kind_of_rule(cli):
    Path("mine.py").write_text(PLUGIN)
    done = cli("verify --plugin mine.py --json -")
    twice, pads, by_bits = (done.results[name] for name in ("twice", "pads", "by_bits"))
    assert done.status == 1
    assert (twice["equivalence"], twice["proof"]) == ("equivalent", "exact")
    assert {"i1", "bf16", "complex<f32>"} < set(twice["types"])
    assert (pads["equivalence"], pads["suggestion"]) == ("different", "the guard a >= 0")
    assert "it is proved with the guard a >= 0" in done.err
    assert cli("", *shlex.split(pads["counterexample"]["command"])[1:]).status == 1
    assert (by_bits["equivalence"], by_bits["proof"]) == ("inconclusive", None)
    assert "up to rank" in by_bits["message"]
    assert cli("verify twice --plugin mine.py").status == 0
    assert cli("verify twise --plugin mine.py").status == 2
    assert cli("verify dead_code").status == 2


def test_a_fault_that_needs_three_axes_is_found():
    def backwards(x, p: Permutation, q: Permutation):
        return ops.transpose(ops.transpose(x, p), q), ops.transpose(x, q[p])

    result = refutation(as_rule(backwards))
    assert result.equivalence == "different"
    assert "dims = [" in result.baseline.ir and result.baseline.ir.count(", ") >= 4


def test_a_fault_that_needs_a_long_axis_is_found_and_shown_on_counting_numbers():
    def wrapped(x, s: PerAxis, e: PerAxis):
        return ops.slice(x, s, e), ops.slice(x, s % 1000, s % 1000 + e - s)

    result = refutation(as_rule(wrapped))
    assert (result.counterexample.baseline, result.counterexample.candidate) == ("1000.0", "0.0")
    assert result.suggestion == "the guard s < 1000"


def test_an_invalid_right_side_is_a_finding():
    def first(x, y, axis: Axis, s: PerAxis, e: PerAxis):
        return ops.slice(ops.concatenate([x, y], axis), s, e), ops.slice(x, s, e)

    result = refutation(as_rule(first))
    assert result.equivalence == "different" and "the right side is invalid" in result.message
    assert result.suggestion in ("the guard e[axis] <= x.shape[axis]", "the guard e <= x.shape")


@pytest.mark.parametrize(
    ("stated", "suggestion"),
    [
        (lambda x: (x + 0, x), 'assumes="no-signed-zeros"'),
        (lambda x: (x - x, 0), 'assumes="finite"'),
        (lambda x, y: (x - y < 0, x < y, x.is_signed), 'assumes="no-wrap"'),
    ],
)
def test_a_rule_that_is_wrong_on_special_values_gets_its_assumption(stated, suggestion):
    assert refutation(as_rule(stated)).suggestion.startswith(suggestion)


def test_an_init_value_that_counts_twice_is_found():
    @rule(reassociates=True)
    def split(x, y, v, axis: Axis, axes: Axes):
        parts = ops.reduce(x, v, axes, ops.add) + ops.reduce(y, v, axes, ops.add)
        return ops.reduce(ops.concatenate([x, y], axis), v, axes, ops.add), parts, axes.has(axis)

    assert refutation(split).equivalence == "different"


def test_a_sum_keeps_the_sign_of_a_zero_where_the_rule_itself_shows_it():
    @rule(reassociates=True)
    def inverse(x, low: PerAxis):
        padded, plain = (
            ops.reduce(each, -0.0, [0], ops.add) for each in (ops.pad(x, 0, low, 0), x)
        )
        return 1 / padded, 1 / plain, (low >= 0) & (x.rank == 1)

    assert refutation(inverse).equivalence == "different"


def test_a_dot_as_a_sum_of_products_is_another_order():
    def written_out(x, y):
        return x @ y, ops.reduce(x * y, 0, [0], ops.add), (x.rank == 1) & (y.rank == 1)

    assert assert_verified(as_rule(written_out)).proof == "reordered"


def test_a_count_that_wraps_is_found():
    def nonnegative(shape: PerAxis, axis: Axis):
        return ops.iota(shape, axis, "int8") >= 0, True

    assert refutation(as_rule(nonnegative)).equivalence == "different"


def test_a_rule_that_never_fires_is_undecided():
    def never(x, s: PerAxis, e: PerAxis):
        return ops.slice(x, s, e), x, (s > e).any()

    assert refutation(as_rule(never)).equivalence == "inconclusive"


def test_a_guard_that_is_a_function_proves_nothing_and_refutes_nothing():
    result = refutation(as_rule(lambda x: (x - x, 0, lambda x: x.dtype.kind == "i")))
    assert result.equivalence == "inconclusive"


def test_a_pattern_is_refused():
    with pytest.raises(UserError, match="takes a @rule"):
        assert_verified(pattern("stablehlo.add")(leave_alone))


def leave_alone(op, rewriter):
    return None
