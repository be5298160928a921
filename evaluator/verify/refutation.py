"""Looks for a smallest module on which a rule is wrong, and runs it."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from math import prod
from typing import TypeAlias

import numpy as np

from hloeval.common.dtypes import Array, kind_of
from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.proof import prover
from hloeval.evaluator.equivalence.proof.outcome import Proof
from hloeval.evaluator.equivalence.verdict import Verdict
from hloeval.evaluator.explain.shrink.quick_check import quick_check
from hloeval.evaluator.verify.analysis import Analysis, Claim
from hloeval.evaluator.verify.instances import Instance, Instances
from hloeval.evaluator.verify.modules import Pair, pairs_of
from hloeval.evaluator.verify.proof import Analyses, proof_of
from hloeval.evaluator.verify.theory import Bool, Unsupported
from hloeval.evaluator.verify.typings import Typing
from hloeval.ir.expressions import expressions_in
from hloeval.programs.load import load_text
from hloeval.programs.subject import Subject

Check: TypeAlias = Callable[[Subject, str, CheckOptions, Sequence[Array] | None, Proof], Verdict]

MAX_RANKS = (2, 4, 6)
_BEYOND_A_BYTE = 300
"""So many counts wrap around in 8 bits, and round in bf16."""
_MOST_SUSPECTS, _MOST_CHOICES = 6, 24


@dataclass(frozen=True)
class Refutation:
    claim: Claim
    typing: Typing
    instance: Instance
    subject: Subject
    pair: Pair
    verdict: Verdict
    by_zero_sign: bool = False


def suspects_of(analysis: Analysis, claim: Claim, typing: Typing) -> list[tuple[Bool, ...]]:
    """For each case that is not proved."""
    if analysis.doubt:
        return [analysis.doubt.suspects]
    return [x.suspects for x in analysis.identities if not proof_of(x, claim, typing).holds]


class Refuter:
    def __init__(self, claim: Claim, options: CheckOptions, check: Check) -> None:
        self._claim, self._check = claim, check
        self._options = replace(options, assume=claim.assume)
        self.analyses = {rank: Analyses(claim, rank) for rank in MAX_RANKS}
        self._proofs: dict[tuple[str, str | None], Proof] = {}

    def search(self, typing: Typing, max_rank: int, deadline: float) -> Refutation | None:
        """Among the modules that the solver suspects."""
        with suppress(Unsupported):
            analysis = self.analyses[max_rank].of(typing)
            for instance in self._suspected(analysis, typing):
                if found := self.on(instance, typing):
                    return found
                if time.process_time() > deadline:
                    break
        return None

    def _suspected(self, analysis: Analysis, typing: Typing) -> Iterator[Instance]:
        instances, seen = Instances(analysis.encoding), set[Instance | None]([None])
        cases = suspects_of(analysis, self._claim, typing)
        # A module with an empty tensor is small, but explains little.
        kinds = [(instances.is_ample(1),), (), (instances.is_ample(),)]
        if any(each.head == "iota" for each in expressions_in(self._claim.rule.left)):
            kinds.append((instances.is_ample(1), instances.is_long(_BEYOND_A_BYTE)))
        for more in kinds:
            for position in range(_MOST_SUSPECTS):
                suspects = [each[position] for each in cases if position < len(each)]
                found = {instances.smallest(suspect, *more) for suspect in suspects} - seen
                seen |= found
                yield from sorted(filter(None, found), key=lambda each: (_size(each), repr(each)))

    def on(self, instance: Instance, typing: Typing) -> Refutation | None:
        """The sign of a zero is shown only if nothing else differs."""
        for shows_signs in (False, True)[: 1 + self._claim.keeps_zero_signs]:
            for pair in islice(
                pairs_of(self._claim.rule, instance, typing, shows_signs), _MOST_CHOICES
            ):
                if not self.proof(pair).holds and (found := self._run(pair)):
                    return Refutation(
                        self._claim, typing, instance, found[0], pair, found[1], shows_signs
                    )
        return None

    def proof(self, pair: Pair) -> Proof:
        if (key := (pair.baseline, pair.candidate)) not in self._proofs:
            assume, candidate = self._claim.assume, pair.candidate
            self._proofs[key] = (
                prover.prove(pair.baseline, candidate, seconds=2, assume=assume)
                if candidate
                else Proof()
            )
        return self._proofs[key]

    def _run(self, pair: Pair) -> tuple[Subject, Verdict] | None:
        subject = load_text(pair.baseline, "the left side")
        if pair.candidate is None:
            return subject, Verdict("different", f"the right side is invalid: {pair.problem}")
        proof, counting = self.proof(pair), _counting(subject, pair)
        examples = zip(subject.arguments, counting, strict=True)
        counted = replace(subject, arguments=tuple(replace(a, example=x) for a, x in examples))
        with suppress(UserError):
            # The interpreter alone costs a small part of two compilations.
            inputs, _ = quick_check(counted, pair.candidate, self._options)
            if inputs is None and not any(hint.values for hint in proof.hints):
                return None
            is_counting = inputs is not None and all(map(np.array_equal, inputs, counting))
            for only in (counting, None) if is_counting else (None,):
                verdict = self._check(subject, pair.candidate, self._options, only, proof)
                if verdict.equivalence == "different":
                    return subject, verdict
        return None


def _counting(subject: Subject, pair: Pair) -> list[Array]:
    """0, 1, 2, ... through all the arguments, so that each value shows where it comes from."""
    arrays, first = [], 0
    for argument, start in zip(subject.arguments, pair.starts, strict=True):
        shape, dtype = argument.type.shape, argument.type.dtype
        numbers = (
            np.arange(first, first := first + prod(shape)) if start is None else np.array(start)
        )
        arrays.append(
            (numbers % 2 if kind_of(dtype) == "bool" else numbers).astype(dtype).reshape(shape)
        )
    return arrays


def _size(instance: Instance) -> int:
    numbers = [n for _, value in instance.values if isinstance(value, tuple) for n in value]
    return sum(1 + abs(n) for n in numbers)
