"""Fits the shipped prices for the installed jaxlib, or checks them. Run it on a quiet machine.

As `evaluate calibrate`, but the measurements are kept in a log, so that a run can be continued, or
the model changed and fitted again. --check times the default pipeline on other random programs.
"""

import argparse
import json
import time
from pathlib import Path
from statistics import geometric_mean

import msgspec

from hloeval.common.backends import dispatch_inline
from hloeval.evaluator.calibration import corpus
from hloeval.evaluator.calibration.fit import Measurements
from hloeval.evaluator.calibration.places import Place, measured
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.sampling.inputs import timing_inputs
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.runtime.executor import LocalExecutor
from hloeval.evaluator.task.job import Method
from hloeval.evaluator.task.sweep import Sweep
from hloeval.evaluator.timing.plan import run_time_estimate
from hloeval.evaluator.timing.sampling import replicate
from hloeval.passes.driver import run_pipeline
from hloeval.passes.targets.cpu import model
from hloeval.programs.find import find
from hloeval.programs.load import load_text


def fit(programs: list[str], minutes: float, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    jobs = Sweep().jobs(find(programs), [Passes()], Method()) if programs else []
    with path.open("ab") as log, LocalExecutor() as executor:
        for place in measured(executor, jobs, "cpu", minutes, seed=1000 + log.tell()):
            log.write(msgspec.json.encode(place) + b"\n")
    places = msgspec.json.Decoder(Place).decode_lines(path.read_bytes())
    measurements = Measurements(places, "cpu")
    prices = measurements.fitted()
    print(f"{len(places)} places: {measurements.quality(prices)}")
    table = json.loads(model.PRICES.read_text()) | {model.PROFILE: prices}
    Path(str(model.PRICES)).write_text(json.dumps(table, indent=2) + "\n")


def speedup(text: str) -> float:
    """Unless it is a clear gain, the mean of more compilations: two of one module differ too."""
    if (rewritten := run_pipeline(text, "default").text) == text:
        return 1.0
    inputs = timing_inputs(load_text(text, "random"), CheckOptions())
    replicas = [replicate((text, rewritten), inputs, "cpu", 0)]
    a, b = replicas[0]
    if sorted(x / y for x, y in zip(a.samples, b.samples, strict=True))[len(a.samples) // 2] > 0.95:
        return run_time_estimate(replicas * 2).ratio
    replicas = [replicate((text, rewritten), inputs, "cpu", turn % 2) for turn in range(4)]
    return run_time_estimate(replicas).ratio


def check(minutes: float, seed: int) -> None:
    dispatch_inline()
    deadline, speedups = time.monotonic() + 60 * minutes, list[float]()
    while time.monotonic() < deadline:
        name, text = corpus.module(len(speedups), seed)
        speedups.append(speedup(text))
        if speedups[-1] < 0.9:
            print(f"program {len(speedups) - 1}, template {name}: {speedups[-1]:.2f}", flush=True)
    print(
        f"On {len(speedups)} programs the default pipeline gains {geometric_mean(speedups):.2f}; "
        f"{sum(each < 0.9 for each in speedups)} are below 0.9."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", help="measured beside the random ones")
    parser.add_argument("--minutes", type=float, default=8, help="0 only fits what the log holds")
    parser.add_argument("--log", type=Path, default=Path(f"build/places-{model.PROFILE}.jsonl"))
    parser.add_argument("--check", action="store_true", help="judge the prices, and keep them")
    parser.add_argument("--seed", type=int, default=0, help="of the programs of --check")
    options = parser.parse_args()
    if options.check:
        check(options.minutes, options.seed)
    else:
        fit(options.programs, options.minutes, options.log)


if __name__ == "__main__":
    main()
