"""Compares the cost of calling `hloeval.optimize(f)` with that of `jax.jit(f)`.

Usage: .venv/bin/python scripts/benchmark_optimize.py [FOLDER or NAME.mlir ...]

Without arguments, it times calls of a function that is compiled already. With modules, it times
the first call of each on the arguments in its NAME.npz: under `jax.jit`, under `optimize` with an
empty cache, and once more with what that left there. Each of these has a fresh process, whose own
imports are not timed. Those of the check's worker are.
"""

import multiprocessing
import os
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import geometric_mean, median

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import mlir
from jaxlib import lapack
from jaxlib.mlir import ir
from jaxlib.mlir.dialects import func

from hloeval import optimize
from hloeval.evaluator.equivalence.npz import read_inputs
from hloeval.programs.load import load_text

CALLS, ROUNDS, MOST_EXTRA_MICROSECONDS = 2000, 21, 10
MOST_COLD, MOST_WARM = 3.0, 1.3


def tiny(x):
    return x[0] + x[1] + x[2] + x[3]


def with_pytrees(tree):
    return {name: tiny(x) for name, x in tree.items()}


def microseconds(function, argument) -> float:
    start = time.perf_counter()
    for _ in range(CALLS):
        jax.block_until_ready(function(argument))
    return (time.perf_counter() - start) / CALLS * 1e6


def later_calls() -> int:
    extras = []
    for function, argument in (
        (tiny, jnp.ones(4)),
        (with_pytrees, {name: jnp.ones(4) for name in "abcdefgh"}),
    ):
        sides = jax.jit(function), optimize(function, force=True)
        rounds = [[microseconds(side, argument) for side in sides] for _ in range(ROUNDS + 1)]
        jitted, optimized = map(median, zip(*rounds[1:], strict=True))  # the first one compiles
        extras.append(optimized - jitted)
        print(
            f"{function.__name__}: jax.jit {jitted:.1f} us, hloeval.optimize {optimized:.1f} us, "
            f"extra {extras[-1]:+.1f} us (target: at most {MOST_EXTRA_MICROSECONDS})"
        )
    return int(max(extras) > MOST_EXTRA_MICROSECONDS)


def as_function(subject):
    """A JAX function that lowers to the module. It takes no time to trace, as real ones do."""

    def lower(context, *operands):
        outer, module = context.module_context, ir.Module.parse(subject.text)
        main = ir.SymbolTable(module.operation)["main"]
        types = ir.FunctionType(main.attributes["function_type"].value).results
        symbol = mlir.merge_mlir_modules(outer.module, "saved", module, outer.symbol_table)
        return func.CallOp(types, symbol, list(operands)).results

    primitive = Primitive("saved")
    primitive.multiple_results = True
    results = [jax.core.ShapedArray(each.shape, each.dtype) for each in subject.results]
    primitive.def_abstract_eval(lambda *_: results)
    mlir.register_lowering(primitive, lower)
    return lambda *arguments: primitive.bind(*arguments)


def first_call(path: Path, cache: str | None) -> tuple[float, list[str]]:
    """Its seconds and its warnings. Without a cache folder, it is that of `jax.jit`."""
    jax.config.update("jax_enable_x64", True)
    lapack.prepare_lapack_call("potrf_ffi", np.dtype("float32"))  # JAX's own lowerings do this
    os.environ["HLOEVAL_CACHE"] = cache or ""
    subject = load_text(path.read_bytes(), path.stem)
    arguments = jax.device_put(list(read_inputs(path.with_suffix(".npz"), subject)))
    jax.jit(jnp.sin)(1.0).block_until_ready()  # a process's first compilation also starts LLVM
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RuntimeWarning)
        start = time.perf_counter()
        function = (optimize if cache else jax.jit)(as_function(subject))
        jax.block_until_ready(function(*arguments))
        seconds = time.perf_counter() - start
    return seconds, [str(each.message) for each in caught if each.category is RuntimeWarning]


def in_fresh_process(function, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def first_calls(paths: list[Path]) -> int:
    ratios, failures = [], 0
    print(f"{'program':28}{'jax.jit':>9}{'cold':>8}{'warm':>8}")
    for path in paths:
        with tempfile.TemporaryDirectory() as cache:
            (plain, _), (cold, objections), (warm, _) = (
                in_fresh_process(first_call, path, folder) for folder in (None, cache, cache)
            )
        ratios.append((cold / plain, warm / plain))
        failures += bool(objections)
        figures = f"{plain:7.2f} s{cold / plain:7.2f}x{warm / plain:7.2f}x"
        print(f"{path.stem:28}{figures}", *objections, flush=True)
    cold, warm = map(geometric_mean, zip(*ratios, strict=True))
    print(
        f"Geometric means: cold {cold:.2f}x (target: at most {MOST_COLD}), warm {warm:.2f}x (at "
        f"most {MOST_WARM}). {failures} of {len(paths)} ran without their rewrite."
    )
    return int(cold > MOST_COLD or warm > MOST_WARM or failures > 0)


def main() -> int:
    if not (given := list(map(Path, sys.argv[1:]))):
        return later_calls()
    paths = [path for each in given for path in sorted(each.glob("*.mlir")) or [each]]
    if missing := [str(path) for path in paths if not path.with_suffix(".npz").is_file()]:
        sys.exit(f"Each module needs its arguments in NAME.npz beside it: {', '.join(missing)}.")
    return first_calls(paths)


if __name__ == "__main__":
    sys.exit(main())
