"""Optimized HLO as HLO whose every op is one of StableHLO, and whose shapes have no layouts."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from hloeval.programs.files.hlo.bitcasts import bitcast
from hloeval.programs.files.hlo.builder import Builder
from hloeval.programs.files.hlo.custom_calls import backend_config, custom_call
from hloeval.programs.files.hlo.precision import MAY_MIX, in_one_precision
from hloeval.programs.files.hlo.syntax import (
    NAME,
    Computation,
    Instruction,
    Module,
    elements_of,
    integers,
    without_layouts,
)
from hloeval.programs.files.hlo.total_order import total_comparison
from hloeval.programs.files.refusal import Refusal

_CALLEES = frozenset(
    {"to_apply", "calls", "condition", "body", "select", "scatter", "called_computations"}
    | {"branch_computations", "true_computation", "false_computation"}
)
_HINTS = frozenset({"backend_config", "frontend_attributes", "origin", "sharding", "statistics"})
_COLLECTIVES = frozenset(
    {"all-gather", "all-reduce", "all-to-all", "ragged-all-to-all", "reduce-scatter"}
    | {"collective-broadcast", "collective-permute", "partition-id", "replica-id"}
)
_TRANSFERS = ("send-done", "recv-done")


def lowered(module: Module, trusts_trip_counts: bool) -> Module:
    return _Lowering(module, trusts_trip_counts).run()


class _Lowering:
    def __init__(self, module: Module, trusts_trip_counts: bool) -> None:
        self._module, self._trusts_trip_counts = module, trusts_trip_counts
        self._numbers = itertools.count()
        self._needed = {module.entry}
        self._made: list[Computation] = []
        """Each before those that it calls."""
        self._wrappers: list[Computation] = []
        """Those made for the computation at hand."""

    def run(self) -> Module:
        for name, computation in reversed(self._module.computations.items()):
            if name in self._needed:
                builder, self._wrappers = Builder(self._numbers), []
                root = self._inline(builder, computation, None)
                self._made += [builder.finish(name, root), *self._wrappers]
        computations = {each.name: each for each in reversed(self._made)}
        return replace(self._module, computations=computations)

    def _inline(
        self, builder: Builder, computation: Computation, arguments: Sequence[str] | None
    ) -> str:
        """Gives the root. Without arguments, the parameters stay."""
        instructions, values = computation.instructions, dict[str, str]()
        started: dict[str, Instruction] = {}
        for name, each in instructions.items():
            if each.opcode.endswith("-start"):
                started[name] = each
            elif each.opcode.endswith("-update") and len(each.operands) == 1:
                started[name] = _start_of(each, started)
            elif each.opcode == "parameter" and arguments is not None:
                values[name] = arguments[int(each.literal)]
            else:
                if each.opcode.endswith(("-done", "-update")) and each.opcode not in _TRANSFERS:
                    each = _synchronous(_start_of(each, started), each)
                if started and not started.keys().isdisjoint(each.operands):
                    raise _unfinished(next(started[x] for x in each.operands if x in started))
                operands = [values[operand] for operand in each.operands]
                values[name] = self._lower(builder, each, operands, instructions)
        if computation.root in started:
            raise _unfinished(started[computation.root])
        return values[computation.root]

    def _lower(
        self,
        builder: Builder,
        instruction: Instruction,
        operands: Sequence[str],
        scope: Mapping[str, Instruction],
    ) -> str:
        shape, attributes = without_layouts(instruction.shape), instruction.attributes
        match opcode := instruction.opcode:
            case "copy" | "add-dependency" | "domain":
                if without_layouts(builder.shape(operands[0])) == shape:
                    return operands[0]
            # StableHLO prints a dynamic_slice of a scalar in a form that it cannot parse.
            case "dynamic-slice" if shape.endswith("[]"):
                return operands[0]
            case "dynamic-update-slice" if shape.endswith("[]"):
                return operands[1]
            case "constant" if shape.startswith("("):
                return _constant(builder, shape, instruction.literal)
            case "opt-barrier" if "(" in shape[1:]:
                leaves = builder.tuple(builder.leaves(operands[0]))
                held = builder.leaves(builder.add(opcode, builder.shape(leaves), [leaves]))
                return builder.nested(shape, iter(held))
            case "compare":
                plain = {key: value for key, value in attributes.items() if key not in _HINTS}
                if total := total_comparison(builder, shape, operands, plain):
                    return total
            case "get-tuple-element":
                return builder.element(operands[0], int(attributes["index"]), shape)
            case "bitcast":
                source = scope[instruction.operands[0]].shape
                return bitcast(builder, operands[0], source, instruction.shape)
            case "fusion" | "async":
                return self._fused(builder, instruction, operands)
            case "custom-call":
                shapes = [scope[operand].shape for operand in instruction.operands]
                value = custom_call(builder, instruction, operands, shapes)
                self._need(builder.instructions[value].attributes)
                return value
            case "while" if self._trusts_trip_counts:
                if (known := backend_config(instruction).get("known_trip_count")) is not None:
                    # JSON leaves a field out that is 0.
                    trips = int(known.get("n", 0))
                    return self._repeated(builder, attributes["body"], operands[0], trips)
            case _ if opcode in _COLLECTIVES:
                self._check_is_alone(instruction)
        if attributes:
            attributes = {key: value for key, value in attributes.items() if key not in _HINTS}
            self._need(attributes)
        if opcode in MAY_MIX and (
            mixed := in_one_precision(builder, opcode, shape, operands, attributes)
        ):
            return mixed
        return builder.add(opcode, shape, operands, attributes, instruction.literal)

    def _need(self, attributes: Mapping[str, str]) -> None:
        for key in _CALLEES.intersection(attributes):
            self._needed.update(NAME.findall(attributes[key]))

    def _fused(self, builder: Builder, fusion: Instruction, operands: Sequence[str]) -> str:
        """Its kind says only who makes the code: XLA, or a library such as YNNPACK or Triton."""
        callee = self._module.computations[fusion.attributes["calls"]]
        if sum(each.opcode == "parameter" for each in callee.instructions.values()) != len(
            operands
        ):
            raise Refusal(
                None,
                f"invalid HLO: {fusion.name} has not one operand for each parameter of "
                f"{callee.name}. Mend it, or dump the module again.",
            )
        return self._inline(builder, callee, operands)

    def _repeated(self, builder: Builder, body: str, state: str, trips: int) -> str:
        """A loop with a counter of its own, which runs the body so often."""
        shape = without_layouts(builder.shape(state))
        counted, number = f"(s64[], {shape})", next(self._numbers)

        test = Builder(self._numbers)
        counter = test.element(test.add("parameter", counted, literal="0"), 0, "s64[]")
        limit = test.splat(str(trips), "s64")
        goes_on = test.add("compare", "pred[]", [counter, limit], {"direction": "LT"})

        trip = Builder(self._numbers)
        carried = trip.add("parameter", counted, literal="0")
        counter = trip.add(
            "add", "s64[]", [trip.element(carried, 0, "s64[]"), trip.splat("1", "s64")]
        )
        after = trip.add("call", shape, [trip.element(carried, 1, shape)], {"to_apply": body})

        attributes = {"condition": f"%counted-test.{number}", "body": f"%counted-trip.{number}"}
        self._needed.add(body)
        self._wrappers += [
            test.finish(attributes["condition"], goes_on),
            trip.finish(attributes["body"], trip.tuple([counter, after])),
        ]
        start = builder.tuple([builder.zeros("s64"), state])
        return builder.element(builder.add("while", counted, [start], attributes), 1, shape)

    def _check_is_alone(self, collective: Instruction) -> None:
        """On one device it would run, and compute something else."""
        counts = map(int, self._module.device_counts.values())
        groups = collective.attributes.get("replica_groups", "{}")
        peers = integers(groups + collective.attributes.get("source_target_pairs", ""))
        if max(counts, default=1) > 1 or any(peers):
            raise Refusal(
                None,
                f"{collective.opcode} ({collective.name}) is code for each of several devices. "
                "Dump the program as it is compiled for one device.",
            )


def _constant(builder: Builder, shape: str, literal: str) -> str:
    """StableHLO has no constant that is a tuple."""
    if not shape.startswith("("):
        return builder.add("constant", shape, literal=literal)
    pairs = zip(elements_of(shape), elements_of(literal), strict=True)
    return builder.tuple([_constant(builder, *pair) for pair in pairs])


def _start_of(later: Instruction, started: Mapping[str, Instruction]) -> Instruction:
    if len(later.operands) != 1 or later.operands[0] not in started:
        raise _unfinished(later)
    return started[later.operands[0]]


def _synchronous(start: Instruction, done: Instruction) -> Instruction:
    """Values never change, so the op may as well run where its result is awaited."""
    scheduling = ("async_execution_thread", "cross_program_prefetch_index")
    attributes = {key: value for key, value in start.attributes.items() if key not in scheduling}
    opcode = start.opcode.removesuffix("-start")
    return replace(start, opcode=opcode, shape=done.shape, attributes=attributes)


def _unfinished(instruction: Instruction) -> Refusal:
    return Refusal(
        None,
        f"{instruction.opcode} ({instruction.name}) is part of an asynchronous op that does not "
        "go straight from its start to its end. Use the dump from before optimizations.",
    )
