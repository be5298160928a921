"""Runs one test's optimizer, and pairs the functions before and after. Imports no JAX."""

import time
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from hloeval.common.errors import UserError
from hloeval.evaluator.audit.suite import Part, Test, split
from hloeval.evaluator.optimizers.command import outcome_of, unreadable
from hloeval.evaluator.optimizers.steps import NAME, Steps
from hloeval.evaluator.results.files import write_file
from hloeval.evaluator.results.records import Phase, Result, Side, Skip, bounded_ir
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.inside import stage, temporary_folder
from hloeval.evaluator.runtime.stages import REWRITING
from hloeval.evaluator.runtime.worker import Worker
from hloeval.evaluator.task.job import Job, Method
from hloeval.evaluator.task.recording import failed
from hloeval.passes.outcome import Outcome, PassError
from hloeval.programs.files.decode import is_hlo
from hloeval.programs.files.entries import functions
from hloeval.programs.files.lexical import excerpt
from hloeval.programs.ref import LoadOptions, ProgramRef
from hloeval.programs.subject import Subject

Breakdown = PassError | WorkerFailure
# Unequal sizes show a mixed-up axis, so they come first. Most programs need some to be equal.
_DYNAMIC_SIZES = ((3, 4, 5, 2), (3,), (4,), (2,), (1,), (8,))
_EMPTY_HLO = "HloModule empty\nENTRY main {\n  ROOT nothing = () tuple()\n}\n"
_EMPTY_MODULE = "module {\n}\n"


@dataclass(frozen=True)
class AuditCase:
    """One program under one RUN line."""

    job: Job
    result: Result
    """With no verdict yet, if there is a `candidate`."""
    subject: Subject | None = None
    candidate: str | None = None


class Skipped(Exception):
    def __init__(self, cause: Skip, detail: str) -> None:
        super().__init__(cause, detail)
        self.cause, self.detail = cause, detail


def skipped(result: Result, cause: Skip, detail: str) -> Result:
    return replace(
        result, equivalence="inconclusive", fault=None, failure=None, skipped=cause, message=detail
    )


