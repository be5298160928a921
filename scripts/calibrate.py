"""Measures how often timing verdicts are wrong. docs/timing.md holds the figures.

Each trial times a module against itself, or a loop against the same with a tenth more trips, as
`evaluate --always-time` does. Trials are appended to a log, so the script can be stopped and
started again; delete the log to start afresh. It exits with 1 if a target is missed, and with 3 if
trials remain.

    .venv/bin/python scripts/calibrate.py [--minutes 12] [--busy] [--method gate]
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
from hloeval.evaluator.gate.case import GateCase, time_case
from hloeval.evaluator.gate.decision import CostLimit, GatePlan, Thresholds
from hloeval.evaluator.results.context import hardware
from hloeval.evaluator.results.records import Result
from hloeval.evaluator.runtime.executable import Executable
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task.evaluation import LoadedPair
from hloeval.evaluator.task.job import Job, Method
from hloeval.evaluator.task.measuring import measure
from hloeval.evaluator.timing.plan import Plan
from hloeval.evaluator.timing.statistics import FLOOR
from hloeval.programs.load import load_text
from hloeval.programs.ref import ProgramRef

STEPS = {  # each keeps the shape of its argument, so that a loop can repeat it
    "matmul": (lambda x: jnp.tanh(x @ x.T / 48), (48, 48)),
    "elementwise": (lambda x: jnp.sin(x) + 0.5, (2048,)),
    "softmax": (lambda x: jax.nn.softmax(x) * 128, (32, 128)),
    "stencil": (lambda x: (jnp.roll(x, 1) + x + jnp.roll(x, -1)) / 3, (8192,)),
    "sort": (lambda x: jnp.sort(jnp.sin(1000 * x)), (128,)),
}
UNCHANGED = {  # most of a trial is compiling, so these are small
    "matmul": (lambda x: x @ x.T, (64, 256)),
    "elementwise": (jnp.sin, (16384,)),
    "row sums": (lambda x: x.sum(1), (128, 512)),
    "stencil": (lambda x: x[1:] - x[:-1], (128, 512)),
    "sort": (jax.lax.sort, (512,)),
    "fft": (jnp.fft.rfft, (128, 128)),
    "transpose": (jnp.transpose, (192, 192)),
    "loop": (lambda x: jax.lax.fori_loop(0, 20, lambda _, y: y / 2 + 1, x), (16384,)),
}
GATED_PROGRAMS = 40
"""How many comparisons the gate corrects for."""
JOB = Job(ProgramRef("trial", "module"), method=Method(plan=Plan(), always_time=True))
VERDICTS = ("faster", "slower", "same", "inconclusive")


def lowered(function, shape):
    return load_text(jax.jit(function).lower(jnp.zeros(shape)).as_text(), "trial")


def loop(name, trips):
    step, shape = STEPS[name]
    return lowered(lambda x: jax.lax.fori_loop(0, trips, lambda _, y: step(y), x), shape)


@cache
def pair_of(against, name):
    if against == "slowed":
        return LoadedPair(loop(name, 20), loop(name, 22).text)
    subject = lowered(*UNCHANGED[name])
    return LoadedPair(subject, subject.text)


def by_run(worker, pair):
    result = measure(worker, JOB, pair, JOB.blank_result())
    if result.speedup is None:
        sys.exit(f"A trial was not timed: {result.message or result.notices}")
    return result.speed, result.speedup


def by_gate(worker, pair):
    plan = GatePlan(limits=(CostLimit("run_time", Thresholds.run_time, GATED_PROGRAMS),))
    result = time_case(worker, (GateCase(JOB, pair, Result("", "", "", "", 0, "identical")), plan))
    verdict = "slower" if result.regressions else "inconclusive" if result.unsettled else "same"
    return verdict, result.speedup


def back_to_back(_, pair):
    """Thirty calls of one side, then of the other; Welch's test at 5%, with the same floor."""
    inputs, samples = timing_inputs(pair.subject, JOB.method.check), []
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


