"""Asks XLA how it takes an option, and another environment what it holds. Runs in a worker."""

import re
from collections.abc import Mapping

from hloeval.common.errors import UserError, unknown_name
from hloeval.evaluator.runtime.errors import BackendError, WorkerFailure
from hloeval.evaluator.runtime.executable import Executable
from hloeval.evaluator.runtime.inside import stage, temporary_folder
from hloeval.evaluator.runtime.served import fresh_server
from hloeval.evaluator.runtime.stages import Role
from hloeval.evaluator.runtime.xla_options import (
    DISABLED,
    PASS_LISTS,
    Compiler,
    XlaValue,
    inherited_flags,
    passes_in,
    without_passes,
)
from hloeval.evaluator.xla.option_syntax import readings

_MODULE = """func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %0 = stablehlo.add %x, %x : tensor<4xf32>
  return %0 : tensor<4xf32>
}"""
_READ_AT_START = ("xla_force_host_platform_device_count",)
"""A compilation accepts these, but by then the backend has read them from XLA_FLAGS."""
_REFUSAL = re.compile("No such compile option|While setting option")
_AFTER = re.compile(r"\.\d{4,}\.[^.]+\.after_(.+?)\.before_")


def compiler_with(given: Mapping[str, str], backend: str) -> Compiler:
    """Compile options where XLA takes them, and XLA_FLAGS for the rest. Raises UserError."""
    options: dict[str, XlaValue] = {}
    flags: dict[str, str] = {}
    for name, value in given.items():
        if f"--{name}={value}".lower() in inherited_flags().lower().split():
            raise UserError(
                f"XLA_FLAGS sets {name} already, so both sides would have it. Unset it."
            )
        with stage(f"trying the option {name}"):
            if name in PASS_LISTS:
                options[name] = value
            elif (typed := _as_compile_option(name, value, backend)) is not None:
                options[name] = typed
            else:
                flags[name] = value
                _check_flag(name, value, backend)
    others = {name: value for name, value in options.items() if name not in PASS_LISTS}
    for name in options.keys() & PASS_LISTS:
        with stage(f"trying the option {name}"):
            _check_passes(passes_in(given[name]), others, backend)
    compiler = Compiler(tuple(options.items()), tuple(flags.items()))
    return without_passes(compiler, []) if DISABLED in options else compiler


def versions_in(python: str, backend: str) -> dict[str, str]:
    """Of Python and the libraries. Raises UserError unless it can compile for this backend."""
    try:
        return fresh_server(Compiler(python=python), backend, Role.BASELINE).versions
    except OSError as error:
        cause = error.strerror
    except WorkerFailure as failure:
        cause = failure.cause
    raise UserError(f"--against {python}: {cause}. Give the Python of an environment with jax.")


def _as_compile_option(name: str, value: str, backend: str) -> XlaValue | None:
    for reading in () if name in _READ_AT_START else readings(value):
        try:
            Executable(_MODULE, backend, **{name: reading})
        except TypeError:  # from the few options that JAX sets itself
            continue
        except BackendError as error:
            if _REFUSAL.search(str(error)):
                continue
        return reading
    return None


def _check_flag(name: str, value: str, backend: str) -> None:
    try:
        fresh_server(Compiler(flags=((name, value),)), backend, Role.CANDIDATE)
    except WorkerFailure as failure:
        if "Unknown flag" in failure.cause:
            raise UserError(f"--option {name}: this XLA has no such option.") from None
        words = failure.cause.partition(": ")[2] or failure.cause
        raise UserError(
            f"--option {name}: XLA does not take the value {value!r}: {words}"
        ) from None


def _check_passes(names: list[str], options: dict[str, XlaValue], backend: str) -> None:
    """XLA ignores a name that it does not know. A name counts if XLA runs a pass of that name, or
    runs fewer for it, as for a pipeline."""
    everything = _passes_run(options | {DISABLED: ""}, backend)
    known = set(everything) - {"pipeline-start"}
    for name in names:
        try:
            if name in known or len(_passes_run(options | {DISABLED: name}, backend)) != len(
                everything
            ):
                continue
        except BackendError:  # so the name did switch something off
            continue
        raise unknown_name("XLA pass", name, known, "evaluate xla PROGRAM --ablate")


def _passes_run(options: dict[str, XlaValue], backend: str) -> list[str]:
    with temporary_folder() as folder:
        dumping = {"xla_dump_to": str(folder), "xla_dump_hlo_pass_re": ".+"}
        Executable(_MODULE, backend, **(options | dumping))
        found = (_AFTER.search(path.name) for path in folder.iterdir())
        return [each[1] for each in found if each]
