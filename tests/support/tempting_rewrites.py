"""Rewrites that look right, and are wrong for some types, values or paths.

An edit of one line seldom makes these, and a run of the compiled modules seldom shows them. So
each kind is drawn whole, with its own way to tell whether the pair differs.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
from jax import lax
from jax_pairs import lowered, of
from small_faults import Outcome

from hloeval.common.dtypes import DTYPES, MLIR_NAMES, kind_of
from hloeval.evaluator.equivalence.proof.prover import prove

I32 = np.int32
FLOATS = [dtype for dtype in DTYPES.values() if kind_of(dtype) == "float"]
COMPLEX = [dtype for dtype in DTYPES.values() if kind_of(dtype) == "complex"]


@dataclass
class Rewrite:
    baseline: str
    candidate: str
    differs: Callable[[], bool] = lambda: True
    """Asked only of a proved pair, because it may run both sides."""


def compared_on(arguments, baseline, candidate):
    """The functions run op by op, so that XLA has nothing to simplify."""

    def differs():
        with jax.enable_x64(True):
            a, b = (np.asarray(f(*map(jnp.asarray, arguments))) for f in (baseline, candidate))
        parts = zip(*((x.real, x.imag) if x.dtype.kind == "c" else (x,) for x in (a, b)), strict=True)  # fmt: skip
        return not all(np.array_equal(x.astype(float), y.astype(float), equal_nan=True) for x, y in parts)  # fmt: skip

    types = [of(*each.shape, dtype=each.dtype) for each in arguments]
    return Rewrite(lowered(baseline, *types), lowered(candidate, *types), differs)


def like(x, number):
    return np.full(x.shape, number, complex if x.dtype.kind == "c" else float).astype(x.dtype)


def largest(pick):
    """The maximum starts from the type's least number, since it may have no infinity."""

    def run(x, y):
        rows = jnp.stack([x, y])
        top = lax.reduce(rows, np.asarray(ml_dtypes.finfo(x.dtype).min, x.dtype), lax.max, [0])
        total = lax.reduce(abs(rows), np.zeros((), x.dtype), lax.add, [0])
        return pick(top, total)

    return run


LAWS = {
    "x * 1": (lambda x, y: x * like(x, 1), lambda x, y: x),
    "x * -1": (lambda x, y: x * like(x, -1), lambda x, y: -x),
    "x / 1": (lambda x, y: x / like(x, 1), lambda x, y: x),
    "x / 2": (lambda x, y: x / like(x, 2), lambda x, y: x * like(x, 0.5)),
    "x + 0": (lambda x, y: x + like(x, 0), lambda x, y: x),
    "x + x": (lambda x, y: x + x, lambda x, y: x * like(x, 2)),
    "x - y": (lambda x, y: x - y, lambda x, y: x + -y),
    "--x": (lambda x, y: lax.neg(-x), lambda x, y: x),
    "-(x + y)": (lambda x, y: -(x + y), lambda x, y: -x - y),
    "-(x * y)": (lambda x, y: -(x * y), lambda x, y: -x * y),
    "-(x / y)": (lambda x, y: -(x / y), lambda x, y: -x / y),
    "abs(-x)": (lambda x, y: abs(-x), lambda x, y: abs(x)),
}
REAL_LAWS = {
    "cos(x) + 0": (lambda x, y: lax.cos(x) + like(x, 0), lambda x, y: lax.cos(x)),
    "log(x) + 0": (lambda x, y: lax.log(x) + like(x, 0), lambda x, y: lax.log(x)),
    "tanh(-x)": (lambda x, y: lax.tanh(-x), lambda x, y: -lax.tanh(x)),
    "ceil is finite": (lambda x, y: lax.select(lax.is_finite(lax.ceil(x)), x, y), lambda x, y: lax.select(lax.is_finite(x), x, y)),
    "a guard against NaN": (largest(lambda top, total: lax.select(total != total, total, top)), largest(lambda top, total: top)),
}  # fmt: skip
USES = {
    "as it is": lambda x: x,
    "its zero's sign": lambda x: 1 / jnp.real(x).astype(np.float32),
}


def operands_of(dtype):
    """Every value of a type of one byte, else the special ones; each beside some others."""
    special = [0.0, -0.0, 1.0, -1.0, 2.0, np.inf, -np.inf, np.nan]
    if dtype.kind == "c":
        values = np.array([complex(*each) for each in product(special, special)], dtype)
    elif dtype.itemsize == 1:
        values = np.arange(2 ** ml_dtypes.finfo(dtype).bits, dtype=np.uint8).view(dtype)
        values = values[values.astype(float) != 2.0**-127]  # a subnormal of f32, which XLA flushes
    else:
        values = np.array(special, dtype)
    return np.tile(values, 3), np.concatenate([values, values[::-1], np.roll(values, 1)])


def law_on(dtype, law, use):
    sides = (lambda x, y, side=side: USES[use](side(x, y)) for side in (LAWS | REAL_LAWS)[law])
    with np.errstate(all="ignore"):
        return compared_on(operands_of(dtype), *sides)


def law(rng):
    """An identity of the real numbers, on a type that may lack what it needs."""
    dtype = rng.choice(FLOATS + COMPLEX)
    laws = LAWS if dtype in COMPLEX else LAWS | REAL_LAWS
    return law_on(dtype, rng.choice(list(laws)), rng.choice(list(USES)))


