"""Compiling the commands that every world has. `emurail.laws.rooms` is the specification.

The interpreter reads an option back from its words: a part's label or identifier, or an exit's name. Here it is taken
to stand for its own values, so a world in which such words are ambiguous is not compiled.
"""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from emurail.compiler.assembler import CannotCompile, Label, Register
from emurail.compiler.columns import ELEMENTS
from emurail.compiler.context import Context
from emurail.compiler.kernel.layout import Kind, Op
from emurail.compiler.offers import Offer
from emurail.compiler.places import container_of, exits_of, neighbours
from emurail.laws.drawing_helpers import COMPASS
from emurail.laws.name_matching import Match, closeness
from emurail.laws.rooms import doors
from emurail.laws.rooms.movement import read_go
from emurail.laws.written.values import Value
from emurail.world.actions import Command, Refusal
from emurail.world.parts import CLOSED, Element, Exit, Locus
from emurail.world.perception import SIGHT, SOUND


def _fact(context: Context, element: Register, key: str, get: Callable[[Element], Value]) -> Register:
    return context.columns.get(element, context.columns.own(key, ELEMENTS, get))


def _is_alive(context: Context, element: Register) -> Register:
    return _fact(context, element, "is alive", lambda it: it.is_alive)


def _has_inside(context: Context, element: Register) -> Register:
    return _fact(context, element, "has inside", lambda it: bool(it.inside))


def _visible(context: Context, elements: Register) -> Register:
    return context.code.where(elements, lambda it: context.code.negation(context.columns.get(it, "hidden")))


def within_reach(context: Context, element: Register) -> Register:
    """An element's neighbours, and the visible contents of the containers that it carries or stands beside."""
    code, get = context.code, context.columns.get

    def is_open(it: Register) -> Register:
        return code.negation(code.either(_is_alive(context, it), lambda: get(it, CLOSED)))

    def build(element: Register) -> Register:
        beside = neighbours(context, element)
        containers = code.where(code.list_of(beside, get(element, "contents")), is_open)
        return code.list_of(beside, _visible(context, get(containers, "contents")))

    return code.call("within reach", build, element)


def things_at_hand(context: Context, element: Register) -> Register:
    """The visible things that an element carries, and those within its reach."""
    carried = _visible(context, context.columns.get(element, "contents"))
    return context.code.list_of(carried, within_reach(context, element))


class _RoomOffer(Offer):
    """A built-in command. The fields of its queued actions are the actor and the parts that it acts on."""

    leads: tuple[str, ...] = ("",)
    names_exits: tuple[bool, ...] = (True,)
    _end: Label  # The end of the action that is being compiled.

    def choose(self, element: Register, values: Sequence[Register]) -> None:
        labels = Counter(each.label for each in self.columns.elements if each.label)
        if shared := [label for label, count in labels.items() if count > 1]:
            raise CannotCompile(f"the command {self.command.verb}, as several zones have a {shared[0]}")
        self._schedule(self.apply, element, *values)

    def _schedule(self, apply: Callable[..., None], *parts: Register, delay: Register | None = None) -> None:
        def build(*fields: Register) -> None:
            with self.code.section() as self._end:
                apply(*fields)

        self.context.schedule((self.command.verb, apply.__name__), build, parts, delay, part_fields=len(parts))

    def apply(self, *fields: Register) -> None:
        raise NotImplementedError

    def _require(self, condition: Register) -> None:
        self.code.jump_unless(condition, self._end)

    def _forbid(self, condition: Register) -> None:
        self.code.jump_if(condition, self._end)

    def _location(self, element: Register) -> Register:
        return self.columns.get(element, "location")

    def _container_of(self, element: Register) -> Register:
        """The element that another is directly within, or none."""
        return container_of(self.context, self._location(element))

    def _move(self, element: Register, place: Register, position: Register | None = None) -> None:
        self.code.emit_effect(Op.MOVE, element, place, self.code.constant("") if position is None else position)

    def _show(self, place: Register, actor: Register) -> None:
        """Let those in a place see that an element does something."""
        if reaction := self.context.reactions.reads_text(SIGHT):
            raise CannotCompile(f"the text of what is seen of {self.command.verb}", reaction.spot)
        self.context.reactions.emit(place, SIGHT, self.code.none, actor)

    def _report(self, actor: Register) -> None:
        with self.code.unless(self.columns.get(actor, "hidden")):
            self._show(self._location(actor), actor)

    def _check_near(self, actor: Register, thing: Register) -> None:
        code, get, outermost = self.code, self.columns.get, self.code.copy(thing)
        with code.repeatedly() as end:
            code.jump_if(code.is_same(self._location(outermost), self._location(actor)), end)
            code.jump_unless(container := self._container_of(outermost), end)
            code.copy(container, outermost)
        with code.when(position := get(outermost, "position")):
            self._require(code.is_same(position, get(actor, "position")))

    def _check_room(self, carrier: Register, thing: Register) -> None:
        """Refuse unless an element can carry a thing."""
        self._require(_has_inside(self.context, carrier))
        self._require(self.code.emit(Op.FITS, thing, carrier))


