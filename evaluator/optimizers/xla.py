"""XLA as the optimizer. Plain data; imports no JAX."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hloeval.evaluator.optimizers.optimizer import Blame, Inquiry, Optimizer, Source
from hloeval.passes.outcome import Outcome


@dataclass(frozen=True)
class Xla(Optimizer):
    """It does its work when the module is compiled, so the module itself stays as it is.

    The fields only name it: the check's options say which compilers are compared.
    """

    options: tuple[str, ...] = ()
    """The candidate's, each as NAME=VALUE."""
    against: str | None = None
    """The Python whose jaxlib is the baseline."""
    against_version: str | None = None

    @property
    def label(self) -> str:
        other = [f"against jaxlib {self.against_version}"] if self.against else []
        return " ".join(["xla", *self.options, *other])

    def rewrite(self, text: str, source: Source | None = None) -> Outcome:
        from hloeval.ir.raw import count_ops

        ops = count_ops(text)
        return Outcome(text, ops, ops)

    def blame(self, inquiry: Inquiry) -> Blame:
        """Its steps are found in a dump of the compilation, not by switching them off."""
        return Blame(self)

    def flags(self, moved: Callable[[str], str]) -> Sequence[str]:
        other = [f"--against={self.against}"] if self.against else []
        return [*(f"--option={each}" for each in self.options), *other] or ["--xla"]
