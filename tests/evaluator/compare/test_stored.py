"""Verdicts on result files."""

from collections import Counter
from dataclasses import replace

import pytest
from scipy import stats
from stored_results import document, result, timed, wrong

from hloeval.evaluator.compare.comparison import compare
from hloeval.evaluator.compare.stored import timings_of
from hloeval.evaluator.results.records import Hardware, Kernel


def compared(old, new, **context):
    return compare(timings_of(document(*old)), timings_of(document(*new, **context)))


def test_a_compilation_is_one_observation():
    old, new = ([timed(f"p{i}", seed=s, spread=0.05) for i in range(200)] for s in (1, 2))
    changes = compared(old, new).changes
    assert {(change.old.n, change.new.n) for change in changes} == {(8, 8)}
    assert not {"faster", "slower"} & {change.verdict for change in changes}
    # The same samples, each taken as independent, would raise alarms.
    flat = [[sum(each.candidate.samples, ()) for each in side] for side in (old, new)]
    assert (stats.ttest_ind(*flat, axis=1, equal_var=False).pvalue < 0.01).sum() > 50


def test_real_changes_are_found_among_unchanged_keys():
    times = [1.1e-3] * 10 + [0.9e-3] * 10 + [1e-3] * 80
    old = [timed(f"p{i}", seed=1) for i in range(100)]
    new = [timed(f"p{i}", after=after, seed=2) for i, after in enumerate(times)]
    verdicts = [change.verdict for change in compared(old, new).changes]
    assert Counter(verdicts[:10]) == {"slower": 10}
    assert Counter(verdicts[10:20]) == {"faster": 10}
    assert Counter(verdicts[20:]) == {"same": 80}


def test_an_accent_matches_however_the_file_system_stored_it():
    (change,) = compared([timed("caf\u00e9")], [timed("cafe\u0301", seed=1)]).changes
    assert (change.key[0], change.verdict) == ("caf\u00e9", "same")


def test_a_slower_machine_is_not_a_slower_pass():
    (change,) = compared([timed("a")], [timed("a", 2.6e-3, 1.3e-3, seed=1)]).changes
    assert change.ratio == pytest.approx(1.3, rel=0.02)
    assert change.net.ratio == pytest.approx(1, rel=0.02)
    assert (change.verdict, change.note) == ("inconclusive", "the baseline moved too")


def test_a_change_shows_through_noise_that_the_baseline_shares():
    def disturbed(found, slowdowns):
        def slowed(side):
            pairs = zip(side.samples, slowdowns, strict=True)
            return replace(side, samples=[[s * by for s in samples] for samples, by in pairs])

        return replace(found, baseline=slowed(found.baseline), candidate=slowed(found.candidate))

    old = [disturbed(timed(name, compilations=4), [1, 1.6, 1.1, 1]) for name in "ab"]
    new = [timed("a", after=1.2e-3, compilations=4), timed("b", seed=1, compilations=4)]
    changes = compared(old, [disturbed(each, [1.5, 1, 1, 1.4]) for each in new]).changes
    assert [change.verdict for change in changes] == ["slower", "same"]


@pytest.mark.parametrize(
    ("digest", "jaxlib", "verdict"),
    [("a", "1", "inconclusive"), ("b", "1", "slower"), ("a", "2", "slower")],
)
def test_the_same_compiled_code_is_never_slower(digest, jaxlib, verdict):
    def run(after, digest, jaxlib):
        found = timed("p", after=after)
        found = replace(found, candidate=replace(found.candidate, hlo_digest=digest))
        return timings_of(document(found, versions={"jaxlib": jaxlib}))

    (change,) = compare(run(1e-3, "a", "1"), run(2e-3, digest, jaxlib)).changes
    assert change.verdict == verdict


def test_a_slower_baseline_is_not_a_faster_candidate():
    (change,) = compared([timed("a")], [timed("a", 4e-3, 0.95e-3, seed=1)]).changes
    assert (change.verdict, change.note) == ("inconclusive", "the baseline moved")


def test_a_pass_that_got_worse_on_a_faster_machine_is_not_faster():
    (change,) = compared([timed("a")], [timed("a", 1e-3, 0.8e-3, seed=1)]).changes
    assert change.verdict == "inconclusive"


def test_a_certain_change_below_the_floor_is_none():
    old, new = timed("a", spread=0), timed("a", after=1.02e-3, spread=0, seed=1)
    (change,) = compared([old], [new]).changes
    assert change.q < 1e-6
    assert change.verdict == "same"


def test_keys_that_were_not_timed_say_why():
    old, new = [timed("a"), timed("b"), result("c")], [wrong("a"), result("b"), result("c")]
    assert [(change.verdict, change.note) for change in compared(old, new).changes] == [
        (None, "was timed, now different"),
        (None, "was timed, now not applied"),
        (None, "not applied"),
    ]


def test_size_and_mode_are_part_of_the_key():
    found = compared([replace(timed("a"), size=8)], [replace(timed("a"), mode="reverse")])
    assert found.only_old == [("a", "8", "default", "cpu", "primal", "")]
    assert found.only_new == [("a", "", "default", "cpu", "reverse", "")]
    assert "share no value of size, mode" in found.warnings[0]


def test_kernels_come_from_one_compilation_and_get_no_test():
    old, new = (
        replace(timed("a"), kernels=(Kernel("candidate", "dot", (seconds,) * 9),))
        for seconds in (1e-3, 2e-3)
    )
    assert len(compared([old], [new]).changes) == 1
    _, kernel = compare(*(timings_of(document(r), kernels=True) for r in (old, new))).changes
    assert (kernel.key[-1], kernel.ratio, kernel.q) == ("dot", 2, None)
    assert kernel.verdict == "inconclusive"


def test_warns_of_other_hardware_and_versions():
    both = [timed("a")]
    assert compared(both, both, day=2).warnings == []
    other = Hardware("Other CPU", 2, 2**34 + 4096, "Linux x86_64")
    assert compared(both, both, hardware=other, versions={"jax": "0.12.1"}).warnings == [
        "hardware differs: Test CPU, 2 cores, Linux x86_64 before, Other CPU, 2 cores, Linux x86_64 now",
        "jax differs: 0.10.2 before, 0.12.1 now",
    ]
    (warning,) = compared(both, [replace(both[0], machine="a worker")]).warnings
    assert warning.endswith("before, a worker now")
