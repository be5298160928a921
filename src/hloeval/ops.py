"""Builders of StableHLO ops, for patterns and rules. docs/passes.md lists them."""

from hloeval.ir.ops import *  # noqa: F403
from hloeval.ir.ops import __all__ as __all__
