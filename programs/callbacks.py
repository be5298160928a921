"""Calls from a module back into Python, which live only in the process that lowered it."""

import re
from dataclasses import replace

from hloeval.programs.subject import Subject

_CALLBACK = re.compile(r"xla_\w*python_\w*callback")
_NOTICE = "callbacks into Python are not run: a fixed function of their operands stands in"


def calls_back(text: str) -> bool:
    """`text` is a module, or the target of a custom call."""
    return _CALLBACK.search(text) is not None


def with_notice(subject: Subject) -> Subject:
    if not calls_back(subject.text):
        return subject
    return replace(subject, notices=(*subject.notices, _NOTICE))
