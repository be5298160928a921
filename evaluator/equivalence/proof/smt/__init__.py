"""Asks an SMT solver about the elements whose fingerprints differ."""
