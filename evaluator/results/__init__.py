"""Versioned records of what was checked and timed. Imports no JAX."""
