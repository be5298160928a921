"""Plants small faults in generated modules, draws tempting rewrites, and fails on a false proof.

.venv/bin/python scripts/fuzz_prover.py --minutes 30 --seed 1
"""

import argparse
import sys
import time
from collections import Counter
from itertools import count
from pathlib import Path

from hloeval.evaluator.equivalence.proof.outcome import Obstacle
from hloeval.evaluator.fuzz.generate.kinds import KINDS
from hloeval.evaluator.runtime.worker import Limits, Worker

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
from small_faults import trials
from tempting_rewrites import TEMPTATIONS, trial


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--failures", type=Path, default=Path("hloeval-failures"))
    kinds = [*KINDS, *TEMPTATIONS]
    parser.add_argument("--kinds", nargs="+", choices=kinds, default=kinds)
    options = parser.parse_args()
    deadline, tally = time.monotonic() + 60 * options.minutes, Counter[str]()
    with Worker(Limits(timeout=20, memory=2**32)) as worker:
        for number, kind in ((number, kind) for number in count() for kind in options.kinds):
            if time.monotonic() > deadline:
                break
            if kind in TEMPTATIONS:
                outcomes = [trial(kind, options.seed, number)]
            else:
                outcomes = trials(worker, kind, options.seed, number)
            for outcome in outcomes:
                tally["proved" if outcome.proof.holds else "not proved"] += 1
                has_failed = outcome.proof.obstacle is Obstacle.FAILED
                if finding := outcome.difference or (has_failed and outcome.proof.unproved):
                    tally["findings"] += 1
                    stem = options.failures / f"{kind}_{options.seed}_{number}"
                    options.failures.mkdir(exist_ok=True)
                    stem.with_suffix(".a.mlir").write_text(outcome.baseline)
                    stem.with_suffix(".b.mlir").write_text(outcome.candidate)
                    print(f"{stem}: {outcome.proof.grade}: {finding}", flush=True)
    print(", ".join(f"{tally[name]:,} {name}" for name in ("proved", "not proved", "findings")))
    return int(tally["findings"] > 0)


if __name__ == "__main__":
    sys.exit(main())
