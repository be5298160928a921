"""Every elementwise op, batched in each layout."""

import numpy as np
import pytest

from hloeval.evaluator.runtime.executable import Executable
from hloeval.ir import traits
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings

F, I, B, C = "f32", "i32", "i1", "complex<f32>"  # noqa: E741
BINARY = (
    "add subtract multiply divide remainder maximum minimum power atan2 next_after polygamma zeta"
)
BITWISE = "and or xor shift_left shift_right_arithmetic shift_right_logical mulhi"
SIGNATURES = {
    **dict.fromkeys(BINARY.split(), ((F, F), F)),
    **dict.fromkeys(BITWISE.split(), ((I, I), I)),
    **dict.fromkeys(["not", "popcnt", "count_leading_zeros"], ((I,), I)),
    **dict.fromkeys(["is_finite", "is_inf", "is_neg_inf", "is_pos_inf"], ((F,), B)),
    **dict.fromkeys(["real", "imag"], ((C,), F)),
    "conj": ((C,), C),
    "complex": ((F, F), C),
    "compare": ((F, F), B),
    "convert": ((F,), I),
    "select": ((B, F, F), F),
    "fma": ((F, F, F), F),
    "clamp": ((F, F, F), F),
}
ATTRIBUTES = {
    "stablehlo.compare": "comparison_direction = #stablehlo<comparison_direction LT>",
    "chlo.broadcast_compare": "comparison_direction = #chlo<comparison_direction LT>",
    "stablehlo.reduce_precision": "exponent_bits = 5 : i32, mantissa_bits = 4 : i32",
}
DTYPES = {F: np.float32, I: np.int32, B: np.bool_, C: np.complex64}


def map_over_rows(name):
    """A broadcasting op gets a scalar as its last operand."""
    operands, result = SIGNATURES.get(name.split(".")[1].removeprefix("broadcast_"), ((F,), F))
    reads, types = [], []
    for k, dtype in enumerate(operands):
        is_scalar = name in traits.BROADCASTING and k == len(operands) - 1
        row, value = (
            f"tensor<1x{1 if is_scalar else 2}x{dtype}>",
            f"tensor<{'' if is_scalar else '2x'}{dtype}>",
        )
        reads += [
            f"%row{k} = stablehlo.dynamic_slice %x{k}, %i, %zero, sizes = [1, {1 if is_scalar else 2}] : (tensor<3x2x{dtype}>, tensor<i32>, tensor<i32>) -> {row}",
            f"%v{k} = stablehlo.reshape %row{k} : ({row}) -> {value}",
        ]
        types.append(value)
    out = f"tensor<3x2x{result}>"
    text = f"""
    func.func @main({", ".join(f"%x{k}: tensor<3x2x{t}>" for k, t in enumerate(operands))}, %init: {out}) -> {out} {{
      %zero = stablehlo.constant dense<0> : tensor<i32>
      %one = stablehlo.constant dense<1> : tensor<i32>
      %three = stablehlo.constant dense<3> : tensor<i32>
      %r:2 = stablehlo.while(%i = %zero, %y = %init) : tensor<i32>, {out}
      cond {{
        %go = stablehlo.compare LT, %i, %three : (tensor<i32>, tensor<i32>) -> tensor<i1>
        stablehlo.return %go : tensor<i1>
      }} do {{
        {" ".join(reads)}
        %v = "{name}"({", ".join(f"%v{k}" for k in range(len(types)))}) {{{ATTRIBUTES.get(name, "")}}} : ({", ".join(types)}) -> tensor<2x{result}>
        %row = stablehlo.reshape %v : (tensor<2x{result}>) -> tensor<1x2x{result}>
        %new = stablehlo.dynamic_update_slice %y, %row, %i, %zero : ({out}, tensor<1x2x{result}>, tensor<i32>, tensor<i32>) -> {out}
        %next = stablehlo.add %i, %one : tensor<i32>
        stablehlo.return %next, %new : tensor<i32>, {out}
      }}
      return %r#1 : {out}
    }}"""
    return text, [*operands, result]


def in_layout(text, layout):
    (decision,) = run_pipeline(text, "loop_to_batch").decisions
    assert layout in decision.costs
    return run_pipeline(text, "loop_to_batch", Settings(choices={decision.site: layout})).text


@pytest.mark.parametrize("name", sorted(traits.ELEMENTWISE | traits.BROADCASTING))
def test_the_loop_becomes_the_op_on_whole_tensors(name):
    text, _ = map_over_rows(name)
    batched = run_pipeline(text, "loop_to_batch", Settings(force=True)).text
    assert "stablehlo.while" not in batched
    (line,) = [line for line in batched.splitlines() if f"= {name} " in line]
    assert "tensor<3x2x" in line


@pytest.mark.parametrize("layout", ["lanes first", "lanes last"])
@pytest.mark.parametrize("name", ["stablehlo.subtract", "stablehlo.clamp", "stablehlo.select"])
def test_each_layout_gives_the_same_bits(name, layout):
    text, types = map_over_rows(name)
    random = np.random.default_rng(0)
    inputs = [random.integers(-1, 2, (3, 2)).astype(DTYPES[dtype]) for dtype in types]
    np.testing.assert_array_equal(
        Executable(in_layout(text, layout))(inputs), Executable(text)(inputs)
    )
