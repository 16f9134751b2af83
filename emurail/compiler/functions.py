"""Compiling calls of the built-in functions. `emurail.laws.written.builtin_functions` is the specification.

Each function here takes the frame and the registers of the arguments, and returns the register of the result.
"""

from collections.abc import Callable
from functools import cache, partial

from emurail.compiler.assembler import Assembler, CannotCompile, Register
from emurail.compiler.context import Context, Frame, Group
from emurail.compiler.kernel.layout import LARGEST_EXACT, Kind, Op
from emurail.compiler.places import neighbours, rooms_within
from emurail.compiler.texts import item_in_words
from emurail.laws.written import builtin_functions, values
from emurail.laws.written.values import LONGEST_LIST, EvaluationError, Value
from emurail.world.part_registry import folded
from emurail.world.parts import Locus, Part

FUNCTIONS: dict[str, Callable[..., Register]] = {}
# Those whose result depends on nothing that can change, besides their arguments.
UNCHANGING = {
    *("count", "first", "item", "range", "sum", "min", "max", "abs", "floor", "round", "lower", "turned"),
    *("is", "beside", "beyond", "line", "around", "rooms", "square"),
}
GIVE_ONE_VALUE = {"first", "item", "pick", "find", "beyond", "square", "part"}
GIVE_NO_PARTS = {
    *("count", "range", "join", "sum", "min", "max", "abs", "floor", "round", "lower", "turned"),
    *("chance", "roll", "has", "holds", "is", "distance"),
}
MOST_PLACES = 500  # For a table of the distances between them all.


def function(compile_call: Callable[..., Register]) -> Callable[..., Register]:
    """Decorator: register a function under its name without the underscore."""
    FUNCTIONS[compile_call.__name__.strip("_")] = compile_call
    return compile_call


def whole(code: Assembler, value: Register, least: int = 1 - LARGEST_EXACT, most: int = LARGEST_EXACT - 1) -> Register:
    """A value as a whole number. The machine gives up if it is none within the bounds."""
    if (known := code.known(value)) and type(known.value) is int and least <= known.value <= most:
        return value
    return code.emit(Op.WHOLE, value, code.constant(least), code.constant(most))


def number(code: Assembler, value: Register) -> Register:
    """A value as a number. Multiplying by 1 converts none and truths, and gives up on anything else."""
    if (known := code.known(value)) and type(known.value) in (int, float):
        return value
    return code.emit(Op.MULTIPLY, value, code.constant(1))


def _interpreted(frame: Frame, name: str, *arguments: Value) -> Value:
    """What the interpreter's function gives now."""
    scope = frame.context.laws.context.scope(frame.rule, frame.code.spot)  # type: ignore[arg-type]
    return builtin_functions.FUNCTIONS[name].run(scope.budget.query_frame({}), *arguments)


# Lists, texts and numbers


@function
def _count(frame: Frame, listed: Register) -> Register:
    return frame.code.emit(Op.COUNT, listed, True)


@function
def _first(frame: Frame, listed: Register) -> Register:
    return frame.code.item(listed, 0)


@function
def _item(frame: Frame, listed: Register, index: Register) -> Register:
    return frame.code.emit(Op.ITEM, listed, whole(frame.code, index, -LONGEST_LIST))


@function
def _range(frame: Frame, least: Register, most: Register) -> Register:
    return frame.code.emit(Op.RANGE, whole(frame.code, least), whole(frame.code, most))


@function
def _join(frame: Frame, listed: Register, between: Register | None = None) -> Register:
    code = frame.code
    between = code.constant("") if between is None else between
    text = code.emit(Op.JOIN, listed, between)
    with code.when(code.is_same(text, code.none)):  # Some of the items are neither texts nor numbers.
        given = code.where(listed, lambda it: code.differ(it, code.none))
        code.emit(Op.JOIN, code.mapped(given, partial(item_in_words, frame.context)), between, target=text)
    return text


