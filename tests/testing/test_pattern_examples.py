"""Runs the examples of docs/patterns.md and rules.md as they stand there."""

import re
from pathlib import Path

import jax.numpy as jnp
import pytest
from jax import lax
from jax_pairs import lowered, of

import hloeval

PAGES = [Path(__file__).parents[2] / "docs" / name for name in ("patterns.md", "rules.md")]
BLOCKS = re.findall(r"```python\n(.*?)```", "".join(map(Path.read_text, PAGES)), re.DOTALL)
SQUARE, INDEX = of(4, 4), jnp.uint32(1)


def example(name):
    (block,) = (block for block in BLOCKS if f"def {name}(" in block)
    names = {"__name__": "example"}
    exec(block, names)
    return names[name]


def set_row(x, row, i):
    dims = lax.ScatterDimensionNumbers((0,), (0,), (0,))
    return lax.scatter(x, i[None], row, dims)


def three_sines(x):
    return lax.fori_loop(0, 3, lambda _, y: jnp.sin(y), x)


REWRITTEN = {
    "slice_of_first": (lambda a, b: jnp.concatenate([a, b])[1:3], [SQUARE] * 2, "concatenate", 0),
    "difference_of_negation": (lambda a, b: a - (-b), [SQUARE] * 2, "negate", 0),
    "factor_dots": (lambda a, b, c: a @ b + a @ c, [SQUARE] * 3, "dot_general", 1),
    "merge_sums": (lambda x: x.sum(1).sum(1), [of(2, 3, 4)], "reduce", 1),
    "scatter_to_update": (
        lambda x, row, i: set_row(x, row, lax.rem(i, jnp.uint32(4))),
        [SQUARE, of(4), INDEX],
        "scatter",
        0,
    ),
    "merge_dots": (lambda x, a, b: (x @ a, x @ jnp.sin(b)), [SQUARE] * 3, "dot_general", 1),
    "transpose_into_dot": (lambda a, b: a.T @ b, [of(3, 4), of(3, 5)], "transpose", 0),
    "unroll_short_loop": (three_sines, [SQUARE], "while", 0),
}
LEFT_ALONE = {
    "merge_sums": (lambda x: x.max(1).sum(1), [of(2, 3, 4)]),
    "scatter_to_update": (set_row, [SQUARE, of(4), INDEX]),
    "merge_dots": (lambda x, a: x @ (x @ a), [SQUARE] * 2),
    "factor_dots": REWRITTEN["factor_dots"][:2],
}

pytestmark = pytest.mark.filterwarnings("ignore:.*is defined twice")


def test_each_example_is_short_and_tested():
    assert all(len(block.splitlines()) <= 20 for block in BLOCKS)
    assert set(re.findall(r"@hloeval.*\ndef (\w+)", "".join(BLOCKS))) == set(REWRITTEN)


@pytest.mark.parametrize("name", REWRITTEN)
def test_an_example_rewrites_rightly(name):
    function, arguments, op, left = REWRITTEN[name]
    text, assume = lowered(function, *arguments), ["finite"] * (name == "factor_dots")
    rewritten = hloeval.rewrite(text, example(name), force=True, assume=assume)
    assert len(re.findall(rf"stablehlo\.{op}\b", rewritten)) == left
    result = hloeval.compare(text, rewritten, assume=assume)
    assert result, result
    assert result.proof


@pytest.mark.parametrize("name", LEFT_ALONE)
def test_an_example_leaves_a_near_miss_alone(name):
    function, arguments = LEFT_ALONE[name]
    assert hloeval.evaluate(function, example(name), args=tuple(arguments)).rewrites == 0
