"""Makes new modules: mutants of a given one, and ones built around an op."""

from contextlib import suppress
from functools import cache
from itertools import islice

from hloeval.evaluator.fuzz.aim import Aim
from hloeval.evaluator.fuzz.generate.choices import Choices
from hloeval.evaluator.fuzz.generate.kinds import sample
from hloeval.evaluator.fuzz.mutate import attributes, structure, types
from hloeval.evaluator.fuzz.mutate.graph import Region
from hloeval.evaluator.fuzz.mutate.mutation import Inapplicable, Mutation, Mutator
from hloeval.evaluator.fuzz.mutate.repair import Stuck
from hloeval.evaluator.fuzz.mutate.text import read, written

MUTATORS = [*attributes.MUTATORS, *types.MUTATORS, *structure.MUTATORS]

_ATTEMPTS = 20
_SMALL, _LARGEST = 512, 1 << 16
"""Elements of the largest tensor."""
_FEW_OPS, _MOST_OPS = 24, 160


def mutant(text: str, choose: Choices, aim: Aim) -> str | None:
    """A valid module that differs from `text` by a few mutations; None if none was found."""
    for _ in range(_ATTEMPTS):
        main = read(text)
        with suppress(Stuck):
            before = _reduce(main, choose, aim)
            for _ in range(choose.pick((1, 1, 1, 2, 2, 3, 4))):
                _mutate(main, choose, aim)
            if (found := _finished(main)) not in (None, before, text):
                return found
    return None


def _reduce(main: Region, choose: Choices, aim: Aim) -> str | None:
    """Mostly make a large module small first. Returns its text if it stays as it is."""
    count = sum(1 for _ in main.walk())
    is_long = count > _MOST_OPS or (count > _FEW_OPS and choose.one_in(2))
    if is_long:
        _apply(structure.excerpt, main, choose, aim)
    size = _largest(main)
    if size > _LARGEST or (size > _SMALL and not choose.one_in(4)):
        _apply(types.miniaturize, main, choose, aim)
        return None
    return None if is_long else written(main)


def _mutate(main: Region, choose: Choices, aim: Aim) -> None:
    """Most mutators need something that the module may lack, such as a constant."""
    for _ in range(_ATTEMPTS):
        with suppress(Inapplicable):
            return _apply(choose.pick(MUTATORS), main, choose, aim)
    raise Stuck


def _apply(mutator: Mutator, main: Region, choose: Choices, aim: Aim) -> None:
    mutation = Mutation(main, choose, aim)
    mutator(mutation)
    main.prune()
    mutation.settle()
    main.prune()


def _largest(main: Region) -> int:
    return max((value.type.size for value in main.used()), default=0)


def _finished(main: Region) -> str | None:
    """A module whose results are all empty would test little more than its types."""
    is_useful = main.ops and any(value.type.size for value in main.returns)
    return written(main) if is_useful and _largest(main) <= _LARGEST else None


def built_for(aim: Aim, choose: Choices) -> str | None:
    """One of the pattern's root ops, on the producers that it has asked for."""
    for _ in range(_ATTEMPTS):
        main = Region()
        mutation = Mutation(main, choose, aim)
        name = choose.pick(aim.roots or aim.ops or sorted(mutation.rules))
        if not structure.can_build(mutation, name):
            examples = _generated_with(name)
            return mutant(choose.pick(examples), choose, aim) if examples else None
        with suppress(Stuck):
            root = structure.new_op(mutation, name, mutation.any_type(), main, None)
            main.returns = [*root.results]
            structure.grant_wishes(mutation, root)
            main.prune()
            for mutator in (structure.share_with_producer, structure.undo_producer):
                with suppress(Inapplicable):
                    if choose.one_in(4):
                        _apply(mutator, main, choose, aim)
            if found := _finished(main):
                return found
    return None


@cache
def _generated_with(name: str) -> list[str]:
    """For an op that has no typing rule, some generated modules that hold it."""
    word = name if "." in name else f"stablehlo.{name}"
    kinds = ("counted_loops",) if name == "while" else ("op_graphs",)
    texts = (sample(kind, 0, number) for number in range(1000) for kind in kinds)
    return list(islice((text for text in texts if word in text), 12))
