"""XLA's options as plain data. Imports no JAX."""

from typing import TypeAlias

XlaOptions: TypeAlias = tuple[tuple[str, str | bool | int], ...]
"""The items of `compiler_options` of `jax.jit`, sorted by name."""
