"""The default pipeline beside Enzyme-JAX's: run time, compile time and peak memory.

Run `scripts/enzyme-opt --install` first. Arguments go to `evaluate`, and name the programs; by
default they are the built-in suite. Each ratio is the original's figure over the rewrite's, from
one interleaved run. A rewrite that is not known to be right counts as 1.
"""

import shlex
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean

from hloeval.evaluator.results.records import Result
from hloeval.evaluator.results.store import read_results

ENZYME = shlex.quote(str(Path(__file__).resolve().with_name("enzyme-opt")))
OPTIMIZERS = {"hloeval": [], "Enzyme-JAX": ["--opt-cmd", ENZYME]}
MEASURES = ("speed", "compile", "memory")


def evaluate(flags: list[str]) -> dict[str, Result]:
    with tempfile.TemporaryDirectory() as folder:
        records = Path(folder, "results.json")
        command = [sys.executable, "-m", "hloeval", "run", *(sys.argv[1:] or ["*"]), *flags]
        command += ["--time-budget", "0.5", "--json", str(records), "--failures", folder]
        subprocess.run(command, stdout=sys.stderr, check=False)
        return {result.program: result for result in read_results(records).results}


def ratios(result: Result) -> tuple[float, ...]:
    if not result.passed:
        return 1.0, 1.0, 1.0
    before, after = result.baseline.memory_bytes, result.candidate.memory_bytes
    return (
        result.speedup or 1.0,
        result.compile_ratio or 1.0,
        before / after if before and after else 1.0,
    )


def row(name: str, programs: list[str], results: dict[str, dict[str, Result]]) -> str:
    cells = [
        f"{geometric_mean(ratios(own[program])[index] for program in programs):.2f}"
        for index in range(len(MEASURES))
        for own in results.values()
    ]
    return f"| {name} | {len(programs)} | {' | '.join(cells)} |"


def main() -> None:
    results = {name: evaluate(flags) for name, flags in OPTIMIZERS.items()}
    families = defaultdict(list)
    for program, result in results["hloeval"].items():
        families[result.family].append(program)
    heads = [f"{name}: {measure}" for measure in MEASURES for name in OPTIMIZERS]
    print(f"| Family | Programs | {' | '.join(heads)} |\n|---|{'--:|' * (len(heads) + 1)}")
    for family, programs in families.items():
        print(row(family, programs, results))
    print(row("**All**", list(results["hloeval"]), results))
    for name, own in results.items():
        worst = min(own.values(), key=ratios)
        unproven = [f"{r.program} ({r.equivalence})" for r in own.values() if not r.passed]
        print(f"\n{name}: worst {ratios(worst)[0]:.2f} ({worst.program}).", end=" ")
        print(f"Not shown to be right: {', '.join(unproven) or 'none'}.")


if __name__ == "__main__":
    main()
