"""Gives dynamic arguments the sizes of --shape, and the rest of the module those that follow."""

import re
from itertools import cycle

from jaxlib.mlir import ir

from hloeval.common.errors import UserError
from hloeval.ir.raw import body, functions_of, ops_by_name, target_of
from hloeval.programs.files.parse import first_complaint, run_passes
from hloeval.programs.files.refusal import Refusal
from hloeval.programs.files.shape_ops import fold_shape_ops
from hloeval.programs.ref import LoadOptions

_SHAPE = re.compile(
    r"(?:%?(?:arg)?(?P<position>\d{1,9})=)?(?:tensor<|[(\[])?"
    r"(?P<sizes>\d{1,18}(?:[x,]\d{1,18})*)(?:,|x[a-z][\w<>]*)?[)\]]?"
)
_REFINE = "stablehlo-refine-shapes,func.func(stablehlo-canonicalize-dynamism),symbol-dce"


def make_static(module: ir.Module, options: LoadOptions) -> None:
    main = functions_of(module)["main"]
    types = [argument.type for argument in body(main).arguments]
    dynamic = [k for k, type_ in enumerate(types) if _is_dynamic(type_)]
    given = _assigned(options.shapes, dynamic, len(types)) if dynamic else {}
    for k in dynamic:
        types[k] = _sized(main, k, types[k], given.get(k) or _filled(types[k], options))
    try:
        if dynamic:
            run_passes(module, f"stablehlo-refine-arguments{{types='{','.join(map(str, types))}'}}")
        fold_shape_ops(module)
        run_passes(module, _REFINE)
    except ir.MLIRError as error:
        line, cause = first_complaint(error)
        raise Refusal(line, f"the sizes do not fit: {cause}. Give others with --shape.") from None
    ops = ops_by_name(module.operation)
    for op in (op for found in ops.values() for op in found):
        if unknown := [value.type for value in op.results if _is_unbounded(value.type)]:
            raise Refusal(
                op,
                f"the size of {unknown[0]} does not follow from those of the arguments. "
                "Export the module with static shapes.",
            )
    for op in ops["stablehlo.custom_call"]:
        if target_of(op) == "shape_assertion":
            _hold(op)


def _filled(type_: ir.Type, options: LoadOptions) -> list[int] | None:
    """An unranked tensor becomes a matrix."""
    if not options.dynamic_sizes:
        return None
    known = type_.shape if type_.has_rank else [-1, -1]
    return [own if own >= 0 else size for own, size in zip(known, cycle(options.dynamic_sizes))]


def _is_dynamic(type_: ir.Type) -> bool:
    return isinstance(type_, ir.ShapedType) and not type_.has_static_shape


def _is_unbounded(type_: ir.Type) -> bool:
    """XLA runs a dynamic size that has a bound, by padding to it."""
    if not _is_dynamic(type_):
        return False
    found = re.search(r"bounds(?:<| = \[)([?\d, ]*)", str(type_))
    bounds = found[1].split(", ") if found else None
    return not bounds or any(s < 0 and b == "?" for s, b in zip(type_.shape, bounds, strict=True))


def _assigned(shapes: tuple[str, ...], dynamic: list[int], count: int) -> dict[int, list[int]]:
    """Shapes without a position go to the dynamic arguments in order; a single one, to all."""
    placed, in_order = {}, []
    for shape in shapes:
        if not (found := _SHAPE.fullmatch(shape.replace(" ", "").lower())):
            raise UserError(f"--shape {shape!r} is no shape. Write 4x8, or 1=4x8 for argument 1.")
        sizes = list(map(int, re.split("[x,]", found["sizes"])))
        if found["position"] is None:
            in_order.append(sizes)
        else:
            placed[int(found["position"])] = sizes
    open_ = [k for k in dynamic if k not in placed]
    if len(in_order) == count:
        open_ = list(range(count))
    elif len(in_order) == 1:
        in_order *= len(open_)
    if len(in_order) > len(open_) or any(k >= count for k in placed):
        raise Refusal(
            None,
            f"--shape names more arguments than there are. Give one shape for each dynamic "
            f"argument: {', '.join(map(str, dynamic))}.",
        )
    return dict(zip(open_, in_order, strict=False)) | placed


def _sized(main: ir.Operation, position: int, type_: ir.Type, sizes: list[int] | None) -> ir.Type:
    known = type_.shape if type_.has_rank else sizes or [-1]
    fits = all(have < 0 or have == size for have, size in zip(known, sizes or (), strict=False))
    if sizes and len(sizes) == len(known) and fits:
        return ir.RankedTensorType.get(sizes, type_.element_type, loc=main.location)
    example = "x".join(str(size if size >= 0 else 8) for size in known)
    fault = f"cannot be {'x'.join(map(str, sizes))}" if sizes else "has a dynamic shape"
    raise Refusal(
        main,
        f"argument {position}, {type_}, {fault}. "
        f"Give its sizes, as in --shape {position}={example}.",
    )


def _hold(assertion: ir.Operation) -> None:
    """`jax.export` asserts what it assumed of symbolic sizes. By now those are constants."""
    holds, *sizes = (
        value.owner.attributes["value"][0] if "value" in value.owner.attributes else "?"
        for value in assertion.operands
    )
    if not holds:
        message = assertion.attributes["error_message"].value.partition(" Please see")[0]
        cause = re.sub(r"\{(\d+)\}", lambda field: str(sizes[int(field[1])]), message)
        raise Refusal(assertion, f"{cause.rstrip('.')}. Give other sizes with --shape.")
    assertion.erase()
