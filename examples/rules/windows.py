"""Dynamic slices and updates. A start that is annotated `PerAxis` matches only constants."""

from hloeval import PerAxis, Permutation, ops, rule


@rule
def dynamic_slice_of_all(x, start):
    return ops.dynamic_slice(x, start, x.shape), x


@rule
def dynamic_slice_at_a_constant(x, start: PerAxis, sizes: PerAxis):
    corner = ops.clamp(0, start, x.shape - sizes)
    return ops.dynamic_slice(x, start, sizes), ops.slice(x, corner, corner + sizes)


@rule
def dynamic_slice_of_slice(x, s: PerAxis, e: PerAxis, start, sizes: PerAxis):
    direct = ops.dynamic_slice(x, ops.clamp(0, start, e - s - sizes) + s, sizes)
    return ops.dynamic_slice(ops.slice(x, s, e), start, sizes), direct


@rule(assumes="in-bounds")
def slice_of_dynamic_slice(x, start, sizes: PerAxis, s: PerAxis, e: PerAxis):
    direct = ops.dynamic_slice(x, start + s, e - s)
    return ops.slice(ops.dynamic_slice(x, start, sizes), s, e), direct


@rule
def dynamic_slice_of_transpose(x, p: Permutation, start, sizes: PerAxis):
    narrow = ops.dynamic_slice(x, start[p.inverse()], sizes[p.inverse()])
    return ops.dynamic_slice(ops.transpose(x, p), start, sizes), ops.transpose(narrow, p)


@rule
def dynamic_slice_of_splat(v, shape: PerAxis, start, sizes: PerAxis):
    window = ops.dynamic_slice(ops.broadcast_in_dim(v, shape), start, sizes)
    return window, ops.broadcast_in_dim(v, sizes)


@rule
def read_what_was_written(x, update, start):
    written = ops.dynamic_update_slice(x, update, start)
    return ops.dynamic_slice(written, start, update.shape), update


@rule
def write_what_was_read(x, start, sizes: PerAxis):
    return ops.dynamic_update_slice(x, ops.dynamic_slice(x, start, sizes), start), x


@rule
def overwrite(x, old, new, start):
    twice = ops.dynamic_update_slice(ops.dynamic_update_slice(x, old, start), new, start)
    return twice, ops.dynamic_update_slice(x, new, start), old.shape == new.shape


@rule
def update_of_splat_as_pad(v, shape: PerAxis, update, start: PerAxis):
    low = ops.clamp(0, start, shape - update.shape)
    written = ops.dynamic_update_slice(ops.broadcast_in_dim(v, shape), update, start)
    return written, ops.pad(update, v, low, shape - update.shape - low)


@rule
def select_of_update(p, x, update, start):
    old = ops.dynamic_slice(x, start, update.shape)
    guarded = ops.dynamic_update_slice(x, ops.select(p, update, old), start)
    return ops.select(p, ops.dynamic_update_slice(x, update, start), x), guarded, p.rank == 0
