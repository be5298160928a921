"""The types of a module's `@main`."""

from jaxlib.mlir import ir

from hloeval.common.dtypes import DTYPES
from hloeval.common.errors import UserError
from hloeval.programs.subject import TensorType


def tensor_type(type_: ir.Type) -> TensorType:
    if str(type_) == "!stablehlo.token":
        return TensorType((0,), DTYPES["i1"], token=True)
    if not isinstance(type_, ir.RankedTensorType) or str(type_.element_type) not in DTYPES:
        raise UserError(f"the type {type_} cannot enter or leave a program. Use a plain tensor.")
    if not type_.has_static_shape:
        raise UserError(f"the type {type_} cannot enter or leave a program. Give it static sizes.")
    return TensorType(tuple(type_.shape), DTYPES[str(type_.element_type)])


def signature(module: ir.Module) -> tuple[tuple[TensorType, ...], tuple[TensorType, ...]]:
    """The types of the arguments, and of the results."""
    main = ir.SymbolTable(module.operation)["main"]
    function = main.attributes["function_type"].value
    return tuple(map(tensor_type, function.inputs)), tuple(map(tensor_type, function.results))
