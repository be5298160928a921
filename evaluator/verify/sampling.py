"""Modules that hold the left side of a rule, for the fuzzer."""

from contextlib import suppress
from functools import lru_cache
from random import Random

from hloeval.common.dtypes import DType
from hloeval.evaluator.verify.encoding import Encoding
from hloeval.evaluator.verify.instances import Instances
from hloeval.evaluator.verify.modules import pairs_of
from hloeval.evaluator.verify.theory import Unsupported
from hloeval.evaluator.verify.typings import Typing, builds_right, typings_of
from hloeval.ir.types import Shape
from hloeval.passes.rules.rule import Rule

_MAX_RANK = 4


def module_for(rule: Rule, shape: Shape, dtype: DType, random: Random) -> str | None:
    """One whose @main returns the left side, and on which the rule fires.

    The result has this shape, if the rule allows that. `random` draws the rest. None if no such
    module was found, as for a rule on integers and a float type.
    """
    with suppress(Unsupported):
        if typings := [
            each for each in _typings(rule) if dtype in each.dtypes.values() or not each.dtypes
        ]:
            # The commonest types come first.
            typing = typings[int(len(typings) * random.random() ** 3)]
            if instance := _instances(rule, typing).random(random, shape[:_MAX_RANK]):
                pair = next(pairs_of(rule, instance, typing, random=random), None)
                return pair.baseline if pair else None
    return None


@lru_cache(maxsize=256)
def _typings(rule: Rule) -> list[Typing]:
    return [each for each in typings_of(rule) if builds_right(rule, each)]


@lru_cache(maxsize=256)
def _instances(rule: Rule, typing: Typing) -> Instances:
    return Instances(Encoding(rule, typing, _MAX_RANK))
