"""Each pass on the modules that Hypothesis draws for it. `evaluate fuzz` searches for longer."""

from collections import Counter

import pytest
from hypothesis import HealthCheck, assume, given, settings

from hloeval import testing

CASES = [
    ("simplify", testing.op_graphs),
    ("reduce_slice_fusion", testing.slice_chains),
    ("slice_to_batch", testing.sibling_ops),
    ("while_noop", testing.counted_loops),
    ("loop_to_batch", testing.counted_loops),
    ("default", testing.near_misses),
]


@pytest.mark.parametrize(("pipeline", "strategy"), CASES, ids=[name for name, _ in CASES])
def test_results_are_preserved(pipeline, strategy):
    fired = Counter()

    @settings(
        max_examples=5,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    @given(strategy())
    def preserved(module):
        found = testing.assert_pass_preserves(pipeline, module)
        assume(found)  # only a rewritten module counts as an example
        fired.update(found)

    preserved()
    assert fired
