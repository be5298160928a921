from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from hloeval import UserError, optimize
from hloeval.evaluator import optimize as implementation

X = np.arange(24, dtype=np.float32).reshape(3, 8)
FUSING = {"pipeline": "reduce_slice_fusion", "force": True}


def row_sums(x):
    return reduce(jnp.add, [x[:, k] for k in range(x.shape[1])])


def test_the_rewritten_module_is_what_runs():
    fast = optimize(row_sums, **FUSING)
    assert fast(X).tolist() == X.sum(1).tolist()
    text = fast.lower(X).as_text()
    assert "stablehlo.reduce" in text
    assert "stablehlo.slice" not in text


def test_as_a_decorator_with_pytrees_and_keywords():
    @optimize(**FUSING)
    def model(tree, unused, *, scale):
        """Its help."""
        return {"sums": row_sums(tree["x"]) * scale, "rest": (None, tree["n"] + 1)}

    result = model({"x": X, "n": np.int8(1)}, X, scale=2)
    assert result["sums"].tolist() == (2 * X.sum(1)).tolist()
    assert (result["rest"], result["rest"][1].dtype) == ((None, 2), np.int8)
    assert (model.__name__, model.__doc__) == ("model", "Its help.")


def test_one_rewrite_for_each_signature(monkeypatch):
    texts, run_pipeline = [], implementation.run_pipeline
    monkeypatch.setattr(
        implementation, "run_pipeline", lambda text, *rest: texts.append(text) or run_pipeline(text, *rest)
    )  # fmt: skip
    fast = optimize(row_sums)
    for x in (X, X + 1, X[:2], X, X[:2] * 3):
        assert fast(x).tolist() == x.sum(1).tolist()
    assert len(texts) == 2


def test_inside_jit_and_a_loop_with_captured_values():
    weights = jnp.arange(8.0)

    @jax.jit
    def outer(x, shift):
        inner = optimize(lambda x: row_sums(x * weights + shift), **FUSING)
        return jax.lax.fori_loop(0, 2, lambda _, total: total + inner(x), inner(x))

    assert outer(X, 1.0).tolist() == (3 * (X * np.arange(8) + 1).sum(1)).tolist()


def test_large_captured_arrays():
    table = np.arange(8000, dtype=np.float32).reshape(1000, 8)
    on_device = jnp.asarray(table)
    result = optimize(lambda x: row_sums(table * x + jax.jit(lambda: on_device)()))(X[0])
    assert result.tolist() == (table * X[0] + table).sum(1).tolist()


def test_random_keys_weak_types_and_linear_algebra():
    def draw(key, scale):
        return jax.random.split(key), scale * 2, jnp.linalg.cholesky(scale * jnp.eye(2))

    key = jax.random.key(0)
    keys, doubled, root = optimize(draw)(key, 4.0)
    assert (keys == jax.random.split(key)).all()
    assert doubled.weak_type
    assert root.tolist() == [[2, 0], [0, 2]]


def test_tuning_measures_inside_jit_and_remembers(tmp_path, monkeypatch):
    monkeypatch.setenv("HLOEVAL_CACHE", str(tmp_path))
    monkeypatch.setattr(implementation, "TUNE_SECONDS", 0.5)
    fast = optimize(row_sums, "reduce_slice_fusion", tune=True)
    assert jax.jit(lambda x: fast(x) + 1)(X).tolist() == (X.sum(1) + 1).tolist()
    assert len(list(tmp_path.rglob("*.json"))) == 1


def test_with_jit_disabled():
    with jax.disable_jit():
        assert optimize(row_sums)(X).tolist() == X.sum(1).tolist()


def test_transformations_go_inside():
    def loss(x):
        return (row_sums(x) ** 2).sum()

    assert optimize(jax.grad(loss))(X).tolist() == jax.grad(loss)(X).tolist()
    with pytest.raises(UserError, match=r"optimize\(jax.grad\(loss\)\)"):
        jax.grad(optimize(loss))(X)
    with pytest.raises(UserError, match=r"optimize\(jax.vmap\(loss\)\)"):
        jax.vmap(optimize(loss))(X[None])


@pytest.mark.parametrize(
    "function",
    [lambda x: jax.debug.print("{}", x), lambda x: jax.pure_callback(np.sin, x, x)],
)
def test_callbacks_are_refused(function):
    with pytest.raises(UserError, match="calls back into Python"):
        optimize(function)(X)


def test_symbolic_shapes_are_refused():
    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 8"), "float32")
    with pytest.raises(UserError, match="symbolic shapes"):
        jax.export.export(optimize(row_sums))(rows)


def test_bad_arguments_are_refused_at_once():
    with pytest.raises(UserError, match="Did you mean reduce_slice_fusion"):
        optimize(pipeline="reduce_slice_fusoin")
    with pytest.raises(UserError, match=r"optimize\(pipeline='simplify'\)"):
        optimize("simplify")
