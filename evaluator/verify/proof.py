"""Proves a rule for all shapes, one element type after another."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial, reduce

from jaxlib.mlir import ir

from hloeval.common.assumptions import Assumption
from hloeval.evaluator.equivalence.proof import prover
from hloeval.evaluator.equivalence.proof.outcome import Obstacle, Proof
from hloeval.evaluator.verify.analysis import Analysis, Claim, Identity
from hloeval.evaluator.verify.exhaustion import holds_on_all_values
from hloeval.evaluator.verify.modules import text_of, with_zero_signs
from hloeval.evaluator.verify.scalars import Scalar
from hloeval.evaluator.verify.theory import Unsupported
from hloeval.evaluator.verify.typings import Typing, builds_right, typings_of
from hloeval.ir import ops
from hloeval.ir.errors import OperandError
from hloeval.ir.graph import Value
from hloeval.ir.types import BOOL, Shape, Type, is_inexact
from hloeval.passes.rules.building import built


@dataclass(frozen=True)
class Gap:
    """Element types for which the rule is not proved."""

    typing: Typing | None
    reason: str
    analysis: Analysis | None = None


class Analyses:
    """Most typings share one analysis."""

    def __init__(self, claim: Claim, max_rank: int | None = None) -> None:
        self._claim, self._max_rank, self._made = claim, max_rank, list[Analysis]()

    def of(self, typing: Typing) -> Analysis:
        """Raises Unsupported."""
        for each in self._made:
            if each.encoding.questions.are_answered_by(typing):
                return each
        self._made.append(Analysis(self._claim, typing, self._max_rank))
        return self._made[-1]


class GeneralProof:
    def __init__(self, claim: Claim) -> None:
        self._claim, self._analyses = claim, Analyses(claim)
        self.proved: list[Typing] = []
        self.is_reordered = False

    def gaps(self) -> Iterator[Gap]:
        """The rule is proved if there is none. It does its work as they are asked for."""
        rule = self._claim.rule
        try:
            for typing in typings_of(rule):
                if builds_right(rule, typing) and (gap := self._gap(typing)):
                    yield gap
        except Unsupported as error:
            yield Gap(None, str(error))

    def _gap(self, typing: Typing) -> Gap | None:
        try:
            analysis = self._analyses.of(typing)
        except Unsupported as error:
            return Gap(typing, str(error))
        if analysis.doubt:
            return Gap(typing, analysis.doubt.reason, analysis)
        for identity in analysis.identities:
            proof = proof_of(identity, self._claim, typing)
            if not proof.holds:
                reason = "it holds only over the real numbers" if proof.grade else proof.unproved
                return Gap(typing, f"on {typing}, {reason}", analysis)
            self.is_reordered |= proof.grade == "reordered"
        self.is_reordered |= any(is_inexact(typing.dtype(each)) for each in analysis.regrouped)
        self.proved.append(typing)
        return None


def proof_of(identity: Identity, claim: Claim, typing: Typing) -> Proof:
    """By the prover of modules, on two that take a scalar for each leaf."""
    dtypes = [typing.dtype(like) for like in identity.shared.types]
    is_waived = "no-signed-zeros" in claim.assume
    shows_signs = claim.keeps_zero_signs or (identity.is_within_sum and not is_waived)

    def draft(scalar: Scalar, leaves: tuple[Value, ...], shape: Shape) -> Value:
        dtype = None if scalar.type is None else dtypes[scalar.type]
        if scalar.head == "leaf":
            return leaves[int(scalar.fixed[0])]
        if scalar.head == "number":
            assert dtype is not None
            number = typing.number(identity.shared.numbers[scalar.fixed[0]], dtype)
            return ops.constant(number, shape=shape)
        operands = [draft(each, leaves, shape) for each in scalar.operands]
        if scalar.head == "compare":
            return built("compare", [scalar.fixed[0], *operands, *scalar.fixed[1:]], {})
        converted_to = [] if dtype is None else [dtype]
        return built(scalar.head, [*operands, *scalar.fixed, *converted_to], {})

    def side(is_right: bool, shape: Shape, *leaves: Value) -> list[Value]:
        value = draft(identity.left, leaves, shape)
        if is_right:
            holds = [draft(guard, leaves, shape) for guard in identity.guards]
            holds = [each for each in holds if each.dtype == BOOL]
            new = draft(identity.right, leaves, shape)
            value = ops.select(reduce(ops.and_, holds), new, value) if holds else new
        return with_zero_signs(value) if shows_signs else [value]

    taken = [dtypes[leaf.type or 0] for leaf in identity.leaves]

    def texts_for(shape: Shape) -> list[str]:
        types = [Type(shape, dtype) for dtype in taken]
        return [text_of(types, partial(side, is_right, shape)) for is_right in (False, True)]

    # A part of a sum is no argument and no result, so nothing is assumed of its size.
    assume = claim.assume if identity.only_reads else claim.assume - {"finite", "no-wrap"}
    try:
        proof = _proved(*texts_for(()), assume)
        if not proof.holds and holds_on_all_values(taken, texts_for, "finite" in assume):
            return Proof("exact")
    except (OperandError, ir.MLIRError) as error:
        return Proof(None, Obstacle.UNSUPPORTED, str(error))
    return proof


@cache
def _proved(baseline: str, candidate: str, assume: frozenset[Assumption]) -> Proof:
    return prover.prove(baseline, candidate, assume=assume)