# Walking


class _Walking(_RoomOffer):
    def _walk(self, walker: Register, destination: Register, position: Register | None = None) -> None:
        origin = self._location(walker)
        self._require(self.code.emit(Op.FITS, walker, destination))
        self._move(walker, destination, position)
        with self.code.unless(self.columns.get(walker, "hidden")):
            self._show(origin, walker)
            self._show(destination, walker)
        self.context.reactions.happen("entering", walker, origin=origin)

    def _is_enterable(self, element: Register) -> Register:
        return _fact(self.context, element, "enterable", lambda it: it.enterable)

    def _check_unlocked(self, container: Register) -> None:
        with self.code.when(self.columns.get(container, doors.OPENS_WITH)):
            self._forbid(self.columns.get(container, doors.LOCKED))


class Go(_Walking):
    """An option is the name of an exit or of a position."""

    def exit_names(self, element: Register) -> Register:
        def names(locus: Locus) -> Value:
            return tuple(way.name for way in locus.exits)

        found = self.columns.of_place(self._location(element), "exit names", names)
        return self.code.either(found, lambda: self.code.constant(()))

    def _positions(self, element: Register) -> Register:
        found = self.columns.of_place(self._location(element), "positions", lambda locus: locus.positions)
        return self.code.either(found, lambda: self.code.constant(()))

    def options(self, element: Register) -> Register:
        code = self.code
        if not any(locus.positions for locus in self.columns.loci()):
            return self.exit_names(element)
        others = code.emit(Op.SUBTRACT, self._positions(element), self.columns.get(element, "position"))
        return code.list_of(self.exit_names(element), others)

    def choose(self, element: Register, values: Sequence[Register]) -> None:
        self.code.call("go to goal", self._build_choose, element, *values)

    def _build_choose(self, walker: Register, goal: Register) -> None:
        code = self.code
        with code.unless(code.emit(Op.IN, goal, self._positions(walker))):
            ways = exits_of(self.context, self._location(walker))
            named = code.where(ways, lambda way: code.is_same(self.columns.get(way, "name"), goal))
            code.copy(code.item(named, -1), goal)
        self._queue(walker, goal)

    def can_read(self, said: str) -> bool:
        return True

    def read(self, element: Register, said: str) -> None:
        def goal_from(locus: Locus) -> Value:
            walker = Element(0)
            walker.held_by = locus
            try:
                action = read_go(walker, said)
            except Refusal:
                return None
            return action.text if action.on is None else self.context.world.parts[action.on]

        self.columns.has_grid_exits = True
        with self.code.when(goal := self.columns.of_place(self._location(element), ("go", said), goal_from)):
            self._queue(element, goal)

    def _queue(self, walker: Register, goal: Register) -> None:
        """`goal` is an exit or a position."""
        code = self.code
        with code.when(is_position := code.is_kind(goal, Kind.TEXT)):
            self._schedule(self._step, walker, goal)
        with code.unless(is_position):
            self._schedule(self._go, walker, goal)

    def _check_way(self, walker: Register, way: Register) -> Register:
        code, get = self.code, self.columns.get
        self._require(code.is_same(self._location(walker), get(way, "origin")))
        self._forbid(get(way, CLOSED))
        return get(way, "destination")

    def _go(self, walker: Register, way: Register) -> None:
        code, destination = self.code, self._check_way(walker, way)
        with code.when(rest := code.emit(Op.SUBTRACT, self.columns.get(way, "length"), code.constant(1))):
            self._require(code.emit(Op.FITS, walker, destination))
            self._report(walker)
            self.context.occupy(walker, rest)
            self._schedule(self._reach, walker, way, delay=rest)
            code.jump(self._end)
        self._walk(walker, destination)

    def _reach(self, walker: Register, way: Register) -> None:
        self._walk(walker, self._check_way(walker, way))

    def _step(self, walker: Register, position: Register) -> None:
        self._require(self.code.emit(Op.IN, position, self._positions(walker)))
        self._move(walker, self._location(walker), position)
        self._report(walker)


