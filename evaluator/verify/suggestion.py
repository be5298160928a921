"""Finds a guard or an assumption under which a refuted rule is proved."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from itertools import combinations, permutations
from math import prod
from operator import and_
from random import Random
from typing import Any

import z3

from hloeval.common.assumptions import ASSUMPTIONS
from hloeval.evaluator.verify.analysis import Claim
from hloeval.evaluator.verify.instances import Instance, Instances
from hloeval.evaluator.verify.proof import Analyses, GeneralProof
from hloeval.evaluator.verify.refutation import MAX_RANKS, Refutation, suspects_of
from hloeval.evaluator.verify.theory import Unsupported
from hloeval.ir import ops
from hloeval.ir.expressions import Expr, expressions_in
from hloeval.ir.types import Type
from hloeval.passes.rules.evaluation import is_certain
from hloeval.passes.rules.printing import show
from hloeval.passes.rules.rule import Rule
from hloeval.passes.rules.slots import Kind, is_attribute, is_variable

_SECONDS = 1.5
_SAMPLES, _MOST_ROUNDS, _MOST_PARTS = 16, 24, 3


def suggestion_for(found: Refutation, analyses: dict[int, Analyses]) -> str | None:
    """As the author would write it. A guard on attributes mends a fault of indexing; anything else
    takes an assumption, or fewer types."""
    deadline, claim = time.process_time() + _SECONDS, found.claim
    rank = max((len(x) for _, x in found.instance.values if isinstance(x, tuple)), default=0)
    own = analyses[next((each for each in MAX_RANKS if each >= rank), MAX_RANKS[-1])]
    searches = [_assumptions(claim, found), _guarded(claim, _on_attributes(found, own, deadline))]
    if not found.verdict.needs and not found.by_zero_sign:
        searches.reverse()
    for search in (*searches, _guarded(claim, _on_types(claim.rule))):
        for words, mended in search:
            if time.process_time() > deadline:
                return None
            proof = GeneralProof(mended)
            if (gap := next(proof.gaps(), None)) is None and proof.proved:
                return words
            # Less is known of complex numbers, so a rule may have to leave them out as well.
            dtypes = gap.typing.dtypes if gap and gap.typing else {}
            if name := next((n for n, dtype in dtypes.items() if dtype.kind == "c"), None):
                ((more, real),) = _guarded(mended, iter([~Expr("variable", (name,)).is_complex]))
                is_tensor = claim.rule.kinds[name] is Kind.TENSOR
                proof = GeneralProof(real)
                if is_tensor and next(proof.gaps(), None) is None and proof.proved:
                    return f"{words} and {more}"
    return None


def _assumptions(claim: Claim, found: Refutation) -> Iterator[tuple[str, Claim]]:
    useful = [name for name in ASSUMPTIONS if name not in claim.assume]
    if Kind.STARTS not in claim.rule.kinds.values():
        useful = [name for name in useful if name != "in-bounds"]
    for size in (1, 2):
        for more in combinations(useful, size):
            if set(found.verdict.needs) <= set(more):
                assume = claim.assume | set(more)
                yield f'assumes="{",".join(sorted(assume))}"', replace(claim, assume=assume)


def _guarded(claim: Claim, guards: Iterator[Expr]) -> Iterator[tuple[str, Claim]]:
    rule = claim.rule
    for guard in guards:
        whole = rule.guard & guard if isinstance(rule.guard, Expr) else guard
        yield f"the guard {show(guard)}", replace(claim, rule=Rule(rule.left, rule.right, whole))


def _variables(rule: Rule) -> dict[Kind, list[Any]]:
    found = {
        x.arguments[0]: x for x in expressions_in(rule.left) if is_variable(x) or is_attribute(x)
    }
    return {kind: [found[n] for n, own in rule.kinds.items() if own is kind] for kind in Kind}


def _on_types(rule: Rule) -> Iterator[Expr]:
    """Only the last tensor's type is tried, which is seldom a predicate's."""
    for x in _variables(rule)[Kind.TENSOR][-1:]:
        yield from (~x.is_complex, x.is_integer | x.is_bool, x.is_integer, x.is_float)


def _on_attributes(found: Refutation, analyses: Analyses, deadline: float) -> Iterator[Expr]:
    """Conjunctions of simple comparisons that rule out every counterexample so far, and keep the
    most of some random instances. The solver then looks for one more counterexample."""
    rule, typing = found.claim.rule, found.typing
    with suppress(Unsupported, TimeoutError):
        analysis = analyses.of(typing)
        encoding, instances = analysis.encoding, Instances(analysis.encoding)
        wrong = z3.Or(
            False,
            *(
                each[-1] if len(each) < 3 else z3.Or(each[1:-1])
                for each in suspects_of(analysis, found.claim, typing)
            ),
        )
        atoms, random = list(_comparisons(rule)), Random(0)

        def holding(instance: Instance) -> list[bool]:
            bindings = _bindings(rule, instance, found)
            return [is_certain(atom, bindings) for atom in atoms]

        samples = filter(None, (instances.random(random) for _ in range(_SAMPLES if atoms else 0)))
        kept = _masks([holding(each) for each in samples], len(atoms))
        # A comparison with a number is easier to understand than one of two attributes.
        weights = [1.0 if isinstance(atom.arguments[-1], int) else 0.6 for atom in atoms]
        # A guard that leaves only scalars or empty tensors mends nothing.
        ample = [encoding.premise, instances.is_ample()]
        ample += [instances.has_axes()] * bool(instances.any(*ample, instances.has_axes()))
        bad = [holding(found.instance)]
        for _ in range(_MOST_ROUNDS):
            if time.process_time() > deadline or not (
                chosen := _best(kept, _masks(bad, len(atoms)), weights)
            ):
                return
            guard = reduce(and_, (atoms[n] for n in chosen))
            holds = encoding.guard(guard)
            if (instance := instances.any(wrong, holds)) is not None:
                bad.append(holding(instance))
                continue
            if instances.any(*ample, holds) is not None:
                yield guard
            bad.append([n in chosen for n in range(len(atoms))])  # so that it is not chosen again


def _masks(rows: Sequence[Sequence[bool]], count: int) -> list[int]:
    """For each comparison, a bit for each instance on which it holds."""
    return [sum(row[n] << bit for bit, row in enumerate(rows)) for n in range(count)]


def _best(kept: list[int], bad: list[int], weights: list[float]) -> tuple[int, ...]:
    best, most = tuple[int, ...](), 0.0
    useful = sorted((n for n in range(len(kept)) if kept[n]), key=lambda n: -kept[n].bit_count())
    for size in range(1, _MOST_PARTS + 1):
        for chosen in combinations(useful[: (400, 200, 40)[size - 1]], size):
            if not reduce(and_, (bad[n] for n in chosen)):
                count = reduce(and_, (kept[n] for n in chosen)).bit_count()
                score = count * prod(weights[n] for n in chosen)
                best, most = (tuple(sorted(chosen)), score) if score > most else (best, most)
    return best


def _bindings(rule: Rule, instance: Instance, found: Refutation) -> dict[str, Any]:
    bindings = dict(instance.values)
    for name, kind in rule.kinds.items():
        if kind is Kind.TENSOR:
            type_ = Type(bindings[name], found.typing.dtypes[name])
            bindings[name] = ops.create("stablehlo.custom_call", (), [type_]).result
    return bindings


def _comparisons(rule: Rule) -> Iterator[Expr]:
    variables = _variables(rule)
    vectors, axes, tensors = (variables[kind] for kind in (Kind.PER_AXIS, Kind.AXIS, Kind.TENSOR))
    written = (x for node in expressions_in((rule.left, rule.right)) for x in node.arguments)
    numbers = sorted({x for x in written if type(x) is int and x > 1})
    for p in vectors:
        yield from (p >= 0, p <= 0, p == 0, p == 1, *(p < n for n in numbers))
    for axis in axes:
        for chosen in (*variables[Kind.AXES], *vectors):
            yield from (
                (chosen.has(axis), ~chosen.has(axis)) if chosen.arguments[1] is Kind.AXES else ()
            )
        for p in vectors:
            yield from (p[axis] == 0, p[axis] >= 0)
            for x in tensors:
                yield from (p[axis] >= x.shape[axis], p[axis] <= x.shape[axis])
        yield from (order[axis] == axis for order in variables[Kind.PERMUTATION])
    shapes = [x.shape for x in tensors]
    for a, b in permutations([*vectors, *shapes], 2):
        yield a <= b
    for group in (axes, variables[Kind.AXES], variables[Kind.PERMUTATION], [*vectors, *shapes]):
        yield from (a == b for a, b in combinations(group, 2))
    yield from (a != b for a, b in combinations(axes, 2))
    yield from (a == b.inverse() for a, b in permutations(variables[Kind.PERMUTATION], 2))
    yield from (order == order.inverse() for order in variables[Kind.PERMUTATION])
    yield from (x.rank == y.rank for x, y in combinations(tensors, 2))
    yield from (x == p[q] for x in shapes for p, q in permutations(vectors, 2))
    yield from (shape > 0 for shape in shapes)
    yield from (shape <= n for shape in shapes for n in numbers)
    yield from (x.rank <= n for x in tensors for n in (2, 1))
