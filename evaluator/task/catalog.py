"""From the names on a command line to programs and pipelines, before any work starts.

Resolving a name can run a user's code and needs JAX, so a worker does it.
"""

from collections.abc import Sequence
from pathlib import Path

from hloeval.common.errors import UserError
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.results.files import is_stream
from hloeval.evaluator.runtime.errors import WorkerFailure
from hloeval.evaluator.runtime.inside import stage
from hloeval.evaluator.runtime.worker import Worker
from hloeval.programs.find import find, registered
from hloeval.programs.ref import LoadOptions, ProgramRef


def prepare(
    worker: Worker,
    specs: Sequence[str],
    optimizers: Sequence[Optimizer],
    options: LoadOptions | None = None,
    backends: Sequence[str] = (),
) -> tuple[list[ProgramRef], list[Optimizer]]:
    """The programs, and the optimizers with their pipelines spelt canonically.

    Without `specs`, the programs that concern the passes. Raises UserError for a broken plugin,
    an unknown name, or one of `backends` that this machine lacks.
    """
    streams = [spec for spec in specs if is_stream(Path(spec))]  # only this process has them
    others = [spec for spec in specs if spec not in streams] if specs else None
    piped = find(streams, options)
    try:
        refs, optimizers = worker.call(_resolve, others, optimizers, options, backends)
    except WorkerFailure as failure:
        raise UserError(f"{failure}\nMend the plugin or the program file.") from None
    return piped + refs, optimizers


def _resolve(
    specs: Sequence[str] | None,
    optimizers: Sequence[Optimizer],
    options: LoadOptions | None,
    backends: Sequence[str],
) -> tuple[list[ProgramRef], list[Optimizer]]:
    from hloeval.evaluator.optimizers.plugins import load_plugins
    from hloeval.evaluator.runtime.executable import client_for

    for backend in backends:
        client_for(backend)
    load_plugins()
    for path in dict.fromkeys(path for optimizer in optimizers for path in optimizer.plugins):
        with stage(f"loading the plugin {path}"):
            load_plugins([path])
    distinct = list({each.label: each for each in (x.checked() for x in optimizers)}.values())
    with stage("finding the programs"):
        if specs is not None:
            return find(specs, options), distinct
        names = [tuple(own.pass_names) if (own := each.passes()) else () for each in distinct]
        concerned = {ref.name for each in names for ref in registered(each)}
        return [ref for ref in registered() if ref.name in concerned], distinct
