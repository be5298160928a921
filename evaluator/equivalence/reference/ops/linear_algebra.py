"""Triangular systems, Cholesky factors and Fourier transforms."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.reference.formats import storage, wider
from hloeval.evaluator.equivalence.reference.graph import Node
from hloeval.evaluator.equivalence.reference.ops.combining import terms_of
from hloeval.evaluator.equivalence.reference.state import Kernel, Machine, implements


def _algorithm(node: Node, machine: Machine, function: Callable[..., Array], axes: int) -> Kernel:
    """One whose steps are the backend's choice. It works on the last `axes` axes.

    How far a NaN or an infinity spreads depends on those steps, so here it spoils all it could.
    """

    def kernel(*operands: Array) -> Array:
        arithmetic, dtype = machine.state.arithmetic_of(node), node.operand_dtype()
        working = np.promote_types(arithmetic.accumulator(dtype), storage(dtype))
        result = function(*(terms_of(arithmetic, x, dtype).astype(working) for x in operands))
        if not (is_finite := np.isfinite(result)).all():
            machine.state.events.add("unspecified")
            result = np.where(is_finite.all(tuple(range(-axes, 0)), keepdims=True), result, np.nan)
        return arithmetic.rounded(result.astype(wider(node.dtype)), node.dtype)

    return kernel


@implements("triangular_solve")
def _triangular_solve(node: Node, machine: Machine) -> Kernel:
    is_left, is_unit = node.scalar("left_side"), node.scalar("unit_diagonal")
    transposition = node.keyword("transpose_a")
    # A system on the right is the transpose of one on the left.
    is_transposed = (transposition != "NO_TRANSPOSE") == is_left
    way = 1 if node.scalar("lower") != is_transposed else -1

    def solve(a: Array, b: Array) -> Array:
        a = a.conj() if transposition == "ADJOINT" else a
        a = (a.swapaxes(-1, -2) if is_transposed else a)[..., ::way, ::way]
        x = (b if is_left else b.swapaxes(-1, -2))[..., ::way, :].copy()
        for row in range(a.shape[-1]):
            x[..., row, :] -= (a[..., row : row + 1, :row] @ x[..., :row, :])[..., 0, :]
            if not is_unit:
                x[..., row, :] /= a[..., row, row, None]
        return x[..., ::way, :] if is_left else x[..., ::way, :].swapaxes(-1, -2)

    return _algorithm(node, machine, solve, 2)


@implements("cholesky")
def _cholesky(node: Node, machine: Machine) -> Kernel:
    is_lower = node.scalar("lower", False)

    def factor(a: Array) -> Array:
        a = a if is_lower else a.swapaxes(-1, -2)
        low = np.zeros_like(a)
        for n in range(a.shape[-1]):
            column = a[..., n:, n] - (low[..., n:, :n] @ low[..., n, :n, None].conj())[..., 0]
            low[..., n:, n] = column / np.sqrt(column[..., :1].real)
        return low if is_lower else low.swapaxes(-1, -2)

    return _algorithm(node, machine, factor, 2)


@implements("fft")
def _fft(node: Node, machine: Machine) -> Kernel:
    lengths = node.integers("fft_length")
    transforms: dict[str, Any] = {
        "FFT": np.fft.fftn,
        "IFFT": np.fft.ifftn,
        "RFFT": np.fft.rfftn,
        "IRFFT": np.fft.irfftn,
    }
    transform, axes = transforms[node.keyword("fft_type")], range(-len(lengths), 0)
    if not node.types[0].size or not node.operand_types[0].size:
        return lambda x: np.zeros(node.shape, node.dtype)
    return _algorithm(node, machine, lambda x: transform(x, lengths, axes), len(lengths))
