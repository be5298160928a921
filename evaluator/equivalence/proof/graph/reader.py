"""Reads a module into the graph: calls are inlined, and branches become selects."""

from collections import ChainMap
from collections.abc import Hashable, Mapping, MutableMapping, Sequence
from typing import NamedTuple, TypeAlias

from jaxlib.mlir import ir

from hloeval.common.dtypes import DTYPES
from hloeval.evaluator.equivalence.elements import is_inexact
from hloeval.evaluator.equivalence.proof.budget import Budget
from hloeval.evaluator.equivalence.proof.graph import (  # noqa: F401 (they register lowerings)
    argmax,
    elementwise,
    indexing,
    normalization,
    reductions,
    solves,
)
from hloeval.evaluator.equivalence.proof.graph.builder import Graph
from hloeval.evaluator.equivalence.proof.graph.nodes import BOOL, OPAQUE, Node, Op, Region, splat_of
from hloeval.evaluator.equivalence.proof.graph.premises import Premises
from hloeval.evaluator.equivalence.proof.graph.source import LOWERINGS, Source, Type
from hloeval.evaluator.equivalence.proof.outcome import GaveUp, Obstacle
from hloeval.ir.constants import printed_value
from hloeval.ir.raw import (
    CALLEE,
    CONTROL_FLOW,
    blocks,
    body,
    operations,
    parsed,
    returned,
)
from hloeval.ir.table import op_names

Scope: TypeAlias = MutableMapping[ir.Value, Node]

_BARRIER, _SHARDING = "stablehlo.optimization_barrier", "sdy.sharding_constraint"
_PURE = op_names(
    "stablehlo",
    """after_all batch_norm_grad create_token custom_call
    dynamic_broadcast_in_dim dynamic_conv dynamic_gather dynamic_iota dynamic_pad dynamic_reshape
    get_tuple_element partition_id real_dynamic_slice replica_id rng_bit_generator
    set_dimension_size torch_index_select tuple unary_einsum uniform_dequantize uniform_quantize
    return while if case composite""",
) | {"builtin.module", "func.func", "func.call", "func.return", _BARRIER, _SHARDING}


class Reading(NamedTuple):
    """Choices that must be the same for both modules."""

    keeps_barriers: bool = False
    writes_out_argmax: bool = False
    writes_out_solves: bool = False


PLAIN = Reading()


def read(
    graph: Graph,
    text: str,
    budget: Budget,
    premises: Premises | None = None,
    reading: Reading = PLAIN,
) -> list[Node]:
    """The results of `@main`, and last the history of its side effects. Fills in `premises`."""
    with parsed(text) as module:
        return _Reader(graph, module, budget, premises or Premises(), reading).main()


def _has_effect(op: ir.Operation) -> bool:
    """What is not known counts as an effect."""
    if "has_side_effect" in op.attributes:
        return bool(op.attributes["has_side_effect"].value)
    return not (op.name in LOWERINGS or op.name in _PURE or op.name.startswith("chlo."))


def _widened_flag(index: Node) -> Node | None:
    """The boolean of which this integer is the conversion."""
    if index.function != "select" or index.dtype == BOOL:
        return None
    flag, *arms = index.operands
    return flag if list(map(splat_of, arms)) == [1, 0] else None


def _twins(
    g: Graph,
    carried: Mapping[int, Node],
    inits: Sequence[Node],
    updates: Sequence[Node],
    level: int,
) -> dict[int, int]:
    """For each slot that equals an earlier one on every trip, that one.

    Slots that start alike are taken to be equal, and parted until their updates agree with that.
    """

    def firsts(keys: Sequence[Hashable]) -> dict[int, int]:
        found: dict[Hashable, int] = {}
        return {slot: found.setdefault(key, slot) for slot, key in zip(carried, keys, strict=True)}

    classes, last = firsts([(inits[slot], updates[slot].head) for slot in carried]), None
    while classes != last and len(set(classes.values())) < len(classes):
        changes = {carried[slot]: carried[first] for slot, first in classes.items()}
        nexts = g.substitute(
            [updates[slot] for slot in carried], changes, lambda x: x.level < level
        )
        classes, last = firsts(list(zip(classes.values(), nexts, strict=True))), classes
    return {slot: first for slot, first in classes.items() if slot != first}


