import re
import subprocess
import sys
from functools import reduce

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import io_callback

from hloeval import UserError, optimize
from hloeval.evaluator.jit import rewriting

X = np.arange(24, dtype=np.float32).reshape(3, 8)
FUSING = {"pipeline": "reduce_slice_fusion", "force": True}

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")  # each rewrite passes its check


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
    texts, run_pipeline = [], rewriting.run_pipeline
    monkeypatch.setattr(
        rewriting, "run_pipeline", lambda text, *rest: texts.append(text) or run_pipeline(text, *rest)
    )  # fmt: skip
    fast = optimize(row_sums, check=False)
    for x in (X, X + 1, X[:2], X, X[:2] * 3):
        assert fast(x).tolist() == x.sum(1).tolist()
    assert len(texts) == 2
    fast.clear_cache()
    fast(X)
    assert len(texts) == 3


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
    monkeypatch.setattr(rewriting, "TUNE_SECONDS", 0.5)
    fast = optimize(row_sums, "reduce_slice_fusion", tune=True)
    assert jax.jit(lambda x: fast(x) + 1)(X).tolist() == (X.sum(1) + 1).tolist()
    assert len(list(tmp_path.glob("tuning/*"))) == 1


def test_with_jit_disabled():
    with jax.disable_jit():
        assert optimize(row_sums)(X).tolist() == X.sum(1).tolist()


def loss(x):
    return (row_sums(x) ** 2).sum()


@pytest.mark.parametrize(
    "transform",
    [
        jax.grad,
        jax.hessian,
        lambda f: lambda x: jax.jvp(f, [x], [x + 1])[1],
        lambda f: lambda x: jax.vmap(f)(jnp.stack([x, x + 1])),
        lambda f: jax.grad(jax.checkpoint(f)),
        lambda f: jax.grad(lambda x: jax.lax.map(f, jnp.stack([x, x])).sum()),
    ],
)
def test_the_transformed_function_is_rewritten(transform):
    fast = transform(optimize(loss, **FUSING))
    assert fast(X).tolist() == jax.jit(transform(loss))(X).tolist()
    slices = [jax.jit(f).lower(X).as_text().count(".slice ") for f in (fast, transform(loss))]
    assert slices[0] <= slices[1] - 8


def test_the_arguments_of_jit():
    @optimize(static_argnums=1, donate_argnames="x", **FUSING)
    def shifted(x, count):
        return x + row_sums(x[:, :count])[:, None]

    x = jnp.array(X)
    assert shifted(x, count=4).tolist() == (X + X[:, :4].sum(1, keepdims=True)).tolist()
    assert x.is_deleted()
    assert shifted.eval_shape(X, 2).shape == X.shape
    with pytest.raises(jax.errors.TracerBoolConversionError):
        optimize(lambda x, flag: x if flag else -x)(X, True)


def test_as_a_method():
    class Model:
        @optimize(static_argnums=0)
        def apply(self, x):
            return row_sums(x)

    assert Model().apply(X).tolist() == X.sum(1).tolist()


def test_inside_a_transformation_leaves_need_not_be_arrays():
    fast = optimize(lambda x, act, count: (act(row_sums(x[:, :count])), act), **FUSING)

    def outer(x):
        sums, act = fast(x, jnp.negative, 4)
        return act(sums)

    assert jax.jit(outer)(X).tolist() == X[:, :4].sum(1).tolist()
    assert "stablehlo.reduce" in jax.jit(outer).lower(X).as_text()


def test_references_are_updated():
    @optimize(**FUSING)
    def accumulate(total, x):
        total[...] += row_sums(x)

    total = jax.new_ref(jnp.ones(3))
    accumulate(total, X)
    assert total[...].tolist() == (X.sum(1) + 1).tolist()


def test_callbacks_run_and_keep_their_order():
    seen = []

    def note(label, value):
        io_callback(lambda v: seen.append((label, float(v))), None, value, ordered=True)

    @optimize(force=True)
    def inner(x):
        def row(values):
            jax.debug.callback(lambda v: seen.append(("debug", float(v))), values[0], ordered=True)
            return jax.pure_callback(np.negative, values, values)

        negated = jax.lax.map(row, x)
        jax.lax.map(lambda total: note("inner", total), row_sums(negated))
        return negated

    @jax.jit
    def outer(x):
        note("before", 0.0)
        result = inner(x)
        note("after", 1.0)
        return result

    assert outer(X).tolist() == (-X).tolist()
    jax.effects_barrier()
    assert [value for label, value in seen if label == "debug"] == [0, 8, 16]
    assert [each for each in seen if each[0] != "debug"] == [
        ("before", 0), *(("inner", -total) for total in X.sum(1)), ("after", 1)
    ]  # fmt: skip


def test_it_is_lowered_for_the_platform_that_is_asked_for():
    def branching(x):
        return jax.lax.platform_dependent(x, cpu=jnp.sin, cuda=jnp.cos)

    text = optimize(branching).trace(X).lower(lowering_platforms=("cuda",)).as_text()
    assert "stablehlo.cosine" in text
    assert "stablehlo.sine" not in text


def test_an_export_for_several_platforms_has_a_rewrite_for_each():
    def branching(x):
        return jax.lax.platform_dependent(row_sums(x), cpu=jnp.negative, cuda=jnp.cos)

    export = jax.export.export(optimize(branching, **FUSING), platforms=("cuda", "cpu"))
    with pytest.warns(RuntimeWarning, match="no cuda device, so only a proof of exact"):
        exported = export(X)
    assert exported.call(X).tolist() == (-X.sum(1)).tolist()
    text = exported.mlir_module()
    assert (text.count("stablehlo.reduce"), text.count("stablehlo.slice")) == (1, 8)


