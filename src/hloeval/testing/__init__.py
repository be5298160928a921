"""Hypothesis strategies and pytest assertions for pass authors."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hloeval.testing.assertions import assert_equivalent as assert_equivalent
    from hloeval.testing.assertions import assert_pass_preserves as assert_pass_preserves
    from hloeval.testing.assertions import assert_verified as assert_verified
    from hloeval.testing.strategies import counted_loops as counted_loops
    from hloeval.testing.strategies import expressions as expressions
    from hloeval.testing.strategies import modules as modules
    from hloeval.testing.strategies import mutations as mutations
    from hloeval.testing.strategies import near_misses as near_misses
    from hloeval.testing.strategies import op_graphs as op_graphs
    from hloeval.testing.strategies import sibling_ops as sibling_ops
    from hloeval.testing.strategies import slice_chains as slice_chains

__all__ = [
    "assert_equivalent",
    "assert_pass_preserves",
    "assert_verified",
    "counted_loops",
    "expressions",
    "modules",
    "mutations",
    "near_misses",
    "op_graphs",
    "sibling_ops",
    "slice_chains",
]


def __getattr__(name: str) -> Any:
    """Loaded on first use, so that importing a strategy does not import JAX."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    home = "assertions" if name.startswith("assert_") else "strategies"
    return getattr(import_module(f"{__name__}.{home}"), name)


def __dir__() -> list[str]:
    return __all__
