"""Makes the module of a case. This needs MLIR, so it belongs in a worker."""

from random import Random

from hloeval.evaluator.fuzz.aim import Aim
from hloeval.evaluator.fuzz.cases import INSTANCES, MUTANTS, Case, Specimen
from hloeval.evaluator.fuzz.choices import Choices, Seeded
from hloeval.evaluator.fuzz.generate.builder import Builder
from hloeval.evaluator.fuzz.generate.kinds import FUZZED, generate
from hloeval.evaluator.fuzz.mutate.breed import built_for, mutant
from hloeval.evaluator.fuzz.mutate.features import features
from hloeval.evaluator.fuzz.watching import patterns_of
from hloeval.ir.editing import read_main
from hloeval.passes.core.patterns import Pattern
from hloeval.passes.rules.instances import instance, rules_of

_ATTEMPTS = 4
_TRIES = 4
"""Making a module costs a tenth of trying it."""


def made(case: Case) -> Specimen | None:
    """None if no such module could be made."""
    parent, target = case.parent, case.target
    choose, aim = Seeded(case.name), target.aim if target else Aim()
    if case.kind in FUZZED:
        choose = Seeded.like(parent.decisions, case.name) if parent else choose
        return Specimen(generate(case.kind, choose), case.kind, tuple(choose.drawn))
    text = None
    for _ in range(_TRIES if case.covered else 1):
        text = _bred(case, choose, aim) or text
        if text and case.covered and not features(read_main(text), aim.ops) <= case.covered:
            break
    return Specimen(text, case.kind) if text else None


def _bred(case: Case, choose: Choices, aim: Aim) -> str | None:
    if case.kind == MUTANTS and case.parent:
        found = mutant(case.parent.text, choose, aim)
        return found and found.text
    if case.kind == INSTANCES and (target := case.target):
        rule = next(each for each in patterns_of(case.optimizer) if each.name == target.name)
        return _instance(rule, choose, Random(choose.below(1 << 30)))
    return built_for(aim, choose)


def _instance(pattern: Pattern, choose: Choices, random: Random) -> str | None:
    """The left side of one of its rules. Most rules take only some element types."""
    rule, b = choose.pick(rules_of(pattern)), Builder(choose)
    for _ in range(_ATTEMPTS):
        if text := instance(rule, b.any_shape(), b.any_dtype(), random):
            return text
    return None
