"""The inputs on which two modules are compared, in the order that they are tried."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import Enum, auto
from math import prod

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.backend.compiled import AMPLE_FUEL, Device
from hloeval.evaluator.equivalence.domains import within
from hloeval.evaluator.equivalence.elements import exact, is_inexact, magnitude
from hloeval.evaluator.equivalence.facts import Facts
from hloeval.evaluator.equivalence.module import Module
from hloeval.evaluator.equivalence.npz import read_inputs
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.proof.outcome import Hint
from hloeval.evaluator.equivalence.reference.state import OutOfFuel
from hloeval.evaluator.equivalence.sampling import recipes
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
from hloeval.evaluator.runtime.stages import Role
from hloeval.programs.subject import Argument, Domain, Subject

_SMALL = 2**14
"""Elements of all arguments and results."""
_MIXTURES = 16
_MOST_LANDMARKS = 96
_SEARCHES = 48
_REDRAWS = 16
_SPREADS = (0.001, 0.05)
_SINGLED_OUT = 6
_MOST_SOLVED = 4
_MOST_COUNTS = 3
_FAR_OUT = 1e9
_HUGE = 2**19
_EQUAL = "equal arguments"


class Origin(Enum):
    GIVEN = auto()
    """By the user."""
    EXAMPLE = auto()
    """By the program's author."""
    NEARBY = auto()
    """Drawn around the example."""
    ORDINARY = auto()
    """The first draw."""
    LONG = auto()
    """Aimed at a count of trips beyond which the modules may part."""
    DRAWN = auto()


@dataclass(frozen=True, eq=False)
class Trial:
    name: str
    arrays: tuple[Array, ...]
    origin: Origin = Origin.DRAWN
    generic: bool = True
    """Agreement on it says something about all inputs, as agreement on zeros does not."""

    picks: tuple[Recipe, ...] = ()
    """The recipe of each argument, if more such inputs can be drawn."""
    count: int = 0
    """Of a long one."""
    is_optional: bool = False
    """It may be left out when the time is up."""

    def __str__(self) -> str:
        return f"the inputs ({self.name or 'none'})"

    @property
    def is_real(self) -> bool:
        """It comes from a person."""
        return self.origin in (Origin.GIVEN, Origin.EXAMPLE)

    @property
    def measures_accuracy(self) -> bool:
        is_continuous = bool(self.picks) and all(each.measures_accuracy for each in self.picks)
        return is_continuous or self.origin not in (Origin.DRAWN, Origin.LONG)

    @property
    def is_extreme(self) -> bool:
        """Its floats lie so far out that the backend's own rewrites overflow."""
        if self.measures_accuracy:
            return any(each.extreme for each in self.picks)
        floats = (x.reshape(-1)[:_HUGE] for x in self.arrays if is_inexact(x.dtype))
        sizes = (magnitude(x) for x in floats)
        return any(((x > _FAR_OUT) | ((x > 0) & (x < 1 / _FAR_OUT))).any() for x in sizes)


