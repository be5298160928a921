"""What a run of a pipeline produced. Plain data, so that it crosses process boundaries."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

PassFailure: TypeAlias = Literal[
    "error", "crash", "timeout", "memory", "no output", "invalid IR", "other dialect"
]
KEEP = "keep"
"""The alternative that leaves the code as it is."""


@dataclass(frozen=True)
class Rewrite:
    """One firing of a pattern."""

    pass_name: str
    pattern: str
    location: str
    supporting: bool
    """True if the pass was not asked for, and ran only to prepare or clean up."""


@dataclass(frozen=True)
class Remark:
    kind: Literal["fired", "declined", "cost"]
    pass_name: str
    pattern: str
    location: str
    message: str


@dataclass(frozen=True)
class PassRun:
    name: str
    seconds: float
    ops_after: int
    ir: str | None


@dataclass(frozen=True)
class Decision:
    """A place where several rewrites were legal."""

    site: str
    costs: dict[str, float]
    """Estimated seconds of each alternative."""
    chosen: str
    largest_parts: dict[str, str]
    """The kind of work that takes the most time in each."""
    trips: float = 1
    """How often the place is expected to run. The costs are for all of those."""
    pieces: dict[str, str] = field(default_factory=dict)
    """Each alternative as a module of its own, if `Settings.pieces_from` asks for that."""
    is_lowering: bool = False
    """It was made by a lowering pass, so no other rewrite will follow there."""


@dataclass(frozen=True)
class Outcome:
    text: str
    """The rewritten module; the input itself if no chosen pass fired."""
    ops_before: int
    ops_after: int
    trace: tuple[Rewrite, ...] = ()
    remarks: tuple[Remark, ...] = ()
    passes: tuple[PassRun, ...] = ()
    decisions: tuple[Decision, ...] = ()
    notices: tuple[str, ...] = ()
    """What the user should know even without --explain."""
    declines: dict[str, str] = field(default_factory=dict)
    """The first reason that each pattern of the chosen passes gave, other than its cost."""
    stages: tuple[str, ...] = ()
    """The module after a rewrite of the chosen passes, or after a run of a supporting one."""

    @property
    def rewrites(self) -> int:
        """How many times the chosen passes fired."""
        return sum(not rewrite.supporting for rewrite in self.trace)

    @property
    def choices(self) -> dict[str, str]:
        """As `Settings.choices`, they lead to this outcome again."""
        return {decision.site: decision.chosen for decision in self.decisions}

    @property
    def fired(self) -> Counter[str]:
        """Firings by pattern name, supporting passes included."""
        return Counter(rewrite.pattern for rewrite in self.trace)


class PassError(Exception):
    """A pass raised, produced invalid IR or did not come to rest: a finding, not bad usage."""

    def __init__(
        self, pass_name: str, pattern: str | None, cause: str, kind: PassFailure = "error"
    ) -> None:
        super().__init__(pass_name, pattern, cause, kind)
        self.pass_name, self.pattern, self.cause, self.kind = pass_name, pattern, cause, kind

    def __str__(self) -> str:
        where = f", pattern {self.pattern}" if self.pattern not in (None, self.pass_name) else ""
        return f"pass {self.pass_name}{where}: {self.cause}"
