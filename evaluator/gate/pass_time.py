"""Have the passes become slower than those of a git ref? Both run now, in turns."""

import math
from collections.abc import Sequence
from dataclasses import replace

from hloeval.evaluator.gate.case import GateCase, ruled
from hloeval.evaluator.gate.checkout import Tree
from hloeval.evaluator.gate.decision import LOOKS, CostLimit
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.timing.plan import FEWEST_REPLICAS

_SLACK_SECONDS = 0.02
"""Added to both sides, since no one minds a pass of 1 ms becoming one of 2 ms."""
_MOST_ROUNDS = FEWEST_REPLICAS + 2 * (LOOKS - 1)
"""Every second round is a look."""


def judge_pass_time(
    worker: Worker, old: Tree, cases: Sequence[GateCase], limit: CostLimit
) -> list[GateCase]:
    """The cases, of one optimizer and backend, with what pass times add to their results."""
    first = {
        index: _observation(c.earlier.pass_seconds, sum(run.seconds for run in c.result.passes))
        for index, c in enumerate(cases)
        if c.earlier and c.earlier.pass_seconds is not None
    }
    again: dict[int, list[float]] = {
        index: [] for index, seen in first.items() if seen < -math.log1p(limit.threshold) / 2
    }
    trees, suspects = (old, replace(old, copy=old.root)), list(again)
    for count in range(1, _MOST_ROUNDS + 1):
        if not suspects:
            break
        optimizer, texts = (
            cases[0].job.optimizer,
            [cases[k].pair.subject.text for k in suspects],
        )
        order = (0, 1) if count % 2 else (1, 0)
        backend = cases[0].job.key.backend
        runs = {side: trees[side].rewrite(worker, optimizer, texts, backend, 1) for side in order}
        for index, before, after in zip(suspects, runs[0], runs[1], strict=True):
            if before and after:
                again[index].append(_observation(before.pass_seconds, after.pass_seconds))
        if count >= FEWEST_REPLICAS and count % 2 == 0:
            suspects = [k for k in suspects if len(again[k]) > 1 and limit.rule(again[k]) == "open"]
    return [
        _settled(case, limit, first[index], again[index]) if len(again.get(index, ())) > 1 else case
        for index, case in enumerate(cases)
    ]


def _settled(case: GateCase, limit: CostLimit, first: float, again: list[float]) -> GateCase:
    return replace(case, result=ruled(case.result, limit, limit.settle([first], again), again))


def _observation(old: float | None, new: float | None) -> float:
    return math.log(((old or 0) + _SLACK_SECONDS) / ((new or 0) + _SLACK_SECONDS))
