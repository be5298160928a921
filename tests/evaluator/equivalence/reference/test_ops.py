"""Each op of the interpreter against XLA, and against known values where XLA is wrong."""

from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax_pairs import lowered, of
from jaxlib.mlir.dialects import chlo, stablehlo

from hloeval.evaluator.equivalence.backend.compiled import Device
from hloeval.evaluator.equivalence.elements import distance, epsilon, exact, magnitude, typical
from hloeval.evaluator.equivalence.npz import read_inputs
from hloeval.evaluator.equivalence.reference.arithmetic import WIDE, Order, Random
from hloeval.evaluator.equivalence.reference.graph import read_graph
from hloeval.evaluator.equivalence.reference.interpreter import Interpreter, Settings
from hloeval.evaluator.equivalence.reference.state import BUILDERS
from hloeval.evaluator.runtime.executable import Executable
from hloeval.programs.load import load_text

BUGS = sorted((Path(__file__).parents[5] / "shared/cases/xla_bugs").glob("*.mlir"))
X, CUBE, N = of(6, 5), of(4, 5, 6), of(6, 5, dtype="i")
Z, SQUARE = of(6, 5, dtype=np.complex64), of(2, 4, 4)


def each(*functions):
    return lambda *operands: [function(*operands) for function in functions]


def definite(a):
    return a @ a.conj().swapaxes(-1, -2) + 4 * jnp.eye(4, dtype=a.dtype)


def solves(a, b):
    return [
        lax.linalg.triangular_solve(definite(a), b, left_side=left, lower=lower, transpose_a=flip)
        for left, lower, flip in np.ndindex(2, 2, 2)
    ]


def convolutions(x, w):
    conv = partial(lax.conv_general_dilated, dimension_numbers=("NHWC", "HWIO", "NCHW"))
    return (
        conv(x, w[:, :, :2], (1, 2), [(1, 2), (0, 1)], (2, 1), (1, 2), feature_group_count=2),
        conv(x, w, (1, 1), "SAME", batch_group_count=2),
        conv(x, w, (2, 1), "VALID"),
    )


def scatters(x, i):
    at = x.at[i[:, 0], i[:, 1] % 4]
    rows = jax.vmap(lambda row, j: row.at[j].add(row))(x, i)
    return at.add(x[:, 0]), at.mul(x[:, 1]), at.max(x[:, 2]), x.at[i[0]].set(1), rows


def buffers(x):
    def step(i, state):
        a, b = state
        old = a[i]
        a = a.at[i].set(b[i] + 1)
        return lax.dynamic_update_slice(b, (old + a[i - 1])[None], (i, 0)), a

    kept = lax.fori_loop(
        0, 6, lambda i, a: lax.dynamic_update_slice(a, a[i - 1][None] * 2, (i, 0)), x
    )
    return lax.fori_loop(0, 6, step, (x, x)), kept, x


