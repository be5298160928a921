"""Mutants for a caller that gives no feedback, such as a Hypothesis strategy.

The fuzzer keeps a mutant if the pattern still fires on it and sees something new. Here the seed
stands in for the pattern: a good mutant still has its ops, joined as they were, with a new feature.
"""

from hloeval.evaluator.fuzz.choices import Choices
from hloeval.evaluator.fuzz.hints import Hints
from hloeval.evaluator.fuzz.mutate.breed import mutant
from hloeval.evaluator.fuzz.mutate.features import features
from hloeval.evaluator.fuzz.rules.dataflow import statements
from hloeval.ir.editing import read_main
from hloeval.ir.graph import CONSTANT, Block

_TRIES = 4
_UNCHOSEN_ONE_IN = 12
"""Some mutants are taken as they come, or no op would ever be replaced."""


def descendant(text: str, choose: Choices, generations: int) -> str:
    """With fewer generations and the same choices, it gives an ancestor of that module."""
    seed = read_main(text)
    names = {op.short_name for op in statements(seed)}
    hints = Hints(mentioned=tuple(sorted(names - {"constant"})))
    edges, seen = _edges(seed), features(seed, names)
    for _ in range(generations):
        best, best_score = text, (False, False)
        for number in range(1 if choose.one_in(_UNCHOSEN_ONE_IN) else _TRIES):
            if (found := mutant(text, choose, hints)) is None:
                break
            main = read_main(found.text)
            score = edges <= _edges(main), not features(main, names) <= seen
            if number == 0 or score > best_score:
                best, best_score = found.text, score
            if all(score):
                break
        text = best
        seen |= features(read_main(text), names)
    return text


def _edges(main: Block) -> set[tuple[str, str]]:
    """The names of each op and of a producer of its operands."""
    pairs = ((op, value.op) for op in statements(main) for value in op.operands)
    return {(op.name, made.name) for op, made in pairs if made and made.name != CONSTANT}
