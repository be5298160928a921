"""The pass `simplify`. It is exact, except that `reduce_in_place`, `swap_dot` and `negated_dot` can
change the order in which the backend sums. They say so, and --strict-fp stops them.
"""

from hloeval.passes.core.patterns import Pass
from hloeval.passes.simplify import algebra, movement, redundancy

PASS = Pass(
    "simplify",
    "Fold constants, shorten data movement, and drop repeated and dead work.",
    (redundancy.dead_code, *algebra.PATTERNS, *movement.PATTERNS, *redundancy.SHARING),
    looks_at="operands",
)
