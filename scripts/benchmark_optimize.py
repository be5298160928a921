"""Compares the cost of one call of `hloeval.optimize(f)` with that of `jax.jit(f)`.

Usage: .venv/bin/python scripts/benchmark_optimize.py
"""

import sys
import time
from statistics import median

import jax
import jax.numpy as jnp

import hloeval

CALLS, ROUNDS, MOST_EXTRA_MICROSECONDS = 2000, 21, 10


def tiny(x):
    return x[0] + x[1] + x[2] + x[3]


def with_pytrees(tree):
    return {name: tiny(x) for name, x in tree.items()}


def microseconds(function, argument) -> float:
    start = time.perf_counter()
    for _ in range(CALLS):
        jax.block_until_ready(function(argument))
    return (time.perf_counter() - start) / CALLS * 1e6


def main() -> int:
    extras = []
    for function, argument in (
        (tiny, jnp.ones(4)),
        (with_pytrees, {name: jnp.ones(4) for name in "abcdefgh"}),
    ):
        sides = jax.jit(function), hloeval.optimize(function, force=True)
        rounds = [[microseconds(side, argument) for side in sides] for _ in range(ROUNDS + 1)]
        jitted, optimized = map(median, zip(*rounds[1:], strict=True))  # the first one compiles
        extras.append(optimized - jitted)
        print(
            f"{function.__name__}: jax.jit {jitted:.1f} us, hloeval.optimize {optimized:.1f} us, "
            f"extra {extras[-1]:+.1f} us (target: at most {MOST_EXTRA_MICROSECONDS})"
        )
    return int(max(extras) > MOST_EXTRA_MICROSECONDS)


if __name__ == "__main__":
    sys.exit(main())
