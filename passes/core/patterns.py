"""Patterns, and the passes made of them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from jaxlib.mlir import ir

from hloeval.ir.graph import Op
from hloeval.passes.core.rewriter import Rewriter

RewriteFunction: TypeAlias = Callable[[Op, Rewriter], None]
ModuleFunction: TypeAlias = Callable[[ir.Module], object]
Reassociates: TypeAlias = bool | Callable[[Op], bool]


@dataclass(frozen=True, eq=False)
class Pattern:
    name: str
    summary: str
    op_names: frozenset[str]
    """Empty for a pattern that looks at every op."""
    rewrite: RewriteFunction
    any_types: bool = False
    """It also takes ops with tokens, tuples or dynamic shapes."""
    reassociates: Reassociates = False
    """It reorders float arithmetic, so --strict-fp stops it: wherever it touches floats, or on
    the ops for which this function holds."""
    assumes: frozenset[str] = frozenset()
    """It is right only under these assumptions, and fires only if --assume names them all."""
    needs: tuple["Pass", ...] = ()
    """For when it runs as a pass of its own."""

    def __call__(self, op: Op, rewriter: Rewriter) -> None:
        self.rewrite(op, rewriter)

    @property
    def function(self) -> Callable[..., Any]:
        """What its author wrote: `rewrite`, or the function that a rule was traced from."""
        return getattr(self.rewrite, "function", self.rewrite)

    def as_pass(self) -> "Pass":
        return Pass(self.name, self.summary, (self,), needs=self.needs)


@dataclass(frozen=True)
class NoOptions:
    pass


@dataclass(frozen=True, eq=False)
class Pass:
    name: str
    summary: str
    patterns: tuple[Pattern, ...]
    options: type[Any] = NoOptions
    """A dataclass whose fields all have defaults."""
    aliases: tuple[str, ...] = ()
    needs: tuple["Pass", ...] = ()
    """Passes that run before it, and again after each of its runs that changed something."""
    revisits: bool = True
    """What a rewrite touched is tried again at once, not only after the passes that it needs."""
    looks_at: Literal["operands", "loop nest", "module"] = "module"
    """How far from an op its patterns look. An op is tried again only after a change there."""
    is_lowering: bool = False
    """It undoes the forms that other passes make or look for. So a named pipeline runs it once
    those have come to rest, and only where it pays, even under --force."""
    finish: Callable[[Rewriter], None] | None = None
    """Called after each run that changed something."""
    edit: ModuleFunction | None = None
    """A module pass has this in place of patterns. It edits MLIR's own objects, once."""

    def with_needs(self) -> list["Pass"]:
        """All that it needs, directly or not, and then itself."""
        needed = (each for own in self.needs for each in own.with_needs())
        return list(dict.fromkeys([*needed, self]))


def matches(
    *op_names: str,
    any_types: bool = False,
    reassociates: Reassociates = False,
    assumes: Iterable[str] = (),
) -> Callable[[RewriteFunction], Pattern]:
    """`hloeval.pattern`, without making the pattern a pass that can be named."""

    def decorate(rewrite: RewriteFunction) -> Pattern:
        summary = (rewrite.__doc__ or "").strip().partition("\n")[0]
        names, assumed = frozenset(op_names), frozenset(assumes)
        return Pattern(rewrite.__name__, summary, names, rewrite, any_types, reassociates, assumed)

    return decorate
