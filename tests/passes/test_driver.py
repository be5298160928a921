"""The framework, as the author of a pattern meets it."""

from dataclasses import dataclass

import pytest

from hloeval import UserError, define_pass, pattern
from hloeval.passes import registry
from hloeval.passes.core.patterns import matches
from hloeval.passes.driver import run_pipeline
from hloeval.passes.outcome import PassError
from hloeval.passes.settings import Settings

MODULE = """func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {
  %a = stablehlo.negate %x : tensor<2xf32>
  %b = stablehlo.subtract %a, %a : tensor<2xf32>
  %c = stablehlo.subtract %b, %x : tensor<2xf32>
  return %c : tensor<2xf32>
}"""


@pytest.fixture(autouse=True)
def own_passes():
    with registry.scope():
        yield


def run(rewrite, **settings):
    return run_pipeline(MODULE, matches("stablehlo.subtract")(rewrite), Settings(**settings))


def subtract_self(op, rewriter):
    """x - x -> 0"""
    if op.operands[0] != op.operands[1]:
        rewriter.decline("the operands differ")
    rewriter.replace(op, rewriter.zeros_like(op.result))


def test_a_rewrite_takes_dead_ops_along_and_is_explained():
    outcome = run(subtract_self, explain=True)
    assert (outcome.rewrites, outcome.ops_before, outcome.ops_after) == (1, 3, 2)
    assert "negate" not in outcome.text
    assert [(r.kind, r.location, r.message) for r in outcome.remarks] == [
        ("fired", "line 3", "x - x -> 0"),
        ("declined", "line 4", "the operands differ"),
    ]


def test_a_disabled_pattern_leaves_the_text_as_it_came():
    assert run(subtract_self, disabled=frozenset({"subtract-self"})).text == MODULE


def test_drafts_that_are_dropped_leave_no_trace():
    def hesitant(op, rewriter):
        rewriter.create("stablehlo.abs", op.operands[0])

    assert run(hesitant).text == MODULE


def test_ir_is_printed_after_a_pass():
    outcome = run(subtract_self, print_ir_after=frozenset({"subtract_self"}))
    assert [each.ir for each in outcome.passes if each.ir] == [outcome.text]


def test_a_rewrite_limit_stops_after_that_many():
    def to_left(op, rewriter):
        rewriter.replace(op, op.operands[0])

    assert [run(to_left, rewrite_limit=n).text.count("subtract") for n in (0, 1, 2)] == [2, 1, 0]


def replace_twice(op, rewriter):
    rewriter.replace(op, op.operands[0])
    rewriter.replace(op, op.operands[0])


def use_erased_value(op, rewriter):
    user, result = op.result.users[0], op.result
    rewriter.replace(op, op.operands[0])
    rewriter.replace(user, rewriter.create("stablehlo.abs", result))


def use_own_result(op, rewriter):
    rewriter.replace(op, rewriter.create("stablehlo.abs", op.result))


def change_type(op, rewriter):
    rewriter.replace(op, rewriter.create("stablehlo.convert", op.operands[0], dtype="int32"))


def make_invalid(op, rewriter):
    rewriter.replace(op, rewriter.create("stablehlo.not", op.operands[0]))


def use_later_value(op, rewriter):
    later = [user.result for user in op.result.users if user.results]
    if later:
        rewriter.replace(op, later[0])


def swap_for_ever(op, rewriter):
    rewriter.replace(op, rewriter.create("stablehlo.subtract", *op.operands[::-1]))


def crash(op, rewriter):
    return op["no_such_attribute"]


@pytest.mark.parametrize(
    ("rewrite", "cause"),
    [
        (replace_twice, "erased"),
        (use_erased_value, "erased"),
        (use_own_result, "uses the op's own result"),
        (change_type, "types differ"),
        (make_invalid, "invalid IR"),
        (use_later_value, "invalid IR"),
        (swap_for_ever, "keeps rewriting"),
        (crash, r"KeyError.*test_driver.py:\d+"),
    ],
)
def test_a_faulty_pattern_is_a_finding_and_no_crash(rewrite, cause):
    with pytest.raises(PassError, match=f"pass {rewrite.__name__}: .*{cause}"):
        run(rewrite)


def test_a_handle_that_outlives_the_run_is_harmless():
    kept = []

    def hoard(op, rewriter):
        kept.append(op)

    run(hoard)
    with pytest.raises(ValueError, match="erased"):
        kept[0].get("anything")


def test_a_long_cascade_comes_to_rest():
    @pattern("stablehlo.constant")
    def count_down(op, rewriter):
        if op.result.constant > 0:
            rewriter.replace(op, rewriter.constant(op.result.constant - 1, like=op.result))

    text = """func.func @main() -> tensor<i32> {
      %c = stablehlo.constant dense<500> : tensor<i32>
      return %c : tensor<i32>
    }"""
    outcome = run_pipeline(text, "count_down")
    assert outcome.rewrites == 500 and "dense<0>" in outcome.text


def test_a_pass_gives_its_options_to_its_patterns():
    @dataclass(frozen=True)
    class Options:
        limit: int = 1

    seen = set()
    define_pass("watch", [watcher(seen)], options=Options)
    run_pipeline(MODULE, "watch{limit=2K}")
    assert seen == {Options(2048)}


def watcher(seen):
    @pattern("stablehlo.negate")
    def note_options(op, rewriter):
        seen.add(rewriter.options)

    return note_options


def test_names_are_checked_when_a_pattern_is_defined():
    with pytest.raises(UserError, match="there is no op 'subtract'"):
        pattern("subtract")
    with pytest.raises(UserError, match="taken"):
        define_pass("simplify", [])
