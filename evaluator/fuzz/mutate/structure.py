"""Mutators that add, drop and rewire ops."""

from hloeval.common.dtypes import kind_of
from hloeval.evaluator.fuzz.mutate.attributes import fill, shift, vary
from hloeval.evaluator.fuzz.mutate.mutation import Mutation, Mutators
from hloeval.evaluator.fuzz.mutate.types import DISTINCT_ELEMENTS
from hloeval.evaluator.fuzz.rules.dataflow import inputs, parent, statements, used, visible_at
from hloeval.evaluator.fuzz.rules.elementwise import SAME_TYPE
from hloeval.evaluator.fuzz.rules.repair import Stuck
from hloeval.ir import editing
from hloeval.ir.drafts import inputs_of
from hloeval.ir.editing import attributes_of
from hloeval.ir.graph import CONSTANT, Op
from hloeval.ir.table import full_name
from hloeval.ir.traits import CONTROL_FLOW
from hloeval.ir.types import Type

MUTATORS = Mutators()

_COMMON = (
    "reshape transpose slice broadcast_in_dim convert pad concatenate reverse iota constant "
    "add multiply subtract negate select reduce dot_general"
)
_ANY_ELEMENT = ("compare", "convert", "bitcast_convert", "is_finite")
"""Their operands' element type does not follow from their result's."""
_DEEPEST = 3
_EXCERPT = 12


def can_build(m: Mutation, name: str) -> bool:
    return name in m.rules and full_name(name) not in CONTROL_FLOW


def new_op(m: Mutation, name: str, type_: Type, before: Op) -> Op:
    """An op on new arguments, which are like `type_` as far as the op allows."""
    count = m.pick((2, 2, 3, 4)) if name == "concatenate" else m.rules[name].operands
    if name in _ANY_ELEMENT:
        type_ = Type(type_.shape, m.pick(DISTINCT_ELEMENTS))
    operands = [m.spare(type_, before) for _ in range(count)]
    if name in ("dot_general", "select", "clamp") and m.choose.one_in(2):
        smaller = Type(type_.shape[: m.choose.below(3)], type_.dtype)
        editing.set_type(operands[name == "dot_general"], smaller)
    pinned = set(m.pinned)
    op = m.new(name, operands, before, None if operands else type_)
    m.pinned = pinned  # its arguments are still free
    return op


def put_producer(m: Mutation, user: Op, position: int, name: str) -> Op:
    """Let a new op make an operand. Either adapts to the other."""
    old = user.operands[position]
    op = new_op(m, name, old.type, user)
    if name == "constant":
        if m.choose.one_in(2):
            fill(m, op)
    elif op.operands and (old.op or used(m.main).count(old) > 1):
        m.set_operand(op, 0, old)
    elif op.results[0].type != old.type and (position or m.choose.one_in(2)):
        pinned = set(m.pinned)
        m.retype(op.results[0], old.type)
        m.pinned = pinned
    m.set_operand(user, position, op.results[0])
    return op


def _replace_by_argument(m: Mutation, op: Op, position: int) -> None:
    old = op.operands[position]
    editing.set_operand(op, position, m.spare(old.type, op, old))


def put_sibling(m: Mutation, user: Op, position: int, model: Op) -> None:
    """Let a copy of `model` make an operand, with one difference: `a @ b` beside `a @ c`."""
    editing.insert(op := m.duplicate(model), user)
    if op.short_name == "slice" and not m.choose.one_in(3):
        shift(m, op)
    elif op.operands and m.choose.one_in(2):
        place = m.pick((len(op.operands) > 1, len(op.operands) > 1, 0))
        _replace_by_argument(m, op, place)
    elif op.short_name == "constant":
        fill(m, op)
    elif attributes_of(op):
        vary(m, op)
    m.set_operand(user, position, op.results[0])


def add_queried_producers(m: Mutation, user: Op, depth: int = 0) -> None:
    """Give an op the producers that the pattern asked for, and those theirs."""
    made: list[Op] = []
    for position in range(len(user.operands)):
        names = _queried(m, user, position)
        # A pattern on pad(pad(x)) seems to ask for pads without end.
        is_again = depth and user.short_name in m.hints.roots
        if not names or m.choose.one_in(6) or (is_again and not m.choose.one_in(4)):
            continue
        name = m.pick(names)
        if (models := [op for op in made if op.short_name == name]) and not m.choose.one_in(4):
            put_sibling(m, user, position, models[-1])
        else:
            op = put_producer(m, user, position, name)
            m.pinned = set(m.frozen)
            if depth < _DEEPEST:
                add_queried_producers(m, op, depth + 1)
        m.settle()
        m.pinned = set(m.frozen)
        made += filter(None, [value.op for value in user.operands[position : position + 1]])


