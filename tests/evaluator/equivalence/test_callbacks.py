"""Modules that call back into Python."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from command_line import run
from jax.experimental import io_callback

from hloeval.evaluator.equivalence.check import check
from hloeval.evaluator.runtime.executable import Executable
from hloeval.programs.load import load_text

X = np.arange(4, dtype=np.float32)


def lowered(function):
    return load_text(jax.jit(function).lower(X).as_text(), "f")


def never(*_):
    raise AssertionError("a check ran the real callback")


def printing(rows=lambda x: x, count=4, scale=2.0):
    def function(x):
        ordered = rows(x)
        report = lambda k, _: jax.debug.callback(never, ordered[k] * scale, ordered=True)
        jax.lax.fori_loop(0, count, report, None)
        return x + 1

    return lowered(function)


@pytest.mark.parametrize(
    ("change", "passes"),
    [
        ({"rows": lambda x: -(-x)}, True),  # noqa: B002
        ({"rows": jnp.flip}, False),
        ({"count": 3}, False),
        ({"scale": 2.01}, False),
    ],
)
def test_effects_are_compared_with_their_order_and_operands(change, passes):
    verdict = check(printing(), printing(**change).text)
    assert verdict.passed if passes else verdict.equivalence == "different"


def test_a_fault_shows_through_a_pure_callback():
    def calling(scale):
        scalar = jax.ShapeDtypeStruct((), "float32")
        return lowered(lambda x: jax.pure_callback(never, scalar, x.at[3].multiply(scale)))

    assert check(calling(2.0), calling(2.01).text).equivalence == "different"


def test_stand_ins_take_and_give_every_kind_of_value():
    def function(x):
        values = x * 1j, x > 1, x.astype("int8"), x.astype("bfloat16")[:0], x.sum()
        return io_callback(never, values, *values, ordered=True)

    subject = lowered(function)
    outputs = Executable(subject.text)([np.zeros(0, bool), X])
    assert [(a.shape, a.dtype) for a in outputs] == [(t.shape, t.dtype) for t in subject.results]


PROGRAM = """
import jax, numpy as np
from hloeval import Input, program

@program(Input(4, 8), modes="primal")
def noisy(x):
    jax.debug.print("before {}", x, ordered=True)
    return jax.pure_callback(np.sin, x[:, 0], sum(x[:, k] for k in range(8)))
"""


def test_a_program_with_callbacks_evaluates(tmp_path, capsys):
    (tmp_path / "noisy.py").write_text(PROGRAM)
    done = run(capsys, "--force --no-timing --json -", str(tmp_path / "noisy.py"))
    result = done.results["noisy"]
    assert (done.status, result["rewrites"] > 0) == (0, True)
    assert any("callbacks" in notice for notice in result["notices"])
    assert "before" not in done.err
