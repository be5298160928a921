"""The inputs on which two modules are compared, in the order that they are tried."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import takewhile
from math import prod

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.domains import within
from hloeval.evaluator.equivalence.elements import exact, is_inexact
from hloeval.evaluator.equivalence.npz import read_inputs
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.proof.outcome import Hint
from hloeval.evaluator.equivalence.sampling import recipes
from hloeval.evaluator.equivalence.sampling.facts import Facts
from hloeval.evaluator.equivalence.sampling.recipes import (
    EXTRA,
    HARSH,
    KEEPING_PROMISES,
    NEGATIVE,
    ONE_INFINITY,
    ONE_NAN,
    ORDINARY,
    POSITIVE,
    SPECIAL,
    TAME,
    TIES,
    ZEROS,
    Draw,
    Recipe,
)
from hloeval.evaluator.equivalence.sampling.runnable import AMPLE_FUEL, Runnable, Runner
from hloeval.evaluator.runtime.stages import Role
from hloeval.programs.subject import Domain, Subject

_SMALL = 2**14
"""Elements of all arguments and results."""
_MIXTURES = 16
_MOST_LANDMARKS = 96
_SEARCHES = 48
_REDRAWS = 16
_SPREADS = (0.001, 0.05)
_SINGLED_OUT = 6
_MOST_SOLVED = 4


class Origin(Enum):
    GIVEN = auto()
    """By the user."""
    EXAMPLE = auto()
    """By the program's author."""
    NEARBY = auto()
    """Drawn around the example."""
    ORDINARY = auto()
    """The first draw."""
    DRAWN = auto()


@dataclass(frozen=True, eq=False)
class Trial:
    name: str
    arrays: tuple[Array, ...]
    origin: Origin = Origin.DRAWN
    generic: bool = True
    """Agreement on it says something about all inputs, as agreement on zeros does not."""

    @property
    def fuel(self) -> int | None:
        """How long the baseline's loops may run, if not the usual multiple of an ordinary run."""
        return _FUELS.get(self.origin)


_FUELS = {Origin.GIVEN: 4 * AMPLE_FUEL, Origin.EXAMPLE: 4 * AMPLE_FUEL, Origin.ORDINARY: AMPLE_FUEL}


