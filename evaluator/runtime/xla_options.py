"""XLA's options as plain data. Imports no JAX."""

from dataclasses import dataclass
from typing import TypeAlias

XlaValue: TypeAlias = str | bool | int | float
XlaOptions: TypeAlias = tuple[tuple[str, XlaValue], ...]
"""The items of `compiler_options` of `jax.jit`, sorted by name."""


@dataclass(frozen=True)
class Compiler:
    """Which XLA compiles a module, and how it is set."""

    options: XlaOptions = ()
    flags: tuple[tuple[str, str], ...] = ()
    """Added to XLA_FLAGS, which a process reads only once."""
    python: str | None = None
    """The interpreter of another environment, whose jaxlib it is."""

    @property
    def needs_process(self) -> bool:
        return bool(self.flags) or self.python is not None
