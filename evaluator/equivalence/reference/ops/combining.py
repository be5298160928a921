"""How terms are combined: by a region, or by the one op that a region consists of."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hloeval.common.dtypes import Array, DType
from hloeval.evaluator.equivalence.reference.arithmetic import Arithmetic, Order, Random
from hloeval.evaluator.equivalence.reference.formats import nearest, storage, wider, wrapped
from hloeval.evaluator.equivalence.reference.graph import Block, Node
from hloeval.evaluator.equivalence.reference.ops.elementwise import ELEMENTWISE
from hloeval.evaluator.equivalence.reference.state import Machine

_UFUNCS: dict[str, np.ufunc] = {
    "add": np.add,
    "multiply": np.multiply,
    "maximum": np.maximum,
    "minimum": np.minimum,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
_MOST_ORDERED = 2**24
"""Terms that a run puts in an order. That copies them, so more are combined exactly."""


def ufunc_of(region: Block) -> np.ufunc | None:
    """If the region is one associative op on its two arguments."""
    if len(region.nodes) != 1 or region.results != (node := region.nodes[0]).results:
        return None
    return _UFUNCS.get(node.name) if sorted(node.operands) == list(region.arguments) else None


def rounds(ufunc: np.ufunc, node: Node) -> bool:
    return ufunc in (np.add, np.multiply) and node.types[0].is_inexact


def on_arrays(region: Block, machine: Machine) -> Callable[..., list[Array]]:
    """A region of scalars, applied to each element of arrays that have one shape."""
    function = machine.function(region)
    is_elementwise = all(
        (node.name in ELEMENTWISE or node.name == "constant") and not node.shape
        for node in region.nodes
    )

    def at_once(*arrays: Array) -> list[Array]:
        shape = arrays[0].shape
        return [x if x.shape == shape else np.broadcast_to(x, shape) for x in function(*arrays)]

    def one_by_one(*arrays: Array) -> list[Array]:
        if not arrays[0].size:
            return [x[..., None][..., 0] for x in arrays[: len(region.results)]]
        rows = [function(*elements) for elements in zip(*(x.flat for x in arrays), strict=True)]
        return [np.array(column).reshape(arrays[0].shape) for column in zip(*rows, strict=True)]

    return at_once if is_elementwise else one_by_one


def promoted(x: Array, dtype: DType) -> Array:
    """A region may compute in a wider type than its operands have."""
    return x.astype(np.promote_types(x.dtype, storage(dtype)), copy=False)


def terms_of(arithmetic: Arithmetic, x: Array, dtype: DType) -> Array:
    """An op that keeps its rounding in a run of higher precision first narrows its operands."""
    return nearest(x, dtype) if type(arithmetic) is Arithmetic else x


def accumulated(
    ufunc: np.ufunc, arithmetic: Arithmetic, dtype: DType, init: Array, terms: Array, axes: int
) -> Array:
    """The float sum or product of `init` and the terms along the last `axes` axes."""
    init, terms = terms_of(arithmetic, init, dtype), terms_of(arithmetic, terms, dtype)
    kept = terms.shape[: terms.ndim - axes]
    if arithmetic.order is Order.EXACT or not 0 < terms.size <= _MOST_ORDERED:
        wide = Arithmetic.accumulator(arithmetic, dtype)
        # A sum of -0.0 is -0.0, and NumPy would start it at 0.0.
        start: Any = -wide.type(0) if ufunc is np.add else wide.type(1)
        last = tuple(range(len(kept), terms.ndim))
        total = ufunc.reduce(terms, last, wide, initial=start)
        return arithmetic.rounded(ufunc(init, total, dtype=wide), dtype)
    flat = terms.reshape(*kept, -1)
    flat = np.concatenate(
        [np.broadcast_to(init, kept)[..., None], flat[..., arithmetic.permutation(flat.shape[-1])]],
        -1,
    )
    partial = ufunc.accumulate(flat.astype(arithmetic.accumulator(dtype), copy=False), -1)
    total = partial[..., -1].astype(storage(dtype))
    if isinstance(arithmetic, Random) and arithmetic.order is Order.SHUFFLED:
        # Equal terms have only one order here, yet a backend's partial sums can err either way.
        exact = ufunc.reduce(flat, -1, wider(dtype))
        varied = exact + (total - exact) * arithmetic.rng.choice([-1, 1])
        total = np.where(np.isfinite(varied) & (total != exact) & (ufunc is np.add), varied, total)
    return arithmetic.rounded(total, dtype)


def selected(ufunc: np.ufunc, node: Node, init: Array, terms: Array, axes: int) -> Array:
    """The same where nothing rounds: for integers, or for a maximum or minimum."""
    last = tuple(range(terms.ndim - axes, terms.ndim))
    terms = terms.astype(np.result_type(terms, init), copy=False)
    result: Array = ufunc.reduce(terms, last, terms.dtype, initial=init[()])
    if not node.types[0].is_inexact:
        return wrapped(result, node.dtype)
    if terms.dtype.kind == "c" or not (is_zero := result == 0).any():
        return result
    winner = terms.dtype.type(0.0 if ufunc is np.maximum else -0.0)
    wins = [(x == 0) & (np.signbit(x) == np.signbit(winner)) for x in (terms, init)]
    return np.where(is_zero, np.where(wins[0].any(last) | wins[1], winner, -winner), result)


def folded(
    combine: Callable[..., list[Array]], inits: Sequence[Array], terms: Sequence[Array]
) -> list[Array]:
    """Any reducer, along the last axis.

    Pairs of neighbours take fewer steps, and are right if the reducer is associative, as StableHLO
    demands. A short reduction goes from left to right all the same, as it does in XLA.
    """
    while (count := terms[0].shape[-1]) > (4 if len(terms) > 1 else 256):
        even = count - count % 2
        pairs = combine(*(x[..., 0:even:2] for x in terms), *(x[..., 1:even:2] for x in terms))
        terms = [np.concatenate([a, x[..., even:]], -1) for a, x in zip(pairs, terms, strict=True)]
    totals = [np.broadcast_to(init, terms[0].shape[:-1]) for init in inits]
    for position in range(count):
        totals = combine(*totals, *(x[..., position] for x in terms))
    return totals
