"""`evaluate verify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from hloeval.evaluator.cli.options import CHECKING, Json, Plugins, WorkerFlags
from hloeval.evaluator.results.records import Document, Result, Status
from hloeval.evaluator.runtime import forkserver

if TYPE_CHECKING:
    from hloeval.evaluator.equivalence.options import CheckOptions


def command(
    *rules: Annotated[str, Parameter(name="RULES")],
    plugin: Plugins = (),
    assume: Annotated[tuple[str, ...], Parameter(group=CHECKING, metavar="NAME")] = (),
    failures: Annotated[Path, Parameter(group=CHECKING, metavar="DIR")] = Path("hloeval-failures"),
    json: Json = None,
    workers: WorkerFlags = WorkerFlags(),
) -> Status:
    """Prove rules for every rank, size, attribute and element type, or refute them.

    Args:
        rules: Rules, or passes that hold some. By default those of the plugins, or else hloeval's.
        assume: finite, in-bounds, no-wrap or no-signed-zeros, beside what a rule assumes itself.
        failures: Each refuted rule gets a folder here, with both modules, the inputs and a command.
    """
    forkserver.client()  # JAX loads there while this process imports the rest
    from hloeval.evaluator.cli.session import context_of, open_session
    from hloeval.evaluator.equivalence.options import CheckOptions, assumptions
    from hloeval.evaluator.report.progress import tracked
    from hloeval.evaluator.results.files import check_makeable
    from hloeval.evaluator.results.outputs import check_not_inputs
    from hloeval.evaluator.runtime.worker import Worker
    from hloeval.evaluator.task.recording import failed

    check_makeable(failures)
    check_not_inputs([json] if json else [], set(plugin))
    options = CheckOptions(assume=assumptions(assume))

    def verify(worker: Worker, name: str) -> Result:
        try:
            return worker.call(_verified, name, plugin, options, failures)
        except Exception as error:
            return failed(Result(name, "verify", "cpu", "primal", family="rules"), error, "run")

    with open_session(workers, json) as session:
        with session.local.borrowed() as worker:
            names = worker.call(_names, rules, plugin)
        done = dict(tracked(session.local.map(verify, names), len(names), "Verifying"))
        document = Document(context_of("verify", 0), tuple(done[name] for name in names))
        return session.conclude(document, saves=True)


def _names(rules: tuple[str, ...], plugins: tuple[Path, ...]) -> list[str]:
    from hloeval.evaluator.verify.results import rules_named

    return list(rules_named(rules, plugins))


def _verified(
    name: str, plugins: tuple[Path, ...], options: "CheckOptions", failures: Path
) -> Result:
    from hloeval.evaluator.equivalence.check import check
    from hloeval.evaluator.verify.results import result_of, rules_named

    return result_of(rules_named((name,), plugins)[name], options, check, failures, plugins)
