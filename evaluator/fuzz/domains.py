"""Hands the domains of a seed's arguments down to its mutants. Imports no JAX.

Without them, a rewrite that is right for all that the seed allows would be judged on other inputs.
"""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from hloeval.programs.domains import DomainRule
from hloeval.programs.ref import ProgramRef
from hloeval.programs.subject import Subject


def seed_domains(ref: ProgramRef, subject: Subject) -> tuple[DomainRule, ...]:
    """By position, since arguments lose their names. A rule for `*` covers new arguments too."""
    rules = [rule for rule in ref.domains if rule.argument == "*"]
    for position, domain in enumerate(subject.domains):
        if domain is not None:
            low, high = domain.low, domain.high
            bounds = -inf if low is None else low, inf if high is None else high
            between = None if domain.positive else bounds
            rules.append(DomainRule(str(position), ref.label, domain.positive, between=between))
    return tuple(rules)


def restricted(rules: Sequence[DomainRule]) -> set[int]:
    """The positions of the arguments that have a domain."""
    return {int(rule.argument) for rule in rules if rule.argument != "*"}


def inherited(rules: Sequence[DomainRule], origins: Sequence[int | None]) -> tuple[DomainRule, ...]:
    """For a mutant whose arguments stem from those of its parent at the positions `origins`."""
    own = {rule.argument: rule for rule in rules}
    moved = (
        replace(own[str(origin)], argument=str(position))
        for position, origin in enumerate(origins)
        if str(origin) in own
    )
    return (*(rule for rule in rules if rule.argument == "*"), *moved)
