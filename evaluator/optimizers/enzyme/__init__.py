"""`hloeval-enzyme-opt`: Enzyme-JAX as an outside optimizer."""
