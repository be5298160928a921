"""The pass `workarounds`: forms that XLA miscompiles become forms that it does not.

It runs last, after any pipeline of shipped passes that has changed the module. So the other passes
need not avoid these forms. Each pattern stands with its bug in `targets/bugs/`.
"""

from hloeval.passes.core.patterns import Pass
from hloeval.passes.targets.bugs import (
    booleans,
    counters,
    crops,
    indices,
    inits,
    library_fusions,
    regrouping,
    updates,
)

PASS = Pass(
    "workarounds",
    "Avoid the forms that XLA is known to miscompile.",
    (
        indices.signed_start,
        indices.wide_start,
        indices.index_without_abs,
        inits.start_outside,
        booleans.boolean_sum,
        counters.signed_condition,
        crops.crop_by_slice,
        updates.separate_shifted_update,
        regrouping.keep_steps_apart,
        library_fusions.unfuse_from_reduce,
    ),
)
