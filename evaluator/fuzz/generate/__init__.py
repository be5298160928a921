"""Random modules. They share only syntax with the passes that they test, and import no JAX.

Every module is valid, small and ends on every input.
"""
