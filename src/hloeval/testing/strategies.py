"""Hypothesis strategies that yield the text of valid StableHLO modules.

Generated modules are small, end on every input, and avoid what StableHLO leaves to the backend.
"""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import TypeVar

from hypothesis import strategies as st

from hloeval.evaluator.fuzz.choices import Choices, Seeded
from hloeval.evaluator.fuzz.generate.kinds import KINDS, generate
from hloeval.evaluator.results.files import read_file

T = TypeVar("T")

_GENERATIONS = (0, 1, 2, 2, 2, 3, 3, 3, 4, 4)


def slice_chains() -> st.SearchStrategy[str]:
    """Chains and trees of one associative op over slices of a tensor."""
    return _of_kind("slice_chains")


def counted_loops() -> st.SearchStrategy[str]:
    """Loops and nests with any counter, index function, read, write and carried value."""
    return _of_kind("counted_loops")


def sibling_ops() -> st.SearchStrategy[str]:
    """The same ops on sibling slices, or under one concatenate."""
    return _of_kind("sibling_ops")


def near_misses() -> st.SearchStrategy[str]:
    """Chains, siblings and loops with a flaw that makes the obvious rewrite wrong."""
    return st.one_of([_of_kind(kind) for kind in KINDS if kind.startswith("near_miss")])


def expressions() -> st.SearchStrategy[str]:
    """Small elementwise formulas that repeat their operands: x - x, x * 0, log(exp(x))."""
    return _of_kind("expressions")


def op_graphs() -> st.SearchStrategy[str]:
    """Graphs of ops without loops, over all element types."""
    return _of_kind("op_graphs")


def modules() -> st.SearchStrategy[str]:
    """Modules of every kind."""
    return st.one_of([_of_kind(kind) for kind in KINDS])


def mutations(module: str | PathLike[str]) -> st.SearchStrategy[str]:
    """Modules like this one, given as text or a path, with other sizes, types, attributes and ops.

    Unlike generated modules, they may do what StableHLO leaves to the backend.
    """
    from hloeval.programs.load import load_text

    is_text = isinstance(module, str) and ("\n" in module or "{" in module)
    data = module if is_text and isinstance(module, str) else read_file(Path(module))
    return _mutants(load_text(data, "module" if is_text else str(module)).text)


@st.composite
def _mutants(draw: st.DrawFn, text: str) -> str:
    from hloeval.evaluator.fuzz.mutate.unguided import descendant

    # It shrinks towards the module itself. Hypothesis draws only a seed for the mutations, as it
    # would favour the first alternative of each decision, and repeat parts of earlier examples.
    if not (generations := draw(st.sampled_from(_GENERATIONS))):
        return _Text(text)
    return _Text(descendant(text, Seeded(str(draw(st.integers(0, 2**64)))), generations))


class _Text(str):
    def __repr__(self) -> str:
        """Hypothesis prints a failing example with this, so it keeps its lines."""
        return f'"""\n{self}"""'


class _Drawn(Choices):
    def __init__(self, draw: st.DrawFn) -> None:
        self._draw = draw

    def below(self, count: int) -> int:
        return self._draw(st.integers(0, count - 1)) if count > 1 else 0

    def group(self, make: Callable[[], T]) -> T:
        return self._draw(st.none().map(lambda _: make()))


@st.composite
def _of_kind(draw: st.DrawFn, kind: str) -> str:
    return _Text(generate(kind, _Drawn(draw)))
