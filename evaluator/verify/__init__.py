"""Proves a rule for every shape, or refutes it. docs/rules.md describes the method."""
