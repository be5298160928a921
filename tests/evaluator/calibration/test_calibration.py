"""The fit runs on made-up times, so nothing here depends on the machine's speed."""

import jax
import jax.numpy as jnp
import pytest
from command_line import chain, write
from jax_pairs import lowered, of

from hloeval.evaluator.calibration import corpus
from hloeval.evaluator.calibration.fit import Measurements, halves
from hloeval.evaluator.calibration.places import Place
from hloeval.evaluator.optimizers import prices
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HLOEVAL_CACHE", str(tmp_path / "cache"))


def sines(trips):
    return lowered(lambda x: jax.lax.map(jnp.sin, x), of(trips, 8))


@pytest.fixture(scope="module")
def places():
    found, truth = [], {"LAUNCH": 20_000.0}
    for trips in range(20, 400, 20):
        settings = Settings(backend="cuda", prices=truth, pieces_from=0)
        (decision,) = run_pipeline(sines(trips), "loop_to_batch", settings).decisions
        seconds = {name: cost + 1e-5 for name, cost in decision.costs.items()}
        found.append(Place(f"sines {trips // 100}", decision.pieces, seconds))
    return found


def test_the_fit_finds_the_price_that_made_the_times(places):
    assert Measurements(places, "cuda").fitted()["LAUNCH"] == pytest.approx(20_000, rel=0.2)


def test_no_program_is_in_both_halves(places):
    first, second = halves(places)
    assert {place.program for place in first} == {"sines 0", "sines 2"}
    assert {place.program for place in second} == {"sines 1", "sines 3"}


def test_stored_prices_decide_until_they_are_reset(cli):
    text = lowered(lambda x: jax.lax.map(lambda row: row * row + 1, x), of(2000, 640))
    assert "stablehlo.while" not in Passes("loop_to_batch").rewrite(text).text
    prices.store("cpu", {"THREADED_BYTE": 1e6, "THREADED_KERNEL": 1e12})
    assert "stablehlo.while" in Passes("loop_to_batch").rewrite(text).text
    assert cli("calibrate --reset").status == 0
    assert not prices.stored("cpu")


def test_the_command_measures_and_fits(cli):
    done = cli("calibrate gemm column_sum head_sum attention rnn --minutes 0.001")
    assert done.status == 0, done
    assert "The fitted prices give" in done.out
    assert bool(prices.stored("cpu")) != ("nothing is stored" in done.out)


def test_prices_are_stored_only_if_they_choose_better(cli, monkeypatch):
    places = []
    for trips in (1000, 2000, 3000, 4000):
        text = lowered(lambda x: jax.lax.map(lambda row: row * row + 1, x), of(trips, 8))
        (decision,) = run_pipeline(text, "loop_to_batch", Settings(pieces_from=0)).decisions
        seconds = {name: cost + 1e-5 for name, cost in decision.costs.items()}
        places.append(Place(f"squares {trips}", decision.pieces, seconds))
    monkeypatch.setattr("hloeval.evaluator.calibration.places.measured", lambda *_, seed: places)
    absurd = dict.fromkeys(Measurements(places, "cpu").fitted(), 1e-9)  # no rewrite would pay
    prices.store("cpu", absurd)
    assert "The fitted prices are in" in cli("calibrate gemm").out
    assert (fitted := prices.stored("cpu")) != absurd
    assert all(price > 0 for price in fitted.values())
    assert "nothing is stored" in cli("calibrate gemm").out
    assert prices.stored("cpu") == fitted


def test_other_prices_and_xla_flags_are_recorded_explained_and_compared(cli, monkeypatch):
    write(a=chain("abs"))
    monkeypatch.delenv("XLA_FLAGS", raising=False)
    assert not cli("opt a.mlir --explain -j 1 -o out.mlir --json old.json").err
    prices.store("cpu", {"KERNEL": 5.0})
    monkeypatch.setenv("XLA_FLAGS", "--xla_cpu_max_isa=AVX")
    notes = cli("opt a.mlir --explain -j 1 -o out.mlir --json new.json").err
    assert "uses the calibrated prices" in notes
    assert "XLA_FLAGS is --xla_cpu_max_isa=AVX" in notes
    warnings = cli("compare old.json new.json").err
    assert "XLA_FLAGS differs: unset before, --xla_cpu_max_isa=AVX now" in warnings
    assert "cost model differs: shipped prices before, calibrated prices" in warnings


def test_the_templates_lower():
    assert len({corpus.module(number, 0)[0].split()[0] for number in range(12)}) == 12
