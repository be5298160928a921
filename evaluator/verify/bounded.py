"""Proves a rule on every shape up to a bound, one module at a time."""

import time
from dataclasses import dataclass

from hloeval.evaluator.verify.analysis import Claim
from hloeval.evaluator.verify.encoding import Encoding
from hloeval.evaluator.verify.instances import Instance, Instances
from hloeval.evaluator.verify.modules import pairs_of
from hloeval.evaluator.verify.refutation import Refutation, Refuter
from hloeval.evaluator.verify.theory import Unsupported
from hloeval.evaluator.verify.typings import Typing

_BOUNDS = ((1, 1), (1, 2), (2, 2), (2, 3), (3, 3), (3, 4), (4, 4))
"""A rank, and a size of dimensions and attributes. Each holds those before it."""


@dataclass
class Bounded:
    rank: int = 0
    size: int = 0
    modules: int = 0
    """That were proved. With none, no bound holds."""
    has_constants: bool = False
    refutation: Refutation | None = None


def bounded(claim: Claim, typing: Typing, refuter: Refuter, seconds: float) -> Bounded:
    """The largest bound that fits into the time. It ends at a module that is not proved."""
    deadline, done, seen = time.process_time() + seconds, Bounded(), set[Instance]()
    proved, has_constants = 0, False
    try:
        for rank, size in _BOUNDS:
            for instance in Instances(Encoding(claim.rule, typing, rank)).every(rank, size):
                if time.process_time() > deadline:
                    return done
                if instance in seen:
                    continue
                seen.add(instance)
                pair = next(pairs_of(claim.rule, instance, typing, claim.keeps_zero_signs), None)
                if pair is not None and not refuter.proof(pair).holds:
                    done.refutation = refuter.on(instance, typing)
                    return done
                proved += pair is not None
                has_constants |= pair is not None and pair.has_constants
            done = Bounded(rank, size, proved, has_constants)
    except (Unsupported, TimeoutError):
        pass
    return done
