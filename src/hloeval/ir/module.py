"""An MLIR module with its handles. Every change to MLIR's IR is made here."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

from jaxlib.mlir import ir, passmanager
from jaxlib.mlir.dialects import func

from hloeval.ir.attributes import encode
from hloeval.ir.drafts import unplaced
from hloeval.ir.graph import CONSTANT, Block, Op, Value, tick
from hloeval.ir.literals import write_literal
from hloeval.ir.raw import SCAFFOLD, items
from hloeval.ir.traits import CONVOLUTION, DOT
from hloeval.ir.types import Type, TypeTable


class Module:
    """Use it inside an MLIR context."""

    def __init__(self, text: str) -> None:
        self._raw = ir.Module.parse(text)
        self._types = TypeTable()
        self._scratches: list[Module] = []
        self.op_count = 0
        """Ops that compute something: not functions and returns."""
        self.census = Counter[str]()
        """How many ops there are of each name."""
        self.functions: dict[str, Op] = {}
        self.first_rewrite: int | None = None
        """When the first rewrite began that was more than a preparation for others."""
        values: dict[ir.Value, Value] = {}
        for view in self._raw.body.operations:
            # Functions with branches, which StableHLO does not use, are left as they are.
            if view.operation.name == "func.func" and len(view.regions[0].blocks) == 1:
                function = self._read(view.operation, values)
                self.functions[function["sym_name"]] = function

    @classmethod
    def of_function(cls, inputs: Sequence[Type], body: Callable[..., Sequence[Value]]) -> "Module":
        """A module whose @main returns the drafts `body(*arguments)`."""
        module = cls("module {}")
        module.add_function("main", inputs, body, "public")
        return module

    def add_function(
        self,
        name: str,
        inputs: Sequence[Type],
        body: Callable[..., Sequence[Value]],
        visibility: str = "private",
    ) -> Op:
        """One that returns the drafts `body(*arguments)`. A name that is taken gets a suffix."""
        types = [self._types.write(type_) for type_ in inputs]
        symbols, point = ir.SymbolTable(self._raw.operation), ir.InsertionPoint(self._raw.body)
        raw = func.FuncOp(name, (types, []), visibility=visibility, ip=point)
        func.ReturnOp([], ip=ir.InsertionPoint(raw.add_entry_block()))
        symbols.insert(raw)
        function = self._read(raw.operation, {})
        block, end = function.blocks[0], function.blocks[0].terminator
        values = body(*block.arguments)
        self.insert(unplaced([Op("func.return", values, [])]), end)
        block._unlink(end)
        end._live().erase()
        signature = ir.FunctionType.get(types, [self._types.write(value.type) for value in values])
        raw.attributes["function_type"] = ir.TypeAttr.get(signature)
        self.functions[function["sym_name"]] = function
        return function

    @property
    def is_partitioned(self) -> bool:
        attributes = self._raw.operation.attributes
        return "mhlo.num_partitions" in attributes and attributes["mhlo.num_partitions"].value > 1

    @cached_property
    def uses_highest_precision(self) -> bool:
        """Whether a product did when this was first asked. Rewrites do not change the answer."""
        products = (op for op in self.ops() if op.name in (DOT, CONVOLUTION))
        return any("HIGHEST" in op.get("precision_config", ()) for op in products)

    def scratch(self, inputs: Sequence[Type], body: Callable[..., Sequence[Value]]) -> "Module":
        """As `of_function`. Its ops may be copied here for as long as this module is open."""
        self._scratches.append(Module.of_function(inputs, body))
        return self._scratches[-1]

    def __str__(self) -> str:
        return str(self._raw)

    def text(self, with_locations: bool) -> str:
        asm = self._raw.operation.get_asm
        return str(asm(enable_debug_info=True)) if with_locations else str(self)

    def close(self) -> None:
        """Make handles that a pattern has kept harmless."""
        self._forget(self.ops())

    def verify(self) -> None:
        self._raw.operation.verify()

    def ops(self) -> list[Op]:
        return [op for function in self.functions.values() for op in function.walk()]

    def drop_unused_functions(self) -> None:
        passmanager.PassManager.parse("builtin.module(symbol-dce)").run(self._raw.operation)
        symbols = ir.SymbolTable(self._raw.operation)
        for name in [name for name in self.functions if name not in symbols]:
            self._forget(self.functions.pop(name).walk())

    def insert(self, drafts: Sequence[Op], before: Op) -> list[Op]:
        """Make drafts live, each given after its inputs. Returns all that is new."""
        anchor = before._live()
        assert before.parent is not None
        point, location = ir.InsertionPoint(anchor), anchor.location
        created: list[Op] = []
        for op in drafts:
            self._create(op, point, location)
            before.parent._link(op, before)
            created += op.walk()
        _stamp(created, [value for op in created for value in op.operands])
        return created

    def move(self, op: Op, before: Op) -> None:
        if before in op.walk():
            raise ValueError(f"{op.name} cannot move into itself")
        op._live().move_before(before._live())
        assert op.parent is not None and before.parent is not None
        _stamp([op], op.operands)
        op.parent._unlink(op)
        before.parent._link(op, before)
        _stamp([op], ())

    def set_operand(self, op: Op, index: int, value: Value) -> None:
        op._live().operands[index] = _raw_value(value)
        old = op.operands[index]
        op.operands = (*op.operands[:index], value, *op.operands[index + 1 :])
        value._users[op] = None
        if old not in op.operands:
            del old._users[op]
        _stamp([op], (old, value))

    def redirect(self, mapping: dict[Value, Value]) -> None:
        """Point the users of each key at its value."""
        users = {user: None for old in mapping for user in old._users}
        for old, new in mapping.items():
            _raw_value(old).replace_all_uses_with(_raw_value(new))
            new._users.update(old._users)
            old._users = {}
        for user in users:
            user.operands = tuple([mapping.get(value, value) for value in user.operands])
        _stamp(users, [*mapping, *mapping.values()])

    def erase(self, op: Op) -> list[Value]:
        """Returns the values that lost a user."""
        raw, nested = op._live(), op.walk()
        if op.parent is None or op._next is None:
            raise ValueError(f"{op.name} cannot be erased: it is a function, or ends a block")
        for value in op.results:
            if value._users:
                raise ValueError(f"{op.name} cannot be erased: {value} is still in use")
        if op.blocks and (escaped := _escaping(nested)):
            raise ValueError(f"{op.name} cannot be erased: {escaped} is still in use")
        released = [value for inner in nested for value in inner.operands]
        _stamp([op], released)
        op._location = raw.location
        self._forget(nested)
        op.parent._unlink(op)
        raw.erase()
        return released

    def _forget(self, ops: list[Op]) -> None:
        for op in ops:
            op.erased, op._raw = True, None
            self.op_count -= op.name not in SCAFFOLD
            self.census[op.name] -= 1
            for value in op.operands:
                value._users.pop(op, None)
            for value in op.results:
                value._raw = None
            for block in op.blocks:
                for value in block.arguments:
                    value._raw = None

    def _bind(self, op: Op, raw: ir.Operation) -> None:
        op._raw, op._origin = raw, None
        self.op_count += op.name not in SCAFFOLD
        self.census[op.name] += 1
        for value in op.operands:
            value._users[op] = None

    def _read(self, raw: ir.Operation, values: dict[ir.Value, Value]) -> Op:
        read_type, blocks = self._types.read, []
        for region in items(raw.regions):
            for raw_block in region.blocks:
                block = Block(read_type(argument.type) for argument in raw_block.arguments)
                block._raw = raw_block
                for value, argument in zip(block.arguments, raw_block.arguments, strict=True):
                    value._raw, values[argument] = argument, value
                for view in raw_block.operations:
                    block._link(self._read(view.operation, values))
                blocks.append(block)
        results = items(raw.results)
        operands = [values[operand] for operand in items(raw.operands)]
        op = Op(raw.name, operands, [read_type(result.type) for result in results], None, blocks)
        op._attributes = None
        for value, result in zip(op.results, results, strict=True):
            value._raw, values[result] = result, value
        self._bind(op, raw)
        return op

    def _create(self, op: Op, point: ir.InsertionPoint, location: ir.Location) -> None:
        origin = op._origin._raw if op._origin is not None else None
        if op.name == CONSTANT and origin is not None and "value" not in op._stored():
            raw = origin.clone(ip=point).operation
        else:
            raw = ir.Operation.create(
                op.name,
                results=[self._types.write(result.type) for result in op.results],
                operands=[_raw_value(value) for value in op.operands],
                attributes=_encoded(op),
                regions=len(op.blocks),
                loc=location if origin is None else origin.location,
                ip=point,
            ).operation
        results = raw.results
        for value in op.results:
            value._raw = results[value.index]
        if op._origin is not None and origin is not None:
            op._position = op._origin._position
        self._bind(op, raw)
        for index, block in enumerate(op.blocks):
            types = [self._types.write(argument.type) for argument in block.arguments]
            block._raw = ir.Block.create_at_start(
                raw.regions[index], types, [location] * len(types)
            )
            for value, argument in zip(block.arguments, block._raw.arguments, strict=True):
                value._raw = argument
            inner_point = ir.InsertionPoint(block._raw)
            for inner in block.all_ops:
                self._create(inner, inner_point, location)


def _stamp(ops: Iterable[Op], values: Iterable[Value]) -> None:
    """Note a change to these ops, to those around them, and to the users of these values."""
    now = tick()
    for value in values:
        if value.op is not None:
            value.op._changed = now
    for op in ops:
        op._changed = now
        while op.parent is not None and (outer := op.parent.owner) and outer._changed != now:
            outer._changed, op = now, outer


def _escaping(nested: list[Op]) -> Value | None:
    """A value of these ops that another op uses. MLIR would crash on the dangling use."""
    inside = set(nested)
    for op in nested:
        for value in (*op.results, *(a for block in op.blocks for a in block.arguments)):
            if not inside.issuperset(value._users):
                return value
    return None


def _encoded(op: Op) -> dict[str, ir.Attribute]:
    if op.name == CONSTANT:
        return {"value": write_literal(op["value"])}
    return {name: encode(op.name, name, value) for name, value in op._stored().items()}


def _raw_value(value: Value) -> ir.Value:
    if value._raw is None:
        raise ValueError(f"{value} was erased, or belongs to a region that is not in the module")
    return value._raw
