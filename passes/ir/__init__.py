"""MLIR as the passes see it: typed handles, drafts of new ops, and the one rewriter."""
