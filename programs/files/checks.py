"""StableHLO's own tests: their `check.*` calls become expectations, their inputs arguments."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
from jaxlib.mlir import ir

from hloeval.common.dtypes import Array, kind_of
from hloeval.ir.context import inline_body
from hloeval.ir.raw import (
    body,
    functions_of,
    is_used,
    ops_by_name,
    replace_op,
    returned,
    set_signature,
    splat,
    target_of,
)
from hloeval.programs.files.lexical import COMMENT
from hloeval.programs.files.parse import run_passes
from hloeval.programs.files.refusal import Refusal
from hloeval.programs.subject import Expectation

Check = Literal["eq", "close", "almost_eq"]

_CHECKS: dict[str, tuple[Check, float]] = {
    "check.expect_eq": ("eq", 0),
    "check.expect_close": ("close", 3),
    "check.expect_almost_eq": ("almost_eq", 1e-3),
    "check.eq": ("almost_eq", 1e-4),  # in older files; it also returns whether it held
}
# As ops of the dialect `check`, rather than custom calls, the checks are stricter by default.
_OP_TOLERANCES = {"eq": "0", "close": "1", "almost_eq": "1e-4"}
_VALUE = r"%[\w$.\-]+(?:#\d+)?"
_CHECK_OP = re.compile(
    r'^[ \t]*+"?check\.expect_(?P<check>eq|close|almost_eq|all_true)(?:_const)?"?[\s(]++'
    rf"(?P<actual>{_VALUE})(?:\s*+,\s*+(?P<expected>{_VALUE}))?"
    r"(?P<rest>(?:dense<[^<>]*+>\s*+:\s*+|\s*+[,:](?:\s|//.*+)*+|\s*+\)|//.*+|[^\n])*+)",
    re.MULTILINE,
)
_TYPE = re.compile(r"tensor<(?:[^<>]|<\w+>)*+>")
_LITERAL = re.compile(r"dense<[^<>]*+>")
_TOLERANCE = re.compile(r"\b(?:tolerance|max_ulp_difference|atol)[\s=]+([\d.eE+\-]+)")
_RELATIVE_TOLERANCE = re.compile(r"\brtol[\s=]+([\d.eE+\-]+)")


def with_checks_as_calls(text: str) -> str:
    """jaxlib lacks the dialect `check`, so its ops cannot even be parsed. StableHLO's interpreter
    and IREE each have one. IREE's puts the operands in parentheses."""

    def as_call(op: re.Match[str]) -> str:
        check, rest = op["check"], re.sub(COMMENT, "", op["rest"])
        type_, literal = _TYPE.search(rest), _LITERAL.search(rest)
        if check == "all_true" and type_ and type_[0].endswith(("xi1>", "<i1>")):
            check, literal = "eq", _LITERAL.search("dense<true>")
        if type_ is None or check == "all_true" or not (literal or op["expected"]):
            return op[0]
        expected, made = op["expected"] or f"%expected.{op.start()}", ""
        if literal:
            made = f"{expected} = stablehlo.constant {literal[0]} : {type_[0]} "
        given, relative = _TOLERANCE.search(rest), _RELATIVE_TOLERANCE.search(rest)
        bounds = [
            given[1] if given else _OP_TOLERANCES[check],
            *(relative.groups() if relative else ()),
        ]
        call = (
            f"{made}stablehlo.custom_call @check.expect_{check}({op['actual']}, {expected}) "
            f'{{has_side_effect = true, backend_config = "{" ".join(bounds)}"}} '
            f": ({type_[0]}, {type_[0]}) -> ()"
        )
        return call + "\n" * (op[0].count("\n") - call.count("\n"))

    return _CHECK_OP.sub(as_call, text) if "check.expect_" in text else text


@dataclass(frozen=True)
class Lifted:
    examples: tuple[Array, ...] = ()
    expected: tuple[Expectation, ...] = ()
    notices: tuple[str, ...] = ()


def lift_checks(module: ir.Module, lifts_inputs: bool) -> Lifted:
    """Return what is checked, and take the inputs as arguments, so that XLA folds nothing away."""
    if not _checks_in(module.operation):
        return Lifted()
    main = functions_of(module)["main"]
    _inline_checking_calls(module, main)
    results = returned(body(main))
    checks: list[tuple[int, Check, float, float]] = []
    wanted = []
    calls = _checks_in(main)
    for call in calls:
        understood = _understood(call, main)
        if call.operands[0] not in results:
            results.append(call.operands[0])
        checks.append((results.index(call.operands[0]), *understood))
        wanted.append(call.operands[1])
    inputs = _inputs(main, wanted) if lifts_inputs and not body(main).arguments else []
    set_signature(main, [*results, *inputs, *wanted])
    for call in calls:
        with ir.InsertionPoint(call), call.location:
            replace_op(call, [splat("true", result.type) for result in call.results])
    both = returned(body(main))
    results, known = both[: len(results)], both[len(results) :]
    if body(main).arguments:
        set_signature(main, results)
        return Lifted(notices=("the checks were dropped: the file gives no argument values",))
    set_signature(main, known)
    values = _evaluated(module, main)
    set_signature(main, results)
    for value in inputs:
        value.replace_all_uses_with(body(main).add_argument(value.type, main.location))
    set_signature(main)
    _erase_unused(module, main)
    expected = (
        Expectation(result, value, check, tolerance + relative * _largest(value))
        if kind_of(value.dtype) in ("float", "complex")
        else Expectation(result, value, "eq")
        for (result, check, tolerance, relative), value in zip(
            checks, values[len(inputs) :], strict=True
        )
    )
    notices = ("rtol is taken of the largest expected element, not of each",)
    is_relative = any(relative for *_, relative in checks)
    return Lifted(tuple(values[: len(inputs)]), tuple(expected), notices if is_relative else ())