class _Enter(_Walking):
    def options(self, element: Register) -> Register:
        return self.code.where(neighbours(self.context, element), self._is_enterable)

    def apply(self, *fields: Register) -> None:
        (walker, thing), code = fields, self.code
        self._require(_has_inside(self.context, thing))
        self._require(self._location(walker))
        self._require(code.is_same(self._location(thing), self._location(walker)))
        self._check_unlocked(thing)
        self._walk(walker, thing)


class _Exit(_Walking):
    fixed_lines, leads, names_exits = ("exit",), (), ()

    def is_open(self, element: Register) -> Register:
        container = self._container_of(element)
        return self.code.both(self._is_enterable(container), lambda: self._location(container))

    def can_read(self, said: str) -> bool:
        return True

    def read(self, element: Register, said: str) -> None:
        self._schedule(self.apply, element)

    def apply(self, *fields: Register) -> None:
        (walker,) = fields
        container, outside = self._container_of(walker), self.is_open(walker)
        self._require(outside)
        self._check_unlocked(container)
        self._walk(walker, outside, self.columns.get(container, "position"))


# Things


class _Take(_RoomOffer):
    def _is_portable(self, thing: Register) -> Register:
        code = self.code
        return code.negation(code.either(self.columns.get(thing, "fixed"), lambda: _is_alive(self.context, thing)))

    def options(self, element: Register) -> Register:
        code = self.code
        return code.choose(
            _has_inside(self.context, element),
            lambda: code.where(within_reach(self.context, element), self._is_portable),
            lambda: code.constant(()),
        )

    def apply(self, *fields: Register) -> None:
        actor, thing = fields
        self._require(self.code.emit(Op.IN, thing, within_reach(self.context, actor)))
        self._require(self._is_portable(thing))
        self._check_near(actor, thing)
        self._check_room(actor, thing)
        self._move(thing, actor)
        self._report(actor)
        self.context.reactions.happen("take", actor, thing=thing)


class _Drop(_RoomOffer):
    def options(self, element: Register) -> Register:
        return self.columns.get(element, "contents")

    def apply(self, *fields: Register) -> None:
        (actor, thing), code = fields, self.code
        self._require(code.is_same(self._location(thing), actor))
        with code.when(place := self._location(actor)):
            self._require(code.emit(Op.FITS, thing, place))
        self._move(thing, place, self.columns.get(actor, "position"))
        self._report(actor)
        self.context.reactions.happen("drop", actor, thing=thing)


class _Give(_RoomOffer):
    leads, names_exits = ("", "to"), (True, True)

    def _receivers(self, actor: Register) -> Register:
        player = self.context.world.player

        def can_receive(it: Element) -> bool:
            return bool(it.inside) and (it.is_alive or it is player)

        context = self.context
        return self.code.where(neighbours(context, actor), lambda it: _fact(context, it, "can receive", can_receive))

    def options(self, element: Register) -> Register:
        code, things, receivers = self.code, self.columns.get(element, "contents"), self._receivers(element)
        pairs = code.emit(Op.MULTIPLY, code.count(things), code.count(receivers))
        options, append = code.new_list(code.emit(Op.ADD, pairs, pairs))
        with code.each(things) as thing, code.each(receivers) as receiver:
            append(thing)
            append(receiver)
        return options

    def apply(self, *fields: Register) -> None:
        (actor, thing, receiver), code = fields, self.code
        self._require(code.is_same(self._location(thing), actor))
        self._require(code.emit(Op.IN, receiver, self._receivers(actor)))
        self._check_near(actor, receiver)
        self._check_room(receiver, thing)
        self._move(thing, receiver)
        self._report(actor)
        self.context.reactions.happen("give", actor, thing=thing, receiver=receiver)


