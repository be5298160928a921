"""Makes new modules: mutants of a given one, and ones built around an op."""

from collections.abc import Container
from contextlib import suppress
from functools import cache
from itertools import islice
from typing import NamedTuple

from jaxlib.mlir import ir

from hloeval.evaluator.fuzz.choices import Choices
from hloeval.evaluator.fuzz.generate.kinds import generate, sample
from hloeval.evaluator.fuzz.hints import Hints
from hloeval.evaluator.fuzz.mutate import attributes, idioms, structure, types
from hloeval.evaluator.fuzz.mutate.mutation import Inapplicable, Mutation, Mutator
from hloeval.evaluator.fuzz.rules.dataflow import prune, statements, used
from hloeval.evaluator.fuzz.rules.repair import Stuck
from hloeval.ir import editing
from hloeval.ir.graph import Block
from hloeval.ir.printing import module_text
from hloeval.ir.raw import normalized
from hloeval.ir.table import full_name

MUTATORS = [*attributes.MUTATORS, *types.MUTATORS, *structure.MUTATORS, *idioms.MUTATORS]

_ATTEMPTS = 20
_SMALL, _LARGEST = 512, 1 << 16
"""Elements of the largest tensor."""
_FEW_OPS, _MOST_OPS = 24, 160


class Mutant(NamedTuple):
    text: str
    origins: tuple[int | None, ...]
    """For each argument, the position of the parent's argument that it is or has replaced."""


def mutant(
    text: str, choose: Choices, hints: Hints, restricted: Container[int] = ()
) -> Mutant | None:
    """A valid module that differs from `text` by a few mutations; None if none was found.

    `restricted` holds the positions of the arguments that have a domain.
    """
    for _ in range(_ATTEMPTS):
        m = Mutation(editing.read_main(text), choose, hints)
        positions = {value: position for position, value in enumerate(m.main.arguments)}
        m.restricted = {value for value in positions if positions[value] in restricted}
        with suppress(Stuck):
            before = None if _made_smaller(m) else module_text(m.main)
            for _ in range(choose.pick((1, 1, 1, 2, 2, 3, 4))):
                mutate(m)
            if (found := _finished(m.main, before)) and found != text:
                origins = (positions.get(m.stands_for.get(v, v)) for v in m.main.arguments)
                return Mutant(found, tuple(origins))
    return None


def _made_smaller(m: Mutation) -> bool:
    """A large module is mostly made small first, and a very large one always."""
    count = sum(1 for _ in statements(m.main))
    if is_long := count > _MOST_OPS or (count > _FEW_OPS and m.choose.one_in(2)):
        _apply(structure.excerpt, m)
    size = _largest(m.main)
    if is_wide := size > _LARGEST or (size > _SMALL and not m.choose.one_in(4)):
        _apply(types.miniaturize, m)
    return is_long or is_wide


def mutate(m: Mutation) -> None:
    """Apply one mutator. Most need something that the module may lack, such as a constant."""
    for _ in range(_ATTEMPTS):
        with suppress(Inapplicable):
            return _apply(m.choose.pick(MUTATORS), m)
    raise Stuck


def _apply(mutator: Mutator, m: Mutation) -> None:
    m.begin()
    mutator(m)
    prune(m.main)
    m.settle()
    prune(m.main)


def _largest(main: Block) -> int:
    return max((value.size for value in used(main)), default=0)


def verified(text: str) -> str | None:
    """As MLIR prints it, or None if the module is invalid."""
    try:
        return normalized(text)
    except ir.MLIRError:
        return None


def _finished(main: Block, before: str | None = None) -> str | None:
    """A module whose results are all empty would test little more than its types."""
    if not (main.ops and any(value.size for value in main.returns)) or _largest(main) > _LARGEST:
        return None
    return None if (text := module_text(main)) == before else verified(text)


def built_for(hints: Hints, choose: Choices) -> str | None:
    """One of the pattern's root ops, on the producers that it has asked for."""
    for _ in range(_ATTEMPTS):
        m = Mutation(editing.block_of(), choose, hints)
        m.begin()
        name = choose.pick(hints.roots or hints.ops or sorted(m.rules))
        if name == "while" and choose.one_in(2):
            return verified(generate("inductions", choose))
        if not structure.can_build(m, name):
            examples = _generated_with(name)
            found = mutant(choose.pick(examples), choose, hints) if examples else None
            return found.text if found else None
        with suppress(Stuck):
            root = structure.new_op(m, name, m.any_type(), m.main.terminator)
            editing.set_returns(m.main, root.results)
            structure.add_queried_producers(m, root)
            prune(m.main)
            for mutator in (structure.share_with_producer, structure.undo_producer):
                with suppress(Inapplicable):
                    if choose.one_in(4):
                        _apply(mutator, m)
            for mutator in (idioms.pad_with_neutral, idioms.pad_windows):
                with suppress(Inapplicable):
                    if "pad" in hints.ops and choose.one_in(2):
                        _apply(mutator, m)
            if text := _finished(m.main):
                return text
    return None


@cache
def _generated_with(name: str) -> list[str]:
    """For an op that has no typing rule, some generated modules that hold it."""
    word = full_name(name)
    kinds = ("counted_loops",) if name == "while" else ("op_graphs",)
    texts = (sample(kind, 0, number) for number in range(1000) for kind in kinds)
    return list(islice((text for text in texts if word in text), 12))
