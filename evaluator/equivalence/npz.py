"""Inputs in NumPy's .npz files."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hloeval.common.dtypes import DTYPES, MLIR_NAMES, Array, DType
from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.elements import exact, is_inexact
from hloeval.programs.subject import Subject, TensorType

_NPY = np.lib.format.MAGIC_PREFIX
_REMEDY = "Save one array for each argument, in order, with numpy.savez(FILE, *arrays)."


def encode_inputs(arrays: Sequence[Array]) -> bytes:
    """Types that NumPy lacks, such as bf16, are stored in one of its own that holds them."""
    stream = io.BytesIO()
    np.savez(stream, *(a if a.dtype.type.__module__ == "numpy" else exact(a) for a in arrays))
    return stream.getvalue()


def read_inputs(path: Path, subject: Subject) -> list[Array]:
    """An array for each argument. The file holds none for the module's own weights."""
    stored, free = _read(path), [each for each in subject.arguments if not each.is_fixed]
    if len(stored) != len(free):
        raise UserError(
            f"{path}: the file holds {len(stored)} arrays, and {subject.name} takes "
            f"{len(free)}. {_REMEDY}"
        )
    given = [
        as_argument(stored.pop(name), argument.type, f"{path}: the array {name!r}")
        for name, argument in zip(_in_order(list(stored)), free, strict=True)
    ]
    return given + [x.example for x in subject.arguments if x.is_fixed and x.example is not None]


def _in_order(names: list[str]) -> list[str]:
    """Numbered names give their places, and the others follow the file.

    `savez(FILE, x, w=w)` stores `w` before `arr_0`.
    """
    for pattern in (r"(?:arr_|arg)?([0-9]{1,9})", r"arr_([0-9]{1,9})"):
        places = {name: int(found[1]) for name in names if (found := re.fullmatch(pattern, name))}
        placed = {place: name for name, place in places.items() if place < len(names)}
        if len(placed) == len(places):
            others = (name for name in names if name not in places)
            return [placed.get(place) or next(others) for place in range(len(names))]
    return names


def _read(path: Path) -> dict[str, Array]:
    try:
        with path.open("rb") if path.is_file() else io.BytesIO(path.read_bytes()) as stream:
            if (start := stream.read(len(_NPY))) == _NPY:
                return {"arr_0": _array(start + stream.read())}
            with zipfile.ZipFile(stream) as archive:
                names = archive.namelist()
                return {name.removesuffix(".npy"): _array(archive.read(name)) for name in names}
    except OSError as error:
        raise UserError(f"{path}: cannot read the inputs: {error.strerror or error}.") from None
    except (ValueError, EOFError, MemoryError, RuntimeError, zipfile.BadZipFile, zlib.error):
        raise UserError(f"{path}: this is not an intact .npz file of numbers. {_REMEDY}") from None


def _array(data: bytes) -> Array:
    """NumPy saves bf16 as two raw bytes, and f8e5m2 as a type `f1` that it cannot read."""
    is_e5m2 = re.search(rb"'descr': '[<|]f1'", data[:64])
    readable = data.replace(b"f1'", b"V1'", 1) if is_e5m2 else data
    array = np.lib.format.read_array(io.BytesIO(readable), allow_pickle=False)
    if is_e5m2 or array.dtype == np.dtype("V2"):
        return array.view(DTYPES["f8E5M2" if is_e5m2 else "bf16"]).astype(np.float32)
    return array


def as_argument(array: Array, type_: TensorType, where: str) -> Array:
    if array.shape != type_.shape:
        raise UserError(
            f"{where} has the shape {list(array.shape)}, and its argument {list(type_.shape)}."
        )
    dtype = type_.dtype
    if array.dtype == np.dtype("V1"):  # any other one-byte type that NumPy lacks
        if dtype.kind == "V" and dtype.itemsize == 1:
            return array.view(dtype)
        raise UserError(
            f"{where} has raw bytes of an 8-bit or smaller type, and its argument takes "
            f"{MLIR_NAMES[dtype]}. Save it as float32."
        )
    if (cast := _cast(array, dtype)) is None:
        raise UserError(f"{where} has {array.dtype} values that do not fit {MLIR_NAMES[dtype]}.")
    return cast


def _cast(array: Array, dtype: DType) -> Array | None:
    """Floats may be rounded, but no other value may change."""
    if array.dtype.kind not in ("biufc" if dtype.kind == "c" else "biuf"):
        return None
    if array.dtype == dtype:
        return np.asarray(array, order="C")
    with np.errstate(all="ignore"):
        cast = np.array(array, order="C").astype(dtype)
        if is_inexact(dtype):
            return cast if np.array_equal(np.isfinite(cast), np.isfinite(array)) else None
        return cast if np.array_equal(exact(cast), array) else None