def _queried(m: Mutation, user: Op, position: int) -> list[str]:
    queries = (query for query in m.hints.queries if query[:2] == (user.short_name, position))
    is_there = position < len(user.operands)
    return [query.producer for query in queries if is_there and can_build(m, query.producer)]


def _any_op(m: Mutation) -> str:
    pools = m.hints.ops, m.hints.ops, [op.short_name for op in statements(m.main)], _COMMON.split()
    buildable = ([name for name in pool if can_build(m, name)] for pool in pools)
    return m.pick(m.pick(filter(None, buildable)))


@MUTATORS.add(3)
def add_queried_producer(m: Mutation) -> None:
    user, position, name = m.pick(
        (op, position, name)
        for op, position in m.uses()
        for name in _queried(m, op, position)
        if (producer := op.operands[position].op) is None or producer.short_name != name
    )
    put_producer(m, user, position, name)


@MUTATORS.add(2)
def add_producer(m: Mutation) -> None:
    put_producer(m, *m.pick(m.uses()), _any_op(m))


@MUTATORS.add(2)
def add_user(m: Mutation) -> None:
    """A new op on a value. Where that was a result of the module, it may take its place."""
    value = m.pick(value for op in m.main.ops for value in op.results if value.type.is_tensor)
    op = new_op(m, _any_op(m), value.type, m.main.terminator)
    m.set_operand(op, m.pick(range(min(len(op.operands), 2))), value)
    returns = list(m.main.returns)
    if value in returns and not m.choose.one_in(3):
        returns.remove(value)
    editing.set_returns(m.main, [*returns, *op.results])


@MUTATORS.add(2)
def return_intermediate(m: Mutation) -> None:
    """An extra user, which a rewrite must keep right too."""
    values = (value for op in m.main.ops for value in op.results if value.type.is_tensor)
    m.main.terminator.operands += (m.pick(v for v in values if v not in m.main.returns),)


@MUTATORS.add(2)
def add_sibling(m: Mutation) -> None:
    user, position, model = m.pick(
        (op, position, value.op)
        for op, position in m.uses()
        for other, value in enumerate(op.operands)
        if other != position and value.op and can_build(m, value.op.short_name)
    )
    put_sibling(m, user, position, model)


@MUTATORS.add(2)
def change_operand_count(m: Mutation) -> None:
    op = m.pick(op for op in m.ops() if op.short_name in ("concatenate", "sort"))
    position = m.choose.below(len(op.operands))
    head, (model, *tail) = op.operands[:position], op.operands[position:]
    if op.short_name == "sort":
        op.operands += (m.spare(m.any_type()._replace(shape=model.shape), op),)
        m.fit(op)
        m.main.terminator.operands += op.results[-1:] if op.parent is m.main else ()
    elif len(op.operands) > 1 and m.choose.one_in(3):
        op.operands = (*head, *tail)
    elif model.op and can_build(m, model.op.short_name):
        op.operands = (*head, model, model, *tail)
        put_sibling(m, op, position + 1, model.op)
    else:
        op.operands = (*head, *m.choose.shuffled([model, m.spare(model.type, op, model)]), *tail)


@MUTATORS.add(2)
def swap_operands(m: Mutation) -> None:
    op, first = m.pick(m.uses())
    type_ = op.operands[first].type
    is_free = op.short_name in ("concatenate", "dot_general")
    others = (i for i, value in enumerate(op.operands) if is_free or value.type == type_)
    second = m.pick(position for position in others if position != first)
    operands = list(op.operands)
    operands[first], operands[second] = operands[second], operands[first]
    op.operands = tuple(operands)


@MUTATORS.add(2)
def share_operand(m: Mutation) -> None:
    """`x - y` becomes `x - x`."""
    op, position = m.pick(m.uses())
    old = op.operands[position]
    alike = [value for value in visible_at(op) if value.type == old.type]
    near = [value for value in op.operands if value.type.is_tensor] * 2
    value = m.pick(each for each in (*alike, *near) if each is not old and each.rank == old.rank)
    m.set_operand(op, position, value)


