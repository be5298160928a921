"""A module in which a triangular system without a finite solution gives NaN throughout.

What a singular system gives is not defined, and XLA picks its method by the size of the batch.
"""

from jaxlib.mlir import ir
from jaxlib.mlir.dialects import stablehlo

from hloeval.common.modules import flattened, make, replace_op, statements, text_of

SOLVE = "stablehlo.triangular_solve"


def with_failed_solves_as_nan(text: str) -> str | None:
    with flattened(text) as main:
        for op in [op for op in statements(main) if op.name == SOLVE]:
            with ir.InsertionPoint(op):
                result = solved = op.clone().result
                for matrices in (*op.operands, solved):
                    result = make("subtract", result.type, result, _nan_or_zero(matrices, solved))
            replace_op(op, [result])
        return text_of(main)


def _nan_or_zero(matrices: ir.Value, like: ir.Value) -> ir.Value:
    """NaN wherever the matrix of the same batch holds anything that is not finite."""
    *batch, row, column = range(matrices.type.rank)
    zeros = make("subtract", matrices.type, matrices, matrices)
    total = make(
        "dot_general",
        ir.RankedTensorType.get(matrices.type.shape[:-2], matrices.type.element_type),
        zeros,
        zeros,
        dot_dimension_numbers=stablehlo.DotDimensionNumbers.get(
            batch, batch, [row, column], [row, column]
        ),
    )
    dims = ir.DenseI64ArrayAttr.get(batch)
    return make("broadcast_in_dim", like.type, total, broadcast_dimensions=dims)
