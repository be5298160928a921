"""From what a Python caller has (a text, a path, a `Lowered`, a function) to a loaded program."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from reprlib import repr as short_repr
from typing import Any, TypeAlias

import jax
from jaxlib.mlir import ir

from hloeval.common.backends import compiler_options
from hloeval.common.dtypes import MLIR_NAMES
from hloeval.common.errors import UserError
from hloeval.evaluator.equivalence.npz import as_argument
from hloeval.evaluator.optimizers.optimizer import Optimizer
from hloeval.evaluator.task.job import Job, Method
from hloeval.evaluator.task.sweep import Sweep
from hloeval.evaluator.task.work import load_subject
from hloeval.programs import callbacks
from hloeval.programs.declare import Input, Program
from hloeval.programs.files.contents import module_refs
from hloeval.programs.find import find
from hloeval.programs.lower import lower
from hloeval.programs.python_file import source_file, users_code
from hloeval.programs.ref import ProgramRef
from hloeval.programs.subject import Argument, Subject, TensorType

ProgramLike: TypeAlias = (
    str | bytes | os.PathLike[str] | ir.Module | jax.stages.Lowered | Callable[..., Any]
)
Args: TypeAlias = Sequence[Any] | None


def loaded(
    program: ProgramLike, role: str, args: Args, optimizer: Optimizer, method: Method
) -> tuple[Job, Subject]:
    """`role`, such as "baseline", names a program that has no name of its own."""
    inputs = _as_tuple(args)
    if isinstance(program, jax.stages.Lowered):
        check = replace(method.check, xla_options=compiler_options(program))
        program, method = program.as_text(), replace(method, check=check)
    if isinstance(program, ir.Module):
        program = str(program.operation.get_asm(enable_debug_info=True))
    if isinstance(program, os.PathLike) or (isinstance(program, str) and _is_name(program)):
        ref = _only(find([os.fspath(program)], method.load), os.fspath(program))
        (job,) = Sweep(backends=(method.check.backend,)).jobs([ref], [optimizer], method)
    elif isinstance(program, str | bytes):
        data = program.encode(errors="replace") if isinstance(program, str) else program
        refs = module_refs(ProgramRef(role, "module", Path(role), data=data), method.load)
        job = Job(_only(refs, f"the {role}"), optimizer, method)
    elif callable(program):
        return _lowered(program, role, inputs, optimizer, method)
    else:
        raise UserError(
            f"the {role} must be StableHLO text, a path, an ir.Module, a jax.stages.Lowered, "
            f"or a JAX function with args, not {short_repr(program)}."
        )
    subject = load_subject(job)
    return job, subject if inputs is None else _with_args(subject, inputs)


def _as_tuple(args: Any) -> tuple[Any, ...] | None:
    if args is None or isinstance(args, tuple | list):
        return None if args is None else tuple(args)
    if isinstance(args, Input) or hasattr(args, "shape"):
        return (args,)
    raise UserError(f"args takes a tuple of the arguments, as in (x, y), not {short_repr(args)}.")


def _is_name(text: str) -> bool:
    """Of a file or a built-in program. Any module has a brace, and a cut one a function."""
    return bool(text.strip()) and not any(mark in text for mark in ("\n", "{", "func.func"))


def _only(refs: list[ProgramRef], name: str) -> ProgramRef:
    """Of a module with several uncalled functions, `@main` is meant."""
    chosen = refs if len(refs) == 1 else [ref for ref in refs if ref.entry == "main"]
    if len(chosen) != 1:
        names = ", ".join(ref.name for ref in refs[:8]) + (", ..." if len(refs) > 8 else "")
        raise UserError(
            f"{name} holds {len(refs)} programs ({names}). Give one; entry= chooses a function."
        )
    return chosen[0]


def _lowered(
    function: Callable[..., Any],
    role: str,
    inputs: tuple[Any, ...] | None,
    optimizer: Optimizer,
    method: Method,
) -> tuple[Job, Subject]:
    name = getattr(function, "__name__", role).replace("<lambda>", role)
    if inputs is None:
        raise UserError(f"{name} is a function, so it needs its arguments: give args=(x, y).")
    declared = Program(name, function, inputs, x64=jax.config.values["jax_enable_x64"])
    # With locations, a wrong rewrite is reported at its line of the function's source.
    load = replace(method.load, locations=method.load.runnable)
    with users_code(name, f"lowering {name}", source_file(declared)):
        subject = lower(declared, name, "primal", None, load.locations, load.backend)
    job = Job(ProgramRef(name, "python"), optimizer, replace(method, load=load))
    return job, callbacks.with_notice(subject)


def _with_args(subject: Subject, inputs: tuple[Any, ...]) -> Subject:
    """A module has its types already. `inputs` add examples and domains to them."""
    with users_code("args", "reading them"):
        given = Program(subject.name, print, inputs, x64=True).at_size(None)[1]
    arguments = list(subject.arguments)
    places = [k for k, argument in enumerate(arguments) if not argument.type.token]
    if len(given) != len(places):
        raise UserError(
            f"args holds {len(given)} arrays, and {subject.name} takes {len(places)}. "
            "jax.jit leaves out the arguments that a function does not use, unless keep_unused."
        )
    for number, (place, argument) in enumerate(zip(places, given, strict=True)):
        arguments[place] = _fitted(argument, arguments[place].type, f"args: array {number}")
    return replace(subject, arguments=tuple(arguments), expected=())


def _fitted(given: Argument, wanted: TensorType, where: str) -> Argument:
    if given.type == wanted:
        return given
    if given.example is not None:
        return Argument(wanted, example=as_argument(given.example, wanted, where))
    has, takes = (f"{MLIR_NAMES[t.dtype]}{list(t.shape)}" for t in (given.type, wanted))
    raise UserError(f"{where} is {has}, and its argument {takes}.")