class _Reader:
    def __init__(
        self,
        graph: Graph,
        module: ir.Module,
        budget: Budget,
        premises: Premises,
        reading: Reading,
    ) -> None:
        self._g, self._budget, self._premises = graph, budget, premises
        self._reading = reading
        self._symbols = ir.SymbolTable(module.operation)
        self._types: dict[ir.Type, Type] = {}
        self._calls: dict[Hashable, tuple[list[Node], Node]] = {}
        self._tuples: dict[Node, list[Node]] = {}
        self._has_effects = any(map(_has_effect, operations(module.operation)))
        self._level = 1
        self._guard = graph.full((), True, BOOL)
        """Whether the code that is being read runs at all."""
        self._history = graph.node(Op.ARGUMENT, (), OPAQUE, (), -1)
        """Each op with an effect takes this value and gives a new one, as with a token."""

    def main(self) -> list[Node]:
        main = self._symbols["main"].operation
        block, self._premises.signature = body(main), str(main.attributes["function_type"])
        arguments = [
            self._g.node(Op.ARGUMENT, *self._type(value), (), position)
            for position, value in enumerate(block.arguments)
        ]
        return [*self._block(block, arguments, {}), self._history]

    def _type(self, value: ir.Value) -> Type:
        if (found := self._types.get(type_ := value.type)) is None:
            found = Type((), OPAQUE)
            if isinstance(type_, ir.RankedTensorType) and type_.has_static_shape:
                if (dtype := DTYPES.get(str(type_.element_type))) is not None:
                    found = Type(tuple(type_.shape), dtype)
            self._types[type_] = found
        return found

    def _block(self, block: ir.Block, arguments: Sequence[Node], outer: Scope) -> list[Node]:
        scope = ChainMap(dict(zip(block.arguments, arguments, strict=True)), outer)
        *views, end = block.operations
        for view in views:
            self._budget.spend()
            op = view.operation
            results = self._op(op, [scope[value] for value in op.operands], scope)
            scope.update(zip(op.results, results, strict=True))
        return [scope[value] for value in end.operands]

    def _op(self, op: ir.Operation, operands: list[Node], scope: Scope) -> Sequence[Node]:
        name = op.name
        if name in CALLEE:
            return self._call(op.attributes[CALLEE[name]].value, operands)
        if name == _SHARDING:
            return operands
        if name == _BARRIER:
            return list(map(self._barrier, operands))
        if name == "stablehlo.get_tuple_element" and operands[0] in self._tuples:
            return [self._tuples[operands[0]][op.attributes["index"].value]]
        self._premises.has_control_flow |= name in CONTROL_FLOW
        if name == "stablehlo.while":
            return self._while(op, operands, scope)
        if name in ("stablehlo.if", "stablehlo.case"):
            return self._branch(op, operands[0], scope)
        closed = [self._region(block, scope) for block in blocks(op)]
        captures = [node for _, nodes in closed for node in nodes]
        types, regions = list(map(self._type, op.results)), [region for region, _ in closed]
        source = Source(op, operands, types, regions, self._guard)
        is_ordinary = OPAQUE not in [*(x.dtype for x in operands), *(t.dtype for t in source.types)]
        if is_ordinary:
            self._premises.note(source, self._level == 1 and bool(splat_of(self._guard)))
        if name in LOWERINGS and is_ordinary and not captures and not _has_effect(op):
            if all(0 in type_.shape for type_ in source.types):
                return [self._g.full(shape, 0, dtype) for shape, dtype in source.types]
            if (results := self._lowered(source)) is not None:
                return results
        results = self._unknown(source, captures, scope)
        if name == "stablehlo.tuple":
            self._tuples[results[0]] = operands
        return results

    def _lowered(self, source: Source) -> list[Node] | None:
        g, reading = self._g, self._reading
        if reading.writes_out_solves and solves.is_small_solve(source):
            return [solves.written_out(g, source)]
        if (lowered := LOWERINGS[source.op.name](g, source)) is None:
            return None
        results = [lowered] if isinstance(lowered, Node) else list(lowered)
        if reading.writes_out_argmax and source.name == "reduce" and len(results) == 2:
            results[1] = argmax.written_out(g, source) or results[1]
        return results

    def _barrier(self, x: Node) -> Node:
        """Only a computed float has a rounding that the barrier could keep."""
        if x.dtype == OPAQUE or not is_inexact(x.dtype) or x.op in (Op.CONSTANT, Op.ARGUMENT):
            return x
        self._premises.has_barriers = True
        return self._g.map("barrier", x) if self._reading.keeps_barriers else x

    def _unknown(self, source: Source, captures: list[Node], scope: Scope) -> list[Node]:
        """An uninterpreted function of the operands, keyed by all that the op says."""
        op, operands = source.op, [*source.operands, *captures]
        if source.flag("unique_indices") or source.flag("indices_are_sorted"):
            operands.append(source.guard)  # so that it matches only under the same condition
        if source.name == "constant":
            attributes: Hashable = printed_value(op)
        else:
            attributes = tuple(sorted((name, str(source[name])) for name in op.attributes))
        callees = source["called_computations"] if source.has("called_computations") else ()
        functions = tuple(self._region(self._function(each.value), scope)[0] for each in callees)
        types = tuple(str(value.type) for value in (*op.operands, *op.results))
        key = op.name, attributes, types, *source.regions, functions
        if _has_effect(op):
            self._history = self._g.rows(key, [*operands, self._history], (), OPAQUE)
            operands = [self._history]
        return [
            self._g.rows((key, position), operands, shape, dtype)
            for position, (shape, dtype) in enumerate(source.types)
        ]

    def _function(self, name: str) -> ir.Block:
        if len(found := blocks(self._symbols[name].operation)) != 1:
            raise GaveUp(Obstacle.UNSUPPORTED, f"@{name} is not a single block")
        return found[0]

    def _call(self, name: str, operands: list[Node]) -> list[Node]:
        key = name, *operands, self._guard, self._history
        if key not in self._calls:
            self._calls[key] = self._block(self._function(name), operands, {}), self._history
        results, self._history = self._calls[key]
        return results

    def _region(self, block: ir.Block, scope: Scope) -> tuple[Region, list[Node]]:
        """A reducer or its like, and what it captures."""
        g, history, level = self._g, self._history, self._level + 1
        self._level = level
        given = [g.placeholder(*self._type(value), level) for value in block.arguments]
        results, captures = g.close(self._block(block, given, scope), given, level)
        self._level = level - 1
        if self._history is not history:
            raise GaveUp(Obstacle.UNSUPPORTED, "a reducer or comparator has side effects")
        return Region(tuple(results)), captures

    def _branch(self, op: ir.Operation, index: Node, scope: Scope) -> list[Node]:
        """If-conversion: every branch is computed, and selects pick among the results."""
        g, guard, history = self._g, self._guard, self._history
        *others, last = blocks(op)
        tests = [index]
        if len(others) == 1 and (flag := _widened_flag(index)):  # as JAX writes `cond`
            tests = [g.map("not", flag)]
        elif index.dtype != BOOL:  # an index that is out of range takes the last branch
            tests = [g.compare("EQ", index, g.like(index, number)) for number in range(len(others))]

        def branch(block: ir.Block, is_taken: Node) -> list[Node]:
            self._guard, self._history = g.map("and", guard, is_taken), history
            return [*self._block(block, [], scope), self._history]

        none = g.full((), True, BOOL)
        for test in tests:
            none = g.map("and", none, g.map("not", test))
        results = branch(last, none)
        for block, test in zip(others[::-1], tests[::-1], strict=True):
            results = [
                g.select(test, *arms) for arms in zip(branch(block, test), results, strict=True)
            ]
        self._guard, self._history = guard, results.pop()
        return results

    def _while(self, op: ir.Operation, operands: list[Node], scope: Scope) -> list[Node]:
        """Carried values that never change are captured instead."""
        g, guard, level = self._g, self._guard, self._level + 1
        inits = [*operands, self._history]
        pairs = zip(returned(body(op, 1)), body(op, 1).arguments, strict=True)
        slots = [slot for slot, (after, before) in enumerate(pairs) if after != before]
        slots += [len(operands)] * self._has_effects
        self._level = level
        while True:
            carried = {
                slot: g.placeholder(inits[slot].shape, inits[slot].dtype, level) for slot in slots
            }
            *values, history = (carried.get(slot, init) for slot, init in enumerate(inits))
            self._guard, self._history = guard, history  # the condition runs even without a trip
            (condition,) = self._block(body(op), values, scope)
            if self._history is not history:
                raise GaveUp(Obstacle.UNSUPPORTED, "the condition of a loop has side effects")
            self._guard = g.placeholder((), BOOL, level)
            updates = [*self._block(body(op, 1), values, scope), self._history]
            slots = [slot for slot in slots if updates[slot] not in (carried[slot], inits[slot])]
            if len(slots) == len(carried):
                break
        twins = _twins(g, carried, inits, updates, level)
        if changes := {carried.pop(slot): carried[first] for slot, first in twins.items()}:
            slots = list(carried)
            condition, *updates = g.substitute(
                [condition, *updates], changes, lambda node: node.level < level
            )
        results = [condition, *(updates[slot] for slot in slots)]
        (condition, *updates), captures = g.close(results, [*carried.values(), self._guard], level)
        loop = g.loop(condition, dict(enumerate(updates)), len(slots))
        arguments = [*(inits[slot] for slot in slots), guard, *captures]
        for position, slot in enumerate(slots):
            needed = [arguments[each] for each in loop.needs(position)]
            inits[slot] = g.node(
                Op.LOOP, inits[slot].shape, inits[slot].dtype, needed, loop, position
            )
        inits = [inits[twins.get(slot, slot)] for slot in range(len(inits))]
        self._level, self._guard, self._history = level - 1, guard, inits.pop()
        return inits
