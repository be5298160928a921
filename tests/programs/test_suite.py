import numpy as np
import pytest

from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.sampling.inputs import timing_inputs
from hloeval.evaluator.runtime.executable import Executable
from hloeval.programs.find import find, registered
from hloeval.programs.load import load

SUITE = {ref.name: ref for ref in registered([])}


def outputs(subject):
    inputs = timing_inputs(subject, CheckOptions())
    return inputs, Executable(subject.text)(inputs)


def test_the_suite_has_every_family():
    assert len(SUITE) >= 40
    assert {ref.family for ref in SUITE.values()} >= {
        *("slice_chains", "loop_maps", "loop_reductions", "loop_nests", "scans", "recurrences"),
        *("loop_noops", "scatter", "mlp", "models", "controls"),
        *("binary_chain", "unary_chain", "reduction_chain"),
    }
    assert all(ref.summary for ref in SUITE.values())


@pytest.mark.parametrize("name", SUITE)
def test_a_program_lowers_in_each_of_its_modes(name):
    ref = SUITE[name]
    primal, *derived = (load(ref, mode, min(ref.sizes, default=None)) for mode in ref.modes)
    assert primal.results
    for subject in derived:
        assert len(subject.arguments) > len(primal.arguments)
        assert subject.results[: len(primal.results)] == primal.results
        assert len(subject.results) > len(primal.results)


@pytest.mark.parametrize("name", ["binary_chain", "unary_chain", "reduction_chain", "mlp"])
def test_the_longest_chains_stay_finite(name):
    _, (result,) = outputs(load(SUITE[name], size=max(SUITE[name].sizes)))
    assert np.isfinite(result).all()
    assert np.ptp(result) > 0


def test_scatter_sum_is_the_gradient_of_gathered_sines():
    (x, indices), (gradient,) = outputs(load(SUITE["scatter_sum"], size=200))
    counts = np.bincount(indices, minlength=len(x))
    assert counts.max() > 1
    np.testing.assert_allclose(gradient, counts * np.cos(x), atol=1e-5)


def test_gemm_is_what_it_says():
    (a, b, c), (result,) = outputs(load(SUITE["gemm"], size=4))
    np.testing.assert_allclose(result, 1.5 * a @ b + 0.5 * c, atol=1e-4)


def test_programs_are_chosen_by_pass_name_glob_or_family():
    chains = {ref.name for ref in find(["slice-chains"])}
    assert len(chains) >= 8
    chosen = {ref.name for ref in registered(["reduce-slice-fusion"])}
    assert chosen == chains | {"plain_matmul", "plain_reduce"}
    assert len(registered(["a_new_pass"])) == len(SUITE)
    assert [ref.name for ref in find(["gemm", "plain_*", "gemm"])] == [
        *("gemm", "plain_matmul", "plain_reduce")
    ]
