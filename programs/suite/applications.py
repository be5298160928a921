"""Whole computations from machine learning, statistics and simulation, as libraries write them."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from hloeval.programs.declare import Function, Input, program

_SMALL = (-0.2, 0.2)
_SEED = Input(below=2**30)


_LOWERINGS = (
    "unroll",
    "cancel_transposes",
    "batch_last",
    "expand",
    "store_chains",
    "loop_to_kernel",
)


def _application(*inputs: Any) -> Callable[[Function], Function]:
    return program(*inputs, family="applications", modes="primal", passes=_LOWERINGS)


@_application(_SEED, Input(200, between=(80, 120)))
def asian_option(seed: Array, spot: Array) -> Array:
    """The price of an option on the mean of 50 days, by Monte Carlo."""

    def day(price: Array, key: Array) -> tuple[Array, Array]:
        price = price * jnp.exp(0.02 * jax.random.normal(key, price.shape) - 0.0002)
        return price, price

    prices = lax.scan(day, spot, jax.random.split(jax.random.key(seed), 50))[1]
    return jnp.maximum(prices.mean(0) - 100, 0).mean()


@_application(_SEED, Input(200, 12, between=(-1, 1)), Input(200, between=(0, 1)))
def langevin_sampler(seed: Array, x: Array, y: Array) -> Array:
    """Samples the weights of a logistic regression by unadjusted Langevin dynamics."""

    def density(w: Array) -> Array:
        fit = y * jax.nn.log_sigmoid(x @ w) + (1 - y) * jax.nn.log_sigmoid(-(x @ w))
        return fit.sum() - w @ w / 2

    def step(w: Array, key: Array) -> tuple[Array, Array]:
        w = w + 0.005 * jax.grad(density)(w) + 0.1 * jax.random.normal(key, w.shape)
        return w, w

    return lax.scan(step, jnp.zeros(12), jax.random.split(jax.random.key(seed), 100))[1]


@_application(Input(20, 20, between=(-2, 2)), Input(600, 20, between=(-4, 0)))
def hmm_posterior(logits: Array, likelihoods: Array) -> Array:
    """The forward-backward algorithm for a hidden Markov model."""
    transitions, evidence = jax.nn.softmax(logits), jnp.exp(likelihoods)

    def forward(belief: Array, seen: Array) -> tuple[Array, Array]:
        joint = belief @ transitions * seen
        return joint / joint.sum(), joint / joint.sum()

    def backward(later: Array, seen: Array) -> tuple[Array, Array]:
        message = transitions @ (later * seen)
        return message / message.sum(), later

    start = jnp.full(20, 1 / 20)
    both = (
        lax.scan(forward, start, evidence)[1] * lax.scan(backward, start, evidence, reverse=True)[1]
    )
    return both / both.sum(1, keepdims=True)


@_application(Input(200, 96), Input(200, 96, between=(0, 1)), Input(201, 96))
def advantage_estimate(rewards: Array, discounts: Array, values: Array) -> Any:
    """Generalized advantages and two-step returns, with time first and a `vmap` over episodes."""

    def episode(r: Array, d: Array, v: Array) -> tuple[Array, Array]:
        def earlier(later: Array, now: tuple[Array, Array]) -> tuple[Array, Array]:
            return (now[0] + 0.95 * now[1] * later,) * 2

        errors = r + d * v[1:] - v[:-1]
        advantages = lax.scan(earlier, jnp.zeros(()), (errors, d), reverse=True)[1]
        one_step = r + d * v[1:]
        return advantages, r + d * jnp.concatenate([one_step[1:], v[-1:]])

    return jax.vmap(episode, 1, 1)(rewards, discounts, values)


@_application(Input(96, 3, between=(0, 5)), Input(96, 3, between=_SMALL))
def molecular_dynamics(positions: Array, velocities: Array) -> Any:
    """Twelve steps of soft particles in a periodic box."""

    def energy(x: Array) -> Array:
        gaps = (x[:, None] - x + 2.5) % 5 - 2.5
        return jnp.exp(-4 * (gaps**2).sum(-1)).sum()

    def step(state: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], None]:
        v = state[1] - 0.002 * jax.grad(energy)(state[0])
        return (state[0] + 0.002 * v, v), None

    return lax.scan(step, (positions, velocities), length=12)[0]


@_application(
    [Input(3, 3, 1, 8, between=_SMALL), Input(1152, 10, between=_SMALL)],
    Input(24, 24, 24, 1, between=(0, 1)),
    Input(24, below=10),
)
def convnet_gradient(weights: list[Array], images: Array, labels: Array) -> Any:
    """The loss and gradient of a convolution, a max-pool and a classifier."""

    def loss(weights: list[Array]) -> Array:
        layout, pool = ("NHWC", "HWIO", "NHWC"), (1, 2, 2, 1)
        y = lax.conv_general_dilated(images, weights[0], (1, 1), "SAME", dimension_numbers=layout)
        y = lax.reduce_window(jnp.tanh(y), -jnp.inf, lax.max, pool, pool, "VALID")
        scores = jax.nn.log_softmax(y.reshape(24, -1) @ weights[1])
        return -(scores * jax.nn.one_hot(labels, 10)).sum()

    return jax.value_and_grad(loss)(weights)


@_application([Input(48, 96, between=_SMALL), Input(96, 8, between=_SMALL)], Input(24, 6, 48))
def gradient_accumulation(weights: list[Array], batches: Array) -> Any:
    """A perceptron's gradient, summed over small batches."""

    def loss(weights: list[Array], x: Array) -> Array:
        return ((jnp.tanh(x @ weights[0]) @ weights[1] - x[:, :8]) ** 2).mean()

    def add(total: list[Array], x: Array) -> tuple[Any, None]:
        return jax.tree.map(jnp.add, total, jax.grad(loss)(weights, x)), None

    return lax.scan(add, jax.tree.map(jnp.zeros_like, weights), batches)[0]


@_application([Input(64, 64, between=_SMALL)] * 4, Input(96, 64, between=(-2, 2)))
def attention_gradient(weights: list[Array], x: Array) -> Any:
    """The gradient of self-attention: large matrix products, which leave nothing to gain."""

    def loss(weights: list[Array]) -> Array:
        q, k, v = ((x @ w).reshape(96, 4, 16) for w in weights[:3])
        mixed = jnp.einsum("hqk,khd->qhd", jax.nn.softmax(jnp.einsum("qhd,khd->hqk", q, k) / 4), v)
        return ((mixed.reshape(96, 64) @ weights[3] - x) ** 2).mean()

    return jax.grad(loss)(weights)