@dataclass
class Pairing:
    """The cases of one test."""

    worker: Worker
    test: Test
    method: Method
    lower: Steps | None

    def cases(self) -> list[AuditCase]:
        """Whatever goes wrong with this test, the others still run."""
        try:
            return self._all_cases()
        except Exception as error:
            job = self._job(self.test.file)
            return [AuditCase(job, failed(job.blank_result(), error, "run"))]

    def _all_cases(self) -> list[AuditCase]:
        test, run = self.test, self.test.run
        if test.file.error:
            raise UserError(test.file.error)
        if run.skip:
            return [self._skip(test.file, run.skip, run.detail)]
        if not any(part.programs for part in test.parts):
            return [
                self._skip(
                    test.file, "other dialect", "the file holds no func.func or ENTRY to judge"
                )
            ]
        start = time.perf_counter()
        outputs = self._outputs()
        seconds = time.perf_counter() - start
        pairs = zip(test.parts, outputs, strict=True)
        cases = [case for part, output in pairs for case in self._cases_of(part, output)]
        share = (Phase(NAME, seconds / len(cases)),)
        return [replace(case, result=replace(case.result, passes=share)) for case in cases]

    def _outputs(self) -> list[str | Breakdown]:
        """One run serves all parts, unless it fails or does not mark them in its output."""
        run, parts = self.test.run, self.test.parts
        whole = self._printed(run.command, self.test.text or run.source)
        if len(parts) == 1:
            return [whole]
        if isinstance(whole, str) and len(spans := split(whole, run.split_marker)) == len(parts):
            return [whole[start:end] for start, end in spans]
        return [self._printed(run.command, part.text) if part.programs else "" for part in parts]

    def _printed(self, command: Steps, module: str | Path) -> str | Breakdown:
        try:
            return self.worker.call(_run, command, module)
        except (PassError, WorkerFailure) as failure:
            return failure

    def _cases_of(self, part: Part, output: str | Breakdown) -> list[AuditCase]:
        if not part.programs:
            return []
        is_broken = not isinstance(output, str) and _is_abnormal(output)  # no test expects that
        if part.expects_error and not is_broken:
            return [self._skip(r, "expected failure", "it expects an error") for r in part.programs]
        if isinstance(output, str):
            return self._paired(part, output)
        if (condition := self.test.run.condition) and not is_broken:
            return [self._skip(ref, "condition", f"{condition}; {output}") for ref in part.programs]
        if len(part.programs) > 1 and (apart := self._each_alone(part)):
            return apart
        cases = self._paired(part, output)
        return [case for case in cases if not case.result.skipped][:1] or cases

    def _each_alone(self, part: Part) -> list[AuditCase]:
        """One function that breaks the optimizer must not hide the others. Empty if none does."""
        from hloeval.programs.load import as_written

        command, empty = self.test.run.command, _EMPTY_HLO if self.test.is_hlo else _EMPTY_MODULE
        if not isinstance(self._printed(command, empty), str):  # the flags are at fault
            return []
        written = [(ref, as_written(ref, self.method.load) or "") for ref in part.programs]
        outputs = [(Part(text, (ref,)), self._printed(command, text)) for ref, text in written]
        if all(isinstance(output, str) for _, output in outputs):
            return []
        return [case for alone, output in outputs for case in self._paired(alone, output)]

    def _paired(self, part: Part, output: str | Breakdown) -> list[AuditCase]:
        try:
            before = self._functions(self._lowered(part.text, "the input"))
            if isinstance(output, str):
                after = self._functions(self._lowered(output, "the optimizer's output"))
        except Skipped as skip:
            if isinstance(output, str) or not _is_abnormal(output):
                return [self._skip(ref, skip.cause, skip.detail) for ref in part.programs]
            return [self._broken(part.programs[0], output)]
        except (PassError, WorkerFailure) as failure:
            return [self._broken(part.programs[0], failure, "--lower: ")]
        # Modules of one file often use one name, so the n-th of a name goes with the n-th.
        own = self._functions(part.text)
        cases = []
        for ref in part.programs:
            name = str(ref.entry)
            position = [line for line, _ in own[name]].index(ref.line or 0)
            if len(before[name]) != len(own[name]):
                cases.append(self._skip(ref, "lowering failed", f"--lower removed @{name}"))
                continue
            candidate: str | Exception
            if not isinstance(output, str):
                candidate = output
            elif len(after[name]) == len(own[name]):
                candidate = after[name][position][1]
            elif self.test.is_hlo:  # such a tool also prints LLVM IR, PTX and buffer assignments
                candidate = Skipped("other dialect in the output", "it holds no such module of HLO")
            elif "module" in output or "func" in output:
                candidate = Skipped("function removed", f"the output has no func.func @{name}")
            else:
                candidate = PassError(NAME, None, "the command printed no module", "no output")
            cases.append(self._case(ref, before[name][position][1], candidate))
        return cases

    def _lowered(self, text: str, what: str) -> str:
        lowered = text if self.lower is None else self._printed(self.lower, text)
        if not isinstance(lowered, str):
            if _is_abnormal(lowered):
                raise lowered
            raise Skipped("lowering failed", f"--lower on {what}: {lowered.cause}")
        return lowered

    def _functions(self, text: str) -> dict[str, list[tuple[int, str]]]:
        """By name: each function's line, and the text that it needs."""
        found = defaultdict(list)
        try:
            for entry, _ in functions(text, self.test.file.label, self.method.load):
                line = text.count("\n", 0, entry.start) + 1
                found[str(entry.function)].append((line, excerpt(text, entry.part or ())))
        except UserError as error:
            raise Skipped("cannot be loaded", str(error)) from None
        return found

    def _case(self, ref: ProgramRef, before: str, after: str | Exception) -> AuditCase:
        job = self._job(ref)
        result, subject = job.blank_result(), None
        try:
            label = f"{ref.label} after --lower" if self.lower else ref.label
            subject, options = self.worker.call(_baseline, ref, before, label, self.method.load)
            job = replace(job, method=replace(job.method, load=options))
            result = replace(result, baseline=Side(ir=bounded_ir(subject.text)))
            if isinstance(after, Exception):
                raise after
            outcome = self.worker.call(_candidate, ref, after, subject, options)
        except Skipped as skip:
            if isinstance(after, Breakdown) and _is_abnormal(after):  # no input excuses that
                return AuditCase(job, failed(result, after, "pass"))
            return AuditCase(job, skipped(result, skip.cause, skip.detail))
        except Exception as error:
            if isinstance(error, WorkerFailure) and subject is None:
                return AuditCase(job, skipped(result, "cannot be loaded", str(error)))
            return AuditCase(job, failed(result, error, "pass"), subject)
        is_changed = bool(outcome.rewrites)
        result = replace(
            result,
            equivalence="inconclusive" if is_changed else "identical",
            proof=None if is_changed else "exact",
            rewrites=outcome.rewrites,
            notices=subject.notices,
            baseline=replace(result.baseline, ops=outcome.ops_before),
            candidate=Side(outcome.ops_after, ir=bounded_ir(outcome.text) if is_changed else None),
        )
        return (
            AuditCase(job, result, subject, outcome.text) if is_changed else AuditCase(job, result)
        )

    def _job(self, ref: ProgramRef) -> Job:
        return Job(ref, self.test.optimizer, self.method)

    def _broken(self, ref: ProgramRef, failure: Breakdown, tool: str = "") -> AuditCase:
        job = self._job(ref)
        result = failed(job.blank_result(), failure, "pass")
        return AuditCase(job, replace(result, message=tool + result.message))

    def _skip(self, ref: ProgramRef, cause: Skip, detail: str) -> AuditCase:
        job = self._job(ref)
        return AuditCase(job, skipped(job.blank_result(), cause, detail))


