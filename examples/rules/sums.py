"""Reduces and dots."""

from hloeval import Axes, Axis, PerAxis, ops, rule


@rule(reassociates=True)
def sum_of_concatenation(x, y, v, axis: Axis, axes: Axes):
    parts = ops.reduce(x, v, axes, ops.add) + ops.reduce(y, 0, axes, ops.add)
    return ops.reduce(ops.concatenate([x, y], axis), v, axes, ops.add), parts, axes.has(axis)


@rule
def maximum_of_concatenation(x, y, v, axis: Axis, axes: Axes):
    """Unlike a sum, a maximum may take its init value twice."""
    parts = ops.maximum(ops.reduce(x, v, axes, ops.maximum), ops.reduce(y, v, axes, ops.maximum))
    whole = ops.reduce(ops.concatenate([x, y], axis), v, axes, ops.maximum)
    return whole, parts, axes.has(axis) & ~x.is_complex


@rule(reassociates=True)
def sum_of_reverse(x, v, flipped: Axes, axes: Axes):
    total = ops.reduce(ops.reverse(x, flipped), v, axes, ops.add)
    return total, ops.reduce(x, v, axes, ops.add), flipped <= axes


@rule(reassociates=True)
def sum_of_zero_padding(x, v, low: PerAxis, high: PerAxis, axes: Axes):
    is_summed = (low.set(axes, 0) == 0) & (high.set(axes, 0) == 0) & (low >= 0) & (high >= 0)
    total = ops.reduce(ops.pad(x, 0, low, high), v, axes, ops.add)
    return total, ops.reduce(x, v, axes, ops.add), is_summed


@rule
def minimum_of_padding(x, v, low: PerAxis, high: PerAxis, axes: Axes):
    is_reduced = (low.set(axes, 0) == 0) & (high.set(axes, 0) == 0) & (low >= 0) & (high >= 0)
    least = ops.reduce(ops.pad(x, v, low, high), v, axes, ops.minimum)
    return least, ops.reduce(x, v, axes, ops.minimum), is_reduced & ~x.is_complex


@rule(reassociates=True)
def merge_sums(x, y, v, w, axes: Axes):
    apart = ops.reduce(x, v, axes, ops.add) + ops.reduce(y, w, axes, ops.add)
    return apart, ops.reduce(x + y, v + w, axes, ops.add), x.shape == y.shape


@rule
def slice_of_sum_of_rows(x, v, axes: Axes, s: PerAxis, e: PerAxis):
    rows = ops.slice(x, (x.shape * 0).set_others(axes, s), x.shape.set_others(axes, e))
    return ops.slice(ops.reduce(x, v, axes, ops.add), s, e), ops.reduce(rows, v, axes, ops.add)


@rule
def sum_of_nothing(x, v, axis: Axis):
    filled = ops.broadcast_in_dim(v, x.shape.without(axis))
    return ops.reduce(x, v, [axis], ops.add), filled, x.shape[axis] == 0


@rule
def dot_of_negations(x, y, dims: ops.DotDims):
    return ops.dot_general(-x, -y, dims), ops.dot_general(x, y, dims), x.is_integer


@rule
def transpose_of_product(x, y):
    return (x @ y).T, y.T @ x.T, (x.rank == 2) & (y.rank == 2)


@rule
def transpose_into_dot(x, y):
    direct = ops.dot_general(x, y, ops.DotDims((), (), (0,), (0,)))
    return x.T @ y, direct, (x.rank == 2) & (y.rank == 2)


@rule(reassociates=True)
def dot_of_reversals(x, y, i: Axis, j: Axis):
    dims = ops.DotDims((), (), (i,), (j,))
    reversed_ = ops.dot_general(ops.reverse(x, [i]), ops.reverse(y, [j]), dims)
    return reversed_, ops.dot_general(x, y, dims)


@rule(reassociates=True)
def dot_of_concatenations(a, b, c, d, i: Axis, j: Axis):
    dims = ops.DotDims((), (), (i,), (j,))
    whole = ops.dot_general(ops.concatenate([a, b], i), ops.concatenate([c, d], j), dims)
    parts = ops.dot_general(a, c, dims) + ops.dot_general(b, d, dims)
    return whole, parts, a.shape[i] == c.shape[j]


@rule
def rows_of_product(x, y, s: PerAxis, e: PerAxis):
    rows = ops.slice(x, (s[0], 0), (e[0], x.shape[1]))
    columns = ops.slice(y, (0, s[1]), (y.shape[0], e[1]))
    return ops.slice(x @ y, s, e), rows @ columns, (x.rank == 2) & (y.rank == 2)
