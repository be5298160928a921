"""Mutators that add, drop and rewire ops."""

from hloeval.evaluator.fuzz.generate.values import kind
from hloeval.evaluator.fuzz.mutate.attributes import fill, shift, vary
from hloeval.evaluator.fuzz.mutate.graph import CONTROL_FLOW, Op, Region, Type, Value
from hloeval.evaluator.fuzz.mutate.mutation import Mutation, Mutators
from hloeval.evaluator.fuzz.mutate.repair import Stuck
from hloeval.evaluator.fuzz.mutate.rules.elementwise import SAME_TYPE
from hloeval.evaluator.fuzz.mutate.types import DISTINCT_ELEMENTS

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
    return name in m.rules and name not in CONTROL_FLOW


def new_op(m: Mutation, name: str, type_: Type, region: Region, before: Op | None) -> Op:
    """An op on new arguments, which are like `type_` as far as the op allows."""
    count = m.pick((2, 2, 3, 4)) if name == "concatenate" else m.rules[name].operands
    if name in _ANY_ELEMENT:
        type_ = Type(type_.shape, m.pick(DISTINCT_ELEMENTS))
    operands = [m.spare(type_, region, before) for _ in range(count)]
    if name in ("dot_general", "select", "clamp") and m.choose.one_in(2):
        operands[name == "dot_general"].type = Type(type_.shape[: m.choose.below(3)], type_.element)
    pinned = set(m.pinned)
    op = m.new(name, operands, region, before, None if operands else type_)
    m.pinned = pinned  # its arguments are still free
    return op


def put_producer(m: Mutation, user: Op, position: int, name: str) -> Op:
    """Let a new op make an operand. Either adapts to the other."""
    old = user.operands[position]
    op = new_op(m, name, old.type, user.region, user)
    if name == "constant":
        if m.choose.one_in(2):
            fill(m, op)
    elif op.operands and (old.op or m.main.used().count(old) > 1):
        m.set_operand(op, 0, old)
    elif op.results[0].type != old.type and (position or m.choose.one_in(2)):
        pinned = set(m.pinned)
        m.retype(op.results[0], old.type)
        m.pinned = pinned
    m.set_operand(user, position, op.results[0])
    return op


def put_sibling(m: Mutation, user: Op, position: int, model: Op) -> None:
    """Let a copy of `model` make an operand, with one difference: `a @ b` beside `a @ c`."""
    op = model.copy()
    model.region.ops.remove(op)
    user.region.ops.insert(user.region.ops.index(user), op)
    op.region = user.region
    if op.name == "slice" and not m.choose.one_in(3):
        shift(m, op)
    elif op.operands and m.choose.one_in(2):
        place = m.pick((len(op.operands) > 1, len(op.operands) > 1, 0))
        op.operands[place] = m.spare(op.operands[place].type, op.region, op)
    elif op.name == "constant":
        fill(m, op)
    elif op.attributes:
        vary(m, op)
    m.set_operand(user, position, op.results[0])


def grant_wishes(m: Mutation, user: Op, depth: int = 0) -> None:
    """Give an op the producers that the pattern asked for, and those theirs."""
    made: list[Op] = []
    for position in range(len(user.operands)):
        names = _wished(m, user, position)
        # A pattern on pad(pad(x)) seems to ask for pads without end.
        is_again = depth and user.name in m.aim.roots
        if not names or m.choose.one_in(6) or (is_again and not m.choose.one_in(4)):
            continue
        name = m.pick(names)
        if (models := [op for op in made if op.name == name]) and not m.choose.one_in(4):
            put_sibling(m, user, position, models[-1])
        else:
            op = put_producer(m, user, position, name)
            m.pinned = set(m.frozen)
            if depth < _DEEPEST:
                grant_wishes(m, op, depth + 1)
        m.settle()
        m.pinned = set(m.frozen)
        made += filter(None, [value.op for value in user.operands[position : position + 1]])


def _wished(m: Mutation, user: Op, position: int) -> list[str]:
    wishes = (wish for wish in m.aim.wishes if wish[:2] == (user.name, position))
    is_there = position < len(user.operands)
    return [wish.producer for wish in wishes if is_there and can_build(m, wish.producer)]


def _any_op(m: Mutation) -> str:
    pools = m.aim.ops, m.aim.ops, [op.name for op in m.main.walk()], _COMMON.split()
    buildable = ([name for name in pool if can_build(m, name)] for pool in pools)
    return m.pick(m.pick(filter(None, buildable)))


@MUTATORS.add(3)
def grant_wish(m: Mutation) -> None:
    user, position, name = m.pick(
        (op, position, name)
        for op, position in m.uses()
        for name in _wished(m, op, position)
        if (producer := op.operands[position].op) is None or producer.name != name
    )
    put_producer(m, user, position, name)


@MUTATORS.add(2)
def add_producer(m: Mutation) -> None:
    put_producer(m, *m.pick(m.uses()), _any_op(m))


@MUTATORS.add(2)
def add_user(m: Mutation) -> None:
    """A new op on a value. Where that was a result of the module, it may take its place."""
    value = m.pick(value for op in m.main.ops for value in op.results if value.type.is_tensor)
    op = new_op(m, _any_op(m), value.type, m.main, None)
    m.set_operand(op, m.pick(range(min(len(op.operands), 2))), value)
    if value in m.main.returns and not m.choose.one_in(3):
        m.main.returns.remove(value)
    m.main.returns += op.results


@MUTATORS.add(2)
def return_intermediate(m: Mutation) -> None:
    """An extra user, which a rewrite must keep right too."""
    values = (value for op in m.main.ops for value in op.results if value.type.is_tensor)
    m.main.returns.append(m.pick(value for value in values if value not in m.main.returns))


