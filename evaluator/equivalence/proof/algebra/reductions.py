"""Reductions, scans and matrix products. Within one of them, no order counts as the right one."""

from math import prod

import numpy as np

from hloeval.common.dtypes import Array, kind_of
from hloeval.evaluator.equivalence.elements import exact
from hloeval.evaluator.equivalence.proof.algebra.algebra import Algebra
from hloeval.evaluator.equivalence.proof.algebra.folding import rounds
from hloeval.evaluator.equivalence.proof.algebra.tensors import Parts, Tensor
from hloeval.evaluator.equivalence.proof.algebra.terms import UNKNOWN_TERM

_MOST_TERMS = 2**14
"""A larger matrix product goes through BLAS, and the solver cannot look inside it."""
_TERMS_AT_ONCE = 2**19
_UFUNCS = {"add": np.add, "multiply": np.multiply}


def reduce(algebra: Algebra, name: str, x: Tensor, init: Tensor) -> Tensor:
    """Along dimension 0."""
    if _folds_numerically(algebra, name, x, init):
        # Without `initial=None` NumPy starts from 0.0, which loses the sign of a sum of -0.0.
        total = _UFUNCS[name].reduce(exact(x.spread(x.values)), -len(x.shape), initial=None)
        return _numeric(algebra, _UFUNCS[name](total, exact(init.values)), init)
    return merged(algebra, name, init, _total(algebra, name, x))


def scan(algebra: Algebra, name: str, x: Tensor, init: Tensor) -> Tensor:
    """`init` combined with each prefix along dimension 0."""
    if _folds_numerically(algebra, name, x, init):
        totals = _UFUNCS[name].accumulate(exact(x.spread(x.values)), -len(x.shape))
        return _numeric(algebra, _UFUNCS[name](totals, exact(init.values)), x)
    return merged(algebra, name, init, _prefixes(algebra, name, x))


