"""Builders of StableHLO ops, for patterns and rules. docs/passes.md lists them."""

from hloeval.passes.core.ops import *  # noqa: F403
from hloeval.passes.core.ops import __all__ as __all__
