"""The prover's meaning of each op, the interpreter's and XLA's, against one another."""

from collections import Counter

import numpy as np
import pytest
from small_faults import trials

from hloeval.evaluator.equivalence.backend.compiled import Device
from hloeval.evaluator.equivalence.elements import distance, epsilon, magnitude, typical
from hloeval.evaluator.equivalence.module import Module
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.equivalence.proof.algebra.algebra import Algebra, Laws
from hloeval.evaluator.equivalence.proof.algebra.tensors import Tensor
from hloeval.evaluator.equivalence.proof.budget import Budget
from hloeval.evaluator.equivalence.proof.evaluation.machine import Machine
from hloeval.evaluator.equivalence.proof.evaluation.regions import Shortcuts
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import Op, walk
from hloeval.evaluator.equivalence.proof.graph.reader import read
from hloeval.evaluator.equivalence.proof.outcome import Obstacle
from hloeval.evaluator.equivalence.reference.interpreter import Settings
from hloeval.evaluator.equivalence.sampling.inputs import timing_inputs
from hloeval.evaluator.fuzz.generate.kinds import KINDS, sample
from hloeval.evaluator.runtime.stages import Role
from hloeval.evaluator.runtime.worker import Worker
from hloeval.programs.load import load_text


def computed(text, inputs):
    """With known arguments the prover is an interpreter. None for what it takes as a symbol."""
    graph, budget = Graph(), Budget(20, 2**30)
    *results, _ = read(graph, text, budget)
    algebra = Algebra(Laws("exact", tracks_signs=True), 0, budget)
    machine = Machine(graph, algebra, Shortcuts(precisions=("DEFAULT", "HIGH", "HIGHEST")))
    arguments = (node for node in walk(results) if node.op is Op.ARGUMENT)
    values = {node: Tensor.known(inputs[node.attributes[0]], node.shape) for node in arguments}
    with np.errstate(all="ignore"):
        tensors = map(algebra.settled, machine.evaluate(results, values))
        return [each.spread(each.values) if each.is_known else None for each in tensors]


def disagreements(kind, seed, number):
    """For each output, which of the other two are further from the interpreter than rounding."""
    subject = load_text(sample(kind, seed, number), kind)
    inputs = timing_inputs(subject, CheckOptions(number))
    module = Module(Role.BASELINE, subject.text, Device("cpu"))
    rounding = np.sqrt(max(map(epsilon, module.facts.inexact), default=0))
    others = {"prover": computed(subject.text, inputs), "XLA": module.on_plain_backend(inputs)}
    for position, ours in enumerate(module.interpreted(inputs, Settings()).outputs):
        for name, outputs in others.items():
            if (theirs := outputs[position]) is not None:
                assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
                allowed = 4 * rounding * np.maximum(magnitude(ours), typical(ours))
                yield name, bool((distance(ours, theirs) > allowed).any())


@pytest.mark.parametrize("kind", KINDS)
def test_the_prover_and_xla_compute_what_the_interpreter_does(kind):
    found = [(number, *each) for number in range(16) for each in disagreements(kind, 0, number)]
    assert sum(name == "prover" for _, name, _ in found) >= 8
    assert [(number, name) for number, name, is_off in found if is_off] == []


@pytest.mark.parametrize("kind", KINDS)
def test_no_pair_that_a_run_tells_apart_is_proved(kind):
    """scripts/fuzz_prover.py searches for longer."""
    with Worker() as worker:
        outcomes = [each for number in range(4) for each in trials(worker, kind, 0, number)]
    assert [each.difference for each in outcomes if each.difference] == []
    obstacles = Counter(each.proof.obstacle for each in outcomes)
    assert obstacles[Obstacle.MISMATCH] and not obstacles[Obstacle.FAILED]
