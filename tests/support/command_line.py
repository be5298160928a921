"""A pass author's folder, and `evaluate` run in it."""

import json
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from hloeval.evaluator.cli.main import evaluate

EVALUATE = [sys.executable, "-m", "hloeval"]
MY_OPT = f"{sys.executable} -S {Path(__file__).with_name('my_opt.py')}"

PLUGIN = '''
import ctypes, time
from hloeval import pattern

@pattern("stablehlo.negate")
def double_negation(op, rewriter):
    """-(-x) -> x"""
    inner = op.operands[0].op
    if inner is None or inner.name != "stablehlo.negate":
        rewriter.decline("the operand is no negation")
    rewriter.replace(op, inner.operands[0])

@pattern("stablehlo.subtract")
def subtract_self(op, rewriter):
    """x - x -> 0"""
    lhs, rhs = op.operands
    if lhs == rhs:
        rewriter.replace(op, rewriter.zeros_like(lhs))

@pattern("stablehlo.sine")
def crash(op, rewriter):
    ctypes.string_at(0)

@pattern("stablehlo.cosine")
def hang(op, rewriter):
    open("hanging", "w").close()
    time.sleep(600)

@pattern("stablehlo.tanh")
def complain(op, rewriter):
    raise ValueError("no tanh, please")
'''


def chain(*ops, type_="tensor<4xf32>"):
    """A module that applies the ops in turn; a binary one gets the same operand twice."""
    lines = [f"func.func @main(%v0: {type_}) -> {type_} {{"]
    for k, op in enumerate(ops):
        operands = ", ".join([f"%v{k}"] * (2 if op in ("add", "subtract") else 1))
        lines.append(f"  %v{k + 1} = stablehlo.{op} {operands} : {type_}")
    return "\n".join([*lines, f"  return %v{len(ops)} : {type_}", "}", ""])


def write(**modules):
    """Write the modules, and the plugin mine.py, into the working directory."""
    Path("mine.py").write_text(PLUGIN)
    for name, text in modules.items():
        Path(f"{name}.mlir").write_text(text)


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def results(self):
        """By program, from `--json -`."""
        return {result["program"]: result for result in json.loads(self.out)["results"]}


def run(capsys, line, *more):
    status = evaluate([*line.split(), *more])
    return Done(status, *capsys.readouterr())


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return value


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
