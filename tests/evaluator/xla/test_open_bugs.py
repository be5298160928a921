"""The faults that docs/xla.md lists as open in the newest jaxlib are found, and rightly blamed."""

from pathlib import Path

import pytest
from jaxlib.version import __version_info__ as JAXLIB

from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.xla.validation import validated
from hloeval.programs.load import load_text

TESTS = Path(__file__).parents[2]
FILES = {path.stem: path for path in TESTS.glob("*/**/*_bugs/*.mlir")}
BLAMED = {
    "power_drops_high_exponent_bits": "codegen",
    "softmax_of_scaled_is_nan": "codegen",
    "complex_sine_inaccurate": "codegen",
    "complex_cosine_overflows": "codegen",
    "constant_zeros_unordered": "import",
    "reduce_along_nothing_drops_init": "import",
    "reduce_of_one_drops_init": "algsimp",
    "sort_along_negative_dimension": "import",
    "unsigned_step_miscounted": "while-loop-trip-count-annotator",
}
NEW_SINCE_0_10_2 = ("sort_along_negative_dimension", "unsigned_step_miscounted")


@pytest.fixture(scope="module")
def worker():
    with Worker() as own:
        yield own


@pytest.mark.parametrize("name", BLAMED)
def test_a_fault_is_found_in_the_versions_that_have_it(worker, name):
    """If a new jaxlib fails this, it has mended the fault: take it off the list."""
    subject = load_text(FILES[name].read_text(), name)
    found = validated(worker, subject, CheckOptions(), proves=False)
    if name in NEW_SINCE_0_10_2 and JAXLIB <= (0, 10, 2):
        assert found.verdict.passed
    else:
        assert found.is_finding and found.blamed == (BLAMED[name],)


def test_the_manual_lists_each_of_them():
    page = (TESTS.parent / "docs" / "xla.md").read_text()
    assert all(f"`{name}`" in page for name in BLAMED)


def test_a_pass_that_reshapes_a_dynamic_size_is_blamed(worker):
    text = Path(__file__).with_name("bounded_cumsum.mlir").read_text()
    found = validated(worker, load_text(text, "cumsum"), CheckOptions(), proves=False)
    assert found.blamed == (("reduce-window-rewriter",) if JAXLIB <= (0, 10, 2) else ())
