"""Keeps one platform's code of a module that `jax.export` made for several."""

from jaxlib.mlir import ir

from hloeval.ir.raw import body, functions_of, ops_by_name, replace_by_region, set_signature, splat
from hloeval.programs.files.parse import run_passes


def bind_platform(module: ir.Module, index: int) -> None:
    """Each function takes the platform's index first, and branches on it."""
    main = functions_of(module)["main"]
    for function in functions_of(module).values():
        if function == main or _takes_platform(function):
            block = body(function)
            with ir.InsertionPoint.at_block_begin(block), function.location:
                value = splat(str(index), block.arguments[0].type)
            block.arguments[0].replace_all_uses_with(value)
    body(main).erase_argument(0)
    set_signature(main)
    # The other branches hold custom calls that this backend does not know.
    while known := _case_with_known_index(module):
        replace_by_region(*known)
    run_passes(module, "symbol-dce")


def _takes_platform(function: ir.Operation) -> bool:
    attributes = function.attributes
    return "arg_attrs" in attributes and '"_platform_index"' in str(attributes["arg_attrs"][0])


def _case_with_known_index(module: ir.Module) -> tuple[ir.Operation, int] | None:
    for case in ops_by_name(module.operation)["stablehlo.case"]:
        value = case.operands[0]
        while isinstance(value, ir.OpResult) and value.owner.name == "stablehlo.convert":
            value = value.owner.operands[0]
        if isinstance(value, ir.OpResult) and value.owner.name == "stablehlo.constant":
            if not isinstance(value.type.element_type, ir.IntegerType):
                continue
            if 0 <= (index := int(value.owner.attributes["value"][0])) < len(case.regions):
                return case, index
    return None
