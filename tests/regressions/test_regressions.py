"""Modules that a pass or the checker once got wrong. The first line of each says how."""

from pathlib import Path

import pytest

from hloeval.testing import assert_pass_preserves

MODULES = sorted(Path(__file__).parent.glob("*.mlir"))


@pytest.mark.parametrize("path", MODULES, ids=lambda path: path.stem)
def test_the_default_pipeline_keeps_the_results(path):
    assert_pass_preserves("default", path.read_text())
