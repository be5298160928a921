"""Times `evaluate compare`, start-up included, on traces of 100,000 and of a million rows.

Usage: .venv/bin/python scripts/benchmark_compare.py
"""

import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EVALUATE = Path(sys.executable).with_name("evaluate")
SIZES = (100_000, 1_000_000)
MOST_SECONDS, MOST_GROWTH = 5, 12
SHAPES = {  # rows of one key, and whether a spreadsheet saved the file
    "1,000 rows a key": (1000, False),
    "the same, with semicolons and decimal commas": (1000, True),
    "5 rows a key": (5, False),
}


def write_trace(path: Path, rows: int, rows_a_key: int, from_spreadsheet: bool) -> None:
    noise, keys = random.Random(path.name), rows // rows_a_key
    lines = ["config.program,config.size,kernel_name,iteration,duration_us"]
    for row in range(rows):
        iteration, key = divmod(row, keys)
        duration = noise.gauss(100, 5)
        lines.append(f"p{key // 40},{64 << key % 4},fusion_{key % 40},{iteration},{duration:.3f}")
    text = "\n".join(lines)
    if from_spreadsheet:
        text = text.replace(",", ";").replace(".", ",").replace("config,", "Config.")
    path.write_text(text)


def seconds(rows: int, rows_a_key: int, from_spreadsheet: bool) -> float:
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, name) for name in ("old.csv", "new.csv")]
        for file in files:
            write_trace(file, rows, rows_a_key, from_spreadsheet)
        start = time.perf_counter()
        done = subprocess.run([EVALUATE, "compare", *files], stdout=subprocess.PIPE, check=True)
        elapsed = time.perf_counter() - start
    if f"{rows // rows_a_key:,} keys in both".encode() not in done.stdout:
        sys.exit("evaluate compare did not find every key")
    return elapsed


def main() -> int:
    print("| Trace | 100,000 rows | 1,000,000 rows | Growth |\n|---|--:|--:|--:|")
    met = True
    for name, shape in SHAPES.items():
        small, large = (seconds(rows, *shape) for rows in SIZES)
        print(f"| {name} | {small:.1f} s | {large:.1f} s | {large / small:.1f} |", flush=True)
        met &= small < MOST_SECONDS and large <= MOST_GROWTH * small
    print(f"Under {MOST_SECONDS} s, growth at most {MOST_GROWTH}: {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
