"""`hloeval.optimize`: a `jax.jit` whose module is rewritten, and checked, before it compiles."""
