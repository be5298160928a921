"""Turns the weights that were taken out of a module's text into its last arguments."""

from collections.abc import Sequence
from dataclasses import replace

from jaxlib.mlir import ir

from hloeval.common.dtypes import Array
from hloeval.ir.raw import (
    body,
    functions_of,
    inline_calls,
    is_dense,
    ops_by_name,
    parsed,
    replace_op,
    set_signature,
    tensor,
)
from hloeval.programs.files.weights import RESOURCE
from hloeval.programs.subject import Argument, Subject


def lift_weights(module: ir.Module, weights: Sequence[Array]) -> list[Array]:
    """Gives the value of each new argument."""
    main, arguments = functions_of(module)["main"], {}
    inline_calls(module)
    for op in ops_by_name(main)["stablehlo.constant"]:
        if not is_dense(op, "value") and (found := RESOURCE.match(str(op.attributes["value"]))):
            if (number := int(found[1])) not in arguments:
                arguments[number] = body(main).add_argument(op.result.type, op.location)
            replace_op(op, [arguments[number]])
    set_signature(main)
    return [weights[number] for number in arguments]


def with_same_weights(baseline: Subject, candidate: Subject) -> tuple[Subject, str]:
    """Both modules with the weights of both as arguments. Equal ones are held once."""
    fixed = [each for each in baseline.arguments if each.is_fixed]
    own, places = len(fixed), []
    for argument in (each for each in candidate.arguments if each.is_fixed):
        same = (n for n, each in enumerate(fixed) if _have_same_bits(each, argument))
        places.append(place := next(same, len(fixed)))
        fixed += [argument] * (place == len(fixed))
    if not fixed:
        return baseline, candidate.text
    arguments = (*baseline.arguments, *fixed[own:])
    text = _taking(baseline.text, fixed, range(own))
    return replace(baseline, text=text, arguments=arguments), _taking(candidate.text, fixed, places)


def _have_same_bits(first: Argument, second: Argument) -> bool:
    assert first.example is not None and second.example is not None
    a, b = (each.reshape(-1).view("u1") for each in (first.example, second.example))
    return first.type == second.type and bool((a[:64] == b[:64]).all() and (a == b).all())


def _taking(text: str, fixed: Sequence[Argument], places: Sequence[int]) -> str:
    """`places` says which of `fixed` each of the module's last arguments is."""
    with parsed(text) as module:
        block = body(main := functions_of(module)["main"])
        first, here = len(block.arguments) - len(places), ir.Location.unknown()
        new = [block.add_argument(tensor(x.type.shape, x.type.dtype), here) for x in fixed]
        for place in places:
            block.arguments[first].replace_all_uses_with(new[place])
            block.erase_argument(first)
        set_signature(main)
        return str(module)
