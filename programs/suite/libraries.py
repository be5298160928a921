"""Programs that call libraries as their own docs do. Each imports its own when lowered."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from hloeval.programs.declare import Input, program

_BATCH = 32
_SMALL = (-0.2, 0.2)


def _weights_like(tree: Any) -> list[Input]:
    return [Input(leaf.shape, between=_SMALL) for leaf in jax.tree.leaves(tree)]


def _filled(tree: Any, leaves: list[Array]) -> Any:
    return jax.tree.unflatten(jax.tree.structure(tree), leaves)


def _nnx_perceptron(width: int) -> Any:
    """Its graph, and the shapes of its state."""
    from flax import nnx

    def build() -> Any:
        rngs = nnx.Rngs(0)
        first, last = nnx.Linear(width, width, rngs=rngs), nnx.Linear(width, 10, rngs=rngs)
        return nnx.Sequential(first, nnx.LayerNorm(width, rngs=rngs), nnx.gelu, last)

    return nnx.split(nnx.eval_shape(build))


@program(
    lambda n: [_weights_like(_nnx_perceptron(n)[1]), Input(_BATCH, n), Input(_BATCH, below=10)],
    sizes=(64, 256),
    family="libraries",
    modes="primal",
)
def nnx_train_step(weights: list[Array], x: Array, labels: Array, *, size: int) -> Any:
    """A step of Flax NNX and Optax on a classifier."""
    import optax
    from flax import nnx

    def loss(model: Any) -> Any:
        return optax.softmax_cross_entropy_with_integer_labels(model(x), labels).mean()

    graph, state = _nnx_perceptron(size)
    model = nnx.merge(graph, _filled(state, weights))
    optimizer = nnx.Optimizer(model, optax.sgd(0.1, momentum=0.9), wrt=nnx.Param)
    value, gradient = nnx.value_and_grad(loss)(model)
    optimizer.update(model, gradient)
    return value, nnx.state(model)


def _equinox_cell(width: int) -> Any:
    """With shapes in place of its weights."""
    import equinox as eqx

    return eqx.filter_eval_shape(eqx.nn.GRUCell, width, width, key=jax.random.key(0))


@program(
    lambda n: [_weights_like(_equinox_cell(n)), Input(_BATCH, 20, n), Input(_BATCH, n)],
    sizes=(32, 128),
    family="libraries",
    modes="primal",
)
def equinox_train_step(weights: list[Array], x: Array, y: Array, *, size: int) -> Any:
    """A step of Equinox on a recurrent network."""
    import equinox as eqx

    def loss(cell: Any) -> Array:
        def last_state(sequence: Array) -> Any:
            return jax.lax.scan(lambda h, step: (cell(step, h), None), jnp.zeros(size), sequence)[0]

        return jnp.mean((jax.vmap(last_state)(x) - y) ** 2)

    cell = _filled(_equinox_cell(size), weights)
    value, gradient = eqx.filter_value_and_grad(loss)(cell)
    return value, eqx.apply_updates(cell, jax.tree.map(lambda slope: -0.1 * slope, gradient))


@program(
    lambda n: [Input(n, between=(-2, 2)), Input(n, n, between=_SMALL)],
    sizes=(32, 128),
    family="libraries",
    modes=("primal", "reverse"),
)
def diffrax_solve(start: Array, weights: Array) -> Any:
    """A neural ODE under Diffrax's defaults, which report errors through callbacks."""
    import diffrax

    field = diffrax.ODETerm(lambda t, y, w: jnp.tanh(w @ y))
    return diffrax.diffeqsolve(field, diffrax.Tsit5(), 0, 1, 0.02, start, args=weights).ys


@program(
    lambda n: [Input(n, n, between=_SMALL), Input(n, between=(-2, 2))],
    sizes=(64, 256),
    family="libraries",
)
def lineax_solve(root: Array, target: Array) -> Any:
    """A positive definite system, by Lineax's conjugate gradients."""
    import lineax

    matrix = root @ root.T + jnp.eye(len(root))
    operator = lineax.MatrixLinearOperator(matrix, lineax.positive_semidefinite_tag)
    return lineax.linear_solve(operator, target, lineax.CG(rtol=1e-4, atol=1e-4)).value
