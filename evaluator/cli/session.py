"""What the commands that evaluate programs share: workers, progress, saving and printing."""

import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from hloeval.common.errors import UserError
from hloeval.evaluator.cli.configuration import find_configuration
from hloeval.evaluator.cli.listed import configured
from hloeval.evaluator.cli.options import CheckFlags, FileFlags, PassFlags, TimingFlags, WorkerFlags
from hloeval.evaluator.optimizers import prices
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.report.progress import tracked
from hloeval.evaluator.report.text import printable, program_name
from hloeval.evaluator.results.context import current_context
from hloeval.evaluator.results.files import STANDARD, check_makeable, claimed, is_stream
from hloeval.evaluator.results.outputs import Kind, check_not_inputs, check_output
from hloeval.evaluator.results.records import Context, Document, Key, Result, Status, worst
from hloeval.evaluator.runtime.executor import Executor, LocalExecutor, open_executor
from hloeval.evaluator.task import remote, steps, work
from hloeval.evaluator.task.catalog import prepare
from hloeval.evaluator.task.evaluation import Announce, Evaluation
from hloeval.evaluator.task.job import Job, Method
from hloeval.evaluator.task.resume import ResultFile
from hloeval.evaluator.task.sweep import Sweep


def method_of(
    files: FileFlags,
    checking: CheckFlags,
    timing: TimingFlags,
    strict_fp: bool = False,
    proof_only: bool = False,
) -> Method:
    check_makeable(checking.failures)
    if checking.inputs is not None and not checking.inputs.is_file():
        raise UserError(f"{checking.inputs}: no such file. --inputs takes a .npz file.")
    if proof_only and timing.always_time:
        raise UserError("--proof-only runs nothing, so it does not take --always-time.")
    check = replace(checking.options(strict_fp=strict_fp), proof_only=proof_only)
    plan = None if proof_only else timing.plan()
    return Method(files.load_options(), check, plan, timing.always_time, checking.failures)


def context_of(command: str, seed: int, *groups: Any, **flags: bool) -> Context:
    """The context, with the flags that differ from their defaults."""
    settings = {
        field.name: _plain(value)
        for group in groups
        for field in fields(group)
        if (value := getattr(group, field.name)) != field.default
    }
    settings |= {name: value for name, value in flags.items() if value}
    found = find_configuration()
    runs_passes = any(isinstance(group, PassFlags) and group.opt_cmd is None for group in groups)
    return replace(
        current_context(command, seed, settings),
        configuration=str(found.path) if found else None,
        prices=prices.all_stored() if runs_passes else None,
    )


def explain_context(context: Context) -> None:
    """Say what makes this machine choose or compile otherwise than a fresh installation."""
    notes = [
        f"the cost model uses the calibrated prices in {prices.path_for(backend)} for {backend}, "
        "not the shipped ones"
        for backend in context.prices or ()
    ]
    if context.xla_flags:
        notes.append(f"XLA_FLAGS is {context.xla_flags}, which the cost model knows nothing of")
    for note in notes:
        print(f"note: {printable(note)}.", file=sys.stderr)


def _plain(value: object) -> object:
    if isinstance(value, tuple):
        return [_plain(each) for each in value]
    return str(value) if isinstance(value, Path) else value


def inputs_of(jobs: Sequence[Job]) -> set[Path]:
    """The files that the jobs read."""
    return {
        path
        for job in jobs
        for ref in filter(None, (job.ref, job.candidate))
        for path in (ref.path, job.example, job.method.check.inputs, *job.optimizer.plugins)
        if path is not None
    }


