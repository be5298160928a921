"""From a fault of XLA to its cures, a small module and a folder for the bug report.

It only steers a worker, and imports no JAX.
"""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hloeval.common.assumptions import ASSUMPTIONS
from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.npz import encode_inputs
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.explain.counterexample import annotated, counterexample_of
from hloeval.evaluator.explain.reproducer import BASELINE, INPUTS, folder_for, replay_command
from hloeval.evaluator.explain.shrink.search import minimize
from hloeval.evaluator.explain.symptoms import with_examples
from hloeval.evaluator.results.files import write_file
from hloeval.evaluator.results.records import Result, bounded_ir, noting, plain_ir
from hloeval.evaluator.runtime.errors import BackendError, WorkerFailure
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.xla.cures import Setting, cures_of, spelt
from hloeval.evaluator.xla.dump import CODEGEN, IMPORT, UNNAMED
from hloeval.evaluator.xla.script import script_for
from hloeval.evaluator.xla.target import Culprit
from hloeval.evaluator.xla.validation import Validation, validated
from hloeval.programs.subject import Subject

SHRINK_SECONDS, _CURE_SECONDS = 10.0, 60.0
_QUICK_WORK = 5e7
_SHOWN_LINES = 60
_SCRIPT, _SMALL, _SMALL_INPUTS = "reproduce.py", "small.mlir", "small.npz"
_METADATA = re.compile(r',? metadata=\{(?:[^"}]|"(?:[^"\\]|\\.)*")*\}')
_TABLES = re.compile(
    r"^(?:FileNames|FunctionNames|FileLocations|StackFrames)\n(?:\d+ .*\n)*\n*", re.M
)


def with_blame(result: Result, found: Validation) -> Result:
    """What is known without further work."""
    result, culprit = replace(result, blamed=found.blamed), found.culprit
    if witness := found.verdict.witness:
        result = replace(result, counterexample=counterexample_of(witness))
    if culprit and culprit.suspects == (UNNAMED,):
        advice = "A dump with --xla_dump_hlo_pass_re=.* has every pass"
        result = noting(result, f"it goes wrong between two passes of the dump. {advice}")
    elif culprit and not culprit.blamed:
        names = ", ".join(culprit.suspects)
        result = noting(
            result,
            f"one of these steps is wrong, and the HLO between them cannot be interpreted: {names}",
        )
    return _with_hlo(result, culprit)


def explained(
    worker: Worker,
    result: Result,
    found: Validation,
    options: CheckOptions,
    failures: Path | None,
    is_dump: bool = False,
    seconds: float = SHRINK_SECONDS,
) -> Result:
    """`result` has its blame already. A user's dump cannot be compiled, so it is only saved."""
    small, cures = found, list[Setting]()
    can_replay = found.verdict.witness is not None or found.culprit is not None
    if can_replay and not is_dump:
        cures, is_whole = cures_of(worker, found, options, _CURE_SECONDS)
        result = replace(result, cures=tuple(map(spelt, cures)))
        if not is_whole:
            result = noting(result, "the time ran out before every cure was tried")
        if (small := _smallest(worker, found, options, seconds)) is not found:
            result = _with_hlo(result, small.culprit)
            cures = cures_of(worker, small, options, seconds)[0]
        result = _showing(result, small)
    worker.restart()  # wrong code may have written anywhere
    if failures is None:
        return result
    try:
        return _saved(result, found, small, cures, options, failures, is_dump)
    except UserError as error:
        return noting(result, f"the reproducer could not be saved: {error}")


def _smallest(
    worker: Worker, found: Validation, options: CheckOptions, seconds: float
) -> Validation:
    """It must keep its blame, and need no assumption more, or it would be another fault."""
    verdict, best = found.verdict, found
    assume = options.assume | (frozenset(ASSUMPTIONS) - {"no-wrap", "in-bounds", *verdict.needs})
    quick = replace(options, inputs=None, assume=assume)

    def still_fails(smaller: Subject) -> Subject | None:
        nonlocal best
        with suppress(UserError, BackendError, WorkerFailure):
            other = validated(worker, smaller, quick, work=_QUICK_WORK, proves=False)
            is_alike = (other.verdict.equivalence, other.blamed) == (
                verdict.equivalence,
                found.blamed,
            )
            if other.is_finding and is_alike:
                best = other
                return _with_witness(other)
        return None

    minimize(worker, _with_witness(found), still_fails, seconds)
    return best


