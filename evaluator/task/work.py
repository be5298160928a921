"""The parts of an evaluation that run inside a worker. Each imports JAX there, not here."""

from hloeval.evaluator.equivalence.options import CheckOptions
from hloeval.evaluator.results.records import Kernel, Phase
from hloeval.evaluator.runtime.inside import stage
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
        return load(job.ref, job.mode, job.size, job.method.load)


def load_candidate(job: Job, baseline: str) -> Outcome:
    """The given candidate, as if a pipeline had made it."""
    assert job.candidate is not None
    text = load_subject(Job(job.candidate, job.optimizer, job.method, job.mode, job.size)).text
    return Outcome(text, count_ops(baseline), count_ops(text))


def device_kind(backend: str) -> str:
    from hloeval.evaluator.runtime.executable import client_for

    return str(client_for(backend).devices()[0].device_kind)


def tune(job: Job, subject: Subject) -> Outcome:
    from hloeval.evaluator.tuning.tuned import tuned

    assert job.method.tune is not None
    with stage("tuning", timeout=120 + job.method.tune):
        return tuned(subject, job.optimizer, job.method.check, job.method.tune)


def count_ops(text: str) -> int:
    from hloeval.common import modules

    return modules.count_ops(text)


def time_pair(
    subject: Subject, texts: tuple[str, str], options: CheckOptions, plan: Plan
) -> list[Replica]:
    from hloeval.evaluator.equivalence.sampling.inputs import timing_inputs
    from hloeval.evaluator.timing.sampling import sample

    return sample(texts, timing_inputs(subject, options), options.backend, plan)


def time_phases(job: Job, subject: Subject) -> tuple[Phase, ...]:
    from hloeval.evaluator.equivalence.sampling.inputs import timing_inputs
    from hloeval.evaluator.timing.phases import measure_phases

    options = job.method.check
    inputs = timing_inputs(subject, options)
    return measure_phases(lambda: load_subject(job), job.optimizer, inputs, options.backend)


def time_kernels(
    subject: Subject, texts: tuple[str, str], options: CheckOptions, grouping: Grouping
) -> tuple[Kernel, ...]:
    from hloeval.evaluator.equivalence.sampling.inputs import timing_inputs
    from hloeval.evaluator.timing.kernels import profile_kernels

    return profile_kernels(texts, timing_inputs(subject, options), options.backend, grouping)
