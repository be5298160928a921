"""Measures the prices of the cost model for the installed jaxlib. Run it on a quiet machine.

It times the alternatives of random programs, fits the prices, and says how good the choices are.
Measurements are kept in the log, so that a run can be continued, or the model changed and refitted.
"""

import argparse
import json
import random
import time
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean, median

import cost_corpus
import numpy as np
from jaxlib.mlir import ir
from scipy.optimize import least_squares

from hloeval.common.mlir import new_context
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.sampling.inputs import timing_inputs
from hloeval.evaluator.runtime.executable import Executable
from hloeval.evaluator.tuning.candidates import Frontier
from hloeval.passes.core.module import Module
from hloeval.passes.core.target import Surroundings
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings
from hloeval.passes.targets.cpu import model
from hloeval.passes.targets.cpu.kinds import Work
from hloeval.programs.load import load_text

PRICES = Path(model.__file__).with_name("prices.json")
ALTERNATIVES = 5


def alternatives(text: str) -> list[str]:
    """The cost model's choice, the loop or chain kept, the forced rewrite, and some others."""

    def rewrite(choices):
        return run_pipeline(text, "default", Settings(choices=choices))

    frontier = Frontier(rewrite)
    first = frontier.pop()
    kept = run_pipeline(text, "inline,simplify,while_noop").text
    found = dict.fromkeys(
        [kept, first.text, run_pipeline(text, "default", Settings(force=True)).text]
    )
    frontier.extend(first, 1.0)
    while frontier and len(found) < ALTERNATIVES:
        if candidate := frontier.pop():
            found[candidate.text] = None
            frontier.extend(candidate, random.uniform(0.5, 2))
    return list({run_pipeline(each, "inline,simplify").text: None for each in found})


def measure(texts: list[str]) -> list[float]:
    executables = [Executable(text) for text in texts]
    buffers = executables[0].put(timing_inputs(load_text(texts[0], "corpus"), CheckOptions()))
    once = [min(each.seconds(buffers), each.seconds(buffers)) for each in executables]
    samples = [[seconds] for seconds in once]
    for _ in range(6):
        for each, seconds, own in zip(executables, once, samples, strict=True):
            if seconds < 0.02:
                own.append(each.seconds(buffers, max(1, int(0.002 / seconds))))
    return [median(own) for own in samples]


def work_of(text: str) -> dict[Work, float]:
    with new_context(), ir.Location.unknown():
        module = Module(text)
        (body,) = module.functions["main"].blocks
        return model.priced_work(body.ops, body.returns, Surroundings()) | {Work.CALL: 1}


def fit(rows: list[dict]) -> dict[str, float]:
    """Least squares on the logarithms: of the times, and of their ratios within a program.

    A price that the measurements say little about stays near its guess.
    """
    works = [work_of(row["text"]) for row in rows]
    kinds = sorted({kind for work in works for kind in work})
    amounts = np.array([[work.get(kind, 0) for kind in kinds] for work in works], float)
    nanoseconds = np.array([row["seconds"] for row in rows]) * 1e9
    relative = amounts / nanoseconds[:, None]
    guess = json.loads(PRICES.read_text())["guess"]
    start = np.log([guess[kind.name] for kind in kinds])
    program = np.unique([row["program"] for row in rows], return_inverse=True)[1]

    def residuals(logs):
        errors = np.log(relative @ np.exp(logs))
        shared = (np.bincount(program, errors) / np.bincount(program))[program]
        return np.concatenate([errors - shared / 2, 0.6 * (logs - start)])

    bounds = start - np.log(5), start + np.log(10)
    prices = np.exp(least_squares(residuals, start, bounds=bounds, loss="soft_l1", f_scale=0.3).x)
    summarize(rows, amounts @ prices / 1e9)
    return {kind.name: float(f"{price:.3g}") for kind, price in zip(kinds, prices, strict=True)}


def summarize(rows: list[dict], predicted: np.ndarray) -> None:
    errors = np.abs(np.log(predicted / [row["seconds"] for row in rows]))
    programs = defaultdict(list)
    for row, guess in zip(rows, predicted, strict=True):
        programs[row["program"]].append((guess, row["seconds"]))
    regrets = [min(own)[1] / min(seconds for _, seconds in own) for own in programs.values()]
    print(
        f"{len(rows)} modules of {len(programs)} programs. The median estimate is off by a factor "
        f"of {np.exp(np.median(errors)):.2f}. The module estimated fastest takes "
        f"{geometric_mean(regrets):.2f} times as long as the fastest (geometric mean)."
    )


def judge(rows: list[dict]) -> None:
    """What the model gains with today's prices. Each program's first row is the one left alone."""
    programs, costs = defaultdict(list), model.CpuCosts(model.shipped_prices())
    for row in rows:
        cost = {kind: n * costs.prices[kind] / 1e9 for kind, n in work_of(row["text"]).items()}
        del cost[Work.CALL]
        programs[row["program"]].append((cost, row["seconds"]))
    gained, possible = [], []
    for kept, *others in programs.values():
        best = kept
        for other in others:
            if costs.is_better(other[0], best[0]) and costs.is_better(other[0], kept[0]):
                best = other
        gained.append(kept[1] / best[1])
        possible.append(kept[1] / min(seconds for _, seconds in (kept, *others)))
    print(
        f"On {len(programs)} programs the choices gain {geometric_mean(gained):.2f} of a possible "
        f"{geometric_mean(possible):.2f}; {sum(ratio < 0.9 for ratio in gained)} are below 0.9."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=8, help="0 only fits what the log holds")
    parser.add_argument("--log", type=Path, default=Path(f"build/costs-{model.PROFILE}.jsonl"))
    parser.add_argument("--check", action="store_true", help="judge the prices, and keep them")
    options = parser.parse_args()
    options.log.parent.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + 60 * options.minutes
    with options.log.open("a") as log:
        for name, text in cost_corpus.modules(rounds=1000, seed=log.tell()):
            if time.monotonic() > deadline:
                break
            texts = alternatives(text)
            for each, seconds in zip(texts, measure(texts), strict=True):
                print(json.dumps({"program": name, "text": each, "seconds": seconds}), file=log)
    rows = [json.loads(line) for line in options.log.read_text().splitlines()]
    if options.check:
        judge(rows)
        return
    table = json.loads(PRICES.read_text()) | {model.PROFILE: fit(rows)}
    PRICES.write_text(json.dumps(table, indent=2) + "\n")


if __name__ == "__main__":
    main()
