"""Small neural networks, in the loops that people write them with."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from hloeval.programs.declare import Input, program
from hloeval.programs.suite.loops import fold
from hloeval.programs.suite.scans import states


def _weights(rows: int, columns: int) -> Input:
    """Small enough that activations neither saturate nor turn chaotic."""
    return Input(rows, columns, between=(-(rows**-0.5), rows**-0.5))


@program(
    lambda depth: [Input(96, 80), [(_weights(80, 80), Input(80)) for _ in range(depth)]],
    sizes=(1, 3, 8, 24),
    size=3,
    passes=("loop_to_batch", "inline"),
)
def mlp(batch: Array, layers: list[tuple[Array, Array]]) -> Array:
    """A perceptron of `size` layers, applied to one example at a time."""

    def predict(x: Array) -> Array:
        for weights, bias in layers:
            x = jax.nn.gelu(x @ weights + bias)
        return x

    return jnp.asarray(lax.map(predict, batch))


@program(
    Input(6, 64, 24), Input(6, 64, 24), Input(6, 64, 24), family="models", passes="loop_to_batch"
)
def attention(queries: Array, keys: Array, values: Array) -> Array:
    """Causal attention, a head and a query at a time."""

    def head(qkv: tuple[Array, Array, Array]) -> Array:
        q, k, v = qkv

        def attend(i: Array) -> Array:
            scores = jnp.where(jnp.arange(64) <= i, k @ q[i] / 24**0.5, -1e9)
            return jax.nn.softmax(scores) @ v

        return jnp.asarray(lax.map(attend, jnp.arange(64)))

    return jnp.asarray(lax.map(head, (queries, keys, values)))


@program(
    Input(120, 4, 300), _weights(300, 40), _weights(40, 40), family="models", passes="loop_to_batch"
)
def rnn(x: Array, input_weights: Array, state_weights: Array) -> Array:
    """An Elman network over a small batch of sequences."""
    start = jnp.zeros((4, 40))
    return states(lambda h, step: jnp.tanh(step @ input_weights + h @ state_weights), start, x)


@program(
    _weights(60, 10), Input(400, 60), Input(400, below=10), family="models", passes="loop_to_batch"
)
def classifier_gradient(weights: Array, x: Array, labels: Array) -> Array:
    """The gradient of a cross-entropy loss that is summed example by example."""

    def loss(w: Array) -> Array:
        return fold(400, 0.0, lambda i, total: total - jax.nn.log_softmax(x[i] @ w)[labels[i]])

    return jnp.asarray(jax.grad(loss)(weights))


@program(Input(32, 14, 14, 4), Input(3, 3, 4, 8), family="models", passes="loop_to_batch")
def convnet(images: Array, kernel: Array) -> Array:
    """Convolution, activation and pooling, an image at a time."""

    def features(image: Array) -> Array:
        layout = ("NHWC", "HWIO", "NHWC")
        y = lax.conv_general_dilated(image[None], kernel, (1, 1), "VALID", dimension_numbers=layout)
        return jnp.maximum(y[0], 0).reshape(6, 2, 6, 2, 8).mean((1, 3))

    return jnp.asarray(lax.map(features, images))