def _with_witness(found: Validation) -> Subject:
    witness = found.verdict.witness
    return with_examples(found.subject, witness.inputs) if witness else found.subject


def _showing(result: Result, small: Validation) -> Result:
    text, witness = plain_ir(small.subject.text), small.verdict.witness
    if text.count("\n") > _SHOWN_LINES:
        return result
    if witness is None or result.counterexample is None:
        return replace(result, shrunk=bounded_ir(text))
    module = bounded_ir(annotated(text, witness, "compiled"))
    return replace(result, counterexample=replace(result.counterexample, module=module))


def _with_hlo(result: Result, culprit: Culprit | None) -> Result:
    if culprit is None or result.counterexample is None:
        return result
    before, after = (
        text and bounded_ir(_plain_hlo(text)) for text in (culprit.before, culprit.after)
    )
    if culprit.before and culprit.after and max(map(len, (culprit.before, culprit.after))) > 20_000:
        before, after = _changed_parts(_plain_hlo(culprit.before), _plain_hlo(culprit.after))
    name = culprit.blamed[0] if culprit.blamed else None
    found = replace(result.counterexample, pass_name=name, before=before, after=after)
    return replace(result, counterexample=found)


def _plain_hlo(text: str) -> str:
    text = _TABLES.sub("", _METADATA.sub("", plain_ir(text)))
    return re.sub(r"\n{2,}", "\n", re.sub(r"\AHloModule .*", "", text)).strip()


def _changed_parts(before: str, after: str) -> tuple[str, str]:
    """Of large modules, the lines that differ. The folder has them whole."""
    old, new = before.splitlines(), after.splitlines()
    only_old, only_new = set(old) - set(new), set(new) - set(old)
    return (
        bounded_ir("\n".join(line for line in old if line in only_old)),
        bounded_ir("\n".join(line for line in new if line in only_new)),
    )


def _saved(
    result: Result,
    found: Validation,
    small: Validation,
    cures: list[Setting],
    options: CheckOptions,
    failures: Path,
    is_dump: bool,
) -> Result:
    folder = folder_for(failures, result.program, found.subject.text, "xla")
    witness, culprit = found.verdict.witness, small.culprit
    files: dict[str, str | bytes] = {BASELINE: plain_ir(found.subject.text)}
    if witness:
        files[INPUTS] = encode_inputs(witness.inputs)
    if culprit and culprit.before:
        files["before.mlir" if culprit.suspects[0] == IMPORT else "before.hlo"] = culprit.before
    if culprit and culprit.after:
        files["after.hlo"] = culprit.after
    if not is_dump and (witness or culprit):
        own = small.verdict.witness
        files[_SMALL] = plain_ir(small.subject.text)
        files[_SCRIPT] = script_for(
            small.subject.text, own, cures, options, _summary(small), _SMALL_INPUTS
        )
        if own:
            files[_SMALL_INPUTS] = encode_inputs(own.inputs)
    for name, content in files.items():
        write_file(folder / name, content)
    if result.counterexample is None:
        return noting(
            result, f"the module{' and a script are' if _SCRIPT in files else ' is'} in {folder}"
        )
    command = None if is_dump else replay_command(folder, options, "xla")
    script = str(folder / _SCRIPT) if _SCRIPT in files else None
    saved = replace(result.counterexample, folder=str(folder), command=command, script=script)
    return replace(result, counterexample=saved)


def _summary(found: Validation) -> str:
    fault = found.verdict.witness or found.verdict.message
    places = {
        (): "",
        (IMPORT,): " The HLO is wrong already as it is imported from StableHLO.",
        (CODEGEN,): " The optimized HLO is right, so the fault lies in the code made from it.",
    }
    place = places.get(found.blamed, f" It goes wrong in the pass {''.join(found.blamed)}.")
    return f"XLA gets this module wrong: {fault}.{place}"