class Inputs:
    def __init__(self, subject: Subject, facts: Facts, options: CheckOptions) -> None:
        self._subject, self._facts, self._options = subject, facts, options
        self._rng = np.random.default_rng(options.seed)
        self.has_example = any(argument.example is not None for argument in subject.arguments)
        self.are_open = any(prod(argument.type.shape) for argument in subject.arguments)
        self.are_open |= bool(facts.random_values)
        """There is more than one possible input."""

    def few(self, is_cheap: bool) -> Iterator[Trial]:
        """Enough to see that XLA compiled a proved pair rightly."""
        if self.has_example:  # far from it, a real program is apt to be chaotic
            yield from takewhile(lambda trial: trial.origin is not Origin.ORDINARY, self._first())
            return
        yield from self._first()
        zeros = recipes.NEGATIVE_ZEROS, recipes.SIGNED_ZEROS
        more = (POSITIVE, TIES, ONE_NAN, SPECIAL, *zeros) if is_cheap else (ONE_NAN,)
        for recipe in more if self.are_open else ():
            yield self._draw([recipe] * len(self._subject.arguments))

    def given(self, arrays: Sequence[Array]) -> Iterator[Trial]:
        for _ in range(_REDRAWS if self._facts.random_values else 1):
            yield Trial("given", (*arrays, *self._random_values()), Origin.GIVEN)

    def _random_values(self) -> Iterator[Array]:
        return (each.drawn(self._rng) for each in self._facts.random_values)

    def _first(self) -> Iterator[Trial]:
        arguments = self._subject.arguments
        if self._options.inputs is not None:
            yield from self.given(read_inputs(self._options.inputs, self._subject))
        first = replace(self._draw([ORDINARY] * len(arguments)), origin=Origin.ORDINARY)
        if self.has_example:
            pairs = zip(arguments, first.arrays, strict=False)
            arrays = tuple(new if a.example is None else a.example for a, new in pairs)
            yield Trial("example", (*arrays, *self._random_values()), Origin.EXAMPLE)
            for spread in _SPREADS if self.are_open else ():
                near = (
                    self._near(x, a.domain, spread) for x, a in zip(arrays, arguments, strict=True)
                )
                yield Trial("near the example", (*near, *self._random_values()), Origin.NEARBY)
        yield first

    def _near(self, array: Array, domain: Domain | None, spread: float) -> Array:
        """Integers stay, since they are often indices. So does the symmetry of a matrix."""
        if not is_inexact(array.dtype):
            return array
        noise = self._rng.standard_normal(array.shape)
        if array.ndim > 1 and array.shape[-1] == array.shape[-2]:
            noise = (noise + noise.swapaxes(-1, -2)) / 2
        with np.errstate(all="ignore"):
            near = np.asarray(exact(array) * (1 + spread * noise)).astype(array.dtype)
        return within(np.where(np.isfinite(near), near, array), domain, self._rng)

    def trials(self, hints: Sequence[Hint] = ()) -> Iterator[Trial]:
        arguments = self._subject.arguments
        yield from self._first()
        if not self.are_open:
            return
        types = [*(argument.type for argument in arguments), *self._subject.results]
        is_small = sum(prod(type_.shape) for type_ in types) <= _SMALL
        for recipe in (*TAME[1:], *(KEEPING_PROMISES if self._facts.has_promise else ())):
            yield self._draw([recipe] * len(arguments))
        singled_out = _SINGLED_OUT if is_small else _SINGLED_OUT // 3
        for hint in [hint for hint in hints if hint.values][: None if is_small else _MOST_SOLVED]:
            yield from self._solved(hint)
        if hints and not is_small:
            yield from self._aimed(
                Hint(tuple(dict.fromkeys(x for hint in hints for x in hint.elements)))
            )
        yield from self._one_by_one(ONE_INFINITY, ORDINARY, singled_out)
        for recipe in (*HARSH, *(EXTRA if is_small else ())):
            yield self._draw([recipe] * len(arguments))
        # Zeros times negative numbers are -0.0 term by term, which shows where that sign is lost.
        for zeros in (recipes.POSITIVE_ZEROS, recipes.ONE_NEGATIVE_ZERO):
            yield from self._one_by_one(zeros, NEGATIVE, singled_out)
        if is_small:
            yield from self._mixtures((*TAME, *HARSH, *EXTRA), _MIXTURES)
        yield from self._sweep(_MOST_LANDMARKS if is_small else _MOST_LANDMARKS // 4)

    def search(self) -> Iterator[Trial]:
        """More tame inputs, for a module whose outputs have been NaN or chaotic so far."""
        if self._subject.arguments:
            yield from self._mixtures(TAME, _SEARCHES)

    def _one_by_one(self, odd: Recipe, others: Recipe, most: int) -> Iterator[Trial]:
        """One argument at a time gets the odd values."""
        count = len(self._subject.arguments)
        for chosen in self._rng.permutation(count)[: most if count > 1 else 0]:
            yield self._draw([odd if position == chosen else others for position in range(count)])

    def _solved(self, hint: Hint) -> Iterator[Trial]:
        """The solver's values, among others that do not drown them."""
        for recipe in (ORDINARY, ZEROS):
            around = self._draw([recipe] * len(self._subject.arguments))
            yield _planted("the solver's", around, hint, hint.values or ())

    def _aimed(self, hint: Hint) -> Iterator[Trial]:
        """Harsh values on the very elements that matter, which chance misses in a large array."""
        around = self._draw([ORDINARY] * len(self._subject.arguments))
        for recipe in HARSH:
            harsh = {}
            for position in {position for position, _ in hint.elements}:
                argument = self._subject.arguments[position]
                few = replace(argument, type=replace(argument.type, shape=(len(hint.elements),)))
                harsh[position] = recipes.drawn(recipe, few, self._facts, self._rng)
            values = [harsh[position][n] for n, (position, _) in enumerate(hint.elements)]
            yield _planted("aimed", around, hint, values)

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

    def _draw(self, picks: Sequence[Recipe]) -> Trial:
        with np.errstate(all="ignore"):
            arrays = tuple(
                recipes.drawn(recipe, argument, self._facts, self._rng)
                for recipe, argument in zip(picks, self._subject.arguments, strict=True)
            )
        names = (recipe.name_for(array.dtype) for recipe, array in zip(picks, arrays, strict=True))
        is_generic = all(recipe.generic for recipe in picks)
        return Trial(
            ", ".join(dict.fromkeys(names)), (*arrays, *self._random_values()), generic=is_generic
        )


def _planted(name: str, around: Trial, hint: Hint, values: Sequence[Array]) -> Trial:
    arrays = list(map(np.array, around.arrays))
    for (position, place), value in zip(hint.elements, values, strict=True):
        arrays[position].flat[place] = value
    return Trial(name, tuple(arrays), generic=False)


def timing_inputs(subject: Subject, options: CheckOptions) -> list[Array]:
    """Ordinary values on which the baseline ends: the user's, the author's, or drawn ones."""
    baseline = Runnable(Role.BASELINE, subject.text, Runner(options.backend))
    for trial in Inputs(subject, baseline.facts, options).trials():
        if baseline.ends(trial.arrays, trial.fuel):
            break
    return list(trial.arrays[: len(subject.arguments)])
