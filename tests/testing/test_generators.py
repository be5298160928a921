"""The generated modules are valid, varied, repeatable and small."""

import re
from functools import cache
from statistics import median

import pytest
from hypothesis import Phase, find, given, settings
from jaxlib.mlir import ir

from hloeval import testing
from hloeval.evaluator.fuzz.choices import Replay, Seeded
from hloeval.evaluator.fuzz.generate.kinds import KINDS, sample
from hloeval.ir.context import new_context

STRATEGIES = [name for name in testing.__all__ if not re.match("assert_|mutations", name)]
QUICK = settings(derandomize=True, database=None, deadline=None)

RULED_OPS = """abs add and atan2 bitcast_convert broadcast_in_dim case cbrt ceil cholesky clamp compare
complex concatenate convert convolution cosine count_leading_zeros divide dot_general dynamic_slice
dynamic_update_slice exponential fft floor gather if imag iota is_finite log logistic maximum minimum
multiply negate not or pad popcnt power real reduce reduce_precision reduce_window remainder reshape
reverse rsqrt scatter select shift_left sign sine slice sort sqrt subtract tanh transpose
triangular_solve xor"""


@cache
def samples(kind, count=150):
    return [sample(kind, 0, number) for number in range(count)]


def ops_in(text):
    return re.findall(r'= "?(?:stablehlo|chlo)\.(\w+)', text)


@pytest.mark.parametrize("kind", KINDS)
def test_modules_are_valid_distinct_and_small(kind):
    with new_context():
        for text in samples(kind):
            assert ir.Module.parse(text).operation.verify()
    assert len(set(samples(kind))) > 140
    assert median(len(ops_in(text)) for text in samples(kind)) < 70


@pytest.mark.parametrize("name", STRATEGIES)
def test_strategies_yield_valid_modules(name):
    @settings(QUICK, max_examples=15)
    @given(getattr(testing, name)())
    def parses(text):
        assert ir.Module.parse(text).operation.verify()

    with new_context():
        parses()


def test_a_seed_fixes_the_modules():
    assert sample("counted_loops", 0, 5) == samples("counted_loops")[5]
    assert sample("counted_loops", 1, 5) != samples("counted_loops")[5]


def test_loop_bodies_reach_every_op_that_can_be_batched():
    missing = set(RULED_OPS.split())
    for number in range(6000):
        missing -= set(ops_in(sample("counted_loops", 0, number).partition(" do {")[2]))
        if not missing:
            break
    assert not missing


def test_loops_have_every_comparison_and_counter_type():
    tests = re.findall(
        r"cond \{[^}]*?compare (\w+),[^}]*?\(tensor<(\w+)>", "".join(samples("counted_loops"))
    )
    assert {direction for direction, _ in tests} >= {"LT", "LE", "GT", "GE", "NE"}
    assert {element for _, element in tests} >= {"i8", "i16", "i32", "i64", "ui8", "ui16", "ui32"}


def test_graphs_have_every_family_of_element_types():
    elements = set(re.findall(r"[<x](u?i\d+|b?f\d+\w*|complex)\b", "".join(samples("op_graphs"))))
    assert elements >= {"i1", "i4", "i8", "ui64", "f8E5M2", "bf16", "f16", "f64", "complex"}


@pytest.mark.parametrize(
    ("strategy", "op", "most"),
    [(testing.expressions(), "multiply", 2), (testing.counted_loops(), "dynamic_slice", 16)],
    ids=["expressions", "counted_loops"],
)
def test_examples_shrink(strategy, op, most):
    phases = [Phase.generate, Phase.shrink]
    smallest = find(
        strategy, lambda text: op in ops_in(text), settings=settings(QUICK, phases=phases)
    )
    assert len(ops_in(smallest)) <= most


def test_a_flawed_replay_changes_one_decision():
    replay = Replay(Seeded("tape"))
    first = [replay.below(9) for _ in range(6)]
    replay.rewind()
    assert [replay.below(9) for _ in range(6)] == first
    replay.rewind(flawed=True)
    assert sum(replay.below(9) != earlier for earlier in first) == 1
