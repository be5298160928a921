"""Programs that call the libraries of the extra `models`."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from hloeval import UserError, optimize
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.sampling.inputs import timing_inputs
from hloeval.programs import registry
from hloeval.programs.find import find, registered
from hloeval.programs.load import load
from hloeval.programs.ref import ProgramRef

X = np.linspace(-1, 1, 12, dtype=np.float32).reshape(4, 3)
needs_models = pytest.mark.skipif(bool(registry.missing_libraries()), reason="needs .[models]")


def import_nnx():
    """Flax uses private parts of JAX, so it may not import under the newest."""
    return pytest.importorskip("flax.nnx", exc_type=ImportError)


def assert_close(actual, wanted):
    for a, b in zip(*map(jax.tree.leaves, (actual, wanted)), strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", ["libraries", "diffrax_solve"])
def test_without_the_extra_the_message_names_it(name, monkeypatch):
    monkeypatch.setattr(registry, "missing_libraries", lambda: ["diffrax"])
    with pytest.raises(UserError, match=r"needs diffrax.*hloeval\[models\]"):
        find([name])
    with pytest.raises(UserError, match=r"hloeval\[models\]"):  # as on a cluster's worker
        load(ProgramRef("diffrax_solve", "registered", entry="diffrax_solve"))


def test_they_run_only_when_named(monkeypatch):
    monkeypatch.setattr(registry, "missing_libraries", list)
    names = {ref.name for ref in find(["libraries"])}
    assert len(names) == 4
    assert names.isdisjoint(ref.name for ref in registered([]))


@needs_models
@pytest.mark.parametrize(
    "name", ["nnx_train_step", "equinox_train_step", "diffrax_solve", "lineax_solve"]
)
def test_under_optimize_as_under_jit(name):
    if name == "nnx_train_step":
        import_nnx()
    (ref,) = find([name])
    inputs = timing_inputs(load(ref), CheckOptions())
    function, _ = registry.programs()[name].at_size(ref.size)
    assert_close(optimize(function)(*inputs), jax.jit(function)(*inputs))


@needs_models
def test_nnx_objects_are_updated_inside_nnx_jit_and_split_ones_are_not():
    import optax

    nnx = import_nnx()

    def fresh():
        model = nnx.Linear(3, 2, rngs=nnx.Rngs(0))
        return model, nnx.Optimizer(model, optax.adam(0.1), wrt=nnx.Param)

    def step(model, optimizer, x):
        optimizer.update(model, nnx.grad(lambda model: (model(x) ** 2).mean())(model))

    def pure_step(graph, state, x):
        objects = nnx.merge(graph, state)
        step(*objects, x)
        return nnx.state(objects)

    wanted, actual = fresh(), fresh()
    nnx.jit(step)(*wanted, X)
    nnx.jit(optimize(step))(*actual, X)
    assert_close(nnx.state(actual), nnx.state(wanted))
    graph, state = nnx.split(fresh())
    assert_close(optimize(pure_step)(graph, state, X), nnx.state(wanted))
    assert_close(state, nnx.state(fresh()))


@needs_models
def test_equinox_filters_and_errors():
    import equinox as eqx

    def step(model, x):
        x = eqx.error_if(x, jnp.isnan(x).any(), "a NaN came in")
        gradient = eqx.filter_grad(lambda model: (jax.vmap(model)(x) ** 2).mean())(model)
        return eqx.apply_updates(model, gradient)

    model = eqx.nn.MLP(3, 2, 8, 1, key=jax.random.key(0))
    fast = eqx.filter_jit(optimize(step))
    assert_close(*(eqx.filter(f(model, X), eqx.is_array) for f in (fast, eqx.filter_jit(step))))
    with pytest.raises(RuntimeError, match="a NaN came in"):
        fast(model, X * np.nan)
