"""Keeps XLA's reads and writes inside their tensors, with edits that change no result.

Otherwise a valid module could crash a worker, or corrupt its memory for later modules.
"""

import re

from hloeval.passes.core.patterns import Pass
from hloeval.passes.driver import run_pipeline
from hloeval.passes.targets import bugs
from hloeval.passes.targets.bugs import indices

# Reading a module for the patterns takes time, so its text must first show that they could fire.
_NARROW_TYPE = re.compile(r"i(2|4|8|16)>")
_INTEGER_ABS = re.compile(r"stablehlo\.abs.*i\d+>")


def with_safe_starts(text: str) -> tuple[str, bool]:
    """The module to compile, and whether the start of a write had to be widened."""
    patterns = []
    if indices.NARROW_START_WRAPS in bugs.PRESENT and _NARROW_TYPE.search(text):
        patterns.append(indices.wide_start)
    if _INTEGER_ABS.search(text):
        patterns.append(indices.index_without_abs)
    if not patterns or not any(name in text for name in indices.INDEXED):
        return text, False
    outcome = run_pipeline(text, Pass("safe_starts", "Keep XLA inside tensors.", tuple(patterns)))
    return outcome.text, indices.wide_start.name in outcome.fired