INTEGER = each(lax.div, lax.rem, lax.max, lax.shift_left, lax.shift_right_logical, lax.shift_right_arithmetic, lax.mul, lax.sub, lambda x, _: lax.clz(x), lambda x, _: lax.population_count(x), lambda x, _: lax.sign(x), lambda x, y: ~x ^ y)  # fmt: skip
CASES = {
    "unary": (each(lax.exp, lax.expm1, lax.log, lax.log1p, lax.logistic, lax.sin, lax.cos, lax.tan, lax.tanh, lax.sqrt, lax.rsqrt, lax.cbrt, lax.floor, lax.ceil, lax.round, jnp.round, lax.sign, lax.is_finite, lax.square), X),
    "chlo": (each(lax.asin, lax.acos, lax.atan, lax.sinh, lax.cosh, lax.asinh, lax.acosh, lax.atanh, lax.erf, lax.erfc, lax.erf_inv, lax.bessel_i1e, lambda x: lax.lgamma(abs(x)), lambda x: lax.digamma(abs(x) + 2)), X),
    "binary": (each(lax.rem, lax.atan2, lax.pow, lax.nextafter, lax.min, lambda x, y: lax.zeta(abs(x) + 2, abs(y) + 1), lambda x, y: lax.polygamma(jnp.ceil(abs(x)), abs(y) + 1), lambda x, y: lax.clamp(x, y, x + 1)), X, X),
    "complex": (each(lax.mul, lax.div, lax.pow, lambda x, y: lax.log1p(x / 8), lambda x, y: abs(x) * lax.sign(y), lambda x, y: lax.conj(x) + lax.tanh(y), lambda x, y: x @ y.T, lambda x, y: x.sum(0)), Z, Z),
    **{name: (INTEGER, of(6, 5, dtype=name), of(6, 5, dtype=name)) for name in ("int8", "uint8", "int64", "uint32")},
    "four bits": (lambda n: [f(n.astype(jnp.int4), (n // 2).astype(jnp.int4)).astype("i") for f in (lax.add, lax.mul, lax.shift_left)], N),
    "conversions": (lambda x: [(x * 90).astype(t) for t in ("int8", "uint8", "bool", "float16", jnp.bfloat16, jnp.float8_e4m3fn, jnp.float8_e5m2, "complex64")], X),
    "bits": (lambda x: (lax.bitcast_convert_type(x, np.uint8), lax.bitcast_convert_type(x[:, :2], np.int64), lax.reduce_precision(x * 1e4, 5, 3), lax.reduce_precision(jnp.round(x * 4), 8, 0)), X),
    "movement": (lambda x: (lax.pad(x, np.float32(7), [(-1, 2, 1), (2, -3, 0), (-3, -2, 2)]), x[::-1, 1::2].T, jnp.concatenate([x, x], 1), jnp.broadcast_to(x[:, :1], (3, 4, 2, 6))), CUBE),
    "reductions": (lambda x: (x.sum((0, 2)), x.prod(1), x.max(), x.argmin(2), (x > 0).all(0), jnp.argmax(x)), CUBE),
    "windows": (lambda x: (lax.reduce_window(x, 0.0, lax.add, (2, 3, 1), (1, 2, 2), [(1, 1), (0, 2), (0, 0)], (1, 2, 1), (2, 1, 1)), jnp.cumsum(x, 1), lax.cummax(x, 2, reverse=True), lax.cumlogsumexp(x, 0)), CUBE),
    "pooling's gradient": (jax.grad(lambda x: (lax.reduce_window(x, -np.inf, lax.max, (2, 3, 2), (1, 2, 2), "SAME") ** 2).sum()), CUBE),
    "dots": (lambda x, n: (jnp.einsum("abc,adc->dab", x, x), n @ n.T, jnp.einsum("abc,cb", x, n.astype("f"))), CUBE, N),
    "a large dot of f64": (lambda x: x @ x.T, of(40, 50, dtype="d")),
    "a ragged dot": (lambda x, w: lax.ragged_dot(x, w, np.int32([1, 0, 3, 2])), X, CUBE),
    "convolutions": (convolutions, of(4, 7, 6, 4), of(3, 2, 4, 6)),
    "reads": (lambda x, i: (x[i], x[i[0], i[1]], jnp.take_along_axis(x, i, 1), lax.dynamic_slice(x, i[0, :2], (2, 3))), X, N),
    "writes": (scatters, X, N),
    "sorts": (lambda x, i: (jnp.sort(x, 0), jnp.argsort(i % 3, 1), lax.sort((i % 2, x), num_keys=2), jnp.sort(x.ravel()), lax.top_k(x, 3), lax.top_k(i, 2)), X, N),
    "transforms": (lambda x: (jnp.fft.fft(x), jnp.fft.rfft2(x), jnp.fft.irfft(x + 0j), jnp.fft.ifft2(x)), CUBE),
    "LAPACK": (lambda a, b: (jnp.linalg.cholesky(definite(a)), jnp.linalg.solve(definite(a), b), solves(a, b)), SQUARE, SQUARE),
    "branches": (lambda x, i: (lax.switch(i[0, 0], [lax.neg, lax.abs, lax.exp], x), lax.cond(x[0, 0] > 0, lax.sin, lax.cos, x)), X, N),
    "buffers in loops": (buffers, X),
    "random bits": (lambda: lax.rng_bit_generator(np.uint32([1, 2, 3, 4]), (5,))),
}  # fmt: skip
F, M = "tensor<3xf32>", "tensor<3x3xf32>"
DEFINITE = f"%e = stablehlo.constant dense<[[9., 1., 2.], [1., 8., 0.], [2., 0., 7.]]> : {M}\n"
WRITTEN = {
    "cholesky": f"{DEFINITE}%r = stablehlo.cholesky %e, lower = true : {M}",
    **{
        f"triangular_solve {left} {lower} {flip}": f'{DEFINITE}%r = "stablehlo.triangular_solve"(%e, %m) {{left_side = {left}, lower = {lower}, unit_diagonal = false, transpose_a = #stablehlo<transpose {flip}>}} : ({M}, {M}) -> {M}'
        for left, lower, flip in [("true", "true", "NO_TRANSPOSE"), ("false", "true", "NO_TRANSPOSE"), ("true", "false", "TRANSPOSE"), ("false", "false", "ADJOINT")]
    },
    "batch_norm_training": f'%r, %s, %t = "stablehlo.batch_norm_training"(%m, %v, %v) {{epsilon = 0.1 : f32, feature_index = 1}} : ({M}, {F}, {F}) -> ({M}, {F}, {F})',
    "batch_norm_grad": f'%w = stablehlo.abs %v : {F}\n%r, %s, %t = "stablehlo.batch_norm_grad"(%m, %v, %v, %w, %m) {{epsilon = 0.1 : f32, feature_index = 0}} : ({M}, {F}, {F}, {F}, {M}) -> ({M}, {F}, {F})',
    "map": f'%r = "stablehlo.map"(%m) ({{\n^bb0(%a: tensor<f32>):\n%b = stablehlo.reshape %a : (tensor<f32>) -> tensor<f32>\n%c = stablehlo.sine %b : tensor<f32>\nstablehlo.return %c : tensor<f32>\n}}) {{dimensions = array<i64: 0, 1>}} : ({M}) -> {M}',
    "einsum": f'%r = stablehlo.einsum %m, %m, config = "ab,cb->ca" : ({M}, {M}) -> {M}',
    "broadcast_add": f"%r = chlo.broadcast_add %m, %v {{broadcast_dimensions = array<i64: 1>}} : ({M}, {F}) -> {M}",
}  # fmt: skip


def assert_runs_as_on_xla(text):
    subject, rng = load_text(text, "ops"), np.random.default_rng(0)
    inputs = []
    for shape, dtype in ((each.type.shape, each.type.dtype) for each in subject.arguments):
        floats = rng.standard_normal(shape) + (
            1j * rng.standard_normal(shape) if dtype.kind == "c" else 0
        )
        inputs.append((rng.integers(-9, 10, shape) if dtype.kind in "iu" else floats).astype(dtype))
    given = [each.copy() for each in inputs]
    interpreter = Interpreter(read_graph(subject.text), Device("cpu").run_alone)
    wanted = Executable(subject.text)(inputs)
    written = interpreter.run(inputs).outputs
    assert [(x.shape, x.dtype) for x in written] == [(x.shape, x.dtype) for x in wanted]
    for arithmetic in (None, WIDE, Random(0, Order.SHUFFLED)):
        outputs = interpreter.run(inputs, Settings(arithmetic)).outputs if arithmetic else written
        for position, (ours, theirs) in enumerate(zip(outputs, wanted, strict=True)):
            share = min(200 * epsilon(theirs.dtype), max(1e-4, epsilon(theirs.dtype)))
            allowed = share * np.maximum(magnitude(theirs), typical(theirs))
            assert (distance(ours, theirs) <= allowed).all(), (position, arithmetic, ours, theirs)
    assert all(map(np.array_equal, inputs, given))


@pytest.mark.parametrize("case", CASES)
def test_it_computes_what_xla_does(case):
    function, *types = CASES[case] if isinstance(CASES[case], tuple) else [CASES[case]]
    assert_runs_as_on_xla(lowered(function, *types))


@pytest.mark.parametrize("case", WRITTEN)
def test_it_computes_what_xla_does_for_ops_that_jax_does_not_emit(case):
    assert_runs_as_on_xla(
        f"func.func @main(%m: {M}, %v: {F}) -> {M} {{\n{WRITTEN[case]}\nreturn %r : {M}\n}}"
    )


def test_only_the_backends_own_ops_are_left_to_it():
    names = {
        getattr(each, "OPERATION_NAME", "")
        for dialect in (stablehlo, chlo)
        for each in vars(dialect).values()
    }
    missing = {name.removeprefix("stablehlo.") for name in names if name} - BUILDERS.keys()
    before_any_run = {"constant", "chlo.constant", "chlo.constant_like", "composite", "return", "rng", "uniform_quantize", "uniform_dequantize"}  # fmt: skip
    own = {"custom_call", "rng_bit_generator", "infeed", "outfeed", "send", "recv", "async_start", "async_done", "collective_reduce", "chlo.scan"}  # fmt: skip
    assert missing - before_any_run <= own


def run(function, *inputs, arithmetic=None):
    interpreter = Interpreter(read_graph(lowered(function, *inputs)))
    return interpreter.run(inputs, Settings(arithmetic) if arithmetic else None).outputs[0]


def test_zeros_keep_their_signs():
    zeros = np.float32([-0.0, 0.0, -0.0])
    assert np.signbit(run(lambda x: lax.reduce(x[::2], x[0], lax.add, [0]), zeros))
    assert np.signbit(
        run(lambda x: jnp.stack([x.max(), x.min(), x[::2].max()]), zeros)
    ).tolist() == [False, True, True]
    assert np.signbit(
        run(lambda x: lax.max(x, x[::-1] * np.float32([1, 1, -1])), zeros)
    ).tolist() == [True, False, False]


def test_a_double_is_rounded_to_bf16_only_once():
    above_a_tie = np.float64([1 + 2**-8 + 2**-40])
    assert run(lambda x: x.astype(jnp.bfloat16), above_a_tie) == 1 + 2**-7


@pytest.mark.parametrize("dtype", [jnp.bfloat16, np.float32, np.float64])
def test_random_rounding_picks_a_neighbour_and_keeps_ties_and_exact_results(dtype):
    x = np.tile(np.arange(1, 61), 2).astype(dtype)
    third = lambda x: x / lax.optimization_barrier(dtype(3))
    true, nearest = run(third, x, arithmetic=WIDE), exact(run(third, x))
    random = run(third, x, arithmetic=Random(1))
    assert (abs(random - true) < epsilon(np.dtype(dtype)) * true).all()
    assert (random[:60] == random[60:]).all() and (random[2::3] == nearest[2::3]).all()
    assert 10 < np.count_nonzero(random != nearest) < 70


@pytest.mark.parametrize("path", BUGS, ids=[path.stem for path in BUGS])
def test_it_is_right_where_xla_is_wrong(path):
    subject = load_text(path.read_text(), path.name)
    inputs = read_inputs(path.with_suffix(".witness.npz"), subject)
    outputs = Interpreter(read_graph(subject.text)).run(inputs).outputs
    for ours, wanted in zip(outputs, np.load(path.with_suffix(".want.npz")).values(), strict=True):
        assert (distance(ours, wanted) <= 4 * epsilon(ours.dtype) * magnitude(wanted)).all()
