import numpy as np
import pytest

from hloeval.common.dtypes import DTYPES
from hloeval.common.errors import UserError
from hloeval.evaluator.runtime.errors import BackendError, MissingBackend, TooLarge
from hloeval.evaluator.runtime.executable import Executable


def binary(op="add", element="f32", attributes=""):
    t = f"tensor<3x{element}>"
    return f"func.func @main(%x: {t} {attributes}) -> {t} {{\n%0 = stablehlo.{op} %x, %x : {t}\nreturn %0 : {t}\n}}"


@pytest.mark.parametrize(
    ("element", "value"),
    [("i64", 2**40), ("f64", 0.1), ("bf16", 3), ("i4", 3), ("complex<f64>", 0.1j)],
)
def test_types_keep_their_width(element, value):
    x = np.full(3, value, DTYPES[element])
    (result,) = Executable(binary(element=element))([x])
    assert result.dtype == x.dtype
    assert (result == x + x).all()


@pytest.mark.parametrize("attribute", ["tf.aliasing_output = 0 : i32", "jax.buffer_donor = true"])
def test_a_donated_argument_can_be_used_again(attribute):
    executable = Executable(binary(attributes=f"{{{attribute}}}"))
    buffers = executable.put([np.ones(3, np.float32)])
    assert executable.seconds(buffers, 3) > 0
    assert np.asarray(executable.run(buffers)[0]).tolist() == [2, 2, 2]


def test_tokens():
    text = """func.func @main(%t: !stablehlo.token, %x: tensor<f32>) -> (!stablehlo.token, tensor<f32>) {
      return %t, %x : !stablehlo.token, tensor<f32> }"""
    token, x = Executable(text)([np.zeros(0, bool), np.array(2, np.float32)])
    assert (token.shape, x) == ((0,), 2)


def test_the_wrong_element_type_is_refused():
    with pytest.raises(UserError, match=r"takes \(float32\[3\]\), not \(int32\[3\]\)"):
        Executable(binary())([np.ones(3, np.int32)])


def test_a_huge_splat_is_refused_before_it_runs():
    t = "tensor<1000000x1000000xf32>"
    text = f"func.func @main() -> {t} {{\n%0 = stablehlo.constant dense<1.0> : {t}\nreturn %0 : {t}\n}}"
    with pytest.raises(TooLarge, match=r"3,725.3 GiB.*--max-memory"):
        Executable(text)([])


def test_refusals():
    with pytest.raises(MissingBackend, match="--backend cpu"):
        Executable(binary(), "abacus")
    with pytest.raises(BackendError, match="no function @main"):
        Executable(binary().replace("@main", "@other"))
    with pytest.raises(BackendError, match="no_such_option"):
        Executable(binary(), no_such_option=True)


def test_the_fingerprint_ignores_names_and_locations_only():
    renamed = binary().replace("%x : tensor<3xf32>", '%x : tensor<3xf32> loc("sum"("a.py":1:2))')
    renamed = renamed.replace("%x: tensor<3xf32>", '%x: tensor<3xf32> loc("input")')
    first = Executable(binary()).fingerprint
    assert first == Executable(f"module @other {{ {renamed} }}").fingerprint
    assert first != Executable(binary("multiply")).fingerprint