@MUTATORS.add(2)
def add_sibling(m: Mutation) -> None:
    user, position, model = m.pick(
        (op, position, value.op)
        for op, position in m.uses()
        for other, value in enumerate(op.operands)
        if other != position and value.op and can_build(m, value.op.name)
    )
    put_sibling(m, user, position, model)


@MUTATORS.add(2)
def change_operand_count(m: Mutation) -> None:
    op = m.pick(op for op in m.ops() if op.name in ("concatenate", "sort"))
    position = m.choose.below(len(op.operands))
    model = op.operands[position]
    if op.name == "sort":
        op.operands.append(m.spare(m.any_type()._replace(shape=model.type.shape), op.region, op))
        m.fit(op)
        m.main.returns += op.results[-1:] if op.region is m.main else []
    elif len(op.operands) > 1 and m.choose.one_in(3):
        del op.operands[position]
    elif model.op and can_build(m, model.op.name):
        op.operands.insert(position + 1, model)
        put_sibling(m, op, position + 1, model.op)
    else:
        op.operands.insert(m.pick((position, position + 1)), m.spare(model.type, op.region, op))


@MUTATORS.add(2)
def swap_operands(m: Mutation) -> None:
    op, first = m.pick(m.uses())
    type_ = op.operands[first].type
    is_free = op.name in ("concatenate", "dot_general")
    others = (i for i, value in enumerate(op.operands) if is_free or value.type == type_)
    second = m.pick(position for position in others if position != first)
    op.operands[first], op.operands[second] = op.operands[second], op.operands[first]


@MUTATORS.add(2)
def share_operand(m: Mutation) -> None:
    """`x - y` becomes `x - x`."""
    op, position = m.pick(m.uses())
    old = op.operands[position]
    alike = [value for value in op.region.visible(op) if value.type == old.type]
    near = [value for value in op.operands if value.type.is_tensor] * 2
    value = m.pick(
        each for each in (*alike, *near) if each is not old and each.type.rank == old.type.rank
    )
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
            op.operands[-back] = new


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
    used = m.main.used()
    op, position = m.pick(
        (op, position)
        for op, position in m.uses()
        if (op.operands[position].op or used.count(op.operands[position]) > 1)
        and not _is_init(op, position)
    )
    op.operands[position] = m.spare(op.operands[position].type, op.region, op)


def _is_init(op: Op, position: int) -> bool:
    """A backend may apply an init value any number of times, so an arbitrary one is no test."""
    return op.name in ("reduce", "reduce_window") and position >= len(op.results)


@MUTATORS.add(2)
def fix_argument(m: Mutation) -> None:
    """An argument becomes a constant."""
    value = m.pick(value for value in m.main.parameters if m.is_flexible(value))
    op = m.new("constant", [], m.main, m.pick(m.main.ops[:1]), value.type)
    fill(m, op)
    m.main.replace(value, op.results[0])


@MUTATORS.add(2)
def change_op(m: Mutation) -> None:
    """One elementwise op becomes another."""
    op = m.pick(op for op in m.ops() if op.name in SAME_TYPE)
    own = kind(op.results[0].type.element)
    names = [
        n for n, (count, kinds) in SAME_TYPE.items() if count == len(op.operands) and own in kinds
    ]
    aimed = [name for name in names if name in m.aim.ops and name != op.name]
    op.name = m.pick(aimed if aimed and m.choose.one_in(2) else names)


@MUTATORS.add(2)
def drop_op(m: Mutation) -> None:
    op = m.pick(op for op in m.ops() if len(op.results) == 1 and op.operands and not op.regions)
    m.main.replace(op.results[0], op.operands[0])


@MUTATORS.add(1)
def drop_result(m: Mutation) -> None:
    if len(m.main.returns) < 2:
        raise Stuck
    del m.main.returns[m.choose.below(len(m.main.returns))]


@MUTATORS.add(1)
def move_op(m: Mutation) -> None:
    """As early or as late as it can stand, since a rewrite must put its ops in a legal place."""
    op = m.pick(m.ops())
    ops = op.region.ops
    ops.remove(op)
    inputs, results = set(op.inputs()), set(op.results)
    first = max((i + 1 for i, other in enumerate(ops) if inputs & set(other.results)), default=0)
    last = min(
        (i for i, other in enumerate(ops) if results & set(other.inputs())), default=len(ops)
    )
    ops.insert(m.pick((first, last)), op)


def excerpt(m: Mutation) -> None:
    """Keep one op and its nearest producers. What else they use becomes arguments."""
    root = m.pick(op for op in m.ops() if op.operands)
    kept = [root]
    for op in kept:
        producers = dict.fromkeys(value.op for value in op.inputs() if value.op)
        for producer in producers:
            is_near = producer.region is root.region and len(kept) < _EXCERPT
            is_inner = any(producer in region.walk() for region in op.regions)
            is_wanted = is_near or (producer.name == "constant" and not is_inner)
            if is_wanted and producer not in kept and not producer.region.is_closed:
                kept.append(producer)
    ops = [op for op in m.main.walk() if op in kept]
    m.main.parameters, m.main.ops, m.main.returns = [], ops, [*root.results]
    for op in ops:
        op.region = m.main
    defined = set(_defined(m.main))
    for value in dict.fromkeys(m.main.used()):
        if value not in defined:
            value.op = None
            m.main.parameters.append(value)


def _defined(region: Region) -> list[Value]:
    inner = (value for op in region.ops for each in op.regions for value in _defined(each))
    return [*region.parameters, *(value for op in region.ops for value in op.results), *inner]
