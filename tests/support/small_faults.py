"""Plants one small fault in a rewritten module, and asks the prover and a run about it."""

import random
import re
from dataclasses import dataclass

from jaxlib.mlir import ir

from hloeval.evaluator.equivalence.check import check
from hloeval.evaluator.equivalence.proof.outcome import Proof
from hloeval.evaluator.equivalence.proof.prover import prove
from hloeval.evaluator.fuzz.generate.kinds import sample
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.ir.raw import parsed
from hloeval.passes.driver import run_pipeline
from hloeval.passes.settings import Settings
from hloeval.programs.load import load_text

LOOKALIKES = [
    "add subtract multiply maximum minimum",
    "and or xor",
    "divide remainder multiply",
    "negate abs sign not",
    "floor ceil round_nearest_even round_nearest_afz",
    "sine cosine tanh",
    "shift_left shift_right_logical shift_right_arithmetic",
    "LT LE GT GE EQ NE",
    "FLOAT TOTALORDER",
    "true false",
]
VALUE = r"%[\w]+(?:#\d+)?"


def _replaced(line, pattern, change, rng):
    if not (found := list(re.finditer(pattern, line))):
        return line
    match = rng.choice(found)
    return line[: match.start()] + change(match[0]) + line[match.end() :]


def another_word(line, earlier, rng):
    words = rng.choice([each for each in LOOKALIKES if set(each.split()) & set(re.findall(r"\w+", line))] or [""]).split()  # fmt: skip
    return _replaced(line, rf"\b({'|'.join(words)})\b", lambda _: rng.choice(words), rng) if words else line  # fmt: skip


def another_integer(line, earlier, rng):
    return _replaced(line, r"(?<=[ <\[,])-?\d+(?=[,>\] ])", lambda n: str(int(n) + rng.choice([-1, 1])), rng)  # fmt: skip


def another_float(line, earlier, rng):
    def change(number):
        return f"{rng.choice([-float(number), float(number) * 1.01, float(number) + 1, 0.0]):e}"

    return _replaced(line, r"-?\d\.\d+e[-+]\d+", change, rng)


def shifted_slice(line, earlier, rng):
    if not (found := re.search(r"limit_indices = array<i64: (.*?)>, start_indices = array<i64: (.*?)>", line)):  # fmt: skip
        return line
    limits, starts = ([int(n) for n in group.split(",")] for group in found.groups())
    axis, step = rng.randrange(len(limits)), rng.choice([-1, 1])
    limits[axis], starts[axis] = limits[axis] + step, starts[axis] + step
    new = "limit_indices = array<i64: {}>, start_indices = array<i64: {}>"
    return line.replace(found[0], new.format(*(", ".join(map(str, x)) for x in (limits, starts))))


def swapped(line, earlier, rng):
    """Two operands, or two numbers of an attribute."""
    return _replaced(line, rf"{VALUE}, {VALUE}|\b\d+, \d+\b", lambda pair: ", ".join(pair.split(", ")[::-1]), rng)  # fmt: skip


def another_operand(line, earlier, rng):
    values = re.findall(VALUE, "\n".join(earlier[-8:]))
    return _replaced(line, rf"{VALUE}(?=[,)])", lambda old: rng.choice(values or [old]), rng)


FAULTS = [another_word, another_integer, another_float, shifted_slice, swapped, another_operand]


def with_a_fault(text, rng):
    """None if no edit leaves the module valid."""
    with parsed(text) as module:
        lines = module.operation.get_asm(print_generic_op_form=True).splitlines()
    for _ in range(200):
        at = rng.randrange(2, len(lines))
        if (line := rng.choice(FAULTS)(lines[at], lines[:at], rng)) != lines[at]:
            try:
                with parsed("\n".join([*lines[:at], line, *lines[at + 1 :]])) as module:
                    return str(module)
            except ir.MLIRError:
                continue
    return None


@dataclass
class Outcome:
    baseline: str
    candidate: str
    proof: Proof
    difference: str | None = None
    """What a run showed although the pair was proved."""


def trials(worker, kind, seed, number, count=3):
    """Only a proved pair is run, since only that can show the prover wrong."""
    subject, rng = load_text(sample(kind, seed, number), kind), random.Random(f"{seed} {number}")
    rewritten = run_pipeline(subject.text, "default", Settings(force=True)).text
    for _ in range(count):
        if (faulty := with_a_fault(rng.choice([rewritten, rewritten, subject.text]), rng)) is None:
            continue
        outcome = Outcome(subject.text, faulty, prove(subject.text, faulty, seed=seed, seconds=1))
        if outcome.proof.holds:
            try:
                verdict = worker.call(check, subject, faulty, proof=Proof())
            except WorkerFailure:  # XLA's crash says nothing about the proof
                continue
            outcome.difference = verdict.message if verdict.equivalence == "different" else None
        yield outcome
