"""Identities on elements. Each says on which types, or under what assumption, it holds."""

from hloeval import ops, rule


@rule
def subtract_negation(x, y):
    return x - ops.negate(y), x + y


@rule
def product_of_negations(x, y):
    return ops.negate(x) * ops.negate(y), x * y, ~x.is_complex


@rule
def abs_of_abs(x):
    return abs(abs(x)), abs(x), ~x.is_complex


@rule
def double_by_adding(x):
    return x * 2, x + x, ~x.is_complex


@rule
def not_of_not(x):
    return ops.not_(ops.not_(x)), x


@rule
def de_morgan(x, y):
    return ~x & ~y, ~(x | y)


@rule
def absorb_or(x, y):
    return x & (x | y), x


@rule
def xor_twice(x, y):
    return (x ^ y) ^ y, x


@rule
def cancel_addend(x, y):
    return (x + y) - y, x, x.is_integer


@rule
def factor_integers(x, y, z):
    return x * y + x * z, x * (y + z), x.is_integer


@rule
def negate_comparison(x, y):
    """Of floats, a NaN is neither less nor at least."""
    return ~(x < y), x >= y, x.is_integer


@rule
def select_on_negation(p, x, y):
    return ops.select(~p, x, y), ops.select(p, y, x)


@rule
def select_twice(p, x, y, z):
    return ops.select(p, ops.select(p, x, y), z), ops.select(p, x, z)


@rule
def select_the_larger(x, y):
    return ops.select(x > y, x, y), ops.maximum(x, y), x.is_integer


@rule
def clamp_from_bounds(low, x, high):
    return ops.minimum(ops.maximum(x, low), high), ops.clamp(low, x, high), x.is_integer


@rule
def abs_of_nonnegative(x):
    return abs(x), x, x.is_signed & (x >= 0)


@rule
def real_of_complex(x, y):
    return ops.real(ops.complex(x, y)), x


@rule(assumes="no-wrap")
def compare_difference(x, y):
    return x - y < 0, x < y, x.is_signed


@rule(assumes="no-signed-zeros")
def add_zero(x):
    return x + 0, x
