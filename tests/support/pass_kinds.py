"""The kinds of generated module that concern each shipped pass."""

_LOOPS = ("counted_loops", "near_miss_loops")
KINDS_FOR = {
    "inline": ("op_graphs",),
    "simplify": ("expressions", "op_graphs", "counted_loops", "layers"),
    "reduce_slice_fusion": ("slice_chains", "near_miss_chains"),
    "slice_to_batch": ("sibling_ops", "near_miss_siblings"),
    "while_noop": _LOOPS,
    "workarounds": ("counted_loops", "op_graphs", "hazards", "large_tensors", "ill_conditioned"),
    "if_to_select": ("op_graphs", "hazards"),
    "unroll": _LOOPS,
    "loop_to_kernel": ("recurrences", *_LOOPS),
    "store_chains": ("layers", "expressions"),
    "barriers": ("layers",),
    "expand": ("layers", "indexing", "small_matrices"),
    "batch_last": ("small_vectors",),
    "cancel_transposes": ("layers", "recurrences"),
    "loop_to_batch": _LOOPS,
}
