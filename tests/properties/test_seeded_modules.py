"""The shipped passes on seeded modules. The driver verifies the IR after every pass."""

import pytest
from pass_kinds import KINDS_FOR

from hloeval.evaluator.fuzz.generate.kinds import KINDS, sample
from hloeval.passes import registry
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings
from hloeval.testing import assert_equivalent


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("force", [True, False], ids=["forced", "by_cost"])
def test_a_second_run_changes_nothing(kind, force):
    for number in range(4):
        once = run_pipeline(sample(kind, 0, number), "default", Settings(force=force)).text
        assert run_pipeline(once, "default", Settings(force=force)).text == once, number


@pytest.mark.parametrize("own", registry.passes(), ids=lambda own: own.name)
def test_every_pattern_fires_and_keeps_the_results(own):
    """A new pattern that fails this needs a generator that reaches it."""
    patterns = {found.name for found in own.patterns}
    rewritten, seen = {}, set()
    for text in (sample(kind, 0, n) for n in range(1000) for kind in KINDS_FOR[own.name]):
        outcome = run_pipeline(text, own.name, Settings(force=True))
        rewritten[text] = outcome.text, patterns & outcome.fired.keys()
        if (seen := seen | rewritten[text][1]) == patterns:
            break
    assert seen == patterns
    while patterns:  # a check is slow, so take a few modules that cover them all
        text = max(rewritten, key=lambda text: len(rewritten[text][1] & patterns))
        assert_equivalent(text, rewritten[text][0])
        patterns -= rewritten[text][1]
