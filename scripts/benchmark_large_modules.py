"""Times `evaluate opt` and `evaluate run --no-timing`, start-up included, on large modules.

Each kind comes in two sizes, a factor of ten apart, to show that cost grows with the work.

Usage: .venv/bin/python scripts/benchmark_large_modules.py [ops|constants|functions]...
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

EVALUATE = Path(sys.executable).with_name("evaluate")
MOST_GROWTH = 15
MATRIX, ROW = "tensor<50x8xf32>", "tensor<1x8xf32>"


def sum_of_rows(name: str, source: str, rows: int) -> list[str]:
    """What `reduce_slice_fusion` rewrites: two ops a row, ending in `%name`."""
    values = [f"%{name}_{k}" for k in range(rows)]
    sums = [values[0], *(f"{value}_sum" for value in values[1:-1]), f"%{name}"]
    return [
        *(
            f"{value} = stablehlo.slice {source} [{k}:{k + 1}, 0:8] : ({MATRIX}) -> {ROW}"
            for k, value in enumerate(values)
        ),
        *(f"{sums[k]} = stablehlo.add {sums[k - 1]}, {values[k]} : {ROW}" for k in range(1, rows)),
    ]


def function(name: str, lines: list[str], result: str, type_: str) -> str:
    body = "\n  ".join([*lines, f"return {result} : {type_}"])
    return f"func.func @{name}(%x0: {MATRIX}) -> {type_} {{\n  {body}\n}}\n"


def many_ops(count: int) -> str:
    """Layers of 102 ops, each of which sums the rows of the layer before."""
    lines, layers = [], count // 100
    for k in range(layers):
        lines += sum_of_rows(f"r{k}", f"%x{k}", 50)
        lines += [
            f"%b{k} = stablehlo.broadcast_in_dim %r{k}, dims = [0, 1] : ({ROW}) -> {MATRIX}",
            f"%m{k} = stablehlo.minimum %b{k}, %x0 : {MATRIX}",
            f"%x{k + 1} = stablehlo.tanh %m{k} : {MATRIX}",
        ]
    return function("main", lines, f"%x{layers}", MATRIX)


def large_constants(size: int) -> str:
    """Ten weight matrices of `size` bytes in all. As text they take twice that."""
    columns, noise = size // (10 * 8 * 4), np.random.default_rng(0)
    weights, out = f"tensor<8x{columns}xf32>", f"tensor<1x{columns}xf32>"
    lines = [*sum_of_rows("r", "%x0", 50), f"%s0 = stablehlo.constant dense<0.0> : {out}"]
    for k in range(10):
        digits = noise.random(8 * columns, np.float32).tobytes().hex()
        lines += [
            f'%w{k} = stablehlo.constant dense<"0x{digits}"> : {weights}',
            f"%p{k} = stablehlo.dot %r, %w{k} : ({ROW}, {weights}) -> {out}",
            f"%s{k + 1} = stablehlo.add %s{k}, %p{k} : {out}",
        ]
    return function("main", lines, "%s10", out)


def many_functions(count: int) -> str:
    """Each is a program of its own."""
    return "".join(function(f"f{k}", sum_of_rows("r", "%x0", 8), "%r", ROW) for k in range(count))


KINDS = {
    "ops": (many_ops, 100_000),
    "constants": (large_constants, 100_000_000),
    "functions": (many_functions, 200),
}


def seconds(*arguments: str) -> float:
    start = time.perf_counter()
    done = subprocess.run([EVALUATE, *arguments, "--force"], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"evaluate {' '.join(arguments)} failed:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - start


def main(kinds: list[str]) -> int:
    growths = []
    for kind in kinds or KINDS:
        make, size = KINDS[kind]
        with tempfile.TemporaryDirectory() as folder:
            small, large = Path(folder, "small.mlir"), Path(folder, "large.mlir")
            small.write_text(make(size // 10))
            large.write_text(make(size))
            for command in (["opt", "--out-dir", f"{folder}/out"], ["run", "--no-timing"]):
                times = [seconds(*command, str(file)) for file in (small, large)]
                growths.append(times[1] / times[0])
                print(
                    f"{command[0]}, {kind}: {times[0]:.1f} s for {size // 10:,}, {times[1]:.1f} s "
                    f"for {size:,}: {growths[-1]:.1f} times (target: at most {MOST_GROWTH})",
                    flush=True,
                )
    return int(max(growths) > MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
