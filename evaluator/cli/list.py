"""`evaluate list`."""

from typing import Literal

from hloeval.evaluator.cli.options import Json, Plugins
from hloeval.evaluator.results.records import Status

_FORMAT = 1
_PROGRAM_FIELDS = ("name", "family", "summary", "passes", "modes", "size", "sizes")


def command(
    *kinds: Literal["passes", "pipelines", "programs"], plugin: Plugins = (), json: Json = None
) -> Status:
    """List the passes with their patterns and options, the pipelines, and the programs.

    Args:
        kinds: List only these.
    """
    from dataclasses import asdict
    from json import dumps

    from hloeval.evaluator.report import listing
    from hloeval.evaluator.report.terminal import print_table
    from hloeval.evaluator.results.files import STANDARD, write_file
    from hloeval.evaluator.results.outputs import Kind, check_output
    from hloeval.evaluator.runtime.worker import Worker
    from hloeval.evaluator.task.inventory import inventory

    check_output(json or STANDARD, Kind.LISTING, plugin)
    with Worker() as worker:
        found = worker.call(inventory, plugin)
    tables = {
        "passes": listing.passes_table,
        "pipelines": listing.pipelines_table,
        "programs": listing.programs_table,
    }
    chosen = [kind for kind in tables if kind in kinds or not kinds]
    if json is not None:
        data = asdict(found)
        data["programs"] = [{key: ref[key] for key in _PROGRAM_FIELDS} for ref in data["programs"]]
        content = {"format": _FORMAT} | {kind: data[kind] for kind in chosen}
        write_file(json, dumps(content, indent=1) + "\n")
    if json != STANDARD:
        for kind in chosen:
            print_table(tables[kind](found))
            print()
    return Status.OK
