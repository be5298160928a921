"""Writes LAPACK's triangular solve out as a substitution, for a candidate that has done so.

LAPACK picks the order of its sums and quotients, so such a proof is `reordered` at best.
"""

from functools import partial, reduce

from jaxlib.mlir import ir

from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import Node, Op
from hloeval.evaluator.equivalence.proof.graph.source import Source

_TYPES = {"lapack_strsm_ffi": "float32", "lapack_dtrsm_ffi": "float64"}
_MOST_ROWS = 16
_CHOICES = {"side": "LR", "uplo": "LU", "trans_x": "NTC", "diag": "NU"}


def is_small_solve(op: Source) -> bool:
    if op.name != "custom_call" or len(op.operands) != 2 or len(op.types) != 1:
        return False
    (a, b), dtype = op.operands, _TYPES.get(op["call_target_name"].value)
    if not a.dtype.name == b.dtype.name == dtype or op.types[0] != (b.shape, b.dtype):
        return False
    if len(a.shape) != len(b.shape) or len(a.shape) < 2 or (letters := _letters(op)) is None:
        return False
    size = b.shape[-2 if letters["side"] == "L" else -1]
    fits = a.shape == (*b.shape[:-2], size, size) and size <= _MOST_ROWS
    return fits and b.size > 0 and _is_column_major(op, len(b.shape))


def written_out(g: Graph, op: Source) -> Node:
    """Of a call that `is_small_solve`."""
    (a, b), letters = op.operands, _letters(op)
    assert letters is not None
    *batch, down, across = range(len(b.shape))
    is_right, is_lower = letters["side"] == "R", letters["uplo"] == "L"
    turn = partial(g.transpose, order=[*batch, across, down])
    if is_right != (letters["trans_x"] != "N"):  # x @ a = b says that a.T @ x.T = b.T
        a, is_lower = turn(a), not is_lower
    b = turn(b) if is_right else b
    size, rows = b.shape[down], dict[int, Node]()
    shape = *b.shape[:down], 1, b.shape[across]

    def entry(i: int, j: int) -> Node:
        return g.slice(a, {down: range(i, i + 1), across: range(j, j + 1)})

    def times(factor: Node, row: Node) -> Node:
        return g.map("multiply", g.broadcast(factor, shape, range(len(shape))), row)

    for i in range(size) if is_lower else reversed(range(size)):
        rest = g.slice(b, {down: range(i, i + 1)})
        if terms := [times(entry(i, j), row) for j, row in rows.items()]:
            rest = g.map("add", rest, g.map("negate", reduce(partial(g.map, "add"), terms)))
        if letters["diag"] == "N":
            rest = times(g.map("divide", g.like(entry(i, i), 1), entry(i, i)), rest)
        rows[i] = rest
    x = g.node(Op.CONCATENATE, b.shape, b.dtype, [rows[i] for i in range(size)], down)
    return turn(x) if is_right else x


def _letters(op: Source) -> dict[str, str] | None:
    given = op["mhlo.backend_config"] if op.has("mhlo.backend_config") else None
    if not isinstance(given, ir.DictAttr) or len(given) != len(_CHOICES):
        return None
    codes = {name: given[name] for name in _CHOICES if name in given}
    letters = {
        name: letter
        for name, code in codes.items()
        for letter in _CHOICES[name]
        if isinstance(code, ir.IntegerAttr) and code.value == ord(letter)
    }
    return letters if len(letters) == len(_CHOICES) else None


def _is_column_major(op: Source, rank: int) -> bool:
    names, wanted = ("operand_layouts", "result_layouts"), [rank - 2, rank - 1]
    wanted += reversed(range(rank - 2))
    return all(map(op.has, names)) and all(
        list(map(int, ir.DenseIntElementsAttr(each))) == wanted for n in names for each in op[n]
    )