def _is_abnormal(failure: Breakdown) -> bool:
    """A crash or a hang, as against an error that the tool reports."""
    return isinstance(failure, WorkerFailure) or failure.kind == "crash"


# What follows runs in a worker.


def _run(command: Steps, module: str | Path) -> str:
    from hloeval.programs.load import text_printed

    with stage(REWRITING), temporary_folder() as folder:
        if isinstance(module, str) and is_hlo(module):  # XLA's tools go by the extension
            write_file(folder / "input.hlo", module.encode(errors="replace"))
            module = folder / "input.hlo"
        printed = command.run(module)
        try:
            return text_printed(printed, "its output")
        except UserError as error:
            raise unreadable(error) from None


def _baseline(
    ref: ProgramRef, text: str, label: str, options: LoadOptions
) -> tuple[Subject, LoadOptions]:
    """With the options that load it, which hold the sizes that its dynamic dimensions got."""
    from hloeval.programs.load import with_own_domains

    if ref.error is not None:
        raise UserError(ref.error)
    is_dynamic = "?" in text or "<*" in text
    *others, last = _DYNAMIC_SIZES if is_dynamic else _DYNAMIC_SIZES[:1]
    for sizes in (*others, last):
        options = replace(options, entry=ref.entry, dynamic_sizes=sizes)
        try:
            subject = _loaded(ref.name, text, label, options)
        except UserError as error:
            if sizes == last:
                cause: Skip = "other dialect" if _is_foreign(error) else "cannot be loaded"
                raise Skipped(cause, str(error)) from None
        else:
            break
    return with_own_domains(subject, ref, options), options


def _candidate(ref: ProgramRef, text: str, baseline: Subject, options: LoadOptions) -> Outcome:
    from hloeval.programs.files.refusal import InvalidIR

    try:
        candidate = _loaded(ref.name, text, "the output", options)
    except UserError as error:
        if isinstance(error.__cause__, InvalidIR):
            raise unreadable(error) from None
        cause: Skip = "other dialect in the output" if _is_foreign(error) else "cannot be loaded"
        raise Skipped(cause, str(error)) from None
    before, after = ([each.type for each in side.arguments] for side in (baseline, candidate))
    if before != after or baseline.results != candidate.results:
        which = "arguments" if before != after else "results"
        raise Skipped("signature changed", f"the {which} of @{ref.entry} have other types now")
    return outcome_of(baseline.text, candidate.text, 0)


def _loaded(name: str, text: str, label: str, options: LoadOptions) -> Subject:
    from hloeval.programs.callbacks import with_notice
    from hloeval.programs.load import load_text

    with stage(f"loading {label}"):
        return with_notice(replace(load_text(text, label, options), name=name))


def _is_foreign(error: UserError) -> bool:
    from hloeval.programs.files.refusal import ForeignOp

    return isinstance(error.__cause__, ForeignOp)
