"""The shrinker's edits of sizes reach types, attributes and constants alike."""

from hloeval.evaluator.explain.shrink import sizes
from hloeval.evaluator.explain.shrink.apply import edited
from hloeval.ir.raw import flattened
from hloeval.programs.load import load_text

MODULE = """
func.func @main(%x: tensor<6x5xi32>) -> tensor<6x3xi32> {
  %table = stablehlo.constant dense<[7, 8, 9, 10, 11, 12]> : tensor<6xi32>
  %six = stablehlo.constant dense<6> : tensor<6x3xi32>
  %rows = stablehlo.broadcast_in_dim %table, dims = [0] : (tensor<6xi32>) -> tensor<6x3xi32>
  %part = stablehlo.slice %x [0:6, 0:3] : (tensor<6x5xi32>) -> tensor<6x3xi32>
  %sum = stablehlo.add %rows, %part : tensor<6x3xi32>
  %y = stablehlo.multiply %sum, %six : tensor<6x3xi32>
  return %y : tensor<6x3xi32>
}
"""


def test_a_size_changes_everywhere_and_a_table_is_cropped():
    subject = load_text(MODULE, "module")
    with flattened(subject.text) as main:
        scalars, _, at_most_two, _ = sizes.coarse_resizes(main)
    assert edited(subject, scalars) is None
    smaller = edited(subject, at_most_two)
    assert [argument.type.shape for argument in smaller.arguments] == [(2, 2)]
    for part in ("dense<[7, 8]> : tensor<2xi32>", "dense<2> : tensor<2x2xi32>", "[0:2, 0:2]"):
        assert part in smaller.text
