"""How one run of a pipeline behaves. Plain data, so that it crosses process boundaries."""

from collections.abc import Mapping
from dataclasses import dataclass, field

ASSUMPTIONS = ("finite", "in-bounds", "no-wrap", "no-signed-zeros")


@dataclass(frozen=True)
class Settings:
    force: bool = False
    """Apply every legal rewrite, profitable or not."""
    strict_fp: bool = False
    """Never reorder floating-point arithmetic."""
    disabled: frozenset[str] = frozenset()
    """Patterns that must not fire."""
    options: Mapping[str, Mapping[str, object]] = field(default_factory=dict)
    """Pass name to its options. Those written in the pipeline win."""
    print_ir_after: frozenset[str] = frozenset()
    """Passes whose output is kept in `PassRun.ir`; "all" keeps every one."""
    keeps_locations: bool = False
    """Print the result with locations. A new op has that of the op that it replaces."""
    explain: bool = False
    """Collect remarks."""
    rewrite_limit: int | None = None
    """Stop after this many entries of `Outcome.trace`; bisecting it finds a faulty rewrite."""
    most_stages: int = 0
    """How many of the modules on the way to keep in `Outcome.stages`."""
    choices: Mapping[str, str] = field(default_factory=dict)
    """`Decision.site` to the alternative to take there, overruling the cost model."""
    is_tuning: bool = False
    """Also draft and price the alternatives that only --tune takes."""
    pieces_from: float | None = None
    """A place that is estimated to take this many seconds, each time, gets `Decision.pieces`."""
    prices: Mapping[str, float] = field(default_factory=dict)
    """From `evaluate calibrate`, by the kind of work. They replace the target's own."""
    backend: str = "cpu"
    """It selects the target: the cost model, the tile sizes and the known bugs."""
    assume: frozenset[str] = frozenset()
    """The names given to --assume. A pattern that assumes anything else does not fire."""
