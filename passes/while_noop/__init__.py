"""The pass `while_noop`: what a loop does for nothing."""

from hloeval.passes import inline, simplify
from hloeval.passes.core.patterns import Pass
from hloeval.passes.while_noop import carried, memory, ranged, whole

PASS = Pass(
    "while_noop",
    "Remove from loops the ops, carried values and writes that change nothing.",
    (*whole.PATTERNS, *carried.PATTERNS, *ranged.PATTERNS, *memory.PATTERNS),
    aliases=("while_noop_removal",),
    needs=(inline.PASS, simplify.PASS),
    looks_at="loop nest",
)