def _all_items(code: Assembler, given: tuple[Register, ...]) -> Register:
    """The items of some arguments, of which one that is none has none."""
    listed = code.constant(())
    for each in given:
        listed = code.emit(Op.ADD, listed, each)
    return listed


def total(code: Assembler, numbers: Register) -> Register:
    """The sum of a list."""
    so_far = code.copy(code.constant(0))
    with code.each(numbers) as item:
        code.emit(Op.ADD, so_far, number(code, item), target=so_far)
    return so_far


@function
def _sum(frame: Frame, *given: Register) -> Register:
    return total(frame.code, _all_items(frame.code, given))


def _extreme(frame: Frame, *given: Register, is_max: bool) -> Register:
    code = frame.code
    best = code.copy(code.none)
    with code.each(_all_items(code, given)) as item:
        amount = number(code, item)
        is_better = partial(code.emit, Op.LESS, *((best, amount) if is_max else (amount, best)))
        with code.when(code.either(code.is_same(best, code.none), is_better)):
            code.copy(amount, best)
    return best


FUNCTIONS["min"], FUNCTIONS["max"] = partial(_extreme, is_max=False), partial(_extreme, is_max=True)


def _absolute(code: Assembler, n: Register) -> Register:
    zero = code.constant(0)
    return code.choose(code.emit(Op.LESS, n, zero), lambda: code.emit(Op.SUBTRACT, zero, n), lambda: number(code, n))


@function
def _abs(frame: Frame, n: Register) -> Register:
    return _absolute(frame.code, n)


@function
def _floor(frame: Frame, n: Register) -> Register:
    return frame.code.emit(Op.FLOOR, n)


@function
def _round(frame: Frame, n: Register) -> Register:
    code = frame.code
    return code.emit(Op.FLOOR, code.emit(Op.ADD, number(code, n), code.constant(0.5)))


@function
def _lower(frame: Frame, text: Register) -> Register:
    frame.code.assume(frame.code.is_kind(text, Kind.TEXT))
    return frame.code.emit(Op.LOWER, text)


@function
def _turned(frame: Frame, direction: Register, degrees: Register) -> Register:
    return frame.code.emit(Op.TURNED, direction, degrees)


# Chance


@function
def _chance(frame: Frame, probability: Register) -> Register:
    return frame.code.emit(Op.CHANCE, probability, frame.generator())


@function
def _pick(frame: Frame, listed: Register) -> Register:
    return frame.code.emit(Op.PICK, listed, frame.generator())


@function
def _roll(frame: Frame, least: Register, most: Register) -> Register:
    return frame.code.emit(Op.ROLL, whole(frame.code, least), frame.generator(), whole(frame.code, most))


# Elements


def _wanted(code: Assembler, what: Register) -> Register:
    """What the argument `what` matches. A template's name does so in any letter case."""
    if known := code.known(what):
        texts = [each for each in values.items(known.value) if type(each) is str and not each.islower()]
        return code.constant((*values.items(known.value), *map(folded, texts))) if texts else what
    return code.emit(
        Op.ADD, code.emit(Op.ADD, code.constant(()), what), code.mapped(what, partial(code.emit, Op.LOWER))
    )


@function
def _find(frame: Frame, place: Register, what: Register) -> Register:
    return frame.code.emit(Op.FIND, place, _wanted(frame.code, what))


@function
def _has(frame: Frame, place: Register, what: Register) -> Register:
    return frame.code.emit(Op.FIND, place, _wanted(frame.code, what), True)


@function
def _holds(frame: Frame, place: Register, what: Register) -> Register:
    code = frame.code
    wanted, holders, found = _wanted(code, what), code.where(place, lambda it: it), code.register()
    with code.repeatedly() as end:
        holders_and_rooms = code.list_of(holders, rooms_within(frame.context, holders))
        code.copy(code.emit(Op.FIND, holders_and_rooms, wanted, True), found)
        code.jump_if(found, end)
        code.copy(frame.columns.get(holders_and_rooms, "contents"), holders)
        code.jump_unless(holders, end)
    return found


