"""Synthetic result files, made the way real ones are but without a clock."""

import math
import random
from dataclasses import replace

from hloeval.evaluator.results.records import (
    Context,
    Counterexample,
    Document,
    Hardware,
    Kernel,
    Phase,
    Regression,
    Result,
    Side,
)
from hloeval.evaluator.results.store import write_results
from hloeval.evaluator.timing.plan import Replica, Run, with_timing
from hloeval.passes.outcome import Remark

BEFORE = """#loc1 = loc("a.py":3:0)
func.func @main(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.subtract %arg0, %arg0 : tensor<4xf32>
  %1 = stablehlo.abs %0 : tensor<4xf32> loc(#loc1)
  return %1 : tensor<4xf32>
}"""
AFTER = """func.func @main(%arg0: tensor<4xf32>) -> tensor<4xf32> {
  %cst = stablehlo.constant dense<0.0> : tensor<4xf32>
  %0 = stablehlo.abs %cst : tensor<4xf32>
  return %0 : tensor<4xf32>
}"""


def result(program, equivalence="identical", **fields):
    return Result(program, "default", "cpu", "primal", equivalence=equivalence, **fields)


def timed(program, before=2e-3, after=1e-3, *, seed=0, spread=0.01, compilations=8):
    """Each compilation has a speed of its own, within `spread`; its samples agree closely."""
    noise = random.Random(f"{program} {seed}")

    def run(seconds):
        level = seconds * math.exp(noise.gauss(0, spread))
        return Run(tuple(level * math.exp(noise.gauss(0, 0.002)) for _ in range(16)), 0.05, 4096)

    checked = result(
        program,
        rewrites=1,
        family="loops",
        baseline=Side(ops=20, ir=BEFORE),
        candidate=Side(ops=5, ir=AFTER),
        fired={"subtract_self": 1},
        passes=(Phase("inline", 0.002, 20), Phase("simplify", 0.01, 5)),
        remarks=(Remark("declined", "loop_to_batch", "batch", "a.py:3", "a true recurrence"),),
    )
    return with_timing(checked, [Replica(run(before), run(after)) for _ in range(compilations)])


def wrong(program):
    found = Counterexample(0, (2,), "nan", "0.0", ("[1, 2, inf, 4]",), "mine", "subtract_self")
    found = replace(found, module=BEFORE, command="evaluate diff a.mlir b.mlir")
    return result(program, "different", rewrites=1, message="1 of 4 differ", counterexample=found)


def document(*results, day=1, **fields):
    context = Context(
        commit=f"{day:x}abcdef0123",
        ref="main",
        dirty=False,
        date=f"2026-03-{day:02}T12:00:00+00:00",
        versions={"jax": "0.10.2"},
        hardware=Hardware("Test CPU", 2, 2**34, "Linux x86_64"),
    )
    return Document(replace(context, **fields), results)


def mixed(day=1):
    """One result of every kind."""
    return document(
        result("untouched"),
        timed("steady", 1e-3, 1e-3, seed=day),
        timed("gains", 4e-3, 1e-3, seed=day),
        timed("loses", 1e-3, 2e-3, seed=day),
        wrong("broken"),
        result("crashes", "error", fault="pass", message="pass mine: ZeroDivisionError"),
        result("unreadable", "error", fault="input", message="a.mlir:1: expected a module"),
        result("chaotic", "inconclusive", message="every output is NaN"),
        day=day,
    )


def audited():
    """An audit with a result in every group, in no order."""

    def case(made, line, **fields):
        sides = {"baseline": Side(3, ir=BEFORE), "candidate": Side(2, ir=AFTER)}
        return replace(made, file=f"t/{made.program}.mlir", line=line, **sides, **fields)

    results = (
        case(wrong("both"), 1, needs=("finite", "no-wrap")),
        case(wrong("listed"), 2, known="fast math"),
        case(wrong("infinite"), 3, needs=("finite",), blamed=("fold",)),
        case(result("mended", "equivalent"), 4, known="was wrong"),
        case(result("foreign", "inconclusive", message="my.op"), 5, skipped="other dialect"),
        case(result("crashes", "error", fault="pass", message="it crashed"), 6),
        case(wrong("plain"), 7, blamed=("pad_pad",)),
        case(result("fine", "equivalent"), 8),
    )
    return document(*results, command="audit")


def saying(words, day=1):
    """A run that has `words` wherever a user's text can be."""
    found = Counterexample(0, (), words, words, (words,), *[words] * 6)
    names = dict.fromkeys(("program", "pipeline", "backend", "mode", "family", "machine"), words)
    good = timed("good")
    good = replace(
        good,
        **names,
        baseline=replace(good.baseline, ir=words),
        candidate=replace(good.candidate, ir=f"{words}\n{words}"),
        fired={words: 1},
        notices=(words,),
        remarks=(Remark("cost", words, words, words, words),),
        phases=(Phase(words, 0.1),),
        kernels=(Kernel("candidate", words, (1e-3,)),),
        regressions=(Regression("memory", words),),
    )
    bad = replace(wrong(words), message=words, counterexample=found)
    bad = replace(bad, file=words, line=1, blamed=(words,), shrunk=words)
    context = dict.fromkeys(("commit", "ref", "date", "command"), words)
    context |= {"versions": {"jax": words, words: words}, "settings": {words: [words]}}
    return document(good, bad, day=day, hardware=Hardware(words, day), **context)


def saved(path, run):
    write_results(path, run)
    return str(path)
