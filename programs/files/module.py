"""From the content of a file to a plain module with one public function, `@main`."""

import re
import time
from dataclasses import replace

from jaxlib.mlir import ir

from hloeval.common.dtypes import Array
from hloeval.common.errors import UserError
from hloeval.ir.context import context_for
from hloeval.ir.raw import functions_of
from hloeval.programs.files import binary, hlo, lexical, tidy, weights
from hloeval.programs.files.checks import Lifted, lift_checks, with_checks_as_calls
from hloeval.programs.files.contents import programs_of
from hloeval.programs.files.decode import decode, is_binary_module, is_hlo
from hloeval.programs.files.fixed_arguments import lift_weights
from hloeval.programs.files.parse import first_complaint, parse
from hloeval.programs.files.proto import hlo_module_in
from hloeval.programs.files.quantized import QUANTIZED, parse_quantized
from hloeval.programs.files.refusal import Refusal
from hloeval.programs.files.shape_ops import computes_shapes
from hloeval.programs.files.shapes import make_static
from hloeval.programs.files.vet import vet_calls, vet_ops
from hloeval.programs.ref import LoadOptions, ProgramRef
from hloeval.programs.signature import signature
from hloeval.programs.subject import Argument, Step, Subject

_DYNAMIC = re.compile(r"tensor<(?:\d+x)*+[?*]")


def load_module(ref: ProgramRef, data: bytes, label: str, options: LoadOptions) -> Subject:
    start, is_converted = time.perf_counter(), is_binary_module(data)
    notices: list[str] = []
    try:
        if is_converted:
            text, notices = binary.as_text(data, options.backend)
            text = weights.with_marks(data := text.encode()).decode()
        elif is_hlo(text := _text_of(data, label)):
            text = lexical.excerpt(text, ref.part) if ref.part else text
            text, ref = hlo.as_stablehlo(text, label, options), replace(ref, part=None)
            is_converted = True
        entry, text, left_out = _chosen(ref, text, label, options)
        notices += left_out
        source = f"{label} as StableHLO" if is_converted else label  # whose lines those are
        text = _parsable(text, label, options)
        lifts = options.lifts_weights and "check.expect" not in text  # a test has its own arguments
        text, taken = weights.taken_out(text, data) if lifts else (text, [])
        text = weights.restored(text, data)
        with context_for(text, allows_unregistered=True):  # so as to drop them, or name them
            subject = _load(ref.name, entry, text, source, options, taken)
    except Refusal as refusal:
        line = f":{refusal.line}" if refusal.line and not is_converted else ""
        raise UserError(f"{label}{line}: {refusal}") from refusal
    phases = (Step("parse", time.perf_counter() - start),)
    return replace(subject, notices=(*notices, *subject.notices), phases=phases)


def _text_of(data: bytes, label: str) -> str:
    module = hlo_module_in(data)
    return decode(data, label) if module is None else hlo.proto_as_text(module)


def _chosen(
    ref: ProgramRef, text: str, label: str, options: LoadOptions
) -> tuple[str | None, str, list[str]]:
    """The entry function, the text that it needs, and notices."""
    if ref.part is not None:
        return ref.entry, lexical.excerpt(text, ref.part), []
    first, *others = programs_of(text, label, replace(options, entry=ref.entry or options.entry))
    names = ", ".join(f"@{entry.function}" for entry in others[:8] if entry.function)
    if first.function is None:  # text that is no module: the parser says what is wrong with it
        names = ""
    if names and (first.function != "main" or others[-1].module != first.module):
        raise UserError(
            f"{label}: there are several programs, @{first.function}, {names}. Keep one."
        )
    notices = [f"left out {names}; --entry chooses another function"] if names else []
    return first.function, lexical.excerpt(text, first.part or ()), notices


def _parsable(text: str, label: str, options: LoadOptions) -> str:
    text = lexical.without_locations(text)
    lexical.check_nesting(text, label, options.max_nesting)
    text = lexical.with_stablehlo_names(lexical.with_resources_inlined(text))
    return with_checks_as_calls(text)


def _load(
    name: str, entry: str | None, text: str, label: str, options: LoadOptions, taken: list[Array]
) -> Subject:
    try:
        is_quantized = QUANTIZED in text
        module = parse_quantized(text) if is_quantized else parse(text)
        notices = ["quantized types became integer arithmetic"] if is_quantized else []
        notices += tidy.drop_foreign_attributes(module, text) + tidy.drop_sharding(module, text)
        tidy.make_main(module, _entry(module, entry or options.entry))
        vet_calls(module, options)
        fixed = lift_weights(module, taken) if taken else []
        module = tidy.with_stablehlo_ops(module, text)
        notices += tidy.flatten_tuples(module)
        if _DYNAMIC.search(text) or computes_shapes(text):
            make_static(module, options)
        vet_ops(module, options)
        has_checks = options.runnable and "check." in text
        lifted = lift_checks(module, options.lifts_inputs) if has_checks else Lifted()
        module.operation.verify()
    except ir.MLIRError as error:
        line, cause = first_complaint(error)
        raise Refusal(line, f"invalid IR: {cause}. Export the module as plain StableHLO.") from None
    try:
        types, results = signature(module)
    except UserError as error:
        raise Refusal(functions_of(module)["main"], str(error)) from None
    examples = lifted.examples or [None] * (len(types) - len(fixed))
    arguments = [Argument(type_, example=x) for type_, x in zip(types, examples, strict=False)]
    arguments += [
        Argument(t, None, x, True) for t, x in zip(types[len(examples) :], fixed, strict=True)
    ]
    if fixed:
        notices.append(f"{len(fixed)} large constants became arguments, and keep their values")
    return Subject(
        name,
        _printed(module, label if options.locations else None),
        tuple(arguments),
        results,
        expected=lifted.expected,
        notices=(*notices, *lifted.notices),
    )


def _entry(module: ir.Module, wanted: str | None) -> str:
    functions = functions_of(module)
    if wanted in functions:
        return wanted
    if not functions:
        raise Refusal(1, "the module holds no function. Give one with a func.func.")
    return "main" if "main" in functions else next(iter(functions))


def _printed(module: ir.Module, file: str | None) -> str:
    if file is None:
        return str(module.operation.get_asm(assume_verified=True))
    text = str(module.operation.get_asm(assume_verified=True, enable_debug_info=True))
    return text.replace('loc("-":', f"loc({ir.StringAttr.get(file.encode(errors='replace'))}:")