@function
def _is(frame: Frame, element: Register, what: Register) -> Register:
    code = frame.code
    code.spend(len(values.items(known.value)) if (known := code.known(what)) else 0)
    return code.both(code.differ(element, code.none), lambda: code.emit(Op.IS_A, element, _wanted(code, what)))


def _template_group(context: Context, name: str) -> Group:
    return context.group(("like", name), lambda element: element.template == name, context.template_links)


def made_like(context: Context, name: Register) -> Register:
    """The elements that were made like the template with some name."""
    code = context.code
    names = dict.fromkeys(each.template for each in context.columns.elements if each.template)
    if known := code.known(name):
        return context.members(_template_group(context, known.value)) if known.value in names else code.constant(())
    table = code.lookup_table({each: _template_group(context, each).head for each in names})
    head = code.emit(Op.LOOK_UP, name, table, code.constant(0))  # The address of the register that has the head.
    return code.choose(head, lambda: code.emit(Op.MEMBERS, head, context.template_links), lambda: code.constant(()))


@function
def _all(frame: Frame, template: Register) -> Register:
    code = frame.code
    if (known := code.known(template)) and type(known.value) is str:
        return made_like(frame.context, code.constant(known.value if known.value.islower() else folded(known.value)))
    name = code.choose(
        code.is_kind(template, Kind.ELEMENT),
        lambda: frame.columns.get(template, "template"),
        lambda: _lower(frame, code.either(template, lambda: code.constant(""))),
    )
    return made_like(frame.context, name)


@function
def _neighbours(frame: Frame, elements: Register) -> Register:
    code = frame.code
    code.emit(Op.PRESENT, elements)  # This checks that they are elements.
    found = code.copy(code.constant(()))
    with code.each(elements) as element:
        code.emit(Op.ADD, found, neighbours(frame.context, element), target=found)
    return found


# Places


@function
def _beside(frame: Frame, place: Register) -> Register:
    def destinations(locus: Locus) -> Value:
        ends = [*getattr(locus, "beyond", {}).values(), *(way.destination for _, way in sorted(locus.ways_out.items()))]
        return tuple(dict.fromkeys(map(values.place, ends)))

    code = frame.code
    code.spend(frame.context.most_exits)
    return code.choose(place, lambda: frame.columns.of_place(place, "beside", destinations), lambda: code.constant(()))


@function
def _beyond(frame: Frame, place: Register, name: Register) -> Register:
    frame.context.uses_ways = True
    frame.code.spend(frame.context.most_exits)
    return frame.code.emit(Op.BEYOND, place, name)


@function
def _line(frame: Frame, place: Register, name: Register) -> Register:
    code = frame.code
    passed, append = code.new_list(code.constant(sum(1 for _ in frame.columns.loci())))
    reached = code.copy(place)
    with code.repeatedly() as end:
        code.copy(_beyond(frame, reached, name), reached)
        code.jump_unless(reached, end)
        code.jump_if(code.is_same(reached, place), end)
        if frame.columns.parts[Kind.EXIT]:  # In a plain grid, a line can come back only to its start.
            code.jump_if(code.emit(Op.IN, reached, passed), end)
        append(reached)
    return passed


@function
def _around(frame: Frame, square: Register) -> Register:
    column = frame.columns.own("around", [Kind.SQUARE], lambda square: tuple(square.around.values()))
    return frame.code.either(frame.columns.get(square, column, takes_lists=False), lambda: frame.code.constant(()))


@function
def _distance(frame: Frame, a: Register, b: Register) -> Register:
    code = frame.code
    steps = code.emit(Op.STEPS, a, b)
    with code.unless(steps), code.when(code.is_same(steps, code.none)):
        code.copy(code.call("distance", partial(_build_walking_distance, frame), a, b), steps)
    return steps


