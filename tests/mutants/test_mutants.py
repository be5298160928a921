"""Each planted fault is caught and blamed on its pattern.

The search for the reproducers takes minutes, so scripts/mutants.py does it, and saves them.
"""

from pathlib import Path

import pytest
from mutants import MUTANTS
from planting import planted

from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings
from hloeval.testing import assert_pass_preserves

REPRODUCERS = Path(__file__).parent / "reproducers"


@pytest.mark.parametrize("name", MUTANTS)
def test_the_mutant_is_caught_and_its_pattern_named(name):
    (pass_name, mutant), module = MUTANTS[name], (REPRODUCERS / f"{name}.mlir").read_text()
    right = run_pipeline(module, pass_name, Settings(force=True)).text
    with planted(mutant):
        assert run_pipeline(module, pass_name, Settings(force=True)).text != right
        with pytest.raises(AssertionError, match=f"(?s)differ: .*\npattern: {mutant.pattern}\n"):
            assert_pass_preserves(pass_name, module)