class Session:
    def __init__(self, local: LocalExecutor, cluster: Executor | None, json: Path | None) -> None:
        self.local, self._cluster, self._json = local, cluster, json

    def jobs(
        self,
        specs: Sequence[str],
        optimizers: Sequence[Optimizer],
        method: Method,
        sweep: Sweep,
        compiles: bool = True,
    ) -> list[Job]:
        load = method.on(sweep.backends[0]).load
        backends = sweep.backends if compiles and self._cluster is None else ()
        self.local.run_on(backends)
        if self._cluster is not None:
            self._cluster.run_on(sweep.backends)
        with self.local.borrowed() as worker:
            refs, optimizers = prepare(worker, specs, optimizers, load, backends)
        if jobs := sweep.jobs(configured(refs), optimizers, method):
            check_not_inputs([self._json] if self._json else [], inputs_of(jobs))
            return jobs
        raise UserError(f"none of the programs has the mode {sweep.modes[0]}.")

    def evaluate(self, jobs: Sequence[Job], context: Context, resume: bool = False) -> Document:
        """Evaluate the jobs, saving each result as it arrives."""
        from hloeval.evaluator.report.terminal import print_dumps

        if resume and (self._json is None or is_stream(self._json)):
            raise UserError("--resume needs --json FILE, which holds the finished results.")
        context = self.with_devices(context, jobs)
        file = ResultFile(self._json, context, [job.key for job in jobs]) if self._json else None
        earlier = file.resume([job.blank_result() for job in jobs]) if file and resume else {}
        if file:
            digests = {key: result.digest for key, result in earlier.items()}
            jobs = [replace(job, resumes=digests.get(job.key, "")) for job in jobs]
        done: dict[Key, Result] = {}
        saving = threading.Lock()

        def save(result: Result) -> None:
            with saving:
                if file:
                    file.add(result)

        def announce(result: Result) -> None:
            """It has no digest yet, so --resume would do it again."""
            if not result.passed:
                line = f"{program_name(result.key)} is different: {result.message}"
                print(f"{printable(line)}. Looking for the cause.", file=sys.stderr, flush=True)
            save(result)

        try:
            for job, each in tracked(self._evaluations(jobs, announce), len(jobs), "Evaluating"):
                print_dumps(job.ref.name, each.dumps)
                is_kept = bool(job.resumes) and each.result.digest == job.resumes
                done[job.key] = earlier[job.key] if is_kept else each.result
                if not is_kept:
                    save(each.result)
        finally:
            with saving:
                if file:
                    file.close()
                file = None  # a worker's thread may announce one more
        if resume:
            kept = sum(result is earlier.get(key) for key, result in done.items())
            print(f"Resuming: {kept} of {len(jobs)} results were there.", file=sys.stderr)
        return Document(context, tuple(done[job.key] for job in jobs))

    def with_devices(self, context: Context, jobs: Sequence[Job]) -> Context:
        """Only a worker can ask what accelerators this machine has."""
        backends = set() if self._cluster else {job.key.backend for job in jobs} - {"cpu"}
        with self.local.borrowed() as worker:
            devices = {name: worker.call(work.device_kind, name) for name in sorted(backends)}
        return replace(context, hardware=replace(context.hardware, devices=devices))

    def _evaluations(
        self, jobs: Sequence[Job], announce: Announce
    ) -> Iterator[tuple[Job, Evaluation]]:
        if self._cluster is None:
            return self.local.map(partial(steps.evaluate, announce=announce), jobs)
        answers = self._cluster.map(remote.evaluate_remotely, jobs)
        return ((job, remote.localized_evaluation(job, answer)) for job, answer in answers)

    def conclude(self, document: Document, saves: bool = False, epilogue: str = "") -> Status:
        """Print the results, to standard error if standard output carries the records.

        A file that cannot be saved must not keep a finding from being seen.
        """
        from hloeval.evaluator.report.terminal import print_results

        statuses = [result.status for result in document.results]
        if all(result.skipped for result in document.results):
            statuses.append(Status.UNDECIDED)
        if saves and self._json is not None:
            statuses.append(save_results(self._json, document))
        is_taken = self._json == STANDARD or str(self._json) in ("/dev/stdout", "/dev/fd/1")
        with redirect_stdout(sys.stderr if is_taken else sys.stdout):
            print_results(document)
            if epilogue:
                print(epilogue)
        return worst(statuses)


def save_results(path: Path, document: Document) -> Status:
    from hloeval.evaluator.results.store import write_results

    try:
        write_results(path, document)
    except UserError as error:
        print(f"evaluate: {printable(str(error))}", file=sys.stderr)
        return Status.USAGE
    return Status.OK


@contextmanager
def results_claimed(json: Path | None) -> Iterator[None]:
    """Make sure of the --json file before any work, and keep other runs from it."""
    with ExitStack() as stack:
        if json is not None:
            check_output(json, Kind.RESULTS)
            stack.enter_context(claimed(json))
        yield


@contextmanager
def open_session(
    workers: WorkerFlags, json: Path | None = None, scheduler: str | None = None
) -> Iterator[Session]:
    with results_claimed(json), LocalExecutor(workers.jobs, workers.limits()) as local:
        if scheduler is None:
            yield Session(local, None, json)
        else:
            with open_executor(limits=workers.limits(), scheduler=scheduler) as cluster:
                yield Session(local, cluster, json)