def _build_walking_distance(frame: Frame, a: Register, b: Register) -> Register:
    """The distance between two places, or elements in them, that are not in one grid."""
    code, columns = frame.code, frame.columns
    for end in (a, b):
        with code.repeatedly() as outside:
            code.jump_unless(code.is_kind(end, Kind.ELEMENT), outside)
            code.copy(columns.get(end, "location"), end)
        code.assume(code.either(code.is_same(end, code.none), partial(code.is_kind, end, Kind.ROOM, Kind.SQUARE)))
    result = code.copy(code.none)
    with code.when(a):
        code.emit_effect(Op.SPEND, code.register(frame.context.most_exits * sum(1 for _ in columns.loci())))
        with code.when(b):
            if columns.parts[Kind.EXIT]:
                code.copy(_ticks_between(frame, a, b), result)
            else:
                with code.when(code.is_same(a, b)):
                    code.copy(code.constant(0), result)
    return result


def _ticks_between(frame: Frame, start: Register, goal: Register) -> Register:
    """Look the length of the shortest walk up in a table."""
    columns = frame.columns
    places = [*columns.parts[Kind.ROOM], *columns.parts[Kind.SQUARE]]
    if len(places) > MOST_PLACES:
        raise CannotCompile(f"distance, in a world that has exits and over {MOST_PLACES} places", frame.code.spot)
    numbers = {place: index for index, place in enumerate(places)}

    @cache
    def distances_from(place: Part) -> Value:
        found = dict(builtin_functions.walks_from(values.locus(place)))
        return tuple(found.get(each) for each in places)

    kinds = (Kind.ROOM, Kind.SQUARE)
    row = columns.get(start, columns.own("distances", kinds, distances_from))
    return frame.code.emit(Op.ITEM, row, columns.get(goal, columns.own("place number", kinds, numbers.get)))


@function
def _rooms(frame: Frame, zone: Register | None = None) -> Register:
    code, parts = frame.code, frame.context.world.parts
    if zone is None:
        return code.constant(parts.rooms())
    column = frame.columns.own("rooms", [Kind.ZONE], parts.rooms)
    in_zone = partial(frame.columns.get, zone, column, takes_lists=False)
    return code.choose(code.is_same(zone, code.none), lambda: code.constant(parts.rooms()), in_zone)


@function
def _square(frame: Frame, row: Register, column: Register, zone: Register | None = None) -> Register:
    code, grids = frame.code, frame.context.laws.grids
    if zone is None and len(grids) == 1:
        return code.emit(Op.SQUARE, code.constant(grids[0].squares[0]), row, column)
    return code.call("square", partial(_build_square, frame), row, column, code.none if zone is None else zone)


def _build_square(frame: Frame, row: Register, column: Register, zone: Register) -> Register:
    code, columns, found = frame.code, frame.columns, frame.code.copy(frame.code.none)
    corners: dict[Part, Value] = {grid.zone: grid.squares[0] for grid in frame.context.laws.grids}
    row, column = whole(code, row), whole(code, column)
    with code.section() as done:
        with code.unless(code.is_same(zone, code.none)):
            corner = columns.get(zone, columns.own("corner", [Kind.ZONE], corners.get), takes_lists=False)
            code.emit(Op.SQUARE, corner, row, column, target=found)
            code.jump(done)
        for each in corners.values():
            with code.when(square := code.emit(Op.SQUARE, code.constant(each), row, column)):
                code.assume(code.negation(found))  # Without a zone, it is ambiguous.
                code.copy(square, found)
    return found


@function
def _part(frame: Frame, reference: Register) -> Register:
    code, known = frame.code, frame.code.known(reference)
    if not known or type(known.value) is not str or known.value.isdigit():
        raise CannotCompile("part(), unless it is given a constant label", code.spot)
    try:
        part = _interpreted(frame, "part", known.value)
    except EvaluationError:
        raise CannotCompile("part() with a label that several zones have", code.spot) from None
    return code.emit(Op.PRESENT, code.constant(part), True) if frame.columns.is_mortal(part) else code.constant(part)