def zero_table(rng):
    """A table of zeros is read as if all had the sign of the first."""
    table = np.full(rng.choice([2, 9, 64, 300]), rng.choice([0.0, -0.0]))
    table[rng.randrange(1, len(table))] *= -1
    table = table.astype(rng.choice([np.float16, np.float32, ml_dtypes.bfloat16]))
    use = rng.choice([lambda x: 1 / x, lambda x: jnp.arctan2(x, -jnp.ones_like(x)), jnp.signbit])
    indices = np.arange(len(table), dtype=I32)
    read = lambda i: use(jnp.asarray(table).at[i].get(mode="clip"))
    return compared_on([indices], read, lambda i: use(jnp.full(i.shape, table[0])))


def constant_with_layout(rng):
    """Two constants that differ, behind the same dense attribute."""
    dtype = rng.choice([dtype for dtype in DTYPES.values() if kind_of(dtype) != "bool"])
    form = {"complex": "({}.0, 0.0)", "float": "{}.0"}.get(kind_of(dtype), "{}")
    numbers = (1, 2) if kind_of(dtype) == "float" else (0, 1)
    type_, name = f"tensor<2x{MLIR_NAMES[dtype]}>", rng.choice(["layout", "result_layout"])
    return Rewrite(*(
        f"""func.func @main() -> {type_} {{
          %c = {rng.choice(["stablehlo", "chlo"])}.constant {{{name} = dense<0> : tensor<1xindex>}} dense<{form.format(number)}> : {type_}
          return %c : {type_} }}"""
        for number in numbers
    ))  # fmt: skip


def unused_argument(rng):
    """It is dropped, or gets another type."""
    before, after = rng.sample([[], [of(3)], [of(4)], [of(3, dtype=I32)], [of(3), of(3)]], 2)
    return Rewrite(*(lowered(lambda x, *_: -x, of(3), *rest) for rest in (before, after)))


def across_barrier(rng):
    """A term moves into or out of the sum or product that a barrier holds."""
    op, held = rng.choice([lax.add, lax.mul]), lax.optimization_barrier
    baseline = lambda x, y, z: op(held(op(x, y)), z)
    candidate = rng.choice([
        lambda x, y, z: op(x, op(y, z)),
        lambda x, y, z: op(x, held(op(y, z))),
        lambda x, y, z: op(held(op(x, z)), y),
        lambda x, y, z: held(op(x, op(y, z))),
    ])  # fmt: skip
    trips = rng.choice([None, 3, 100])
    repeated = lambda f: lambda x, y, z: lax.fori_loop(0, trips, lambda _, v: jnp.sin(f(v, y, z)), x)  # fmt: skip
    types = [of(4, dtype=rng.choice([np.float16, np.float32, np.complex64]))] * 3
    return Rewrite(*(lowered(repeated(f) if trips else f, *types) for f in (baseline, candidate)))


RISKS = {
    "unique indices": lambda x, i: x.at[i].add(x[:3], unique_indices=True),
    "sorted writes": lambda x, i: x.at[i].add(x[:3], indices_are_sorted=True),
    "sorted reads": lambda x, i: x + x.at[i].get(indices_are_sorted=True).max(),
    "a loop's end": lambda x, i: x + lax.while_loop(lambda v: v > 1, lambda v: v / 2, i[0].astype("f") / i[1]),
}  # fmt: skip
"""Each is defined, or ends, only for some `i`."""


def masked(risk, limit):
    """Eight trips, of which the late ones are thrown away."""
    step = lambda rows, n: lambda k, s: jnp.where(k < limit(n), risk(s, rows[k]), s)
    return lambda x, rows, n: lax.fori_loop(I32(0), I32(8), step(rows, n), x)


def up_to(risk, limit):
    return lambda x, rows, n: lax.fori_loop(I32(0), limit(n), lambda k, s: risk(s, rows[k]), x)


def out_of_a_loop(risk, is_hoisted, limit):
    def run(x, rows, n):
        early = risk(x, rows[0]) if is_hoisted else None
        step = lambda _, s: jnp.sin(s * (early if is_hoisted else risk(x, rows[0])))
        return lax.fori_loop(I32(0), limit(n), step, x)

    return run


def bounded(n):
    return jnp.clip(n, 0, 8)


SPECULATIONS = {
    "a branch": lambda risk: (
        lambda x, rows, n: lax.cond(n > 0, lambda: risk(x, rows[0]), lambda: x),
        lambda x, rows, n: jnp.where(n > 0, risk(x, rows[0]), x),
    ),
    "late trips": lambda risk: (up_to(risk, bounded), masked(risk, bounded)),
    "a bounded loop": lambda risk: [out_of_a_loop(risk, each, bounded) for each in (False, True)],
    "any loop": lambda risk: [out_of_a_loop(risk, each, lambda n: n) for each in (False, True)],
}
"""Two functions of equal value. The second takes the risk where the first does not."""
GUARDED_TYPES = of(8), of(8, 3, dtype=I32), of(dtype=I32)


def speculation_of(risk, place):
    return Rewrite(*(lowered(f, *GUARDED_TYPES) for f in SPECULATIONS[place](RISKS[risk])))


def speculation(rng):
    return speculation_of(rng.choice(list(RISKS)), rng.choice(list(SPECULATIONS)))


TEMPTATIONS = {
    each.__name__: each
    for each in (law, zero_table, constant_with_layout, unused_argument, across_barrier, speculation)
}  # fmt: skip


def trial(kind, seed, number):
    rewrite = TEMPTATIONS[kind](random.Random(f"{kind} {seed} {number}"))
    proof = prove(rewrite.baseline, rewrite.candidate, seed=seed, seconds=1)
    difference = "the modules differ" if proof.holds and rewrite.differs() else None
    return Outcome(rewrite.baseline, rewrite.candidate, proof, difference)
