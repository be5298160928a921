"""How the time of the passes grows with the chain, the trips and the module."""

import time
from collections.abc import Callable
from statistics import median

import jax
import jax.numpy as jnp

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


def main() -> None:
    series("slices", "reduce_slice_fusion", chain, [3_000, 30_000])
    series("trips", "default", lambda trips: loops(1, trips), [1_000, 1_000_000])
    series("loops", "default", lambda count: loops(count, 1_000), [20, 200])
    suite = [seconds(load(ref).text, "default", force=False, repeats=1) for ref in find(["*"])]
    print(f"default, the built-in suite: median {median(suite):.3f} s, at most {max(suite):.3f} s")


if __name__ == "__main__":
    main()
