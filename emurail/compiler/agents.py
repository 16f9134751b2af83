"""Compiling what an environment exchanges with its agents: observations, action codes, masks and descriptions."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from emurail.compiler.assembler import CannotCompile, Label, Register
from emurail.compiler.columns import can_encode
from emurail.compiler.context import Context
from emurail.compiler.kernel.layout import HASH_BITS, Encoding, Op, Program
from emurail.compiler.offers import Offer
from emurail.compiler.senses import sense_of
from emurail.world.actions import split_command
from emurail.world.laws import Form
from emurail.world.parts import Element

Slot = str | tuple[str, int]  # A whole command, or a verb and the index of one of the options that it has at the time.


class AgentSpaces(NamedTuple):
    """What an agent observes and can do, as the compiler has to know it.

    Attributes:
        forms: How each of its senses is encoded: with words as one-hot, with a length as numbers, or else as a hash.
        among: All the values that a sense may have, for those that list them.
        slots: What each of its action codes stands for. An empty command is to wait.
    """

    forms: Mapping[str, Form]
    among: Mapping[str, Sequence[object] | None]
    slots: Sequence[Slot]


class Listing(NamedTuple):
    """How a command's lines follow from the value that `Task.DESCRIBE` reports for it. `Offer` explains the fields."""

    verb: str
    fixed_lines: tuple[str, ...]
    leads: tuple[str, ...]


class AgentCode:
    """Emits the code for the agents that have the same spaces and channels as one element. They share its routines.

    Each method takes the register of an agent, and its index among all the agents.
    """

    def __init__(self, context: Context, element: Element, spaces: AgentSpaces) -> None:
        self._context, self._code, self._element, self._spaces = context, context.code, element, spaces
        self._offers = {verb: context.commands.offers[verb] for verb in map(_verb_of, spaces.slots) if verb}
        self.listings = [Listing(verb, each.fixed_lines, each.leads) for verb, each in self._offers.items()]
        self.is_shared = False  # Whether it is for several agents.
        # These are set as the routines are compiled.
        self._senses: list[Register] = []
        self._encodings = self._masks = self._description = self._handlers = 0
        self._return_address = self._code.register()

    def _is_present(self, agent: Register) -> Register:
        return self._code.emit(Op.PRESENT, agent, True) if self._context.survey.destroys else self._code.true

    # Senses

    def observe(self, agent: Register, index: int) -> None:
        """Encode the senses. An agent that has been destroyed keeps its last features."""
        with self._code.when(self._is_present(agent)):
            self._sense(agent)
            self._code.emit_effect(Op.OBSERVE, self._encodings, index)

    def _sense(self, agent: Register) -> None:
        if self.is_shared:
            self._code.call((self, "senses"), self._build_senses, agent)
        else:
            self._build_senses(agent)

    def _build_senses(self, actor: Register) -> None:
        acting, names = self._context.acting(actor), self._spaces.forms
        self._senses = [sense_of(self._context, self._element, name, acting) for name in names]
        encodings = [word for each in zip(names, self._senses, strict=True) for word in self._encoding(*each)]
        self._encodings = self._code.table([len(names), *encodings])

    def _encoding(self, name: str, register: Register) -> list[int]:
        """The words of a `Sense`."""
        form = self._spaces.forms[name]
        words = dict.fromkeys((self._spaces.among.get(name) if form.words is None else form.words) or ())
        if not all(map(can_encode, words)):
            raise CannotCompile(f"a number of 2^53 or more in the AMONG of {name}")
        table = self._code.lookup_table({word: index for index, word in enumerate(words)})
        if form.words is not None:
            return [register, Encoding.ONE_HOT, len(words) + 1, table]
        return [register, Encoding.NUMBERS if form.length else Encoding.HASH_BITS, form.length or HASH_BITS, table]

    # Actions

    def command(self, agent: Register, index: int) -> None:
        """Queue the action that an agent's action code stands for, if that is available."""
        if not self._handlers:
            self._handlers = self._code.table([self._compile_handler(slot) for slot in self._spaces.slots])
        self._code.emit(Op.COMMAND, agent, index, self._handlers, target=self._return_address)

    def _compile_handler(self, slot: Slot) -> Label:
        code, commands, start, actor = self._code, self._context.commands, Label(), Program.ACTOR
        with code.block(start, code.cost):
            code.spot = None
            if isinstance(slot, tuple):
                offer = self._offers[slot[0]]
                with code.when(options := commands.offered(actor, offer)):
                    values = offer.option_at(options, code.constant(slot[1]))
                    with code.when(code.differ(values[0], code.none)):
                        offer.choose(actor, values)
            elif slot:
                offer, said = self._offers[_verb_of(slot)], split_command(slot)[1]
                with code.when(self._has_line(offer, commands.offered(actor, offer), slot)):
                    if offer.leads:
                        offer.choose(actor, [code.constant(said)])
                    else:
                        commands.read(actor, offer, said)
            code.emit_effect(Op.JUMP_TO, self._return_address)
        return start

    def _has_line(self, offer: Offer, offered: Register, slot: str) -> Register:
        """Whether what a command has offered includes the line of an action code."""
        code = self._code
        return code.emit(Op.IN, code.constant(split_command(slot)[1]), offered) if offer.leads else offered

    def _offered(self, agent: Register) -> dict[str, Register]:
        """What each command offers an agent, by verb. It is false while the agent cannot act."""
        code = self._code
        offered = {verb: code.copy(code.false) for verb in self._offers}
        with code.when(code.emit(Op.CAN_ACT, agent)):
            for verb, offer in self._offers.items():
                code.copy(self._context.commands.offered(agent, offer), offered[verb])
        return offered

    def mask(self, agent: Register, index: int) -> None:
        self._code.call((self, "mask"), self._build_mask, agent)
        self._code.emit_effect(Op.WRITE_MASK, self._masks, index)

    def _build_mask(self, agent: Register) -> None:
        offered, is_present = self._offered(agent), self._is_present(agent)
        words: list[int] = []
        for slot in self._spaces.slots:
            verb = _verb_of(slot)
            if isinstance(slot, tuple):
                words += offered[verb], slot[1] * len(self._offers[verb].leads)
            else:
                words += self._has_line(self._offers[verb], offered[verb], slot) if verb else is_present, 0
        self._masks = self._code.table([len(self._spaces.slots), *words])

    def describe(self, agent: Register, index: int) -> None:
        """Report whether an agent is in the world and, if it is, its senses and a value for each of `listings`."""
        code, is_present = self._code, self._is_present(agent)
        code.emit_effect(Op.REPORT, code.counted_table([code.truth(is_present)]), index == 0)
        with code.when(is_present):
            self._sense(agent)
            code.call((self, "describe"), self._build_description, agent)
            code.emit_effect(Op.REPORT, self._description)

    def _build_description(self, agent: Register) -> None:
        code, offered = self._code, self._offered(agent)
        for verb, offer in self._offers.items():
            if offer.leads:
                with code.when(offered[verb]):
                    code.copy(self._context.commands.words(offered[verb], offer), offered[verb])
            else:
                code.copy(code.truth(offered[verb]), offered[verb])
        self._description = code.counted_table([*self._senses, *offered.values()])


def _verb_of(slot: Slot) -> str:
    return split_command(slot)[0] if isinstance(slot, str) else slot[0]
