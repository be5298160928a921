"""From the verification of a rule to its record and its reproducer."""

from dataclasses import replace
from pathlib import Path

from hloeval.common.errors import UserError, unknown_name
from hloeval.evaluator.equivalence.options import CheckOptions, assumptions
from hloeval.evaluator.explain.counterexample import annotated
from hloeval.evaluator.explain.finding import Finding, saved
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.optimizers.plugins import load_plugins
from hloeval.evaluator.results.records import Result, Side, bounded_ir
from hloeval.evaluator.runtime.inside import stage
from hloeval.evaluator.task.recording import judged
from hloeval.evaluator.verify.refutation import Check
from hloeval.evaluator.verify.verdict import verified
from hloeval.passes import registry
from hloeval.passes.core.patterns import Pattern
from hloeval.passes.rules import rules_of


def rules_named(names: tuple[str, ...], plugins: tuple[Path, ...]) -> dict[str, Pattern]:
    """A pass stands for its rules. Without names: the plugins' rules, or else the shipped ones."""
    load_plugins(plugins)
    passes, shipped = registry.passes(), registry.shipped()
    groups = {x.name: [x] for each in passes for x in each.patterns}
    groups = {each.name: list(each.patterns) for each in passes} | groups
    if not names:
        own = [each for each in passes if each not in shipped]
        found = [x for each in (own if own or plugins else shipped) for x in each.patterns]
        if not (rules := {x.name: x for x in found if rules_of(x)}):
            raise UserError("the plugins define no @rule. `evaluate fuzz` tests a @pattern.")
        return rules
    rules = {}
    for name in names:
        if (group := groups.get(registry.canonical(name))) is None:
            raise unknown_name(
                "rule", name, [n for n, xs in groups.items() if any(map(rules_of, xs))]
            )
        if not any(map(rules_of, group)):
            raise UserError(
                f"{name} is no @rule, so it states nothing to prove. `evaluate fuzz` tests it."
            )
        rules |= {x.name: x for x in group if rules_of(x)}
    return rules


def result_of(
    rule: Pattern,
    options: CheckOptions,
    check: Check,
    failures: Path | None = None,
    plugins: tuple[Path, ...] = (),
) -> Result:
    options = replace(options, assume=options.assume | assumptions(rule.assumes))
    with stage(f"verifying {rule.name}"):
        found = verified(rule, options, check)
    code = getattr(rule.function, "__code__", None)
    result = Result(
        rule.name,
        "verify",
        options.backend,
        "primal",
        family="rules",
        assumed=tuple(sorted(options.assume)),
        types=found.types,
        suggestion=found.suggestion,
        file=code and code.co_filename,
        line=code and code.co_firstlineno,
    )
    result = judged(result, found.verdict)
    if (evidence := found.evidence) is None:
        return result
    before, after = (
        text and bounded_ir(text) for text in (evidence.subject.text, evidence.candidate)
    )
    result = replace(
        result, baseline=Side(ir=before), candidate=Side(ir=after), blamed=(rule.name,)
    )
    optimizer = Passes(rule.name, plugins=plugins)
    result = saved(Finding(result, evidence, options, optimizer, folder=failures)).result
    if result.counterexample is None or evidence.witness is None:
        return replace(result, shrunk=before)
    module = annotated(evidence.subject.text, evidence.witness)
    shown = replace(result.counterexample, pattern=rule.name, module=module, after=after)
    return replace(result, counterexample=shown)
