"""Whether the inputs tried so far have really tested each output."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from hloeval.common.dtypes import Array
from hloeval.evaluator.equivalence.case import Case
from hloeval.evaluator.equivalence.elements import is_inexact
from hloeval.evaluator.equivalence.facts import varying_slots
from hloeval.evaluator.equivalence.judge import BASELINE
from hloeval.evaluator.equivalence.pair import Pair
from hloeval.evaluator.equivalence.verdict import index_of, where

_MOST_TAME = 4


class Evidence:
    """For a pair that is not proved."""

    def __init__(self, pair: Pair) -> None:
        self._pair = pair
        self._is_number: dict[int, Array] = {}
        """For each float output, the elements that were finite on some ordinary input."""
        self._chaotic: set[int] = set()
        self._tested: set[int] = set()
        self._tame: dict[int, list[Case]] = defaultdict(list)
        """For each output, inputs that rounding left alone, not yet asked if they respond."""

    def add(self, case: Case) -> None:
        """For an input on which agreement says something about all inputs."""
        unclear = {each.output: len(each.at) for each in case.chaotic()}
        bare = case.bare()
        for position in self._open_outputs:
            output = case.outputs[BASELINE][position]
            finite = output.size
            if is_inexact(output.dtype):
                is_finite = np.isfinite(output)
                self._is_number[position] = self._is_number.get(position, False) | is_finite
                finite = int(np.count_nonzero(is_finite))
            if finite > 2 * unclear.get(position, 0):
                if bare is None:
                    self._tested.add(position)
                elif len(self._tame[position]) < _MOST_TAME:
                    self._tame[position].append(bare)
            elif position in unclear:
                self._chaotic.add(position)

    @cached_property
    def _open_outputs(self) -> list[int]:
        """Those that have elements, that the rewrite touches, and that an input can change."""
        varying = set[int]()
        for module in (self._pair.baseline, self._pair.candidate):
            graph = module.graph
            slots = varying_slots(graph, set(graph.main.arguments))
            results = enumerate(graph.main.results)
            varying |= {n for n, slot in results if slot in slots and graph.types[slot].size}
        return sorted(varying - self._pair.same_outputs)

    def _untested(self) -> list[int]:
        """The outputs that are chaotic on some input, and that no tamer one has tested."""
        for position in self._chaotic - self._tested:
            if any(case.responds(position) for case in self._tame.pop(position, ())):
                self._tested.add(position)
        return sorted(self._chaotic - self._tested)

    def _never_finite(self) -> str | None:
        """A baseline with a NaN or an infinity as a constant may mean some elements to be so."""
        is_meant = bool(self._pair.baseline.facts.non_finite)
        for position, is_number in self._is_number.items():
            if not is_number.any():
                return where(position, ())
            if not is_number.all() and not is_meant:
                return where(position, index_of(int(np.argmin(is_number)), is_number))
        return None

    @property
    def wants_more(self) -> bool:
        return bool(self._never_finite() or self._untested())

    def doubt(self) -> str | None:
        """Why no verdict can be given, if so."""
        if place := self._never_finite():
            return (
                f"{place} is NaN or infinite on every ordinary input. "
                "Give a better one with --inputs"
            )
        if chaotic := self._untested():
            return (
                f"output {chaotic[0]} is chaotic: rounding alone changes it as much as the rewrite "
                "does, on every ordinary input that does not saturate it. Give a tamer one with "
                "--inputs"
            )
        return None

    def notices(self) -> list[str]:
        return [
            f"output {position} is chaotic on some inputs, and was judged on tamer ones"
            for position in sorted(self._tested & self._chaotic)
        ]