METHODS = {"run": by_run, "gate": by_gate, "back-to-back": back_to_back}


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


def remaining(log, setting, counts):
    """The trials that the log lacks, mixed so that a partial log is a fair sample."""
    done = {(row["against"], row["trial"]) for row in log if setting.items() <= row.items()}
    trials = [(against, trial) for against, count in counts.items() for trial in range(count)]
    trials.sort(key=lambda each: each[1] / counts[each[0]])
    return [trial for trial in trials if trial not in done]


def run_trial(worker, setting, against, trial):
    names = list(STEPS if against == "slowed" else UNCHANGED)
    pair = pair_of(against, name := names[trial % len(names)])
    start = time.monotonic()
    verdict, ratio = METHODS[setting["method"]](worker, pair)
    seconds = round(time.monotonic() - start, 2)
    found = {"program": name, "verdict": verdict, "ratio": ratio, "seconds": seconds}
    return setting | {"against": against, "trial": trial} | found


def summarize(log):
    """Print the table, and return whether hloeval's own verdicts meet the targets."""
    print(f"{hardware()}; jax {jax.__version__}\n")
    print("| Machine | Method | Against | Trials |", *(f"`{v}` |" for v in VERDICTS), "Ratio |")
    print("|---|---|---|--:|--:|--:|--:|--:|---|")
    is_met = True
    for group in sorted({(row["machine"], row["method"], row["against"]) for row in log}):
        load, method, against = group
        rows = [row for row in log if (row["machine"], row["method"], row["against"]) == group]
        seen, ratios = Counter(r["verdict"] for r in rows), [r["ratio"] or 1 for r in rows]
        counts = " | ".join(str(seen[verdict]) for verdict in VERDICTS)
        span = f"{min(ratios):.2f} to {max(ratios):.2f}"
        print(f"| {load} | {method} | {against} | {len(rows):,} | {counts} | {span} |")
        if method != "back-to-back" and against == "itself":
            is_met &= seen["faster"] + seen["slower"] <= 1
        elif method != "back-to-back":
            is_met &= not seen["faster"] and (load == "busy" or len(rows) - seen["slower"] <= 5)
    return is_met


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--log", type=Path, default=Path("build/calibration-trials.jsonl"))
    parser.add_argument("--minutes", type=float, default=math.inf, help="stop after this long")
    parser.add_argument("--itself", type=int, default=1000, help="trials against itself")
    parser.add_argument("--slowed", type=int, default=100, help="trials against a slower loop")
    parser.add_argument("--busy", action="store_true", help="keep one core busy meanwhile")
    parser.add_argument("--method", choices=METHODS, default="run")
    return parser.parse_args()


def main():
    options = parse_options()
    options.log.parent.mkdir(parents=True, exist_ok=True)
    options.log.touch()
    log = [json.loads(line) for line in options.log.read_text().splitlines()]
    setting = {"machine": "busy" if options.busy else "quiet", "method": options.method}
    counts = {"itself": options.itself, "slowed": options.slowed}
    trials, seen, start = remaining(log, setting, counts), Counter(), time.monotonic()
    with Worker() as worker, machine(setting["machine"]), options.log.open("a") as file:
        for done, trial in enumerate(trials, 1):
            log.append(row := run_trial(worker, setting, *trial))
            print(json.dumps(row), file=file, flush=True)
            seen[f"{row['against']} {row['verdict']}"] += 1
            elapsed = time.monotonic() - start
            if done % 25 == 0:
                so_far = ", ".join(f"{count} {name}" for name, count in sorted(seen.items()))
                print(f"{done} of {len(trials)} in {elapsed:.0f} s: {so_far}", file=sys.stderr)
            if elapsed > 60 * options.minutes:
                break
    is_met, left = summarize(log), len(remaining(log, setting, counts))
    print(f"\n{left} trials remain." if left else "", "" if is_met else "A target is missed.")
    return 1 if not is_met else 3 if left else 0


if __name__ == "__main__":
    sys.exit(main())
