"""Mutants are valid without the verifier's help, reach each kind of change, and keep loops finite."""

import re
from contextlib import suppress
from dataclasses import replace
from functools import cache

import pytest
from hypothesis import HealthCheck, find, settings

from hloeval.common.errors import UserError
from hloeval.evaluator.fuzz.choices import Seeded
from hloeval.evaluator.fuzz.domains import inherited
from hloeval.evaluator.fuzz.generate.kinds import FUZZED, sample
from hloeval.evaluator.fuzz.hints import Hints, ProducerQuery
from hloeval.evaluator.fuzz.mutate import breed, structure
from hloeval.evaluator.fuzz.mutate.mutation import Mutation
from hloeval.evaluator.fuzz.rules import RULES
from hloeval.evaluator.fuzz.rules.dataflow import used
from hloeval.evaluator.fuzz.rules.repair import Stuck
from hloeval.ir import editing
from hloeval.ir.editing import read_main as read
from hloeval.ir.printing import module_text
from hloeval.ir.raw import normalized
from hloeval.programs.domains import DomainRule
from hloeval.testing import mutations

SEED = """
func.func @main(%x: tensor<4x6xf32>, %y: tensor<3x5xf32>) -> tensor<7x5xf32> {
  %v = stablehlo.constant dense<0.0> : tensor<f32>
  %s = stablehlo.slice %x [0:4, 1:3] : (tensor<4x6xf32>) -> tensor<4x2xf32>
  %p = stablehlo.pad %s, %v, low = [1, 1], high = [1, 0], interior = [0, 0] : (tensor<4x2xf32>, tensor<f32>) -> tensor<6x3xf32>
  %d = stablehlo.dot_general %p, %y, contracting_dims = [1] x [0] : (tensor<6x3xf32>, tensor<3x5xf32>) -> tensor<6x5xf32>
  %i = stablehlo.iota dim = 1 : tensor<1x5xf32>
  %c = stablehlo.concatenate %d, %i, dim = 0 : (tensor<6x5xf32>, tensor<1x5xf32>) -> tensor<7x5xf32>
  return %c : tensor<7x5xf32>
}
"""
LOOP = """
func.func @main(%x: tensor<4xi32>) -> tensor<4xi32> {
  %zero = stablehlo.constant dense<0> : tensor<i32>
  %r:2 = stablehlo.while(%i = %zero, %s = %x) : tensor<i32>, tensor<4xi32>
  cond {
    %n = stablehlo.constant dense<77> : tensor<i32>
    %more = stablehlo.compare NE, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %step = stablehlo.constant dense<11> : tensor<i32>
    %next = stablehlo.add %i, %step : tensor<i32>
    %t = stablehlo.multiply %s, %x : tensor<4xi32>
    stablehlo.return %next, %t : tensor<i32>, tensor<4xi32>
  }
  return %r#1 : tensor<4xi32>
}
"""


def written(main):
    return breed.verified(module_text(main))


@cache
def mutants(text, count):
    return [breed.mutant(text, Seeded(str(number)), Hints()).text for number in range(count)]


@pytest.mark.parametrize("kind", FUZZED)
def test_a_module_survives_reading_and_every_repaired_mutation_is_valid(kind):
    for number in range(6):
        text = written(read(sample(kind, 0, number)))
        assert written(read(text)) == text
        for attempt in range(3):
            main = read(text)
            with suppress(Stuck):
                breed.mutate(Mutation(main, Seeded(f"{number} {attempt}"), Hints()))
                assert written(main), (number, attempt)


def test_every_op_with_a_rule_can_be_built():
    for name in RULES.keys() - {"while", "if", "case"}:
        for number in range(3):
            main = read("func.func @main() { return }")
            mutation = Mutation(main, Seeded(f"{name} {number}"), Hints())
            mutation.begin()
            op = structure.new_op(mutation, name, mutation.any_type(), main.terminator)
            editing.set_returns(main, op.results)
            assert name in (written(main) or ""), (name, number)


@pytest.mark.parametrize(
    "change",
    [
        r"low = \[[^]]*-",
        r"interior = \[[^]]*[1-9]",
        r"slice %\w+ \[[^]]*\d:\d+:\d",
        r"contracting_dims = \[0\]",
        r"tensor<(\d)x\1xf32>, tensor<\1x\1xf32>",
        r"[<x]0x",
        r"tensor<(\d+x){3}",
        r"xui\d+>",
        r"dense<-?[1-9]",
        r"concatenate %\w+, %\w+, %",
        r"return %\w+, %",
    ],
)
def test_mutants_reach(change):
    assert not re.search(change, normalized(SEED))
    assert any(re.search(change, text) for text in mutants(SEED, 250))


def test_what_ends_a_loop_is_left_alone():
    looping = [text for text in mutants(LOOP, 60) if "while" in text]
    assert len(set(looping)) > 25
    for text in looping:
        assert "compare NE" in re.sub(" +", " ", text)
        assert {"77", "11", "0"} <= set(re.findall(r"dense<(\d+)> : tensor<i32>", text))


def test_a_large_seed_gives_small_mutants():
    large = "\n".join(
        [
            "func.func @main(%v0: tensor<900x700xf32>) -> tensor<900x700xf32> {",
            *(f"%v{n + 1} = stablehlo.tanh %v{n} : tensor<900x700xf32>" for n in range(200)),
            "return %v200 : tensor<900x700xf32> }",
        ]
    )
    for text in mutants(large, 3):
        assert text.count("stablehlo.") < 40
        assert "900" not in text


def test_a_module_is_built_on_what_a_pattern_asked_for():
    queries = ProducerQuery("add", 0, "dot_general"), ProducerQuery("add", 1, "dot_general")
    built = [read(breed.built_for(Hints(("add",), queries), Seeded(str(n)))) for n in range(30)]
    sums = [[value.op for value in main.returns[0].op.operands] for main in built]
    pairs = [(p, q) for p, q in sums if p and q and p.short_name == q.short_name == "dot_general"]
    assert any(p is not q and p.operands[0] is q.operands[0] for p, q in pairs)


def test_the_strategy_takes_a_path_and_shrinks_towards_its_module(tmp_path):
    (path := tmp_path / "seed.mlir").write_text(SEED)
    quick = settings(derandomize=True, database=None, suppress_health_check=list(HealthCheck))
    assert normalized(find(mutations(path), lambda _: True, settings=quick)) == normalized(SEED)
    assert find(
        mutations(SEED),
        lambda text: "tensor<4x6xf32>" not in text,
        settings=settings(quick, phases=["generate"]),
    )
    with pytest.raises(UserError, match=r"missing\.mlir"):
        mutations(tmp_path / "missing.mlir")


def test_a_domain_follows_its_argument_to_a_new_position():
    everywhere, second = DomainRule("*", "seed", below=9), DomainRule("1", "seed", positive=True)
    moved = inherited([everywhere, second], [1, None, 0, 1])
    assert moved == (everywhere, replace(second, argument="0"), replace(second, argument="3"))


def test_an_argument_with_a_domain_never_becomes_a_constant():
    for number in range(20):
        mutation = Mutation(main := read(SEED), Seeded(str(number)), Hints())
        mutation.restricted = {kept := main.arguments[1]}
        structure.fix_argument(mutation)
        assert [value for value in main.arguments if value in used(main)] == [kept]
