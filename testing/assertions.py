"""Assertions for pytest. Modules run in a worker, so a crash or a hang only fails the test."""

import atexit
from collections import Counter
from functools import cache
from typing import TYPE_CHECKING

import hypothesis

from hloeval.evaluator.check.isolated import check_in
from hloeval.evaluator.check.options import CheckOptions
from hloeval.evaluator.check.verdict import Verdict
from hloeval.evaluator.runtime.worker import Worker
from hloeval.passes.outcome import PassError
from hloeval.passes.settings import Settings
from hloeval.programs.load import load_text

if TYPE_CHECKING:
    from hloeval.passes.patterns import Pattern