class _Door(_RoomOffer):
    """The commands `open`, `close`, `lock` and `unlock`."""

    def _at_hand(self, actor: Register) -> Register:
        code, ways = self.code, exits_of(self.context, self._location(actor))
        listed = code.list_of(ways, things_at_hand(self.context, actor), self._container_of(actor))
        return code.emit(Op.SUBTRACT, listed, code.constant((None,)))

    def _carries_key(self, actor: Register, part: Register) -> Register:
        code, get = self.code, self.columns.get
        keys = code.list_of(get(part, doors.OPENS_WITH))

        def is_key(thing: Register) -> Register:
            return code.either(code.emit(Op.IS_A, thing, keys), lambda: code.emit(Op.IN, get(thing, "label"), keys))

        return code.where(get(actor, "contents"), is_key)

    def _is_possible(self, actor: Register, part: Register) -> Register:
        code, verb = self.code, self.command.verb
        is_closed, is_locked = (partial(self.columns.get, part, name) for name in (CLOSED, doors.LOCKED))
        has_lock, has_key = self.columns.get(part, doors.OPENS_WITH), partial(self._carries_key, actor, part)
        if verb == "lock":
            return code.both(has_lock, lambda: code.negation(is_locked()), is_closed, has_key)
        if verb == "unlock":
            return code.both(has_lock, is_locked, has_key)
        is_openable = code.either(has_lock, lambda: self.columns.get(part, doors.OPENABLE))
        if verb == "open":
            return code.both(is_openable, is_closed, lambda: code.negation(is_locked()))
        return code.both(is_openable, lambda: code.negation(is_closed()))

    def choose(self, element: Register, values: Sequence[Register]) -> None:
        ways = [*self.columns.parts[Kind.EXIT], *(Exit(0, name=direction) for direction in COMPASS)]
        for label in (each.label for each in self.columns.elements if each.label):
            if closeness(label, ways) is Match.WHOLE:
                raise CannotCompile(f"the command {self.command.verb}, as both a thing and an exit are called {label}")
        super().choose(element, values)

    def options(self, element: Register) -> Register:
        return self.code.where(self._at_hand(element), partial(self._is_possible, element))

    def apply(self, *fields: Register) -> None:
        (actor, part), code, verb = fields, self.code, self.command.verb
        self._require(code.emit(Op.IN, part, self._at_hand(actor)))
        with code.when(code.is_kind(part, Kind.ELEMENT)), code.when(code.differ(part, self._container_of(actor))):
            self._check_near(actor, part)
        self._require(self._is_possible(actor, part))
        name = CLOSED if verb in ("open", "close") else doors.LOCKED
        self.columns.set(part, name, code.constant(verb in ("close", "lock") or None))
        self._report(actor)
        if name == CLOSED:
            column = self.columns.own("is door", (Kind.EXIT, Kind.ELEMENT), lambda it: len(it.sides) > 1)
            with code.when(self.columns.get(part, column)):
                self._show(self.columns.get(part, "destination"), actor)
        self.context.reactions.happen(verb, actor, thing=part)


# Commands that are never listed, and so are given only by DO


class _Unlisted(_RoomOffer):
    leads, names_exits = (), ()

    def can_read(self, said: str) -> bool:
        return True


class _Say(_Unlisted):
    def read(self, element: Register, said: str) -> None:
        try:
            self._schedule(self.apply, element, self.code.constant(self.command.read(Element(0), said).text))
        except Refusal:
            return

    def apply(self, *fields: Register) -> None:
        (speaker, words), code, reactions = fields, self.code, self.context.reactions
        text = code.none
        if reactions.reads_text(SOUND):
            text = code.emit(Op.CAPITALISE, code.joined(self.columns.get(speaker, "name"), ' says, "', words, '"'))
        reactions.emit(self._location(speaker), SOUND, text, speaker)
        reactions.happen("say", speaker, text=words)


class _Wait(_Unlisted):
    def read(self, element: Register, said: str) -> None:
        try:
            ticks = self.command.read(Element(0), said).duration or 1
        except Refusal:
            return
        self._schedule(self.apply, element, self.code.constant(ticks - 1))

    def apply(self, *fields: Register) -> None:
        self.context.occupy(*fields)


_OFFERS: dict[str, type[Offer]] = {
    **{"go": Go, "enter": _Enter, "exit": _Exit, "take": _Take, "drop": _Drop, "give": _Give},
    **dict.fromkeys(doors.VERBS, _Door),
    **{"say": _Say, "wait": _Wait, "put": Offer},  # `put` is never listed or read here, so it needs no code.
}


def room_offer(context: Context, command: Command) -> Offer:
    return _OFFERS[command.verb](context, command)
