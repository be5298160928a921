"""Pairs that look alike and must not be proved, each beside the right pairs that still are."""

from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_pairs import lowered, of
from tempting_rewrites import (
    GUARDED_TYPES,
    RISKS,
    SPECULATIONS,
    TEMPTATIONS,
    bounded,
    law_on,
    masked,
    out_of_a_loop,
    speculation_of,
    trial,
    up_to,
)

from hloeval.common.dtypes import DTYPES, kind_of
from hloeval.evaluator.equivalence.proof.outcome import Obstacle
from hloeval.evaluator.equivalence.proof.prover import prove
from hloeval.ir.constants import read_constant
from hloeval.ir.raw import operations, parsed

NUMERICS = Path(__file__).parents[5] / "shared/cases/numerics"
X, I32, held = of(4), np.int32, lax.optimization_barrier


def proof(baseline, candidate, *types):
    return prove(lowered(baseline, *types), lowered(candidate, *types))


@pytest.mark.parametrize("kind", TEMPTATIONS)
def test_no_tempting_rewrite_is_proved_falsely(kind):
    """scripts/fuzz_prover.py searches for longer."""
    outcomes = [trial(kind, 0, number) for number in range(8)]
    assert [each.candidate for each in outcomes if each.difference] == []
    assert Obstacle.FAILED not in [each.proof.obstacle for each in outcomes]


@pytest.mark.parametrize(
    ("law", "use", "broken_by", "kept_by"),
    [
        ("x * 1", "as it is", "complex<f32>", "f32"),
        ("x * -1", "as it is", "complex<f64>", "f8E4M3FNUZ"),
        ("a guard against NaN", "as it is", "f8E4M3FN", "f8E5M2"),
        ("a guard against NaN", "as it is", "f8E5M2FNUZ", "f32"),
        ("x - y", "as it is", "f8E8M0FNU", "f4E2M1FN"),
        ("ceil is finite", "as it is", "f8E3M4", "f16"),
        ("log(x) + 0", "its zero's sign", "f4E2M1FN", "f8E4M3FN"),
    ],
)
def test_a_law_holds_only_for_the_types_that_obey_it(law, use, broken_by, kept_by):
    wrong, right = (law_on(DTYPES[name], law, use) for name in (broken_by, kept_by))
    assert wrong.differs() and not prove(wrong.baseline, wrong.candidate).holds
    assert not right.differs() and prove(right.baseline, right.candidate).grade == "exact"


def test_complex_factors_do_not_cancel():
    z, (half, two, three) = of(2, dtype=np.complex64), np.complex64([0.5, 2, 3])
    assert proof(jnp.prod, lambda z: z[0] * z[1], z).grade == "reordered"
    assert not proof(lambda z: z * two * half, lambda z: z, z).holds
    assert proof(lambda z: z * two * three, lambda z: z * (two * three), z).grade == "reordered"


def test_the_hints_find_the_one_negative_zero_of_a_table():
    table = np.zeros(64, np.float32)
    read = lambda i: 1 / lax.dynamic_index_in_dim(table, i, keepdims=False)
    infinity = lambda i: np.float32(np.inf)
    assert proof(read, infinity, of(dtype=I32)).grade == "exact"
    table[37] = -0.0
    found = proof(lambda i: read(i), infinity, of(dtype=I32))
    assert not found.holds
    assert {int(hint.values[0]) % 64 for hint in found.hints if hint.values} == {37}


def test_a_sum_of_negative_zeros_is_negative():
    def reciprocal(definition):
        return f"""func.func @main() -> tensor<f32> {{
          %zeros = stablehlo.constant dense<-0.0> : tensor<3xf32>
          %zero = stablehlo.constant dense<-0.0> : tensor<f32>
          %one = stablehlo.constant dense<1.0> : tensor<f32>
          %x = {definition}
          %r = stablehlo.divide %one, %x : tensor<f32>
          return %r : tensor<f32> }}"""

    total = reciprocal("stablehlo.reduce(%zeros init: %zero) applies stablehlo.add across dimensions = [0] : (tensor<3xf32>, tensor<f32>) -> tensor<f32>")  # fmt: skip
    assert not prove(total, reciprocal("stablehlo.constant dense<0.0> : tensor<f32>")).holds
    assert prove(total, reciprocal("stablehlo.constant dense<-0.0> : tensor<f32>")).grade == "exact"


@pytest.mark.parametrize("dialect", ["stablehlo", "chlo"])
@pytest.mark.parametrize("name", DTYPES)
def test_a_constant_is_read_from_its_value(dialect, name):
    dtype = DTYPES[name]
    literal = {"bool": "true", "float": "1.0", "complex": "(1.0, 0.0)"}.get(kind_of(dtype), "1")
    text = f"%c = {dialect}.constant {{layout = dense<0> : tensor<1xindex>}} dense<{literal}> : tensor<2x{name}>"  # fmt: skip
    with parsed(text) as module:
        constant = operations(module.operation)[-1]
        values = read_constant(constant, (2,), dtype)
        assert values.dtype == dtype and values.tolist() == [1, 1]
        assert "layout" in constant.attributes


@pytest.mark.parametrize("dialect", ["stablehlo", "chlo"])
def test_resources_of_one_name_are_told_apart(dialect):
    def module(data):
        return f"""func.func @main() -> tensor<1xi32> {{
          %c = {dialect}.constant dense_resource<data> : tensor<1xi32>
          return %c : tensor<1xi32> }}
        {{-# dialect_resources: {{builtin: {{data: "0x04000000{data}"}}}} #-}}"""

    assert prove(module("01000000"), module("01000000") + " ").grade == "exact"
    assert not prove(module("01000000"), module("02000000")).holds


