"""Handles to MLIR, drafts of new ops, the rewriter, patterns and rules, and their driver."""
