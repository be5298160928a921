"""Reading a function as drafts and printing it loses nothing."""

import pytest

from hloeval.evaluator.fuzz.generate.kinds import FUZZED, sample
from hloeval.ir import editing
from hloeval.ir.attributes import ConvDims
from hloeval.ir.context import context_for
from hloeval.ir.printing import module_text
from hloeval.ir.raw import flattened, normalized, text_of
from hloeval.ir.table import OPS, RECENT

UNUSUAL = """
func.func @main(%x: tensor<2xf32>, %t: !stablehlo.token) -> (tensor<2xf32>, tensor<3xbf16>, tensor<2xcomplex<f32>>, tensor<0xi1>, !stablehlo.token) {
  %a = stablehlo.negate %x {count = 3 : i16, "odd name" = -0.0 : f16, index = 1 : i64, word = "padding"} : tensor<2xf32>
  %b = stablehlo.constant dense<[0x7FC1, -0.0, 0.1]> : tensor<3xbf16>
  %c = stablehlo.constant dense<[(0xFF800000, 1.0e-45), (0.1, -0.0)]> : tensor<2xcomplex<f32>>
  %d = stablehlo.constant dense<> : tensor<0xi1>
  %e = stablehlo.after_all %t : !stablehlo.token
  return %a, %b, %c, %d, %e : tensor<2xf32>, tensor<3xbf16>, tensor<2xcomplex<f32>>, tensor<0xi1>, !stablehlo.token
}
"""


def reprinted(text):
    return normalized(module_text(editing.read_main(text)))


@pytest.mark.parametrize("kind", FUZZED)
def test_generated_modules_are_read_and_printed_unchanged(kind):
    for text in (sample(kind, 0, number) for number in range(20)):
        with flattened(text) as main:
            assert reprinted(text) == normalized(text_of(main))


def test_attributes_keep_their_types_and_constants_their_bits():
    assert reprinted(UNUSUAL) == normalized(UNUSUAL)


def test_a_duplicate_has_attributes_of_its_own():
    (op, *_) = editing.read_main(UNUSUAL).ops
    editing.attributes_of(editing.duplicate(op)).clear()
    assert "count" in editing.attributes_of(op)


def test_layouts_name_the_dimensions_of_a_convolution():
    dims = ConvDims.of_layouts("b01f", "o1i0", "fb01")
    assert dims == ConvDims(0, 3, (1, 2), 2, 0, (3, 1), 1, 0, (2, 3))
    assert ["".join(layout) for layout in dims.layouts()] == ["b01f", "o1i0", "fb01"]


def test_every_op_of_the_table_exists():
    exists = context_for("").is_registered_operation
    assert [name for name in OPS.keys() - RECENT if not exists(name)] == []