def test_an_unused_argument_belongs_to_the_signature():
    found = prove(lowered(lambda x, y: -x, X, X), lowered(lambda x: -x, X))
    assert (found.grade, found.obstacle) == (None, Obstacle.SIGNATURE)


BARRIERS = {
    "added": ("exact", lambda x, y: x + y + x, lambda x, y: held(x + y) + x),
    "dropped": ("exact", lambda x, y: held(x + y) + x, lambda x, y: x + y + x),
    "regrouped on each side of it": ("reordered", lambda x, y: held(x + y + y) + x + y, lambda x, y: held(y + y + x) + (x + y)),
    "regrouped across the candidate's": ("reordered", lambda x, y: x + y + y, lambda x, y: x + held(y + y)),
    "the same, beside the baseline's": ("reordered", lambda x, y: held(x * y) * x * y, lambda x, y: held(held(x * y) * y) * x),
    "on an argument": ("reordered", lambda x, y: held(x) + y + y, lambda x, y: x + (y + y)),
    "regrouped across the baseline's": ("real", lambda x, y: held(x + y) + y, lambda x, y: x + (y + y)),
    "rounding to an integer": ("real", lambda x, y: held(x + 1.5 * 2**23) - 1.5 * 2**23, lambda x, y: x),
}  # fmt: skip


@pytest.mark.parametrize("case", BARRIERS)
def test_nothing_is_regrouped_across_a_barrier_of_the_baseline(case):
    grade, *pair = BARRIERS[case]
    found = proof(*pair, X, X)
    assert found.grade == grade
    assert found.holds or any(hint.values for hint in found.hints)


@pytest.mark.parametrize("place", SPECULATIONS)
@pytest.mark.parametrize("risk", RISKS)
def test_a_risk_stays_under_its_guard(risk, place):
    rewrite = speculation_of(risk, place)
    found = prove(rewrite.baseline, rewrite.candidate)
    if (risk, place) == ("a loop's end", "any loop"):  # induction names a loop by its depth too
        assert not found.holds
        return
    assert found.obstacle is (Obstacle.TERMINATION if "loop" in risk else Obstacle.PROMISE)
    assert prove(rewrite.candidate, rewrite.baseline).grade == "exact"


@pytest.mark.parametrize("limit", [bounded, lambda n: n, lambda n: I32(1000)])
@pytest.mark.parametrize("risk", RISKS.values(), ids=RISKS)
def test_a_loop_may_change_around_a_risk(risk, limit):
    changed = lambda x, i: risk(x[::-1][::-1], i[::-1][::-1])
    assert proof(up_to(risk, limit), up_to(changed, limit), *GUARDED_TYPES).grade == "exact"


def test_a_promise_may_leave_a_guard_that_always_holds():
    risk, three = RISKS["unique indices"], lambda n: I32(3)
    hoisted = (out_of_a_loop(risk, each, three) for each in (False, True))
    assert proof(*hoisted, *GUARDED_TYPES).grade == "exact"
    assert proof(up_to(risk, lambda n: I32(8)), masked(risk, lambda n: 8), *GUARDED_TYPES).holds
    in_both = lambda x, rows, n: lax.cond(n > 0, lambda: risk(x, rows[0]), lambda: risk(-x, rows[0]))  # fmt: skip
    outside = lambda x, rows, n: jnp.where(n > 0, risk(x, rows[0]), risk(-x, rows[0]))
    assert proof(in_both, outside, *GUARDED_TYPES).grade == "exact"


def test_a_promise_does_not_move_to_a_loop_of_other_trips():
    def loops(*promises):
        def run(x, rows, n):
            add = lambda is_unique: lambda x, i: x.at[i].add(x[:3], unique_indices=is_unique)
            pairs = zip(promises, (lambda n: n, lambda n: n + 4), strict=True)
            return [up_to(add(each), limit)(x, rows, n) for each, limit in pairs]

        return run

    assert proof(loops(True, False), loops(False, True), *GUARDED_TYPES).obstacle is Obstacle.PROMISE  # fmt: skip


def test_the_promise_of_an_unknown_op_stays_in_its_branch():
    def module(is_hoisted):
        x, pair = "tensor<4xf32>", "tensor<f32>, tensor<f32>"
        scatter = f"""%s:2 = "stablehlo.scatter"(%x, %x, %i, %x, %x) <{{unique_indices = true, scatter_dimension_numbers =
            #stablehlo.scatter<inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}}> ({{
          ^bb0(%a: tensor<f32>, %b: tensor<f32>, %c: tensor<f32>, %d: tensor<f32>): stablehlo.return %c, %d : {pair}
          }}) : ({x}, {x}, tensor<4xi32>, {x}, {x}) -> ({x}, {x})"""
        return f"""func.func @main(%p: tensor<i1>, %x: {x}, %i: tensor<4xi32>) -> {x} {{
          {scatter * is_hoisted}
          %r = "stablehlo.if"(%p) ({{ {scatter * (not is_hoisted)} stablehlo.return %s#0 : {x} }}, {{ stablehlo.return %x : {x} }}) : (tensor<i1>) -> {x}
          return %r : {x} }}"""

    assert prove(module(False), module(False) + " ").grade == "exact"
    assert not prove(module(False), module(True)).holds


@pytest.mark.skipif(not NUMERICS.exists(), reason="needs the cases beside the repository")
def test_no_outside_pair_that_differs_is_called_exact():
    paths = [path for path in NUMERICS.glob("*.a.mlir") if not path.name.startswith("same_")]
    texts = {path.name: (path.read_text(), path.with_name(path.name.replace(".a.", ".b.")).read_text()) for path in paths}  # fmt: skip
    assert texts
    assert [name for name, pair in texts.items() if prove(*pair, seconds=2).grade == "exact"] == []
