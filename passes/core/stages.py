"""Keeps some of the modules that a pipeline goes through, for the prover to chain its proofs."""

from hloeval.ir.module import Module

_MOST_CHARACTERS = 2**27


class Stages:
    """At most so many, evenly spaced. When there are more, every other one is dropped."""

    def __init__(self, most: int) -> None:
        self.texts: list[str] = []
        self._most, self._offered, self._spacing = most, 0, 1

    def offer(self, module: Module) -> None:
        self._offered += 1
        if not self._most or self._offered % self._spacing:
            return
        self.texts.append(str(module))
        if len(self.texts) > self._most or sum(map(len, self.texts)) > _MOST_CHARACTERS:
            self.texts, self._spacing = self.texts[1::2], 2 * self._spacing
