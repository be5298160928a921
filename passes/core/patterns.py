"""Patterns, and the passes made of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

from hloeval.passes.core.graph import Op
from hloeval.passes.core.module import Module
from hloeval.passes.core.rewriter import Rewriter

Rewrite: TypeAlias = Callable[[Op, Rewriter], None]


@dataclass(frozen=True)
class Pattern:
    name: str
    summary: str
    op_names: frozenset[str]
    """Empty for a pattern that looks at every op."""
    rewrite: Rewrite
    any_types: bool = False
    """It also takes ops with tokens, tuples or dynamic shapes."""

    def __call__(self, op: Op, rewriter: Rewriter) -> None:
        self.rewrite(op, rewriter)

    def as_pass(self) -> "Pass":
        return Pass(self.name, self.summary, (self,))


@dataclass(frozen=True)
class NoOptions:
    pass


@dataclass(frozen=True)
class Pass:
    name: str
    summary: str
    patterns: tuple[Pattern, ...]
    options: type[Any] = NoOptions
    """A dataclass whose fields all have defaults."""
    aliases: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    """Passes that run before and after it."""
    revisits: bool = True
    """What a rewrite touched is tried again at once, not only after the passes that it needs."""
    finish: Callable[[Module], None] | None = None


def matches(*op_names: str, any_types: bool = False) -> Callable[[Rewrite], Pattern]:
    """Make a pattern of a function, named after it and described by its first line."""

    def decorate(rewrite: Rewrite) -> Pattern:
        summary = (rewrite.__doc__ or "").strip().partition("\n")[0]
        return Pattern(rewrite.__name__, summary, frozenset(op_names), rewrite, any_types)

    return decorate
