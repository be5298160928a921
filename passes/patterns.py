"""Moved to `hloeval.passes.core.patterns`."""

from hloeval.passes.core.patterns import Pattern as Pattern
