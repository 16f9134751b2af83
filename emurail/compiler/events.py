"""Compiling EMIT. Events matter only to the reactions that they set off, as no compiled controller reads any."""

from collections.abc import Iterator
from contextlib import contextmanager

from emurail.compiler.assembler import Register
from emurail.compiler.columns import PLACES
from emurail.compiler.context import Context, Frame
from emurail.compiler.expressions import couple, discard_couple
from emurail.compiler.functions import whole
from emurail.compiler.kernel.layout import Kind, Op, State
from emurail.compiler.places import container_of, exits_of, rooms_within
from emurail.compiler.texts import in_words, sentence
from emurail.language.schema import Entry
from emurail.laws.written.effect_compiler import FARTHEST
from emurail.laws.written.schema import CONTAINERS, EXITS
from emurail.world.parts import CLOSED, INSIDE, KINDS, NUMBERS


def emit(entry: Entry, frame: Frame) -> None:
    context, code, channel = frame.context, frame.code, entry["CHANNEL"]
    near = _text(entry, "TEXT", frame)
    far = _text(entry, "FAR", frame) if "FAR" in entry else near
    excluded = code.emit(Op.PRESENT, couple(entry, "EXCEPT", frame))
    reached, close_by = code.copy(code.constant(())), code.copy(code.constant(()))
    with code.each(couple(entry, "AT", frame) if "AT" in entry else frame.variables["here"]) as origin:
        for elements, is_near in _reached(entry, frame, origin):
            if context.reactions.reacts_to_channel(channel):
                with code.when(hearers := code.where(elements, lambda it: context.reactions.perceives(it, channel))):
                    code.emit(Op.ADD, reached, hearers, target=reached)
                    with code.when(is_near):
                        code.emit(Op.ADD, close_by, hearers, target=close_by)
    if context.reactions.reacts_to_channel(channel):
        with code.each(code.emit(Op.SUBTRACT, code.emit(Op.PRESENT, reached), excluded)) as element:
            text = near if far == near else code.choose(code.emit(Op.IN, element, close_by), lambda: near, lambda: far)
            context.reactions.reach(element, channel, text, frame.variables.get("actor", code.none))


def _text(entry: Entry, name: str, frame: Frame) -> Register:
    if frame.context.reactions.reads_text(entry["CHANNEL"]):
        return sentence(frame.context, in_words(frame.context, couple(entry, name, frame)))
    discard_couple(entry, name, frame)
    return frame.code.none


def _reached(entry: Entry, frame: Frame, origin: Register) -> Iterator[tuple[Register, Register]]:
    """Yield the register of each list of elements in range, and whether they are at the origin.

    The body of the caller's loop is compiled once for a zone and once for a place, within the code for each.
    """
    context, code, columns = frame.context, frame.code, frame.columns
    with code.section() as done:
        code.jump_if(code.is_same(origin, code.none), done)
        with code.when(code.is_kind(origin, Kind.ZONE)):
            yield _in_zone(context, origin), code.true
            code.jump(done)
        code.assume(code.is_kind(origin, Kind.ROOM, Kind.ELEMENT))
        start = code.choose(_is_place(context, origin), lambda: origin, lambda: columns.get(origin, "location"))
        reach = whole(code, couple(entry, "RANGE", frame, 0), 0, FARTHEST)
        code.jump_unless(start, done)
        if context.reactions.reacts_to_channel(entry["CHANNEL"]) or "PASSES" in entry:
            with _spread(entry, frame, start, reach) as place:
                yield columns.get(place, "contents"), code.is_same(place, start)
        else:  # It makes no difference where the event gets to, but for the budget.
            stays = reach == code.constant(0) and CONTAINERS not in entry.get("THROUGH", ())
            code.emit_effect(Op.SPEND, code.register(1 if stays else sum(1 for _ in columns.loci())), True)


def _is_place(context: Context, part: Register) -> Register:
    columns = context.columns
    return columns.get(part, columns.own("is place", PLACES, lambda part: bool(getattr(part, "inside", part))))


def _in_zone(context: Context, zone: Register) -> Register:
    """The elements in a zone that perceive anything."""
    code, get = context.code, context.columns.get

    def zone_number(part: Register) -> Register:
        return code.emit(Op.FLOOR, code.emit(Op.DIVIDE, get(part, "id"), code.constant(KINDS * NUMBERS)))

    def is_in_zone(element: Register) -> Register:
        place = get(element, "location")
        with code.repeatedly() as outermost:
            code.jump_unless(further := get(container_of(context, place), "location"), outermost)
            code.copy(further, place)
        return code.both(place, lambda: code.is_same(zone_number(place), zone_number(zone)))

    perceivers = context.members(context.group("perceivers", lambda element: bool(element.channels)))
    is_void = code.is_same(zone, code.constant(context.world.parts.void))
    return code.choose(is_void, lambda: perceivers, lambda: code.where(perceivers, is_in_zone))


@contextmanager
def _spread(entry: Entry, frame: Frame, start: Register, reach: Register) -> Iterator[Register]:
    """Run a `with` block's code for each place that an event gets to, as `emurail.world.perception.spread`."""
    context, code, columns, through = frame.context, frame.code, frame.columns, entry.get("THROUGH", [EXITS])
    visited_by = columns.own("visited by", PLACES, lambda _: None, changes=True)
    distance, get = code.register(), columns.get

    def push(place: Register, its_distance: Register) -> None:
        locus_id = get(place, "id")
        with code.when(code.is_kind(place, Kind.ELEMENT)):
            code.emit(Op.ADD, locus_id, code.constant(INSIDE * NUMBERS), target=locus_id)
        code.emit_effect(Op.PUSH_PLACE, place, its_distance, locus_id)

    def cross(barrier: Register, beyond: Register, its_distance: Register) -> None:
        with code.when(beyond), code.when(code.differ(get(beyond, visited_by), this_event)):
            if "PASSES" in entry:
                passes = couple(entry, "PASSES", frame.within(it=barrier))
            else:
                passes = code.negation(get(barrier, CLOSED))
            with code.when(passes):
                push(beyond, its_distance)

    push(start, code.constant(0))
    this_event = code.emit(Op.READ_STATE, State.SERIAL)
    with code.repeatedly() as end, code.section() as skipped:
        code.jump_unless(place := code.emit(Op.POP_PLACE, distance), end)
        code.jump_if(code.is_same(get(place, visited_by), this_event), skipped)
        columns.set(place, visited_by, this_event)
        yield place
        if EXITS in through:
            with code.when(code.emit(Op.LESS, distance, reach)), code.each(exits_of(context, place)) as way:
                farther = code.emit(Op.ADD, distance, get(way, "length"))
                with code.when(code.emit(Op.AT_MOST, farther, reach)):
                    cross(way, get(way, "destination"), farther)
        if CONTAINERS in through:
            with code.each(get(place, "contents")) as element:
                with code.when(_is_place(context, element)):
                    cross(element, element, distance)
                with code.each(rooms_within(context, element)) as room:
                    cross(element, room, distance)
            container = container_of(context, place)
            cross(container, get(container, "location"), distance)
