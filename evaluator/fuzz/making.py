"""Makes the module of a case. This needs MLIR, so it belongs in a worker."""

from random import Random

from hloeval.evaluator.fuzz.cases import INSTANCES, MUTANTS, FuzzCase, FuzzInput
from hloeval.evaluator.fuzz.choices import Choices, Seeded
from hloeval.evaluator.fuzz.domains import inherited, restricted
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.kinds import FUZZED, generate
from hloeval.evaluator.fuzz.hints import Hints
from hloeval.evaluator.fuzz.mutate.breed import built_for, mutant
from hloeval.evaluator.fuzz.mutate.features import features
from hloeval.evaluator.fuzz.targets import patterns_of
from hloeval.evaluator.verify.sampling import module_for
from hloeval.ir.editing import read_main
from hloeval.passes.core.patterns import Pattern
from hloeval.passes.rules import rules_of

_ATTEMPTS = 4
_TRIES = 4
"""Making a module costs a tenth of trying it."""


def make_input(case: FuzzCase) -> FuzzInput | None:
    """None if no such module could be made."""
    parent, target = case.parent, case.target
    choose, hints = Seeded(case.name), target.hints if target else Hints()
    if case.kind in FUZZED:
        choose = Seeded.like(parent.decisions, case.name) if parent else choose
        return FuzzInput(generate(case.kind, choose), case.kind, tuple(choose.drawn))
    found = None
    for _ in range(_TRIES if case.covered else 1):
        found = _mutated_or_built(case, choose, hints) or found
        if found and case.covered and features(read_main(found.text), hints.ops) - case.covered:
            break
    return found


def _mutated_or_built(case: FuzzCase, choose: Choices, hints: Hints) -> FuzzInput | None:
    if case.kind == MUTANTS and (parent := case.parent):
        if (found := mutant(parent.text, choose, hints, restricted(parent.domains))) is None:
            return None
        return FuzzInput(found.text, case.kind, domains=inherited(parent.domains, found.origins))
    if case.kind == INSTANCES and (target := case.target):
        rule = next(each for each in patterns_of(case.optimizer) if each.name == target.name)
        text = _instance(rule, choose, Random(choose.below(1 << 30)))
    else:
        text = built_for(hints, choose)
    return FuzzInput(text, case.kind) if text else None


def _instance(pattern: Pattern, choose: Choices, random: Random) -> str | None:
    """The left side of one of its rules. Most rules take only some element types."""
    rule, b = choose.pick(rules_of(pattern)), Builder(choose)
    for _ in range(_ATTEMPTS):
        if text := module_for(rule, b.any_shape(), b.any_dtype(), random):
            return text
    return None
