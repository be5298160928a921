"""Two sets of stored times, compared key by key. Imports no JAX."""
