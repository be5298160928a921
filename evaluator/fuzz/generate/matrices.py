"""LAPACK calls on a batch of small matrices, as JAX makes them."""

from collections.abc import Sequence

from hloeval.common.dtypes import DType
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.hazards import parsed
from hloeval.ir.graph import Value
from hloeval.ir.types import F32, F64, I32, Shape, Type


def small_matrices(b: Builder) -> list[Value]:
    batch, size = b.choose.pick(((3,), (), (2, 2), (1,))), b.choose.pick((3, 2, 1, 4))
    dtype, info = b.choose.pick((F32, F64)), Type(batch, I32)
    routine = b.choose.pick(("trsm", "getrf", "potrf"))
    if routine == "getrf":
        width = b.choose.pick((size, size, 2, 3))
        a = _matrices(b, batch, b.choose.shuffled(range(size)), width, dtype)
        return _call(b, routine, [a], [a.type, Type((*batch, min(size, width)), I32), info])
    a, triangle = _matrices(b, batch, range(size), size, dtype), b.choose.pick("LU")
    if routine == "potrf":
        return _call(b, routine, [a], [a.type, info], uplo=triangle)
    side, count = b.choose.pick("LR"), b.choose.pick((2, 1, 3))
    known = b.argument((*batch, *((size, count) if side == "L" else (count, size))), dtype)
    letters = {"trans_x": b.choose.pick("NTC"), "diag": b.choose.pick("NU")}
    return _call(b, routine, [a, known], [known.type], side=side, uplo=triangle, **letters)


def _matrices(b: Builder, batch: Shape, peaks: Sequence[int], width: int, dtype: DType) -> Value:
    """Each row has one large entry, in the column that `peaks` gives, so that pivots are clear."""
    shape = (*batch, len(peaks), width)
    large = b.table([8 * (at == peak) for peak in peaks for at in range(width)], dtype, shape[-2:])
    small = b.clamp(-1, b.argument(shape, dtype), 1)
    return b.op("add", small, b.broadcast(large, shape, [len(batch), len(batch) + 1]))


def _call(
    b: Builder, routine: str, operands: list[Value], types: list[Type], **letters: str
) -> list[Value]:
    rank, prefix = operands[0].rank, "s" if operands[0].dtype == F32 else "d"

    def layout(of: int) -> str:
        order = list(reversed(range(of)))
        order[:2] = order[:2][:: -1 if of == rank else 1]
        return f"dense<{order or ''}> : tensor<{of}xindex>"

    config = ", ".join(f"{name} = {ord(letter)} : ui8" for name, letter in letters.items())
    attributes = f"""{{
        call_target_name = "lapack_{prefix}{routine}_ffi", backend_config = "",
        mhlo.backend_config = {{{config}}},
        operand_layouts = [{", ".join(layout(value.rank) for value in operands)}],
        result_layouts = [{", ".join(layout(type_.rank) for type_ in types)}]}}"""
    return list(b.create("custom_call", operands, types, **parsed(attributes)))
