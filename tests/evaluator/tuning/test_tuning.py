"""--tune, with a clock that the tests control: a module's time follows from its text."""

import time
from dataclasses import replace
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import hloeval
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.verdict import Verdict
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.runtime.executable import Executable
from hloeval.evaluator.tuning import search
from hloeval.evaluator.tuning.places import choices_by_place
from hloeval.evaluator.tuning.tuned import tuned
from hloeval.passes.driver import run_pipeline
from hloeval.passes.outcome import Outcome, PassError
from hloeval.passes.settings import Settings
from hloeval.programs.load import load_text
from hloeval.programs.subject import Domain


def double_rows(x):
    return jax.lax.map(lambda row: row * 2, x)


SUBJECT = load_text(jax.jit(double_rows).lower(jnp.zeros((5, 3))).as_text(), "rows")


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HLOEVAL_CACHE", str(tmp_path))


@pytest.fixture
def clock(monkeypatch):
    def set_to(seconds_of):
        monkeypatch.setattr(
            Executable, "seconds", lambda self, buffers, calls=1: seconds_of(self.hlo)
        )

    return set_to


def tune():
    return tuned(SUBJECT, Passes(settings=Settings(explain=True)), CheckOptions(), budget=20)


def test_the_fastest_wins_and_is_remembered(clock, tmp_path):
    clock(lambda hlo: 0.002 if "while" in hlo else 0.001)
    outcome = tune()
    assert "stablehlo.while" not in outcome.text
    assert "2.00x on fresh samples" in outcome.remarks[-1].message
    clock(lambda hlo: pytest.fail("nothing is measured again"))
    assert tune().text == outcome.text
    (entry,) = tmp_path.glob("tuning/*")
    entry.write_text("{")
    clock(lambda hlo: 0.001 if "while" in hlo else 0.002)
    assert tune().text == SUBJECT.text


@pytest.mark.parametrize(
    ("argument", "options"),
    [
        ({"domain": Domain(0, 1)}, {}),
        ({"example": np.ones((5, 3), "f")}, {}),
        ({}, {"assume": frozenset({"finite"})}),
    ],
)
def test_a_winner_is_not_served_to_a_check_that_rejects_it(argument, options, clock, monkeypatch):
    clock(lambda hlo: 0.002 if "while" in hlo else 0.001)
    monkeypatch.setattr(search, "sample", lambda *_: None)
    monkeypatch.setattr(search, "run_time_estimate", lambda _: SimpleNamespace(low=2, ratio=2))
    narrow = replace(SUBJECT, arguments=(replace(SUBJECT.arguments[0], **argument),))
    assert tuned(narrow, Passes(), CheckOptions(**options), budget=20).text != SUBJECT.text
    monkeypatch.setattr(search, "check", lambda *_: Verdict("inconclusive"))
    assert tune().text == SUBJECT.text


def test_a_gain_that_fresh_samples_do_not_confirm_is_dropped(clock, monkeypatch):
    clock(lambda hlo: 0.002 if "while" in hlo else 0.001)
    sample = search.sample

    def sample_anew(*arguments):
        clock(lambda hlo: 0.001)
        return sample(*arguments)

    monkeypatch.setattr(search, "sample", sample_anew)
    outcome = tune()
    assert (outcome.text, outcome.rewrites) == (SUBJECT.text, 0)
    for each in (outcome, tune()):  # so that its row says "declined", from the cache too
        assert {decision.chosen for decision in each.decisions} == {"keep"}


def test_a_wrong_winner_is_a_finding(clock):
    clock(lambda hlo: 0.002 if "while" in hlo else 0.001)
    wrong = Outcome(jax.jit(lambda x: x * 3).lower(jnp.zeros((5, 3))).as_text(), 1, 1)
    with pytest.raises(PassError, match="--tune"):
        search.tune(SUBJECT, Passes(), lambda choices: wrong, CheckOptions(), budget=20)


def test_each_place_is_measured_alone(clock):
    """Only the loop of sines is to stay, which no single change of the whole program would show."""

    def program(x):
        for function in (jnp.sin, jnp.cos, jnp.tan) * 4:
            x = jax.lax.map(function, x)
        return x

    compiled = []
    clock(
        lambda hlo: compiled.append(hlo) or (1 if ("while" in hlo) == (" sine(" in hlo) else 2) / 50
    )
    text = jax.jit(program).lower(jnp.zeros((2000, 8))).as_text()
    choices = choices_by_place(text, Passes("loop_to_batch"), time.monotonic() + 300)
    rewritten = run_pipeline(text, "loop_to_batch", Settings(choices=choices)).text
    assert rewritten.count("stablehlo.while") == 4
    assert not any(" sine(" in hlo and " cosine(" in hlo for hlo in compiled)


def test_optimize_tunes_while_jit_traces(clock, tmp_path):
    clock(lambda hlo: 0.002 if "while" in hlo else 0.001)
    x = jnp.arange(15.0).reshape(5, 3)
    outer = jax.jit(lambda x: hloeval.optimize(double_rows, tune=True)(x) + 1)
    np.testing.assert_array_equal(outer(x), x * 2 + 1)
    assert "while" not in outer.lower(x).as_text()
    assert list(tmp_path.glob("tuning/*"))
