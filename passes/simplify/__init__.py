"""The pass `simplify`. Every pattern in it is exact, for floats too."""

from hloeval.passes.core.patterns import Pass
from hloeval.passes.simplify import algebra, movement, redundancy

PASS = Pass(
    "simplify",
    "Fold constants, shorten data movement, and drop repeated and dead work.",
    (redundancy.dead_code, *algebra.PATTERNS, *movement.PATTERNS, *redundancy.SHARING),
)
