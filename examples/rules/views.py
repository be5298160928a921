"""Transposes, reversals, broadcasts, reshapes and iotas."""

from hloeval import Axes, Axis, PerAxis, Permutation, ops, rule


@rule
def transpose_of_transpose(x, p: Permutation, q: Permutation):
    return ops.transpose(ops.transpose(x, p), q), ops.transpose(x, p[q])


@rule
def transpose_and_back(x, p: Permutation, q: Permutation):
    return ops.transpose(ops.transpose(x, p), q), x, q == p.inverse()


@rule
def sum_of_transposes(x, y, p: Permutation):
    return ops.transpose(x, p) + ops.transpose(y, p), ops.transpose(x + y, p)


@rule
def slice_of_transpose(x, p: Permutation, s: PerAxis, e: PerAxis):
    narrow = ops.slice(x, s[p.inverse()], e[p.inverse()])
    return ops.slice(ops.transpose(x, p), s, e), ops.transpose(narrow, p)


@rule
def transpose_of_pad(x, v, low: PerAxis, high: PerAxis, p: Permutation):
    padded = ops.pad(ops.transpose(x, p), v, low[p], high[p])
    return ops.transpose(ops.pad(x, v, low, high), p), padded


@rule
def concatenate_transposes(x, y, p: Permutation, axis: Axis):
    pieces = ops.concatenate([ops.transpose(x, p), ops.transpose(y, p)], axis)
    return pieces, ops.transpose(ops.concatenate([x, y], p[axis]), p)


@rule
def reverse_of_transpose(x, p: Permutation, axes: Axes):
    return ops.reverse(ops.transpose(x, p), axes), ops.transpose(ops.reverse(x, p[axes]), p)


@rule
def reverse_and_back(x, axes: Axes):
    return ops.reverse(ops.reverse(x, axes), axes), x


@rule
def reverse_of_reverse(x, a: Axes, b: Axes):
    return ops.reverse(ops.reverse(x, a), b), ops.reverse(x, a ^ b)


@rule
def reverse_of_single_elements(x, axes: Axes):
    return ops.reverse(x, axes), x, x.shape.set(axes, 1) == x.shape


@rule
def slice_of_reverse(x, axes: Axes, s: PerAxis, e: PerAxis):
    narrow = ops.slice(x, s.set(axes, x.shape - e), e.set(axes, x.shape - s))
    return ops.slice(ops.reverse(x, axes), s, e), ops.reverse(narrow, axes)


@rule
def reverse_of_pad(x, v, low: PerAxis, high: PerAxis, axes: Axes):
    padded = ops.pad(ops.reverse(x, axes), v, low.set(axes, high), high.set(axes, low))
    return ops.reverse(ops.pad(x, v, low, high), axes), padded


@rule
def reverse_of_concatenation(x, y, axis: Axis, axes: Axes):
    swapped = ops.concatenate([ops.reverse(y, axes), ops.reverse(x, axes)], axis)
    return ops.reverse(ops.concatenate([x, y], axis), axes), swapped, axes.has(axis)


@rule
def maximum_of_reversals(x, y, axes: Axes):
    larger = ops.maximum(ops.reverse(x, axes), ops.reverse(y, axes))
    return larger, ops.reverse(ops.maximum(x, y), axes)


@rule
def broadcast_of_broadcast(x, inner: PerAxis, a: PerAxis, outer: PerAxis, b: PerAxis):
    twice = ops.broadcast_in_dim(ops.broadcast_in_dim(x, inner, a), outer, b)
    return twice, ops.broadcast_in_dim(x, outer, b[a])


@rule
def transpose_of_broadcast(x, shape: PerAxis, dims: PerAxis, p: Permutation):
    direct = ops.broadcast_in_dim(x, shape[p], p.inverse()[dims])
    return ops.transpose(ops.broadcast_in_dim(x, shape, dims), p), direct


@rule
def broadcast_of_transpose(x, p: Permutation, shape: PerAxis, dims: PerAxis):
    direct = ops.broadcast_in_dim(x, shape, dims[p.inverse()])
    return ops.broadcast_in_dim(ops.transpose(x, p), shape, dims), direct


@rule
def broadcast_as_transpose(x, shape: PerAxis, p: Permutation):
    is_as_large = shape[p] == x.shape
    turned = ops.broadcast_in_dim(x, shape, p)
    return turned, ops.transpose(x, p.inverse()), is_as_large & (turned.rank == x.rank)


@rule
def slice_of_broadcast(x, shape: PerAxis, dims: PerAxis, s: PerAxis, e: PerAxis):
    narrow = ops.broadcast_in_dim(ops.slice(x, s[dims], e[dims]), e - s, dims)
    return ops.slice(ops.broadcast_in_dim(x, shape, dims), s, e), narrow, shape[dims] == x.shape


@rule
def reverse_of_splat(v, shape: PerAxis, axes: Axes):
    return ops.reverse(ops.broadcast_in_dim(v, shape), axes), ops.broadcast_in_dim(v, shape)


@rule
def exponential_before_broadcast(x, shape: PerAxis, dims: PerAxis):
    wide = ops.exponential(ops.broadcast_in_dim(x, shape, dims))
    return wide, ops.broadcast_in_dim(ops.exponential(x), shape, dims)


@rule
def product_of_broadcasts(x, y, shape: PerAxis, dims: PerAxis):
    wide = ops.broadcast_in_dim(x, shape, dims) * ops.broadcast_in_dim(y, shape, dims)
    return wide, ops.broadcast_in_dim(x * y, shape, dims), x.shape == y.shape


@rule
def select_on_a_scalar(p, x, y, shape: PerAxis):
    return ops.select(ops.broadcast_in_dim(p, shape), x, y), ops.select(p, x, y)


@rule
def idle_reshape(x):
    return ops.reshape(x, x.shape), x


@rule
def reshape_of_reshape(x, inner: PerAxis, outer: PerAxis):
    return ops.reshape(ops.reshape(x, inner), outer), ops.reshape(x, outer)


@rule
def difference_of_reshapes(x, y, shape: PerAxis):
    reshaped = ops.reshape(x, shape) - ops.reshape(y, shape)
    return reshaped, ops.reshape(x - y, shape), x.shape == y.shape


@rule
def reshape_of_splat(v, inner: PerAxis, outer: PerAxis):
    return ops.reshape(ops.broadcast_in_dim(v, inner), outer), ops.broadcast_in_dim(v, outer)


@rule
def transpose_of_iota(shape: PerAxis, axis: Axis, dtype, p: Permutation):
    return ops.transpose(ops.iota(shape, axis, dtype), p), ops.iota(shape[p], p.index(axis), dtype)


@rule
def slice_of_iota(shape: PerAxis, axis: Axis, dtype, s: PerAxis, e: PerAxis):
    """A float does not hold every count, so the sum could round otherwise."""
    whole = ops.iota(shape, axis, dtype)
    return ops.slice(whole, s, e), ops.iota(e - s, axis, dtype) + s[axis], whole.is_integer


@rule
def iota_of_one(shape: PerAxis, axis: Axis, dtype):
    return ops.iota(shape, axis, dtype), 0, shape[axis] == 1


@rule
def reverse_of_iota(shape: PerAxis, axis: Axis, dtype, axes: Axes):
    rising = ops.iota(shape, axis, dtype)
    return ops.reverse(rising, axes), shape[axis] - 1 - rising, axes.has(axis) & rising.is_integer
