"""LAPACK calls on small matrices, written out. LAPACK takes the matrices of a batch one by one."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TypeAlias

import numpy as np
from jaxlib.mlir import ir

from hloeval.ir import traits
from hloeval.ir.builders import views
from hloeval.ir.graph import Op, Value
from hloeval.ir.types import I32
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand import matrices
from hloeval.passes.expand.terms import part_at, stacked
from hloeval.passes.targets.barriers import stored

Forms: TypeAlias = Mapping[str, Callable[[], Sequence[Value]]]

_ROUTINE = re.compile(r"lapack_([sd])(getrf|potrf|trsm)_ffi")
_DTYPES = {"s": np.float32, "d": np.float64}
_LARGEST_MATRIX = 12


@matches(traits.CUSTOM_CALL, reassociates=True)
def expand_lapack(op: Op, rewriter: Rewriter) -> None:
    """getrf, potrf or trsm of many small matrices -> their steps, on all matrices at once"""
    routine = _ROUTINE.fullmatch(op["call_target_name"])
    if routine is None or traits.has_effects(op) or not _is_column_major(op):
        return
    if any(value.dtype != _DTYPES[routine[1]] or not value.size for value in op.operands):
        return
    if max(op.operands[0].shape[-2:]) > _LARGEST_MATRIX:
        return
    if forms := {"getrf": _getrf, "potrf": _potrf, "trsm": _trsm}[routine[2]](op):
        rewriter.replace(op, *rewriter.choose(op, forms, replaces=[op]))


def _is_column_major(op: Op) -> bool:
    """In any other layout LAPACK would see other matrices than the shapes say."""
    layouts = [op.get(name) for name in ("operand_layouts", "result_layouts")]
    if None in layouts or not op.operands or min(value.rank for value in op.operands) < 2:
        return False
    rank = op.operands[0].rank
    for value, layout in zip((*op.operands, *op.results), (*layouts[0], *layouts[1]), strict=True):
        wanted = list(reversed(range(value.rank)))
        wanted[:2] = wanted[:2][:: -1 if value.rank == rank else 1]
        if [int(dim) for dim in ir.DenseIntElementsAttr(layout)] != wanted:
            return False
    return True


def _getrf(op: Op) -> Forms:
    a = op.operands[0]
    batch = a.shape[:-2]
    wanted = [a.type, ((*batch, min(a.shape[-2:])), I32, None), (batch, I32, None)]
    if len(op.operands) != 1 or [value.type for value in op.results] != wanted:
        return {}

    def draft() -> list[Value]:
        factors, pivots, info = matrices.lu(stored(_batch_last(a)))
        return [_batch_first(factors), views.move_dim(stored(pivots), 0, len(batch)), info]

    return {"across the batch": draft}


def _potrf(op: Op) -> Forms:
    a, triangle = op.operands[0], _letter(op, "uplo")
    is_usual = [value.type for value in op.results] == [a.type, (a.shape[:-2], I32, None)]
    if len(op.operands) != 1 or not is_usual or not _is_square(a) or triangle not in ("L", "U"):
        return {}
    flipped = triangle == "U"

    def draft() -> list[Value]:
        factor, info = matrices.cholesky(stored(_batch_last(_transposed(a, flipped))))
        return [_transposed(_batch_first(stored(factor)), flipped), info]

    return {"across the batch": draft}


def _trsm(op: Op) -> Forms:
    letters = "".join(_letter(op, name) for name in ("side", "uplo", "trans_x", "diag"))
    if len(op.operands) != 2 or not re.fullmatch("[LR][LU][NTC][NU]", letters):
        return {}
    # x @ a = b is the transpose of a.T @ x.T = b.T.
    is_right = letters[0] == "R"
    flipped = is_right != (letters[2] != "N")
    a, b = _transposed(op.operands[0], flipped), _transposed(op.operands[1], is_right)
    if a.shape[:-1] != b.shape[:-1] or not _is_square(a):
        return {}
    if [value.type for value in op.results] != [op.operands[1].type]:
        return {}
    size, rank, is_lower = a.shape[-1], a.rank, (letters[1] == "L") != flipped

    def draft(at: int) -> list[Value]:
        """`at` is where the columns of the right side go, among the dimensions of the batch."""
        matrix, sides = _batch_last(a), views.move_dim(_batch_last(b), 1, 1 + at)
        matrix, sides = (matrix, sides) if at == rank - 2 else (stored(matrix), stored(sides))
        entries = [
            [views.insert_dim(part_at(matrix, {0: i, 1: j}), at, b.shape[-1]) for j in range(size)]
            for i in range(size)
        ]
        rows = [part_at(sides, {0: i}) for i in range(size)]
        rows = matrices.substituted(entries, rows, is_lower, letters[3] == "U")
        if at == rank - 2:
            return [_transposed(stored(stacked(rows, at)), is_right)]
        return [_transposed(_batch_first(stored(stacked(rows, 0))), is_right)]

    along_rows = {"along the rows": partial(draft, rank - 2)}
    return {"across the batch": partial(draft, 0)} | along_rows if rank > 2 else along_rows


def _letter(op: Op, name: str) -> str:
    code = op.get("mhlo.backend_config", {}).get(name)
    return chr(code) if isinstance(code, int) and 0 < code < 128 else "?"


def _is_square(a: Value) -> bool:
    return a.shape[-1] == a.shape[-2]


def _transposed(a: Value, is_wanted: bool) -> Value:
    return views.move_dim(a, a.rank - 1, a.rank - 2) if is_wanted else a


def _batch_last(a: Value) -> Value:
    return views.transpose(a, [a.rank - 2, a.rank - 1, *range(a.rank - 2)])


def _batch_first(a: Value) -> Value:
    return views.transpose(a, [*range(2, a.rank), 0, 1])