def dot(algebra: Algebra, a: Tensor, b: Tensor) -> Tensor:
    (batch, rows, length), columns = a.shape, b.shape[2]
    shape = batch, rows, columns
    zero = Tensor.known(np.zeros((), a.dtype), shape)
    results = prod(np.broadcast_shapes(a.lanes, b.lanes)) * prod(shape)
    algebra.budget.spend(results)
    if _folds_numerically(algebra, "add", a, b):
        return _numeric(algebra, exact(a.spread(a.values)) @ exact(b.spread(b.values)) + 0, zero)
    if results * length > _MOST_TERMS and length > 1 and not (a.is_known and b.is_known):
        algebra.budget.spend(sum(prod(x.lanes) * prod(x.shape) for x in (a, b)))
        if product := algebra.family(a.dtype).matmul(_spread(algebra, a), _spread(algebra, b)):
            return rounded(algebra, "add", algebra.made((UNKNOWN_TERM,), shape, a.dtype, product))
    left = a.transpose([2, 0, 1]).reshape((length, batch, rows, 1))
    right = b.transpose([1, 0, 2]).reshape((length, batch, 1, columns))
    total, step = zero, max(1, _TERMS_AT_ONCE // results)
    for start in range(0, length, step):
        x, y = (each[start : start + step] for each in (left, right))
        extent = x.shape[0], *shape
        terms = algebra.unordered.call("multiply", x.broadcast(extent), y.broadcast(extent))
        if length == 1:
            terms = algebra.call("multiply", x.broadcast(extent), y.broadcast(extent))
            return algebra.call("add", zero, terms[0])
        total = algebra.unordered.call("add", total, _total(algebra, "add", terms))
    return rounded(algebra, "add", total)


def masked_total(algebra: Algebra, name: str, mask: Tensor, x: Tensor, neutral: Array) -> Tensor:
    """For each column of the mask, the total of the rows of `x` that it marks. Not yet rounded."""
    (count, columns), rest = mask.shape, x.shape[1:]
    shape, width = (columns, *rest), prod(rest)
    is_linear = name == "add" and algebra.terms is None and count * columns * width > _MOST_TERMS
    if is_linear and not mask.is_known:
        algebra.budget.spend(prod(mask.lanes) * count * columns + prod(x.lanes) * count * width)
        (weights,) = _spread(algebra, mask.transpose([1, 0]))
        matrix = _spread(algebra, x.reshape((count, width)))
        if total := algebra.family(x.dtype).weighted_total(weights, matrix):
            return Tensor((columns, width), x.dtype, total).reshape(shape)
    totals, step = [], max(1, _TERMS_AT_ONCE // prod(shape))
    for start in range(0, count, step):
        marks, rows = mask[start : start + step], x[start : start + step]
        extent = marks.shape[0], *shape
        marks = marks.reshape((*marks.shape, *[1] * len(rest))).broadcast(extent)
        rows = rows.reshape((extent[0], 1, *rest)).broadcast(extent)
        terms = algebra.call("select", marks, rows, Tensor.known(neutral, extent))
        totals.append(_total(algebra, name, terms).reshape((1, *shape)))
    return _total(algebra, name, algebra.concatenate(totals))


def segment_totals(algebra: Algebra, name: str, x: Tensor, is_first: Array) -> Tensor:
    """Of each run of a vector, by halving the runs. Not yet rounded."""
    while not is_first.all():
        places = np.arange(len(is_first))
        is_even = (places - np.maximum.accumulate(places * is_first)) % 2 == 0
        second = np.flatnonzero(~is_even)
        pairs = algebra.unordered.call(name, x.along(0, second - 1), x.along(0, second))
        places[second - 1] = len(places) + np.arange(len(second))
        x, is_first = algebra.concatenate([x, pairs]).along(0, places[is_even]), is_first[is_even]
    return x


def merged(algebra: Algebra, name: str, init: Tensor, total: Tensor) -> Tensor:
    """Finishes a reduction whose `total` is not yet rounded."""
    if init.is_known and total.is_known:
        return algebra.call(name, init, total)
    if name == "multiply" and kind_of(total.dtype) == "complex":  # even a factor of 1 is a step
        return algebra.call(name, init, rounded(algebra, name, total))
    return rounded(algebra, name, algebra.unordered.call(name, init, total))


def rounded(algebra: Algebra, name: str, x: Tensor) -> Tensor:
    """Closes a reduction that `algebra.unordered` computed."""
    algebra.used.rounding |= rounds(name, x.dtype)
    if x.is_known or algebra.is_associative(name, x.dtype):
        return x
    parts = algebra.family(x.dtype).rounded(name, algebra.parts(x))
    return algebra.made((UNKNOWN_TERM,), x.shape, x.dtype, parts)


def _folds_numerically(algebra: Algebra, name: str, *operands: Tensor) -> bool:
    is_known = all(each.is_known for each in operands)
    return is_known and rounds(name, operands[0].dtype) and algebra.laws.rounds_constants


def _numeric(algebra: Algebra, values: Array, like: Tensor) -> Tensor:
    algebra.used.rounding = algebra.used.rounded_constants = True
    return Tensor.known(np.asarray(values).astype(like.dtype), like.shape)


def _total(algebra: Algebra, name: str, x: Tensor) -> Tensor:
    algebra.budget.spend(prod(x.lanes) * prod(x.shape))
    if name == "add" and x.shape[0] > 1 and kind_of(x.dtype) != "bool" and not x.is_known:
        if algebra.terms is None or x.shape[0] > _MOST_TERMS:
            if total := algebra.family(x.dtype).total(_spread(algebra, x), -len(x.shape)):
                return algebra.made((UNKNOWN_TERM,), x.shape[1:], x.dtype, total)
    while (half := x.shape[0] // 2) > 0:
        pairs = algebra.unordered.call(name, x[: 2 * half : 2], x[1::2])
        x = algebra.concatenate([pairs, x[-1:]]) if x.shape[0] % 2 else pairs
    return x[0]


def _prefixes(algebra: Algebra, name: str, x: Tensor) -> Tensor:
    """Brent and Kung's scan: the prefixes of the pairs give every second one."""
    length = x.shape[0]
    if length == 1:
        return x
    call = algebra.unordered.call
    odd = _prefixes(algebra, name, call(name, x[: length - 1 : 2], x[1::2]))
    pieces = [x[:1], *([call(name, odd[: (length - 1) // 2], x[2::2])] if length > 2 else []), odd]
    order = np.arange(length) // 2 + np.arange(length) % 2 * ((length + 1) // 2)
    return algebra.concatenate(pieces).along(0, order)


def _spread(algebra: Algebra, x: Tensor) -> Parts:
    return tuple(x.spread(part) for part in algebra.parts(x))