class Inputs:
    def __init__(self, subject: Subject, facts: Facts, options: CheckOptions) -> None:
        self._subject, self._facts, self._options = subject, facts, options
        self._rng = np.random.default_rng(options.seed)
        # With streams of their own, an example or a redraw leaves the other inputs as they are.
        self._near_rng, self._redraw_rng = self._rng.spawn(2)
        self.has_example = any(x.example is not None and not x.is_fixed for x in subject.arguments)
        self.are_open = any(0 not in x.type.shape and not x.is_fixed for x in subject.arguments)
        self.are_open |= bool(facts.random_values)
        """There is more than one possible input."""

    def for_proved(self, is_exact: bool) -> Iterator[Trial]:
        """Enough to judge XLA's run and, if the order changed, the accuracy."""
        yield from self._first()
        zeros = recipes.NEGATIVE_ZEROS, recipes.SIGNED_ZEROS
        more = [POSITIVE, ONE_NAN, *((TIES, SPECIAL, *zeros) if self._is_small else ())]
        if not is_exact:
            pool = (*TAME[2:], *HARSH, *(EXTRA if self._is_small else ()))
            more += dict.fromkeys(recipe for recipe in pool if recipe.measures_accuracy)
        for recipe in more if self.are_open else ():
            yield self._draw([recipe] * len(self._subject.arguments))
        yield from () if is_exact else self._equal_arguments()

    def for_backend(self, hints: Sequence[Hint] = ()) -> Iterator[Trial]:
        """To judge a compiler's run. A large module has time for only the first few."""
        yield from (trial for trial in self._first() if trial.origin is not Origin.NEARBY)
        if not self.are_open:
            return
        yield from self.aimed_at(hints)
        count, is_small = len(self._subject.arguments), self._is_small
        early = (ONE_NAN, POSITIVE, TIES, recipes.HUGE, recipes.BELOW_A_HALF)
        for recipe in dict.fromkeys((*early, *HARSH, *TAME[1:], *EXTRA)):
            yield self._draw([recipe] * count)
        for recipe in KEEPING_PROMISES if self._facts.has_promise else ():
            yield self._draw([recipe] * count)
        yield from self._equal_arguments()
        yield from self._further(())
        # A function's approximation can be poor on a narrow range.
        for _ in range(_MIXTURES if is_small and self._facts.inexact else 0):
            yield self._draw([recipes.BELOW_A_HALF] * count)
        yield from self.search()

    def aimed_at(self, hints: Sequence[Hint]) -> Iterator[Trial]:
        for hint in [hint for hint in hints if hint.values][: _MOST_SOLVED * 4]:
            yield from self._solved(hint)
        if elements := tuple(dict.fromkeys(each for hint in hints for each in hint.elements)):
            yield from self._aimed(Hint(elements))

    def given(self, arrays: Sequence[Array]) -> Iterator[Trial]:
        for _ in range(_REDRAWS if self._facts.random_values else 1):
            yield Trial("given", (*arrays, *self._random_values(self._near_rng)), Origin.GIVEN)

    def again(self, trial: Trial) -> Trial:
        """Another input of the same kind."""
        if trial.name == _EQUAL:
            return next(self._equal_arguments(self._redraw_rng))
        if trial.origin is Origin.NEARBY:
            return self._nearby(trial.arrays, _SPREADS[0])
        return replace(self._draw(trial.picks, self._redraw_rng), origin=trial.origin)

    @property
    def _is_small(self) -> bool:
        types = [*(argument.type for argument in self._subject.arguments), *self._subject.results]
        return sum(prod(type_.shape) for type_ in types) <= _SMALL

    def _random_values(self, rng: np.random.Generator) -> Iterator[Array]:
        return (each.drawn(rng) for each in self._facts.random_values)

    def _first(self) -> Iterator[Trial]:
        arguments, rng = self._subject.arguments, self._near_rng
        if self._options.inputs is not None:
            yield from self.given(read_inputs(self._options.inputs, self._subject))
        if self.has_example:
            arrays = tuple(
                recipes.drawn(ORDINARY, a, self._facts, rng) if a.example is None else a.example
                for a in arguments
            )
            yield Trial("example", (*arrays, *self._random_values(rng)), Origin.EXAMPLE)
            for spread in _SPREADS if self.are_open else ():
                yield self._nearby(arrays, spread)
        if self.are_open or not self.has_example:
            yield replace(self._draw([ORDINARY] * len(arguments)), origin=Origin.ORDINARY)

    def _nearby(self, arrays: Sequence[Array], spread: float) -> Trial:
        pairs = zip(arrays, self._subject.arguments, strict=False)
        near = (x if each.is_fixed else self._near(x, each.domain, spread) for x, each in pairs)
        return Trial(
            "near the example", (*near, *self._random_values(self._near_rng)), Origin.NEARBY
        )

    def _near(self, array: Array, domain: Domain | None, spread: float) -> Array:
        """Integers stay, since they are often indices. So do the symmetry of a matrix, and huge
        arrays, which would have to be copied."""
        if not is_inexact(array.dtype) or array.size > _HUGE:
            return array
        noise = self._near_rng.standard_normal(array.shape)
        if array.ndim > 1 and array.shape[-1] == array.shape[-2]:
            noise = (noise + noise.swapaxes(-1, -2)) / 2
        with np.errstate(all="ignore"):
            near = np.asarray(exact(array) * (1 + spread * noise)).astype(array.dtype)
        return within(np.where(np.isfinite(near), near, array), domain, self._near_rng)

    def trials(self, hints: Sequence[Hint] = (), counts: Sequence[int] = ()) -> Iterator[Trial]:
        arguments = self._subject.arguments
        yield from self._first()
        if not self.are_open:
            return
        is_small = self._is_small
        yield from self.tame()
        yield from self._long(counts)
        for hint in [hint for hint in hints if hint.values][: None if is_small else _MOST_SOLVED]:
            yield from self._solved(hint)
        for recipe in HARSH:
            yield self._draw([recipe] * len(arguments))
        yield from self._equal_arguments()
        yield from (replace(trial, is_optional=True) for trial in self._further(hints))

    def _further(self, hints: Sequence[Hint]) -> Iterator[Trial]:
        is_small = self._is_small
        singled_out = _SINGLED_OUT if is_small else _SINGLED_OUT // 3
        if hints and not is_small:
            elements = dict.fromkeys(each for hint in hints for each in hint.elements)
            yield from self._aimed(Hint(tuple(elements)))
        yield from self._one_by_one(ONE_INFINITY, ORDINARY, singled_out)
        for recipe in EXTRA if is_small else ():
            yield self._draw([recipe] * len(self._subject.arguments))
        # Zeros times negative numbers are -0.0 term by term, which shows where that sign is lost.
        for zeros in (recipes.POSITIVE_ZEROS, recipes.ONE_NEGATIVE_ZERO):
            yield from self._one_by_one(zeros, NEGATIVE, singled_out)
        if is_small:
            yield from self._mixtures((*TAME, *HARSH, *EXTRA), _MIXTURES)
        yield from self._sweep(_MOST_LANDMARKS if is_small else _MOST_LANDMARKS // 4)

    def tame(self) -> Iterator[Trial]:
        for recipe in (*TAME[1:], *(KEEPING_PROMISES if self._facts.has_promise else ())):
            yield self._draw([recipe] * len(self._subject.arguments))

    def search(self) -> Iterator[Trial]:
        """More tame inputs, for a module whose outputs have been NaN or chaotic so far."""
        if self._subject.arguments:
            yield from self._mixtures(TAME, _SEARCHES)

    def _equal_arguments(self, rng: np.random.Generator | None = None) -> Iterator[Trial]:
        """Arguments of one type get the same values, as in the angle of a vector with itself."""
        arguments = self._subject.arguments
        kinds = [each if each.is_fixed else (each.type, each.domain) for each in arguments]
        if len(set(kinds)) < len(kinds):
            trial = self._draw([ORDINARY] * len(arguments), rng)
            arrays = (
                *(trial.arrays[kinds.index(kind)] for kind in kinds),
                *trial.arrays[len(kinds) :],
            )
            yield replace(trial, name=_EQUAL, arrays=arrays, generic=False)

    def _long(self, counts: Sequence[int]) -> Iterator[Trial]:
        """Each count, and a little more, in each argument that may be a loop's limit."""
        arguments = self._subject.arguments
        scalars = [n for n, each in enumerate(arguments) if prod(each.type.shape) == 1]
        scalars = [n for n in scalars if arguments[n].type.dtype != np.bool_]
        scalars.sort(key=lambda n: is_inexact(arguments[n].type.dtype))
        for count in counts[-_MOST_COUNTS:]:
            for position in scalars[:_MOST_COUNTS]:
                picks = [ORDINARY] * len(arguments)
                picks[position] = recipes.count(count + count // 8 + 3)
                yield replace(self._draw(picks), origin=Origin.LONG, count=count)

    def _one_by_one(self, odd: Recipe, others: Recipe, most: int) -> Iterator[Trial]:
        """One argument at a time gets the odd values."""
        count = len(self._subject.arguments)
        for chosen in self._rng.permutation(count)[: most if count > 1 else 0]:
            yield self._draw([odd if position == chosen else others for position in range(count)])

    def _solved(self, hint: Hint) -> Iterator[Trial]:
        """The solver's values, among others that do not drown them."""
        for recipe in (ORDINARY, ZEROS):
            around = self._draw([recipe] * len(self._subject.arguments))
            yield self._planted("the solver's", around, hint, hint.values or ())

    def _aimed(self, hint: Hint) -> Iterator[Trial]:
        """Harsh values on the very elements that matter, which chance misses in a large array."""
        around = self._draw([ORDINARY] * len(self._subject.arguments))
        for recipe in HARSH:
            harsh = {}
            for position in {position for position, _ in hint.elements}:
                argument = self._subject.arguments[position]
                few = Argument(replace(argument.type, shape=(len(hint.elements),)), argument.domain)
                harsh[position] = recipes.drawn(recipe, few, self._facts, self._rng)
            values = [harsh[position][n] for n, (position, _) in enumerate(hint.elements)]
            yield self._planted("aimed", around, hint, values)

    def _planted(self, name: str, around: Trial, hint: Hint, values: Sequence[Array]) -> Trial:
        free = {n for n, _ in hint.elements if not self._subject.arguments[n].is_fixed}
        arrays = [np.array(x) if n in free else x for n, x in enumerate(around.arrays)]
        for (position, place), value in zip(hint.elements, values, strict=True):
            if position in free:
                arrays[position].flat[place] = value
        return Trial(name, tuple(arrays), generic=False)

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

    def _draw(self, picks: Sequence[Recipe], rng: np.random.Generator | None = None) -> Trial:
        rng = rng or self._rng
        with np.errstate(all="ignore"):
            arrays = recipes.drawn_for(picks, self._subject.arguments, self._facts, rng)
        names = (recipe.name_for(array.dtype) for recipe, array in zip(picks, arrays, strict=True))
        is_generic = all(recipe.generic for recipe in picks)
        arrays = (*arrays, *self._random_values(rng))
        return Trial(
            ", ".join(dict.fromkeys(names)), arrays, generic=is_generic, picks=tuple(picks)
        )


def timing_inputs(subject: Subject, options: CheckOptions) -> list[Array]:
    """Ordinary values on which the baseline ends: the user's, the author's, or drawn ones."""
    baseline = Module(Role.BASELINE, subject.text, Device(options.backend))
    for trial in Inputs(subject, baseline.facts, options).trials():
        with suppress(OutOfFuel):
            if baseline.facts.has_open_loop:
                baseline.if_it_ends(
                    trial.arrays, AMPLE_FUEL // (2**8 if trial.origin is Origin.DRAWN else 1)
                )
            break
    return list(trial.arrays[: len(subject.arguments)])
