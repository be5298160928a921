"""Prefix scans, and sums of products as dots, which need no large intermediate."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from hloeval.ir import ops, traits
from hloeval.ir.attributes import DotDims
from hloeval.ir.builders import build, reductions, slices, views
from hloeval.ir.drafts import remake
from hloeval.ir.graph import Op, Value
from hloeval.ir.ops.basic import free_dims
from hloeval.ir.ops.numerics import dot_shape
from hloeval.ir.types import Type

_FACTOR_LIMIT = 6


class Factor(NamedTuple):
    """A tensor whose dimensions longer than 1 carry labels, as in an einsum."""

    value: Value
    labels: dict[int, int]
    """Label to dimension."""


def running_total(combiner: str, value: Value) -> Value:
    """The inclusive prefix scan along the first dimension."""
    count, rest = value.shape[0], value.rank - 1
    init = build.full((), reductions.neutral(combiner, value.dtype), value.dtype)
    body, window = reductions.combining_block(combiner, value.dtype), (count, *[1] * rest)
    padding = ((count - 1, 0), *[(0, 0)] * rest)
    scan: Value = ops.reduce_window(value, init, body, window, padding=padding)
    return scan


def delayed(first: Value, values: Value) -> Value:
    """`first`, then all but the last of `values`."""
    earlier = slices.cut_dim(values, 0, range(values.shape[0] - 1))
    return slices.concatenate([views.insert_dim(first, 0), earlier], 0)


def contraction(
    precision: str, value: Value, dims: Sequence[int], shared_only: bool = False
) -> Value | None:
    """The sum as a dot. With `shared_only`, only if the dot reuses elements of an operand."""
    summed = {dim for dim in dims if value.shape[dim] > 1}
    kept = free_dims(value.rank, dims)
    source, labels = _labelled(value, {dim: dim for dim in range(value.rank)})
    if not summed or not summed <= labels.keys() or not _can_dot(value) or source.user_count > 1:
        return None
    sizes = dict(enumerate(value.shape))
    if negation := source.made_by("stablehlo.negate"):
        inner = _spread(Factor(negation.operands[0], labels), list(sizes), sizes)
        found = contraction(precision, inner, dims, shared_only)
        return found and ops.negate(found)
    if mask := source.made_by(traits.SELECT):
        return _masked(precision, mask, labels, sizes, dims, shared_only)
    template = source.made_by(traits.DOT)
    if template is not None:
        sides = _dot_operands(template, labels, sizes)
    else:
        sides = _two_sides(_factors(source, labels), summed, sizes)
    if sides is None or not all(summed <= side.labels.keys() for side in sides):
        return None
    lhs, rhs = sides
    shared = [label for label in lhs.labels if label in rhs.labels]
    batch = [label for label in shared if label in kept]
    if len(shared) == len(lhs.labels) == len(rhs.labels) and (batch or shared_only):
        return None
    product = _dot(
        precision, lhs, rhs, batch, [label for label in shared if label not in kept], template
    )
    return _spread(product, kept, sizes)


def _masked(
    precision: str,
    select: Op,
    labels: dict[int, int],
    sizes: dict[int, int],
    dims: Sequence[int],
    shared_only: bool,
) -> Value | None:
    """sum(select(p, a * b, 0)) -> select(p, dot(a, b), 0), if p is the same for all terms."""
    test, *branches = (
        _spread(Factor(operand, labels if operand.rank else {}), list(sizes), sizes)
        for operand in select.operands
    )
    is_zero = [branch.splat == 0 for branch in branches]
    if is_zero.count(True) != 1 or not all(views.repeats_along(test, dim) for dim in dims):
        return None
    if (
        product := contraction(precision, branches[is_zero.index(False)], dims, shared_only)
    ) is None:
        return None
    zeros = build.full(product.shape, 0, product.dtype)
    return ops.select(
        views.drop_dims(test, dims), *(zeros if zero else product for zero in is_zero)
    )


def dot_with_ones(precision: str, value: Value, dims: Sequence[int]) -> Value | None:
    if not _can_dot(value) or value.dtype.kind == "c":  # (inf + 0j) * 1 has a NaN in it
        return None
    whole = _labelled(value, {dim: dim for dim in range(value.rank)})
    summed = [label for label in whole.labels if label in dims]
    if len(summed) != len(dims):
        return None
    ones = build.full(tuple(value.shape[label] for label in summed), 1, value.dtype)
    product = _dot(
        precision,
        whole,
        Factor(ones, {label: d for d, label in enumerate(summed)}),
        [],
        summed,
        None,
    )
    return _spread(product, free_dims(value.rank, dims), dict(enumerate(value.shape)))


def _can_dot(value: Value) -> bool:
    return value.dtype.kind in "iufc" or value.dtype.name == "bfloat16"


def _labelled(value: Value, labels: dict[int, int]) -> Factor:
    source, origins, _ = views.view_of(value)
    found = {label: origin for label, dim in labels.items() if (origin := origins[dim]) is not None}
    return Factor(source, dict(sorted(found.items(), key=lambda item: item[1])))


def _spread(factor: Factor, labels: Sequence[int], sizes: dict[int, int]) -> Value:
    dims = [factor.labels.get(label) for label in labels]
    return views.arrange(factor.value, dims, [sizes[label] for label in labels])


def _factors(product: Value, labels: dict[int, int]) -> list[Factor]:
    """A product is opened only as far as its factors are smaller than it."""
    op = product.made_by(traits.MULTIPLY)
    factors = [_labelled(operand, labels) for operand in op.operands] if op else []
    for _ in range(_FACTOR_LIMIT):
        for index, (value, own) in enumerate(factors):
            inner = value.made_by(traits.MULTIPLY)
            if inner and len(own) == len(labels) and value.user_count <= 1:
                others = factors[:index] + factors[index + 1 :]
                if any(len(other.labels) < len(labels) for other in others):
                    factors[index : index + 1] = [_labelled(part, own) for part in inner.operands]
                    break
    return factors


def _two_sides(
    factors: list[Factor], summed: set[int], sizes: dict[int, int]
) -> tuple[Factor, Factor] | None:
    """Multiply factors together until two are left, without making any of them larger."""
    factors = sorted(factors, key=lambda factor: -factor.value.size)
    while len(factors) > 2:
        small = factors.pop()
        hosts = [i for i, host in enumerate(factors) if small.labels.keys() <= host.labels.keys()]
        if not hosts:
            return None
        labels = list(factors[hosts[-1]].labels)
        parts = (_spread(factor, labels, sizes) for factor in (factors[hosts[-1]], small))
        factors[hosts[-1]] = Factor(
            reduce(build.multiply, parts), {l_: d for d, l_ in enumerate(labels)}
        )
    if len(factors) < 2:
        return None
    lhs, rhs = sorted(factors, key=lambda f: min(f.labels.keys() - summed, default=len(sizes)))
    return lhs, rhs


def _dot_operands(
    op: Op, labels: dict[int, int], sizes: dict[int, int]
) -> tuple[Factor, Factor] | None:
    if any(v.dtype != op.result.dtype or not v.size for v in op.operands):
        return None
    dims = op["dot_dimension_numbers"]
    of_result = iter(range(op.result.rank))
    named = {dim: label for label, dim in labels.items()}
    batch = [named.get(next(of_result)) for _ in dims.lhs_batching_dimensions]
    inner = range(len(sizes), len(sizes) + len(dims.lhs_contracting_dimensions))
    sides = []
    for operand, batching, contracting in (
        (op.operands[0], dims.lhs_batching_dimensions, dims.lhs_contracting_dimensions),
        (op.operands[1], dims.rhs_batching_dimensions, dims.rhs_contracting_dimensions),
    ):
        free = free_dims(operand.rank, batching, contracting)
        own = [*batch, *inner, *(named.get(next(of_result)) for _ in free)]
        pairs = sorted(zip((*batching, *contracting, *free), own, strict=True))
        found = {label: d for d, label in pairs if label is not None and operand.shape[d] > 1}
        sides.append(Factor(operand, found))
    return sides[0], sides[1]


def _dot(
    precision: str,
    lhs: Factor,
    rhs: Factor,
    batch: list[int],
    contracted: list[int],
    template: Op | None,
) -> Factor:
    a, b = (views.reshape(side.value, views.squeezed(side.value.shape)) for side in (lhs, rhs))
    left, right = list(lhs.labels), list(rhs.labels)
    dims = DotDims(
        *(tuple(map(side.index, group)) for group in (batch, contracted) for side in (left, right))
    )
    if template is None:
        product = ops.dot_general(a, b, dims, (precision, precision))
    else:
        type_ = Type(dot_shape(a.shape, b.shape, dims), a.dtype)
        product = remake(template, [a, b], [type_], dot_dimension_numbers=dims).result
    order = batch + [label for label in left + right if label not in batch + contracted]
    return Factor(product, {label: dim for dim, label in enumerate(order)})