@MUTATORS.add(2)
def share_with_producer(m: Mutation) -> None:
    """An op takes its producer's last operands: it reads where that wrote, or pads alike."""
    op, producer = m.pick(
        (op, value.op)
        for op in m.ops()
        for value in op.operands
        if value.op and len(op.operands) > 1 and len(value.op.operands) > 1
    )
    for back in range(1, min(len(op.operands), len(producer.operands))):
        old, new = op.operands[-back], producer.operands[-back]
        if old.type == new.type and old.op is not producer and not m.choose.one_in(5):
            editing.set_operand(op, len(op.operands) - back, new)


@MUTATORS.add(2)
def undo_producer(m: Mutation) -> None:
    """Give an op's result the type of an operand of its producer, as in a round trip."""
    result, earlier = m.pick(
        (op.results[0], earlier)
        for op in m.ops()
        for value in op.operands
        if value.op and m.is_flexible(op.results[0])
        for earlier in value.op.operands[:2]
        if earlier.type != op.results[0].type and earlier.type.is_tensor
    )
    m.pinned.add(earlier)
    m.retype(result, earlier.type)


@MUTATORS.add(2)
def free_operand(m: Mutation) -> None:
    """An operand becomes an argument of its own: `x - x` becomes `x - y`."""
    uses = used(m.main)
    op, position = m.pick(
        (op, position)
        for op, position in m.uses()
        if (op.operands[position].op or uses.count(op.operands[position]) > 1)
        and not _is_init(op, position)
    )
    _replace_by_argument(m, op, position)


def _is_init(op: Op, position: int) -> bool:
    """A backend may apply an init value any number of times, so an arbitrary one is no test."""
    return op.short_name in ("reduce", "reduce_window") and position >= len(op.results)


@MUTATORS.add(2)
def fix_argument(m: Mutation) -> None:
    """An argument becomes a constant, unless it has a domain that the constant might leave."""
    free = (v for v in m.main.arguments if m.stands_for.get(v, v) not in m.restricted)
    value = m.pick(filter(m.is_flexible, free))
    op = m.new("constant", [], m.pick(m.main.ops[:1]), value.type)
    fill(m, op)
    editing.replace_uses(m.main.all_ops, {value: op.result})


@MUTATORS.add(2)
def change_op(m: Mutation) -> None:
    """One elementwise op becomes another."""
    op = m.pick(op for op in m.ops() if op.short_name in SAME_TYPE)
    own = kind_of(op.results[0].dtype)
    names = [
        n
        for n, (count, kinds, _) in SAME_TYPE.items()
        if count == len(op.operands) and own in kinds
    ]
    aimed = [name for name in names if name in m.hints.ops and name != op.short_name]
    op.name = full_name(m.pick(aimed if aimed and m.choose.one_in(2) else names))
    attributes_of(op).clear()
    m.fit(op)


@MUTATORS.add(2)
def drop_op(m: Mutation) -> None:
    op = m.pick(op for op in m.ops() if len(op.results) == 1 and op.operands and not op.blocks)
    editing.replace_uses(m.main.all_ops, {op.result: op.operands[0]})


@MUTATORS.add(1)
def drop_result(m: Mutation) -> None:
    if len(m.main.returns) < 2:
        raise Stuck
    dropped = m.choose.below(len(m.main.returns))
    editing.set_returns(m.main, [v for n, v in enumerate(m.main.returns) if n != dropped])


@MUTATORS.add(1)
def move_op(m: Mutation) -> None:
    """As early or as late as it can stand, since a rewrite must put its ops in a legal place."""
    op = m.pick(m.ops())
    others = [other for other in parent(op).all_ops if other is not op]
    needed, results = set(inputs(op)), set(op.results)
    first = max((i + 1 for i, other in enumerate(others) if needed & set(other.results)), default=0)
    last = min((i for i, other in enumerate(others) if results & set(inputs(other))), default=-1)
    editing.insert(op, others[m.pick((first, last))])


def excerpt(m: Mutation) -> None:
    """Keep one op and its nearest producers. What else they use becomes arguments."""
    root = m.pick(op for op in m.ops() if op.operands)
    kept = [root]
    for op in kept:
        for producer in dict.fromkeys(value.op for value in inputs_of(op) if value.op):
            is_near = producer.parent is root.parent and len(kept) < _EXCERPT
            if (is_near or producer.name == CONSTANT) and producer not in kept:
                kept.append(producer)
    ordered = [op for op in statements(m.main) if op in kept]
    for op in m.main.ops:
        editing.remove(op)
    for op in ordered:
        editing.insert(op, m.main.terminator)
    editing.set_returns(m.main, root.results)
    outside = (value for op in ordered for value in inputs_of(op) if value.op not in kept)
    editing.set_arguments(m.main, dict.fromkeys(outside))