def op_names(function):
    return set(re.findall(r'op_name="(jit[^"]*)"', function.lower(X).compile().as_text()))


def test_profiles_keep_op_names_and_scopes():
    def model(x):
        with jax.named_scope("layer"):
            waves = jnp.sin(x)
        with jax.named_scope("total"):
            return row_sums(waves)

    assert op_names(optimize(model, "while_noop")) == op_names(jax.jit(model))
    names = op_names(optimize(model, **FUSING))
    assert names >= {"jit(model)/layer/sin", "jit(model)/total/add"}


@pytest.mark.parametrize("check", [False, True])
def test_strict_fp_holds_inside_and_around_another_optimize(check):
    def reorders(inner_is_strict, outer_is_strict):
        inner = optimize(row_sums, strict_fp=inner_is_strict, check=check, **FUSING)
        outer = optimize(lambda x: inner(x) + 1, strict_fp=outer_is_strict, check=check, **FUSING)
        assert outer(X).tolist() == (X.sum(1) + 1).tolist()
        return "stablehlo.reduce" in outer.lower(X).as_text()

    assert [reorders(True, False), reorders(False, True)] == [False, False]
    assert reorders(False, False)


def test_an_inner_function_keeps_its_own_pipeline():
    inner = optimize(row_sums, **FUSING)
    text = optimize(lambda x: inner(x) + inner(x + 1), "while_noop").lower(X).as_text()
    assert "stablehlo.reduce" in text
    assert "stablehlo.slice" not in text


def in_own_process(script, given=b""):
    done = subprocess.run([sys.executable, "-c", script], input=given, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().split()


UNPICKLING = """
import pickle, sys, numpy as np, hloeval
others = [hloeval.optimize(abs, "reduce_slice_fusion", force=True, check=False)]
for function in pickle.load(sys.stdin.buffer):
    print("stablehlo.reduce" in function.lower(np.ones((3, 8), "f")).as_text())
"""


def test_a_pickled_function_keeps_its_options():
    cloudpickle = pytest.importorskip("cloudpickle")
    sums = lambda x: sum(x[:, k] for k in range(8))
    functions = [optimize(sums, strict_fp=each, check=False, **FUSING) for each in (True, False)]
    assert in_own_process(UNPICKLING, cloudpickle.dumps(functions)) == ["False", "True"]


SHARDED = """
import warnings, jax, numpy as np
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P
from hloeval import optimize

jax.config.update("jax_num_cpu_devices", 2)
host = np.arange(32, dtype=np.float32).reshape(4, 8)
sums = lambda x: sum(x[:, k] for k in range(8))

def report(fast, plain, x):
    with warnings.catch_warnings(record=True, action="always") as caught:
        result, wanted = fast(x), jax.jit(plain)(x)
    assert result.tolist() == wanted.tolist() and result.sharding == wanted.sharding
    assert all("only a proof of exact" in str(each.message) for each in caught), caught[0].message
    print("original" if caught else "rewritten")

for kind in (AxisType.Auto, AxisType.Explicit):
    mesh = jax.make_mesh((2,), ("rows",), (kind,))
    x = jax.device_put(host, NamedSharding(mesh, P("rows")))
    mapped = lambda f: jax.shard_map(f, mesh=mesh, in_specs=P("rows"), out_specs=P())
    total = lambda x: jax.lax.psum(sums(x), "rows")
    doubled = lambda x: jax.lax.psum(jax.lax.map(lambda row: row * 2, x), "rows")
    with jax.set_mesh(mesh):
        report(optimize(sums, force=True), sums, x)
        report(optimize(mapped(total), force=True), mapped(total), x)
        report(optimize(mapped(total), force=True, check=False), mapped(total), x)
        report(jax.jit(mapped(optimize(total, force=True))), mapped(total), x)
        report(jax.jit(mapped(optimize(doubled, force=True))), mapped(doubled), x)

walk = lambda x: jax.lax.fori_loop(0, 9, lambda _, h: h[::-1] + 1, x)
exported = jax.export.export(optimize(walk, "loop_to_kernel", force=True))(host)
x = jax.device_put(host, NamedSharding(jax.make_mesh((2,), ("rows",), (AxisType.Auto,)), P("rows")))
print(jax.jit(exported.call)(x).tolist() == walk(host).tolist())
"""


def test_sharded_arrays_collectives_and_an_export_that_is_sharded_later():
    """In a process of its own, since the number of devices is fixed once JAX has started."""
    each_mesh = ["rewritten", "original", "rewritten", "original", "rewritten"]
    assert in_own_process(SHARDED) == [*each_mesh, *each_mesh, "True"]


def test_symbolic_shapes_are_refused():
    rows = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n, 8"), "float32")
    with pytest.raises(UserError, match="symbolic shapes"):
        jax.export.export(optimize(row_sums))(rows)


def test_bad_arguments_are_refused_at_once():
    with pytest.raises(UserError, match="Did you mean reduce_slice_fusion"):
        optimize(pipeline="reduce_slice_fusoin")
    with pytest.raises(UserError, match=r"optimize\(pipeline='simplify'\)"):
        optimize("simplify")
    with pytest.raises(UserError, match="Did you mean static_argnums"):
        optimize(row_sums, static_argnum=0)
