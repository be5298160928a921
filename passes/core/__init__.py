"""The rewriter, patterns, the choice among rewrites, and the driver."""
