"""Programs of random sizes, which hold each kind of work in many proportions."""

import operator
from collections.abc import Callable, Iterator
from functools import reduce
from math import prod
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from hloeval.programs.lower import PLATFORMS

Template = Callable[..., tuple[Any, ...]]
"""From a number of trips and a width to a function and the shapes of its arguments."""

_BODIES: list[Callable[[Any], Any]] = [
    lambda x: x * x + 1,
    lambda x: jnp.sin(x) * jnp.exp(-x * x),
    lambda x: x / jnp.sqrt(1 + x * x),
    lambda x: x - jnp.mean(x),
    lambda x: jnp.log(jnp.sum(jnp.exp(x))),
    lambda x: jnp.max(jnp.abs(x)),
    lambda x: x * lax.rsqrt(jnp.sum(x * x) + 1),
    jnp.argmax,
    jnp.cumsum,
    jnp.sort,
]


def _each(n: int, body: Callable[[Any, Any], Any], start: Any) -> Any:
    return lax.fori_loop(0, n, body, start)


def _chain(combine: Callable[[Any, Any], Any], n: int, term: Callable[[int], Any]) -> Any:
    return reduce(combine, map(term, range(min(n, 96))))


def _pairs(points: Any) -> Any:
    def pull(p: Any) -> Any:
        def step(total: Any, q: Any) -> Any:
            return total + (q - p) / (1 + jnp.sum((q - p) ** 2)), None

        return lax.scan(step, 0 * p, points)[0]

    return lax.map(pull, points)


def _recurrence(x: Any, w: Any) -> Any:
    return lax.scan(lambda h, row: (jnp.tanh(0.5 * h + row @ w),) * 2, jnp.zeros(w.shape[1]), x)[1]


def _product(a: Any, b: Any) -> Any:
    (rows, depth), columns = a.shape, b.shape[1]

    def entry(r: Any, c: Any, out: Any) -> Any:
        return _each(depth, lambda k, out: out.at[r, c].add(a[r, k] * b[k, c]), out)

    def row(r: Any, out: Any) -> Any:
        return _each(columns, lambda c, out: entry(r, c, out), out)

    return _each(rows, row, jnp.zeros((rows, columns)))


def _rows(x: Any) -> Any:
    return (jnp.abs(x[:, 0]) * 1e4).astype(int) % 64


