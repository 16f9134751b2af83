"""Compiling what elements are told to do: the commands that are open to them, and the reading of a line by DO."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from emurail.compiler import skills
from emurail.compiler.assembler import CannotCompile, Label, Register
from emurail.compiler.context import Context, Frame
from emurail.compiler.expressions import evaluate
from emurail.compiler.kernel.layout import Kind, Op
from emurail.compiler.offers import Offer
from emurail.compiler.room_commands import Go, room_offer
from emurail.compiler.texts import item_in_words, word_for
from emurail.compiler.written_actions import WrittenOffer
from emurail.language.expressions import Node
from emurail.laws.name_matching import unquoted
from emurail.laws.rooms.movement import all_exit_names
from emurail.laws.text import SHORT_WAYS, spelt_out
from emurail.world.actions import split_command
from emurail.world.part_registry import folded
from emurail.world.parts import COMMON


class Commands:
    """Emits the code for a world's commands. Each is compiled when something first can give it.

    Attributes:
        offers: Each command by its verb, in the order in which percepts list them.
    """

    def __init__(self, context: Context) -> None:
        self._context, self._code = context, context.code
        entries = {entry.label: entry for entry in context.definitions("ACTION")}
        self.written = {each.name: WrittenOffer(context, each, entries[each.name]) for each in context.laws.actions}
        self.offers: dict[str, Offer] = {
            verb: self.written.get(verb) or room_offer(context, command)
            for verb, command in context.world.commands.items()
            if verb == command.verb
        }

    def can(self, element: Register, offer: Offer) -> Register:
        return skills.can(self._context, element, offer.command)

    # Listing

    def listed(self) -> Iterator[Offer]:
        """The commands that list anything, and that some element has the skill for or could learn."""
        context = self._context
        known = {skill for skill, _ in context.laws.context.skills}.union(
            *(it.skills for it in context.columns.elements)
        )
        for verb, offer in self.offers.items():
            command = offer.command
            is_common = (
                COMMON in known and not command.special and (context.survey.changes_skills or not command.secondary)
            )
            if (offer.fixed_lines or offer.leads) and (verb in known or is_common):
                yield offer

    def is_offered(self, element: Register, offer: Offer) -> Register:
        """Whether a command is among those that are listed for an element."""
        can = self.can(element, offer)
        if offer.command.secondary:
            return self._code.both(can, partial(skills.has_skill, self._context, element, offer.command.verb))
        return can

    def offered(self, element: Register, offer: Offer) -> Register:
        """What a command lists for an element: its options, or whether its fixed lines are open. It may be false."""
        listing = offer.options if offer.leads else offer.is_open
        return self._code.both(self.is_offered(element, offer), lambda: listing(element))

    def _word(self, value: Register, names_exit: bool) -> Register:
        """What is typed for a part. Any other value stays as it is."""
        context, code = self._context, self._code
        result = code.copy(value)
        with code.when(code.is_part(value)):
            is_exit = code.is_kind(value, Kind.EXIT, Kind.GRID_EXIT) if names_exit else code.false
            code.copy(
                code.choose(is_exit, partial(context.columns.get, value, "name"), partial(word_for, context, value)),
                result,
            )
        return result

    def words(self, options: Register, offer: Offer) -> Register:
        """A list of options, with each part replaced by what is typed for it."""
        code = self._code
        words, append = code.new_list(code.count(options))
        with code.each(self._indices(options, offer)) as index:
            for value, names_exit in zip(offer.option_at(options, index), offer.names_exits, strict=True):
                append(self._word(value, names_exit))
        return words

    def _indices(self, options: Register, offer: Offer) -> Register:
        code = self._code
        last = code.emit(Op.SUBTRACT, self._count(options, offer), code.constant(1))
        return code.emit(Op.RANGE, code.constant(0), last)

    def _count(self, offered: Register, offer: Offer) -> Register:
        """How many lines a command lists, if it lists any."""
        code = self._code
        if not offer.leads:
            return code.constant(len(offer.fixed_lines))
        return code.emit(Op.DIVIDE, code.count(offered), code.constant(len(offer.leads)))

    @contextmanager
    def _each_option(self, element: Register, offer: Offer) -> Iterator[tuple[list[Register], Register]]:
        """Run a `with` block's code for each option that is listed, and give its values and its whole line."""
        code, options = self._code, self.offered(element, offer)
        with code.when(options), code.each(self._indices(options, offer)) as index:
            values = offer.option_at(options, index)
            yield values, self._line(offer, values)

    def _line(self, offer: Offer, values: Sequence[Register]) -> Register:
        code = self._code
        pieces = [code.constant(offer.command.verb)]
        for lead, value, names_exit in zip(offer.leads, values, offer.names_exits, strict=True):
            word = code.joined(item_in_words(self._context, self._word(value, names_exit)))
            pieces += [*([code.constant(lead)] if lead else []), code.emit(Op.LOWER, word)]
        return code.joined(*pieces, between=" ")

    def open_lines(self, element: Register) -> Register:
        """As `World.open_commands`."""
        return self._code.call("open commands", self._build_open_lines, element)

    def _build_open_lines(self, element: Register) -> Register:
        code = self._code
        lines = code.copy(code.constant(()))
        for offer in self.listed():
            if offer.leads:
                with self._each_option(element, offer) as (_, line):
                    code.emit(Op.ADD, lines, line, target=lines)
            else:
                with code.when(self.offered(element, offer)):
                    code.emit(Op.ADD, lines, code.constant(offer.fixed_lines), target=lines)
        return lines

    def all_offered(self, element: Register) -> list[tuple[Offer, Register]]:
        """What each command lists for an element. Unlike `open_lines`, it builds no text."""
        return [(offer, self.offered(element, offer)) for offer in self.listed()]

    def obey_any(self, element: Register, offered: Sequence[tuple[Offer, Register]], frame: Frame) -> None:
        """Do as `DO (pick(commands))` does, given the result of `all_offered`."""
        code, one = self._code, self._code.constant(1)
        counts, total = [], code.copy(code.constant(0))
        for offer, options in offered:
            counts.append(code.copy(code.constant(0)))
            with code.when(options):
                code.copy(self._count(options, offer), counts[-1])
                code.emit(Op.ADD, total, counts[-1], target=total)
        with code.when(total), code.section() as done:
            index = code.emit(Op.ROLL, code.constant(0), frame.generator(), code.emit(Op.SUBTRACT, total, one))
            for (offer, options), count in zip(offered, counts, strict=True):
                with code.when(code.emit(Op.LESS, index, count)):
                    self._obey_option(element, offer, options, index)
                    code.jump(done)
                code.emit(Op.SUBTRACT, index, count, target=index)

    def _obey_option(self, element: Register, offer: Offer, options: Register, index: Register) -> None:
        code = self._code
        if not offer.leads:
            self.obey(element, code.emit(Op.ITEM, code.constant(offer.fixed_lines), index))
        elif isinstance(offer, WrittenOffer):  # Two of its options may be typed alike, so the line has to be read.
            self.obey(element, self._line(offer, offer.option_at(options, index)))
        else:
            offer.choose(element, offer.option_at(options, index))

    # Reading

    def evaluate_line(self, node: Node, frame: Frame) -> Register:
        """Compile the expression of a DO. Raises `CannotCompile` if it shows a line that could not be read."""
        for text, is_whole in _possible_lines(node):
            verb, rest = split_command(text)
            command = self._context.world.commands.get(verb)
            if command and (is_whole or text[len(verb) :].startswith(" ")):
                offer = self.offers[command.verb]
                if not (offer.can_read(rest) if is_whole else offer.leads or offer.fixed_lines):
                    raise CannotCompile(f"a DO that spells out what to {verb}", node.spot)
        line, self._code.spot = evaluate(node, frame), node.spot
        return line

    def obey(self, element: Register, line: Register) -> None:
        """Queue what a line tells an element to do, as `World.read` would have it."""
        code = self._code
        if known := code.known(line):
            if type(known.value) is str:
                self._obey_constant(element, known.value)
            else:
                code.assume(code.false)
        else:
            code.call("obey", self._build_obey, element, line)

    def _obey_constant(self, element: Register, line: str) -> None:
        code, (verb, rest) = self._code, split_command(line)
        command = self._context.world.commands.get(verb)
        offer = self.offers[command.verb] if command else None
        with code.section() as done:
            if offer and not offer.command.secondary:
                with code.when(self.can(element, offer)):
                    self.read(element, offer, rest)
                    code.jump(done)
            self._read_exit_name(element, line, done)
            self._read_bare_word(element, line, done)
            code.assume(code.false)

    def read(self, element: Register, offer: Offer, said: str) -> None:
        """Queue what some words after a verb ask for. If they cannot be read in advance, give up."""
        if offer.can_read(said):
            offer.read(element, said)
        else:
            self._code.assume(self._code.false)

    def _read_exit_name(self, element: Register, line: str, done: Label) -> None:
        """As `RoomLaws.interpret`."""
        code, go, said = self._code, self.offers["go"], folded(unquoted(line).strip())
        known = all_exit_names(self._context.world)
        for name in (each for each in (said, SHORT_WAYS.get(said)) if each in known and each):
            names = Go(self._context, go.command).exit_names(element)
            with code.when(self.can(element, go)), code.when(code.emit(Op.IN, code.constant(name), names)):
                if isinstance(go, Go):
                    go.choose(element, [code.constant(name)])
                else:
                    self.read(element, go, name)
                code.jump(done)

    def _read_bare_word(self, element: Register, line: str, done: Label) -> None:
        """As `WrittenLaws.interpret`."""
        code = self._code
        meant = [(offer, word) for offer in self.written.values() if (word := spelt_out(line, offer.action.bare_words))]
        are_able = [code.truth(self.can(element, offer)) for offer, _ in meant]
        for index, (offer, word) in enumerate(meant):
            with code.section() as other:
                for which, is_able in enumerate(are_able):
                    (code.jump_unless if which == index else code.jump_if)(is_able, other)
                self.read(element, offer, word)
                code.jump(done)

    def _build_obey(self, element: Register, line: Register) -> None:
        """Read a line that is worked out as the world runs. It has to be a likely one, or one that is listed now."""
        code, unlikely = self._code, Label()
        handlers = {each: Label() for each in self._likely_lines()}
        code.emit_effect(Op.JUMP_TO, code.emit(Op.LOOK_UP, line, code.lookup_table(handlers), code.register(unlikely)))
        with code.section() as done:
            for each, handler in handlers.items():
                code.mark(handler)
                self._obey_constant(element, each)
                code.jump(done)
            code.mark(unlikely)
            for offer in (each for each in self.listed() if each.leads):
                self._choose_listed(element, offer, line, done)
            code.assume(code.false)

    def _choose_listed(self, element: Register, offer: Offer, line: Register, done: Label) -> None:
        """If a line is that of an option, choose that. It must not be that of another with different values."""
        code, chosen = self._code, self._code.copy(self._code.none)
        with self._each_option(element, offer) as (values, own_line), code.when(code.emit(Op.EQUAL, own_line, line)):
            option = code.list_of(*values)
            code.assume(code.either(code.negation(chosen), partial(code.emit, Op.EQUAL, chosen, option)))
            code.copy(option, chosen)
        with code.when(chosen):
            offer.choose(element, offer.option_at(chosen, code.constant(0)))
            code.jump(done)

    def _likely_lines(self) -> Sequence[str]:
        """The lines that the world's text suggests for DO, and that can be read without listing options."""
        context, exits = self._context, all_exit_names(self._context.world)
        lines = [text for node in context.laws.context.commands for text, is_whole in _possible_lines(node) if is_whole]
        lines += ["wait", *exits, *(f"go {way}" for way in SHORT_WAYS.values() if way in exits)]
        lines += [line for offer in self.listed() for line in offer.fixed_lines]
        lines += [word for offer in self.written.values() for word in offer.action.bare_words]

        def can_be_read(line: str) -> bool:
            verb, rest = split_command(line)
            return verb not in context.world.commands or self.offers[context.world.commands[verb].verb].can_read(rest)

        return list(filter(can_be_read, dict.fromkeys(lines)))


def _possible_lines(node: Node) -> Iterator[tuple[str, bool]]:
    """The texts that an expression may give, as far as its syntax shows: each with whether it is whole, or a start."""
    if node.kind == "constant" and type(node.word) is str:
        yield node.word, True
    elif node.kind == "choose":
        yield from (*_possible_lines(node.operands[0]), *_possible_lines(node.operands[2]))
    elif node.kind == "list" or (node.kind == "call" and node.word in ("pick", "first")):
        yield from (line for operand in node.operands for line in _possible_lines(operand))
    elif node.kind == "text" or (node.kind == "operate" and node.word == "+"):
        yield from ((text, False) for text, _ in _possible_lines(node.operands[0]))
