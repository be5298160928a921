"""Measures how often timing verdicts are wrong. docs/timing.md holds the figures.

Each trial times a module against itself, or against the same loop with a tenth more trips, as
`evaluate --always-time` does; and again back to back, as most benchmark tools do. Trials are
appended to a log, so the script can be stopped and started again. It exits with 1 if a target is
missed, and with 3 if trials remain.

    .venv/bin/python scripts/calibrate.py [--minutes 5] [--gate]
"""

import argparse
import json
import math
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from statistics import median

import jax
import jax.numpy as jnp
from scipy.stats import ttest_ind

from hloeval.evaluator.equivalence.sampling.inputs import timing_inputs
from hloeval.evaluator.gate.contest import Contest, race
from hloeval.evaluator.gate.decision import Bar, GatePlan, Thresholds
from hloeval.evaluator.results.context import hardware
from hloeval.evaluator.results.records import Result
from hloeval.evaluator.runtime.executable import Executable
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task.job import Job, Method
from hloeval.evaluator.task.steps import Pair, measure
from hloeval.evaluator.timing.plan import Plan
from hloeval.evaluator.timing.statistics import FLOOR
from hloeval.programs.load import load_text
from hloeval.programs.ref import ProgramRef

TRIALS = {"itself": 200, "slowed": 100}
STEPS = {  # one trip of each program, with the shape of its state
    "matmul": (lambda x: jnp.tanh(x @ x.T / 96), (96, 96)),
    "elementwise": (lambda x: jnp.sin(x) + 0.5, (8192,)),
    "softmax": (lambda x: jax.nn.softmax(x) * 128, (128, 128)),
    "stencil": (lambda x: (jnp.roll(x, 1) + x + jnp.roll(x, -1)) / 3, (65536,)),
    "sort": (lambda x: jnp.sort(jnp.sin(1000 * x)), (512,)),
}
GATED_PROGRAMS = 40
"""How many comparisons the gate corrects for."""
METHOD = Method(plan=Plan(), always_time=True)


@cache
def module(name, trips):
    step, shape = STEPS[name]
    repeated = jax.jit(lambda x: jax.lax.fori_loop(0, trips, lambda _, y: step(y), x))
    return load_text(repeated.lower(jax.ShapeDtypeStruct(shape, jnp.float32)).as_text(), name)


def by_run(worker, pair):
    job = Job(ProgramRef("trial", "module"), method=METHOD)
    result = measure(worker, job, pair, job.blank_result())
    return result.speed, result.speedup


def by_gate(worker, pair):
    job = Job(ProgramRef("trial", "module"), method=METHOD)
    plan = GatePlan(bars=(Bar("run_time", Thresholds.run_time, GATED_PROGRAMS),))
    result = race(worker, (Contest(job, pair, Result("", "", "", "", 0, "identical")), plan))
    verdict = "slower" if result.regressions else "inconclusive" if result.unsettled else "same"
    return verdict, result.speedup


def back_to_back(_, pair):
    """Thirty calls of one side, then of the other; Welch's test at 5%, with the same floor."""
    inputs, samples = timing_inputs(pair.subject, METHOD.check), []
    for text in pair.texts:
        executable = Executable(text)
        buffers = executable.put(inputs)
        executable.seconds(buffers, calls=3)
        samples.append([executable.seconds(buffers) for _ in range(30)])
    ratio = median(samples[0]) / median(samples[1])
    differs = ttest_ind(*samples, equal_var=False).pvalue < 0.05
    if not differs or abs(math.log(ratio)) < math.log1p(FLOOR):
        return "same", ratio
    return "faster" if ratio > 1 else "slower", ratio


JUDGES = {"interleaved": by_run, "back to back": back_to_back, "gate": by_gate}


@contextmanager
def machine(load):
    spin = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"
    spinner = subprocess.Popen([sys.executable, "-c", spin]) if load == "busy" else None
    try:
        yield
    finally:
        if spinner:
            spinner.kill()
            spinner.wait()


def remaining(log, loads, judges):
    """In rounds, so that a partial log is a fair sample."""
    done = {(row["load"], row["judge"], row["kind"], row["trial"]) for row in log}
    trials = [
        (load, judge, kind, trial)
        for kind, count in TRIALS.items()
        for trial in range(count)
        for load in loads
        for judge in judges
    ]
    trials.sort(key=lambda each: (each[3] * 20 // TRIALS[each[2]], each[0]))
    return [trial for trial in trials if trial not in done]


def run_trial(worker, load, judge, kind, trial):
    name = list(STEPS)[trial % len(STEPS)]
    pair = Pair(module(name, 20), module(name, 22 if kind == "slowed" else 20).text)
    start = time.monotonic()
    with machine(load):
        verdict, ratio = JUDGES[judge](worker, pair)
    seconds = round(time.monotonic() - start, 2)
    setting = {"load": load, "judge": judge, "kind": kind, "trial": trial, "program": name}
    return setting | {"verdict": verdict, "ratio": ratio, "seconds": seconds}


def summarize(log):
    """Print the table, and return whether the interleaved verdicts meet the targets."""
    print(f"{hardware()}; jax {jax.__version__}\n")
    print("| Machine | Method | Against | Trials | faster | slower | same | inconclusive | Ratio |")
    print("|---|---|---|--:|--:|--:|--:|--:|---|")
    is_met = True
    for load, judge, kind in sorted({(row["load"], row["judge"], row["kind"]) for row in log}):
        rows = [r for r in log if (r["load"], r["judge"], r["kind"]) == (load, judge, kind)]
        seen, ratios = Counter(r["verdict"] for r in rows), [r["ratio"] or 1 for r in rows]
        counts = " | ".join(str(seen[v]) for v in ("faster", "slower", "same", "inconclusive"))
        span = f"{min(ratios):.2f} to {max(ratios):.2f}, median {median(ratios):.2f}"
        print(f"| {load} | {judge} | {kind} | {len(rows)} | {counts} | {span} |")
        if judge != "back to back" and kind == "itself":
            is_met &= seen["faster"] + seen["slower"] <= 1
        elif judge != "back to back":
            is_met &= not seen["faster"] and (load == "busy" or len(rows) - seen["slower"] <= 5)
    return is_met


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--log", type=Path, default=Path("build/calibration.jsonl"))
    parser.add_argument("--minutes", type=float, default=math.inf, help="stop after this long")
    parser.add_argument("--machine", choices=["quiet", "busy"], help="only this half")
    parser.add_argument("--gate", action="store_true", help="try the gate's rulings too")
    parser.add_argument("--always-time", action="store_true", help="implied")
    options = parser.parse_args()
    options.log.parent.mkdir(parents=True, exist_ok=True)
    options.log.touch()
    log = [json.loads(line) for line in options.log.read_text().splitlines()]
    loads = [options.machine] if options.machine else ["quiet", "busy"]
    judges = [judge for judge in JUDGES if options.gate or judge != "gate"]
    deadline = time.monotonic() + 60 * options.minutes
    with Worker() as worker, options.log.open("a") as file:
        for trial in remaining(log, loads, judges):
            if time.monotonic() > deadline:
                break
            log.append(run_trial(worker, *trial))
            print(json.dumps(log[-1]), file=file, flush=True)
    is_met, left = summarize(log), len(remaining(log, loads, judges))
    print(f"\n{left} trials remain." if left else "", "" if is_met else "A target is missed.")
    return 1 if not is_met else 3 if left else 0


if __name__ == "__main__":
    sys.exit(main())
