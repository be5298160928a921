"""How the time of the passes grows with the chain, the trips and the module.

Given programs, it compares the default pipeline's time on each with XLA's compile time instead.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from statistics import median

import jax
import jax.numpy as jnp
import numpy as np

from hloeval.evaluator.runtime.executable import Executable
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings
from hloeval.programs.find import find
from hloeval.programs.load import load


def chain(length: int) -> str:
    lines = [f"func.func @main(%x: tensor<{length}xf32>) -> tensor<f32> {{"]
    for k in range(length):
        lines += [
            f"%s{k} = stablehlo.slice %x [{k}:{k + 1}] : (tensor<{length}xf32>) -> tensor<1xf32>",
            f"%t{k} = stablehlo.reshape %s{k} : (tensor<1xf32>) -> tensor<f32>",
            f"%a{k} = stablehlo.add %{'a' if k > 1 else 't'}{k - 1}, %t{k} : tensor<f32>" * (k > 0),
        ]
    return "\n".join([*lines, f"return %a{length - 1} : tensor<f32>", "}"])


def loops(count: int, trips: int) -> str:
    def program(x: jax.Array) -> jax.Array:
        for _ in range(count):
            x = jax.lax.fori_loop(
                0, trips, lambda i, y, x=x: y.at[i].set(jnp.sin(x[i]) * x[(i + 1) % trips]), x
            )
        return x

    return jax.jit(program).lower(jax.ShapeDtypeStruct((trips,), jnp.float32)).as_text()


def seconds(text: str, pipeline: str, force: bool, repeats: int = 3) -> float:
    """Parsing and printing included."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        run_pipeline(text, pipeline, Settings(force=force))
        times.append(time.perf_counter() - start)
    return median(times)


def series(what: str, pipeline: str, make: Callable[[int], str], sizes: list[int]) -> None:
    texts = [make(size) for size in sizes]
    for force in (False, True):
        times = [seconds(text, pipeline, force) for text in texts]
        figures = ", ".join(f"{size:,}: {t:.3f} s" for size, t in zip(sizes, times, strict=True))
        print(f"{pipeline}{' --force' * force}, {what} {figures} ({times[-1] / times[0]:.1f}x)")


def clocked(work: Callable[[], object]) -> tuple[float, float]:
    """Seconds on the clock, and of CPU time. XLA compiles on several threads."""
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def against_compiling(specs: list[str], repeats: int = 3) -> None:
    """The two take turns, and each figure is the least of the repeats."""
    print(f"{'program':<28}{'passes s':>9}{'XLA s':>8}{'ratio':>7}{'in CPU time':>13}")
    for ref in find(specs):
        text = load(ref).text
        sides = (partial(run_pipeline, text, "default"), partial(Executable, text))
        ours, xla = np.min([[clocked(side) for side in sides] for _ in range(repeats)], axis=0)
        wall, cpu = ours / xla
        print(f"{ref.name:<28}{ours[0]:>9.2f}{xla[0]:>8.2f}{wall:>7.2f}{cpu:>13.2f}", flush=True)


def main() -> None:
    if sys.argv[1:]:
        against_compiling(sys.argv[1:])
        return
    series("slices", "reduce_slice_fusion", chain, [3_000, 30_000])
    series("trips", "default", lambda trips: loops(1, trips), [1_000, 1_000_000])
    series("loops", "default", lambda count: loops(count, 1_000), [20, 200])
    suite = [seconds(load(ref).text, "default", force=False, repeats=1) for ref in find(["*"])]
    print(f"default, the built-in suite: median {median(suite):.3f} s, at most {max(suite):.3f} s")


if __name__ == "__main__":
    main()
