"""MLIR element types as NumPy dtypes. Imports no JAX."""

from functools import cache
from typing import Any, Literal, TypeAlias

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]
Kind: TypeAlias = Literal["bool", "signed", "unsigned", "float", "complex"]

_SMALL_FLOATS = "8E3M4 8E4M3 8E4M3FN 8E4M3FNUZ 8E4M3B11FNUZ 8E5M2 8E5M2FNUZ 8E8M0FNU 4E2M1FN"
DTYPES: dict[str, DType] = {
    "i1": np.dtype(np.bool_),
    **{f"i{bits}": np.dtype(f"int{bits}") for bits in (2, 4, 8, 16, 32, 64)},
    **{f"ui{bits}": np.dtype(f"uint{bits}") for bits in (2, 4, 8, 16, 32, 64)},
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    "bf16": np.dtype(ml_dtypes.bfloat16),
    **{f"f{n}": np.dtype(f"float{n[0]}_{n[1:].lower()}") for n in _SMALL_FLOATS.split()},
    "complex<f32>": np.dtype(np.complex64),
    "complex<f64>": np.dtype(np.complex128),
}
MLIR_NAMES: dict[DType, str] = {dtype: name for name, dtype in DTYPES.items()}

_KINDS: dict[str, Kind] = {"i": "signed", "u": "unsigned", "f": "float", "b": "float"}


@cache
def kind_of(dtype: DType) -> Kind:
    """Unlike `dtype.kind`, this is right for bfloat16, float8 and int4 too."""
    name = MLIR_NAMES[dtype]
    return "bool" if name == "i1" else _KINDS.get(name[0], "complex")


@cache
def integer_limits(dtype: DType) -> tuple[int, int]:
    if dtype == np.bool_:
        return 0, 1
    info = ml_dtypes.iinfo(dtype)
    return int(info.min), int(info.max)
