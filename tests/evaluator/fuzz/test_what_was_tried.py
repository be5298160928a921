"""What the fuzzer says that it tried, and the kinds of module that it must reach."""

import re

import pytest
from command_line import chain, write
from hypothesis import HealthCheck, find, settings

import hloeval
from hloeval.evaluator.fuzz.choices import Seeded
from hloeval.evaluator.fuzz.fired_on import described
from hloeval.evaluator.fuzz.generate.kinds import sample
from hloeval.evaluator.fuzz.hints import Hints, ProducerQuery
from hloeval.evaluator.fuzz.mutate.breed import built_for, mutant
from hloeval.evaluator.fuzz.watching import watched
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.ir.editing import attributes_of, read_main
from hloeval.passes import registry
from hloeval.testing import mutations

PADS = """
func.func @main(%x: tensor<4xf32>, %v: tensor<f32>, %y: tensor<9x9xi8>) -> (tensor<10xf32>, tensor<9x9xi8>) {
  %a = stablehlo.pad %x, %v, low = [1], high = [0], interior = [0] : (tensor<4xf32>, tensor<f32>) -> tensor<5xf32>
  %b = stablehlo.pad %a, %v, low = [2], high = [3], interior = [0] : (tensor<5xf32>, tensor<f32>) -> tensor<10xf32>
  %c = stablehlo.abs %y : tensor<9x9xi8>
  return %b, %c : tensor<10xf32>, tensor<9x9xi8>
}
"""
CONVOLUTION = """
func.func @main(%x: tensor<1x1x8xf32>, %k: tensor<1x1x3xf32>) -> tensor<1x1x6xf32> {
  %c = stablehlo.convolution(%x, %k) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
    : (tensor<1x1x8xf32>, tensor<1x1x3xf32>) -> tensor<1x1x6xf32>
  return %c : tensor<1x1x6xf32>
}
"""
LOOP = """
func.func @main() -> tensor<i32> {
  %one = stablehlo.constant dense<1> : tensor<i32>
  %r = stablehlo.while(%i = %one) : tensor<i32> cond {
    %n = stablehlo.constant dense<7> : tensor<i32>
    %more = stablehlo.compare LT, %i, %n : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.return %more : tensor<i1>
  } do {
    %next = stablehlo.add %i, %one : tensor<i32>
    stablehlo.return %next : tensor<i32>
  }
  return %r : tensor<i32>
}
"""


def test_only_the_ops_that_were_matched_count_with_all_their_attributes():
    with registry.scope():

        @hloeval.pattern("stablehlo.pad")
        def merge(op, rewriter):
            if not (inner := op.operands[0].made_by("stablehlo.pad")):
                rewriter.decline("no inner pad")
            rewriter.replace(op, hloeval.ops.pad(*inner.operands, [3], [3]))

    coverage = watched(Passes.of(merge), PADS)[1]["merge"]
    said = described(coverage.fired_on)
    assert [said[key] for key in ("ranks", "sizes", "types")] == ["1", "4, 5, 10", "f32"]
    assert (said["pad.edge_padding_low"], said["inner pad.edge_padding_low"]) == ("2", "1")
    assert coverage.declines == {"no inner pad"}


def test_of_a_native_pass_only_the_ops_that_it_changed_count():
    unused = PADS.replace("return %b, %c", "return %b, %y")
    said = described(watched(Passes("builtin.module(cse)"), unused)[1]["cse"].fired_on)
    assert said == {"ranks": "2", "sizes": "9", "types": "i8"}


def test_numbers_are_listed_in_runs():
    assert described(("sizes", n) for n in (8, -1, 0, 1, 3, 4)) == {"sizes": "-1 to 1, 3, 4, 8"}


def test_the_reports_give_the_reason_to_decline_and_what_fired(cli):
    write(once=chain("negate"), twice=chain("negate", "negate"))
    line = "--plugin mine.py --pass double_negation -j 1"
    printed = cli(f"once.mlir {line} --proof-only").out
    assert "not applied: declined" in printed
    assert "double_negation declined in 1 program: the operand is no negation" in printed
    printed = cli(f"fuzz twice.mlir {line} --examples 1").out
    assert re.search(r"double_negation fired on\s+ranks +1\s+sizes +4\s+types +f32", printed)


def crops_before_padding(text):
    """With zeros and along spatial axes only, as a pattern that folds the pad would demand."""
    for op in read_main(text).ops:
        pad = op.operands[0].op if op.short_name == "convolution" else None
        if pad and pad.short_name == "pad" and (filler := pad.operands[1].op):
            own, edges = attributes_of(op), attributes_of(pad)
            lows, highs = edges["edge_padding_low"], edges["edge_padding_high"]
            spatial = [axis for axis, label in enumerate(own["input_layout"]) if label.isdigit()]
            others = set(range(len(lows))) - set(spatial)
            is_plain = attributes_of(filler).get("value") == 0 and not any(
                lows[axis] or highs[axis] for axis in others
            )
            paddings = zip(spatial, own.get("padding_low", ()), strict=False)
            if is_plain and any(lows[axis] < 0 < padding for axis, padding in paddings):
                return True
    return False


def carries_a_reflection(text):
    """j = c - j"""
    bodies = [op.blocks[1] for op in read_main(text).ops if op.short_name == "while"]
    pairs = (pair for body in bodies for pair in zip(body.arguments, body.returns, strict=True))
    return any(
        new.op and new.op.short_name == "subtract" and new.op.operands[1] is old
        for old, new in pairs
    )


AFTER_A_PAD = Hints(("convolution",), (ProducerQuery("convolution", 0, "pad"),))


@pytest.mark.parametrize(
    ("is_wanted", "make"),
    [
        (crops_before_padding, lambda n: sample("windows", 0, n)),
        (crops_before_padding, lambda n: built_for(AFTER_A_PAD, Seeded(str(n)))),
        (crops_before_padding, lambda n: mutant(CONVOLUTION, Seeded(str(n)), Hints()).text),
        (carries_a_reflection, lambda n: sample("inductions", 0, n)),
        (carries_a_reflection, lambda n: built_for(Hints(("while",)), Seeded(str(n)))),
        (carries_a_reflection, lambda n: mutant(LOOP, Seeded(str(n)), Hints()).text),
    ],
)
def test_every_source_of_modules_soon_reaches(is_wanted, make):
    assert any(is_wanted(make(number)) for number in range(60))


def test_hypothesis_soon_draws_a_crop_under_a_pad():
    def crops_first(text):
        pads = [op for op in read_main(text).ops if op.short_name == "pad"]
        inner = (op.operands[0].op for op in pads if op.operands[0].op in pads)
        lows = (attributes_of(op)[f"edge_padding_{e}"] for op in inner for e in ("low", "high"))
        return any(min(each, default=0) < 0 for each in lows)

    few = settings(max_examples=40, derandomize=True, database=None, phases=["generate"])
    find(
        mutations(PADS),
        crops_first,
        settings=settings(few, suppress_health_check=list(HealthCheck)),
    )