def _largest(values: Array) -> float:
    sizes = np.abs(values.astype(np.complex128))
    return float(sizes.max(initial=0, where=np.isfinite(sizes)))


def _checks_in(root: ir.Operation) -> list[ir.Operation]:
    calls = ops_by_name(root)["stablehlo.custom_call"]
    return [call for call in calls if target_of(call).startswith("check.")]


def _inline_checking_calls(module: ir.Module, main: ir.Operation) -> None:
    """Some files have a `main` that only calls each test."""
    functions = functions_of(module)
    callers = {name: ops_by_name(function)["func.call"] for name, function in functions.items()}
    checking = {name for name, function in functions.items() if _checks_in(function)}
    while more := {
        name
        for name, calls in callers.items()
        if name not in checking and any(_callee(call) in checking for call in calls)
    }:
        checking |= more
    while calls := [op for op in ops_by_name(main)["func.call"] if _callee(op) in checking]:
        for call in calls:
            with ir.InsertionPoint(call), call.location:
                replace_op(call, inline_body(functions[_callee(call)], list(call.operands)))
    run_passes(module, "symbol-dce")


def _callee(call: ir.Operation) -> str:
    return str(call.attributes["callee"].value)


def _understood(call: ir.Operation, main: ir.Operation) -> tuple[Check, float, float]:
    """The check, its tolerance, and a relative one that comes on top."""
    target, types = target_of(call), [value.type for value in call.operands]
    if target not in _CHECKS or len(types) != 2 or types[0] != types[1]:
        raise Refusal(
            call, f"unknown check {target!r}. Use one of {', '.join(_CHECKS)} on two equal types."
        )
    if call.parent != main:
        raise Refusal(call, f"{target} stands in a loop or branch. Check the result of that.")
    check, tolerance = _CHECKS[target]
    given = getattr(call.attributes.get("backend_config"), "value", "")
    try:
        absolute, _, relative = str(given).partition(" ")
        return check, float(absolute), float(relative or 0)
    except ValueError:
        return check, tolerance, 0


def _inputs(main: ir.Operation, wanted: list[ir.Value]) -> list[ir.Value]:
    """The results of `@inputs`; in a file without it, the constants that may take any value."""
    ops = [op.operation for op in body(main)]
    calls = [op for op in ops if op.name == "func.call" and not op.operands]
    if named := [value for op in calls if _callee(op) == "inputs" for value in op.results]:
        return named
    sources = calls + [op for op in ops if op.name == "stablehlo.constant"]
    return [
        value
        for op in sources
        for value in op.results
        if isinstance(value.type, ir.RankedTensorType)
        and value not in wanted
        and not any(_needs_constant(use.owner.operation, use.operand_number) for use in value.uses)
    ]


def _needs_constant(user: ir.Operation, operand: int) -> bool:
    """Shapes must be known, and a scatter's result is undefined for some indices."""
    name = user.name.removeprefix("stablehlo.")
    if name == "scatter":
        return operand == len(user.operands) // 2
    is_sized = "dynamic_" in name and name not in ("dynamic_slice", "dynamic_update_slice")
    return is_sized or name in ("rng", "set_dimension_size")


def _evaluated(module: ir.Module, main: ir.Operation) -> list[Array]:
    """The results of `main`. MLIR's bindings cannot read constants of every type; XLA can."""
    from jax.extend import backend

    client = backend.get_backend("cpu")
    try:
        options = backend.get_compile_options(1, 1)
        outputs = client.compile_and_load(str(module), client.devices()[:1], options).execute([])
        return [np.array(output) for output in outputs]
    except (RuntimeError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise Refusal(main, f"XLA cannot run this test: {cause}. Leave it out.") from None


def _erase_unused(module: ir.Module, main: ir.Operation) -> None:
    """What held the inputs and the expected values."""
    for op in [op.operation for op in body(main)]:
        is_source = op.name == "stablehlo.constant" or (
            op.name == "func.call" and _callee(op) in ("inputs", "expected")
        )
        if is_source and not any(map(is_used, op.results)):
            op.erase()
    run_passes(module, "symbol-dce")
