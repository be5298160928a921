"""Rules: patterns that are given as a left side, a right side and a guard."""

from collections.abc import Iterator
from typing import Any, TypeAlias

from hloeval.passes.core.patterns import Pattern
from hloeval.passes.rules.rule import Rule, RuleSet
from hloeval.passes.rules.rule import RuleFunction as RuleFunction

Variable: TypeAlias = Any
Rules: TypeAlias = Iterator[tuple[object, ...]]


def rules_of(pattern: Pattern) -> list[Rule]:
    """Empty for a pattern that is no rule."""
    return pattern.rewrite.rules if isinstance(pattern.rewrite, RuleSet) else []


def as_rule(function: RuleFunction) -> Pattern:
    """`hloeval.rule`, without making the pattern a pass that can be named."""
    rules = RuleSet(function)
    summary = (function.__doc__ or "").strip().partition("\n")[0] or str(rules)
    return Pattern(function.__name__, summary, rules.op_names, rules)
