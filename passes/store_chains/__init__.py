"""The pass `store_chains`: an elementwise chain that fusion slows down gets a kernel of its own.

XLA's CPU backend fuses cheap ops with their neighbours, however many there are. Before a broadcast
it then computes them again for every row, and before a pad it does not vectorize them. That matters
once `unroll` has made a chain of hundreds of ops: a random mask for 300 columns would be drawn
anew for each row that it is applied to. A fusion barrier at the end of the chain prevents it.
"""

from hloeval.passes import inline, simplify
from hloeval.passes.core.patterns import Pass
from hloeval.passes.store_chains.ends import store_chain_result
from hloeval.passes.store_chains.rows import flatten_short_rows

PASS = Pass(
    "store_chains",
    "Give a long elementwise chain a kernel of its own, which is vectorized and runs once.",
    (flatten_short_rows, store_chain_result),
    needs=(inline.PASS, simplify.PASS),
    revisits=False,
    is_lowering=True,
)