def _loops() -> Iterator[Template]:
    for body in _BODIES:
        yield lambda n, w, body=body: (lambda x: lax.map(body, x), (n, w))
    for body in _BODIES[:3]:
        yield lambda n, w, f=body: (
            lambda x: _each(n * 8, lambda i, y: y.at[i].set(f(x[i])), x),
            (n * 8,),
        )
        yield lambda n, w, f=body: (lambda x: _each(n * 8, lambda i, s: s + f(x[i]), 0.0), (n * 8,))
        yield lambda n, w, f=body: (lambda x: _each(n, lambda i, s: s + f(x[i]), x[0]), (n, w))
        yield lambda n, w, f=body: (lambda x: _each(n, lambda i, s: s / 2 + f(x[i]), x[0]), (n, w))
        yield lambda n, w, f=body: (lambda x: _chain(operator.add, w, lambda k: f(x[:, k])), (n, w))
        yield lambda n, w, f=body: (
            lambda x: _each(w, lambda j, s: s + f(x[:, j]), x[:, 0]),
            (n, w),
        )
        yield lambda n, w, f=body: (
            lambda x, v: _each(w, lambda j, s: s + v[j] * f(x[:, j]), x[:, 0]),
            (n, w),
            (w,),
        )
        yield lambda n, w, f=body: (
            lambda x: _each(len(x), lambda i, s: s + f(x[i]), x[0]),
            (3 + w % 29, n * 8),
        )
    for combine in (operator.add, operator.mul, jnp.maximum):
        yield lambda n, w, c=combine: (
            lambda x: _each(len(x), lambda i, s: c(s, x[i]), x[0]),
            (3 + w % 29, n * 8),
        )
        yield lambda n, w, c=combine: (lambda x: _chain(c, w, lambda k: x[:, k]), (n, min(w, 96)))
        yield lambda n, w, c=combine: (lambda x: _chain(c, w, lambda k: x[k]), (min(w, 96), n))
    yield lambda n, w: (lambda x: _chain(operator.add, w, lambda k: x[k]), (w,))
    yield lambda n, w: (lambda x: _chain(operator.xor, w, lambda k: x.astype(int)[:, k]), (n, w))
    yield lambda n, w: (
        lambda x, y: _chain(operator.add, w, lambda k: x[:, k] * y[:, k]),
        (n, w),
        (n, w),
    )
    yield lambda n, w: (lambda x, y: _chain(operator.add, w, lambda k: x[k] * y[k]), (w, n), (w,))
    yield lambda n, w: (
        lambda x, m: jnp.stack([x[k] @ m for k in range(8)]),
        (8, n // 8, w),
        (w, w),
    )
    yield lambda n, w: (
        lambda x: jnp.stack([jnp.tanh(x[k]).sum() for k in range(min(w, 24))]),
        (w, n),
    )
    yield lambda n, w: (lambda x, v: lax.map(lambda row: row @ v, x), (n, w), (w,))
    yield lambda n, w: (lambda x, m: lax.map(lambda row: jnp.tanh(row @ m), x), (n, w), (w, w))
    yield lambda n, w: (lambda x: lax.map(lambda m: m @ m, x), (n // 4, min(w, 64), min(w, 64)))
    yield lambda n, w: (
        lambda x: _each(n, lambda i, s: s + jnp.outer(x[i], x[i]), jnp.zeros((w, w))),
        (n, w),
    )
    yield lambda n, w: (lambda x: _each(w, lambda j, y: y.at[:, j].set(x[:, j] * 2), x), (n, w))
    yield lambda n, w: (lambda x: lax.map(lambda i: x[i] * 2, _rows(x)), (max(n, 64), w))
    yield lambda n, w: (
        lambda x: _each(n, lambda i, y: y.at[_rows(x)[i]].add(x[i]), jnp.zeros((64, w))),
        (n, w),
    )
    yield lambda n, w: (
        lambda x: _each(n, lambda i, y: y.at[_rows(x)[i]].set(x[i]), jnp.zeros((64, w))),
        (n, w),
    )
    yield lambda n, w: (lambda x: lax.scan(lambda s, row: (s + row,) * 2, x[0], x)[1], (n, w))
    yield lambda n, w: (lambda x: lax.scan(lambda s, v: (s + v,) * 2, x[0], x)[1], (n * 8,))
    yield lambda n, w: (
        lambda x: lax.map(lambda p: jnp.exp(-((x - p) ** 2).sum(1)).sum(), x),
        (min(n, 700), min(w, 32)),
    )
    yield lambda n, w: (
        lambda x: lax.map(lambda p: jnp.abs(x - p).sum(1), x),
        (min(n, 500), min(w, 32)),
    )
    yield lambda n, w: (_product, (min(n, 100), min(w, 60)), (min(w, 60), min(n, 50)))
    yield lambda n, w: (
        lambda x: _each(n, lambda i, y: _each(w, lambda j, y: y.at[i, j].set(x[i, j] * 2), y), x),
        (n, w),
    )
    yield lambda n, w: (
        lambda x, k: _each(n * 8, lambda i, y: y.at[k.view(jnp.int32)[i] & 63].add(x[i]), x[:64]),
        (n * 8, min(w, 32)),
        (n * 8,),
    )
    yield lambda n, w: (
        lambda x: _chain(operator.add, w, lambda k: x[:, 4 * k : 4 * k + 4]),
        (n // 4, 4 * min(w, 96)),
    )
    yield lambda n, w: (_pairs, (min(n, 300), 2 + w % 3))
    yield lambda n, w: (_recurrence, (min(n, 500), w), (w, 32))
    yield lambda n, w: (lambda x, k: lax.map(lambda row: jnp.convolve(row, k), x), (n, w + 8), (5,))
    yield lambda n, w: (lambda x: lax.map(lambda row: jnp.fft.rfft(row).real, x), (n, w))


def _key(x: Any) -> Any:
    return jax.random.key(x.ravel()[0].astype(int))


def _random_walk(x: Any) -> Any:
    def step(state: Any, key: Any) -> Any:
        return state + jax.random.normal(key, state.shape), state.sum()

    return lax.scan(step, x[0], jax.random.split(_key(x), len(x)))


def _filter(x: Any, transitions: Any) -> Any:
    def step(belief: Any, row: Any) -> Any:
        joint = (belief @ transitions**2) * jnp.exp(row)
        return (joint / joint.sum(),) * 2

    return lax.scan(step, jnp.exp(x[0]), x)[1]


def _network_gradient(x: Any, w: Any) -> Any:
    """Of a recurrent network if `w` is a matrix, and else of a stack of layers."""

    def loss(w: Any) -> Any:
        if w.ndim == 2:
            return lax.scan(lambda h, row: (jnp.tanh(h @ w + row), None), x[0], x)[0].sum()
        return lax.scan(lambda h, own: (h + jax.nn.gelu(h @ own), None), x, w)[0].sum()

    return jax.grad(loss)(w)


def _convolve(images: Any, kernel: Any) -> Any:
    layout = ("NHWC", "HWIO", "NHWC")
    return lax.conv_general_dilated(images, kernel, (1, 1), "SAME", dimension_numbers=layout)


def _pool(images: Any) -> Any:
    return lax.reduce_window(images, -np.inf, lax.max, (1, 2, 2, 1), (1, 2, 2, 1), "VALID")


def _images(n: int, w: int) -> tuple[int, ...]:
    return 2 + n % 15, 8 + n % 25, 8 + n % 25, 1 + w % (16 if w % 2 else 3)


def _shifted_columns(x: Any, y: Any) -> Any:
    def one(a: Any, b: Any) -> Any:
        return jnp.concatenate([a[1:] * b[:-1], b[-1:]]) + a

    return jax.vmap(one, 1, 1)(x, y)


def _models() -> Iterator[Template]:
    """What the programs of libraries are made of."""
    yield lambda n, w: (_random_walk, (min(n, 100), w))
    yield lambda n, w: (lambda x: x + jax.random.uniform(_key(x), x.shape), (n, w))
    yield lambda n, w: (_filter, (min(n, 1000), min(w, 48)), (min(w, 48),) * 2)
    yield lambda n, w: (_network_gradient, (8 + n % 60, 4 + n % 29, w), (w, w))
    yield lambda n, w: (_network_gradient, (8 + n % 120, w), (9 + n % 8, w, w))
    for body in (lambda h, row: 0.9 * h + row, jnp.logaddexp):
        yield lambda n, w, f=body: (
            lambda x: lax.scan(lambda h, row: (f(h, row),) * 2, x[0], x, reverse=True)[1],
            (min(n, 1000), w),
        )
    yield lambda n, w: (lambda x: _each(2 + w % 7, lambda i, y: jnp.tanh(y) * x + i, x), (n, w))
    yield lambda n, w: (jnp.matmul, (n, 2 + w % 11, 2 + n % 7), (n, 2 + n % 7, 1 + w % 6))
    yield lambda n, w: (lambda a, b: jnp.tanh(a @ b), (n, 2 + n % 8), (2 + n % 8, w))
    yield lambda n, w: (lambda x: jnp.sqrt((x * x).sum(-1)), (n, 1 + w // 4, 2 + w % 8))
    yield lambda n, w: (lambda x: x - x.max(-1, keepdims=True), (n * 4, 2 + w % 8))
    yield lambda n, w: (lambda x: x.sum(n % 2), (2 + w % 8, 2 + n % 8, n))
    yield lambda n, w: (_convolve, _images(n, w), (3, 3, _images(n, w)[-1], 4 + n % 29))
    yield lambda n, w: (
        lambda x, k: lax.map(lambda image: _convolve(image[None], k)[0], x),
        _images(n, w),
        (3, 3, _images(n, w)[-1], 4 + n % 29),
    )
    yield lambda n, w: (jax.value_and_grad(lambda x: (_pool(x) ** 2).sum()), _images(n, w))
    yield lambda n, w: (lambda x: (9 * x) % 2.5, (n, w))
    yield lambda n, w: (_shifted_columns, (n, w), (n, w))
    yield lambda n, w: (
        lambda a, b: lax.map(lambda pair: jnp.linalg.solve(*pair), (a, b)),
        (min(n, 500), 2 + w % 15, 2 + w % 15),
        (min(n, 500), 2 + w % 15),
    )


_TEMPLATES = [*_loops(), *_models()]


def module(number: int, seed: int, backend: str = "cpu") -> tuple[str, str]:
    """A name and a text. Numbers in a row take the templates in turn, in a shuffled order."""
    order = np.random.default_rng(seed).permutation(len(_TEMPLATES))
    index, random = order[number % len(order)], np.random.default_rng([seed, number])
    while True:
        trips, width = int(2 ** random.uniform(5, 13.5)), int(2 ** random.uniform(1.2, 8.5))
        function, *shapes = _TEMPLATES[index](trips, width)
        if trips * width <= 2**20 and max(map(prod, shapes)) <= 2**22:
            types = [jax.ShapeDtypeStruct(shape, np.float32) for shape in shapes]
            platforms = (PLATFORMS.get(backend, backend),)
            lowered = jax.jit(function).trace(*types).lower(lowering_platforms=platforms)
            return f"{index} at {trips}x{width}", lowered.as_text()
