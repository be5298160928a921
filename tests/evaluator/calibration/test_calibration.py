"""The fit runs on made-up times, so nothing here depends on the machine's speed."""

import jax
import jax.numpy as jnp
import pytest
from jax_pairs import lowered, of

from hloeval.evaluator.calibration import corpus
from hloeval.evaluator.calibration.fit import Measurements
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


def test_the_fit_finds_the_price_that_made_the_times():
    places, truth = [], {"LAUNCH": 20_000.0}
    for trips in range(20, 400, 20):
        settings = Settings(backend="cuda", prices=truth, pieces_from=0)
        (decision,) = run_pipeline(sines(trips), "loop_to_batch", settings).decisions
        places.append(
            Place("sines", decision.pieces, {k: v + 1e-5 for k, v in decision.costs.items()})
        )
    assert Measurements(places, "cuda").fitted()["LAUNCH"] == pytest.approx(20_000, rel=0.2)


def test_stored_prices_decide_until_they_are_reset(cli):
    text = lowered(lambda x: jax.lax.map(lambda row: row * row + 1, x), of(2000, 640))
    assert "stablehlo.while" not in Passes("loop_to_batch").rewrite(text).text
    prices.store("cpu", {"THREADED_BYTE": 1e6, "THREADED_KERNEL": 1e12})
    assert "stablehlo.while" in Passes("loop_to_batch").rewrite(text).text
    assert cli("calibrate --reset").status == 0
    assert not prices.stored("cpu")


def test_the_command_stores_prices(cli):
    done = cli("calibrate gemm column_sum head_sum attention rnn --minutes 0.001")
    assert done.status == 0, done
    assert all(price > 0 for price in prices.stored("cpu").values())
    assert "KERNEL" in prices.stored("cpu")


def test_the_templates_lower():
    assert len({corpus.module(number, 0)[0].split()[0] for number in range(12)}) == 12
