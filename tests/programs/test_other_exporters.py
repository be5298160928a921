"""What XLA, torch-mlir, PyTorch/XLA and `jax.export` write."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from module_files import T, X, function, load_all, load_one, run

from hloeval.common.errors import UserError

HLO = """\
HloModule total

plus {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT s = f32[] add(a, b)
}

ENTRY sum {
  x = f32[4]{0} parameter(0)
  zero = f32[] constant(0)
  ROOT r = f32[] reduce(x, zero), dimensions={0}, to_apply=plus
}
"""


@pytest.mark.parametrize(
    "text", [HLO, HLO.partition("\n")[2], f"See:\n```\n{HLO}```\nThanks", f"$ cat a.hlo\n{HLO}$ "]
)
def test_hlo_text(tmp_path, text):
    assert run(load_one(tmp_path, text), X) == [10]


def test_several_hlo_modules_are_several_programs(tmp_path):
    subjects = load_all(tmp_path, HLO + HLO.replace("constant(0)", "constant(1)"))
    assert [run(subject, X) for subject in subjects] == [[10], [11]]


def test_hlo_as_jax_prints_it_before_and_after_optimizations(tmp_path):
    def program(x):
        return jax.lax.scan(lambda c, y: (c + y.T * 2, c), x[0].T, x)

    x = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    lowered = jax.jit(program).lower(x)
    for text in (lowered.as_text("hlo"), lowered.compile().as_text()):
        assert run(load_one(tmp_path, text), x) == [out.tolist() for out in program(x)]


def test_a_bitcast_follows_the_layouts(tmp_path):
    text = (
        "ENTRY e {\n x = f32[2,3,4]{2,1,0} parameter(0)\n ROOT b = f32[4,2,3]{0,2,1} bitcast(x)\n}"
    )
    x = np.arange(24, dtype=np.float32).reshape(2, 3, 4)
    assert run(load_one(tmp_path, text), x) == [x.transpose(2, 0, 1).tolist()]


def test_a_shape_of_a_static_tensor(tmp_path):
    body = f"""%one = stablehlo.constant dense<1.0> : tensor<f32>
      %s = shape.shape_of %x : {T} -> tensor<1xindex>
      %b = stablehlo.dynamic_broadcast_in_dim %one, %s, dims = [] : (tensor<f32>, tensor<1xindex>) -> {T}
      %0 = stablehlo.add %x, %b : {T}"""
    assert run(load_one(tmp_path, function(body=body)), X) == [[2, 3, 4, 5]]


@pytest.mark.parametrize("size", ["index", "i64", "i32"])
def test_sizes_computed_with_tensor_and_arith_ops(tmp_path, size):
    cast = (
        "arith.addi %dim, %c0 : index"
        if size == "index"
        else f"arith.index_cast %dim : index to {size}"
    )
    text = f"""func.func @forward(%x: tensor<?xf32>) -> tensor<?x?xf32> {{
      %c0 = arith.constant 0 : index
      %two = arith.constant 2 : {size}
      %y = stablehlo.negate %x : tensor<?xf32>
      %dim = tensor.dim %y, %c0 : tensor<?xf32>
      %n = {cast}
      %half = arith.divsi %n, %two : {size}
      %shape = tensor.from_elements %half, %two : tensor<2x{size}>
      %r = stablehlo.dynamic_reshape %y, %shape : (tensor<?xf32>, tensor<2x{size}>) -> tensor<?x?xf32>
      %s = shape.shape_of %r : tensor<?x?xf32> -> tensor<2xindex>
      %b = stablehlo.dynamic_broadcast_in_dim %r, %s, dims = [0, 1] : (tensor<?x?xf32>, tensor<2xindex>) -> tensor<?x?xf32>
      return %b : tensor<?x?xf32>
    }}"""
    assert run(load_one(tmp_path, text, shapes=("4",)), X) == [[[-1, -2], [-3, -4]]]


def test_a_bounded_size_within_a_static_signature(tmp_path):
    bounded = "tensor<?xf32, #stablehlo.bounds<4>>"
    text = f"""func.func @main(%x: {T}, %n: tensor<i32>) -> tensor<f32> {{
      %zero = stablehlo.constant dense<0.0> : tensor<f32>
      %d = stablehlo.set_dimension_size %x, %n, dim = 0 : ({T}, tensor<i32>) -> {bounded}
      %r = stablehlo.reduce(%d init: %zero) applies stablehlo.add across dimensions = [0] : ({bounded}, tensor<f32>) -> tensor<f32>
      return %r : tensor<f32>
    }}"""
    assert run(load_one(tmp_path, text), X, np.array(3, np.int32)) == [6]
    leaving = text.replace("%r : tensor<f32>", f"%d : {bounded}").replace(
        "tensor<f32> {", bounded + " {"
    )
    with pytest.raises(UserError, match="cannot enter or leave"):
        load_one(tmp_path, leaving)


def test_quantized_types_are_lowered_or_called_unsupported(tmp_path):
    def through(op):
        q = "tensor<4x!quant.uniform<i8:f32, 0.75:3>>"
        body = f"""%q = stablehlo.uniform_quantize %x : ({T}) -> {q}
          %r = {op.replace("Q", q)}
          %0 = stablehlo.uniform_dequantize %r : ({q}) -> {T}"""
        return load_one(tmp_path, function(body=body))

    assert run(through("stablehlo.reshape %q : (Q) -> Q"), X) == [[0.75, 2.25, 3, 3.75]]
    assert run(through("stablehlo.negate %q : Q"), X) == [[-0.75, -2.25, -3, -3.75]]
    with pytest.raises(UserError, match="quantized types are unsupported"):
        through("stablehlo.optimization_barrier %q : Q")


def exported(program, argument, platforms):
    return bytes(jax.export.export(jax.jit(program), platforms=platforms)(argument).serialize())


def test_an_export_for_several_platforms_with_linear_algebra(tmp_path):
    x = np.diag(np.float32([4, 9]))
    subject = load_one(tmp_path, exported(jnp.linalg.cholesky, x, ["cuda", "cpu", "tpu"]))
    assert (run(subject, x), subject.notices) == ([[[2, 0], [0, 3]]], ())


def test_an_export_for_another_platform_gets_a_notice(tmp_path):
    (notice,) = load_one(tmp_path, exported(jnp.sin, X, ["tpu"])).notices
    assert "exported for tpu only" in notice


def test_an_export_whose_argument_is_a_namedtuple_that_nobody_registered_here(tmp_path):
    class State(NamedTuple):
        a: object
        b: object

    jax.export.register_namedtuple_serialization(State, serialized_name="mine.State")
    data = exported(lambda state: state.a - state.b, State(X, X), ["cpu"])
    subject = load_one(tmp_path, data.replace(b"mine.State", b"else.State"))
    assert run(subject, X, 2 * X) == [[-1, -2, -3, -4]]
