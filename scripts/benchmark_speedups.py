"""What the default pipeline gains on programs that the cost model's prices were not fitted on.

PROGRAMS are as for `evaluate`: built-in names, or a folder of NAME.mlir, each timed on the NAME.npz
beside it. By default they are the built-in applications, and the programs that call libraries if
the extra `models` is installed. A rewrite that is not shown to be right counts as 1.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from hloeval.evaluator.report import text
from hloeval.evaluator.report.rows import is_unchanged, problem, proof_tally, proof_word
from hloeval.evaluator.results.records import Document, Result, worst
from hloeval.evaluator.results.store import read_results
from hloeval.programs.registry import missing_libraries

HEADS = ("Program", "Speedup", "Interval", "Compile time", "Passes", "Passes / XLA", "Proof")


def held_out() -> list[str]:
    """`calibrate_costs.py` fits on random programs and on those that it is given, never these."""
    if missing := missing_libraries():
        print(f"Without {', '.join(missing)}, the family libraries is left out.", file=sys.stderr)
    return ["applications"] if missing else ["applications", "libraries"]


def evaluate(arguments: list[str], records: Path) -> Document:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "hloeval", "run", *arguments, "--failures", folder]
        done = subprocess.run([*command, "--json", str(records)], stdout=sys.stderr, check=False)
    if done.returncode not in (0, 1, 3):  # figures without some of the programs would mislead
        sys.exit(done.returncode)
    return read_results(records)


def speedup(result: Result) -> float:
    return (result.passed and result.speedup) or 1.0


def compile_time(result: Result) -> float:
    """After over before. Only a timing compiles on a machine that is otherwise at rest."""
    return 1 / ratio if result.speedup and (ratio := result.compile_ratio) else 1.0


def pass_seconds(result: Result) -> float:
    return sum(run.seconds for run in result.passes)


def pass_share(result: Result) -> float | None:
    """Of the time that XLA takes to compile the original."""
    seconds = result.baseline.compile_seconds
    return pass_seconds(result) / seconds if seconds else None


def cells(result: Result) -> tuple[str, ...]:
    return (
        f"`{text.program_name(result.key)}`",
        f"{speedup(result):.2f}",
        text.span(result.interval),
        f"{compile_time(result):.2f}",
        text.duration(pass_seconds(result)),
        text.figure(pass_share(result)),
        problem(result) or ("unchanged" if is_unchanged(result) else proof_word(result)),
    )


def report(run: Document) -> None:
    results = run.results
    mean = (
        f"**Geometric mean of {len(results)}**",
        f"{geometric_mean(map(speedup, results)):.2f}",
        "",
        f"{geometric_mean(map(compile_time, results)):.2f}",
        "",
        text.figure(text.mean_ratio(map(pass_share, results))),
        proof_tally(results),
    )
    for row in (HEADS, ("---", *["--:"] * 5, "---"), *map(cells, results), mean):
        print(f"| {' | '.join(row)} |")
    lowest = min(results, key=speedup)
    print(f"\nWorst: {speedup(lowest):.2f} ({lowest.program}). Compile time is after over before.")
    print(f"jax {run.context.versions['jax']} on {run.context.hardware}.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", metavar="PROGRAMS")
    parser.add_argument("--tune", action="store_true", help="choose the rewrites by measuring")
    parser.add_argument("--time-budget", default="3", metavar="SECONDS", help="for each timing")
    parser.add_argument("--json", type=Path, metavar="FILE", help="keep the records")
    options = parser.parse_args()
    flags = ["--pipeline=default", f"--time-budget={options.time_budget}", f"--tune={options.tune}"]
    with tempfile.TemporaryDirectory() as folder:
        records = options.json or Path(folder, "results.json")
        run = evaluate([*(options.programs or held_out()), *flags], records)
    report(run)
    return worst(result.status for result in run.results)


if __name__ == "__main__":
    sys.exit(main())
