import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hloeval import UserError
from hloeval.passes import registry
from hloeval.passes.pipeline import check_settings, parse_pipeline
from hloeval.passes.settings import Settings


@pytest.mark.parametrize(
    ("spec", "canonical"),
    [
        ("while-noop-removal", "while_noop"),
        (
            " inline , loop-to-batch { memory-budget = 2MiB } ",
            "inline,loop_to_batch{memory_budget=2097152}",
        ),
        ("default{memory_budget=1_000}", "default{memory_budget=1000}"),
        ("simplify{}", "simplify"),
    ],
)
def test_spellings(spec, canonical):
    assert str(parse_pipeline(spec)) == canonical


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("", "character 1"),
        ("inline,", "character 8"),
        ("inline{max_ops=1", "cannot be read"),
        ("loop_to_bach", "Did you mean loop_to_batch"),
        ("loop_to_batch{memory_budgt=1}", "Did you mean memory_budget"),
        ("loop_to_batch{memory_budget=much}", "cannot be 'much'"),
        ("loop_to_batch{memory_budget}", "cannot be True"),
        ("loop_to_batch{memory_budget=-1}", "cannot be negative"),
    ],
)
def test_mistakes_are_named(spec, message):
    with pytest.raises(UserError, match=message):
        parse_pipeline(spec)


def test_options_in_the_pipeline_win_over_configured_ones():
    configured = Settings(options={"loop-to-batch": {"memory-budget": 5}})
    own = registry.find_pass("loop_to_batch")
    for spec, budget in [("default", 5), ("default{memory_budget=7}", 7)]:
        pipeline = parse_pipeline(spec)
        assert pipeline.options_of(own, pipeline.stages[0], configured).memory_budget == budget


def test_an_unknown_pattern_gets_the_nearest_name():
    with pytest.raises(UserError, match="Did you mean fuse_slices"):
        check_settings(Settings(disabled=frozenset({"fuse_slice"})))


PIECES = ["inline", "loop_to_batch", "default", "memory_budget", "max_ops", *"{}=, -_1K", "1__0"]


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=9).map("".join))
def test_any_text_is_refused_or_reads_back(spec):
    try:
        pipeline = parse_pipeline(spec)
    except UserError:
        return
    assert parse_pipeline(str(pipeline)) == pipeline
