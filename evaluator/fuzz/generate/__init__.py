"""Random StableHLO text. It shares no code with the passes that it tests, and imports no JAX.

Every module is valid, small and ends on every input.
"""
