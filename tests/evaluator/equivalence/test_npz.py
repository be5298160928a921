"""Inputs as users save them with NumPy."""

import ml_dtypes
import numpy as np
import pytest

from hloeval.common.dtypes import DTYPES
from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.npz import read_inputs
from hloeval.programs.subject import Argument, Subject, TensorType


def read(folder, type_, *arrays, **named):
    np.savez(path := folder / "inputs.npz", *arrays, **named)
    arguments = (Argument(TensorType((1,), DTYPES[type_])),) * (len(arrays) + len(named))
    return [float(array[0]) for array in read_inputs(path, Subject("p", "", arguments, ()))]


def test_arrays_are_taken_in_the_order_of_a_call(tmp_path):
    assert read(tmp_path, "f32", [0], [1], w=[2], b=[3]) == [0, 1, 2, 3]
    assert read(tmp_path, "f32", arg1=[1], arg0=[0]) == [0, 1]
    assert read(tmp_path, "f32", [0], arg7=[1]) == [0, 1]


@pytest.mark.parametrize(
    ("saved", "taken"),
    [("bf16", "bf16"), ("bf16", "f16"), ("f8E5M2", "f8E5M2"), ("f8E5M2", "f32"), ("f8E4M3FN",) * 2],
)
def test_types_that_numpy_lacks_keep_their_values(tmp_path, saved, taken):
    assert read(tmp_path, taken, np.array([1.5], DTYPES[saved])) == [1.5]


@pytest.mark.parametrize("taken", ["i8", "f32"])
def test_bytes_of_an_unknown_type_are_not_reinterpreted(tmp_path, taken):
    with pytest.raises(UserError, match="Save it as float32"):
        read(tmp_path, taken, np.array([1.5], ml_dtypes.float8_e4m3fn))
