"""The pass `cancel_transposes`: work between transposes is done on the data as it lies.

`vmap` along another axis than the first leaves such code. It is a case of layout propagation.
"""

from hloeval.passes import inline, simplify
from hloeval.passes.cancel_transposes.carried import transpose_carried
from hloeval.passes.cancel_transposes.regions import concatenate_for_dot, transpose_region
from hloeval.passes.core.patterns import Pass

PASS = Pass(
    "cancel_transposes",
    "Do elementwise work, slices, concatenations and loops in the layout with fewer transposes.",
    (transpose_region, concatenate_for_dot, transpose_carried),
    needs=(inline.PASS, simplify.PASS),
    revisits=False,
    is_lowering=True,
)
