"""Passes one more value through all loops and branches of a function, and returns it."""

from jaxlib.mlir import ir

from hloeval.ir.raw import (
    CONTROL_FLOW,
    blocks,
    body,
    rebuilt,
    replace_op,
    returned,
    set_returned,
)


class Thread:
    """Each hook gets the value, may add ops that change it, and gives the new one."""

    def at_op(self, op: ir.Operation, value: ir.Value) -> ir.Value:
        return value

    def at_condition(self, condition: ir.Block, value: ir.Value) -> None:
        """It may change what the condition returns."""

    def at_trip(self, trip: ir.Block, value: ir.Value) -> ir.Value:
        return value

    def through(self, block: ir.Block, value: ir.Value) -> None:
        for op in [view.operation for view in block.operations]:
            if op.name not in CONTROL_FLOW:
                value = self.at_op(op, value)
                continue
            is_loop = op.name == "stablehlo.while"
            operands = [*op.operands, value] if is_loop else list(op.operands)
            new = rebuilt(op, operands, [*op.results.types, value.type])
            replace_op(op, list(new.results)[:-1])
            if is_loop:
                tested, carried = (
                    b.add_argument(value.type, ir.Location.unknown()) for b in blocks(new)
                )
                self.at_condition(body(new), tested)
                self.through(body(new, 1), self.at_trip(body(new, 1), carried))
            else:
                for branch in blocks(new):
                    self.through(branch, value)
            value = new.results[-1]
        set_returned(block, [*returned(block), value])
