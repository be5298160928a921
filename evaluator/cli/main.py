"""The entry point. A command's module imports what is slow inside its function `command`."""

import os
import signal
import sys
from collections.abc import Sequence
from difflib import get_close_matches
from importlib import import_module
from types import FrameType

from cyclopts import App, ArgumentCollection, CycloptsError, Parameter

from hloeval.common.errors import UnknownName, UserError, unknown_name
from hloeval.evaluator.cli.configuration import configure
from hloeval.evaluator.cli.streams import guard_standard_streams
from hloeval.evaluator.results.records import Status
from hloeval.evaluator.runtime.errors import WorkerFailure

COMMANDS = (
    *("run", "opt", "diff", "audit", "xla", "verify", "fuzz", "shrink", "gate"),
    *("compare", "report", "list", "calibrate"),
)
"""Each is a module of this package."""
_HELP = """Is a StableHLO rewrite right, and is it worth it?

Without a command, `run` is meant. `evaluate run --help` lists all its options.

  evaluate --pass reduce_slice_fusion
  evaluate --plugin mine.py --pass my_pass --no-timing
  evaluate modules/ --opt-cmd 'stablehlo-opt --cse' --json results.json
  evaluate opt model.mlir --pipeline while_noop,loop_to_batch --explain
  evaluate audit test/ --tool my-opt=build/bin/my-opt
  evaluate verify --plugin my_rules.py
  evaluate xla model.mlir
  evaluate gate --baseline origin/main
"""
_STATUSES = "Exit status: 0 nothing wrong, 1 a finding, 2 bad usage or input, 3 could not decide."


def main() -> int:
    signal.signal(signal.SIGTERM, _terminate)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, _terminate)
    guard_standard_streams()
    try:
        status = evaluate(sys.argv[1:])
        sys.stdout.flush()
    except KeyboardInterrupt:
        _complain("interrupted")
        return 128 + signal.SIGINT
    except UserError as error:  # the last of the output could not be written
        _complain(str(error))
        return Status.USAGE
    except BrokenPipeError:  # as in `evaluate list | head`
        return 128 + signal.SIGPIPE
    except Exception:  # Python's own status for this is 1, which would claim a finding
        sys.excepthook(*sys.exc_info())  # type: ignore[arg-type]
        _complain("this is a fault of hloeval itself. Please report it.")
        return Status.UNDECIDED
    return status


def evaluate(arguments: Sequence[str]) -> int:
    """Run one command line in this process, and return its exit status."""
    tokens = list(arguments)
    if not tokens or tokens[0] not in (*COMMANDS, "--help", "-h", "--version"):
        tokens.insert(0, "run")
    try:
        return int(application(tokens[:1] if tokens[0] in COMMANDS else COMMANDS)(tokens) or 0)
    except (UserError, CycloptsError) as error:
        _complain(f"{error}{_command_hint(error)}")
        return Status.USAGE
    except WorkerFailure as failure:
        _complain(str(failure))
        return Status.UNDECIDED


def application(names: Sequence[str] = COMMANDS) -> App:
    app = App(
        name="evaluate",
        help=_HELP,
        help_epilogue=_STATUSES,
        help_format="plaintext",
        version=_version,
        # A lone - names a standard stream. _check_hyphens refuses other values like it.
        default_parameter=Parameter(negative=(), allow_leading_hyphen=True, show_default=_shown),
        config=[_check_hyphens, _configure],
        exit_on_error=False,
        print_error=False,
        suppress_keyboard_interrupt=False,
        result_action="return_value",
    )
    for position, name in enumerate(names):
        command = import_module(f"{__package__}.{name}").command
        app.command(command, name=name, sort_key=position)
    return app


def _complain(message: str) -> None:
    from hloeval.evaluator.report.text import printable_lines

    print(f"evaluate: {printable_lines(message)}", file=sys.stderr)


def _command_hint(error: Exception) -> str:
    """A misspelt or misplaced command is taken for a program."""
    if not isinstance(error, UnknownName) or error.kind != "program":
        return ""
    near = get_close_matches(error.name, COMMANDS, 1, 0.75)
    return f"\nFor the command, begin with `evaluate {near[0]}`." if near else ""


def _check_hyphens(_: App, __: tuple[str, ...], arguments: ArgumentCollection) -> None:
    for argument in arguments:
        for token in argument.tokens:
            # XLA's own flags are values of --option.
            if token.keyword and token.value.startswith("--") and token.value[:6] != "--xla_":
                raise UserError(f"{token.keyword} needs a value, and {token.value} is an option.")
            is_option = not token.keyword and token.value.startswith("-") and token.value != "-"
            if is_option and not os.path.lexists(token.value):
                flags = [name for each in arguments for name in each.names if name[0] == "-"]
                raise unknown_name("option", token.value.partition("=")[0], flags, "--help")


def _configure(_: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
    configure(commands[0], arguments, _arguments_by_command)


def _arguments_by_command() -> dict[str, ArgumentCollection]:
    app = application()
    return {name: app[name].assemble_argument_collection() for name in COMMANDS}


def _shown(default: object) -> str | None:
    return str(default) if default or (default == 0 and default is not False) else None


def _version() -> str:
    from hloeval.evaluator.results.context import versions

    return ", ".join(f"{name} {version}" for name, version in sorted(versions().items()))


def _terminate(number: int, _: FrameType | None) -> None:
    sys.exit(128 + number)  # unwinds, so that workers end and temporary folders go
