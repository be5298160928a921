"""Inputs in NumPy's .npz files."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hloeval.common.dtypes import MLIR_NAMES, Array, DType
from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.elements import exact, is_inexact
from hloeval.programs.subject import Subject, TensorType

_REMEDY = "Save one array for each argument, in order, with numpy.savez(FILE, *arrays)."


def encode_inputs(arrays: Sequence[Array]) -> bytes:
    """Types that NumPy lacks, such as bf16, are stored in one of its own that holds them."""
    stream = io.BytesIO()
    np.savez(stream, *(a if a.dtype.type.__module__ == "numpy" else exact(a) for a in arrays))
    return stream.getvalue()


def read_inputs(path: Path, subject: Subject) -> list[Array]:
    stored = _read(path)
    if len(stored) != len(subject.arguments):
        raise UserError(
            f"{path}: the file holds {len(stored)} arrays, and {subject.name} takes "
            f"{len(subject.arguments)}. {_REMEDY}"
        )
    names = list(stored)
    for prefix in ("arr_", "arg", ""):  # numbered names give the order; otherwise the file does
        if set(numbered := [f"{prefix}{n}" for n in range(len(names))]) == set(names):
            names = numbered
    return [
        _as_argument(stored[name], argument.type, f"{path}: the array {name!r}")
        for name, argument in zip(names, subject.arguments, strict=True)
    ]


def _read(path: Path) -> dict[str, Array]:
    try:
        with path.open("rb") as stream:
            loaded = np.load(stream, allow_pickle=False)
            if isinstance(loaded, np.ndarray):
                return {"arr_0": loaded}
            return {name: np.asarray(loaded[name]) for name in loaded.files}
    except OSError as error:
        raise UserError(f"{path}: cannot read the inputs: {error.strerror or error}.") from None
    except (ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error):
        raise UserError(f"{path}: this is not an intact .npz file of numbers. {_REMEDY}") from None


def _as_argument(array: Array, type_: TensorType, where: str) -> Array:
    if array.shape != type_.shape:
        raise UserError(
            f"{where} has the shape {list(array.shape)}, and its argument {list(type_.shape)}."
        )
    dtype = type_.dtype
    if array.dtype.kind == "V" and array.dtype.names is None and array.itemsize == dtype.itemsize:
        return array.view(dtype)  # NumPy saves bf16 and its like as raw bytes
    if (cast := _cast(array, dtype)) is None:
        raise UserError(f"{where} has {array.dtype} values that do not fit {MLIR_NAMES[dtype]}.")
    return cast


def _cast(array: Array, dtype: DType) -> Array | None:
    """Floats may be rounded, but no other value may change."""
    if array.dtype.kind not in ("biufc" if dtype.kind == "c" else "biuf"):
        return None
    with np.errstate(all="ignore"):
        cast = np.array(array, order="C").astype(dtype)
        if is_inexact(dtype):
            return cast if np.array_equal(np.isfinite(cast), np.isfinite(array)) else None
        return cast if np.array_equal(exact(cast), array) else None
