"""Huge files, at a small scale."""

import jax
import numpy as np
import pytest

from hloeval.evaluator.equivalence.check import check
from hloeval.programs.files import weights
from hloeval.programs.files.fixed_arguments import with_same_weights
from hloeval.programs.load import load_text
from hloeval.programs.ref import LoadOptions

A, B = np.random.default_rng(0).standard_normal((2, 16, 16), np.float32)


@pytest.fixture(autouse=True)
def every_file_is_huge(monkeypatch):
    monkeypatch.setattr(weights, "_LEAST_FILE", 0)
    monkeypatch.setattr(weights, "_LEAST_DIGITS", 100)


def loaded(function, lifts=True):
    text = jax.jit(function).lower(A[0]).as_text()
    return load_text(text, "model", LoadOptions(lifts_weights=lifts))


def test_weights_become_arguments_that_keep_their_values():
    subject = loaded(lambda x: jax.jit(lambda y: y @ A)(x) @ B)
    assert [each.is_fixed for each in subject.arguments] == [False, True, True]
    assert {each.example.tobytes() for each in subject.arguments[1:]} == {A.tobytes(), B.tobytes()}
    assert "0x" not in subject.text


def test_otherwise_the_text_is_whole():
    assert A.tobytes().hex().upper() in loaded(lambda x: x @ A, lifts=False).text


@pytest.mark.parametrize(
    ("candidate", "count", "passes"),
    [
        (lambda x: B.T.copy() @ (x @ A), 3, True),
        (lambda x: x @ (A @ jax.lax.optimization_barrier(B)), 2, True),
        (lambda x: x @ B @ A, 2, False),
    ],
)
def test_two_modules_hold_equal_weights_once(candidate, count, passes):
    subject, text = with_same_weights(loaded(lambda x: x @ A @ B), loaded(candidate))
    assert sum(each.is_fixed for each in subject.arguments) == count
    found = check(
        subject, text, only=[np.ones(16, "f"), *(x.example for x in subject.arguments[1:])]
    )
    assert found.passed == passes
