"""The parts of an evaluation that run inside a worker. Each imports JAX there, not here."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.optimizers.optimizer import rewritten
from hloeval.evaluator.optimizers.passes import Passes
from hloeval.evaluator.results.records import Kernel, Phase
from hloeval.evaluator.runtime.inside import stage
from hloeval.evaluator.runtime.xla_options import Compiler
from hloeval.evaluator.task.job import Job
from hloeval.evaluator.timing.kernel_groups import Grouping
from hloeval.evaluator.timing.plan import Plan, Replica
from hloeval.passes.outcome import Outcome
from hloeval.programs.subject import Subject


def load_subject(job: Job) -> Subject:
    from hloeval.evaluator.optimizers.plugins import load_plugins
    from hloeval.programs.load import load

    load_plugins(job.optimizer.plugins)
    with stage(f"loading {job.ref.path or job.ref.name}"):
        subject = load(job.ref, job.mode, job.size, job.method.load)
    return _with_example(subject, job.example) if job.example else subject


def _with_example(subject: Subject, path: Path) -> Subject:
    """The values that a test file expects belong to its own example, so that one stays."""
    from hloeval.evaluator.equivalence.npz import read_inputs

    try:
        if subject.expected:
            raise UserError(f"{path}: the module brings its own example.")
        pairs = zip(subject.arguments, read_inputs(path, subject), strict=True)
    except UserError as error:
        return replace(subject, notices=(*subject.notices, f"the example is ignored: {error}"))
    return replace(subject, arguments=tuple(replace(a, example=array) for a, array in pairs))


def load_candidate(job: Job, subject: Subject) -> tuple[Subject, Outcome]:
    """The given candidate, as if a pipeline had made it. The subject gains its weights."""
    from hloeval.programs.files.fixed_arguments import with_same_weights

    assert job.candidate is not None
    other = load_subject(Job(job.candidate, job.optimizer, job.method, job.mode, job.size))
    subject, text = with_same_weights(subject, other)
    return subject, Outcome(text, count_ops(subject.text), count_ops(text))


def device_kind(backend: str) -> str:
    from hloeval.evaluator.runtime.executable import client_for

    return str(client_for(backend).devices()[0].device_kind)


def probe_xla(
    options: dict[str, str], python: str | None, backend: str
) -> tuple[Compiler, dict[str, str]]:
    """XLA with these options, and the versions in the other environment."""
    from hloeval.evaluator.xla import probes

    compiler = probes.compiler_with(options, backend)
    return compiler, probes.versions_in(python, backend) if python else {}


def tune(job: Job, subject: Subject) -> Outcome:
    from hloeval.evaluator.tuning.tuned import tuned

    assert job.method.tune is not None and isinstance(job.optimizer, Passes)
    with stage("tuning", timeout=120 + job.method.tune):
        return tuned(subject, job.optimizer, job.method.check, job.method.tune)


def count_ops(text: str) -> int:
    from hloeval.ir import raw

    return raw.count_ops(text)


def share_compilations(is_wanted: bool) -> None:
    from hloeval.evaluator.runtime import executable

    (executable.share_compilations if is_wanted else executable.stop_sharing)()


def time_pair(
    subject: Subject,
    texts: tuple[str, str],
    options: CheckOptions,
    plan: Plan,
    compilers: tuple[Compiler, Compiler] | None = None,
) -> list[Replica]:
    from hloeval.evaluator.equivalence.sampling.inputs import timing_inputs
    from hloeval.evaluator.timing.sampling import sample

    inputs = timing_inputs(subject, options)
    return sample(texts, inputs, options.backend, plan, compilers or options.compilers)


def time_phases(job: Job, subject: Subject) -> tuple[Phase, ...]:
    from hloeval.evaluator.equivalence.sampling.inputs import timing_inputs
    from hloeval.evaluator.timing.phases import measure_phases

    options = job.method.check
    inputs = timing_inputs(subject, options)
    rewrite = partial(rewritten, job.optimizer)
    return measure_phases(lambda: load_subject(job), rewrite, inputs, options.backend)


def time_kernels(
    subject: Subject, texts: tuple[str, str], options: CheckOptions, grouping: Grouping
) -> tuple[Kernel, ...]:
    from hloeval.evaluator.equivalence.sampling.inputs import timing_inputs
    from hloeval.evaluator.timing.kernels import profile_kernels

    return profile_kernels(texts, timing_inputs(subject, options), options.backend, grouping)
