"""The rules of examples/ are proved and fire, and no proof survives a fault that a run shows."""

import runpy
from itertools import islice
from pathlib import Path
from random import Random

import numpy as np
import pytest

from hloeval.common.assumptions import assumptions
from hloeval.evaluator.equivalence.mismatches import far_apart
from hloeval.evaluator.equivalence.reference.graph import read_graph
from hloeval.evaluator.equivalence.reference.interpreter import Interpreter, Settings
from hloeval.evaluator.verify.analysis import Claim
from hloeval.evaluator.verify.encoding import Encoding
from hloeval.evaluator.verify.instances import Instances
from hloeval.evaluator.verify.modules import pairs_of
from hloeval.evaluator.verify.proof import GeneralProof
from hloeval.evaluator.verify.sampling import module_for
from hloeval.evaluator.verify.typings import builds_right, typings_of
from hloeval.ir.expressions import Expr
from hloeval.passes import registry, settings
from hloeval.passes.core.patterns import Pattern
from hloeval.passes.driver import run_pipeline
from hloeval.passes.rules import rules_of
from hloeval.passes.rules.rule import Rule
from hloeval.passes.rules.slots import Kind, is_op, is_tensor, slots_of
from hloeval.testing import assert_verified

with registry.scope():
    FILES = sorted((Path(__file__).parents[3] / "examples" / "rules").glob("*.py"))
    FOUND = [each for file in FILES for each in runpy.run_path(str(file)).values()]
EXAMPLES = {each.name: each for each in FOUND if isinstance(each, Pattern)}
OTHER_OP = {"add": "subtract", "subtract": "add", "multiply": "add", "and": "or", "or": "and"}


def test_there_are_many_and_most_have_attributes():
    kinds = [set(rules_of(each)[0].kinds.values()) - {Kind.TENSOR} for each in EXAMPLES.values()]
    assert len(kinds) >= 80 and sum(map(bool, kinds)) >= 60


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_is_proved_and_fires(name):
    example = EXAMPLES[name]
    assert_verified(example)
    dtypes = map(np.dtype, ("i4", "f4", "i4", "f4"))
    texts = (module_for(rules_of(example)[0], (2, 3), x, Random(n)) for n, x in enumerate(dtypes))
    assumed = settings.Settings(assume=example.assumes)
    assert any(run_pipeline(text, example, assumed).rewrites for text in texts if text)


def changed(node):
    """Each way of changing this expression in one place."""
    if not is_op(node):
        return
    if node.head in OTHER_OP:
        yield Expr(OTHER_OP[node.head], node.arguments)
    if node.head == "concatenate":
        yield Expr(node.head, (node.arguments[0][::-1], node.arguments[1]))
        return
    for place, (kind, argument) in enumerate(slots_of(node)):
        others = list(changed(argument)) if kind is Kind.TENSOR else []
        if kind in (Kind.PER_AXIS, Kind.STARTS) and isinstance(argument, Expr):
            others += [argument * 0, argument + 1]
        elif kind is Kind.PERMUTATION:
            others.append(argument.inverse())
        elif kind is Kind.AXES and isinstance(argument, Expr):
            others.append(argument | 0)
        for other in others:
            yield Expr(node.head, (*node.arguments[:place], other, *node.arguments[place + 1 :]))


def faulty(rule):
    if isinstance(rule.guard, Expr):
        yield Rule(rule.left, rule.right)
    yield from (Rule(rule.left, right, rule.guard) for right in changed(rule.right))
    if is_tensor(rule.right):
        yield Rule(rule.left, Expr("reverse", (rule.right, (0,))), rule.guard)
    else:
        yield Rule(rule.left, rule.right + 1, rule.guard)


def is_refuted_by_a_run(rule, assumes, random):
    """On random instances and inputs, so that the verifier's own search plays no part."""
    for typing in islice((x for x in typings_of(rule) if builds_right(rule, x)), 2):
        instances = Instances(Encoding(rule, typing, 3))
        for instance in filter(None, (instances.random(random) for _ in range(3))):
            for pair in islice(pairs_of(rule, instance, typing), 1):
                if pair.candidate is None:
                    return True
                graphs = read_graph(pair.baseline), read_graph(pair.candidate)
                rng = np.random.default_rng(random.getrandbits(32))
                types = [graphs[0].types[slot] for slot in graphs[0].main.arguments]
                inputs = [rng.integers(-3, 9, x.shape).astype(x.dtype) for x in types]
                a, b = (Interpreter(each).run(inputs, Settings()) for each in graphs)
                if a.events.isdisjoint(assumes) and far_apart(a.outputs, b.outputs):
                    return True
    return False


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_with_a_fault_that_a_run_shows_is_not_proved(name):
    example, random = EXAMPLES[name], Random(name)
    *rules, last = faulty(rules_of(example)[0])
    random.shuffle(rules)
    rule = next(
        each
        for each in (*rules[:3], *[last] * 4)
        if is_refuted_by_a_run(each, example.assumes, random)
    )
    proof = GeneralProof(Claim(rule, assumptions(example.assumes), bool(example.reassociates)))
    assert next(proof.gaps(), None) is not None, rule
