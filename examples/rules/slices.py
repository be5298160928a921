"""Slices, pads and concatenations."""

from hloeval import Axis, PerAxis, ops, rule


@rule
def whole_slice(x):
    return ops.slice(x, 0, x.shape), x


@rule
def slice_of_slice(x, s: PerAxis, e: PerAxis, t: PerAxis, f: PerAxis):
    return ops.slice(ops.slice(x, s, e), t, f), ops.slice(x, s + t, s + f)


@rule
def strided_slice_of_slice(x, s: PerAxis, e: PerAxis, t: PerAxis, f: PerAxis, step: PerAxis):
    return ops.slice(ops.slice(x, s, e), t, f, step), ops.slice(x, s + t, s + f, step)


@rule
def stride_of_one_element(x, s: PerAxis, e: PerAxis, step: PerAxis):
    return ops.slice(x, s, e, step), ops.slice(x, s, e), (e - s <= 1) & (step > 1).any()


@rule
def slice_of_sum(x, y, s: PerAxis, e: PerAxis):
    return ops.slice(x + y, s, e), ops.slice(x, s, e) + ops.slice(y, s, e)


@rule
def slice_of_conversion(x, dtype, s: PerAxis, e: PerAxis):
    narrow = ops.convert(ops.slice(x, s, e), dtype)
    return ops.slice(ops.convert(x, dtype), s, e), narrow, x.is_integer


@rule
def slice_of_select(p, x, y, s: PerAxis, e: PerAxis):
    narrow = ops.select(ops.slice(p, s, e), ops.slice(x, s, e), ops.slice(y, s, e))
    return ops.slice(ops.select(p, x, y), s, e), narrow, p.rank == x.rank


@rule
def slice_undoes_pad(x, v, low: PerAxis, high: PerAxis, s: PerAxis, e: PerAxis):
    is_inside = (s >= low) & (e <= low + x.shape)
    return ops.slice(ops.pad(x, v, low, high), s, e), ops.slice(x, s - low, e - low), is_inside


@rule
def slice_of_padding(x, v, low: PerAxis, high: PerAxis, s: PerAxis, e: PerAxis):
    is_outside = ((e <= low) | (s >= low + x.shape)).any()
    return ops.slice(ops.pad(x, v, low, high), s, e), ops.broadcast_in_dim(v, e - s), is_outside


@rule
def slice_into_pad(x, v, low: PerAxis, high: PerAxis, s: PerAxis, e: PerAxis):
    return ops.slice(ops.pad(x, v, low, high), s, e), ops.pad(x, v, low - s, e - low - x.shape)


@rule
def slice_of_first(x, y, axis: Axis, s: PerAxis, e: PerAxis):
    whole = ops.concatenate([x, y], axis)
    return ops.slice(whole, s, e), ops.slice(x, s, e), e[axis] <= x.shape[axis]


@rule
def slice_of_second(x, y, axis: Axis, s: PerAxis, e: PerAxis):
    n = x.shape[axis]
    second = ops.slice(y, s.set(axis, s[axis] - n), e.set(axis, e[axis] - n))
    return ops.slice(ops.concatenate([x, y], axis), s, e), second, s[axis] >= n


@rule
def slice_across_the_seam(x, y, axis: Axis, s: PerAxis, e: PerAxis):
    n = x.shape[axis]
    first = ops.slice(x, s, e.set(axis, n))
    second = ops.slice(y, s.set(axis, 0), e.set(axis, e[axis] - n))
    both = ops.concatenate([first, second], axis)
    return ops.slice(ops.concatenate([x, y], axis), s, e), both, (s[axis] < n) & (n < e[axis])


@rule
def idle_pad(x, v):
    return ops.pad(x, v, 0, 0), x


@rule
def crop_as_slice(x, v, low: PerAxis, high: PerAxis):
    return ops.pad(x, v, low, high), ops.slice(x, -low, x.shape + high), (low <= 0) & (high <= 0)


@rule
def pad_of_pad(x, v, a: PerAxis, b: PerAxis, c: PerAxis, d: PerAxis):
    """What the first has cropped, the second must not bring back."""
    is_kept = ((a >= 0) | (c <= 0)) & ((b >= 0) | (d <= 0))
    return ops.pad(ops.pad(x, v, a, b), v, c, d), ops.pad(x, v, a + c, b + d), is_kept


@rule
def pad_of_dilation(x, v, gap: PerAxis, low: PerAxis, high: PerAxis):
    return ops.pad(ops.pad(x, v, 0, 0, gap), v, low, high), ops.pad(x, v, low, high, gap)


@rule
def pad_of_nothing(x, v, low: PerAxis, high: PerAxis):
    filled = ops.broadcast_in_dim(v, low + x.shape + high)
    return ops.pad(x, v, low, high), filled, (x.shape == 0).any()


@rule
def pad_of_its_own_value(v, shape: PerAxis, low: PerAxis, high: PerAxis):
    padded = ops.pad(ops.broadcast_in_dim(v, shape), v, low, high)
    return padded, ops.broadcast_in_dim(v, low + shape + high)


@rule
def negate_before_pad(x, v, low: PerAxis, high: PerAxis, gap: PerAxis):
    return -ops.pad(x, v, low, high, gap), ops.pad(-x, -v, low, high, gap)


@rule
def sum_of_pads(x, y, v, w, low: PerAxis, high: PerAxis):
    return ops.pad(x, v, low, high) + ops.pad(y, w, low, high), ops.pad(x + y, v + w, low, high)


@rule
def sum_with_padding(x, y, low: PerAxis, high: PerAxis):
    inner = x + ops.slice(y, low, low + x.shape)
    is_wider = (low >= 0) & (high >= 0) & x.is_integer
    return ops.pad(x, 0, low, high) + y, ops.dynamic_update_slice(y, inner, low), is_wider


@rule
def concatenate_nothing(x, y, axis: Axis):
    return ops.concatenate([x, y], axis), x, y.shape[axis] == 0


@rule
def concatenate_one(x, axis: Axis):
    return ops.concatenate([x], axis), x


@rule
def flatten_concatenation(x, y, z, axis: Axis):
    nested = ops.concatenate([ops.concatenate([x, y], axis), z], axis)
    return nested, ops.concatenate([x, y, z], axis)


@rule
def join_slices(x, axis: Axis, s: PerAxis, e: PerAxis, t: PerAxis, f: PerAxis):
    pieces = ops.concatenate([ops.slice(x, s, e), ops.slice(x, t, f)], axis)
    return pieces, ops.slice(x, s, f), t == s.set(axis, e[axis])


@rule
def concatenation_as_pad(x, v, shape: PerAxis, axis: Axis):
    joined = ops.concatenate([x, ops.broadcast_in_dim(v, shape)], axis)
    return joined, ops.pad(x, v, 0, (shape * 0).set(axis, shape[axis]))


@rule
def concatenate_negations(x, y, axis: Axis):
    return ops.concatenate([-x, -y], axis), -ops.concatenate([x, y], axis)


@rule
def product_of_concatenations(a, b, c, d, axis: Axis):
    whole = ops.concatenate([a, b], axis) * ops.concatenate([c, d], axis)
    return whole, ops.concatenate([a * c, b * d], axis), a.shape[axis] == c.shape[axis]
