"""The inputs on which two modules are compared, in the order that they are tried."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from math import prod

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.npz import read_inputs
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.sampling import recipes
from hloeval.evaluator.equivalence.sampling.facts import Facts, facts_of
from hloeval.evaluator.equivalence.sampling.recipes import (
    EXTRA,
    HARSH,
    ORDINARY,
    TAME,
    Draw,
    Recipe,
)
from hloeval.evaluator.equivalence.sampling.runnable import AMPLE_FUEL, Runner, Side
from hloeval.programs.subject import Subject

_SMALL = 2**14
"""Elements of all arguments and results."""
_MIXTURES = 16
_MOST_LANDMARKS = 96
_SEARCHES = 48
_HEAVY_FUEL = 4 * AMPLE_FUEL


@dataclass(frozen=True, eq=False)
class Trial:
    name: str
    arrays: tuple[Array, ...]
    generic: bool = True
    """Agreement on it says something about all inputs, as agreement on zeros does not."""
    fuel: int | None = None
    """How long the baseline's loops may run, if not the usual multiple of an ordinary run."""


class Inputs:
    def __init__(self, subject: Subject, facts: Facts, options: CheckOptions) -> None:
        self._subject, self._facts, self._options = subject, facts, options
        self._rng = np.random.default_rng(options.seed)

    def trials(self) -> Iterator[Trial]:
        arguments = self._subject.arguments
        if self._options.inputs is not None:
            given = read_inputs(self._options.inputs, self._subject)
            yield Trial("given", tuple(given), fuel=_HEAVY_FUEL)
        first = self._draw([ORDINARY] * len(arguments), AMPLE_FUEL)
        if any(argument.example is not None for argument in arguments):
            pairs = zip(arguments, first.arrays, strict=True)
            arrays = tuple(new if a.example is None else a.example for a, new in pairs)
            yield Trial("example", arrays, fuel=_HEAVY_FUEL)
        yield first
        if not any(prod(argument.type.shape) for argument in arguments):
            return
        types = [*(argument.type for argument in arguments), *self._subject.results]
        is_small = sum(prod(type_.shape) for type_ in types) <= _SMALL
        for recipe in (*TAME[1:], *HARSH, *(EXTRA if is_small else ())):
            yield self._draw([recipe] * len(arguments))
        if is_small:
            yield from self._mixtures((*TAME, *HARSH, *EXTRA), _MIXTURES)
        elif len(arguments) > 1:  # such as infinities in one argument alone
            yield from self._mixtures((*TAME, *HARSH), 2)
        yield from self._sweep(_MOST_LANDMARKS if is_small else _MOST_LANDMARKS // 4)

    def search(self) -> Iterator[Trial]:
        """More tame inputs, for a module whose outputs have been NaN or chaotic so far."""
        if self._subject.arguments:
            yield from self._mixtures(TAME, _SEARCHES)

    def _mixtures(self, pool: Sequence[Recipe], count: int) -> Iterator[Trial]:
        for _ in range(count):
            picks = self._rng.integers(len(pool), size=len(self._subject.arguments))
            yield self._draw([pool[pick] for pick in picks])

    def _sweep(self, most: int) -> Iterator[Trial]:
        """Each landmark in each argument that is too small to meet them by chance."""
        arguments = self._subject.arguments
        counts = {
            position: len(Draw(argument, self._facts, self._rng).landmarks()) + 5
            for position, argument in enumerate(arguments)
            if 0 < prod(argument.type.shape) <= 4 and argument.type.dtype != np.bool_
        }
        steps = [(position, number) for position in counts for number in range(counts[position])]
        for step in self._rng.permutation(len(steps))[:most]:
            position, number = steps[step]
            picks = [ORDINARY] * len(arguments)
            picks[position] = recipes.landmark(number)
            yield self._draw(picks)

    def _draw(self, picks: Sequence[Recipe], fuel: int | None = None) -> Trial:
        with np.errstate(all="ignore"):
            arrays = tuple(
                recipes.drawn(recipe, argument, self._facts, self._rng)
                for recipe, argument in zip(picks, self._subject.arguments, strict=True)
            )
        name = ", ".join(dict.fromkeys(recipe.name for recipe in picks))
        return Trial(name, arrays, all(recipe.generic for recipe in picks), fuel)


def timing_inputs(subject: Subject, options: CheckOptions) -> list[Array]:
    """Ordinary values on which the baseline ends: the user's, the author's, or drawn ones."""
    baseline = Side("baseline", subject.text, facts_of(subject.text), options.backend, Runner())
    for trial in Inputs(subject, baseline.facts, options).trials():
        if baseline.ends(trial.arrays, trial.fuel):
            break
    return list(trial.arrays)
