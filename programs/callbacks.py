"""Calls from a module back into Python, which live only in the process that lowered it."""

import re

_CALLBACK = re.compile(r"xla_\w*python_\w*callback")
REFUSAL = (
    "the program calls back into Python, which only jax.jit itself can run. "
    "Remove its callbacks and jax.debug.print."
)


def calls_back(text: str) -> bool:
    """`text` is a module, or the target of a custom call."""
    return _CALLBACK.search(text) is not None
