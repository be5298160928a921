import jax
import jax.numpy as jnp
import numpy as np
import pytest
from module_files import load_one, run

from hloeval.common.errors import UserError


@pytest.fixture(scope="module")
def exported():
    def model(x, scale, y):
        return jnp.concatenate([x * scale, y]).reshape(-1) + jnp.arange(4 * x.shape[0])

    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 2"), "float32")
    return jax.export.export(jax.jit(model))(rows, np.float32(1), rows)


@pytest.mark.parametrize(
    "shapes", [("3x2",), ("3x2", "3,2"), ("2=3x2xf32", "arg0=tensor<3x2xf32>"), ("0=[3, 2]", "3x2")]
)
def test_shapes_make_a_module_static(tmp_path, exported, shapes):
    subject = load_one(tmp_path, exported.mlir_module(), shapes=shapes)
    ones = np.ones((3, 2), np.float32)
    wanted = np.repeat([5, 1], 6) + np.arange(12)
    assert run(subject, ones, np.array(5, np.float32), ones) == [wanted.tolist()]


def test_an_export_file_takes_shapes_too(tmp_path, exported):
    subject = load_one(tmp_path, bytes(exported.serialize()), shapes=("5x2",))
    assert subject.results[0].shape == (20,)


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        (("3x5",), r"argument 0, tensor<\?x2xf32>, cannot be 3x5"),
        (("3",), "cannot be 3"),
        (("0=3x2",), "argument 2, .* has a dynamic shape"),
        (("7=3x2",), "more arguments than there are"),
        (("three",), "is no shape"),
        (("3x2", "4x2"), "--shape"),
    ],
)
def test_sizes_that_do_not_fit(tmp_path, exported, shapes, message):
    with pytest.raises(UserError, match=message):
        load_one(tmp_path, exported.mlir_module(), shapes=shapes)


def test_an_exports_assumptions_are_held(tmp_path):
    even = jax.ShapeDtypeStruct(jax.export.symbolic_shape("2*n"), "float32")
    text = jax.export.export(jax.jit(jnp.negative))(even).mlir_module()
    with pytest.raises(UserError, match=r"remainder 1.*--shape"):
        load_one(tmp_path, text, shapes=("5",))
