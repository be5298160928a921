"""LAPACK calls on small matrices, written out. LAPACK takes the matrices of a batch one by one."""

import re
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from jaxlib.mlir import ir

from hloeval.ir import ops, traits
from hloeval.ir.builders import build, reductions, views
from hloeval.ir.graph import Op, Value
from hloeval.ir.types import I32, Type
from hloeval.passes.barriers import FEW_ELEMENTS, stored
from hloeval.passes.core.patterns import matches
from hloeval.passes.core.rewriter import Rewriter
from hloeval.passes.expand import matrices
from hloeval.passes.expand.terms import is_worth_drafting, stacked

_ROUTINE = re.compile(r"lapack_([sd])(getrf|potrf|trsm)_ffi")
_DTYPES = {"s": np.float32, "d": np.float64}
_LARGEST_MATRIX = 12
_FALLBACK = "hloeval.fallback"
"""Marks the call that stays for irregular matrices."""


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
    if op.get(_FALLBACK) or rewriter.is_partitioned:
        return
    if is_worth_drafting(op, rewriter, FEW_ELEMENTS):
        {"getrf": _getrf, "potrf": _potrf, "trsm": _trsm}[routine[2]](op, rewriter)


def _is_column_major(op: Op) -> bool:
    """In any other layout LAPACK would see other matrices than the shapes say."""
    layouts = [op.get(name) for name in ("operand_layouts", "result_layouts")]
    if any(each is None for each in layouts) or min((v.rank for v in op.operands), default=0) < 2:
        return False
    rank = op.operands[0].rank
    for value, layout in zip((*op.operands, *op.results), (*layouts[0], *layouts[1]), strict=True):
        wanted = list(reversed(range(value.rank)))
        wanted[:2] = wanted[:2][:: -1 if value.rank == rank else 1]
        if [int(dim) for dim in ir.DenseIntElementsAttr(layout)] != wanted:
            return False
    return True


def _getrf(op: Op, rewriter: Rewriter) -> None:
    a = op.operands[0]
    types = [a.type, Type((*a.shape[:-2], min(a.shape[-2:])), I32), Type(a.shape[:-2], I32)]
    if len(op.operands) == 1 and [value.type for value in op.results] == types:
        _factorize(op, rewriter, matrices.lu, False)


def _potrf(op: Op, rewriter: Rewriter) -> None:
    a, triangle = op.operands[0], _letter(op, "uplo")
    is_usual = [value.type for value in op.results] == [a.type, Type(a.shape[:-2], I32)]
    if len(op.operands) == 1 and is_usual and _is_square(a) and triangle in ("L", "U"):
        _factorize(op, rewriter, matrices.cholesky, triangle == "U")


def _factorize(
    op: Op, rewriter: Rewriter, steps: Callable[[Value], Sequence[Value]], flipped: bool
) -> None:
    """If any matrix is irregular, LAPACK does the whole batch. So `info` is always its own."""
    rank, made = op.operands[0].rank - 2, list[Value]()
    success = build.like(op.results[-1], 0)
    a = stored(_batch_last(_transposed(op.operands[0], flipped)))

    def restored(factors: Value, *pivots: Value) -> list[Value]:
        factors = _transposed(_batch_first(factors), flipped)
        return [factors, *(views.move_dim(each, 0, rank) for each in pivots)]

    def draft() -> list[Value]:
        made.extend(steps(a))
        return [*restored(*map(stored, made[:-1])), success]

    def by_lapack() -> list[Value]:
        operands = [_transposed(_batch_first(a), flipped)]  # so that it is computed only once
        factors, *pivots, info = ops.clone(op, operands, None, None, **{_FALLBACK: True}).results
        factors = _batch_last(_transposed(factors, flipped))
        return [factors, *(views.move_dim(each, rank, 0) for each in pivots), info]

    rewriter.choose(op, {"across the batch": draft}, replaces=[op])
    *results, is_regular = made
    all_are = reductions.reduce(traits.AND, is_regular, range(rank))
    *results, info = ops.if_(all_are, lambda: [*results, success], by_lapack)
    rewriter.replace(op, *restored(*results), info)


def _trsm(op: Op, rewriter: Rewriter) -> None:
    letters = "".join(_letter(op, name) for name in ("side", "uplo", "trans_x", "diag"))
    if len(op.operands) != 2 or not re.fullmatch("[LR][LU][NTC][NU]", letters):
        return
    # x @ a = b is the transpose of a.T @ x.T = b.T.
    is_right = letters[0] == "R"
    flipped = is_right != (letters[2] != "N")
    a, b = _transposed(op.operands[0], flipped), _transposed(op.operands[1], is_right)
    if a.shape[:-1] != b.shape[:-1] or not _is_square(a):
        return
    if [value.type for value in op.results] != [op.operands[1].type]:
        return
    rank, is_lower = a.rank, (letters[1] == "L") != flipped

    def draft(at: int) -> list[Value]:
        """`at` is where the columns of the right side go, among the dimensions of the batch."""
        sides = views.move_dim(stored(b), at, 0) if at == rank - 2 else stored(_batch_last(b))
        rows = matrices.substituted(stored(_batch_last(a)), sides, at, is_lower, letters[3] == "U")
        if at == rank - 2:
            return [_transposed(stored(stacked(rows, at)), is_right)]
        return [_transposed(_batch_first(stored(stacked(rows, 0))), is_right)]

    places = {"across the batch": 0} if rank > 2 else {}
    forms = {name: partial(draft, at) for name, at in (places | {"along rows": rank - 2}).items()}
    rewriter.replace(op, *rewriter.choose(op, forms, replaces=[op]))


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
