"""The verdict on a rule: proved for every shape, refuted, or proved up to a bound."""

import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from hloeval.common.assumptions import assumptions
from hloeval.common.dtypes import DTYPES, MLIR_NAMES
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.verdict import Verdict
from hloeval.evaluator.explain.symptoms import Evidence
from hloeval.evaluator.report.text import counted
from hloeval.evaluator.verify.analysis import Claim
from hloeval.evaluator.verify.bounded import bounded
from hloeval.evaluator.verify.encoding import Encoding
from hloeval.evaluator.verify.instances import Instances
from hloeval.evaluator.verify.modules import pairs_of
from hloeval.evaluator.verify.proof import Gap, GeneralProof
from hloeval.evaluator.verify.refutation import MAX_RANKS, Check, Refutation, Refuter
from hloeval.evaluator.verify.suggestion import suggestion_for
from hloeval.evaluator.verify.theory import Unsupported
from hloeval.evaluator.verify.typings import typings_of
from hloeval.passes.core.patterns import Pattern
from hloeval.passes.rules import rules_of

_SEARCH_SECONDS, _BOUNDED_SECONDS = 3.0, 1.0
_TYPES_AN_ANALYSIS = 2
"""A fault of indexing shows on the first types already."""


@dataclass(frozen=True)
class Verification:
    """Plain data, so that it crosses process boundaries."""

    verdict: Verdict
    types: tuple[str, ...] = ()
    """The element types on which it is proved."""
    evidence: Evidence | None = None
    suggestion: str | None = None


def verified(
    pattern: Pattern, options: CheckOptions, check: Check, suggests: bool = True
) -> Verification:
    """Of a function that yields several rules, the first that is refuted, or else not proved."""
    assume, rules = options.assume | assumptions(pattern.assumes), rules_of(pattern)
    found = []
    for rule in rules:
        claim = Claim(rule, assume, bool(pattern.reassociates))
        each = _Verifier(claim, options, check, suggests).run()
        if len(rules) > 1 and not each.verdict.passed:
            message = f"in `{rule}`: {each.verdict.message}"
            each = replace(each, verdict=replace(each.verdict, message=message))
        if each.verdict.equivalence == "different":
            return each
        found.append(each)
    if undecided := [each for each in found if not each.verdict.passed]:
        return undecided[0]
    weakest = max(found, key=lambda each: each.verdict.proof == "reordered")
    return replace(weakest, types=_in_order(name for each in found for name in each.types))


def _in_order(names: Iterable[str]) -> tuple[str, ...]:
    given = set(names)
    return tuple(name for name in DTYPES if name in given)


class _Verifier:
    def __init__(self, claim: Claim, options: CheckOptions, check: Check, suggests: bool) -> None:
        self._claim, self._suggests = claim, suggests
        self._proof, self._refuter = GeneralProof(claim), Refuter(claim, options, check)

    def run(self) -> Verification:
        gaps, tried = list[Gap](), Counter[object]()
        deadline = 0.0
        for gap in self._proof.gaps():
            deadline = deadline or time.process_time() + _SEARCH_SECONDS
            gaps.append(gap)
            is_of_shapes = gap.analysis is None or gap.analysis.doubt is not None
            tried[gap.analysis] += 1
            if gap.typing and not (is_of_shapes and tried[gap.analysis] > _TYPES_AN_ANALYSIS):
                # Higher ranks take longer, and do not depend on the type.
                for rank in MAX_RANKS[: None if tried[gap.analysis] == 1 else 1]:
                    if time.process_time() > deadline and rank > MAX_RANKS[1]:
                        break
                    if found := self._refuter.search(gap.typing, rank, deadline):
                        return self._refuted(found)
            if time.process_time() > deadline:
                break
        if gaps:
            return self._up_to_a_bound(gaps)
        return self._proved() if self._proof.proved else self._never_typed()

    def _proved(self) -> Verification:
        """A rule that never fires is right, and of no use. So one module must show it at work."""
        claim, typings = self._claim, self._proof.proved
        for typing in typings[:: len(typings) // 16 + 1]:
            for rank in MAX_RANKS[:2]:
                instances = Instances(encoding := Encoding(claim.rule, typing, rank))
                with suppress(TimeoutError):
                    instance = instances.plain(encoding.premise)
                    if instance and any(pairs_of(claim.rule, instance, typing)):
                        found = self._refuter.on(instance, typing)
                        return self._refuted(found) if found else self._passed()
        return Verification(Verdict("inconclusive", "no module was found on which the rule fires"))

    def _passed(self) -> Verification:
        proof, notices = self._proof, tuple[str, ...]()
        if proof.is_reordered and not self._claim.reassociates:
            notices = (
                "it reorders float arithmetic: say reassociates=True, so that --strict-fp stops it",
            )
        grade = "reordered" if proof.is_reordered else "exact"
        verdict = Verdict("equivalent", judge="proof", proof=grade, notices=notices)  # type: ignore[arg-type]
        left = self._claim.rule.left
        dtypes = (x for each in proof.proved for x in (*each.dtypes.values(), each.dtype(left)))
        return Verification(verdict, _in_order(MLIR_NAMES[each] for each in dtypes))

    def _never_typed(self) -> Verification:
        for typing in islice(typings_of(self._claim.rule), 4):
            with suppress(Unsupported, TimeoutError):
                instances = Instances(encoding := Encoding(self._claim.rule, typing, MAX_RANKS[1]))
                if (instance := instances.smallest(encoding.premise)) and (
                    found := self._refuter.on(instance, typing)
                ):
                    return self._refuted(found)
        message = "there is no element type on which both sides are valid and the guard holds"
        return Verification(Verdict("inconclusive", message))

    def _refuted(self, found: Refutation) -> Verification:
        verdict = found.verdict
        if found.by_zero_sign:
            message = f"it changes the sign of a zero, which 1 / x would show: {verdict.witness}"
            verdict = replace(verdict, message=message, needs=("no-signed-zeros",))
        suggestion = suggestion_for(found, self._refuter.analyses) if self._suggests else None
        evidence = Evidence(found.subject, found.pair.candidate, verdict.witness)
        return Verification(replace(verdict, proof=None, unproved=None), (), evidence, suggestion)

    def _up_to_a_bound(self, gaps: list[Gap]) -> Verification:
        words = [f"not proved for every shape, since {gaps[0].reason}"]
        typings = [gap.typing for gap in gaps if gap.typing][:_TYPES_AN_ANALYSIS]
        for typing in typings:
            found = bounded(self._claim, typing, self._refuter, _BOUNDED_SECONDS / len(typings))
            if found.refutation:
                return self._refuted(found.refutation)
            if found.modules:
                words.append(
                    f"On {typing} it is proved for every shape up to rank {found.rank}, with sizes "
                    f"and attributes up to {found.size} ({counted(found.modules, 'module')}"
                    + (", with one choice of constants)" if found.has_constants else ")")
                )
        if self._proof.proved:
            names = _in_order(
                MLIR_NAMES[x] for each in self._proof.proved for x in each.dtypes.values()
            )
            words.append(f"It is proved for every shape on {', '.join(names)}")
        message = ". ".join([*words, "No module was found that refutes it"])
        return Verification(Verdict("inconclusive", message, unproved=gaps[0].reason))
